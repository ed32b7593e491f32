- op: _gather
  args: (Tensor input, Dim dim, Tensor index)
  doc: Reads `input` along `dim` at the int64 positions in `index`, which gives the result its shape.
  shape: gather_shape
  primitive: true
  backward:
    input: _scatter_add(expand(new_zeros(grad, []), input.shape), dim, index, grad)
  numpy: gather(input, dim, index)
  samples: &gathers ["T(3, 4), 1, I(4, 3, 6)", "T(3, 4), 0, I(3, 5, 2)", "T(), 0, I(1)", "T(3, 4), 1, I(4, 3, 0)"]
  device_samples:
    - "T(3), 0, given([1, 3])"
    - "T(3), 0, given([-1])"
    - "T(67, 9), 0, I(67, 131, 9)"
    - "large(9), 0, I(9, 70_000)"

- op: gather
  args: (Tensor input, Dim dim, Tensor index, *, bool sparse_grad=False)
  doc: Reads `input` along `dim` at the positions in `index`, which gives the result its shape.
  composite: gather_composite
  variants: [function, method, out, exact_out, distinct_out]
  numpy: gather(input, dim, index)
  samples: *gathers

- op: _scatter_add
  args: (Tensor input, Dim dim, Tensor index, Tensor src)
  doc: A copy of `input` with `src` added along `dim` at the int64 positions in `index`.
  shape: scatter_add_shape
  primitive: true
  backward:
    input: grad
    src: _pad_to(_gather(grad, dim, index), src.shape)
  numpy: scatter_add(input, dim, index, src)
  samples: &additions
    - T(3, 4), 1, I(4, 3, 6), T(3, 6)
    - T(3, 4), 0, I(3, 2, 2), T(3, 4)
    - T(), 0, I(1), T()
    - T(3, 4), 1, I(4, 3, 0), T(3, 0)
  device_samples:
    - "T(3), 0, given([1, 3]), T(2)"
    - "T(3), 0, given([-1]), T(1)"
    - "T(67, 9), 0, I(67, 131, 9), T(131, 9)"
    - "large(9), 0, I(9, 20), T(20)"

- op: scatter_add
  args: (Tensor input, Dim dim, Tensor index, Tensor src)
  doc: A copy of `input` with `src` added along `dim` at the positions in `index`.
  composite: scatter_add_composite
  variants: [function, method, out, exact_out, distinct_out]
  autocast: {accelerator: widest}
  numpy: scatter_add(input, dim, index, src)
  samples: *additions

- op: index_select
  args: (Tensor input, Dim dim, Tensor index)
  doc: The slices along `dim` at the positions in the vector `index`.
  composite: index_select_composite
  variants: [function, method, out, exact_out, distinct_out]
  numpy: np.take(input, index.reshape(-1), dim)
  samples: ["T(3, 4), 0, I(3, 5)", "T(2, 3, 4), -2, I(3, 2)", "T(3), 0, I(3)", "T(3, 4), 1, I(4, 0)"]

- op: _take
  args: (Tensor input, Dim dim, Tensor index, bool wraps=True)
  doc: The same as `_index` with one tensor of positions, which is the common case.
  shape: take_shape
  composite: _index(input, dim, [index], wraps)
  backward:
    input: _take_backward(grad, input.shape, dim, index)
  numpy: np.take(input, index, dim)
  samples: ["T(3, 4), 0, I(3, 5, low=-3)", "T(2, 3, 4), -2, I(3, 2, 2)", "T(3), 0, I(3)", "T(3, 4), 1, I(4, 0)"]

- op: _take_backward
  args: (Tensor upstream, int[] size, int dim, Tensor index)
  doc: Zeros of `size`, to which `upstream` is added where `_take` reads.
  composite: _index_put_(new_zeros(upstream, size), dim, [index], upstream, True)
  dtypes: [float]

- op: _pad_to
  args: (Tensor input, int[] size)
  doc: Appends zeros along every dimension up to `size`.
  composite: pad_to_composite
  effects: {aliases: input}
  numpy: np.pad(input, [(0, n - m) for n, m in zip(size, input.shape)])
  samples: ["T(2, 3), (3, 5)", "T(2), (2,)"]
