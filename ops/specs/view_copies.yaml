# These declare no aliasing, so the dispatcher copies the views that their composites give.

- op: alias_copy
  args: (Tensor input)
  doc: A copy of what `alias` gives.
  composite: alias(input)
  variants: [function]
  numpy: input
  samples: ["T(2, 3)"]

- op: t_copy
  args: (Tensor input)
  doc: A copy of what `t` gives.
  composite: t(input)
  variants: [function]
  numpy: input.T
  samples: ["T(2, 3)"]

- op: transpose_copy
  args: (Tensor input, int dim0, int dim1)
  doc: A copy of what `transpose` gives.
  composite: transpose(input, dim0, dim1)
  variants: [function]
  numpy: np.swapaxes(input, dim0, dim1)
  samples: ["T(2, 3), 0, 1"]

- op: permute_copy
  args: (Tensor input, int[] dims)
  doc: A copy of what `permute` gives.
  composite: permute(input, dims)
  variants: [function]
  numpy: input.transpose(dims)
  samples: ["T(2, 3), (1, 0)"]

- op: view_copy
  args: (Tensor input, int[] size)
  doc: A copy of what `view` gives.
  composite: reshape(input, size)
  variants: [function]
  numpy: input.reshape(size)
  samples: ["T(2, 3), (3, 2)"]

- op: expand_copy
  args: (Tensor input, int[] size)
  doc: A copy of what `expand` gives.
  composite: expand(input, size)
  variants: [function]
  numpy: np.broadcast_to(input, size)
  samples: ["T(1, 3), (2, 3)"]

- op: squeeze_copy
  args: (Tensor input, int[]? dim=None)
  doc: A copy of what `squeeze` gives.
  composite: squeeze(input, dim)
  variants: [function]
  numpy: squeeze(input, dim)
  samples: ["T(1, 3)"]

- op: unsqueeze_copy
  args: (Tensor input, int dim)
  doc: A copy of what `unsqueeze` gives.
  composite: unsqueeze(input, dim)
  variants: [function]
  numpy: np.expand_dims(input, dim)
  samples: ["T(2, 3), 1"]

- op: select_copy
  args: (Tensor input, int dim, int index)
  doc: A copy of what `select` gives.
  composite: select(input, dim, index)
  variants: [function]
  numpy: np.take(input, index, dim)
  samples: ["T(2, 3), 1, 2"]

- op: narrow_copy
  args: (Tensor input, int dim, int start, int length)
  doc: A copy of what `narrow` gives.
  composite: narrow(input, dim, start, length)
  variants: [function, method]
  numpy: along(input, dim, slice(start, start + length))
  samples: ["T(2, 5), 1, 1, 3"]

- op: diagonal_copy
  args: (Tensor input, int offset=0, int dim1=0, int dim2=1)
  doc: A copy of what `diagonal` gives.
  composite: diagonal(input, offset, dim1, dim2)
  variants: [function]
  numpy: np.diagonal(input, offset, dim1, dim2)
  samples: ["T(3, 4), 1"]

- op: unfold_copy
  args: (Tensor input, int dimension, int size, int step)
  doc: A copy of what `unfold` gives.
  composite: unfold(input, dimension, size, step)
  variants: [function]
  numpy: windows(input, dimension, size, step)
  samples: ["T(5), 0, 2, 1"]

- op: unbind_copy
  args: (Tensor input, int dim=0)
  returns: Tensor[]
  doc: A copy of what `unbind` gives.
  composite: unbind(input, dim)
  variants: [function]
  numpy: list(np.moveaxis(input, dim, 0))
  samples: ["T(2, 3), 1"]

- op: split_with_sizes_copy
  args: (Tensor input, int[] split_sizes, int dim=0)
  returns: Tensor[]
  doc: A copy of what `split_with_sizes` gives.
  composite: split_with_sizes(input, split_sizes, dim)
  variants: [function]
  numpy: np.split(input, np.cumsum(split_sizes)[:-1], dim)
  samples: ["T(5), (2, 3)"]

- op: as_strided_copy
  args: (Tensor input, int[] size, int[] stride, int? storage_offset=None)
  doc: A copy of what `as_strided` gives.
  composite: as_strided(input, size, stride, storage_offset)
  variants: [function]
  device_samples: ["T(12), (2, 3), (2, 1)"]
