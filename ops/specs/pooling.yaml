- op: max_pool1d
  args: (Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, int[] dilation=1, bool ceil_mode=False)
  doc: The largest element of each window, or NaN if it has one. The stride defaults to the kernel's size.
  composite: max_pool1d_composite
  dtypes: [int, float]
  variants: [function]
  numpy: max_pooled(input, 1, kernel_size, stride, padding, dilation, ceil_mode)[0]
  samples: &max1d
    - T(2, 2, 7), 3
    - T(2, 6), 3, 2, 1, 1, True
    - T(0, 2, 4), 2

- op: max_pool1d_with_indices
  args: (Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, int[] dilation=1, bool ceil_mode=False)
  returns: (Tensor values, Tensor indices)
  doc: Like `max_pool1d`, with the position of each maximum in its flattened channel. The first one wins a tie.
  composite: max_pool1d_with_indices_composite
  dtypes: [int, float]
  variants: [function]
  numpy: max_pooled(input, 1, kernel_size, stride, padding, dilation, ceil_mode)
  samples: *max1d

- op: avg_pool1d
  args: >-
    (Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, bool ceil_mode=False,
    bool count_include_pad=True)
  doc: The mean of each window, truncated for integers. The stride defaults to the kernel's size.
  composite: avg_pool1d_composite
  dtypes: [int, float]
  variants: [function, nn]
  numpy: average_pooled(input, 1, kernel_size, stride, padding, ceil_mode, count_include_pad)
  samples:
    - T(2, 2, 7), 3
    - T(2, 6), 3, 2, 1, True
    - T(2, 6), 3, 2, 1, True, False
    - T(0, 2, 4), 2

- op: max_pool2d
  args: (Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, int[] dilation=1, bool ceil_mode=False)
  doc: The largest element of each window, or NaN if it has one. The stride defaults to the kernel's size.
  composite: max_pool2d_composite
  dtypes: [int, float]
  variants: [function]
  numpy: max_pooled(input, 2, kernel_size, stride, padding, dilation, ceil_mode)[0]
  samples: &max2d
    - T(1, 2, 4, 5), 2
    - T(1, 5, 6), (3, 2), (1, 2), 1, (1, 2), True

- op: max_pool2d_with_indices
  args: (Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, int[] dilation=1, bool ceil_mode=False)
  returns: (Tensor values, Tensor indices)
  doc: Like `max_pool2d`, with the position of each maximum in its flattened channel. The first one wins a tie.
  composite: max_pool2d_with_indices_composite
  dtypes: [int, float]
  variants: []
  numpy: max_pooled(input, 2, kernel_size, stride, padding, dilation, ceil_mode)
  samples: *max2d

