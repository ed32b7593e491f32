- op: pinv
  args: (Tensor input, *, Operand? atol=None, Operand? rtol=None, bool hermitian=False)
  returns: (Tensor result, Tensor _values, Tensor _kept)
  doc: >-
    The pseudo-inverse, in which singular values up to `max(atol, rtol * largest)` count as zero. Without a positive
    `atol`, `rtol` defaults to the longer side times the dtype's epsilon. If `hermitian`, it reads the lower triangle.
  names: [linalg.pinv]
  composite: pinv_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  backward:
    input: _pinv_backward(grad, input, result)
  numpy: np.linalg.pinv(input)
  samples: ["made(shuffled, 3, 3)", "made(shuffled, 2, 4, 2)", "made(shuffled, 2, 4), atol=0.01", "T(0, 3)"]

- op: _pinv_backward
  args: (Tensor upstream, Tensor input, Tensor inverse)
  doc: The gradient of `pinv` among matrices of one rank.
  composite: pinv_backward_composite
  dtypes: [float]

- op: pinv_rcond
  args: (Tensor input, Operand rcond, bool hermitian=False)
  doc: With NumPy's name for `rtol`.
  names: [linalg.pinv]
  composite: pinv(input, rtol=rcond, hermitian=hermitian)[0]
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  numpy: np.linalg.pinv(input, rcond)
  samples: ["made(shuffled, 3, 2), 0.01"]

- op: pinverse
  args: (Tensor input, float rcond=1e-15)
  doc: The older form of `linalg.pinv`.
  composite: pinv(input, rtol=rcond)[0]
  dtypes: [float]
  halves: false
  autocast: float32
  numpy: np.linalg.pinv(input, rcond)
  samples: ["made(shuffled, 3, 2)"]

- op: matrix_rank
  args: (Tensor input, *, Operand? atol=None, Operand? rtol=None, bool hermitian=False)
  doc: How many singular values `linalg.pinv` would keep.
  names: [linalg.matrix_rank]
  composite: matrix_rank_composite
  dtypes: [float]
  halves: false
  differentiable: false
  variants: [out]
  autocast: float32
  numpy: matrix_rank(input, atol, rtol)
  samples: ["made(np.floor, 2, 4, 1)", "T(2, 3, 4), atol=1.5", "T(4, 3), rtol=given([0.1, 0.6], of='float32')", "T(2, 0, 3)"]

- op: matrix_rank_tol
  args: (Tensor input, Operand tol, bool hermitian=False)
  doc: With NumPy's name for `atol`.
  names: [linalg.matrix_rank]
  composite: matrix_rank(input, atol=tol, rtol=0, hermitian=hermitian)
  dtypes: [float]
  halves: false
  differentiable: false
  variants: [out]
  autocast: float32
  numpy: matrix_rank(input, tol, 0)
  samples: ["T(2, 3, 4), 1.5"]

- op: lstsq
  args: (Tensor input, Tensor b, float? rcond=None, *, str? driver=None)
  returns: (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)
  doc: >-
    The shortest `X` that minimises the norm of `input @ X - b`. The driver "gels" assumes full rank and uses QR; "gelsy",
    the default, "gelsd" and "gelss" use the SVD. The other results are empty where PyTorch's driver does not give them.
  names: [linalg.lstsq]
  composite: lstsq_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  device_samples: ["made(dominant, 4, 3), T(4, 2)"]
