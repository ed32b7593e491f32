"""`utils.checkpoint`."""

import collections
import contextlib

import pytest

import eagerly
from eagerly.autograd import grad
from eagerly.utils.checkpoint import CheckpointError, checkpoint, checkpoint_sequential, set_checkpoint_early_stop

both_ways = pytest.mark.parametrize("reentrant", [True, False])


@pytest.fixture
def x():
    return eagerly.tensor([1.0, 2.0], requires_grad=True)


@both_ways
def test_gradients_reach_inputs_and_parameters(x, reentrant):
    weight = eagerly.tensor(3.0, requires_grad=True)
    y, label, constant = checkpoint(
        lambda a, n, b: ((a * weight) ** n * b, "label", b * 2), x, 2, eagerly.ones(2), use_reentrant=reentrant
    )
    y.sum().backward()
    assert (y.tolist(), label, constant.tolist()) == ([9, 36], "label", [2, 2])
    assert (x.grad.tolist(), weight.grad.item()) == ([18, 36], 30)


@both_ways
def test_intermediate_tensors_are_freed_and_stay_freed(x, reentrant, leaked):
    def deep(value):
        for _ in range(20):
            value = value.sin()
        return value

    y = checkpoint(deep, x, use_reentrant=reentrant, preserve_rng_state=False).sum()
    assert leaked()["storages"] == len([y])
    y.backward(retain_graph=True)
    assert leaked()["storages"] == len([y, x.grad])
    x.grad = y = None
    assert not leaked()


@both_ways
def test_one_segment_at_a_time_is_alive_in_backward(x, reentrant, leaked):
    counts = []

    def segment(value):
        for _ in range(10):
            counts.append(leaked().get("storages", 0))
            value = value.sin()
        return value

    y = x
    for _ in range(5):
        y = checkpoint(segment, y, use_reentrant=reentrant, preserve_rng_state=False)
    y.sum().backward(retain_graph=True)
    assert len(counts) == 100
    assert max(counts) < 2 * 10


@both_ways
def test_the_recomputation_draws_the_same_numbers_and_leaves_the_stream_alone(x, reentrant):
    def run(wrap):
        eagerly.manual_seed(0)
        x.grad = None
        y = wrap(lambda value: value * eagerly.rand(2)) * eagerly.rand(2)
        y.sum().backward()
        return x.grad.tolist(), eagerly.rand(1).item()

    plain = run(lambda function: function(x))
    assert run(lambda function: checkpoint(function, x, use_reentrant=reentrant)) == plain
    assert run(lambda function: checkpoint(function, x, use_reentrant=reentrant, preserve_rng_state=False)) != plain


@both_ways
def test_tensors_may_come_and_go_in_containers(x, reentrant):
    """With use_reentrant=True, PyTorch loses these gradients."""
    Pair = collections.namedtuple("Pair", "first second")

    def function(options):
        pair = options["pair"]
        assert pair.first is pair.second[0]
        return {"results": [pair.first * pair.second[0] * options["scale"]]}

    middle = x * 1
    returned = checkpoint(function, {"pair": Pair(middle, [middle]), "scale": 5}, use_reentrant=reentrant)
    returned["results"][0].sum().backward()
    assert x.grad.tolist() == [10, 20]


@both_ways
@pytest.mark.parametrize("inner_reentrant", [True, False])
def test_checkpoints_nest(x, reentrant, inner_reentrant):
    def outer(value):
        return checkpoint(lambda inner: inner * inner, value * value, use_reentrant=inner_reentrant) * value

    checkpoint(outer, x, use_reentrant=reentrant).sum().backward()
    assert x.grad.tolist() == [5, 80]


def test_an_outer_checkpoint_drops_the_inputs_of_an_inner_one(x, leaked):
    def outer(value):
        for _ in range(5):
            value = checkpoint(eagerly.sin, value, use_reentrant=False, preserve_rng_state=False)
        return value

    y = checkpoint(outer, x, use_reentrant=False, preserve_rng_state=False)
    assert leaked()["storages"] == len([y])


@both_ways
def test_a_write_to_an_input_is_noticed(x, reentrant):
    middle = x * 1
    y = checkpoint(lambda value: (value + 1).sin(), middle, use_reentrant=reentrant)
    middle.zero_()
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()


def test_a_write_to_a_saved_parameter_or_intermediate_is_noticed(x):
    """PyTorch computes a wrong gradient."""
    weight = eagerly.ones(2, requires_grad=True)
    y = checkpoint(lambda value: value * weight, x, use_reentrant=False)
    with eagerly.no_grad():
        weight.zero_()
    for result in (y, checkpoint(lambda value: value.exp().add_(1).sin(), x, use_reentrant=False)):
        with pytest.raises(RuntimeError, match="inplace"):
            result.sum().backward()


def test_keywords_second_derivatives_and_repeated_backward(x):
    y = checkpoint(lambda value, *, other: value * other * other, x, other=x * 1, use_reentrant=False)
    (first,) = grad(y.sum(), x, create_graph=True)
    assert grad(y.sum(), x, retain_graph=True)[0].tolist() == first.tolist() == [3, 12]
    assert grad(first.sum(), x)[0].tolist() == [6, 12]


