- op: cumsum
  args: (Tensor input, Dim dim, *, DType? dtype=None)
  doc: The running sum along `dim`. Integers and bools give int64.
  shape: scan_shape
  composite: cumsum_composite
  variants: [function, method, inplace, out]
  autocast: {accelerator: float32}
  backward:
    input: flip(cumsum(flip(grad, [dim]), dim), [dim])
  numpy: scan(np.cumsum, input, dim)
  samples: &scans ["T(3, 7), 1", "T(5, 2, 3), -3", "T(1), 0", "T(), 0", "T(0, 3), 1"]

- op: cumprod
  args: (Tensor input, Dim dim, *, DType? dtype=None)
  doc: The running product along `dim`. Its gradient divides by nothing, so it is right at zeros.
  shape: scan_shape
  composite: cumprod_composite
  variants: [function, method, inplace, out]
  autocast: {accelerator: float32}
  numpy: scan(np.cumprod, input, dim)
  samples: *scans

- op: prod
  args: (Tensor input, Dim? dim=None, bool keepdim=False, *, DType? dtype=None)
  doc: The product along `dim`, or of everything. Integers and bools give int64.
  shape: prod_shape
  composite: prod_composite
  variants: [function, method, out]
  autocast: float32
  numpy: reduce(np.prod, input, dim, keepdim)
  samples: ["T(2, 3)", "T(3, 7), 1", "T(5, 2, 3), -3, True", "T()", "T(), 0", "T(0, 3), 0"]

- op: _cummax_indices
  args: (Tensor input, Dim dim)
  doc: For each element, where along `dim` the largest so far is. NaN is largest, and the last of a tie counts.
  shape: cummax_indices_shape
  composite: cummax_indices_composite
  differentiable: false
  numpy: running_argmax(input, dim)
  samples: *scans

- op: cummax
  args: (Tensor input, Dim dim)
  returns: (Tensor values, Tensor indices)
  doc: The running maximum along `dim`, and where each was found.
  composite: cummax_composite
  variants: [function, method, out]
  numpy: (scan(np.maximum.accumulate, input, dim), running_argmax(input, dim))
  samples: *scans

- op: cummin
  args: (Tensor input, Dim dim)
  returns: (Tensor values, Tensor indices)
  doc: The running minimum along `dim`, and where each was found.
  composite: cummin_composite
  variants: [function, method, out]
  numpy: (scan(np.minimum.accumulate, input, dim), running_argmax(-input.astype(float), dim))
  samples: *scans

- op: logcumsumexp
  args: (Tensor input, Dim dim)
  doc: The logarithm of the running sum of exponentials along `dim`, computed without overflow.
  composite: logcumsumexp_composite
  dtypes: [float]
  widen: true
  variants: [function, method, out]
  numpy: scan(np.logaddexp.accumulate, input, dim)
  samples: *scans
