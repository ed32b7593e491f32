- op: im2col
  args: (Tensor input, int[] kernel_size, int[] dilation=1, int[] padding=0, int[] stride=1)
  doc: Copies each window of an image, with all its channels, into a column.
  names: [nn.unfold]
  composite: unfold_images_composite
  variants: []
  numpy: unfold_images(input, kernel_size, dilation, padding, stride)
  samples: ["T(2, 2, 3, 4), (2, 3)", "T(2, 4, 3), 2, (1, 2), (1, 2), (3, 1)", "T(0, 1, 3, 3), 2"]

- op: col2im
  args: (Tensor input, int[] output_size, int[] kernel_size, int[] dilation=1, int[] padding=0, int[] stride=1)
  doc: The adjoint of `unfold`, which adds each column to its window of an image of `output_size`.
  names: [nn.fold]
  composite: fold_images_composite
  variants: []
  numpy: fold_images(input, output_size, kernel_size, dilation, padding, stride)
  samples: ["T(2, 8, 4), 3, 2", "T(4, 5), (4, 3), 2, (1, 2), (1, 0), (1, 1)", "T(0, 4, 4), 3, 2"]

- op: _im2col
  args: (Tensor input, int[] count, int[] kernel_size, int[] stride, int[] padding, int[] dilation)
  doc: >-
    The `count` windows of a batch with one to three spatial dimensions, in the shape `(batch, channels * taps,
    windows)`. `padding` counts the zeros before the input; as many follow it as the windows need.
  shape: im2col_shape
  composite: im2col_composite
  backward:
    input: _col2im(grad, input.shape, count, kernel_size, stride, padding, dilation)
  numpy: columns_of(input, count, kernel_size, stride, padding, dilation)
  samples:
    - T(1, 2, 4), [5], [2], [2], [3], [1]
    - T(1, 1, 3, 2, 3), (1, 2, 2), (2, 1, 2), (1, 1, 2), (0, 0, 1), (1, 1, 1)
    - T(1, 1, 0), [2], [1], [1], [1], [1]

- op: _col2im
  args: (Tensor input, int[] size, int[] count, int[] kernel_size, int[] stride, int[] padding, int[] dilation)
  doc: The adjoint of `_im2col`, with a result of the shape `size`.
  shape: col2im_shape
  composite: col2im_composite
  backward:
    input: _im2col(grad, count, kernel_size, stride, padding, dilation)
  numpy: images_of(input, size, count, kernel_size, stride, padding, dilation)
  samples: ["T(1, 4, 5), (1, 2, 4), [5], [2], [2], [3], [1]", "T(1, 2, 0), (1, 1, 3), [0], [2], [1], [0], [1]"]

- op: pixel_shuffle
  args: (Tensor input, int upscale_factor)
  doc: Enlarges images by moving `upscale_factor ** 2` channels into each square of pixels.
  composite: pixel_shuffle_composite
  variants: [function, nn]
  numpy: shuffle_pixels(input, upscale_factor)
  samples: ["T(2, 4, 2, 3), 2", "T(9, 1, 2), 3", "T(2, 2, 2), 1", "T(1, 0, 1, 1), 2"]

- op: pixel_unshuffle
  args: (Tensor input, int downscale_factor)
  doc: Undoes `pixel_shuffle`.
  composite: pixel_unshuffle_composite
  variants: [function, nn]
  numpy: unshuffle_pixels(input, downscale_factor)
  samples: ["T(2, 2, 2, 4), 2", "T(1, 3, 6), 3", "T(1, 1, 0, 2), 2"]

- op: channel_shuffle
  args: (Tensor input, int groups)
  doc: Interleaves the channels of `groups` equal groups.
  names: [channel_shuffle, native_channel_shuffle]
  composite: channel_shuffle_composite
  variants: [function, nn]
  numpy: input[:, np.arange(input.shape[1]).reshape(groups, -1).T.ravel()]
  samples: ["T(2, 6, 2), 2", "T(1, 4, 1, 2), 4", "T(0, 4, 2), 2"]
