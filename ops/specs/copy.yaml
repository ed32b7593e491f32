- op: copy_
  args: (Tensor input, Tensor src)
  doc: Overwrites `input` with `src`, which is broadcast, converted and moved as needed.
  foreach: true
  body: copy_body
  primitive: true
  effects: {mutates: input}
  variants: [method]
  backward:
    input: zeros_like(grad)
    src: grad
  numpy: np.broadcast_to(src, input.shape)
  samples: ["T(3, 4), T(3, 4)", "T(3, 4), T(4)", "T(), T()", "T(0, 2), T(2)"]
  device_samples:
    - "T(2, 9), made(np.abs, 9, of='bool')"
    - "T(2, 9), made(np.abs, 9, of='uint8')"
    - "T(2, 9), made(np.abs, 9, of='int8')"
    - "T(2, 9), made(np.abs, 9, of='int16')"
    - "T(2, 9), made(np.abs, 9, of='int32')"
    - "T(2, 9), made(np.abs, 9, of='int64')"
    - "T(2, 9), made(np.abs, 9, of='float16')"
    - "T(2, 9), made(np.abs, 9, of='bfloat16')"
    - "T(2, 9), made(np.abs, 9, of='float32')"
    - "T(2, 9), made(np.abs, 9, of='float64')"
    - "T(67, 131), T(131)"
    - "T(4), given([1, 2**20 + 3, -70, 255])"
    - "T(9), large(9)"
    - "T(2, 3, 2, 2, 3, 2), T(3, 1, 2, 1, 2)"
    - "T(2), given([2**60 + 2**36 + 1, 2**24 + 1])"

- op: fill_
  args: (Tensor input, Scalar value)
  doc: Sets every element to `value`.
  body: fill_body
  primitive: true
  effects: {mutates: input}
  backward:
    input: zeros_like(grad)
  numpy: np.full_like(input, value)
  samples: ["T(3, 4), 3", "T(), 1", "T(0), 1"]
  device_samples:
    - "T(67, 131), 1"
    - "T(3), 0.1"
    - "T(3), 2**55 + 1"
    - "T(3), 2**24 + 1"
    - "T(3), 1 / 3"
    - "T(2, 3, 2, 2, 3, 2), 1"

- op: zero_
  args: (Tensor input)
  doc: Sets every element to zero.
  foreach: true
  composite: fill_(input, 0)
  effects: {mutates: input}
  numpy: np.zeros_like(input)
  samples: &whole ["T(3, 4)", "T()", "T(0)"]

- op: clone
  args: (Tensor input, *, str? memory_format=None)
  doc: A copy that keeps the order of the dimensions in memory, unless `memory_format` says otherwise.
  foreach: true
  body: clone_body
  backward:
    input: grad
  numpy: input
  samples: *whole

- op: contiguous
  args: (Tensor input, *, str? memory_format=None)
  doc: The tensor itself if it is row-major without gaps, or laid out as `memory_format` says, and otherwise such a copy.
  composite: contiguous_composite
  effects: {aliases: input}
  variants: [method]
  numpy: input
  samples: *whole

- op: _to_copy
  args: (Tensor input, DType? dtype=None, Device? device=None, str? memory_format=None)
  doc: A copy in another dtype or on another device.
  body: to_copy_body
  backward:
    input: grad
  numpy: input.astype(dtype or input.dtype)
  samples: ["T(3, 4), float64", "T(), memory_format='contiguous_format'", "T(0), float64"]

- op: cat
  args: (Tensor[] tensors, int dim=0)
  doc: Joins tensors along `dim`, promoting their dtypes. Tensors of shape `(0,)` are left out.
  names: [cat, concat, concatenate]
  shape: cat_shape
  composite: cat_composite
  variants: [function, out, distinct_out]
  backward:
    tensors: _cat_backward(grad, tensors.shapes, dim)
  numpy: np.concatenate([t for t in tensors if t.shape != (0,)] or tensors, dim)
  samples: ["[T(2, 3), T(1, 3)]", "[T(2, 3), T(2, 0), T(2, 2)], -1", "[T(0), T(2, 3)], 1", "[T(0), T(0)]"]

- op: _cat_backward
  args: (Tensor upstream, int[] shapes, int dim)
  returns: Tensor[]
  doc: Cuts `upstream` into the parts that `cat` joined. `shapes` has each part's rank followed by its sizes.
  composite: cat_backward_composite
  effects: {aliases: upstream}

- op: stack
  args: (Tensor[] tensors, int dim=0)
  doc: Joins tensors of one shape along a new dimension.
  composite: stack_composite
  variants: [function, out]
  numpy: np.stack(tensors, dim)
  samples: ["[T(2, 3), T(2, 3)]", "[T(2, 3), T(2, 3)], -1", "[T(), T(), T()]", "[T(0), T(0)], 1"]
