- op: bmm
  args: (Tensor input, Tensor mat2)
  doc: Multiplies two batches of matrices.
  shape: bmm_shape
  primitive: true
  dtypes: [int, float]
  variants: [function, method, out]
  backward:
    input: bmm(grad, transpose(mat2, 1, 2))
    mat2: bmm(transpose(input, 1, 2), grad)
  numpy: input @ mat2
  samples: ["T(2, 3, 4), T(2, 4, 5)", "T(0, 3, 4), T(0, 4, 5)", "T(2, 3, 0), T(2, 0, 5)"]

- op: mm
  args: (Tensor input, Tensor mat2)
  doc: Multiplies two matrices.
  shape: mm_shape
  composite: select(bmm(unsqueeze(input, 0), unsqueeze(mat2, 0)), 0, 0)
  dtypes: [int, float]
  variants: [function, method, out]
  backward:
    input: mm(grad, t(mat2))
    mat2: mm(t(input), grad)
  numpy: input @ mat2
  samples: ["T(3, 4), T(4, 5)", "T(5, 7), T(7, 19)", "T(1, 4), T(4, 1)", "T(0, 4), T(4, 5)", "T(3, 0), T(0, 5)"]

- op: matmul
  args: (Tensor input, Tensor other)
  doc: The matrix product, in which vectors count as rows or columns and leading dimensions broadcast.
  shape: matmul_shape
  composite: matmul_composite
  dtypes: [int, float]
  variants: [function, method, out]
  operator: matmul
  backward:
    input: _matmul_input_backward(grad, input.shape, other)
    other: _matmul_other_backward(grad, input, other.shape)
  numpy: input @ other
  samples:
    - T(3, 4), T(4, 5)
    - T(4), T(4)
    - T(4), T(4, 5)
    - T(3, 4), T(4)
    - T(2, 3, 4), T(4, 5)
    - T(2, 3, 4), T(4)
    - T(4), T(2, 4, 5)
    - T(3, 4), T(2, 4, 5)
    - T(2, 1, 3, 4), T(3, 4, 2)
    - T(0, 3, 4), T(4, 5)
    - T(3, 0), T(0)

- op: mv
  args: (Tensor input, Tensor vec)
  doc: Multiplies a matrix by a vector.
  composite: mv_composite
  dtypes: [int, float]
  variants: [function, method, out]
  numpy: input @ vec
  samples: ["T(3, 4), T(4)", "T(0, 4), T(4)"]

- op: dot
  args: (Tensor input, Tensor tensor)
  doc: The inner product of two vectors.
  composite: dot_composite
  dtypes: [int, float]
  variants: [function, method, out]
  numpy: input @ tensor
  samples: ["T(21), T(21)", "T(0), T(0)"]

- op: linear
  args: (Tensor input, Tensor weight, Tensor? bias=None)
  doc: Computes `input @ weight.T + bias`, for a matrix `weight` and a vector `bias`.
  shape: linear_shape
  composite: linear_composite
  dtypes: [int, float]
  variants: [nn]
  backward:
    input: matmul(grad, weight)
    weight: mm(t(_rows(grad)), _rows(input))
    bias: grad
  numpy: input @ weight.T + (0 if bias is None else bias)
  samples: ["T(3, 4), T(5, 4), T(5)", "T(4), T(5, 4), T(5)", "T(2, 3, 4), T(19, 4)", "T(0, 4), T(5, 4), T(5)"]

- op: _rows
  args: (Tensor input)
  doc: Reshapes to a matrix that keeps the last dimension.
  composite: rows_composite
  effects: {aliases: input}
  numpy: input.reshape(math.prod(input.shape[:-1]), input.shape[-1])
  samples: ["T(2, 3, 4)", "T(3)", "T(2, 0)"]

- op: _matmul_input_backward
  args: (Tensor upstream, int[] input_size, Tensor other)
  doc: The gradient of `matmul`'s first argument, before broadcast dimensions are summed.
  composite: matmul_input_backward_composite
  dtypes: [float]

- op: _matmul_other_backward
  args: (Tensor upstream, Tensor input, int[] other_size)
  doc: The gradient of `matmul`'s second argument, before broadcast dimensions are summed.
  composite: matmul_other_backward_composite
  dtypes: [float]
