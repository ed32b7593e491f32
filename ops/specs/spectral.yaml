- op: _eigh
  args: (Tensor input, bool upper, bool with_vectors)
  returns: (Tensor values, Tensor vectors, Tensor info)
  doc: LAPACK's syevd. A matrix that is not finite gives NaN.
  shape: eigh_shape
  needs_kernel: true
  dtypes: [float]
  halves: false
  backward:
    input: _eigh_backward(grad, grad_vectors, values, vectors)

- op: _eigh_backward
  args: (Tensor for_values, Tensor for_vectors, Tensor values, Tensor vectors)
  doc: The gradient of `_eigh`, which is symmetric.
  composite: eigh_backward_composite
  dtypes: [float]

- op: eigh
  args: (Tensor input, str UPLO="L")
  returns: (Tensor eigenvalues, Tensor eigenvectors)
  doc: >-
    The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns, whose signs are arbitrary. It
    reads the lower triangle, or the upper if `UPLO` is "U".
  names: [linalg.eigh]
  composite: eigh_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  device_samples: ["made(positive_definite, 2, 3, 3)"]

- op: eigvalsh
  args: (Tensor input, str UPLO="L")
  doc: The eigenvalues that `linalg.eigh` gives.
  names: [linalg.eigvalsh]
  composite: eigvalsh_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  device_samples: ["made(positive_definite, 2, 3, 3)"]

- op: _svd
  args: (Tensor input, bool full_matrices, bool with_vectors)
  returns: (Tensor U, Tensor S, Tensor Vh, Tensor info)
  doc: LAPACK's gesdd. A matrix that is not finite gives NaN, and one that holds NaN also counts as a failure.
  shape: svd_shape
  needs_kernel: true
  dtypes: [float]
  halves: false
  backward:
    input: _svd_backward(grad, grad_S, grad_Vh, U, S, Vh)

- op: _svd_backward
  args: (Tensor for_u, Tensor for_s, Tensor for_vh, Tensor U, Tensor S, Tensor Vh)
  doc: The gradient of `_svd`. The vectors that `full_matrices` adds have none.
  composite: svd_backward_composite
  dtypes: [float]

- op: svd
  args: (Tensor A, bool full_matrices=True, *, str? driver=None)
  returns: (Tensor U, Tensor S, Tensor Vh)
  doc: >-
    The singular value decomposition `U @ diag(S) @ Vh`, with `S` descending. `full_matrices` makes `U` and `Vh` square.
    The sign of each pair of singular vectors is arbitrary.
  names: [linalg.svd]
  composite: svd_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  device_samples: ["made(dominant, 2, 4, 3), False"]

- op: svdvals
  args: (Tensor A, *, str? driver=None)
  doc: The singular values, in descending order.
  names: [linalg.svdvals]
  composite: svdvals_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  numpy: np.linalg.svdvals(A)
  samples: ["T(3, 3)", "T(2, 4, 2)", "T(2, 5)", "T(0, 3)"]

- op: svd_some
  args: (Tensor input, bool some=True, bool compute_uv=True)
  returns: (Tensor U, Tensor S, Tensor V)
  doc: The older form of `linalg.svd`. It gives `V`, not its transpose, and zeros for both unless `compute_uv`.
  names: [svd]
  composite: svd_some_composite
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  device_samples: ["made(dominant, 4, 3)"]
