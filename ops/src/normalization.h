// What the normalisation layers share: each reshapes its input so that a set of dimensions is normalised.
#pragma once

#include <array>

#include "checks.h"

namespace eagerly::ops {

struct Grouping {
  Shape shape;
  Shape dims;
  Shape parameter_shape;  // of a weight or bias, to broadcast with `shape`
};

// An input in its grouping's shape, less its mean. The statistics broadcast with it.
struct Centred {
  Tensor deviations;
  Tensor mean;
  Tensor variance;
};

Centred centred_on_mean(const Tensor& input, const Grouping& grouping);

// The normalised input with its weight and bias applied, in the grouping's shape.
Tensor normalised_output(const Centred& centred, const Grouping& grouping, const Tensor& weight, const Tensor& bias,
                         double eps);

// Which statistics are functions of the input, rather than constants.
enum class Dependence { kNone, kVariance, kMeanAndVariance };

// The gradients of the input, the weight and the bias.
std::array<Tensor, 3> normalisation_gradients(const Tensor& upstream, const Centred& centred, const Grouping& grouping,
                                              const Tensor& weight, const Tensor& bias, double eps,
                                              Dependence dependence);

// Checks the upstream gradient and the saved statistics against the forward op's results, and describes the gradients.
std::array<TensorSpec, 3> normalisation_gradient_specs(const char* op, const std::array<TensorSpec, 3>& forward,
                                                       const Tensor& upstream, const Tensor& weight, const Tensor& bias,
                                                       const Tensor& mean, const Tensor& spread);

inline DType statistics_dtype(const Tensor& input) { return promote_types(input.dtype(), DType::kFloat32); }

// A parameter has the input's dtype, or float32 beside a 16-bit input.
inline void require_parameter_dtype(const char* op, const char* name, const Tensor& parameter, const Tensor& input) {
  require(parameter.dtype() == input.dtype() || parameter.dtype() == statistics_dtype(input),
          "{}: mixed dtypes; the {} is {}, but the input is {}", op, name, parameter.dtype(), input.dtype());
}

// The dtype in which the `native_` ops return statistics: the input's, unless a parameter is wider.
DType reported_dtype(const Tensor& input, TensorList parameters);

}  // namespace eagerly::ops
