- op: relu
  args: (Tensor input)
  doc: Replaces negative elements with zero.
  formula: where(input < 0, 0, input)
  dtypes: [int, float]
  variants: [function, method, inplace, nn]
  backward:
    input: where(result <= 0, 0, grad)
  numpy: np.maximum(input, 0)

- op: leaky_relu
  args: (Tensor input, Scalar negative_slope=0.01)
  doc: Multiplies negative elements by `negative_slope`.
  formula: where(input > 0, input, input * negative_slope)
  variants: [nn, inplace]
  backward:
    input: where(input > 0, grad, grad * negative_slope)
  numpy: np.where(input > 0, input, input * negative_slope)
  samples: ["T(3, 4), 0.2"]

- op: sigmoid
  args: (Tensor input)
  doc: The logistic function, `1 / (1 + exp(-input))`.
  names: [sigmoid, special.expit]
  foreach: true
  formula: 1 / (1 + exp(-input))
  variants: [function, method, inplace, out, nn]
  backward:
    input: grad * ((1 - result) * result)
  numpy: scipy.special.expit(input)

- op: silu
  args: (Tensor input)
  doc: Computes `input * sigmoid(input)`.
  formula: input / (1 + exp(-input))
  variants: [nn, inplace]
  backward:
    input: grad * sigmoid(input) * (1 + input * (1 - sigmoid(input)))
  numpy: input * scipy.special.expit(input)

- op: softplus
  args: (Tensor input, Scalar beta=1.0, Scalar threshold=20.0)
  doc: A smooth `relu`, which is linear where `input * beta` exceeds `threshold`.
  formula: where(input * beta > threshold, input, log1p(exp(input * beta)) / beta)
  variants: [nn]
  autocast: {accelerator: float32}
  backward:
    input: where(input * beta > threshold, grad, grad * sigmoid(input * beta))
  numpy: np.where(input * beta > threshold, input, np.logaddexp(0, input * beta) / beta)
  samples: ["T(3, 4), 2.0, 1.3"]

- op: _normal_cdf
  args: (Tensor input)
  doc: Like `special.ndtr`, but cheaper, since only its absolute error is small.
  formula: 0.5 * (1 + erf(input * sqrt(0.5)))
  backward:
    input: grad * (exp(-0.5 * square(input)) * (1 / sqrt(2 * pi)))
  numpy: scipy.special.ndtr(input)

- op: _gelu_erf
  args: (Tensor input)
  doc: The exact GELU.
  formula: input * _normal_cdf(input)
  backward:
    input: grad * (_normal_cdf(input) + input * exp(-0.5 * square(input)) * (1 / sqrt(2 * pi)))
  numpy: input * scipy.special.ndtr(input)

- op: _gelu_tanh
  args: (Tensor input)
  doc: The tanh approximation of GELU.
  # (1 + tanh(u)) / 2 is sigmoid(2u), which is cheaper and does not cancel.
  formula: input * sigmoid(2 * sqrt(2 / pi) * (input + 0.044715 * square(input) * input))
  backward:
    input: >-
      grad * sigmoid(2 * sqrt(2 / pi) * (input + 0.044715 * square(input) * input))
      * (1 + (1 - sigmoid(2 * sqrt(2 / pi) * (input + 0.044715 * square(input) * input)))
      * input * (2 * sqrt(2 / pi)) * (1 + 3 * 0.044715 * square(input)))
  numpy: 0.5 * input * (1 + np.tanh(np.sqrt(2 / np.pi) * (input + 0.044715 * input**3.0)))

- op: gelu
  args: (Tensor input, str approximate="none")
  doc: The Gaussian error linear unit. `approximate` is "none" or "tanh".
  composite: gelu_composite
  dtypes: [float]
  variants: [nn]
  numpy: >-
    input * scipy.special.ndtr(input) if approximate == "none"
    else 0.5 * input * (1 + np.tanh(np.sqrt(2 / np.pi) * (input + 0.044715 * input**3)))
  samples: ["T(3, 4)", "T(3, 4), approximate='tanh'", "T()", "T(0)"]

- op: softmax
  args: (Tensor input, Dim dim, DType? dtype=None)
  doc: Exponentiates and normalises along `dim`, so that each slice sums to one.
  names: [softmax, special.softmax]
  shape: softmax_shape
  composite: softmax_composite
  dtypes: [float]
  variants: [function, method, nn]
  autocast: {accelerator: float32}
  backward:
    input: _softmax_backward(grad, result, dim)
  numpy: softmax(input, dim)
  samples: ["T(3, 37), 1", "T(3, 4, 5), -2", "T(5), 0", "T(), 0", "T(0, 3), 1", "T(3, 0), 1"]

