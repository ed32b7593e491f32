- op: pad
  args: (Tensor input, int[] pad, str mode="constant", Scalar? value=None)
  doc: >-
    Extends the last dimensions. `pad` has the amounts before and after each one, from the last backward, and a negative
    amount crops. `mode` is "constant", "reflect", "replicate" or "circular".
  composite: pad_composite
  variants: [nn]
  numpy: padded(input, pad, mode, value or 0)
  samples:
    - T(2, 3), (1, 2)
    - T(2, 3, 2), (0, 0, -1, 2), value=1
    - T(2, 3, 4), (2, 1, 0, 2), 'reflect'
    - T(1, 4), (-2, 3), 'reflect'
    - T(1, 2, 2, 3), (1, 4, 1, 0, 0, 1), 'replicate'
    - T(1, 3, 4), (5, -4, -3, 2), 'replicate'
    - T(1, 3, 4), (-1, 3, 1, 2), 'circular'
    - T(0, 2, 3), (1, 1), 'circular'

- op: constant_pad_nd
  args: (Tensor input, int[] pad, Scalar value=0)
  doc: Like `nn.functional.pad` in the mode "constant".
  composite: _pad(input, pad, "constant", value)
  variants: [function]
  numpy: padded(input, pad, "constant", value)
  samples: ["T(2, 3), (1, -1, 2, 0), 1", "T(0, 2), (1, 0, 1, 1), 1", "T(), ()", "T(3), (-2, -1)", "T(3), (-3, 2)"]

- op: _pad
  args: (Tensor input, int[] pad, str mode, Scalar value)
  doc: Like `pad`, for any number of dimensions in every mode.
  shape: any_pad_shape
  composite: any_pad_composite
  backward:
    input: _pad_backward(grad, input.shape, pad, mode)
  numpy: padded(input, pad, mode, value)
  samples: ["T(3, 2), (0, 0, 2, 1), 'reflect', 0"]

- op: _pad_backward
  args: (Tensor upstream, int[] size, int[] pad, str mode)
  doc: The gradient of `_pad` for an input of the shape `size`.
  shape: pad_backward_shape
  composite: pad_backward_composite
  dtypes: [float]
  backward:
    upstream: _pad(grad, pad, mode, 0)
  numpy: adjoint_of(padded, upstream, size, pad, mode, 0)
  samples: ["T(2, 6), (2, 3), (2, 1), 'reflect'", "T(3, 2), (2, 2), (1, -1, 0, 1), 'constant'"]
