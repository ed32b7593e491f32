- op: grid_sampler
  args: (Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners)
  doc: >-
    `nn.functional.grid_sample` with numbers for modes: 0 to 2 are bilinear, nearest and bicubic, and zeros, border and
    reflection.
  names: [grid_sampler, grid_sampler_2d, grid_sampler_3d]
  shape: grid_sampler_shape
  composite: grid_sampler_composite
  dtypes: [float]
  variants: [function]
  autocast: {host: float32, accelerator: widest}
  numpy: sampled_at(input, grid, interpolation_mode, padding_mode, align_corners)
  samples:
    - T(2, 2, 2, 3), T(2, 2, 2, 2), 0, 0, False
    - T(1, 1, 3, 2), T(1, 2, 3, 2), 0, 1, True
    - T(1, 1, 3, 1), T(1, 2, 3, 2), 0, 2, True
    - T(1, 2, 2, 3), T(1, 2, 3, 2), 1, 2, False
    - T(1, 1, 3, 3), T(1, 2, 2, 2), 2, 0, True
    - T(1, 1, 3, 3), T(1, 2, 2, 2), 2, 2, False
    - T(1, 1, 2, 3, 2), T(1, 2, 1, 2, 3), 0, 2, False
    - T(0, 2, 2, 2), T(0, 1, 2, 2), 0, 0, False

- op: affine_grid_generator
  args: (Tensor theta, int[] size, bool align_corners)
  doc: The grid that applies each of the affine maps in `theta` to images of the shape `size`.
  composite: affine_grid_composite
  widen: true
  dtypes: [float]
  variants: [function]
  numpy: mapped_grid(theta, size, align_corners)
  samples: ["T(2, 2, 3), (2, 1, 2, 3), False", "T(1, 3, 4), (1, 5, 2, 1, 3), True"]
