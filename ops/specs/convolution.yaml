- op: conv1d
  args: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] dilation=1, int groups=1)
  doc: >-
    Cross-correlates sequences with the filters in `weight`, whose shape is
    `(out_channels, in_channels / groups, width)`.
  composite: conv1d_composite
  dtypes: [int, float]
  variants: [function, nn]
  autocast: lower
  numpy: convolve(input, weight, bias, stride, padding, dilation, groups)
  samples:
    - T(2, 2, 5), T(3, 2, 3), T(3)
    - T(4, 7), T(2, 2, 2), None, 3, 2, 2, 2
    - T(0, 2, 5), T(3, 2, 3), T(3)
    - T(2, 0, 3), T(2, 0, 2), T(2)

- op: conv1d_named_padding
  args: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, str padding="valid", int[] dilation=1,
    int groups=1)
  doc: With the padding "valid", which is none, or "same", which keeps the size.
  names: [conv1d]
  composite: conv1d_named_padding_composite
  dtypes: [int, float]
  variants: [function, nn]
  autocast: lower
  numpy: convolve(input, weight, bias, stride, padding, dilation, groups)
  samples:
    - T(1, 2, 5), T(2, 2, 4), T(2), 1, 'same'
    - T(2, 5), T(1, 2, 2), None, 2, 'valid'

- op: conv_transpose1d
  args: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] output_padding=0,
    int groups=1, int[] dilation=1)
  doc: >-
    The adjoint of `conv1d`, for a `weight` of the shape `(in_channels, out_channels / groups, width)`.
    `output_padding` lengthens the result at its end.
  composite: conv_transpose1d_composite
  dtypes: [int, float]
  variants: [function, nn]
  autocast: lower
  numpy: convolve_transposed(input, weight, bias, stride, padding, output_padding, groups, dilation)
  samples:
    - T(2, 2, 3), T(2, 3, 2), T(3), 2, 1, 1
    - T(2, 3), T(2, 1, 2), T(2), 1, 0, 2, 2, 3
    - T(0, 2, 3), T(2, 1, 2), T(1)

- op: conv2d
  args: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] dilation=1, int groups=1)
  doc: >-
    Cross-correlates images with the filters in `weight`, whose shape is
    `(out_channels, in_channels / groups, height, width)`.
  composite: conv2d_composite
  dtypes: [int, float]
  variants: [function, nn]
  autocast: lower
  numpy: convolve(input, weight, bias, stride, padding, dilation, groups)
  samples:
    - T(2, 2, 3, 4), T(3, 2, 2, 3), T(3), padding=1
    - T(2, 5, 4), T(4, 1, 2, 2), None, (2, 1), (0, 3), (1, 2), 2
    - T(2, 2, 2, 3), T(3, 2, 1, 1), T(3)

- op: conv2d_named_padding
  args: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, str padding="valid", int[] dilation=1,
    int groups=1)
  doc: With the padding "valid", which is none, or "same", which keeps the size.
  names: [conv2d]
  composite: conv2d_named_padding_composite
  dtypes: [int, float]
  variants: [function, nn]
  autocast: lower
  numpy: convolve(input, weight, bias, stride, padding, dilation, groups)
  samples:
    - T(1, 2, 3, 4), T(2, 2, 2, 3), T(2), 1, 'same', (3, 1)

- op: conv_transpose2d
  args: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] output_padding=0,
    int groups=1, int[] dilation=1)
  doc: >-
    The adjoint of `conv2d`, for a `weight` of the shape `(in_channels, out_channels / groups, height, width)`.
    `output_padding` lengthens the result at its end.
  composite: conv_transpose2d_composite
  dtypes: [int, float]
  variants: [function, nn]
  autocast: lower
  numpy: convolve_transposed(input, weight, bias, stride, padding, output_padding, groups, dilation)
  samples:
    - T(1, 2, 2, 3), T(2, 2, 3, 2), T(4), (2, 3), (1, 0), (1, 2), 2
    - T(2, 2, 2), T(2, 3, 1, 1), T(3)

- op: conv3d
  args: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] dilation=1, int groups=1)
  doc: >-
    Cross-correlates volumes with the filters in `weight`, whose shape is
    `(out_channels, in_channels / groups, depth, height, width)`.
  composite: conv3d_composite
  dtypes: [int, float]
  variants: [function, nn]
  autocast: lower
  numpy: convolve(input, weight, bias, stride, padding, dilation, groups)
  samples:
    - T(1, 2, 3, 2, 3), T(2, 2, 2, 1, 2), T(2), (2, 1, 1), (1, 0, 1)

