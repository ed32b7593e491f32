- op: _search
  args: (Tensor rows, Tensor sought, bool right)
  doc: For each of `sought`, how many elements of its sorted row lie below it or, if `right`, not above it.
  shape: search_shape
  composite: search_composite
  differentiable: false
  numpy: search_rows(rows, sought, right)
  samples: ["made(np.sort, 2, 7), T(2, 9), False", "made(np.sort, 1, 8), T(1, 9), True", "T(2, 0), T(2, 3), False"]

- op: searchsorted
  args: >-
    (Tensor sorted_sequence, Operand input, *, bool out_int32=False, bool right=False, str? side=None,
    Tensor? sorter=None)
  doc: >-
    Where each element of `input` would go in the last dimension of `sorted_sequence`: before its equals or, if `right`,
    after them. `sorter` gives the order of a sequence that is not sorted.
  composite: searchsorted_composite
  differentiable: false
  variants: [function, out]
  numpy: search_rows(sorted_sequence, input, right or side == "right")
  samples: ["made(np.sort, 7), T(2, 3)", "made(np.sort, 2, 5), T(2, 3), side='right'", "made(np.sort, 6), 1"]

- op: bucketize
  args: (Operand input, Tensor boundaries, *, bool out_int32=False, bool right=False)
  doc: The same as `searchsorted` in a vector of `boundaries`.
  composite: bucketize_composite
  differentiable: false
  variants: [function, out]
  numpy: search_rows(boundaries, input, right)
  samples: ["T(2, 3), made(np.sort, 7)", "T(), made(np.sort, 4), right=True"]

- op: isin
  args: (Operand elements, Operand test_elements, *, bool assume_unique=False, bool invert=False)
  doc: Whether each of `elements` is among `test_elements`.
  composite: isin_composite
  differentiable: false
  variants: [function, out]
  numpy: np.isin(elements, test_elements, invert=invert)
  samples: ["T(3, 4), T(3)", "T(5), 1, invert=True", "T(2), T(0)"]

- op: _unique
  args: (Tensor input, Dim? dim, bool consecutive)
  returns: (Tensor values, Tensor inverse, Tensor counts)
  doc: >-
    The distinct elements, or slices along `dim`, in order; which of them each one is; and how often each occurs. If
    `consecutive`, nothing is sorted, and only neighbours are merged.
  composite: unique_composite
  effects: {reads_values: true}
  differentiable: false
  numpy: np.unique(input, return_inverse=True, return_counts=True, axis=dim)
  samples: ["T(3, 4), None, False", "B(9, 2), 0, False", "T(2, 5), -1, False", "T(0), None, False"]

- op: bincount
  args: (Tensor input, Tensor? weights=None, int minlength=0)
  doc: How often each non-negative integer occurs in a vector, or the sum of its `weights`.
  composite: bincount_composite
  dtypes: [int]
  effects: {reads_values: true}
  domain: [0, 6]
  numpy: np.bincount(input, weights, minlength)
  samples: ["T(9)", "T(3), None, 9", "T(0), minlength=2"]

- op: histc
  args: (Tensor input, int bins=100, Scalar min=0, Scalar max=0)
  doc: Counts in `bins` equal ranges from `min` to `max`. If those are equal, the range is that of the elements.
  composite: histc_composite
  dtypes: [float]
  widen: true
  effects: {reads_values: true}
  differentiable: false
  variants: [function, method, out]
  numpy: np.histogram(input, bins, (min, max) if min != max else None)[0].astype(float)
  samples: ["T(3, 9), 4", "T(20), 4, -1, 1", "T(0), 2"]
