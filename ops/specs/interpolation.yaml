- op: _interpolate
  args: >-
    (Tensor input, int[] size, str mode, bool align_corners=False, bool antialias=False, float first_factor=0.0,
    float second_factor=0.0, float third_factor=0.0)
  doc: >-
    Resamples the dimensions after the first two to `size`. `mode` is "nearest", "nearest-exact", "linear", "cubic",
    "lanczos" or "inter-area". A positive factor takes the place of that dimension's ratio of sizes.
  composite: interpolate_composite
  dtypes: [int, float]
  autocast: {accelerator: float32}
  device_samples:
    - "T(2, 2, 5, 4), (7, 3), 'linear'"
    - "T(1, 2, 5), (8,), 'nearest'"
    - "T(1, 2, 6, 5), (3, 8), 'cubic', False, True"

- op: _resample
  args: (Tensor input, Tensor weights, int[] count, int[] spans)
  doc: >-
    Resamples the last dimensions to the sizes `count`, one after another. For each position along each of them in
    turn, `spans` has the first of the adjacent elements that make it and their number, and `weights` has a row of their
    factors. Neither end of the spans may move backward. `weights` is float32, or float64 for such an input, and gets no
    gradient.
  shape: resample_shape
  composite: resample_composite
  dtypes: [float]
  backward:
    input: _resample_backward(grad, weights, input.shape, count, spans)

- op: _resample_backward
  args: (Tensor upstream, Tensor weights, int[] size, int[] count, int[] spans)
  doc: The gradient of `_resample` for an input of the shape `size`.
  shape: resample_backward_shape
  composite: resample_backward_composite
  dtypes: [float]
  backward:
    upstream: _resample(grad, weights, count, spans)
