"""A replay does what the function does."""

import dataclasses
import gc
import sys
import threading
import weakref
from collections import namedtuple

import numpy as np
import pytest
from replays import assert_replays, leaf, observed, ops_of

import eagerly
from eagerly import graph, nn
from eagerly.nn import functional as F
from eagerly.testing import assert_close
from eagerly.utils.checkpoint import checkpoint

EXACT = {"rtol": 0, "atol": 0}


def chain(x, w):
    return ((x @ w).tanh() * 2 + 1).sigmoid()


def test_parameters_are_read_anew_and_training_follows_the_module():
    def train(wrap):
        eagerly.manual_seed(0)
        model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU(inplace=True), nn.Dropout(), nn.Linear(8, 2))
        optimizer, x = eagerly.optim.Adam(model.parameters(), lr=0.1), eagerly.randn(16, 4)
        forward = wrap(model, x)
        for _ in range(5):
            optimizer.zero_grad()
            forward(x).square().mean().backward()
            optimizer.step()
        return model.state_dict()

    assert_close(train(graph.trace), train(lambda model, _: model), **EXACT)


def test_tracing_leaves_tensors_and_generators_as_they_were():
    total, generator, x = eagerly.zeros(3), eagerly.Generator().manual_seed(1), eagerly.ones(3)
    states = eagerly.get_rng_state(), generator.get_state()

    def function(x):
        total.add_(eagerly.rand(3) + eagerly.rand(3, generator=generator))
        return x[1:].mul_(2)

    traced = graph.trace(function, x)
    assert (total.tolist(), total._version, x.tolist()) == ([0, 0, 0], 0, [1, 1, 1])
    assert_close((eagerly.get_rng_state(), generator.get_state()), states)
    assert traced(x).tolist() == [2, 2] and x.tolist() == [1, 2, 2] and total.min() > 0


def test_each_replay_draws_fresh_random_numbers():
    traced = assert_replays(lambda x: F.dropout(x.exp(), 0.5) + eagerly.randn_like(x), leaf(50), **EXACT)
    assert not eagerly.equal(traced(leaf(50).detach().zero_()), traced(eagerly.zeros(50)))


def test_a_replay_calls_no_python_for_its_ops():
    def calls_in(steps):
        def function(x):
            for _ in range(steps):
                x = F.dropout((x * x + 1).log().sin(), 0.1)
            return x.sum()

        x, events = leaf(3), []
        traced = graph.trace(function, x)
        traced(x).backward()
        sys.setprofile(lambda *event: events.append(event))
        traced(x).backward()
        sys.setprofile(None)
        return len(events)

    assert calls_in(2) == calls_in(20)


Pair = namedtuple("Pair", "first second")


@dataclasses.dataclass
class Record:
    value: eagerly.Tensor
    label: str


def test_nested_inputs_and_outputs():
    def function(batch, scale):
        total = batch["pair"].first * scale + batch["rest"][0].value
        return {"pair": Pair(total, [total.exp(), None]), "record": Record(batch["pair"].second, "same"), "count": 2}

    batch = {"pair": Pair(leaf(3), leaf(2)), "rest": [Record(leaf(3), "given")]}
    result = assert_replays(function, batch, 2.0, **EXACT)(batch, 2.0)
    assert type(result["pair"]) is Pair and result["pair"].second[1] is None and result["count"] == 2
    assert result["record"].value is batch["pair"].second and result["record"].label == "same"


def write_to_a_slice(x):
    y = (x * x + 1).log() * 2
    y[1:] = 7
    return y.sin() * y.cos() + 1


def write_through_one_view_and_read_another(x):
    y = (x * 3 + 1).sin() + x
    top, flat = y[0], y.view(-1)
    before = (flat + 1) * 2 - 3
    top.mul_(2)
    return before + flat.exp() * flat


def accumulate_into_a_constant(x):
    total = eagerly.tensor([1.0, 2.0, 3.0])
    for row in x:
        total += row * 2
    return total


def private_writes(x):
    y = x * 2 + 1
    y += x
    return y.relu_().exp() * 3


def write_without_grad(x):
    y = (x * 2 + 1) * 3 + x
    with eagerly.no_grad():
        y.clamp_(max=0.5)
    return y * y


def reshape_in_place(x):
    y = (x * 2 + 1).sin() * x
    y.t_().unsqueeze_(0)
    return y * y.data


def use_out(x):
    y = eagerly.empty(3)
    eagerly.add(x.detach()[0], 1, out=y)
    return x * y


def index_and_mask(x):
    y = x[[1, 0]].clone()
    y[y > 0] = 1.5
    y[eagerly.tensor([0]), eagerly.tensor([2])] = x[0, :1]
    return y * eagerly.from_numpy(np.ones(3, np.float32)).add_(1)


