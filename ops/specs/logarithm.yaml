- op: exp2
  args: (Tensor input)
  doc: Two to the power of each element.
  names: [exp2, special.exp2]
  formula: pow(2, input)
  backward:
    input: grad * result * log(2)
  numpy: np.exp2(input)

- op: log2
  args: (Tensor input)
  doc: The logarithm of each element to base 2.
  foreach: true
  formula: log(input) / log(2)
  autocast: {accelerator: float32}
  backward:
    input: grad / (input * log(2))
  numpy: np.log2(input)
  domain: [1, 5]

- op: log10
  args: (Tensor input)
  doc: The logarithm of each element to base 10.
  foreach: true
  formula: log(input) / log(10)
  autocast: {accelerator: float32}
  backward:
    input: grad / (input * log(10))
  numpy: np.log10(input)
  domain: [1, 5]

- op: _softplus_excess
  args: (Tensor input)
  doc: Computes `log1p(exp(-abs(input)))`, by which `softplus` exceeds `relu`.
  # The logarithm is 2 * atanh(ratio / 2), and over so short a range a fit of that is much faster than `log1p`.
  let:
    small: exp(-abs(input))
    ratio: small / (1 + 0.5 * small)
    fit: >-
      polynomial(square(ratio), 0.08333333333333287, 0.012500000000049373, 0.002232142855299528, 0.0004340278118773891,
      8.877804710698033e-05, 1.87824174180141e-05, 4.059152046769437e-06, 9.235835188691228e-07, 1.591189081120242e-07,
      8.112942279427032e-08)
  formula: ratio + ratio * (square(ratio) * fit)
  numpy: np.log1p(np.exp(-np.abs(input)))

- op: logaddexp
  args: (Tensor input, Tensor other)
  doc: Computes `log(exp(input) + exp(other))` without overflow.
  let: &gap
    # Equal infinities are no distance apart.
    gap: where(input == other, 0, abs(input - other))
  formula: maximum(input, other) + _softplus_excess(gap)
  variants: [function, method, out]
  backward:
    input: grad * sigmoid(input - other)
    other: grad * sigmoid(other - input)
  numpy: np.logaddexp(input, other)

- op: logaddexp2
  args: (Tensor input, Tensor other)
  doc: Computes `log2(2 ** input + 2 ** other)` without overflow.
  let: *gap
  formula: maximum(input, other) + log1p(exp2(-gap)) / log(2)
  variants: [function, method, out]
  backward:
    input: grad * sigmoid((input - other) * log(2))
    other: grad * sigmoid((other - input) * log(2))
  numpy: np.logaddexp2(input, other)

- op: logit
  args: (Tensor input)
  doc: Computes `log(input / (1 - input))`, the inverse of `sigmoid`.
  names: [logit, special.logit]
  # Near one half the quotient is near 1, and its logarithm would lose digits.
  formula: where(input < 0.25, log(input / (1 - input)), log1p((2 * input - 1) / (1 - input)))
  backward:
    input: where((input < 0) | (input > 1), nan, grad / (input * (1 - input)))
  numpy: scipy.special.logit(input)
  domain: [0.1, 0.9]

- op: logit_clamped
  args: (Tensor input, float? eps)
  doc: The `logit` of each element, after limiting it to the range from `eps` to `1 - eps`.
  names: [logit, special.logit]
  composite: logit_clamped_composite
  widen: true
  variants: [function, method, inplace, out]
  numpy: scipy.special.logit(input * 1.0 if eps is None else np.clip(input, eps, 1 - eps))
  samples: ["T(3, 9), 0.25", "T(5), None", "T(), 0.125", "T(0), 0.25"]
  domain: [0.1, 0.9]

- op: xlogy
  args: (Operand input, Operand other)
  doc: Computes `input * log(other)`, which is 0 where `input` is 0 and `other` is not NaN.
  names: [xlogy, special.xlogy]
  formula: where((input == 0) & ~isnan(other), 0, input * log(other))
  backward:
    input: where((input == 0) & (other <= 0), 0, xlogy(grad, other))
    other: grad * input / other
  numpy: scipy.special.xlogy(input, other)
  domain: [1, 5]

- op: xlog1py
  args: (Operand input, Operand other)
  doc: Computes `input * log1p(other)`, which is 0 where `input` is 0 and `other` is not NaN.
  names: [special.xlog1py]
  formula: where((input == 0) & ~isnan(other), 0, input * log1p(other))
  variants: [out]
  backward:
    input: where((input == 0) & (other <= -1), 0, xlog1py(grad, other))
    other: grad * input / (1 + other)
  numpy: scipy.special.xlog1py(input, other)
  domain: [0, 4]

- op: entr
  args: (Tensor input)
  doc: The entropy `-input * log(input)`, which is 0 at zero and -inf below.
  names: [special.entr]
  formula: where(input < 0, -inf, where(input == 0, 0, -input * log(input)))
  variants: [out]
  backward:
    input: -grad * (1 + log(input))
  numpy: scipy.special.entr(input)
  domain: [0.1, 3]

- op: float_power
  args: (Operand input, Operand exponent)
  doc: Raises `input` to a power in float64.
  composite: float_power_composite
  variants: [function, method, inplace, out]
  device_samples: ["positive(2, 3), T(3)"]