- op: log_softmax
  args: (Tensor input, Dim dim, DType? dtype=None)
  doc: The logarithm of `softmax`, computed without overflow.
  names: [log_softmax, special.log_softmax]
  shape: log_softmax_shape
  composite: log_softmax_composite
  dtypes: [float]
  variants: [function, method, nn]
  autocast: {accelerator: float32}
  backward:
    input: _log_softmax_backward(grad, result, dim)
  numpy: np.log(softmax(input, dim))
  samples: ["T(3, 37), 1", "T(3, 4, 5), -2", "T(5), 0", "T(), 0", "T(0, 3), 1", "T(3, 0), 1"]

- op: _softmax_backward
  args: (Tensor upstream, Tensor output, Dim dim)
  doc: The gradient of `softmax`, from its output.
  shape: softmax_backward_shape
  composite: output * (upstream - sum(upstream * output, [dim], keepdim=True))
  dtypes: [float]
  numpy: output * (upstream - reduce(np.sum, upstream * output, dim, True))
  samples: ["T(3, 37), T(3, 37), 1", "T(3, 4, 5), T(3, 4, 5), 1", "T(), T(), 0", "T(0, 3), T(0, 3), 1"]

- op: _log_softmax_backward
  args: (Tensor upstream, Tensor output, Dim dim)
  doc: The gradient of `log_softmax`, from its output.
  shape: softmax_backward_shape
  composite: upstream - exp(output) * sum(upstream, [dim], keepdim=True)
  dtypes: [float]
  numpy: upstream - np.exp(output) * reduce(np.sum, upstream, dim, True)
  samples: ["T(3, 37), T(3, 37), 1", "T(3, 4, 5), T(3, 4, 5), 1", "T(), T(), 0", "T(0, 3), T(0, 3), 1"]

- op: nn_softmax
  args: &functional_arguments (Tensor input, int? dim=None, int _stacklevel=3, DType? dtype=None)
  doc: The `softmax` along `dim`. Without one, that is 0 for an input of 0, 1 or 3 dimensions, and otherwise 1.
  names: [nn.softmax]
  composite: nn_softmax_composite
  variants: []
  dtypes: [float]
  autocast: {accelerator: float32}
  numpy: softmax(input, implicit_dim(input, dim))
  samples: &implicit_dims ["T(3, 4)", "T(2, 3, 4)", "T(2, 3, 4), -1, 5", "T()"]

- op: nn_log_softmax
  args: *functional_arguments
  doc: The `log_softmax` along `dim`, which has the default that it has in `nn.functional.softmax`.
  names: [nn.log_softmax]
  composite: nn_log_softmax_composite
  variants: []
  dtypes: [float]
  autocast: {accelerator: float32}
  numpy: np.log(softmax(input, implicit_dim(input, dim)))
  samples: *implicit_dims

- op: softmin
  args: *functional_arguments
  doc: The `softmax` of the negated input.
  composite: softmin_composite
  variants: [nn]
  autocast: {accelerator: float32}
  device_samples: ["T(3, 4), 1"]

- op: gumbel_softmax
  args: (Tensor logits, Operand tau=1, bool hard=False, float eps=1e-10, int dim=-1)
  doc: >-
    Draws from the Gumbel-softmax distribution at the temperature `tau`. With `hard` the draw is one-hot, and has the
    gradient of the soft one. `eps` must keep its default.
  composite: gumbel_softmax_composite
  widen: true
  dtypes: [float]
  effects: {random: true}
  variants: [nn]
  autocast: {accelerator: float32}
  device_samples: ["T(3, 4)", "T(3, 4), 0.5, True"]

- op: nn_softsign
  args: (Tensor input)
  doc: Computes `input / (1 + abs(input))`.
  names: [nn.softsign]
  formula: input / (1 + abs(input))
  variants: []
  backward:
    input: grad / square(1 + abs(input))
  numpy: input / (1 + np.abs(input))

- op: glu
  args: (Tensor input, int dim=-1)
  doc: Multiplies the first half along `dim` by the `sigmoid` of the second.
  composite: glu_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  numpy: np.split(input, 2, dim)[0] * scipy.special.expit(np.split(input, 2, dim)[1])
  samples: ["T(3, 8)", "T(4, 3), 0", "T(2)", "T(0, 2)"]