def test_the_function_may_take_gradients_itself(x):
    def force(value):
        return grad((value**4).sum(), value, create_graph=True)[0].square()

    for early_stop in (True, False):
        y = checkpoint(force, x, use_reentrant=False, early_stop=early_stop)
        assert (y.tolist(), grad(y.sum(), x)[0].tolist()) == ([16, 1024], [96, 3072])


def test_recomputation_stops_at_the_last_saved_tensor_unless_told_not_to(x):
    def finished_runs(**options):
        runs = []
        checkpoint(lambda value: (value.sin(), runs.append(1))[0], x, use_reentrant=False, **options).sum().backward()
        return len(runs)

    assert (finished_runs(), finished_runs(early_stop=False)) == (1, 2)
    with set_checkpoint_early_stop(False):
        assert finished_runs() == 2


def test_each_run_has_its_context(x):
    events = []

    @contextlib.contextmanager
    def noted(name):
        events.append(name)
        yield
        events.append(f"end of {name}")

    y = checkpoint(eagerly.sin, x, use_reentrant=False, context_fn=lambda: (noted("forward"), noted("again")))
    y.sum().backward()
    assert events == ["forward", "end of forward", "again", "end of again"]


@pytest.mark.parametrize(
    ("second", "message"),
    [(lambda value: value[:1].sin().sin(), "different metadata"), (eagerly.sin, "different number")],
)
def test_a_recomputation_that_diverges_raises(x, second, message):
    runs = iter([lambda value: value.sin().sin(), second])
    y = checkpoint(lambda value: next(runs)(value), x, use_reentrant=False)
    with pytest.raises(CheckpointError, match=message):
        y.sum().backward()


def test_the_reentrant_way_refuses_what_it_cannot_do(x):
    def loss():
        return checkpoint(eagerly.sin, x, use_reentrant=True).sum()

    for attempt in (lambda: grad(loss(), x), lambda: loss().backward(inputs=[x])):
        with pytest.raises(RuntimeError, match="use_reentrant"):
            attempt()
    for options in ({"other": 1}, {"debug": True}, {"context_fn": print}):
        with pytest.raises(ValueError, match=r"keyword|use_reentrant"):
            checkpoint(eagerly.sin, x, use_reentrant=True, **options)
    with pytest.warns(UserWarning, match="None of the inputs"):
        checkpoint(eagerly.sin, x.detach(), use_reentrant=True)
    with pytest.warns(UserWarning, match="use_reentrant"):
        checkpoint(eagerly.sin, x)


def test_the_reentrant_way_refuses_to_drop_second_derivatives(x):
    """PyTorch drops them."""
    with pytest.raises(RuntimeError, match="create_graph"):
        checkpoint(eagerly.sin, x, use_reentrant=True).sum().backward(create_graph=True)


def test_checkpoint_as_a_decorator(x):
    @checkpoint(use_reentrant=False)
    def power(value, debug):
        return value**debug

    assert grad(power(x, debug=3).sum(), x)[0].tolist() == [3, 12]


@both_ways
def test_a_sequence_recomputes_all_segments_but_the_last(x, reentrant):
    calls = []
    steps = [lambda value, index=index: calls.append(index) or value * value for index in range(5)]
    checkpoint_sequential(steps, 2, x[:1], use_reentrant=reentrant).sum().backward()
    assert (x.grad.tolist(), calls) == ([32, 0], [0, 1, 2, 3, 4, 0, 1])


@both_ways
def test_layers_with_hidden_results_state_and_randomness_recompute_alike(reentrant):
    functional, x = eagerly.nn.functional, eagerly.randn(2, 3, 4, requires_grad=True)
    mean, variance = eagerly.zeros(3), eagerly.ones(3)

    def block(value):
        value = functional.batch_norm(value, mean, variance, training=True)
        value = functional.scaled_dot_product_attention(value, value, value, dropout_p=0.3, is_causal=True)
        return functional.dropout(functional.layer_norm(value, (4,))).sort().values.cumsum(-1)

    def gradient(function):
        eagerly.manual_seed(0)
        x.grad = None
        function(function(x)).square().sum().backward()
        return x.grad.flatten().tolist()

    assert gradient(lambda value: checkpoint(block, value, use_reentrant=reentrant)) == pytest.approx(
        gradient(block), rel=1e-4, abs=1e-4
    )


def test_a_sequential_module_can_be_cut_into_segments(x):
    model = eagerly.nn.Sequential(*[layer for _ in range(3) for layer in (eagerly.nn.Linear(2, 2), eagerly.nn.Tanh())])
    expected = grad(model(x).sum(), [x, *model.parameters()])
    found = grad(checkpoint_sequential(model, 3, x, use_reentrant=False).sum(), [x, *model.parameters()])
    assert [g.tolist() for g in found] == [g.tolist() for g in expected]
    with pytest.raises(ValueError, match=r"segments|zero"):
        checkpoint_sequential(model, 7, x, use_reentrant=False)
