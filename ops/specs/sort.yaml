- op: _argsort
  args: (Tensor input, Dim dim, bool descending)
  doc: The positions that sort `input` along `dim`. Equal elements keep their order, and NaN is largest.
  shape: argsort_shape
  primitive: true
  differentiable: false
  numpy: stable_order(input, dim, descending)
  samples: ["T(3, 7), 1, False", "T(300, 2), 0, True", "T(), 0, False", "T(0, 3), 1, True"]
  device_samples: ["extremes(-1), 0, False", "extremes(-1), 0, True", "T(2, 1500), 1, False", "large(3, 9), 1, False"]

- op: _top_indices
  args: (Tensor input, Dim dim, int k, bool largest)
  doc: The first `k` of the positions that `_argsort` gives.
  shape: top_indices_shape
  composite: top_indices_composite
  differentiable: false
  numpy: top(input, k, dim, largest)[1]
  samples: ["T(3, 70), 1, 3, True", "T(9, 2), 0, 8, False", "T(), 0, 1, True"]

- op: argsort
  args: (Tensor input, int dim=-1, bool descending=False, *, bool? stable=None)
  doc: The positions that sort `input` along `dim`. The sort is always stable, and NaN is largest.
  composite: _argsort(input, dim, descending)
  differentiable: false
  numpy: stable_order(input, dim, descending)
  samples: &sorts ["T(3, 7)", "T(5, 2), 0, True, stable=True", "T()", "T(0, 3), 0"]

- op: sort
  args: (Tensor input, int dim=-1, bool descending=False, *, bool? stable=None)
  returns: (Tensor values, Tensor indices)
  doc: The elements in order along `dim`, and where each came from. The sort is always stable, and NaN is largest.
  composite: sort_composite
  variants: [function, method, out]
  numpy: top(input, None, dim, descending)
  samples: *sorts

- op: msort
  args: (Tensor input)
  doc: The elements in order along dimension 0.
  composite: sort(input, 0)[0]
  variants: [function, method, out]
  numpy: np.sort(input, 0)
  samples: ["T(4, 3)"]

- op: topk
  args: (Tensor input, int k, int dim=-1, bool largest=True, bool sorted=True)
  returns: (Tensor values, Tensor indices)
  doc: The `k` largest or smallest elements along `dim`, and their positions. They are always in order.
  composite: topk_composite
  variants: [function, method, out]
  numpy: top(input, k, dim, largest)
  samples: ["T(3, 7), 2", "T(5, 2), 5, 0, False", "T(4), 0", "T(), 1"]

- op: kthvalue
  args: (Tensor input, int k, int dim=-1, bool keepdim=False)
  returns: (Tensor values, Tensor indices)
  doc: The `k`th smallest element along `dim`, counted from 1, and its position.
  composite: kthvalue_composite
  variants: [function, method, out]
  numpy: ranked(input, k - 1, dim, keepdim)
  samples: ["T(3, 7), 2", "T(5, 2), 5, 0, True", "T(), 1"]

- op: median
  args: (Tensor input)
  doc: The middle element, or the lower of two. NaN wins, and ties share the gradient.
  composite: median_composite
  backward:
    input: _extremum_backward(grad, input, result, [])
  numpy: np.sort(input, None)[(input.size - 1) // 2]
  samples: &whole ["T(3, 4)", "T(5)", "T()"]

- op: median_dim
  args: (Tensor input, Dim dim, bool keepdim=False)
  returns: (Tensor values, Tensor indices)
  doc: The middle elements along `dim`, or the lower of two, and their positions. NaN wins.
  names: [median]
  composite: median_dim_composite
  variants: [function, method, out]
  numpy: ranked(input, None, dim, keepdim)
  samples: &along ["T(3, 4), 1", "T(5, 2), 0, True", "T(), 0"]

- op: nanmedian
  args: (Tensor input)
  doc: The `median` of the elements that are not NaN.
  composite: nanmedian_composite
  backward:
    input: _extremum_backward(grad, input, result, [])
  numpy: np.sort(input, None)[(input.size - 1) // 2]
  samples: *whole

- op: nanmedian_dim
  args: (Tensor input, Dim dim, bool keepdim=False)
  returns: (Tensor values, Tensor indices)
  doc: The `median` along `dim` of the elements that are not NaN.
  names: [nanmedian]
  composite: nanmedian_dim_composite
  variants: [function, method, out]
  numpy: ranked(input, None, dim, keepdim)
  samples: *along

- op: mode
  args: (Tensor input, int dim=-1, bool keepdim=False)
  returns: (Tensor values, Tensor indices)
  doc: The most frequent element along `dim`, or the smallest of several, and its last position.
  composite: mode_composite
  variants: [function, method, out]
  numpy: most_frequent(input, dim, keepdim)
  samples: ["T(3, 9)", "T(8, 2), 0, True", "T()"]

- op: quantile
  args: (Tensor input, Operand q, Dim? dim=None, bool keepdim=False, *, str interpolation="linear")
  doc: >-
    The value below which a fraction `q` lies. A vector `q` adds a leading dimension. `interpolation` is "linear",
    "lower", "higher", "midpoint" or "nearest".
  composite: quantile_composite
  dtypes: [float]
  widen: true
  effects: {reads_values: true}
  variants: [function, method, out]
  autocast: {host: float32}
  numpy: np.quantile(input, q, dim, keepdims=keepdim, method=interpolation)
  samples: &quantiles
    - T(3, 4), fraction(2)
    - T(3, 5), 0.3, 1, True
    - T(5, 2), 0.6, 0, interpolation='nearest'
    - T(6), 0.3, interpolation='midpoint'
    - T(6), 0.5, interpolation='higher'

- op: nanquantile
  args: (Tensor input, Operand q, Dim? dim=None, bool keepdim=False, *, str interpolation="linear")
  doc: The `quantile` of the elements that are not NaN.
  composite: nanquantile_composite
  dtypes: [float]
  widen: true
  effects: {reads_values: true}
  variants: [function, method, out]
  autocast: {host: float32}
  numpy: np.quantile(input, q, dim, keepdims=keepdim, method=interpolation)
  samples: *quantiles