def second_derivative(x):
    y = (x.sin() * x + 1).tanh() * 2
    (slope,) = eagerly.autograd.grad(y.sum(), x, create_graph=True)
    return slope * slope + y


def new_leaf(x):
    with eagerly.enable_grad():
        t = (x.detach() * 2).requires_grad_()
        (slope,) = eagerly.autograd.grad(((t * t + 1).log() * 3).sum(), t)
    return slope * x


def recomputed(x):
    def block(x):
        return F.dropout(x.sin() * 2 + 1, 0.3).exp()

    return checkpoint(block, x, use_reentrant=False) * 2


PROGRAMS = [
    *(write_to_a_slice, write_through_one_view_and_read_another, accumulate_into_a_constant, private_writes),
    *(write_without_grad, reshape_in_place, use_out, index_and_mask, second_derivative, new_leaf, recomputed),
]


@pytest.mark.parametrize("function", PROGRAMS)
def test_views_writes_and_gradients_within(function):
    assert_replays(function, leaf(2, 3))


@pytest.mark.parametrize("function", PROGRAMS)
@pytest.mark.parametrize("name", ["dead_code", "common_subexpressions", "constant_folding"])
def test_the_same_after_a_pass_on_both_graphs(function, name):
    assert_replays(function, leaf(2, 3), passes=[(name, "forward"), (name, "backward")])


def test_a_write_to_an_argument_reaches_its_history():
    def function(y):
        return y.mul_(3).sin() * 2 + 1

    def gradient(call):
        x = eagerly.tensor([1.0, 2.0], requires_grad=True)
        y = x * 1
        (call(y) + y).sum().backward()
        return x.grad

    assert_close(gradient(graph.trace(function, leaf(2) * 1)), gradient(function), **EXACT)


def test_outputs_that_share_memory_still_do():
    def function(x):
        y = (x * 2 + 1).sin() * 3
        return y, y[1:]

    x = leaf(3)
    whole, part = graph.trace(function, x)(x)
    part.mul_(0)
    whole.sum().backward()
    assert whole.tolist()[1:] == [0, 0] and x.grad.tolist()[1:] == [0, 0] and x.grad[0] != 0


def test_the_gradient_between_two_outputs():
    def function(x):
        hidden = (x * 2 + 1).sin() * 3
        return hidden, ((hidden * 5 + 1) * 2 + 1).sum()

    x = leaf(3)
    hidden, total = graph.trace(function, x)(x)
    assert eagerly.autograd.grad(total, hidden)[0].tolist() == [10, 10, 10]


def test_an_output_without_a_gradient_adds_nothing_and_each_may_have_a_backward():
    def function(a, b):
        return (a * 2 + 1) * 3, b.sqrt() * 2  # the second has an infinite slope

    a, b = leaf(2), eagerly.zeros(2, requires_grad=True)
    first, second = graph.trace(function, a, b)(a, b)
    first.sum().backward()
    assert a.grad.tolist() == [6, 6] and b.grad is None
    second.sum().backward()
    assert b.grad.isinf().all()


def test_second_derivatives_through_a_replay_whose_inputs_depend_on_one_another():
    traced = graph.trace(chain, leaf(3, 3) * 1, leaf(3, 3))

    def curvature(function):
        eagerly.manual_seed(0)
        w = leaf(3, 3)
        (slope,) = eagerly.autograd.grad(function(w.cos(), w).sum(), w, create_graph=True)
        return slope, eagerly.autograd.grad(slope.square().sum(), w)

    assert_close(curvature(traced), curvature(chain))


def test_saved_tensors_are_checked_and_freed_as_ever():
    x, w = leaf(2, 3), leaf(3, 3)
    traced = graph.trace(chain, x, w)
    total = traced(x, w).sum()
    total.backward(retain_graph=True)
    once = x.grad.clone()
    total.backward()
    assert_close(x.grad, 2 * once)
    with pytest.raises(RuntimeError, match="a second time"):
        total.backward()
    total = traced(x, w).sum()
    w.data.zero_(), w.detach().zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        total.backward()


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_a_replay_within_a_checkpoint(use_reentrant):
    x, w = leaf(2, 3), leaf(3, 3)
    checkpoint(graph.trace(chain, x, w), x, w, use_reentrant=use_reentrant).sum().backward()
    assert_close((x.grad, w.grad), eagerly.autograd.grad(chain(x, w).sum(), (x, w)), **EXACT)


def test_a_reentrant_checkpoint_replays_with_new_arguments_and_random_numbers():
    def function(x):
        return checkpoint(lambda y: F.dropout(y.sin(), 0.5), x * 2, use_reentrant=True)

    traced, x, results = graph.trace(function, leaf(8, 8)), (leaf(8, 8) + 1).detach().requires_grad_(), []
    for call in (traced, function):
        eagerly.manual_seed(7)
        x.grad, y = None, call(x)
        y.sum().backward()
        results.append((y, x.grad))
    assert_close(*results, **EXACT)


