- op: _dropout
  args: (Tensor input, float p, int seed, int offset)
  doc: >-
    Multiplies element i, in row-major order, by 0 if word i of `_philox` is below `floor(p * 2**32)`, and otherwise by
    `1 / (1 - p)`.
  shape: fused_dropout_shape
  composite: fused_dropout_composite
  dtypes: [float]
  backward:
    input: _dropout(grad, p, seed, offset)
  numpy: input * dropout_factors(input.shape, p, seed, offset)
  samples: ["T(3, 37), 0.3, 42, 5", "T(5), 1.0, 1, 0", "T(), 0.0, 1, 1", "T(0), 0.5, 1, 1"]

- op: dropout
  args: (Tensor input, float p, bool train)
  doc: >-
    Zeroes each element with probability `p`, and scales the others to keep the mean. Without `train`, or if `p` is 0,
    it returns `input` itself and draws no random numbers.
  composite: dropout_composite
  effects: {aliases: input, random: true}
  variants: [function, inplace]
  device_samples: ["T(5, 9), 0.3, True"]

- op: feature_dropout
  args: (Tensor input, float p, bool train)
  doc: Like `dropout`, but for whole channels, with one draw for each position in the first two dimensions.
  composite: feature_dropout_composite
  effects: {aliases: input, random: true}
  variants: [function, inplace]
  device_samples: ["T(4, 5, 3), 0.3, True"]

- op: alpha_dropout
  args: (Tensor input, float p, bool train)
  doc: >-
    Like `dropout`, but sets elements to the value at which SELU saturates, and then restores the mean and the variance
    of a standard input.
  composite: alpha_dropout_composite
  effects: {aliases: input, random: true}
  variants: [function, inplace]
  device_samples: ["T(5, 9), 0.3, True"]

- op: feature_alpha_dropout
  args: (Tensor input, float p, bool train)
  doc: Like `alpha_dropout`, but for whole channels, with one draw for each position in the first two dimensions.
  composite: feature_alpha_dropout_composite
  effects: {aliases: input, random: true}
  variants: [function, inplace]
  device_samples: ["T(4, 5, 3), 0.3, True"]
