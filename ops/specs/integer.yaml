- op: bitwise_left_shift
  args: (Operand input, Operand other)
  doc: Shifts bits to the left. A count that is negative or beyond the dtype's width gives 0.
  formula: where(other < 0, 0, input * pow(2, maximum(other, 0)))
  dtypes: [int]
  operator: lshift
  numpy: input << other
  domain: [-2, 9]

- op: bitwise_right_shift
  args: (Operand input, Operand other)
  doc: Shifts bits to the right, keeping the sign. A count that is negative or too large leaves only the sign.
  let:
    power: pow(2, maximum(other, 0))
    fits: (other >= 0) & (power > 0)
  formula: where(fits, input // where(fits, power, 1), where(input < 0, -1, 0))
  dtypes: [int]
  operator: rshift
  numpy: input >> other
  domain: [-9, 9]

- op: gcd
  args: (Tensor input, Tensor other)
  doc: The greatest common divisor of each pair of elements. That of two zeros is 0.
  shape: gcd_shape
  composite: gcd_composite
  dtypes: [int]
  variants: [function, method, inplace, out]
  numpy: np.gcd(input, other)
  samples: &pairs ["T(5, 9), T(5, 9)", "T(7, 1), T(5)", "T(), T()", "T(0, 3), T(3)"]
  domain: &small [-11, 11]

- op: lcm
  args: (Tensor input, Tensor other)
  doc: The least common multiple of each pair of elements, which is 0 if either is.
  composite: lcm_composite
  dtypes: [int]
  variants: [function, method, inplace, out]
  numpy: np.lcm(input, other)
  samples: *pairs
  domain: *small
