- op: var_of_all
  args: (Tensor input, bool unbiased)
  doc: The variance of all elements.
  names: [var]
  composite: var(input, unbiased=unbiased)
  dtypes: [float]
  numpy: np.var(input, ddof=int(unbiased))
  samples: &flags ["T(3, 5), False", "T(4), True"]

- op: std_of_all
  args: (Tensor input, bool unbiased)
  doc: The standard deviation of all elements.
  names: [std]
  composite: std(input, unbiased=unbiased)
  dtypes: [float]
  numpy: np.std(input, ddof=int(unbiased))
  samples: *flags

- op: var_mean
  args: (Tensor input, Dims dim=None, bool? unbiased=None, bool keepdim=False, *, float? correction=None)
  returns: (Tensor, Tensor)
  doc: Both `var` and `mean`.
  composite: var_mean_composite
  dtypes: [float]
  variants: [function]
  numpy: >-
    (reduce(np.var, input, dim, keepdim, ddof=degrees_lost(unbiased, correction)), reduce(np.mean, input, dim, keepdim))
  samples: &spreads ["T(3, 5)", "T(4, 3), 0, keepdim=True, correction=2"]

- op: var_mean_of_all
  args: (Tensor input, bool unbiased)
  returns: (Tensor, Tensor)
  doc: The variance and mean of all elements.
  names: [var_mean]
  composite: var_mean(input, unbiased=unbiased)
  dtypes: [float]
  variants: [function]
  numpy: (np.var(input, ddof=int(unbiased)), np.mean(input))
  samples: *flags

- op: std_mean
  args: (Tensor input, Dims dim=None, bool? unbiased=None, bool keepdim=False, *, float? correction=None)
  returns: (Tensor, Tensor)
  doc: Both `std` and `mean`.
  composite: std_mean_composite
  dtypes: [float]
  variants: [function]
  numpy: >-
    (reduce(np.std, input, dim, keepdim, ddof=degrees_lost(unbiased, correction)), reduce(np.mean, input, dim, keepdim))
  samples: *spreads

- op: std_mean_of_all
  args: (Tensor input, bool unbiased)
  returns: (Tensor, Tensor)
  doc: The standard deviation and mean of all elements.
  names: [std_mean]
  composite: std_mean(input, unbiased=unbiased)
  dtypes: [float]
  variants: [function]
  numpy: (np.std(input, ddof=int(unbiased)), np.mean(input))
  samples: *flags

- op: aminmax
  args: (Tensor input, *, Dim? dim=None, bool keepdim=False)
  returns: (Tensor min, Tensor max)
  doc: Both `amin` and `amax`.
  composite: aminmax_composite
  variants: [function, method, out, exact_out]
  numpy: (reduce(np.min, input, dim, keepdim), reduce(np.max, input, dim, keepdim))
  samples: ["T(3, 5)", "T(4, 3), dim=0, keepdim=True", "T()"]

- op: nansum
  args: (Tensor input, Dims dim=None, bool keepdim=False, *, DType? dtype=None)
  doc: The `sum` of the elements that are not NaN.
  composite: sum(where(isnan(input), False, input), dim, keepdim, dtype=dtype)
  variants: [function, method, out]
  numpy: reduce(np.nansum, input, dim, keepdim)
  samples: &reductions ["T(3, 5)", "T(2, 3, 4), (0, -1), True", "T()"]

- op: nanmean
  args: (Tensor input, Dims dim=None, bool keepdim=False, *, DType? dtype=None)
  doc: The `mean` of the elements that are not NaN.
  composite: nanmean_composite
  dtypes: [float]
  variants: [function, method, out]
  numpy: reduce(np.nanmean, input, dim, keepdim)
  samples: *reductions

- op: cov
  args: (Tensor input, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None)
  doc: >-
    The covariance matrix of variables in rows. `fweights` says how often each observation occurred, and `aweights` how
    much it counts.
  composite: cov_composite
  dtypes: [int, float]
  widen: true
  effects: {reads_values: true}
  numpy: np.cov(input, ddof=correction, fweights=fweights, aweights=aweights)
  samples: ["T(3, 4), fweights=given([1, 3, 0, 2])", "T(2, 5), correction=0", "T(4)"]

- op: corrcoef
  args: (Tensor input)
  doc: The correlation matrix of variables in rows.
  composite: corrcoef_composite
  dtypes: [int, float]
  widen: true
  domain: [-9, 9]
  numpy: np.corrcoef(input)
  samples: ["T(3, 6)", "T(5)"]

- op: diff
  args: (Tensor input, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None)
  doc: Each element less the one before it along `dim`, `n` times over. For bool, whether the two differ.
  composite: diff_composite
  widen: true
  variants: [function, method, out]
  numpy: np.diff(np.concatenate([x for x in (prepend, input, append) if x is not None], dim), n, dim)
  samples: ["T(3, 5)", "T(3, 2), 2, 0, T(1, 2), T(2, 2)", "T(2), 3"]

- op: trapezoid
  args: (Tensor y, Tensor? x=None, *, Scalar? dx=None, int dim=-1)
  doc: Integrates along `dim` by the trapezoidal rule, over the points `x` or in steps of `dx`, which is 1 by default.
  names: [trapezoid, trapz]
  composite: sum(_trapezoids(y, x, dx, dim), [dim])
  dtypes: [int, float]
  widen: true
  variants: [function]
  autocast: {accelerator: float32}
  domain: [0, 4]
  numpy: trapezoids(y, x, dx, dim).sum(dim)
  samples: &curves ["T(3, 5)", "T(4, 2), dx=0.5, dim=0", "T(2, 3), made(np.sort, 3)"]

- op: cumulative_trapezoid
  args: (Tensor y, Tensor? x=None, *, Scalar? dx=None, int dim=-1)
  doc: Like `trapezoid`, up to each point after the first.
  composite: cumsum(_trapezoids(y, x, dx, dim), dim)
  dtypes: [int, float]
  widen: true
  variants: [function]
  autocast: {accelerator: float32}
  domain: [0, 4]
  numpy: trapezoids(y, x, dx, dim).cumsum(dim)
  samples: *curves

- op: _trapezoids
  args: (Tensor y, Tensor? x, Scalar? dx, int dim)
  doc: The area under each step of a curve.
  composite: trapezoids_composite
  dtypes: [int, float]
  widen: true
  domain: [0, 4]
  numpy: trapezoids(y, x, dx, dim)
  samples: ["T(3, 2), T(3, 2), None, 0"]
