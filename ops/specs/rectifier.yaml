# The relatives of `relu`, and the activations that shrink toward zero.

- op: relu6
  args: (Tensor input)
  doc: Limits each element to the range from 0 to 6.
  formula: where(input < 0, 0, where(input > 6, 6, input))
  dtypes: [int, float]
  variants: [nn, inplace]
  backward:
    input: where((input <= 0) | (input >= 6), 0, grad)
  numpy: np.clip(input, 0, 6)
  domain: [-3, 9]

- op: hardtanh
  args: (Tensor input, Scalar min_val=-1.0, Scalar max_val=1.0)
  doc: Limits each element to the range from `min_val` to `max_val`, which are truncated for an integer tensor.
  composite: hardtanh_composite
  dtypes: [int, float]
  variants: [nn, inplace]
  numpy: np.clip(input, min_val, max_val).astype(input.dtype)
  samples: ["T(3, 9)", "T(3, 9), 0.0, 1.5", "T(), 0, 1", "T(0)"]

- op: threshold
  args: (Tensor input, Scalar threshold, Scalar value)
  doc: Puts `value` in place of the elements that do not exceed `threshold`.
  formula: where(input <= threshold, value, input)
  dtypes: [int, float]
  variants: [function, nn, inplace]
  backward:
    input: where(input <= threshold, 0, grad)
  numpy: np.where(input <= threshold, value, input)
  samples: ["T(3, 9), 1, 7"]
  domain: [-2, 6]

- op: elu
  args: (Tensor input, Scalar alpha=1.0)
  doc: Replaces negative elements with `alpha * (exp(input) - 1)`.
  let: &negative_part
    negative_part: where(input > 0, 0, input)
  formula: where(input > 0, input, alpha * expm1(input))
  variants: [nn, inplace]
  backward:
    input: where(input > 0, grad, grad * alpha * exp(negative_part))
  numpy: np.where(input > 0, input, alpha * np.expm1(input))
  samples: ["T(3, 4), 0.5"]

- op: _scaled_elu
  args: (Tensor input, Scalar slope=1.5, Scalar depth=2.0, Scalar rate=0.5)
  doc: Gives `slope * input` above zero, and `depth * (exp(rate * input) - 1)` elsewhere.
  let: *negative_part
  formula: where(input > 0, slope * input, depth * expm1(rate * input))
  backward:
    input: grad * where(input > 0, slope, depth * rate * exp(rate * negative_part))
  numpy: np.where(input > 0, slope * input, depth * np.expm1(rate * input))

- op: selu
  args: (Tensor input)
  doc: The scaled `elu` that keeps a mean of 0 and a variance of 1.
  composite: _scaled_elu(input, 1.0507009873554805, 1.0507009873554805 * 1.6732632423543772, 1)
  dtypes: [float]
  variants: [function, nn, inplace]
  numpy: 1.0507009873554805 * np.where(input > 0, input, 1.6732632423543772 * np.expm1(input))
  samples: ["T(3, 9)", "T()", "T(0)"]

- op: celu
  args: (Tensor input, float alpha=1.0)
  doc: Replaces negative elements with `alpha * (exp(input / alpha) - 1)`, which keeps the slope continuous.
  composite: celu_composite
  dtypes: [float]
  variants: [function, nn, inplace]
  numpy: np.where(input > 0, input, alpha * np.expm1(input / alpha))
  samples: ["T(3, 9)", "T(3, 9), 0.5", "T(), -2.0", "T(0)"]

- op: _sloped
  args: (Tensor input, Tensor slope)
  doc: Multiplies negative elements by their `slope`.
  formula: where(input > 0, input, input * slope)
  backward:
    input: where(input > 0, grad, grad * slope)
    slope: where(input > 0, 0, grad * input)
  numpy: np.where(input > 0, input, input * slope)

- op: prelu
  args: (Tensor input, Tensor weight)
  doc: Multiplies negative elements by `weight`, which has one element, or one for each channel along dimension 1.
  composite: prelu_composite
  dtypes: [float]
  variants: [function, method, nn]
  autocast: lower
  numpy: >-
    input * np.where(input > 0, 1, weight.reshape(-1, *[1] * (input.ndim - 2)) if weight.size > 1 else weight.sum())
  samples: ["T(2, 3, 4), T(3)", "T(2, 3), T(3)", "T(5), T(1)", "T(), T(1)", "T(0, 3), T()"]

