// Large floating-point products, by oneDNN and OpenBLAS.
#pragma once

#include "eagerly/backend.h"
#include "simd/product.h"

namespace eagerly::cpu {

// These return false if the library cannot take the product, whose result must then be computed otherwise.
bool multiply_by_library(const eg_host& host, const Product<float>& product);
bool multiply_by_library(const eg_host& host, const Product<double>& product);

}  // namespace eagerly::cpu