- op: avg_pool2d
  args: >-
    (Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, bool ceil_mode=False,
    bool count_include_pad=True, int? divisor_override=None)
  doc: The mean of each window, truncated for integers. The stride defaults to the kernel's size.
  composite: avg_pool2d_composite
  dtypes: [int, float]
  variants: [nn]
  numpy: average_pooled(input, 2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
  samples:
    - T(1, 2, 4, 5), 2
    - T(1, 5, 4), (3, 2), (1, 3), 1, True, False
    - T(1, 3, 3), 2, 1, divisor_override=-3

- op: max_pool3d
  args: (Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, int[] dilation=1, bool ceil_mode=False)
  doc: The largest element of each window, or NaN if it has one. The stride defaults to the kernel's size.
  composite: max_pool3d_composite
  dtypes: [int, float]
  variants: [function]
  autocast: {host: float32}
  numpy: max_pooled(input, 3, kernel_size, stride, padding, dilation, ceil_mode)[0]
  samples: &max3d
    - T(1, 1, 3, 4, 3), 2, (1, 2, 2), (0, 1, 1)

- op: max_pool3d_with_indices
  args: (Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, int[] dilation=1, bool ceil_mode=False)
  returns: (Tensor values, Tensor indices)
  doc: Like `max_pool3d`, with the position of each maximum in its flattened channel. The first one wins a tie.
  composite: max_pool3d_with_indices_composite
  dtypes: [int, float]
  variants: []
  numpy: max_pooled(input, 3, kernel_size, stride, padding, dilation, ceil_mode)
  samples: *max3d

- op: avg_pool3d
  args: >-
    (Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, bool ceil_mode=False,
    bool count_include_pad=True, int? divisor_override=None)
  doc: The mean of each window, truncated for integers. The stride defaults to the kernel's size.
  composite: avg_pool3d_composite
  dtypes: [int, float]
  variants: [nn]
  autocast: {host: float32}
  numpy: average_pooled(input, 3, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
  samples:
    - T(1, 1, 3, 4, 3), 2, (1, 2, 2), (0, 1, 1), True

- op: adaptive_avg_pool1d
  args: (Tensor input, int[] output_size)
  doc: The means of `output_size` windows that cover the last dimension as evenly as they can.
  composite: _adaptive_avg_pool(input, 1, output_size)
  dtypes: [float]
  variants: [function, nn]
  numpy: adaptively_averaged(input, output_size)
  samples: ["T(2, 2, 7), [3]", "T(2, 3), [5]", "T(2, 3), [1]", "T(0, 2, 3), [2]", "T(2, 3), [0]"]

- op: adaptive_max_pool1d
  args: (Tensor input, int[] output_size)
  returns: (Tensor values, Tensor indices)
  doc: The maxima of the windows of `adaptive_avg_pool1d`, and their positions.
  composite: _adaptive_max_pool(input, 1, output_size)
  dtypes: [float]
  variants: [function]
  numpy: adaptively_maximised(input, output_size)
  samples: ["T(2, 2, 7), [3]", "T(2, 3), [5]"]

- op: _adaptive_avg_pool
  args: (Tensor input, int axes, int[] output_size)
  doc: Like `adaptive_avg_pool1d`, over the last `axes` dimensions.
  composite: adaptive_avg_pool_composite
  dtypes: [float]
  numpy: adaptively_averaged(input, output_size)
  samples: ["T(1, 2, 5, 4), 2, (3, 2)", "T(2, 2, 3), 2, (1, 1)", "T(1, 3, 2, 4), 3, (2, 3, 4)"]

- op: _adaptive_max_pool
  args: (Tensor input, int axes, int[] output_size)
  returns: (Tensor values, Tensor indices)
  doc: Like `adaptive_max_pool1d`, over the last `axes` dimensions.
  composite: adaptive_max_pool_composite
  dtypes: [float]
  numpy: adaptively_maximised(input, output_size)
  samples: ["T(1, 2, 5, 4), 2, (3, 2)", "T(1, 3, 2, 4), 3, (2, 3, 1)"]

- op: _max_unpool
  args: (Tensor input, Tensor indices, int[] output_size)
  doc: Zeros whose last dimensions are `output_size`, with `input` at the flat positions that pooling gave.
  composite: max_unpool_composite
  autocast: {host: float32}
  device_samples: ["T(1, 1, 2), given([[[1, 2]]]), (4,)"]

- op: _max_pool
  args: (Tensor input, int[] count, int[] kernel_size, int[] stride, int[] padding, int[] dilation)
  returns: (Tensor values, Tensor indices)
  doc: >-
    The maxima of `count` windows over as many of the last dimensions, and their positions: the first among equals, and
    the last among NaNs. The lists have one item for each dimension, or are all empty for adaptive windows.
  shape: max_pool_shape
  composite: max_pool_composite
  dtypes: [int, float]
  backward:
    input: _max_pool_backward(grad, indices, input.shape, count)

- op: _max_pool_values
  args: (Tensor input, int[] count, int[] kernel_size, int[] stride, int[] padding, int[] dilation)
  doc: The first result of `_max_pool`, whose positions are then found only if a gradient needs them.
  shape: max_pool_values_shape
  composite: _max_pool(input, count, kernel_size, stride, padding, dilation)[0]
  dtypes: [int, float]

- op: _max_pool_backward
  args: (Tensor upstream, Tensor indices, int[] size, int[] count)
  doc: Zeros of `size`, to which `upstream` is added at the positions that `_max_pool` gave.
  shape: max_pool_backward_shape
  composite: max_pool_backward_composite
  dtypes: [float]

- op: _avg_pool
  args: >-
    (Tensor input, int[] count, int[] kernel_size, int[] stride, int[] padding, bool count_include_pad, int? divisor)
  doc: >-
    The means of windows like those of `_max_pool`. With `count_include_pad`, `padding` zeros on either side count
    toward a window's size.
  shape: avg_pool_shape
  composite: avg_pool_composite
  dtypes: [int, float]
  backward:
    input: _avg_pool_backward(grad, input.shape, count, kernel_size, stride, padding, count_include_pad, divisor)

- op: _avg_pool_backward
  args: >-
    (Tensor upstream, int[] size, int[] count, int[] kernel_size, int[] stride, int[] padding, bool count_include_pad,
    int? divisor)
  doc: The gradient of `_avg_pool` for an input of the shape `size`.
  shape: avg_pool_backward_shape
  composite: avg_pool_backward_composite
  dtypes: [float]
  backward:
    upstream: _avg_pool(grad, count, kernel_size, stride, padding, count_include_pad, divisor)
