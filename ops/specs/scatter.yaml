- op: _scatter_
  args: (Tensor input, Dim dim, Tensor index, Tensor src, bool accumulate)
  doc: Writes or adds `src` along `dim` at the int64 positions in `index`. Of several writes to one place, the last stays.
  shape: scatter_in_place_shape
  composite: scatter_in_place_composite
  effects: {mutates: input}
  backward:
    input: _unscattered(grad, dim, index, accumulate)
    src: _pad_to(_gather(grad, dim, index), src.shape)
  numpy: scatter_reduce(input, dim, index, src, "sum" if accumulate else "replace")
  samples:
    - T(3, 4), 1, I(4, 3, 6), T(3, 6), True
    - T(3, 4), 0, given([[2, 0], [1, 2]]), T(3, 4), False
    - T(), 0, I(1), T(), False

- op: _unscattered
  args: (Tensor upstream, Dim dim, Tensor index, bool accumulate)
  doc: The part of a gradient that reaches what `_scatter_` wrote to.
  composite: unscattered_composite
  effects: {aliases: upstream}
  numpy: upstream if accumulate else scatter_reduce(upstream, dim, index, 0, "replace")
  samples: ["T(3, 4), 1, I(4, 3, 2), True", "T(3, 4), 1, I(4, 3, 2), False"]

- op: _scatter_reduce
  args: (Tensor input, Dim dim, Tensor index, Tensor src, str reduce)
  doc: A copy of `input` that `src` is combined into, by "replace", "prod", "amax" or "amin".
  shape: scatter_combine_shape
  composite: scatter_combine_composite
  numpy: scatter_reduce(input, dim, index, src, reduce)
  samples:
    - T(3, 4), 1, I(4, 3, 6), T(3, 6), 'replace'
    - T(3, 4), 0, I(3, 4, 2), T(4, 4), 'prod'
    - T(5), 0, I(5, 9), T(9), 'amax'
    - T(), 0, I(1), T(), 'amin'

- op: _scatter_extremum
  args: (Tensor input, Dim dim, Tensor index, Tensor src, str reduce)
  doc: The same as `_scatter_reduce` by "amax" or "amin", with ties sharing the gradient.
  composite: _scatter_reduce(input, dim, index, src, reduce)
  backward:
    input, src: _scatter_extremum_backward(grad, input, dim, index, src, result)
  numpy: scatter_reduce(input, dim, index, src, reduce)
  samples: ["T(3, 4), 0, I(3, 4, 2), T(4, 4), 'amax'"]

- op: _scatter_extremum_backward
  args: (Tensor upstream, Tensor input, int dim, Tensor index, Tensor src, Tensor output)
  returns: (Tensor of_input, Tensor of_src)
  doc: Shares `upstream` among the elements that equal the extremum which they went into.
  composite: scatter_extremum_backward_composite
  dtypes: [float]

- op: scatter_
  args: (Tensor input, Dim dim, Tensor index, Tensor src, *, str? reduce=None)
  doc: Writes `src` along `dim` at the positions in `index`, or combines it by the `reduce` "add" or "multiply".
  composite: scatter_composite
  effects: {mutates: input}
  variants: [method]
  numpy: &scattered scatter_reduce(input, dim, index, src, reduce or "replace")
  samples: &sources
    - T(3, 4), 0, given([[2, 0], [1, 2]]), T(3, 4)
    - T(3, 4), 1, I(4, 3, 5), T(3, 5), reduce='add'
    - T(3, 4), 1, I(4, 3, 2), T(3, 2), reduce='multiply'
    - T(3, 4), 1, I(4, 0), T(0)

- op: scatter_value_
  args: (Tensor input, Dim dim, Tensor index, Scalar value, *, str? reduce=None)
  doc: Writes `value` along `dim` at the positions in `index`.
  names: [scatter_]
  composite: scatter_(input, dim, index, expand(new_full(input, [], value), index.shape), reduce=reduce)
  effects: {mutates: input}
  variants: [method]
  numpy: &filled scatter_reduce(input, dim, index, value, reduce or "replace")
  samples: &values ["T(3, 4), 1, I(4, 3, 2), 1", "T(4), 0, I(4, 3), 1, reduce='add'"]

- op: scatter
  args: (Tensor input, Dim dim, Tensor index, Tensor src, *, str? reduce=None)
  doc: "`scatter_` on a copy."
  composite: scatter_(clone(input, memory_format="contiguous_format"), dim, index, src, reduce=reduce)
  variants: [function, method, out, exact_out, distinct_out]
  numpy: *scattered
  samples: *sources

- op: scatter_value
  args: (Tensor input, Dim dim, Tensor index, Scalar value, *, str? reduce=None)
  doc: "`scatter_` on a copy."
  names: [scatter]
  composite: scatter_value_(clone(input, memory_format="contiguous_format"), dim, index, value, reduce=reduce)
  variants: [function, method, out]
  numpy: *filled
  samples: *values

- op: scatter_add_
  args: (Tensor input, Dim dim, Tensor index, Tensor src)
  doc: Adds `src` along `dim` at the positions in `index`.
  composite: scatter_(input, dim, index, src, reduce="add")
  effects: {mutates: input}
  variants: [method]
  numpy: scatter_add(input, dim, index, src)
  samples: ["T(3, 4), 1, I(4, 3, 6), T(3, 6)"]

- op: scatter_reduce
  args: (Tensor input, Dim dim, Tensor index, Tensor src, str reduce, *, bool include_self=True)
  doc: >-
    A copy of `input` that `src` is combined into along `dim` by "sum", "prod", "mean", "amax" or "amin". Without
    `include_self`, a place that receives anything loses its own value first.
  composite: scatter_reduce_composite
  widen: true
  variants: [function, method, inplace, out]
  numpy: scatter_reduce(input, dim, index, src, reduce, include_self)
  samples:
    - T(3, 4), 1, I(4, 3, 5), T(3, 5), 'sum', include_self=False
    - T(3, 4), 0, I(3, 2, 4), T(2, 4), 'prod'
    - T(5), 0, I(5, 6), T(6), 'amax', include_self=False
    - T(5), 0, I(5, 6), T(6), 'amin'

- op: index_reduce
  args: (Tensor input, Dim dim, Tensor index, Tensor source, str reduce, *, bool include_self=True)
  doc: Like `scatter_reduce`, with one position in the vector `index` for each slice of `source`.
  composite: index_reduce_composite
  dtypes: [int, float]
  variants: [function, method, inplace, out]
  numpy: scatter_reduce(input, dim, np.broadcast_to(index[:, None], source.shape), source, reduce, include_self)
  samples: ["T(3, 2), 0, I(3, 5), T(5, 2), 'mean'", "T(4, 2), 0, I(4, 3), T(3, 2), 'mean', include_self=False"]