- op: conv3d_named_padding
  args: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, str padding="valid", int[] dilation=1,
    int groups=1)
  doc: With the padding "valid", which is none, or "same", which keeps the size.
  names: [conv3d]
  composite: conv3d_named_padding_composite
  dtypes: [int, float]
  variants: [function, nn]
  autocast: lower
  numpy: convolve(input, weight, bias, stride, padding, dilation, groups)
  samples:
    - T(1, 2, 3, 3), T(2, 1, 2, 3, 2), None, 1, 'same'

- op: conv_transpose3d
  args: >-
    (Tensor input, Tensor weight, Tensor? bias=None, int[] stride=1, int[] padding=0, int[] output_padding=0,
    int groups=1, int[] dilation=1)
  doc: >-
    The adjoint of `conv3d`, for a `weight` of the shape `(in_channels, out_channels / groups, depth, height, width)`.
    `output_padding` lengthens the result at its end.
  composite: conv_transpose3d_composite
  dtypes: [int, float]
  variants: [function, nn]
  autocast: lower
  numpy: convolve_transposed(input, weight, bias, stride, padding, output_padding, groups, dilation)
  samples:
    - T(1, 2, 2, 1, 2), T(2, 1, 2, 2, 2), T(1), 2, (0, 0, 1), (1, 0, 1)

- op: convolution
  args: >-
    (Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, bool transposed,
    int[] output_padding, int groups)
  doc: Any of the convolutions, chosen by the dimensions of `weight` and by `transposed`.
  composite: convolution_composite
  dtypes: [int, float]
  variants: [function]
  autocast: {accelerator: lower}
  numpy: >-
    convolve_transposed(input, weight, bias, stride, padding, output_padding, groups, dilation) if transposed
    else convolve(input, weight, bias, stride, padding, dilation, groups)
  samples:
    - T(1, 2, 4), T(2, 2, 2), T(2), [2], [1], [1], False, [0], 1
    - T(1, 2, 2, 2), T(2, 1, 2, 1), T(1), [2], [0], [1], True, [1], 1

- op: _conv
  args: >-
    (Tensor input, Tensor weight, Tensor? bias, int[] size, int[] stride, int[] padding, int[] dilation, int groups)
  doc: >-
    The convolution of a batch, with a result of the shape `size`. The lists have one item for each spatial dimension.
    `padding` counts the zeros before the input; as many follow it as `size` needs.
  shape: conv_shape
  composite: conv_composite
  dtypes: [int, float]
  backward:
    input: _conv_transpose(grad, weight, None, input.shape, stride, padding, dilation, groups)
    weight: _conv_weight(grad, input, weight.shape, stride, padding, dilation, groups)
    bias: _sum_per_channel(grad)
  numpy: conv_of_size(input, weight, bias, size, stride, padding, dilation, groups)
  samples: ["T(1, 2, 3), T(2, 2, 2), T(2), (1, 2, 6), [1], [2], [1], 1"]

- op: _conv_transpose
  args: >-
    (Tensor input, Tensor weight, Tensor? bias, int[] size, int[] stride, int[] padding, int[] dilation, int groups)
  doc: The gradient of the input of `_conv`, plus a bias.
  shape: conv_transpose_shape
  composite: conv_transpose_composite
  dtypes: [int, float]
  backward:
    input: _conv(grad, weight, None, input.shape, stride, padding, dilation, groups)
    weight: _conv_weight(input, grad, weight.shape, stride, padding, dilation, groups)
    bias: _sum_per_channel(grad)
  numpy: conv_transpose_of_size(input, weight, bias, size, stride, padding, dilation, groups)
  samples: ["T(1, 2, 3), T(2, 2, 2), T(2), (1, 2, 9), [2], [1], [1], 1"]

- op: _conv_weight
  args: (Tensor upstream, Tensor input, int[] size, int[] stride, int[] padding, int[] dilation, int groups)
  doc: The gradient of the weight of `_conv`.
  shape: conv_weight_shape
  composite: conv_weight_composite
  dtypes: [int, float]
  backward:
    upstream: _conv(input, grad, None, upstream.shape, stride, padding, dilation, groups)
    input: _conv_transpose(upstream, grad, None, input.shape, stride, padding, dilation, groups)
  numpy: conv_weight_of_size(upstream, input, size, stride, padding, dilation, groups)
  samples:
    - T(2, 4, 3), T(2, 2, 5), (4, 1, 2), [2], [1], [2], 2
    - T(0, 2, 3), T(0, 2, 4), (2, 2, 2), [1], [0], [1], 1

- op: _sum_per_channel
  args: (Tensor input)
  doc: Sums over every dimension but the second.
  composite: sum_per_channel_composite
  dtypes: [float]
  numpy: input.sum((0, *range(2, input.ndim)))
  samples: ["T(2, 3, 2, 2)"]
