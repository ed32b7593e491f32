- op: logical_not
  args: (Tensor input)
  doc: Whether each element is zero.
  formula: input == 0
  returns: Mask
  dtypes: [bool, int, float]
  numpy: np.logical_not(input)

- op: logical_and
  args: (Tensor input, Tensor other)
  doc: Whether both elements are non-zero.
  formula: where(input, other, 0) != 0
  returns: Mask
  dtypes: [bool, int, float]
  numpy: np.logical_and(input, other)

- op: logical_or
  args: (Tensor input, Tensor other)
  doc: Whether either element is non-zero.
  formula: where(input, 1, other) != 0
  returns: Mask
  dtypes: [bool, int, float]
  numpy: np.logical_or(input, other)

- op: bitwise_and
  args: (Operand input, Operand other)
  doc: The bits that are set in both elements.
  elementwise: true
  primitive: true
  dtypes: [bool, int]
  overflow: wrap
  operator: and
  numpy: input & other

- op: bitwise_xor
  args: (Operand input, Operand other)
  doc: The bits that are set in exactly one of two elements.
  elementwise: true
  primitive: true
  dtypes: [bool, int]
  overflow: wrap
  operator: xor
  numpy: input ^ other

- op: bitwise_or
  args: (Operand input, Operand other)
  doc: The bits that are set in either element.
  formula: bitwise_xor(bitwise_xor(input, other), bitwise_and(input, other))
  dtypes: [bool, int]
  overflow: wrap
  operator: or
  numpy: input | other

- op: bitwise_not
  args: (Tensor input)
  doc: Inverts every bit; for bool, the logical not.
  # Converted to the type computed in, -1 has every bit set, and is true.
  formula: bitwise_xor(input, -1)
  dtypes: [bool, int]
  operator: invert
  numpy: ~input
