# The losses over classes. `size_average` and `reduce` are older spellings of `reduction`.

- op: cross_entropy
  args: >-
    (Tensor input, Tensor target, Tensor? weight=None, bool? size_average=None, int ignore_index=-100,
    bool? reduce=None, str reduction="mean", float label_smoothing=0.0)
  doc: >-
    The cross-entropy between logits, with classes along dimension 1 (0 for a vector), and `target`, which holds class
    indices or probabilities.
  composite: cross_entropy_composite
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: >-
    cross_entropy(input, target, weight, ignore_index, reduction_of(size_average, reduce, reduction), label_smoothing)
  samples:
    - T(6, 5), I(5, 6)
    - T(6, 5), I(5, 6), ignore_index=2, reduction='sum'
    - T(6, 5), I(5, 6), positive(5), ignore_index=1, label_smoothing=0.1
    - T(2, 4, 3), I(4, 2, 3), reduction='none'
    - T(5), I(5)
    - T(6, 5), I(5, 6), None, False, 2
    - T(3, 4), T(3, 4), positive(4), label_smoothing=0.2
    - T(0, 4), I(4, 0), reduction='sum'

- op: nll_loss
  args: >-
    (Tensor input, Tensor target, Tensor? weight=None, bool? size_average=None, int ignore_index=-100,
    bool? reduce=None, str reduction="mean")
  doc: The negative log-likelihood of the classes in `target`, given log-probabilities.
  composite: nll_loss_composite
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: nll_loss(input, target, weight, ignore_index, reduction_of(size_average, reduce, reduction))
  samples:
    - T(6, 5), I(5, 6)
    - T(6, 5), I(5, 6), positive(5), ignore_index=1
    - T(2, 4, 3), I(4, 2, 3), reduction='none'
    - T(5), I(5), reduction='sum'
    - T(6, 5), I(5, 6), None, True, 2, False
    - T(0, 4), I(4, 0), reduction='none'

- op: _nll_loss
  args: >-
    (Tensor input, Tensor target, Tensor? weight=None, int ignore_index=-100, str reduction="mean",
    float smoothing=0.0)
  doc: >-
    The `nll_loss` of int64 classes, with the share `smoothing` of each target's mass spread evenly over the classes.
    The weights have no gradient.
  shape: fused_nll_loss_shape
  composite: fused_nll_loss_composite
  dtypes: [float]
  backward:
    input: _nll_loss_backward(grad, input.shape, target, weight, ignore_index, reduction, smoothing)
  numpy: nll_loss(input, target, weight, ignore_index, reduction, smoothing)
  samples:
    - T(6, 37), I(37, 6), None, -100, 'mean', 0.25
    - T(6, 37), I(37, 6), positive(37), 1, 'none', 0.25
    - T(2, 3, 2, 5), I(3, 2, 2, 5), positive(3), 1, 'mean', 0.25
    - T(2, 3, 5), I(3, 2, 5), None, 1, 'none', 0.0
    - T(3), I(3), positive(3), -100, 'sum', 0.0
    - T(2, 3, 0), I(3, 2, 0), None, -100, 'sum', 0.25

- op: _nll_loss_backward
  args: >-
    (Tensor upstream, int[] size, Tensor target, Tensor? weight=None, int ignore_index=-100, str reduction="mean",
    float smoothing=0.0)
  doc: The gradient of `_nll_loss` for an input of this `size`. `upstream` has the shape of that op's result.
  shape: fused_nll_loss_backward_shape
  composite: fused_nll_loss_backward_composite
  dtypes: [float]
  numpy: nll_loss_backward(upstream, size, target, weight, ignore_index, reduction, smoothing)
  samples:
    - T(), (6, 3), I(3, 6), positive(3), 1, 'mean', 0.25
    - T(2, 5), (2, 3, 5), I(3, 2, 5), None, 1, 'none', 0.25
    - T(), (3,), I(3), None, -100, 'sum', 0.0
    - T(), (0, 3), I(3, 0), None, -100, 'sum', 0.0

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
