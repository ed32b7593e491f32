- op: einsum
  args: (str equation, Tensor[] operands)
  doc: Sums products of the operands' elements as the subscripts in `equation` say.
  names: []
  composite: einsum_composite
  dtypes: [int, float]
  variants: []
  autocast: lower
  device_samples: ["'ij,jk->ik', [T(2, 3), T(3, 4)]", "'bii,b->i', [T(2, 3, 3), T(2)]"]

- op: _einsum_of_one
  args: (Tensor input, str equation)
  doc: "`einsum` of one operand, which is a view if nothing is summed."
  composite: einsum_of_one_composite
  effects: {aliases: input}

- op: tensordot
  args: (Tensor input, Tensor other, int[] input_dims, int[] other_dims)
  doc: Sums products over pairs of dimensions, one from each list. The other dimensions remain, those of `input` first.
  names: []
  composite: tensordot_composite
  dtypes: [int, float]
  variants: [out]
  autocast: {host: lower, accelerator: widest}
  numpy: np.tensordot(input, other, (input_dims, other_dims))
  samples:
    - T(2, 3, 4), T(3, 4, 2), (1, 2), (0, 1)
    - T(2, 3, 4), T(4, 5, 2), (0, -1), (2, 0)
    - T(2, 3), T(2, 3), (0, 1), (0, 1)
    - T(2), T(3, 2), (), ()
    - T(2, 0), T(0, 3), 1, 0

- op: inner
  args: (Tensor input, Tensor other)
  doc: Sums products over the last dimension of both tensors. If either is 0-d, it multiplies.
  composite: inner_composite
  dtypes: [int, float]
  variants: [function, method, out]
  autocast: {host: lower, accelerator: widest}
  numpy: np.inner(input, other)
  samples: ["T(4), T(4)", "T(2, 3, 4), T(2, 1, 4)", "T(), T(2, 3)"]

- op: multi_dot
  args: (Tensor[] tensors)
  doc: Multiplies two or more matrices in the order that takes the least work. The first and last may be vectors.
  names: [linalg.multi_dot]
  composite: multi_dot_composite
  dtypes: [int, float]
  variants: [out]
  autocast: lower
  numpy: np.linalg.multi_dot(tensors)
  domain: [-1, 1]
  samples: ["[T(2, 3), T(3, 4)]", "[T(3), T(3, 2), T(2)]", "[T(4, 1), T(1, 3), T(3, 2), T(2, 4)]", "[T(2, 0), T(0, 2)]"]

- op: chain_matmul
  args: (Tensor[] matrices)
  doc: Like `linalg.multi_dot`, for one or more matrices.
  composite: chain_matmul_composite
  dtypes: [int, float]
  variants: [function, spread, out]
  autocast: lower
  numpy: np.linalg.multi_dot(matrices) if len(matrices) > 1 else matrices[0]
  domain: [-1, 1]
  samples: ["[T(2, 3)]", "[T(2, 3), T(3, 1), T(1, 4)]"]
