- op: cross_entropy
  args: >-
    (Tensor input, Tensor target, Tensor? weight=None, *, int ignore_index=-100, str reduction="mean",
    float label_smoothing=0.0)
  doc: >-
    The cross-entropy between logits, with classes along dimension 1 (0 for a vector), and `target`, which holds class
    indices or probabilities.
  composite: cross_entropy_composite
  dtypes: [float]
  variants: [nn]
  numpy: cross_entropy(input, target, weight, ignore_index, reduction, label_smoothing)
  samples:
    - T(6, 5), I(5, 6)
    - T(6, 5), I(5, 6), ignore_index=2, reduction='sum'
    - T(6, 5), I(5, 6), positive(5), ignore_index=1, label_smoothing=0.1
    - T(2, 4, 3), I(4, 2, 3), reduction='none'
    - T(5), I(5)
    - T(3, 4), T(3, 4), positive(4), label_smoothing=0.2
    - T(0, 4), I(4, 0), reduction='sum'

- op: nll_loss
  args: (Tensor input, Tensor target, Tensor? weight=None, *, int ignore_index=-100, str reduction="mean")
  doc: The negative log-likelihood of the classes in `target`, given log-probabilities.
  composite: nll_loss_composite
  dtypes: [float]
  variants: [nn]
  numpy: nll_loss(input, target, weight, ignore_index, reduction)
  samples:
    - T(6, 5), I(5, 6)
    - T(6, 5), I(5, 6), positive(5), ignore_index=1
    - T(2, 4, 3), I(4, 2, 3), reduction='none'
    - T(5), I(5), reduction='sum'
    - T(0, 4), I(4, 0), reduction='none'

- op: mse_loss
  args: (Tensor input, Tensor target, *, str reduction="mean")
  doc: The squared difference between `input` and `target`.
  composite: mse_loss_composite
  dtypes: [float]
  variants: [nn]
  numpy: reduce_loss((input - target) ** 2, reduction)
  samples: ["T(3, 4), T(3, 4)", "T(3), T(3), reduction='none'", "T(), T()", "T(0), T(0), reduction='sum'"]

- op: _cross_entropy
  args: (Tensor input, Tensor target, int ignore_index, str reduction)
  doc: >-
    The cross-entropy of a matrix of logits and a vector of int64 classes. Rows whose class is `ignore_index` give 0 and
    do not count toward a mean. Any other class out of range raises.
  shape: fused_cross_entropy_shape
  composite: nll_loss(log_softmax(input, 1), target, ignore_index=ignore_index, reduction=reduction)
  dtypes: [float]
  backward:
    input: _cross_entropy_backward(grad, input, target, ignore_index, reduction)
  numpy: cross_entropy(input, target, None, ignore_index, reduction, 0.0)
  samples:
    - T(6, 37), I(37, 6), -100, 'mean'
    - T(6, 3), I(3, 6), 1, 'mean'
    - T(6, 3), I(3, 6), 1, 'none'
    - T(0, 3), I(3, 0), -100, 'sum'

- op: _cross_entropy_backward
  args: (Tensor upstream, Tensor input, Tensor target, int ignore_index, str reduction)
  doc: The gradient of `_cross_entropy`. `upstream` has the shape of that op's result.
  shape: fused_cross_entropy_backward_shape
  composite: fused_cross_entropy_backward_composite
  dtypes: [float]
  numpy: cross_entropy_backward(upstream, input, target, ignore_index, reduction)
  samples:
    - T(), T(6, 37), I(37, 6), -100, 'mean'
    - T(), T(6, 3), I(3, 6), 1, 'sum'
    - T(6), T(6, 3), I(3, 6), 1, 'none'
    - T(), T(0, 3), I(3, 0), -100, 'sum'
