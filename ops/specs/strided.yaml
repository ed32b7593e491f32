- op: as_strided
  args: (Tensor input, int[] size, int[] stride, int? storage_offset=None)
  doc: A view of the tensor's storage with the given geometry. `storage_offset` is that of `input` unless given.
  composite: as_strided_composite
  effects: {aliases: input}
  device_samples: ["T(12), (2, 3), (2, 1)"]

- op: _as_strided
  args: (Tensor input, int[] size, int[] strides, int offset, int[] input_strides)
  doc: Like `as_strided`, with `offset` counted from the first element of `input`, whose strides the gradient needs.
  body: strided_view
  effects: {aliases: input}
  backward:
    input: _as_strided_backward(grad, input.shape, input_strides, size, strides, offset)

- op: _as_strided_backward
  args: (Tensor upstream, int[] base_size, int[] base_strides, int[] size, int[] strides, int offset)
  doc: >-
    The gradient of a base, from that of a view which starts `offset` elements after it. Elements of the view that
    coincide add up, and elements of the base that coincide share.
  composite: as_strided_backward_composite
  dtypes: [float]

- op: unfold
  args: (Tensor input, int dimension, int size, int step)
  doc: Every window of `size` elements along `dimension`, `step` apart. The windows' elements form a new last dimension.
  body: windows_view
  effects: {aliases: input}
  variants: [method]
  backward:
    input: _unfold_backward(grad, input.shape, dimension, size, step)
  numpy: windows(input, dimension, size, step)
  samples: ["T(7), 0, 3, 1", "T(2, 8), -1, 3, 2", "T(9, 2), 0, 2, 3", "T(5), 0, 4, 1", "T(), 0, 1, 1"]

- op: _unfold_backward
  args: (Tensor upstream, int[] input_size, int dimension, int size, int step)
  doc: Adds up windows where `unfold` took them from.
  composite: unfold_backward_composite
  dtypes: [float]
  widen: true
  backward:
    upstream: unfold(grad, dimension, size, step)
  numpy: added_windows(upstream, input_size, dimension, size, step)
  samples: ["T(5, 3), (7,), 0, 3, 1", "T(3, 2, 2), (9, 2), 0, 2, 3", "T(2, 4), (5,), 0, 4, 1"]

- op: diagonal
  args: (Tensor input, int offset=0, int dim1=0, int dim2=1)
  doc: The diagonal of `dim1` and `dim2`, as a new last dimension. A positive `offset` lies above the main diagonal.
  body: diagonal_view
  effects: {aliases: input}
  backward:
    input: _diagonal_backward(grad, input.shape, offset, dim1, dim2)
  numpy: np.diagonal(input, offset, dim1, dim2)
  samples: ["T(3, 4)", "T(3, 4), 2", "T(3, 2, 4), -1, 2, 0", "T(2, 2), 5", "T(0, 3)"]

- op: _diagonal_backward
  args: (Tensor upstream, int[] size, int offset, int dim1, int dim2)
  doc: Zeros of `size`, with `upstream` where `diagonal` reads.
  composite: diagonal_backward_composite
  backward:
    upstream: diagonal(grad, offset, dim1, dim2)
  numpy: np.diag(upstream, offset)
  samples: ["T(3), (4, 4), -1, 0, 1"]

- op: view_dtype
  args: (Tensor input, DType dtype)
  doc: The same bytes as another dtype. If the two differ in size, the last dimension changes to make up for it.
  names: [view]
  body: reinterpreted_view
  effects: {aliases: input}
  variants: [method]
  differentiable: false
  device_samples: ["T(2, 8), uint8"]

- op: movedim
  args: (Tensor input, int[] source, int[] destination)
  doc: Moves the dimensions `source` to the places `destination`, and keeps the order of the others.
  names: [movedim, moveaxis]
  composite: movedim_composite
  effects: {aliases: input}
  numpy: np.moveaxis(input, source, destination) if input.ndim else input
  samples: ["T(2, 3, 4), 0, -1", "T(2, 3, 4), (2, 0), (0, 1)", "T(), 0, 0", "T(0, 2), 1, 0"]