- op: rrelu
  args: >-
    (Tensor input, float lower=0.125, float upper=0.3333333333333333, bool training=False, *,
    Generator? generator=None)
  doc: Multiplies negative elements by slopes drawn from `lower` to `upper` in training, and otherwise by their mean.
  composite: rrelu_composite
  dtypes: [float]
  effects: {random: true}
  variants: [function, nn, inplace]
  device_samples: ["T(3, 7), training=True"]

- op: hardsigmoid
  args: (Tensor input)
  doc: Rises linearly from 0 at -3 to 1 at 3.
  formula: relu6(input + 3) / 6
  variants: [nn, inplace]
  backward:
    input: where((input > -3) & (input < 3), grad * (1 / 6), 0)
  numpy: np.clip(input + 3, 0, 6) / 6
  domain: [-5, 5]

- op: hardswish
  args: (Tensor input)
  doc: Computes `input * hardsigmoid(input)`.
  formula: input * hardsigmoid(input)
  variants: [nn, inplace]
  backward:
    input: where(input <= -3, 0, where(input < 3, grad * (input * (1 / 3) + 0.5), grad))
  numpy: input * np.clip(input + 3, 0, 6) / 6
  domain: [-5, 5]

- op: logsigmoid
  args: (Tensor input)
  doc: The logarithm of `sigmoid`, computed without overflow.
  formula: where(input > 0, 0, input) - _softplus_excess(input)
  variants: [nn]
  backward:
    input: grad * sigmoid(-input)
  numpy: scipy.special.log_expit(input)

- op: mish
  args: (Tensor input)
  doc: Computes `input * tanh(softplus(input))`.
  # With e = exp(input), the tanh is n / (n + 2) for n = e * (e + 2). Beyond the bound it rounds to 1.
  let:
    bounded: where(input > 21, 21, input)
    e: exp(bounded)
    n: e * (e + 2)
    share: 1 / (n + 2)
  formula: input * (n / (n + 2))
  variants: [nn, inplace]
  backward:
    input: grad * (n * share + 4 * bounded * (e * share) * ((e + 1) * share))
  numpy: input * np.tanh(np.logaddexp(0, input))

- op: hardshrink
  args: (Tensor input, Scalar lambd=0.5)
  doc: Zeroes the elements whose magnitude is at most `lambd`.
  formula: where(abs(input) <= lambd, 0, input)
  variants: [function, method, nn, out]
  backward:
    input: where(abs(input) <= lambd, 0, grad)
  numpy: np.where(np.abs(input) <= lambd, 0, input)
  samples: ["T(3, 9), 1.25"]

- op: _softshrink
  args: (Tensor input, Scalar lambd=0.5)
  doc: The `softshrink` for a `lambd` that is not negative.
  formula: where(abs(input) <= lambd, 0, input - copysign(lambd, input))
  backward:
    input: where(abs(input) <= lambd, 0, grad)
  numpy: np.sign(input) * np.maximum(np.abs(input) - lambd, 0)

- op: softshrink
  args: (Tensor input, float lambd=0.5)
  doc: Moves each element toward zero by `lambd`, and no further than zero.
  composite: softshrink_composite
  dtypes: [float]
  variants: [nn]
  numpy: np.sign(input) * np.maximum(np.abs(input) - lambd, 0)
  samples: ["T(3, 9)", "T(3, 9), 0.0", "T(), 0.25", "T(0)"]

- op: tanhshrink
  args: (Tensor input)
  doc: Computes `input - tanh(input)`.
  composite: input - tanh(input)
  widen: true
  dtypes: [int, float]
  variants: [nn]
  numpy: input - np.tanh(input * 1.0)
  samples: ["T(3, 9)", "T()", "T(0)"]

- op: _root_of_positive
  args: (Tensor input)
  doc: The square root of `relu`, with a gradient of zero where it is zero.
  formula: sqrt(relu(input))
  backward:
    input: where(result == 0, 0, grad / (2 * where(result == 0, 1, result)))
  numpy: np.sqrt(np.maximum(input, 0))
  domain: [0.5, 4]
