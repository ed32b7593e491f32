# The losses that compare each element with its target. `size_average` and `reduce` are older spellings of `reduction`.

- op: _squared_error
  args: (Tensor input, Tensor target)
  doc: The square of each difference.
  formula: square(input - target)
  backward:
    input: grad * (2 * (input - target))
    target: grad * (2 * (target - input))
  numpy: (input - target) ** 2

- op: mse_loss
  args: &regression_arguments >-
    (Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction="mean",
    Tensor? weight=None)
  doc: The squared difference between `input` and `target`. A mean divides by the sum of any weights.
  composite: mse_loss_composite
  widen: true
  dtypes: [int, float]
  variants: [nn]
  autocast: float32
  numpy: weighted_loss((1.0 * input - target) ** 2, weight, reduction_of(size_average, reduce, reduction))
  samples: &regression_samples
    - T(3, 4), T(3, 4)
    - T(3), T(2, 3), reduction='none'
    - T(3, 4), T(3, 4), weight=positive(3, 4)
    - T(5), T(5), False
    - T(5), T(5), None, False, 'sum'
    - T(), T()
    - T(0), T(0), reduction='sum'

- op: _absolute_error
  args: (Tensor input, Tensor target)
  doc: The magnitude of each difference.
  formula: abs(input - target)
  backward:
    input: grad * sign(input - target)
    target: grad * sign(target - input)
  numpy: np.abs(input - target)

- op: l1_loss
  args: *regression_arguments
  doc: The absolute difference between `input` and `target`. A mean divides by the sum of any weights.
  composite: l1_loss_composite
  widen: true
  dtypes: [int, float]
  variants: [nn]
  autocast: float32
  numpy: weighted_loss(np.abs(1.0 * input - target), weight, reduction_of(size_average, reduce, reduction))
  samples: *regression_samples

- op: _huber_error
  args: (Tensor input, Tensor target, Scalar delta=1.5, Scalar scale=0.5)
  doc: Half the square of each difference up to `delta`, continued as a line; times `scale`.
  let:
    error: input - target
    slope: scale * where(error > delta, delta, where(error < -delta, -delta, error))
  formula: slope * where(abs(error) <= delta, 0.5 * error, error - copysign(0.5 * delta, error))
  backward:
    input: grad * slope
    target: -grad * slope
  numpy: scale * scipy.special.huber(delta, input - target)

- op: smooth_l1_loss
  args: >-
    (Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction="mean", float beta=1.0)
  doc: The absolute difference, with a parabola in place of its corner for differences below `beta`.
  composite: smooth_l1_loss_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: >-
    reduce_loss(scipy.special.huber(beta, input - target) / beta if beta else np.abs(input - target), reduction)
  samples:
    - T(3, 9), T(3, 9)
    - T(3, 9), T(9), reduction='none', beta=0.3
    - T(5), T(5), reduction='sum', beta=0.0
    - T(), T()

- op: huber_loss
  args: (Tensor input, Tensor target, str reduction="mean", float delta=1.0, Tensor? weight=None)
  doc: Half the squared difference up to `delta`, continued as a line. A mean divides by the count, even with weights.
  composite: huber_loss_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(scipy.special.huber(delta, input - target) * or_one(weight), reduction)
  samples: ["T(3, 9), T(3, 9)", "T(3, 9), T(9), 'none', 0.3", "T(5), T(5), 'mean', 2.0, positive(5)", "T(), T()"]

- op: _binary_surprisal
  args: (Tensor input, Tensor target)
  doc: The binary cross-entropy of each probability, with logarithms of at least -100. It is NaN outside [0, 1].
  let:
    log_yes: maximum(log(input), -100)
    log_no: maximum(log1p(-input), -100)
  formula: where((target < 0) | (target > 1), nan, (target - 1) * log_no - target * log_yes)
  backward:
    input: grad * (input - target) / maximum(input * (1 - input), 1e-12)
    target: grad * (log_no - log_yes)
  numpy: np.where((target < 0) | (target > 1), np.nan, binary_surprisal(input, target))
  domain: [0.1, 0.9]

- op: binary_cross_entropy
  args: >-
    (Tensor input, Tensor target, Tensor? weight=None, bool? size_average=None, bool? reduce=None,
    str reduction="mean")
  doc: The cross-entropy between two tensors of probabilities, with logarithms of at least -100.
  composite: binary_cross_entropy_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(binary_surprisal(input, target) * or_one(weight), reduction)
  samples:
    - T(3, 9), T(3, 9)
    - T(3, 4), T(3, 4), positive(4), reduction='none'
    - T(), T()
    - T(0), T(0), reduction='sum'
  domain: [0.1, 0.9]

