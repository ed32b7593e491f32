- op: flip
  args: (Tensor input, int[] dims)
  doc: A copy with the order of the elements reversed along `dims`.
  shape: flip_shape
  composite: flip_composite
  backward:
    input: flip(grad, dims)
  numpy: np.flip(input, dims) if input.ndim else input
  samples: ["T(3, 19), (1,)", "T(2, 3, 4), (0, -1)", "T(3), ()", "T(), (0,)", "T(0, 2), (0, 1)"]

- op: fliplr
  args: (Tensor input)
  doc: Reverses the columns.
  composite: fliplr_composite
  numpy: np.fliplr(input)
  samples: ["T(2, 3, 2)"]

- op: flipud
  args: (Tensor input)
  doc: Reverses the rows.
  composite: flipud_composite
  numpy: np.flipud(input)
  samples: ["T(3, 2)", "T(3)"]

- op: roll
  args: (Tensor input, int[] shifts, int[] dims=[])
  doc: Shifts elements along `dims`, or in the flattened tensor, and brings those that leave back in at the other end.
  composite: roll_composite
  numpy: np.roll(input, shifts, dims if dims != () else None)
  samples: ["T(3, 4), 5", "T(3, 4), (1, -7), (0, -1)", "T(4), 0, 0", "T(), 1", "T(0, 2), 1, 0"]

- op: rot90
  args: (Tensor input, int k=1, int[] dims=[0, 1])
  doc: Turns `k` quarters from the first of `dims` toward the second.
  composite: rot90_composite
  numpy: np.rot90(input, k, dims)
  samples: ["T(2, 3)", "T(2, 3), 2", "T(2, 3, 4), -1, (2, 0)", "T(2, 3), 4"]

- op: repeat
  args: (Tensor input, int[] repeats)
  doc: Repeats the whole tensor along each dimension. Further `repeats` add leading dimensions.
  composite: repeat_composite
  variants: [method]
  numpy: np.tile(input, repeats)
  samples: ["T(2, 3), (2, 1)", "T(3), (2, 1, 2)", "T(2, 1), (1, 1)", "T(), (2,)", "T(2), (0,)"]

- op: tile
  args: (Tensor input, int[] dims)
  doc: Like `repeat`, but leading dimensions that `dims` leaves out stay as they are.
  composite: tile_composite
  numpy: np.tile(input, dims)
  samples: ["T(2, 3), (2,)", "T(3), (2, 2)", "T(), ()"]

- op: tril
  args: (Tensor input, int diagonal=0)
  doc: Zeroes what lies above a diagonal of the last two dimensions.
  composite: tril_composite
  variants: [function, method, inplace, out]
  backward:
    input: tril(grad, diagonal)
  numpy: np.tril(input, diagonal)
  samples: &triangles ["T(3, 4)", "T(2, 4, 3), -1", "T(3, 3), 7", "T(0, 3), 1"]

- op: triu
  args: (Tensor input, int diagonal=0)
  doc: Zeroes what lies below a diagonal of the last two dimensions.
  composite: triu_composite
  variants: [function, method, inplace, out]
  backward:
    input: triu(grad, diagonal)
  numpy: np.triu(input, diagonal)
  samples: *triangles

- op: diag_embed
  args: (Tensor input, int offset=0, int dim1=-2, int dim2=-1)
  doc: Matrices in `dim1` and `dim2` that have the last dimension of `input` on a diagonal, and zeros elsewhere.
  composite: diag_embed_composite
  numpy: diag_embed(input, offset, dim1, dim2)
  samples: ["T(3)", "T(2, 3), -1", "T(2, 3), 1, 2, 0", "T(0), 1"]

- op: diag
  args: (Tensor input, int diagonal=0)
  doc: The matrix with a vector on a diagonal, or a copy of a matrix's diagonal.
  composite: diag_composite
  variants: [function, method, out]
  numpy: np.diag(input, diagonal)
  samples: ["T(3)", "T(2), -1", "T(3, 4), 1"]

- op: diagflat
  args: (Tensor input, int offset=0)
  doc: The matrix with the flattened tensor on a diagonal.
  composite: diag_embed(reshape(input, [-1]), offset)
  numpy: np.diagflat(input, offset)
  samples: ["T(2, 2), 1", "T()"]

- op: trace
  args: (Tensor input)
  doc: The sum of a matrix's diagonal.
  composite: trace_composite
  dtypes: [int, float]
  autocast: {host: float32}
  numpy: np.trace(input)
  samples: ["T(3, 4)", "T(0, 0)"]

- op: hstack
  args: (Tensor[] tensors)
  doc: Joins vectors end to end, and other tensors along dimension 1.
  composite: hstack_composite
  variants: [function, out]
  numpy: np.hstack(tensors)
  samples: ["[T(2), T()]", "[T(2, 3), T(2, 1)]"]

- op: vstack
  args: (Tensor[] tensors)
  doc: Joins along dimension 0, taking vectors as rows.
  names: [vstack, row_stack]
  composite: vstack_composite
  variants: [function, out]
  numpy: np.vstack(tensors)
  samples: ["[T(3), T(2, 3)]", "[T(), T()]"]

- op: dstack
  args: (Tensor[] tensors)
  doc: Joins along dimension 2, which smaller tensors are first given.
  composite: dstack_composite
  variants: [function, out]
  numpy: np.dstack(tensors)
  samples: ["[T(3), T(1, 3), T(1, 3, 2)]", "[T(), T()]"]

- op: column_stack
  args: (Tensor[] tensors)
  doc: Joins along dimension 1, taking vectors as columns.
  composite: column_stack_composite
  variants: [function, out]
  numpy: np.column_stack(tensors)
  samples: ["[T(3), T(3, 2)]", "[T(), T()]"]

- op: block_diag
  args: (Tensor[] tensors)
  doc: The matrix with the given ones along its diagonal. Vectors count as rows.
  composite: block_diag_composite
  variants: [function, spread]
  numpy: scipy.linalg.block_diag(*tensors)
  samples: ["[T(2, 3), T(), T(2)]"]

- op: cartesian_prod
  args: (Tensor[] tensors)
  doc: A row for every way to pick one element from each vector.
  composite: cartesian_prod_composite
  variants: [function, spread]
  numpy: np.stack([grid.ravel() for grid in np.meshgrid(*tensors, indexing="ij")], 1) if tensors[1:] else tensors[0]
  samples: ["[T(2), T(3), T(1)]", "[T(3)]"]

- op: select_scatter
  args: (Tensor input, Tensor src, int dim, int index)
  doc: A copy of `input` with `src` where `select` reads.
  composite: select_scatter_composite
  numpy: "replaced(input, lambda x: along(x, dim, slice(index, index + 1)), np.expand_dims(src, dim))"
  samples: ["T(3, 4), T(3), 1, 2"]

- op: slice_scatter
  args: (Tensor input, Tensor src, int dim=0, int? start=None, int? end=None, int step=1)
  doc: A copy of `input` with `src` at `start:end:step` along `dim`.
  composite: slice_scatter_composite
  numpy: "replaced(input, lambda x: along(x, dim, slice(start, end, step)), src)"
  samples: ["T(3, 5), T(3, 2), 1, 1, None, 2"]

- op: diagonal_scatter
  args: (Tensor input, Tensor src, int offset=0, int dim1=0, int dim2=1)
  doc: A copy of `input` with `src` where `diagonal` reads.
  composite: diagonal_scatter_composite
  numpy: "replaced(input, lambda x: np.diagonal(x, offset, dim1, dim2), src)"
  samples: ["T(3, 4), T(3), 1"]
