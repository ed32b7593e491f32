- op: _solve
  args: (Tensor A, Tensor B)
  returns: (Tensor result, Tensor info, Tensor _factors, Tensor _pivots)
  doc: Solves `A @ X = B` for matrices `B`.
  composite: solve_matrices_composite
  dtypes: [float]
  halves: false
  backward:
    A, B: _solve_backward(grad, A, result, _factors, _pivots)
  numpy: (np.linalg.solve(A, B), lu_factor(A)[2])
  samples: ["made(shuffled, 3, 3), T(2, 3, 2)", "made(shuffled, 2, 3, 3), T(3, 1)"]

- op: _solve_backward
  args: (Tensor upstream, Tensor A, Tensor solution, Tensor LU, Tensor pivots)
  returns: (Tensor for_matrix, Tensor for_sides)
  doc: The gradients of `_solve`.
  composite: solve_backward_composite
  dtypes: [float]

- op: solve_ex
  args: (Tensor A, Tensor B, *, bool left=True, bool check_errors=False)
  returns: (Tensor result, Tensor info)
  doc: Like `linalg.solve`, with a number for each matrix that is zero unless it is singular.
  names: [linalg.solve_ex]
  composite: solve_ex_composite
  dtypes: [float]
  halves: false
  variants: [out]
  numpy: (solve(A, B, left), lu_factor(A)[2])
  samples: ["made(shuffled, 2, 3, 3), T(3)"]

- op: solve
  args: (Tensor A, Tensor B, *, bool left=True)
  doc: >-
    Solves `A @ X = B`, or `X @ A = B` unless `left`. `B` holds vectors if it is 1-D or has the shape `A.shape[:-1]`.
  names: [linalg.solve]
  composite: solve_ex(A, B, left=left, check_errors=True)[0]
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  numpy: solve(A, B, left)
  samples:
    - made(shuffled, 3, 3), T(3)
    - made(shuffled, 3, 3, 3), T(3, 3)
    - made(shuffled, 2, 1, 3, 3), T(2, 3, 4)
    - made(shuffled, 3, 3), T(2, 3), left=False
    - T(0, 0), T(0, 2)

- op: inv_ex
  args: (Tensor A, *, bool check_errors=False)
  returns: (Tensor inverse, Tensor info)
  doc: Like `linalg.inv`, with a number for each matrix that is zero unless it is singular.
  names: [linalg.inv_ex]
  composite: inv_ex_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  backward:
    A: adjoint(matmul(inverse, matmul(adjoint(-grad), inverse)))
  numpy: (np.linalg.inv(A), lu_factor(A)[2])
  samples: ["made(shuffled, 2, 3, 3)", "T(2, 0, 0)"]

- op: inv
  args: (Tensor input)
  doc: The inverse of each square matrix.
  names: [inverse, linalg.inv]
  composite: inv_ex(input, check_errors=True)[0]
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  numpy: np.linalg.inv(input)
  samples: ["made(shuffled, 4, 4)", "T(0, 2, 2)"]

- op: tensorinv
  args: (Tensor input, int ind=2)
  doc: The inverse under `tensordot` over `ind` dimensions.
  names: [linalg.tensorinv]
  composite: tensorinv_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  numpy: np.linalg.tensorinv(input, ind)
  samples: ["made(lambda x: shuffled(x).reshape(2, 2, 4), 4, 4)", "made(lambda x: shuffled(x).reshape(4, 1, 4), 4, 4), 1"]

- op: tensorsolve
  args: (Tensor input, Tensor other, int[]? dims=None)
  doc: Solves `tensordot(input, X, X.ndim) = other`, after moving `dims` to the end of `input`.
  names: [linalg.tensorsolve]
  composite: tensorsolve_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  numpy: np.linalg.tensorsolve(input, other, dims)
  samples:
    - "made(lambda x: shuffled(x).reshape(2, 2, 4), 4, 4), T(2, 2)"
    - "made(lambda x: shuffled(x).reshape(2, 2, 4), 4, 4), T(4), (1, 0)"
