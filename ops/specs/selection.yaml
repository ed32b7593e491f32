# Elementwise ops that test their operands, or choose among them.

- op: fmax
  args: (Tensor input, Tensor other)
  doc: The larger of each pair of elements. A number wins over NaN, and a tie shares the gradient.
  formula: where(isnan(other), input, where(isnan(input), other, maximum(input, other)))
  dtypes: [bool, int, float]
  variants: [function, method, out]
  numpy: np.fmax(input, other)

- op: fmin
  args: (Tensor input, Tensor other)
  doc: The smaller of each pair of elements. A number wins over NaN, and a tie shares the gradient.
  formula: where(isnan(other), input, where(isnan(input), other, minimum(input, other)))
  dtypes: [bool, int, float]
  variants: [function, method, out]
  numpy: np.fmin(input, other)

- op: heaviside
  args: (Tensor input, Tensor values)
  doc: 1 where `input` is positive, `values` where it is zero, and 0 elsewhere.
  composite: heaviside_composite
  variants: [function, method, inplace, out]
  numpy: np.where(input == 0, values, input > 0)
  samples: &pairs ["T(3, 9), T(3, 9)", "T(4, 1), T(5)", "T(), T()", "T(0), T(0)"]

- op: _nan_to_num
  args: (Tensor input, Scalar for_nan=1, Scalar for_high=2, Scalar for_low=-3)
  doc: Replaces NaN and the infinities.
  formula: where(isnan(input), for_nan, where(input == inf, for_high, where(input == -inf, for_low, input)))
  backward:
    input: where(isfinite(input), grad, 0)
  numpy: np.nan_to_num(input, nan=for_nan, posinf=for_high, neginf=for_low)

- op: nan_to_num
  args: (Tensor input, float? nan=0.0, float? posinf=None, float? neginf=None)
  doc: Replaces NaN and the infinities. By default the latter become the dtype's highest and lowest finite values.
  composite: nan_to_num_composite
  variants: [function, method, inplace, out]
  numpy: np.nan_to_num(input, nan=nan or 0, posinf=posinf, neginf=neginf)
  samples: ["T(3, 4)", "T(), None, 1.0, -1.0", "T(0)"]

- op: masked_fill_tensor
  args: (Tensor input, Mask mask, Tensor value)
  doc: Puts the 0-d `value` where `mask` holds.
  names: [masked_fill]
  composite: masked_fill_tensor_composite
  variants: [function, method, inplace]
  numpy: np.where(mask, value, input)
  samples: ["T(3, 4), B(4), T()", "T(), B(), T()", "T(0), B(0), T()"]

- op: _isclose
  args: (Tensor input, Tensor other, Scalar rtol=0.25, Scalar atol=0.5, Scalar equal_nan=1)
  doc: The test behind `isclose`, in floating point.
  let:
    error: abs(input - other)
    both_nan: isnan(input) & isnan(other)
  formula: (input == other) | ((error < inf) & (error <= atol + rtol * abs(other))) | (both_nan & (equal_nan != 0))
  returns: Mask
  numpy: np.isclose(input, other, rtol, atol, bool(equal_nan))

- op: isclose
  args: (Tensor input, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False)
  doc: Whether `abs(input - other) <= atol + rtol * abs(other)`. An infinity is close only to itself.
  composite: isclose_composite
  differentiable: false
  numpy: np.isclose(input * 1.0, other * 1.0, rtol, atol, equal_nan)
  samples: ["T(3, 9), T(3, 9)", "T(4, 1), T(5), 0.5, 0.25", "T(), T(), 0.0, 1.0, True", "T(0), T(0)"]

- op: isposinf
  args: (Tensor input)
  doc: Whether each element is positive infinity.
  composite: input == inf
  differentiable: false
  variants: [function, method, out]
  numpy: np.isposinf(input)
  samples: &with_infinities ["T(3, 4)", "given([inf, -inf, np.nan, 1.0], of='float16')", "T()", "T(0)"]

- op: isneginf
  args: (Tensor input)
  doc: Whether each element is negative infinity.
  composite: input == -inf
  differentiable: false
  variants: [function, method, out]
  numpy: np.isneginf(input)
  samples: *with_infinities

- op: logical_xor
  args: (Tensor input, Tensor other)
  doc: Whether exactly one of two elements is non-zero.
  composite: logical_not(input) ^ logical_not(other)
  differentiable: false
  variants: [function, method, inplace, out]
  numpy: np.logical_xor(input, other)
  samples: *pairs
