#pragma once

#include "eagerly/backend.h"
#include "simd/product.h"

namespace eagerly::cpu {

// By `loop`, on several threads, or by a library, as suits the size. For float and double.
template <class T>
void multiply_with_threads(const eg_context& context, ProductLoop<T> loop, const Product<T>& product);

}  // namespace eagerly::cpu
