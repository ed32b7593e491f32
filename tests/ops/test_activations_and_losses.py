"""What the samples of the activations, losses and distances cannot say: random draws, errors, kinks and scale."""

import itertools
from math import inf, nan

import numpy as np
import pytest
import scipy.spatial.distance
import scipy.special
from arrays import assert_close, assert_same, to_numpy, to_tensor
from finite_differences import check_gradients, check_second_gradients, gradients

import eagerly
from eagerly.nn import functional as F


def test_rrelu_draws_its_slopes_only_in_training():
    eagerly.manual_seed(0)
    x = eagerly.tensor([-2.0, 2.0]).repeat(4000, 1).requires_grad_()
    assert F.rrelu(x, 0.25, 0.75).tolist() == [[-1, 2]] * 4000
    y = F.rrelu(x, 0.25, 0.75, training=True)
    y.sum().backward()
    slopes = to_numpy(x.grad)
    assert_close(to_numpy(y), slopes * to_numpy(x))
    assert (slopes[:, 1] == 1).all()
    assert_close(np.quantile(slopes[:, 0], [0, 0.25, 0.5, 1]), [0.25, 0.375, 0.5, 0.75], atol=0.02)


def test_hard_gumbel_draws_follow_the_softmax_and_have_the_soft_gradient():
    probabilities = np.array([0.1, 0.6, 0.3])
    logits = to_tensor(np.tile(np.log(probabilities), (8000, 1)), "float32").requires_grad_()
    draws = []
    for hard in (True, False):
        eagerly.manual_seed(0)
        draws.append(F.gumbel_softmax(logits, 0.5, hard))
    assert_close(to_numpy(draws[0]), np.eye(3)[to_numpy(draws[1]).argmax(1)])
    assert_close(to_numpy(draws[0]).mean(0), probabilities, atol=0.02)
    assert_same(*(gradients([draw], [logits])[0] for draw in draws))


def test_softmin_negates_after_converting():
    x = np.array([[0, 1, 3], [2, 2, 0]])
    result = F.softmin(to_tensor(x, "uint8"), 0, dtype=eagerly.float64)
    assert_close(to_numpy(result), scipy.special.softmax(-x, 0), 1e-15)
    assert_close(to_numpy(F.softmin(to_tensor(x, "float64"))), scipy.special.softmax(-x, 1), 1e-15)


@pytest.mark.parametrize(
    ("expression", "x", "expected"),
    [
        ("F.relu6(x)", [0, 3, 6], [0, 1, 0]),
        ("F.hardtanh(x)", [-1, 0, 1], [0, 1, 0]),
        ("F.hardswish(x)", [-3, 0, 3], [0, 0.5, 1]),
        ("F.elu(x, 2.0)", [-200, 0, 200], [0, 2, 1]),
        ("F.mish(x)", [-200, 0, 1e30], [0, 0.6, 1]),
        ("F.logsigmoid(x)", [-200, 0, 200], [1, 0.5, 0]),
        ("F.softshrink(x)", [-0.5, 0.5, 1], [0, 0, 1]),
        ("F.l1_loss(x, x.detach() * 0)", [0, -1], [0, -0.5]),
        ("F.binary_cross_entropy(x, tensor([0.0, 1.0, 1.0]), reduction='sum')", [0, 1, 0], [0, 0, -1e12]),
        ("F.binary_cross_entropy_with_logits(x, tensor([1.0, 0.0]))", [-200, 0], [-0.5, 0.25]),
        ("F.gaussian_nll_loss(tensor([0.0]), tensor([0.0]), x, eps=0.25)", [0], [2]),
        ("F.cosine_similarity(x, tensor([3.0, 4.0]), 0, 0.5)", [0, 0], [1.2, 1.6]),
        ("cdist(x[None], x[None].detach(), compute_mode='use_mm_for_euclid_dist')", [1, 2], [0, 0]),
        ("F.pdist(x[:, None])", [1, 1, 3], [-1, -1, 2]),
    ],
)
def test_gradients_at_kinks_and_extremes(expression, x, expected, kernels):
    for create_graph in (False, True):
        leaf = eagerly.tensor(x, dtype=eagerly.float32, requires_grad=True)
        result = eval(expression, {"x": leaf, "tensor": eagerly.tensor, "cdist": eagerly.cdist, "F": F})
        (grad,) = eagerly.autograd.grad(result.sum(), leaf, create_graph=create_graph)
        assert_close(to_numpy(grad), np.array(expected, float), 1e-6, 1e-30)


def test_binary_cross_entropies_stay_finite_and_accurate_at_the_ends(kernels):
    ends = eagerly.tensor([0.0, 1.0])
    assert F.binary_cross_entropy(ends, 1 - ends, reduction="none").tolist() == [100, 100]
    assert F.binary_cross_entropy(ends, ends).item() == 0
    logits = eagerly.tensor([-50.0, 1e4])
    assert F.binary_cross_entropy_with_logits(logits, ends * 0, reduction="none").tolist() == pytest.approx(
        [np.exp(-50), 1e4], rel=1e-6, abs=0
    )


