# Names that PyTorch programs use, and that are another op or none at all.

- op: rsub
  args: (Tensor input, Operand other, Scalar alpha=1)
  doc: Subtracts `alpha * input` from `other`.
  composite: sub(other, input, alpha=alpha)
  dtypes: [int, float]
  variants: [function]
  numpy: other - alpha * input
  samples: ["T(2, 3), T(3), alpha=2", "T(), 1", "T(0), T(0)"]

- op: positive
  args: (Tensor input)
  doc: The tensor itself, which must not be bool.
  composite: input
  dtypes: [int, float]
  effects: {aliases: input}
  numpy: input
  samples: ["T(3, 4)", "T()", "T(0)"]
