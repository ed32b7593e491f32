- op: view
  args: (Tensor input, int[] size)
  doc: The same elements in another shape, in which one size may be -1. Raises if the strides do not allow it.
  body: reshaped_view
  effects: {aliases: input}
  variants: [method]
  backward:
    input: reshape(grad, input.shape)
  numpy: input.reshape(size)
  samples: ["T(6), (2, -1)", "T(2, 3), (2, 1, 3)", "T(), (1, 1)", "T(0, 3), (3, 0)"]

- op: reshape
  args: (Tensor input, int[] shape)
  doc: Like `view`, but copies where the strides do not allow a view.
  composite: reshape_composite
  effects: {aliases: input}
  numpy: input.reshape(shape)
  samples: ["T(2, 6), (3, -1)", "T(2, 3, 4), (-1,)", "T(1), ()", "T(0, 3), (3, 0)"]

- op: view_as
  args: (Tensor input, Tensor other)
  doc: A `view` with the shape of `other`.
  composite: view(input, other.shape)
  effects: {aliases: input}
  variants: [method]
  numpy: input.reshape(other.shape)
  samples: ["T(6), B(2, 3)", "T(), B(1)", "T(0), B(2, 0)"]

- op: flatten
  args: (Tensor input, int start_dim=0, int end_dim=-1)
  doc: Merges the dimensions from `start_dim` to `end_dim` into one.
  composite: flatten_composite
  effects: {aliases: input}
  numpy: flatten(input, start_dim, end_dim)
  samples: ["T(2, 3, 4)", "T(2, 3, 4), 1", "T(2, 3, 4), 0, 1", "T()", "T(2, 0, 3), 1"]

- op: transpose
  args: (Tensor input, int dim0, int dim1)
  doc: Swaps two dimensions.
  body: transposed_view
  effects: {aliases: input}
  backward:
    input: transpose(grad, dim0, dim1)
  numpy: np.swapaxes(input, dim0, dim1) if input.ndim else input
  samples: ["T(2, 3, 4), 0, -1", "T(2, 3), 1, 1", "T(), 0, -1", "T(0, 3), 0, 1"]

- op: t
  args: (Tensor input)
  doc: Transposes a matrix, and leaves a vector or a 0-d tensor as it is.
  body: transposed_matrix_view
  effects: {aliases: input}
  backward:
    input: t(grad)
  numpy: input.T
  samples: ["T(2, 3)", "T(3)", "T()", "T(0, 3)"]

- op: permute
  args: (Tensor input, int[] dims)
  doc: Reorders the dimensions.
  body: permuted_view
  effects: {aliases: input}
  backward:
    input: _unpermute(grad, dims)
  numpy: input.transpose(dims)
  samples: ["T(2, 3, 4), (2, 0, -2)", "T(), ()", "T(0, 3), (1, 0)"]

- op: _unpermute
  args: (Tensor input, int[] dims)
  doc: Undoes `permute`.
  composite: unpermute_composite
  effects: {aliases: input}
  numpy: input.transpose(np.argsort(dims))
  samples: ["T(2, 3, 4), (2, 0, 1)"]

- op: expand
  args: (Tensor input, int[] size)
  doc: Broadcasts to `size` without copying. A size of -1 keeps that dimension.
  body: expanded_view
  effects: {aliases: input}
  variants: [method]
  backward:
    input: grad
  numpy: input * np.ones([1 if n == -1 else n for n in size], input.dtype)
  samples: ["T(3, 1), (2, -1, 4)", "T(), (2,)", "T(1, 3), (0, 3)"]

- op: expand_as
  args: (Tensor input, Tensor other)
  doc: Broadcasts to the shape of `other` without copying.
  composite: expand(input, other.shape)
  effects: {aliases: input}
  variants: [method]
  numpy: np.broadcast_to(input, other.shape)
  samples: ["T(3, 1), B(2, 3, 4)", "T(), B(0)"]

- op: squeeze
  args: (Tensor input, int[]? dim=None)
  doc: Removes dimensions of size one, either all of them or those among `dim`.
  body: squeezed_view
  effects: {aliases: input}
  backward:
    input: reshape(grad, input.shape)
  numpy: squeeze(input, dim)
  samples: ["T(1, 3, 1)", "T(1, 3, 1), -1", "T(1, 3, 1), (0, 1)", "T(), 0", "T(0, 1)"]

- op: unsqueeze
  args: (Tensor input, int dim)
  doc: Inserts a dimension of size one.
  body: unsqueezed_view
  effects: {aliases: input}
  backward:
    input: squeeze(grad, [dim])
  numpy: np.expand_dims(input, dim)
  samples: ["T(2, 3), 1", "T(2, 3), -1", "T(), 0", "T(0), 0"]