@pytest.mark.parametrize("shape", [(700, 301), (3, 5, 101, 103), (40_000, 5)])
@pytest.mark.parametrize(("weighs", "smoothing"), list(itertools.product([False, True], [0.0, 0.2])))
def test_the_class_loss_kernels_match_the_composite_at_scale(shape, weighs, smoothing):
    generator = np.random.default_rng(0)
    x = to_tensor(generator.standard_normal(shape), "float64").requires_grad_()
    target = eagerly.from_numpy(generator.integers(0, shape[1], (shape[0], *shape[2:])))
    weight = to_tensor(generator.uniform(0.5, 2, shape[1]), "float64") if weighs else None

    def outcome(primitives_only):
        previous = eagerly._C.set_primitives_only(primitives_only)
        try:
            losses = [eagerly._C_ops._nll_loss(x, target, weight, 1, how, smoothing) for how in ("none", "mean")]
            return losses + [gradients([loss], [x])[0] for loss in losses]
        finally:
            eagerly._C.set_primitives_only(previous)

    for actual, expected in zip(outcome(False), outcome(True), strict=True):
        assert_same(actual, expected, 1e-11, 1e-14)


@pytest.mark.parametrize("channels", [5, 21, 80, 81])
def test_softmax_over_the_channels_of_images_whose_size_is_a_power_of_two(channels):
    x, upstream = np.random.default_rng(0).standard_normal((2, 2, channels, 16, 32))
    leaf, cotangent = to_tensor(x, "float64").requires_grad_(), to_tensor(upstream, "float64")
    p = scipy.special.softmax(x, 1)
    for result, value, slope in (
        (leaf.softmax(1), p, p * (upstream - (upstream * p).sum(1, keepdims=True))),
        (leaf.log_softmax(1), np.log(p), upstream - p * upstream.sum(1, keepdims=True)),
    ):
        assert_close(to_numpy(result), value, 1e-13)
        assert_close(to_numpy(gradients([result], [leaf], [cotangent])[0]), slope, 1e-12, 1e-13)


def test_class_weights_can_have_gradients(kernels):
    def loss(tensors):
        return [F.cross_entropy(tensors[0], eagerly.tensor([2, 0, 2, -100]), tensors[1], label_smoothing=0.1)]

    check_gradients(loss, [np.random.default_rng(0).standard_normal((4, 3)), np.array([0.5, 1, 2])])


def test_a_triplet_loss_takes_any_distance():
    anchor, positive, negative = eagerly.tensor([[0.0, 0.0], [2.0, 1.0], [3.0, -9.0]])[:, :, None]

    def loss(**options):
        return F.triplet_margin_with_distance_loss(anchor, positive, negative, margin=2.0, **options).tolist()

    assert loss(distance_function=lambda a, b: (a - b).abs().sum(1), reduction="none") == [1, 0]
    assert loss(swap=True) == pytest.approx(1.5, abs=1e-5)
    for options in ({"reduction": "all"}, {"margin": 0}):
        with pytest.raises(ValueError, match=next(iter(options))):
            F.triplet_margin_with_distance_loss(anchor, positive, negative, **options)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_distances_among_many_rows(p):
    a, b = np.random.default_rng(0).standard_normal((2, 150, 40))
    x, y = to_tensor(a, "float64"), to_tensor(b, "float64")
    assert_close(to_numpy(eagerly.cdist(x, y, p)), scipy.spatial.distance.cdist(a, b, "minkowski", p=p), 1e-13)
    assert_close(to_numpy(F.pdist(x, p)), scipy.spatial.distance.pdist(a, "minkowski", p=p), 1e-13)


NAMES = {
    "F": F,
    "nan": nan,
    "inf": inf,
    "cdist": eagerly.cdist,
    "x": eagerly.full((2, 3), 0.5),
    "y": eagerly.tensor([0, 2]),
    "ops": eagerly._C_ops,
}


