- op: _true_places
  args: (Tensor mask, int count)
  doc: The first `count` places in the flattened mask at which it is set. Further results are unspecified.
  shape: true_places_shape
  composite: slice(_argsort(reshape(mask, [-1]), 0, True), 0, 0, count)
  dtypes: [bool]
  numpy: np.flatnonzero(mask)[:count]
  samples: ["T(5, 19), 20", "T(3), 0"]

- op: _flat_nonzero
  args: (Tensor input)
  doc: The places of the non-zero elements in the flattened tensor.
  composite: flat_nonzero_composite
  effects: {reads_values: true}
  differentiable: false
  numpy: np.flatnonzero(input)
  samples: &sparse ["T(3, 4)", "B(2, 3, 4)", "B(5)", "T(0, 2)"]

- op: argwhere
  args: (Tensor input)
  doc: A row with the coordinates of each non-zero element, in row-major order.
  composite: argwhere_composite
  effects: {reads_values: true}
  differentiable: false
  variants: [function, method, out]
  numpy: np.argwhere(input)
  samples: *sparse

- op: nonzero_coordinates
  args: (Tensor condition)
  returns: Tensor[]
  doc: For each dimension, the coordinates of the non-zero elements.
  names: [where]
  composite: nonzero_coordinates_composite
  effects: {reads_values: true}
  differentiable: false
  variants: [function]
  numpy: np.nonzero(condition)
  samples: *sparse

- op: count_nonzero
  args: (Tensor input, Dims dim=None)
  doc: How many elements over `dim` are not zero.
  composite: sum(input != 0, dim)
  differentiable: false
  numpy: reduce(np.sum, input != 0, dim, False)
  samples: ["T(3, 4)", "B(2, 3, 4), (0, 2)", "T()"]

- op: masked_select
  args: (Tensor input, Mask mask)
  doc: A vector of the elements where `mask` holds. The two are broadcast.
  composite: masked_select_composite
  effects: {reads_values: true}
  variants: [function, method, out, exact_out, distinct_out]
  numpy: np.broadcast_to(input, np.broadcast(input, mask).shape)[mask | np.zeros(input.shape, bool)]
  samples: ["T(3, 4), B(3, 4)", "T(3, 1), B(5)", "T(), B()"]

- op: masked_scatter
  args: (Tensor input, Mask mask, Tensor source)
  doc: A copy of `input` with the elements of `source`, one after another, where `mask` holds.
  composite: masked_scatter_composite
  effects: {reads_values: true}
  variants: [function, method, inplace]
  numpy: masked_scatter(input, mask, source)
  samples: ["T(3, 4), B(3, 4), T(2, 6)", "T(2, 3), B(3), T(7)"]
