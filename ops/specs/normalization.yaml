- op: layer_norm
  args: >-
    (Tensor input, int[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05,
    bool cudnn_enable=True)
  doc: >-
    Brings the last dimensions, whose sizes are `normalized_shape`, to mean 0 and variance 1, and then applies `weight`
    and `bias`, which have that shape. A 16-bit input may have float32 parameters.
  composite: _layer_norm(input, normalized_shape, weight, bias, eps, True)[0]
  dtypes: [float]
  variants: [function, nn]
  autocast: {accelerator: float32}
  numpy: layer_norm(input, normalized_shape, weight, bias, eps)
  samples:
    - T(3, 37), (37,), T(37), T(37)
    - T(2, 3, 4), (3, 4), T(3, 4), eps=0.5
    - T(5), (5,), None, T(5)
    - T(2, 9), (9,)
    - T(0, 3), (3,), T(3), T(3)
    - T(2, 0), (0,), T(0)

- op: rms_norm
  args: (Tensor input, int[] normalized_shape, Tensor? weight=None, float? eps=None)
  doc: >-
    Divides the last dimensions, whose sizes are `normalized_shape`, by their root mean square, and then multiplies by
    `weight`. `eps` defaults to the machine epsilon of float32, or of float64 for that dtype.
  composite: rms_norm_composite
  dtypes: [float]
  variants: [function, nn]
  autocast: {accelerator: float32}
  numpy: layer_norm(input, normalized_shape, weight, None, eps, centers=False)
  samples: ["T(3, 37), (37,), T(37), 1e-5", "T(2, 3, 4), (3, 4), eps=0.5", "T(0, 3), (3,), T(3), 1e-5"]

- op: native_layer_norm
  args: (Tensor input, int[] normalized_shape, Tensor? weight, Tensor? bias, float eps)
  returns: (Tensor, Tensor, Tensor)
  doc: "`layer_norm`, with the means and the reciprocals of the standard deviations, which have no gradient."
  composite: native_layer_norm_composite
  dtypes: [float]
  variants: [function]
  autocast: {accelerator: float32}
  device_samples: ["T(3, 5), (5,), T(5), T(5), 1e-5"]

- op: batch_norm
  args: >-
    (Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training,
    float momentum, float eps, bool cudnn_enabled)
  doc: >-
    Normalises each channel (dimension 1) over the other dimensions. In training it uses the batch's statistics, and
    moves the running ones toward them in place, by `momentum`; otherwise it uses the running ones. A channels-last
    input gives a channels-last result.
  composite: batch_norm_composite
  dtypes: [float]
  variants: [function]
  numpy: batch_norm(input, running_mean, running_var, weight, bias, training, eps)
  samples: ["T(4, 3, 2), T(3), T(3), None, None, True, 0.1, 0.5, False"]

- op: batch_norm_functional
  args: >-
    (Tensor input, Tensor? running_mean, Tensor? running_var, Tensor? weight=None, Tensor? bias=None,
    bool training=False, float momentum=0.1, float eps=1e-05)
  doc: Like `eagerly.batch_norm`. Training needs more than one value for each channel.
  names: [nn.batch_norm]
  composite: batch_norm_functional_composite
  dtypes: [float]
  variants: []
  numpy: batch_norm(input, running_mean, running_var, weight, bias, training, eps)
  samples:
    - T(3, 2, 19), None, None, T(2), T(2), True
    - T(6, 11), None, None, T(11), None, True
    - T(2, 3, 2, 2), None, None, training=True
    - T(3, 2, 19), positive(2), positive(2), T(2), T(2)
    - T(2, 11), positive(11), positive(11), None, T(11)
    - T(0, 3, 2), None, None, T(3), T(3), True

- op: native_batch_norm
  args: >-
    (Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training,
    float momentum, float eps)
  returns: (Tensor, Tensor, Tensor)
  doc: >-
    `batch_norm`, with the batch's means and the reciprocals of its standard deviations. These have no gradient, and are
    empty outside training.
  composite: native_batch_norm_composite
  dtypes: [float]
  variants: [function]
  device_samples: ["T(4, 3, 2), T(3), T(3), fraction(3), positive(3), True, 0.1, 1e-5"]

- op: instance_norm
  args: >-
    (Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool use_input_stats,
    float momentum, float eps, bool cudnn_enabled)
  doc: >-
    Normalises each channel of each sample, and moves the running statistics toward the samples' average in place.
    Without `use_input_stats` it normalises by the running statistics instead.
  composite: instance_norm_composite
  dtypes: [float]
  variants: [function]
  numpy: group_norm(input, input.shape[1], weight, bias, eps)
  samples: ["T(2, 3, 5), T(3), T(3), None, None, True, 0.1, 0.5, False"]

- op: instance_norm_functional
  args: >-
    (Tensor input, Tensor? running_mean=None, Tensor? running_var=None, Tensor? weight=None, Tensor? bias=None,
    bool use_input_stats=True, float momentum=0.1, float eps=1e-05)
  doc: Like `eagerly.instance_norm`. Using the input's statistics needs more than one spatial position.
  names: [nn.instance_norm]
  composite: instance_norm_functional_composite
  dtypes: [float]
  variants: []
  numpy: >-
    group_norm(input, input.shape[1], weight, bias, eps) if use_input_stats
    else batch_norm(input, running_mean, running_var, weight, bias, False, eps)
  samples: ["T(2, 3, 3, 4), weight=T(3)", "T(2, 3, 4), positive(3), positive(3), T(3), T(3), False", "T(0, 2, 3)"]

- op: group_norm
  args: (Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enabled=True)
  doc: >-
    Splits each sample's channels (dimension 1) into groups, normalises each group, and applies each channel's `weight`
    and `bias`. A channels-last input gives a channels-last result.
  composite: group_norm_composite
  dtypes: [float]
  variants: [function]
  autocast: {accelerator: float32}
  numpy: group_norm(input, num_groups, weight, bias, eps)
  samples: ["T(2, 6, 11), 2, T(6), T(6)", "T(3, 8), 2, None, T(8), 0.5", "T(1, 2, 2, 3), 1", "T(0, 4, 2), 2, T(4)"]

- op: group_norm_functional
  args: (Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-05)
  doc: Like `eagerly.group_norm`, but a single sample whose groups have one value each is an error.
  names: [nn.group_norm]
  composite: group_norm_functional_composite
  dtypes: [float]
  variants: []
  autocast: {accelerator: float32}
  numpy: group_norm(input, num_groups, weight, bias, eps)
  samples: ["T(2, 4, 3), 2, T(4)"]

- op: native_group_norm
  args: (Tensor input, Tensor? weight, Tensor? bias, int N, int C, int HxW, int group, float eps)
  returns: (Tensor, Tensor, Tensor)
  doc: >-
    `group_norm` of `N` samples with `C` channels of `HxW` positions, with each group's mean and the reciprocal of its
    standard deviation.
  composite: native_group_norm_composite
  dtypes: [float]
  variants: [function]
  numpy: (group_norm(input, group, weight, bias, eps), *group_statistics(input, group, eps))
  samples: ["T(2, 4, 3), T(4), T(4), 2, 4, 3, 2, 0.5"]

- op: local_response_norm
  args: (Tensor input, int size, float alpha=0.0001, float beta=0.75, float k=1.0)
  doc: Divides by `(k + alpha * m) ** beta`, where `m` is the mean square over a window of `size` channels.
  composite: local_response_norm_composite
  widen: true
  dtypes: [int, float]
  variants: [nn]
  autocast: {accelerator: float32}
  device_samples: ["T(2, 5, 3), 3"]

- op: _window_sum
  args: (Tensor input, int before, int after)
  doc: Adds to each channel (dimension 1) those up to `before` places before it and `after` places after it.
  shape: window_sum_shape
  composite: window_sum_composite
  dtypes: [float]
  backward:
    input: _window_sum(grad, after, before)
  numpy: window_sum(input, before, after)
  samples: ["T(2, 5, 3), 2, 1", "T(1, 2), 0, 7", "T(0, 2, 2), 1, 1"]

- op: _layer_norm
  args: (Tensor input, int[] normalized_shape, Tensor? weight, Tensor? bias, float eps, bool centers)
  returns: (Tensor output, Tensor _mean, Tensor _rstd)
  doc: >-
    `layer_norm`, or without `centers`, `rms_norm`, whose means count as 0. The means and the reciprocals of the
    standard deviations keep the input's rank, and are at least float32.
  shape: fused_layer_norm_shape
  composite: fused_layer_norm_composite
  dtypes: [float]
  backward:
    input, weight, bias: _layer_norm_backward(grad, input, normalized_shape, weight, bias, _mean, _rstd, eps, centers)
  numpy: layer_norm(input, normalized_shape, weight, bias, eps, centers)
  samples: ["T(2, 9), (9,), T(9), T(9), 0.5, True", "T(2, 9), (9,), T(9), T(9), 0.5, False"]

- op: _layer_norm_backward
  args: >-
    (Tensor upstream, Tensor input, int[] normalized_shape, Tensor? weight, Tensor? bias, Tensor mean, Tensor rstd,
    float eps, bool centers)
  returns: (Tensor of_input, Tensor of_weight, Tensor of_bias)
  doc: >-
    The gradients of `_layer_norm`; that of an absent parameter is empty. The statistics only save a kernel time. The
    composite recomputes them, since they have no history.
  shape: fused_layer_norm_backward_shape
  composite: fused_layer_norm_backward_composite
  dtypes: [float]

- op: _channel_norm
  args: >-
    (Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, int? groups, bool training,
    bool channels_last, float eps)
  returns: (Tensor output, Tensor _mean, Tensor _variance)
  doc: >-
    Normalises each of a sample's `groups` groups of channels or, for None, each channel across the batch. The channels
    are dimension 1 or the last. The running statistics are given exactly when `training` is false, and then stand in
    for the input's. The statistics that were used have the shape `(samples, groups)` or `(channels,)`, and are at least
    float32; the variance is the biased one.
  shape: channel_norm_shape
  composite: channel_norm_composite
  dtypes: [float]
  backward:
    input, weight, bias: >-
      _channel_norm_backward(grad, input, weight, bias, _mean, _variance, groups, training, channels_last, eps)
  numpy: >-
    np.moveaxis(batch_norm(np.moveaxis(input, -1, 1), running_mean, running_var, weight, bias, training, eps)
    if groups is None else group_norm(np.moveaxis(input, -1, 1), groups, weight, bias, eps), 1, -1)
  samples:
    - T(2, 3, 10), T(10), T(10), None, None, None, True, True, 1e-5
    - T(2, 3, 10), T(10), T(10), None, None, 2, True, True, 1e-5
    - T(2, 1, 3, 3), T(3), None, positive(3), positive(3), None, False, True, 1e-5

- op: _channel_norm_backward
  args: >-
    (Tensor upstream, Tensor input, Tensor? weight, Tensor? bias, Tensor mean, Tensor variance, int? groups,
    bool training, bool channels_last, float eps)
  returns: (Tensor of_input, Tensor of_weight, Tensor of_bias)
  doc: >-
    The gradients of `_channel_norm`; that of an absent parameter is empty. In training the statistics only save a
    kernel time. The composite recomputes them, since they have no history.
  shape: channel_norm_backward_shape
  composite: channel_norm_backward_composite
  dtypes: [float]