@pytest.mark.parametrize(
    ("expression", "error", "cause"),
    [
        ("F.hardtanh(x, 1, -1)", ValueError, "min_val"),
        ("F.hardtanh(y, nan, 1)", RuntimeError, "NaN"),
        ("F.celu(x, 0)", RuntimeError, "alpha"),
        ("F.softshrink(x, -1)", RuntimeError, "lambda"),
        ("F.prelu(x, x[0, :2])", RuntimeError, "3 channels"),
        ("F.prelu(x[0], x[0, :0])", RuntimeError, "0 elements"),
        ("F.rrelu(x, 0.5, 0.25)", RuntimeError, "Lower bound"),
        ("F.glu(x)", RuntimeError, "even"),
        ("F.gumbel_softmax(x, eps=0.1)", ValueError, "eps"),
        ("F.l1_loss(x, x, reduction='batchmean')", ValueError, "reduction"),
        ("F.mse_loss(x, x, weight=x[0])", ValueError, "weight"),
        ("F.smooth_l1_loss(x, x, beta=-1)", RuntimeError, "beta"),
        ("F.huber_loss(x, x, delta=0)", RuntimeError, "delta"),
        ("F.binary_cross_entropy(x, x[0])", ValueError, "target"),
        ("F.binary_cross_entropy(x + 1, x)", RuntimeError, "input should be between 0 and 1"),
        ("F.binary_cross_entropy(x, -x, reduction='none')", RuntimeError, "target should be between 0 and 1"),
        ("F.binary_cross_entropy_with_logits(x[0], x[0], pos_weight=x)", RuntimeError, "pos_weight"),
        ("F.gaussian_nll_loss(x, x, -x)", ValueError, "negative"),
        ("F.gaussian_nll_loss(x, x, x[0])", ValueError, "incorrect size"),
        ("F.nll_loss(x, y + 1)", IndexError, "out of bounds"),
        ("F.cross_entropy(x, y - 1, x[0])", IndexError, "out of bounds"),
        ("ops._nll_loss_backward(x.sum(), (2, 2), y, None, -100, 'sum', 0.0)", IndexError, "out of bounds"),
        ("ops._nll_loss_backward(x.sum(), (2, -1), y, None, -100, 'sum', 0.0)", RuntimeError, "negative"),
        ("F.multi_margin_loss(x, y + 1)", RuntimeError, "out of range"),
        ("F.multilabel_margin_loss(x, x.long() - 2)", RuntimeError, "out of range"),
        ("F.triplet_margin_loss(x, x, x[0])", RuntimeError, "dimensions"),
        ("F.cosine_embedding_loss(x, x, x)", RuntimeError, "1-D target"),
        ("cdist(x, x.t())", RuntimeError, "columns"),
        ("cdist(x, x, compute_mode='fast')", ValueError, "compute_mode"),
        ("F.pdist(x, -1)", RuntimeError, "at least 0"),
        ("F.ctc_loss(x, y, [3], [2])", RuntimeError, "input_lengths"),
        ("F.ctc_loss(x, y, [2], [1])", RuntimeError, "sum"),
        ("F.ctc_loss(x, y, [2], [2], blank=3)", RuntimeError, "blank"),
        ("F.ctc_loss(x, y + 1, [2], [2])", RuntimeError, "out of bounds"),
    ],
)
def test_bad_arguments_raise(expression, error, cause):
    with pytest.raises(error, match=cause):
        eval(expression, dict(NAMES))


def enumerated_ctc_loss(log_probs, labels, blank):
    """Sums over every path that collapses to the labels."""
    steps, classes = log_probs.shape
    paths = [
        log_probs[range(steps), list(path)].sum()
        for path in itertools.product(range(classes), repeat=steps)
        if [label for label, _ in itertools.groupby(path) if label != blank] == labels
    ]
    return -scipy.special.logsumexp(paths) if paths else inf


@pytest.mark.parametrize("blank", [0, 3])
def test_ctc_loss_sums_over_every_alignment(blank, kernels):
    labels, steps = [[1, 2, 1], [2, 2], [], [1], [1, 1], []], [5, 4, 3, 1, 2, 0]
    log_probs = scipy.special.log_softmax(np.random.default_rng(0).standard_normal((5, 6, 4)), 2)
    expected = np.array([enumerated_ctc_loss(log_probs[: steps[i], i], labels[i], blank) for i in range(6)])
    assert np.isinf(expected).tolist() == [False] * 4 + [True, False]
    x, lengths = to_tensor(log_probs, "float64"), [len(row) for row in labels]
    padded = eagerly.tensor([row + [99] * (4 - len(row)) for row in labels])
    joined = eagerly.tensor([label for row in labels for label in row], dtype=eagerly.int32)

    assert_close(to_numpy(F.ctc_loss(x, padded, steps, lengths, blank, "none")), expected, 1e-13)
    mean = F.ctc_loss(x, joined, eagerly.tensor(steps), eagerly.tensor(lengths), blank, zero_infinity=True)
    assert mean.item() == pytest.approx(np.mean(np.nan_to_num(expected, posinf=0) / np.maximum(lengths, 1)), 1e-13)
    alone = eagerly._C_ops.ctc_loss_of_tensors(x[:, 0], joined[:3], *eagerly.tensor([5, 3]), blank, "none")
    assert_close(to_numpy(alone), expected[0], 1e-13)

    def of_logits(tensors):
        return [F.ctc_loss(tensors[0].log_softmax(2), padded, steps, lengths, blank, "none", True)]

    check_gradients(of_logits, [log_probs])
    check_second_gradients(of_logits, [log_probs])
