- op: det
  args: (Tensor input)
  returns: (Tensor result, Tensor _factors, Tensor _pivots)
  doc: The determinant of each square matrix. Its gradient, the matrix of cofactors, is right for singular ones too.
  names: [det, linalg.det]
  composite: det_composite
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  backward:
    input: _det_backward(grad, input, result, _factors, _pivots)
  numpy: np.linalg.det(input)
  domain: [-1, 1]
  samples:
    - T(3, 3)
    - T(3, 4, 4)
    - T(2, 0, 0)
    - "made(lambda x: x * 0, 1, 1)"
    - "made(lambda x: x * [[[1, 1, 0]], [[1, 1, 1]], [[0, 1, 0]]], 3, 3, 3)"
    - "made(lambda x: x[[0, 1, 0]], 3, 3)"

- op: _det_backward
  args: (Tensor upstream, Tensor input, Tensor determinant, Tensor LU, Tensor pivots)
  doc: The gradient of `det`.
  composite: det_backward_composite
  dtypes: [float]

- op: slogdet
  args: (Tensor input)
  returns: (Tensor sign, Tensor logabsdet, Tensor _factors, Tensor _pivots)
  doc: The sign of each determinant and the logarithm of its magnitude, which does not overflow.
  names: [slogdet, linalg.slogdet]
  composite: slogdet_composite
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  backward:
    input: _slogdet_backward(grad_logabsdet, input, _factors, _pivots)
  numpy: np.linalg.slogdet(input)
  samples: ["made(shuffled, 4, 4)", "made(shuffled, 3, 3, 3)", "T(2, 0, 0)"]

- op: _slogdet_backward
  args: (Tensor upstream, Tensor input, Tensor LU, Tensor pivots)
  doc: The gradient of `slogdet`.
  composite: slogdet_backward_composite
  dtypes: [float]

- op: logdet
  args: (Tensor input)
  doc: The logarithm of each determinant, which is NaN if that is negative.
  composite: logdet_composite
  dtypes: [float]
  halves: false
  numpy: np.log(np.linalg.det(input))
  samples: ["made(dominant, 2, 3, 3)"]

- op: vander
  args: (Tensor x, int? N=None, bool increasing=False)
  doc: A row of `N` powers of each element of a vector, from the highest down unless `increasing`. Integers give int64.
  composite: vander_composite
  widen: true
  variants: [function]
  numpy: np.vander(x * np.int64(1), N, increasing)
  samples: ["T(3)", "T(2), 4, True", "T(2), 1", "T(2), 0"]

- op: linalg_vander
  args: (Tensor x, *, int? N=None)
  doc: A row of the powers 0 to `N - 1` of each element of a batch of vectors. Integers give int64.
  names: [linalg.vander]
  composite: linalg_vander_composite
  widen: true
  dtypes: [int, float]
  numpy: np.atleast_1d(x)[..., None] ** np.arange(N or x.shape[-1])
  samples: ["T(2, 3)", "T(2), N=4", "T(), N=2"]

- op: _singular_matrix
  args: (Tensor input)
  doc: A copy whose gradient refuses to be recorded, because the cofactors made from it are exact to first order only.
  composite: clone(input)
  dtypes: [float]
  backward:
    input: _second_gradient_of_singular_det(grad, input)

- op: _second_gradient_of_singular_det
  args: (Tensor upstream, Tensor input)
  doc: A copy of `upstream`, which raises if it would have to be differentiated by `input`.
  composite: clone(upstream)
  dtypes: [float]
  backward:
    upstream: grad
