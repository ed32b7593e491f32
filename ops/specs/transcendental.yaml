- op: exp
  args: (Tensor input)
  doc: The exponential of each element.
  foreach: true
  elementwise: true
  primitive: true
  autocast: {accelerator: float32}
  backward:
    input: grad * result
  numpy: np.exp(input)

- op: expm1
  args: (Tensor input)
  doc: Computes `exp(input) - 1`, accurately near zero.
  names: [expm1, special.expm1]
  foreach: true
  elementwise: true
  primitive: true
  autocast: {accelerator: float32}
  backward:
    input: grad * (result + 1)
  numpy: np.expm1(input)

- op: log
  args: (Tensor input)
  doc: The natural logarithm of each element.
  foreach: true
  elementwise: true
  primitive: true
  autocast: {accelerator: float32}
  backward:
    input: grad / input
  numpy: np.log(input)
  domain: [1, 5]

- op: log1p
  args: (Tensor input)
  doc: Computes `log(1 + input)`, accurately near zero.
  names: [log1p, special.log1p]
  foreach: true
  elementwise: true
  primitive: true
  autocast: {accelerator: float32}
  backward:
    input: grad / (1 + input)
  numpy: np.log1p(input)
  domain: [0, 4]

- op: sqrt
  args: (Tensor input)
  doc: The square root of each element.
  foreach: true
  elementwise: true
  primitive: true
  backward:
    input: grad / (2 * result)
  numpy: np.sqrt(input)
  domain: [1, 5]

- op: sin
  args: (Tensor input)
  doc: The sine of each element, in radians.
  foreach: true
  elementwise: true
  primitive: true
  backward:
    input: grad * cos(input)
  numpy: np.sin(input)

- op: cos
  args: (Tensor input)
  doc: The cosine of each element, in radians.
  foreach: true
  elementwise: true
  primitive: true
  backward:
    input: -grad * sin(input)
  numpy: np.cos(input)

- op: tanh
  args: (Tensor input)
  doc: The hyperbolic tangent of each element.
  foreach: true
  elementwise: true
  primitive: true
  variants: [function, method, inplace, out, nn]
  backward:
    input: grad * (1 - square(result))
  numpy: np.tanh(input)

- op: erf
  args: (Tensor input)
  doc: The error function of each element.
  names: [erf, special.erf]
  foreach: true
  elementwise: true
  primitive: true
  backward:
    input: grad * (2 / sqrt(pi) * exp(-square(input)))
  numpy: scipy.special.erf(input)

- op: rsqrt
  args: (Tensor input)
  doc: One over the square root of each element.
  foreach: true
  formula: 1 / sqrt(input)
  autocast: {accelerator: float32}
  backward:
    input: -0.5 * grad * (square(result) * result)
  numpy: 1 / np.sqrt(input)
  domain: [1, 5]
