- op: _index
  args: (Tensor input, Dim dim, Tensor[] indices, bool wraps=True)
  doc: >-
    Indexes adjacent dimensions from `dim` on with int64 tensors of one shape, which takes their place. If `wraps`,
    negative positions count from the end.
  shape: index_shape
  composite: index_composite
  backward:
    input: _index_put_(new_zeros(grad, input.shape), dim, indices, grad, True)
  numpy: input[(slice(None),) * dim + tuple(indices)]
  samples:
    - T(3, 4), 0, [I(3, 5, low=-3), I(4, 5)]
    - T(2, 3, 4, 2, 3), 1, [I(3, 2, 2), I(4, 2, 2)]
    - T(3, 4), 1, [I(4)]
    - T(3, 4), 0, [I(3, 0)]

- op: _index_put_
  args: (Tensor input, Dim dim, Tensor[] indices, Tensor values, bool accumulate, bool wraps=True)
  doc: Writes or adds `values` where `_index` reads. Of several writes to one place, the last stays.
  shape: index_put_shape
  composite: index_put_in_place_composite
  effects: {mutates: input}
  backward:
    input: _unindexed(grad, dim, indices, accumulate)
    values: _index(grad, dim, indices)
  numpy: index_put(input, (slice(None),) * dim + tuple(indices), values, accumulate)
  samples:
    - T(3, 4), 0, [I(3, 9, low=-3), I(4, 9)], T(9), True
    - T(2, 3, 4, 2, 3), 1, [given([2, 0]), I(4, 2)], T(2, 2, 2, 3), False
    - T(3, 19), 0, [I(3, 2, 2)], T(2, 2, 19), True
    - T(3, 4), 0, [I(3, 0)], T(0, 4), False

- op: _unindexed
  args: (Tensor upstream, Dim dim, Tensor[] indices, bool accumulate)
  doc: The part of a gradient that reaches what `_index_put_` wrote to.
  composite: unindexed_composite
  effects: {aliases: upstream}
  numpy: upstream if accumulate else index_put(upstream, tuple(indices), 0, False)
  samples: ["T(3, 4), 0, [I(3, 2)], True", "T(3, 4), 0, [I(3, 2)], False"]

- op: index_put_
  args: (Tensor input, Tensor[] indices, Tensor values, bool accumulate=False)
  doc: Does `input[indices] = values`, or with `accumulate` adds each value, also where positions repeat.
  composite: index_put_composite
  effects: {mutates: input}
  numpy: &put index_put(input, tuple(indices), values, accumulate)
  samples: &puts ["T(3, 4), [given([[0], [2]]), given([1, -1])], T(2)", "T(3, 4), [I(3, 5)], T(4), True"]

- op: index_put
  args: (Tensor input, Tensor[] indices, Tensor values, bool accumulate=False)
  doc: "`index_put_` on a copy."
  composite: index_put_(clone(input), indices, values, accumulate)
  autocast: {accelerator: widest}
  numpy: *put
  samples: *puts

- op: index_add_
  args: (Tensor input, Dim dim, Tensor index, Tensor source, *, Scalar alpha=1)
  doc: Adds `alpha` times each slice of `source` along `dim` at its position in the vector `index`.
  composite: index_add_composite
  effects: {mutates: input}
  variants: [method]
  numpy: &added index_put(input, (slice(None),) * dim + (index,), source if alpha == 1 else source * alpha, True)
  samples: &additions ["T(3, 4), 0, I(3, 5), T(5, 4)", "T(2, 3, 2), 1, I(3, 2), T(2, 2, 2), alpha=2"]

- op: index_add
  args: (Tensor input, Dim dim, Tensor index, Tensor source, *, Scalar alpha=1)
  doc: "`index_add_` on a copy."
  composite: index_add_(clone(input, memory_format="contiguous_format"), dim, index, source, alpha=alpha)
  variants: [function, method, out]
  numpy: *added
  samples: *additions

- op: index_copy_
  args: (Tensor input, Dim dim, Tensor index, Tensor source)
  doc: Writes each slice of `source` along `dim` to its position in the vector `index`.
  composite: index_copy_composite
  effects: {mutates: input}
  variants: [method]
  numpy: &copied index_put(input, (slice(None),) * dim + (index,), source, False)
  samples: &copies ["T(2, 4, 3), 1, given([3, 0]), T(2, 2, 3)"]

- op: index_copy
  args: (Tensor input, Dim dim, Tensor index, Tensor source)
  doc: "`index_copy_` on a copy."
  composite: index_copy_(clone(input, memory_format="contiguous_format"), dim, index, source)
  variants: [function, method, out]
  autocast: {host: widest}
  numpy: *copied
  samples: *copies

- op: index_fill_
  args: (Tensor input, Dim dim, Tensor index, Operand value)
  doc: Fills the slices along `dim` at the positions in the vector `index` with a number or a 0-d tensor.
  composite: index_fill_composite
  effects: {mutates: input}
  variants: [method]
  numpy: &filled index_put(input, (slice(None),) * dim + (index,), value, False)
  samples: &fills ["T(3, 4), 1, I(4, 3, low=-4), 1", "T(3, 2), 0, given([2, 0, -1]), T()"]

- op: index_fill
  args: (Tensor input, Dim dim, Tensor index, Operand value)
  doc: "`index_fill_` on a copy."
  composite: index_fill_(clone(input), dim, index, value)
  numpy: *filled
  samples: *fills

- op: take
  args: (Tensor input, Tensor index)
  doc: The elements of the flattened tensor at `index`.
  composite: _take(reshape(input, [-1]), 0, index)
  variants: [function, method, out, exact_out, distinct_out]
  numpy: np.take(input, index)
  samples: ["T(3, 4), I(12, 2, 3, low=-12)", "T(), I(1)"]

- op: put
  args: (Tensor input, Tensor index, Tensor source, bool accumulate=False)
  doc: A copy of `input` with `source` written or added where `take` reads.
  composite: put_composite
  variants: [function, method, inplace]
  numpy: index_put(input.ravel(), index.ravel(), source.ravel(), accumulate).reshape(input.shape)
  samples: ["T(3, 4), given([[5, -1]]), T(2)", "T(2, 2), I(4, 6), T(2, 3), True"]

- op: take_along_dim
  args: (Tensor input, Tensor indices, Dim? dim=None)
  doc: A `gather` that broadcasts the other dimensions. Without `dim`, both tensors are flattened.
  composite: take_along_dim_composite
  variants: [function, method, out]
  numpy: np.take_along_axis(input, indices if dim is not None else indices.ravel(), dim)
  samples: ["T(3, 4), I(4, 1, 5, low=-4), 1", "T(2, 3), I(6, 2, 2)"]

- op: repeat_interleave
  args: (Tensor input, Operand repeats, Dim? dim=None, *, int? output_size=None)
  doc: Repeats each slice along `dim`, or each element of the flattened tensor, a number of times or its own number.
  composite: repeat_interleave_composite
  effects: {reads_values: true}
  numpy: np.repeat(input, repeats, dim)
  samples: ["T(3, 2), given([2, 0, 3]), 0", "T(2, 3), 2", "T(2, 3), given([2]), -1", "T(0), 2"]

- op: repeated_positions
  args: (Tensor repeats, *, int? output_size=None)
  doc: Each position of the vector `repeats`, as many times as it says.
  names: [repeat_interleave]
  composite: repeated_positions_composite
  dtypes: [int]
  effects: {reads_values: true}
  domain: [0, 3]
  numpy: np.repeat(np.arange(repeats.size), repeats).astype(repeats.dtype)
  samples: ["T(6)", "T(0)"]
