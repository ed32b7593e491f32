- op: eq
  args: (Tensor input, Operand other)
  doc: Whether each element of `input` equals `other`.
  elementwise: true
  primitive: true
  returns: Mask
  dtypes: [bool, int, float]
  operator: eq
  numpy: input == other

- op: ne
  args: (Tensor input, Operand other)
  doc: Whether each element of `input` differs from `other`.
  names: [ne, not_equal]
  formula: ~(input == other)
  returns: Mask
  dtypes: [bool, int, float]
  operator: ne
  numpy: input != other

- op: lt
  args: (Tensor input, Operand other)
  doc: Whether each element of `input` is less than `other`.
  names: [lt, less]
  elementwise: true
  primitive: true
  returns: Mask
  dtypes: [bool, int, float]
  operator: lt
  numpy: input < other

- op: le
  args: (Tensor input, Operand other)
  doc: Whether each element of `input` is at most `other`.
  names: [le, less_equal]
  formula: (input < other) | (input == other)
  returns: Mask
  dtypes: [bool, int, float]
  operator: le
  numpy: input <= other

- op: gt
  args: (Tensor input, Operand other)
  doc: Whether each element of `input` is greater than `other`.
  names: [gt, greater]
  formula: other < input
  returns: Mask
  dtypes: [bool, int, float]
  operator: gt
  numpy: input > other

- op: ge
  args: (Tensor input, Operand other)
  doc: Whether each element of `input` is at least `other`.
  names: [ge, greater_equal]
  formula: other <= input
  returns: Mask
  dtypes: [bool, int, float]
  operator: ge
  numpy: input >= other

- op: isnan
  args: (Tensor input)
  doc: Whether each element is NaN.
  formula: input != input
  returns: Mask
  dtypes: [bool, int, float]
  variants: [function, method]
  numpy: np.isnan(input)

- op: isinf
  args: (Tensor input)
  doc: Whether each element is infinite.
  formula: abs(input) == inf
  returns: Mask
  variants: [function, method]
  numpy: np.isinf(input)

- op: isfinite
  args: (Tensor input)
  doc: Whether each element is neither infinite nor NaN.
  formula: abs(input) < inf
  returns: Mask
  variants: [function, method]
  numpy: np.isfinite(input)

- op: where
  args: (Mask condition, Operand input, Operand other)
  doc: Takes `input` where `condition` holds, and `other` elsewhere.
  elementwise: true
  primitive: true
  dtypes: [bool, int, float]
  variants: [function, out]
  backward:
    input: where(condition, grad, 0)
    other: where(condition, 0, grad)
  numpy: np.where(condition, input, other)

- op: where_method
  args: (Tensor input, Mask condition, Operand other)
  doc: Keeps `input` where `condition` holds, and takes `other` elsewhere.
  names: [where]
  composite: where(condition, input, other)
  variants: [method]
  numpy: np.where(condition, input, other)
  samples: ["T(2, 3), B(3), T(2, 1)", "T(), B(), 1", "T(0), B(0), T(0)"]

- op: masked_fill
  args: (Tensor input, Mask mask, Scalar value)
  doc: Puts `value` where `mask` holds.
  formula: where(mask, value, input)
  dtypes: [bool, int, float]
  variants: [function, method, inplace]
  backward:
    input: where(mask, 0, grad)
  numpy: np.where(mask, value, input)