- op: _logistic_surprisal
  args: (Tensor input, Tensor target, Operand pos_weight=1)
  doc: The binary cross-entropy of each logit, with the positive class weighted.
  let:
    yes: pos_weight * target
    no: 1 - target
  formula: where(input < 0, -yes, no) * input + (yes + no) * _softplus_excess(input)
  backward:
    input: grad * ((yes + no) * sigmoid(input) - yes)
    target: grad * ((1 - pos_weight) * logsigmoid(input) - input)
    pos_weight: -grad * target * logsigmoid(input)
  samples: ["T(3, 4), T(3, 4), T(4)"]

- op: binary_cross_entropy_with_logits
  args: >-
    (Tensor input, Tensor target, Tensor? weight=None, bool? size_average=None, bool? reduce=None,
    str reduction="mean", Tensor? pos_weight=None)
  doc: The `binary_cross_entropy` of `sigmoid(input)`, without overflow. `pos_weight` scales the positive class.
  composite: binary_cross_entropy_with_logits_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(logistic_surprisal(input, target, or_one(pos_weight)) * or_one(weight), reduction)
  samples:
    - T(3, 9), made(np.abs, 3, 9)
    - T(3, 4), T(3, 4), positive(3, 1), reduction='none', pos_weight=positive(4)
    - T(), T()
    - T(0), T(0), reduction='sum'
  domain: [-1, 1]

- op: multilabel_soft_margin_loss
  args: >-
    (Tensor input, Tensor target, Tensor? weight=None, bool? size_average=None, bool? reduce=None,
    str reduction="mean")
  doc: The binary cross-entropy of logits, averaged over the labels along the last dimension.
  composite: multilabel_soft_margin_loss_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: {accelerator: float32}
  numpy: reduce_loss((logistic_surprisal(input, target, 1) * or_one(weight)).mean(-1), reduction)
  samples: ["T(3, 4), T(3, 4)", "T(3, 4), T(3, 4), positive(4), reduction='none'", "T(5), T(5), reduction='sum'"]

- op: soft_margin_loss
  args: (Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction="mean")
  doc: The logistic loss `log(1 + exp(-target * input))`, for targets of 1 and -1.
  composite: soft_margin_loss_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(np.logaddexp(0, -target * input), reduction)
  samples: ["T(3, 4), T(3, 4)", "T(3, 4), T(4), reduction='none'", "T(), T()"]

- op: kl_div
  args: >-
    (Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction="mean",
    bool log_target=False)
  doc: >-
    The Kullback-Leibler divergence of `target` from the log-probabilities `input`. The reduction "batchmean" divides
    the sum by the first size.
  composite: kl_div_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: divergence(input, np.exp(target) if log_target else target, reduction)
  samples:
    - T(3, 4), T(3, 4), reduction='batchmean'
    - T(3, 4), T(4), reduction='none', log_target=True
    - T(5), T(5)
    - T(), T(), reduction='batchmean'
  domain: [0.1, 1]

- op: poisson_nll_loss
  args: >-
    (Tensor input, Tensor target, bool log_input=True, bool full=False, bool? size_average=None, float eps=1e-08,
    bool? reduce=None, str reduction="mean")
  doc: The negative log-likelihood of counts under Poisson rates. `full` adds Stirling's estimate of `log(target!)`.
  composite: poisson_nll_loss_composite
  widen: true
  dtypes: [int, float]
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(poisson_surprisal(input * 1.0, target * 1.0, log_input, full, eps), reduction)
  samples: ["T(3, 4), T(3, 4)", "T(3, 9), T(9), False, True, eps=0.25, reduction='none'", "T(), T(), full=True"]
  domain: [0.2, 3]

- op: gaussian_nll_loss
  args: (Tensor input, Tensor target, Operand var, bool full=False, float eps=1e-06, str reduction="mean")
  doc: >-
    The negative log-likelihood of `target` under normal distributions with means `input` and variances `var`, which
    may lack the last dimension. `full` adds the constant term.
  composite: gaussian_nll_loss_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: {accelerator: float32}
  numpy: reduce_loss(gaussian_surprisal(input, target, var, full), reduction)
  samples:
    - T(3, 4), T(3, 4), T(3, 4)
    - T(3, 4), T(3, 4), T(3), True, reduction='none'
    - T(3, 4), T(4), T(1, 4), reduction='sum'
    - T(5), T(5), 0.5
  domain: [0.5, 3]