@pytest.mark.parametrize("product", [F.linear, eagerly.mm, eagerly.matmul])
def test_the_gradients_of_a_weight_used_in_a_loop(product):
    def function(x, w, b):
        for _ in range(6):
            x = (product(x, w) + b).tanh()
        return x

    assert_replays(function, leaf(9, 4).double(), leaf(4, 4).double(), leaf(4).double(), rtol=1e-12, atol=1e-12)


def test_buffers_are_freed_at_their_last_use():
    def function(x):
        for _ in range(20):
            x = (x + 1).flip(0)
        return x

    x = eagerly.zeros(1 << 16)
    traced, cpu = graph.trace(function, x), eagerly.get_device_module("cpu")
    cpu.reset_peak_memory_stats()
    before = cpu.memory_allocated()
    assert traced(x)[0] == 20 and x[0] == 0
    assert cpu.max_memory_allocated() - before <= 2 * x.nbytes


def test_nothing_outlives_a_traced_function(leaked):
    model = nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3), nn.Tanh(), nn.Dropout())
    model[4].register_forward_hook(lambda *_, model=model: None)
    model.traced = graph.trace(model, leaf(2, 3))
    model.traced(leaf(2, 3)).sum().backward()
    alive = weakref.ref(model)
    del model
    for _ in range(3):
        gc.collect()
    assert alive() is None and not leaked()


def test_tracing_on_meta():
    with eagerly.device("meta"):
        model, x = nn.TransformerEncoderLayer(8, 2, 16), eagerly.empty(5, 2, 8)
    traced = graph.trace(model, x)
    result = traced(x)
    result.sum().backward()
    assert result.is_meta and result.shape == (5, 2, 8) and model.linear1.weight.grad.shape == (16, 8)
    assert "_linear_weight_backward" in ops_of(traced.backward_graph)


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.TransformerEncoderLayer(8, 2, 16), (5, 2, 8)),
        (lambda: nn.LSTM(3, 4, 2, dropout=0.2), (5, 2, 3)),
        (lambda: nn.GRU(3, 4), (5, 2, 3)),
        (lambda: nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.ReLU(True), nn.MaxPool2d(2)), (2, 2, 6, 6)),
        (lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(3, 4)), (2, 3)),
    ],
)
def test_layers(make, shape):
    assert_replays(make(), leaf(*shape))


def test_autocast_around_and_within():
    def within(x, w):
        with eagerly.autocast("cpu"):
            y = chain(x, w)
        return y.float() @ w

    x, w = leaf(2, 3), leaf(3, 3)
    assert assert_replays(within, x, w, **EXACT)(x, w).dtype is eagerly.float32
    with eagerly.autocast("cpu"):
        assert assert_replays(chain, x, w, **EXACT)(x, w).dtype is eagerly.bfloat16


def test_a_traced_function_within_a_trace():
    inner = graph.trace(chain, leaf(2, 3), leaf(3, 3))
    assert_replays(lambda x, w: inner(x * 2, w) + graph.trace(eagerly.sin, x)(x), leaf(2, 3), leaf(3, 3), **EXACT)


def test_another_thread_is_not_traced():
    seen = []

    def function(x):
        thread = threading.Thread(target=lambda: seen.append(nn.ReLU()(eagerly.ones(1)).numpy().item()))
        thread.start()
        thread.join()
        return x + 1

    assert ops_of(graph.trace(function, leaf(2)).graph) == ["add"] and seen == [1]


def test_threads_share_a_traced_function():
    x, w = leaf(2, 3), leaf(3, 3)
    traced, expected = graph.trace(chain, x, w), observed(chain, (x, w))["outputs"][0]
    found = []

    def work():
        for _ in range(20):
            found.append(traced(x, w))
            found[-1].sum().backward()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert_close(found, [expected] * 80)
    assert_close(w.grad, 80 * eagerly.autograd.grad(chain(x, w).sum(), w)[0], rtol=1e-4, atol=1e-5)


def test_the_old_constructor():
    assert_replays(lambda x: eagerly.Tensor(x) + eagerly.Tensor([1, 2, 3]), leaf(3), **EXACT)


@pytest.mark.parametrize("was_enabled", [True, False])
def test_planning_leaves_the_collector_as_it_was(was_enabled):
    x = eagerly.ones(2, requires_grad=True)
    (gc.enable if was_enabled else gc.disable)()
    try:
        graph.trace(lambda t: t.exp().sin().cos().tanh().sum(), x)(x).backward()
        assert gc.isenabled() == was_enabled
    finally:
        gc.enable()
