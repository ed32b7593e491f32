- op: bmm
  args: (Tensor input, Tensor mat2)
  doc: Multiplies two batches of matrices.
  shape: bmm_shape
  primitive: true
  dtypes: [int, float]
  variants: [function, method, out]
  autocast: lower
  backward:
    input: bmm(grad, transpose(mat2, 1, 2))
    mat2: bmm(transpose(input, 1, 2), grad)
  numpy: input @ mat2
  samples: ["T(2, 3, 4), T(2, 4, 5)", "T(0, 3, 4), T(0, 4, 5)", "T(2, 3, 0), T(2, 0, 5)"]
  device_samples: ["T(2, 35, 67), T(2, 67, 33)", "large(1, 2, 3), T(1, 3, 2)"]

- op: mm
  args: (Tensor input, Tensor mat2)
  doc: Multiplies two matrices.
  shape: mm_shape
  composite: select(bmm(unsqueeze(input, 0), unsqueeze(mat2, 0)), 0, 0)
  dtypes: [int, float]
  variants: [function, method, out]
  autocast: lower
  backward:
    input: mm(grad, t(mat2))
    mat2: mm(t(input), grad)
  numpy: input @ mat2
  samples: ["T(3, 4), T(4, 5)", "T(5, 7), T(7, 19)", "T(1, 4), T(4, 1)", "T(0, 4), T(4, 5)", "T(3, 0), T(0, 5)"]

- op: matmul
  args: (Tensor input, Tensor other)
  doc: The matrix product, in which vectors count as rows or columns and leading dimensions broadcast.
  names: [matmul, linalg.matmul]
  shape: matmul_shape
  composite: matmul_composite
  dtypes: [int, float]
  variants: [function, method, out]
  operator: matmul
  autocast: lower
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
  autocast: {accelerator: lower}
  numpy: input @ vec
  samples: ["T(3, 4), T(4)", "T(0, 4), T(4)"]

- op: dot
  args: (Tensor input, Tensor tensor)
  doc: The inner product of two vectors.
  composite: dot_composite
  dtypes: [int, float]
  variants: [function, method, out]
  autocast: {accelerator: widest}
  numpy: input @ tensor
  samples: ["T(21), T(21)", "T(0), T(0)"]

- op: vdot
  args: (Tensor input, Tensor other)
  doc: The same as `dot`, since no dtype is complex.
  composite: dot(input, other)
  dtypes: [int, float]
  variants: [function, method, out]
  autocast: {accelerator: widest}
  numpy: input @ other
  samples: ["T(5), T(5)"]

- op: linear
  args: (Tensor input, Tensor weight, Tensor? bias=None)
  doc: Computes `input @ weight.T + bias`, for a matrix or a vector `weight`. `bias` broadcasts to the product.
  shape: linear_shape
  composite: linear_composite
  dtypes: [int, float]
  variants: [nn]
  autocast: lower
  backward:
    input: _linear_input_backward(grad, weight)
    weight: _linear_weight_backward(grad, input)
    bias: grad
  numpy: input @ weight.T + (0 if bias is None else bias)
  samples:
    - T(3, 4), T(5, 4), T(5)
    - T(4), T(5, 4), T(5)
    - T(2, 3, 4), T(19, 4)
    - T(0, 4), T(5, 4), T(5)
    - T(2, 3, 0), T(5, 0), T(5)
    - T(3, 4), T(3, 4), T(3, 1)
    - T(3, 4), T(5, 4), T(1)
    - T(2, 3, 4), T(4), T(3)
    - T(4), T(4), T()

- op: _linear_input_backward
  args: (Tensor upstream, Tensor weight)
  doc: The gradient of `linear`'s input.
  composite: linear_input_backward_composite
  dtypes: [float]
  numpy: np.tensordot(upstream, weight, weight.ndim - 1)
  samples: ["T(3, 5), T(5, 4)", "T(3), T(4)"]

- op: _linear_weight_backward
  args: (Tensor upstream, Tensor input)
  doc: The gradient of `linear`'s weight, which was a vector if `upstream` has fewer dimensions than `input`.
  composite: linear_weight_backward_composite
  dtypes: [float]
  numpy: np.tensordot(upstream, input, 2 * [range(input.ndim - 1)])
  samples: ["T(2, 3, 5), T(2, 3, 4)", "T(3), T(3, 4)"]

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
