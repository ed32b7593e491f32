- op: vector_norm
  args: (Tensor input, Scalar ord=2, Dims dim=None, bool keepdim=False, *, DType? dtype=None)
  doc: >-
    The `ord`-norm over `dim`, or over everything. The order 0 counts the non-zero elements, and `inf` and `-inf` give
    the largest and the smallest magnitude. A norm of zero has a gradient of zero.
  names: [linalg.vector_norm]
  shape: vector_norm_shape
  composite: vector_norm_composite
  dtypes: [float]
  variants: [out]
  autocast: {accelerator: float32}
  backward:
    input: _vector_norm_backward(grad, input, result, ord, dim)
  numpy: vector_norm(input, ord, dim, keepdim)
  samples:
    - T(3, 37)
    - T(3, 37), 2, 1
    - T(5, 3), 2, 0, True
    - T(2, 3, 4), 2, (-1, 1)
    - T(2, 3, 4), 1, (0, -1), True
    - T(2, 3), 0, 1
    - T(2, 3), 3.5, 1
    - T(2, 3), 0.5, 0
    - T(2, 3), -1.5
    - T(2, 3), inf, 1
    - T(2, 3), -inf, 0, True
    - T(3, 1), 3, 1
    - T()
    - T(0, 3), 2, 0
    - T(0, 3), inf, 1

- op: _vector_norm_backward
  args: (Tensor upstream, Tensor input, Tensor norms, Scalar ord, Dims dim)
  doc: The gradient of `vector_norm`, whose result was `norms`.
  composite: vector_norm_backward_composite
  widen: true
  dtypes: [float]

- op: norm
  args: (Tensor input, Scalar? p=2, Dims dim=None, bool keepdim=False, DType? dtype=None)
  doc: The vector norm of order `p`, however many dimensions `dim` names.
  composite: norm_composite
  dtypes: [float]
  variants: [function, method, out]
  autocast: {accelerator: float32}
  numpy: vector_norm(input, 2 if p is None else p, dim, keepdim)
  samples: ["T(3, 4)", "T(3, 4), None, 1", "T(2, 3, 2), 1, (0, 2), True"]

- op: dist
  args: (Tensor input, Tensor other, Scalar p=2)
  doc: The `p`-norm of the difference.
  composite: vector_norm(input - other, p)
  widen: true
  dtypes: [float]
  autocast: {accelerator: float32}
  numpy: vector_norm(input - other, p, None, False)
  samples: ["T(3, 4), T(3, 4)", "T(3, 1), T(4), 3"]

- op: normalize
  args: (Tensor input, float p=2.0, Dims dim=1, float eps=1e-12)
  doc: Divides by the `p`-norm over `dim`, or by `eps` where that is larger.
  names: [nn.normalize]
  composite: input / clamp_min(vector_norm(input, p, dim, True), eps)
  widen: true
  dtypes: [float]
  variants: [out]
  autocast: {accelerator: float32}
  numpy: input / np.maximum(vector_norm(input, p, dim, True), eps)
  samples: ["T(3, 4)", "T(2, 3, 4), 1, (0, 2)", "T(6, 2), 2, 1, 1.5", "T(), dim=0"]

- op: renorm
  args: (Tensor input, Scalar p, Dim dim, Scalar maxnorm)
  doc: Scales down each slice along `dim` whose `p`-norm exceeds `maxnorm`.
  composite: renorm_composite
  widen: true
  dtypes: [float]
  variants: [function, method, inplace, out]
  autocast: {accelerator: float32}
  numpy: renorm(input, p, dim, maxnorm)
  samples: ["T(6, 3), 2, 0, 1.9", "T(2, 3, 2), inf, -2, 0.5", "T(0, 3), 1, 0, 1"]

- op: _norm_of_all
  args: (Tensor input, Scalar ord=2, DType? dtype=None)
  doc: The `ord`-norm over all elements.
  foreach: [norm]
  composite: vector_norm(input, ord, dtype=dtype)
  dtypes: [float]
  numpy: vector_norm(input, ord, None, False)
  samples: ["T(3, 7)", "T(5), 1"]