- op: swapaxes
  args: (Tensor input, int axis0, int axis1)
  doc: The same as `transpose`.
  composite: transpose(input, axis0, axis1)
  effects: {aliases: input}
  numpy: np.swapaxes(input, axis0, axis1)
  samples: &swaps ["T(2, 3, 4), 0, -1"]

- op: swapdims
  args: (Tensor input, int dim0, int dim1)
  doc: The same as `transpose`.
  composite: transpose(input, dim0, dim1)
  effects: {aliases: input}
  numpy: np.swapaxes(input, dim0, dim1)
  samples: *swaps

- op: adjoint
  args: (Tensor input)
  doc: Swaps the last two dimensions.
  composite: adjoint_composite
  effects: {aliases: input}
  numpy: np.swapaxes(input, -1, -2) if input.ndim else input
  samples: ["T(2, 3, 4)", "T()"]

- op: unflatten
  args: (Tensor input, int dim, int[] sizes)
  doc: Splits `dim` into several dimensions, of which one size may be -1.
  composite: unflatten_composite
  effects: {aliases: input}
  numpy: np.stack([part.reshape(sizes) for part in input]) if dim else input.reshape(*sizes, *input.shape[1:])
  samples: ["T(2, 6), -1, (3, -1)", "T(4, 3), 0, (2, 1, 2)"]

- op: ravel
  args: (Tensor input)
  doc: The elements as a contiguous vector.
  composite: view(contiguous(input), [-1])
  effects: {aliases: input}
  numpy: input.ravel()
  samples: ["T(2, 3)", "T()", "T(0, 2)"]

- op: reshape_as
  args: (Tensor input, Tensor other)
  doc: A `reshape` to the shape of `other`.
  composite: reshape(input, other.shape)
  effects: {aliases: input}
  variants: [method]
  numpy: input.reshape(other.shape)
  samples: ["T(2, 3), B(3, 2)", "T(), B(1)"]

- op: broadcast_to
  args: (Tensor input, int[] size)
  doc: The same as `expand`.
  composite: expand(input, size)
  effects: {aliases: input}
  numpy: np.broadcast_to(input, size)
  samples: ["T(3, 1), (2, 3, 4)", "T(), (0,)"]

- op: tensor_split_at
  args: (Tensor input, Tensor tensor_indices_or_sections, int dim=0)
  returns: Tensor[]
  doc: Cuts along `dim` into as many parts as a 0-d int64 tensor says, or at the positions in a vector.
  names: [tensor_split]
  composite: tensor_split_at_composite
  effects: {aliases: input, reads_values: true}
  numpy: np.array_split(input, tensor_indices_or_sections, dim)
  samples: ["T(7), given(3)", "T(2, 5), given([2]), 1"]

- op: tensor_split
  args: (Tensor input, int sections, int dim=0)
  returns: Tensor[]
  doc: Cuts along `dim` into exactly `sections` views, of which the first ones may be one longer.
  composite: tensor_split_composite
  effects: {aliases: input}
  numpy: np.array_split(input, sections, dim)
  samples: ["T(7), 3", "T(3, 2), 4, -1"]

- op: tensor_split_indices
  args: (Tensor input, int[] indices, int dim=0)
  returns: Tensor[]
  doc: Cuts along `dim` before each of `indices`.
  names: [tensor_split]
  composite: tensor_split_indices_composite
  effects: {aliases: input}
  numpy: np.array_split(input, indices, dim)
  samples: ["T(7), [2, -2, 9]", "T(2, 5), [3, 1], 1"]

- op: unsafe_split
  args: (Tensor input, int split_size, int dim=0)
  returns: Tensor[]
  doc: The same as `split`.
  composite: split(input, split_size, dim)
  effects: {aliases: input}
  numpy: np.split(input, range(split_size, input.shape[dim], split_size), dim)
  samples: ["T(7, 2), 3"]

- op: unsafe_chunk
  args: (Tensor input, int chunks, int dim=0)
  returns: Tensor[]
  doc: The same as `chunk`.
  composite: chunk(input, chunks, dim)
  effects: {aliases: input}
  numpy: chunk(input, chunks, dim)
  samples: ["T(7, 2), 3"]
