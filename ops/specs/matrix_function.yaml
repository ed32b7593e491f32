- op: matrix_power
  args: (Tensor input, int n)
  doc: Multiplies each square matrix by itself `n` times. A negative power is one of the inverse.
  names: [matrix_power, linalg.matrix_power]
  composite: matrix_power_composite
  widen: true
  dtypes: [int, float]
  variants: [function, method, out]
  numpy: np.linalg.matrix_power(input, n)
  domain: [-1, 1]
  samples: ["T(2, 3, 3), 0", "T(3, 3), 1", "T(2, 2, 2), 5", "T(0, 0), 2"]

- op: matrix_exp
  args: (Tensor input)
  doc: The exponential of each square matrix.
  names: [matrix_exp, linalg.matrix_exp]
  composite: matrix_exp_composite
  widen: true
  dtypes: [float]
  numpy: matrix_exp(input)
  domain: [-1, 1]
  samples: ["T(3, 3)", "made(lambda x: (x - x.mT) * [[[0.01]], [[3]]], 2, 3, 3)", "T(2, 1, 1)", "T(0, 2, 2)"]

- op: matrix_sqrth
  args: (Tensor input)
  doc: The symmetric square root of a symmetric positive-definite matrix, of which it reads the lower triangle.
  names: [linalg.matrix_sqrth]
  composite: matrix_sqrth_composite
  dtypes: [float]
  halves: false
  autocast: float32
  backward:
    input: _sylvester(result, (grad + adjoint(grad)) * 0.5)
  device_samples: ["made(positive_definite, 2, 3, 3)"]

- op: _sylvester
  args: (Tensor H, Tensor C)
  doc: Solves `H @ X + X @ H = C` for a symmetric positive-definite `H`.
  composite: sylvester_composite
  dtypes: [float]
  halves: false
  backward:
    H: -matmul(_sylvester(H, grad), adjoint(result)) - matmul(adjoint(result), _sylvester(H, grad))
    C: _sylvester(H, grad)

- op: polar_decomposition
  args: (Tensor A)
  returns: (Tensor U, Tensor H)
  doc: A matrix with orthonormal columns and a symmetric positive-semidefinite one whose product is `A`.
  names: [linalg.polar]
  composite: polar_decomposition_composite
  dtypes: [float]
  halves: false
  variants: [out]
  backward:
    A: _polar_backward(grad, grad_H, U, H)
  numpy: scipy.linalg.polar(A)
  samples: ["made(shuffled, 3, 3)", "made(shuffled, 2, 4, 2)"]

- op: _polar_backward
  args: (Tensor for_u, Tensor for_h, Tensor U, Tensor H)
  doc: The gradient of `linalg.polar`, which unlike that of the SVD exists at repeated singular values.
  composite: polar_backward_composite
  dtypes: [float]

- op: linalg_diagonal
  args: (Tensor A, *, int offset=0, int dim1=-2, int dim2=-1)
  doc: "`diagonal`, by default of the last two dimensions."
  names: [linalg.diagonal]
  composite: diagonal(A, offset, dim1, dim2)
  effects: {aliases: A}
  numpy: np.diagonal(A, offset, dim1, dim2)
  samples: ["T(2, 3, 4)", "T(2, 3, 4), offset=1, dim1=0"]
