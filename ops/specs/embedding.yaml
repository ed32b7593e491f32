- op: embedding
  args: (Tensor weight, Tensor indices, int padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False)
  doc: >-
    The rows of the matrix `weight` at `indices`, which cannot be negative. Row `padding_idx` gets no gradient, and with
    `scale_grad_by_freq` a row's gradient is divided by how often it was picked. `sparse` raises if there is a gradient.
  composite: embedding_composite
  variants: [function]
  numpy: weight[indices]
  samples: ["T(5, 3), I(5, 2, 4)", "T(4, 19), given([3, 0, 3], of='int32')", "T(3, 2), I(3)", "T(3, 2), I(3, 0)"]

- op: _embedding
  args: (Tensor weight, Tensor indices, int padding_idx, bool scale_grad_by_freq)
  doc: "`embedding` for int64 indices."
  composite: _take(weight, 0, indices, False)
  backward:
    weight: _embedding_backward(grad, indices, weight.shape, padding_idx, scale_grad_by_freq)
  numpy: weight[indices]
  samples: ["T(3, 2), I(3, 5), -1, False"]

- op: _embedding_backward
  args: (Tensor upstream, Tensor indices, int[] size, int padding_idx, bool scale_grad_by_freq)
  doc: The gradient of `embedding` for a weight of `size`.
  composite: embedding_backward_composite
  dtypes: [float]
  numpy: embedding_backward(upstream, indices, size, padding_idx, scale_grad_by_freq)
  samples: ["T(2, 4, 3), I(4, 2, 4), (5, 3), 1, False", "T(7, 2), I(3, 7), (3, 2), -1, True"]

- op: embedding_renorm_
  args: (Tensor input, Tensor indices, float max_norm, float norm_type)
  doc: Scales down the rows at `indices` whose `norm_type`-norm exceeds `max_norm`.
  composite: embedding_renorm_composite
  dtypes: [float]
  effects: {mutates: input}
  variants: [function]
  device_samples: ["positive(5, 3), I(5, 3), 1.0, 2.0"]

- op: _embedding_bag
  args: >-
    (Tensor weight, Tensor indices, Tensor? offsets, str mode, Tensor? per_sample_weights=None,
    bool include_last_offset=False, int? padding_idx=None, bool scale_grad_by_freq=False, bool sparse=False)
  doc: "`nn.functional.embedding_bag` without its `max_norm`."
  composite: embedding_bag_composite
  dtypes: [float]
  numpy: embedding_bag(weight, indices, offsets, mode, per_sample_weights, include_last_offset, padding_idx)
  samples:
    - T(5, 3), I(5, 3, 4), None, 'mean', padding_idx=-2
    - T(5, 3), I(5, 3, 2), None, 'sum', T(3, 2)
    - T(5, 11), I(5, 7), given([0, 3, 3, 6]), 'mean'
    - T(5, 3), I(5, 7), given([0, 2, 6]), 'sum', T(7), True, 1
    - made(distinct_rows, 4, 3), I(4, 7), given([0, 0, 4], of='int32'), 'max', padding_idx=0
    - T(5, 3), I(5, 2, 3), None, 'mean'
    - T(5, 3), I(5, 2, 0), None, 'max'
    - T(5, 3), I(5, 2), I(1, 0), 'sum'

- op: _bags_of_entries
  args: (Tensor offsets, int count)
  doc: >-
    The bag of each of `count` entries, given the int64 positions at which the bags start. These must begin with 0, and
    can neither decrease nor exceed `count`.
  shape: bags_of_entries_shape
  composite: bags_of_entries_composite
  dtypes: [int]

- op: _add_rows
  args: (Tensor table, Tensor? sources, Tensor? targets, Tensor? factors, int[] size)
  doc: >-
    A matrix of zeros of `size`, to whose row `targets[i]` the row `table[sources[i]]` is added, times `factors[i]`, for
    each i in order. One of the two int64 vectors may be None, which stands for every row in turn. The factors have the
    table's dtype, or float32 beside a 16-bit table.
  shape: add_rows_shape
  composite: add_rows_composite
  dtypes: [float]
  backward:
    table: _add_rows(grad, targets, sources, factors, table.shape)
    factors: sum(_picked_rows(grad, targets) * _picked_rows(table, sources), [1])
  numpy: add_rows(table, sources, targets, factors, size)
  samples:
    - T(4, 19), I(4, 9), I(3, 9), T(9), (5, 19)
    - T(6, 3), None, I(2, 6), None, (2, 3)
    - T(3, 2), I(3, 4), None, T(4), (4, 2)
    - T(0, 2), None, I(2, 0), None, (2, 2)

- op: _picked_rows
  args: (Tensor table, Tensor? rows)
  doc: The given rows of `table`, or all of them.
  composite: picked_rows_composite
  effects: {aliases: table}
  numpy: table if rows is None else table[rows]
  samples: ["T(3, 2), I(3, 4)", "T(3, 2), None"]

- op: _argmax_rows
  args: (Tensor table, Tensor sources, Tensor targets, int rows)
  doc: >-
    Like `_add_rows`, but gives the source of each element's largest candidate, or -1 if it has none. The first of equal
    ones wins, and NaN counts as the largest.
  shape: argmax_rows_shape
  composite: argmax_rows_composite
  dtypes: [float]
  differentiable: false

- op: one_hot
  args: (Tensor input, int num_classes=-1)
  doc: >-
    Adds a last dimension of `num_classes` int64 zeros, with a one at each of the classes in `input`. -1 stands for one
    more than the largest class.
  composite: one_hot_composite
  effects: {reads_values: true}
  variants: [nn]
  device_samples: ["I(4, 6), 4", "I(4, 2, 3)"]
