# The losses that ask for a margin between scores. `size_average` and `reduce` are older spellings of `reduction`.

- op: margin_ranking_loss
  args: &pair_arguments >-
    (Tensor input1, Tensor input2, Tensor target, float margin=0, bool? size_average=None, bool? reduce=None,
    str reduction="mean")
  doc: Asks `input1` to exceed `input2` by `margin` where `target` is 1, and the reverse where it is -1.
  composite: margin_ranking_loss_composite
  widen: true
  dtypes: [int, float]
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(np.maximum(margin - target * (1.0 * input1 - input2), 0), reduction)
  samples:
    - T(4), T(4), given([1, -1, -1, 1])
    - T(3, 4), T(1, 4), T(3, 4), 0.5, reduction='none'
    - T(), T(), T(), 9.0, reduction='sum'

- op: hinge_embedding_loss
  args: >-
    (Tensor input, Tensor target, float margin=1.0, bool? size_average=None, bool? reduce=None, str reduction="mean")
  doc: The distance `input` where `target` is 1, and what it lacks of `margin` where `target` is -1.
  composite: hinge_embedding_loss_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(np.where(target == 1, input, np.maximum(margin - input, 0)), reduction)
  samples: ["T(3, 4), given([1, -1, -1, 1])", "T(3, 2), given([1, -1]), 0.5, reduction='none'", "T(), given(-1), 3.0"]

- op: cosine_embedding_loss
  args: *pair_arguments
  doc: Asks for a cosine of 1 between rows where `target` is 1, and of at most `margin` where it is -1.
  composite: cosine_embedding_loss_composite
  widen: true
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(cosine_embedding(input1 * 1.0, input2 * 1.0, target, margin), reduction)
  samples:
    - T(4, 9), T(4, 9), given([1, -1, -1, 1])
    - T(4, 9), T(4, 9), given([-1, -1, 1, -1]), -0.25, reduction='none'
    - T(9), T(9), given(1)

- op: multi_margin_loss
  args: >-
    (Tensor input, Tensor target, int p=1, float margin=1.0, Tensor? weight=None, bool? size_average=None,
    bool? reduce=None, str reduction="mean")
  doc: Asks the score of the class in `target` to exceed each other one by `margin`. Shortfalls have the power `p`.
  composite: multi_margin_loss_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(multi_margin(input, target, p, margin, weight), reduction)
  samples:
    - T(6, 5), I(5, 6)
    - T(6, 5), I(5, 6), 2, 0.5, positive(5), reduction='none'
    - T(5), I(5), reduction='none'
    - T(0, 5), I(5, 0), reduction='sum'

- op: multilabel_margin_loss
  args: (Tensor input, Tensor target, bool? size_average=None, bool? reduce=None, str reduction="mean")
  doc: Asks the scores of the classes that a row of `target` lists before its first -1 to exceed each other one by 1.
  composite: multilabel_margin_loss_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(multilabel_margin(input, target), reduction)
  samples:
    - T(6, 5), I(5, 6, 5, low=-1)
    - T(3, 4), given([[3, 0, -1, 1], [-1, 2, 2, 2], [1, 1, 2, 1]]), reduction='none'
    - T(3), given([2, -1, 0]), reduction='none'
    - T(0, 5), I(5, 0, 5), reduction='sum'

- op: triplet_margin_loss
  args: >-
    (Tensor anchor, Tensor positive, Tensor negative, float margin=1.0, float p=2, float eps=1e-06, bool swap=False,
    bool? size_average=None, bool? reduce=None, str reduction="mean")
  doc: >-
    Asks `anchor` to be nearer to `positive` than to `negative` by `margin`, in `pairwise_distance`. With `swap`, the
    distance from `positive` to `negative` counts if it is the smaller.
  composite: triplet_margin_loss_composite
  widen: true
  dtypes: [int, float]
  variants: [nn]
  autocast: float32
  numpy: reduce_loss(triplet_margin(anchor, positive, negative, margin, p, eps, swap), reduction)
  samples:
    - T(6, 5), T(6, 5), T(6, 5)
    - T(6, 5), T(6, 5), T(1, 5), 0.5, 3, 0.125, True, reduction='none'
    - T(5), T(5), T(5), 4.0, 1

- op: ctc_loss
  args: >-
    (Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int blank=0, str reduction="mean",
    bool zero_infinity=False)
  doc: >-
    The connectionist temporal classification loss of log-probabilities by time, sequence and class. `targets` is padded
    rows, or their concatenation. A mean first divides each loss by its target's length. As in PyTorch, the gradient is
    right only once it has passed back through a `log_softmax`.
  composite: ctc_loss_composite
  widen: true
  dtypes: [float]
  variants: [nn]
  autocast: float32
  device_samples: ["T(6, 2, 4), I(4, 2, 2, low=1), (6, 5), (2, 1)"]

- op: ctc_loss_of_tensors
  args: >-
    (Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank=0, str reduction="mean",
    bool zero_infinity=False)
  doc: The `ctc_loss` for lengths that are given as tensors.
  names: [ctc_loss]
  composite: ctc_loss_of_tensors_composite
  dtypes: [float]
  variants: [nn]
  autocast: float32
  device_samples: ["T(6, 2, 4), I(4, 2, 2, low=1), given([6, 5]), given([2, 1])"]