- op: select
  args: (Tensor input, int dim, int index)
  doc: The slice at `index` along `dim`, without that dimension.
  body: selected_view
  effects: {aliases: input}
  backward:
    input: _select_backward(grad, input.shape, dim, index)
  numpy: np.take(input, index, dim)
  samples: ["T(3, 4), 1, -1", "T(3), 0, 1", "T(3, 0), 0, 2"]

- op: slice
  args: (Tensor input, int dim=0, int? start=None, int? end=None, int step=1)
  doc: What `start:end:step` selects along `dim`. The step must be positive.
  body: sliced_view
  effects: {aliases: input}
  variants: []
  backward:
    input: _slice_backward(grad, input.shape, dim, start, end, step)
  numpy: along(input, dim, slice(start, end, step))
  samples: ["T(3, 7), 1, 1, -1, 2", "T(5), 0, -9, 9", "T(5), 0, 4, 2", "T(0, 3), 1, 1"]

- op: narrow
  args: (Tensor input, int dim, int start, int length)
  doc: The `length` elements from `start` along `dim`.
  composite: narrow_composite
  effects: {aliases: input}
  numpy: np.take(input, np.arange(start, start + length), dim)
  samples: ["T(3, 7), 1, 2, 3", "T(5), 0, -2, 2", "T(5), 0, 5, 0"]

- op: _select_backward
  args: (Tensor upstream, int[] size, int dim, int index)
  doc: Zeros of `size`, with `upstream` where `select` reads.
  composite: select_backward_composite
  dtypes: [float]
  backward:
    upstream: select(grad, dim, index)

- op: _slice_backward
  args: (Tensor upstream, int[] size, int dim, int? start, int? end, int step)
  doc: Zeros of `size`, with `upstream` where `slice` reads.
  composite: slice_backward_composite
  dtypes: [float]
  backward:
    upstream: slice(grad, dim, start, end, step)

- op: alias
  args: (Tensor input)
  doc: A view of the whole tensor.
  body: whole_view
  effects: {aliases: input}
  variants: []
  backward:
    input: grad
  numpy: input
  samples: &whole ["T(2, 3)", "T()", "T(0)"]

- op: detach
  args: (Tensor input)
  doc: The same elements without autograd history. Writes to either tensor show in both.
  body: detached_view
  effects: {aliases: input}
  differentiable: false
  numpy: input
  samples: *whole

- op: split_with_sizes
  args: (Tensor input, int[] split_sizes, int dim=0)
  returns: Tensor[]
  doc: Cuts along `dim` into views of the given sizes.
  body: split_views
  effects: {aliases: input}
  backward:
    input: cat(grad, dim)
  numpy: np.split(input, np.cumsum(split_sizes)[:-1], dim)
  samples: ["T(3, 7), (2, 0, 5), 1", "T(0, 2), (1, 1), -1"]

- op: split
  args: (Tensor tensor, int split_size_or_sections, int dim=0)
  returns: Tensor[]
  doc: Cuts along `dim` into views of one size; the last may be smaller.
  composite: split_composite
  effects: {aliases: tensor}
  numpy: np.split(tensor, range(split_size_or_sections, tensor.shape[dim], split_size_or_sections), dim)
  samples: ["T(7, 2), 3", "T(2, 4), 2, -1", "T(0, 2), 2"]

- op: split_sections
  args: (Tensor tensor, int[] split_size_or_sections, int dim=0)
  returns: Tensor[]
  doc: Cuts along `dim` into views of the given sizes.
  names: [split]
  composite: split_with_sizes(tensor, split_size_or_sections, dim)
  effects: {aliases: tensor}
  numpy: np.split(tensor, np.cumsum(split_size_or_sections)[:-1], dim)
  samples: ["T(7, 2), [3, 4]"]

- op: chunk
  args: (Tensor input, int chunks, int dim=0)
  returns: Tensor[]
  doc: Cuts along `dim` into at most `chunks` views of one size; the last may be smaller.
  composite: chunk_composite
  effects: {aliases: input}
  numpy: chunk(input, chunks, dim)
  samples: ["T(7, 2), 3", "T(2, 4), 3, 1", "T(0, 2), 2"]

- op: unbind
  args: (Tensor input, int dim=0)
  returns: Tensor[]
  doc: Every slice along `dim`.
  body: unbound_views
  effects: {aliases: input}
  backward:
    input: stack(grad, dim)
  numpy: list(np.moveaxis(input, dim, 0))
  samples: ["T(3, 2)", "T(2, 3), -1", "T(3)", "T(2, 0)"]
