- op: matrix_norm_named
  args: (Tensor input, str ord="fro", int[] dim=[-2, -1], bool keepdim=False, *, DType? dtype=None)
  doc: The Frobenius norm ("fro") or the nuclear norm ("nuc") of the matrices in two dimensions.
  names: [linalg.matrix_norm]
  composite: matrix_norm_named_composite
  dtypes: [float]
  variants: [out]
  autocast: {accelerator: float32}
  numpy: np.linalg.norm(input, ord, tuple(dim), keepdim)
  samples: ["T(3, 4)", "T(2, 3, 4), 'fro', (2, 0), True"]

- op: matrix_norm
  args: (Tensor input, Scalar ord, int[] dim=[-2, -1], bool keepdim=False, *, DType? dtype=None)
  doc: >-
    The largest column sum of magnitudes (1), row sum (`inf`) or singular value (2) of the matrices in two dimensions.
    The negative orders give the smallest.
  names: [linalg.matrix_norm]
  composite: matrix_norm_composite
  dtypes: [float]
  variants: [out]
  autocast: {accelerator: float32}
  numpy: np.linalg.norm(input, ord, tuple(dim), keepdim)
  samples: ["T(3, 4), 1", "T(2, 3, 4), -1, (2, 0), True", "T(2, 3, 4), inf, (0, 1)", "T(3, 4), -inf, (1, 0)"]

- op: linalg_norm
  args: (Tensor input, Scalar? ord=None, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)
  doc: A vector norm over one dimension or a matrix norm over two. Without `ord`, it is the Euclidean norm.
  names: [linalg.norm]
  composite: linalg_norm_composite
  dtypes: [float]
  variants: [out]
  autocast: {accelerator: float32}
  numpy: np.linalg.norm(input, ord, dim, keepdim)
  samples: ["T(2, 3, 4)", "T(4), 3", "T(3, 4), 1", "T(3, 4), 1, 0, True", "T(2, 3, 4), dim=(0, 2)"]

- op: linalg_norm_named
  args: (Tensor input, str ord, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)
  doc: The matrix norm of that name.
  names: [linalg.norm]
  composite: linalg_norm_named_composite
  dtypes: [float]
  variants: [out]
  autocast: {accelerator: float32}
  numpy: np.linalg.norm(input, ord, dim, keepdim)
  samples: ["T(3, 4), 'fro'", "T(2, 3, 4), 'fro', (0, 2), True"]

- op: norm_named
  args: (Tensor input, str p, Dims dim=None, bool keepdim=False, DType? dtype=None)
  doc: The Euclidean norm over everything or at most two dimensions ("fro"), or the nuclear norm over two ("nuc").
  names: [norm]
  composite: norm_named_composite
  dtypes: [float]
  variants: [function, method, out]
  autocast: {accelerator: float32}
  numpy: vector_norm(input, 2, dim, keepdim)
  samples: ["T(2, 3, 4), 'fro'", "T(3, 4), 'fro', 1, True"]

- op: cond
  args: (Tensor input, Scalar? p=None)
  doc: The condition number in the matrix norm of order `p`, which is 2 by default.
  names: [linalg.cond]
  composite: cond_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  numpy: np.linalg.cond(input, p)
  samples: ["made(shuffled, 2, 4, 3)", "made(shuffled, 3, 3), -2", "made(shuffled, 2, 3, 3), 1"]

- op: cond_named
  args: (Tensor input, str p)
  doc: The condition number in the matrix norm of that name.
  names: [linalg.cond]
  composite: cond_named_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  numpy: np.linalg.cond(input, p)
  samples: ["made(shuffled, 3, 3), 'fro'", "made(shuffled, 2, 3, 3), 'nuc'"]
