- op: solve_triangular
  args: (Tensor input, Tensor B, *, bool upper, bool left=True, bool unitriangular=False)
  doc: >-
    Solves `input @ X = B`, or `X @ input = B` unless `left`. It reads one triangle of `input`, and takes the diagonal
    for ones if `unitriangular`.
  names: [linalg.solve_triangular]
  shape: solve_triangular_shape
  needs_kernel: true
  dtypes: [float]
  halves: false
  variants: [out]
  backward:
    input, B: _solve_triangular_backward(grad, input, result, upper, left, unitriangular)
  numpy: solve_triangular(input, B, upper, left, unitriangular)
  domain: [-1, 1]
  samples:
    - made(dominant, 3, 3), T(3, 2), upper=True
    - made(dominant, 2, 1, 3, 3), T(2, 3, 1), upper=False
    - made(dominant, 3, 3), T(2, 4, 3), upper=True, left=False
    - T(3, 3), T(2, 3), upper=False, left=False, unitriangular=True
    - T(0, 0), T(0, 2), upper=True

- op: _solve_triangular_backward
  args: (Tensor upstream, Tensor input, Tensor solution, bool upper, bool left, bool unitriangular)
  returns: (Tensor for_input, Tensor for_sides)
  doc: The gradients of `solve_triangular`.
  composite: solve_triangular_backward_composite
  dtypes: [float]

- op: triangular_solve
  args: (Tensor input, Tensor A, bool upper=True, bool transpose=False, bool unitriangular=False)
  returns: (Tensor solution, Tensor cloned_coefficient)
  doc: The older form of `linalg.solve_triangular(A, input)`. It also returns a broadcast copy of `A`.
  composite: triangular_solve_composite
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  numpy: triangular_solve(input, A, upper, transpose, unitriangular)
  samples: ["T(2, 3, 2), made(dominant, 3, 3)", "T(3, 1), made(dominant, 3, 3), False, True"]

- op: _cholesky
  args: (Tensor input)
  returns: (Tensor L, Tensor info)
  doc: LAPACK's potrf, on the lower triangle.
  shape: cholesky_shape
  needs_kernel: true
  dtypes: [float]
  halves: false
  backward:
    input: _cholesky_backward(grad, L)

- op: _cholesky_backward
  args: (Tensor upstream, Tensor L)
  doc: The gradient of `_cholesky`, which is symmetric.
  composite: cholesky_backward_composite
  dtypes: [float]

- op: cholesky_ex
  args: (Tensor input, *, bool upper=False, bool check_errors=False)
  returns: (Tensor L, Tensor info)
  doc: Like `linalg.cholesky`, with the order of the first leading minor that is not positive, or zero, for each matrix.
  names: [linalg.cholesky_ex]
  composite: cholesky_ex_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  device_samples: ["made(positive_definite, 2, 3, 3)"]

- op: cholesky
  args: (Tensor input, bool upper=False)
  doc: >-
    The lower triangular `L` for which `L @ L.mT` is the symmetric positive-definite `input`, or `L.mT` if `upper`. It
    reads that triangle alone.
  names: [cholesky, linalg.cholesky]
  composite: cholesky_ex(input, upper=upper, check_errors=True)[0]
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  device_samples: ["made(positive_definite, 2, 3, 3)"]

- op: cholesky_solve
  args: (Tensor input, Tensor input2, bool upper=False)
  doc: Solves `A @ X = input`, given the Cholesky factor `input2` of `A`.
  composite: cholesky_solve_composite
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  numpy: np.linalg.solve(from_cholesky(input2, upper), input)
  samples: ["T(2, 3, 2), made(dominant, 3, 3)", "T(3, 1), made(dominant, 2, 3, 3), True"]

- op: cholesky_inverse
  args: (Tensor input, bool upper=False)
  doc: The inverse of the matrix whose Cholesky factor is `input`.
  composite: cholesky_inverse_composite
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  backward:
    input: _cholesky_inverse_backward(grad, input, result, upper)
  device_samples: ["made(dominant, 3, 3)"]

- op: _cholesky_inverse_backward
  args: (Tensor upstream, Tensor input, Tensor inverse, bool upper)
  doc: The gradient of `cholesky_inverse`. As in PyTorch, it treats both triangles of `input` as part of the factor.
  composite: cholesky_inverse_backward_composite
  dtypes: [float]

- op: _ldl
  args: (Tensor input)
  returns: (Tensor LD, Tensor pivots, Tensor info)
  doc: LAPACK's sytrf, on the lower triangle.
  shape: ldl_shape
  needs_kernel: true
  dtypes: [float]
  halves: false
  backward:
    input: _no_derivative(grad, "ldl_factor")

- op: ldl_factor_ex
  args: (Tensor input, *, bool hermitian=False, bool check_errors=False)
  returns: (Tensor LD, Tensor pivots, Tensor info)
  doc: Like `linalg.ldl_factor`, with the place of the first zero on the diagonal of `D`, or zero, for each matrix.
  names: [linalg.ldl_factor_ex]
  composite: ldl_factor_ex_composite
  dtypes: [float]
  halves: false
  variants: [out]
  device_samples: ["made(positive_definite, 2, 3, 3)"]

- op: ldl_factor
  args: (Tensor input, *, bool hermitian=False)
  returns: (Tensor LD, Tensor pivots)
  doc: >-
    The compact `L @ D @ L.mT` factorisation of a symmetric matrix, for `linalg.ldl_solve`. It has no gradient. A real
    symmetric matrix is also Hermitian.
  names: [linalg.ldl_factor]
  composite: ldl_factor_composite
  dtypes: [float]
  halves: false
  variants: [out]
  device_samples: ["made(positive_definite, 2, 3, 3)"]

- op: _ldl_solve
  args: (Tensor LD, Tensor pivots, Tensor B)
  doc: LAPACK's sytrs, for operands with one batch shape.
  shape: ldl_solve_shape
  needs_kernel: true
  dtypes: [float]
  halves: false
  backward:
    LD: _no_derivative(grad, "ldl_solve")
    B: _ldl_solve(LD, pivots, grad)

- op: ldl_solve
  args: (Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False)
  doc: Solves `A @ X = B`, given the results of `linalg.ldl_factor(A)`. Only `B` has a gradient.
  names: [linalg.ldl_solve]
  composite: ldl_solve_composite
  dtypes: [float]
  halves: false
  variants: [out]
  device_samples: ["made(dominant, 3, 3), given([1, 2, 3], of='int32'), T(3, 2)"]

- op: _no_derivative
  args: (Tensor upstream, str name)
  doc: Raises, for the gradient of a factorisation that has none.
  composite: no_derivative_composite
