- op: _lu
  args: (Tensor input)
  returns: (Tensor LU, Tensor pivots, Tensor info)
  doc: LAPACK's getrf.
  shape: lu_shape
  needs_kernel: true
  dtypes: [float]
  halves: false
  backward:
    input: _lu_backward(grad, LU, pivots)
  numpy: lu_factor(input)
  samples:
    - made(shuffled, 3, 3)
    - made(shuffled, 2, 4, 3)
    - made(shuffled, 2, 4)
    - T(2, 0, 3)
    - T(0, 2, 2)

- op: _lu_backward
  args: (Tensor upstream, Tensor LU, Tensor pivots)
  doc: The gradient of `_lu`.
  composite: lu_backward_composite
  dtypes: [float]

- op: _row_order
  args: (Tensor pivots, int rows, bool undo)
  doc: Which row ends up in each place after LAPACK's swaps, which count from one, or after they are undone.
  shape: row_order_shape
  composite: row_order_composite
  dtypes: [int]

- op: lu_factor_ex
  args: (Tensor A, *, bool pivot=True, bool check_errors=False)
  returns: (Tensor LU, Tensor pivots, Tensor info)
  doc: Like `linalg.lu_factor`, with the place of the first zero on the diagonal of `U`, or zero, for each matrix.
  names: [linalg.lu_factor_ex]
  composite: lu_factor_ex_composite
  dtypes: [float]
  halves: false
  variants: [out]
  numpy: lu_factor(A)
  samples: ["made(shuffled, 2, 3, 3)"]

- op: lu_factor
  args: (Tensor A, *, bool pivot=True)
  returns: (Tensor LU, Tensor pivots)
  doc: The LU factorisation with partial pivoting, with both factors in one matrix and the row swaps counted from one.
  names: [linalg.lu_factor]
  composite: lu_factor_composite
  dtypes: [float]
  halves: false
  variants: [out]
  numpy: lu_factor(A)[:2]
  samples: ["made(shuffled, 2, 3, 3)"]

- op: lu_unpack
  args: (Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True)
  returns: (Tensor P, Tensor L, Tensor U)
  doc: Turns the results of `linalg.lu_factor` into three matrices. Those that are not asked for are empty.
  composite: lu_unpack_composite
  dtypes: [float]
  variants: [function, out]
  device_samples: ["T(3, 3), given([2, 3, 3], of='int32')"]

- op: lu
  args: (Tensor A, *, bool pivot=True)
  returns: (Tensor P, Tensor L, Tensor U)
  doc: A permutation, a unit lower triangular and an upper triangular matrix whose product is `A`.
  names: [linalg.lu]
  composite: lu_composite
  dtypes: [float]
  halves: false
  variants: [out]
  device_samples: ["made(shuffled, 2, 3, 3)"]

- op: lu_solve
  args: (Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False)
  doc: Solves `A @ X = B`, or `X @ A = B` unless `left`, given `linalg.lu_factor(A)`. `adjoint` transposes `A`.
  names: [linalg.lu_solve]
  shape: lu_solve_shape
  composite: lu_solve_composite
  dtypes: [float]
  halves: false
  variants: [out]
  numpy: lu_solve(LU, pivots, B, left, adjoint)
  domain: [-1, 1]
  samples:
    - made(dominant, 3, 3), given([2, 3, 3], of="int32"), T(2, 3, 2)
    - made(dominant, 2, 1, 2, 2), given([[[2, 1]], [[1, 2]]], of="int32"), T(3, 2, 1)
    - made(dominant, 2, 3, 3), given([[2, 3, 3], [3, 2, 3]], of="int32"), T(3, 1), adjoint=True
    - made(dominant, 3, 3), given([2, 3, 3], of="int32"), T(2, 3), left=False
    - made(dominant, 3, 3), given([2, 3, 3], of="int32"), T(1, 3), left=False, adjoint=True

- op: lu_solve_for
  args: (Tensor input, Tensor LU_data, Tensor LU_pivots)
  doc: The older form of `linalg.lu_solve(LU_data, LU_pivots, input)`.
  names: [lu_solve]
  composite: lu_solve(LU_data, LU_pivots, input)
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  numpy: lu_solve(LU_data, LU_pivots, input, True, False)
  samples: ['T(3, 2), made(dominant, 3, 3), given([2, 3, 3], of="int32")']
