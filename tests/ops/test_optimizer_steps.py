"""The fused steps of the optimizers, as kernels and as composites, against their definitions in NumPy."""

import numpy as np
import pytest

import eagerly
from eagerly import _C_ops


def sgd(p, g, state, is_first, lr, momentum, dampening, decay, nesterov, maximize):
    (buffer,) = state
    g = (-g if maximize else g) + decay * p
    if buffer is not None:
        buffer = g if is_first else momentum * buffer + (1 - dampening) * g
        g = g + momentum * buffer if nesterov else buffer
    return p - lr * g, buffer


def adam(p, g, state, step, lr, beta1, beta2, eps, decay, decoupled, maximize):
    mean, square, peak = state
    g = (-g if maximize else g) + (0 if decoupled else decay * p)
    mean, square = beta1 * mean + (1 - beta1) * g, beta2 * square + (1 - beta2) * g * g
    peak = None if peak is None else np.maximum(peak, square)
    scale = np.sqrt((square if peak is None else peak) / (1 - beta2**step)) + eps
    return p * (1 - lr * decay * decoupled) - lr * mean / (1 - beta1**step) / scale, mean, square, peak


def rmsprop(p, g, state, lr, alpha, eps, decay, momentum, maximize):
    square, mean, buffer = state
    g = (-g if maximize else g) + decay * p
    square = alpha * square + (1 - alpha) * g * g
    mean = None if mean is None else alpha * mean + (1 - alpha) * g
    step = g / (np.sqrt(square - (0 if mean is None else mean * mean)) + eps)
    buffer = None if buffer is None else momentum * buffer + step
    return p - lr * (step if buffer is None else buffer), square, mean, buffer


SIGNED, POSITIVE = (-1, 1), (1, 2)
SMALL = (-0.5, 0.5)  # a mean whose square is well below the mean square, so that their difference is well conditioned
# The definition, the range of each list of state or None if it is not used, and the options.
STEPS = [
    (sgd, [None], (False, 0.1, 0.0, 0.0, 0.2, False, True)),
    (sgd, [SIGNED], (True, 0.1, 0.9, 0.3, 0.0, False, False)),
    (sgd, [SIGNED], (False, 0.1, 0.9, 0.3, 0.0, False, False)),
    (sgd, [SIGNED], (False, 0.1, 0.9, 0.0, 0.2, True, False)),
    (adam, [SIGNED, POSITIVE, None], (3, 0.1, 0.9, 0.99, 1e-2, 0.2, False, True)),
    (adam, [SIGNED, POSITIVE, POSITIVE], (1, 0.1, 0.2, 0.8, 1e-8, 0.2, True, False)),
    (rmsprop, [POSITIVE, None, None], (0.1, 0.9, 1e-2, 0.2, 0.0, True)),
    (rmsprop, [POSITIVE, SMALL, SIGNED], (0.1, 0.8, 1e-8, 0.0, 0.5, False)),
]
# Each gives the tensor for a position, from its list's number and values.
LAYOUTS = {
    "plain": lambda number, position, x: x,
    "transposed alike": lambda number, position, x: x.t().contiguous().t(),
    "gradient transposed": lambda number, position, x: x.t().contiguous().t() if number == 1 else x,
    "gaps": lambda number, position, x: eagerly.stack([x, x], -1)[..., 0],
    "two dtypes": lambda number, position, x: x.double() if position % 2 else x,
}
SHAPES = [(3, 5), (), (0, 2), (67,), (190, 211)]


@pytest.mark.parametrize(("definition", "ranges", "options"), STEPS)
@pytest.mark.parametrize("dtype", [eagerly.float32, eagerly.float64, eagerly.bfloat16, eagerly.float16], ids=str)
def test_each_step_follows_its_definition(definition, ranges, options, dtype, kernels):
    random = np.random.default_rng(0)
    for name, layout in [*LAYOUTS.items(), ("one kernel call", LAYOUTS["plain"])]:
        shapes = [shape for shape in SHAPES if 0 not in shape or name != "one kernel call"]
        lists = [
            [layout(n, i, eagerly.tensor(random.uniform(*span, shape)).to(dtype)) for i, shape in enumerate(shapes)]
            if span
            else []
            for n, span in enumerate([SIGNED, SIGNED, *ranges])
        ]
        before = [
            [tensors[i].double().numpy().copy() if tensors else None for tensors in lists] for i in range(len(shapes))
        ]
        getattr(_C_ops, f"_{definition.__name__}_step_")(*lists, *options)
        for i, (p, g, *state) in enumerate(before):
            new_p, *new_state = definition(p, g, state, *options)
            for tensors, expected in zip(lists, [new_p, g, *new_state], strict=True):
                if tensors:
                    # A 16-bit result is rounded once; the others collect a few roundings.
                    own = tensors[i].dtype
                    computed = eagerly.finfo(eagerly.promote_types(own, eagerly.float32)).eps
                    rtol, atol = eagerly.finfo(own).eps / 2 + 4 * computed, 8 * computed
                    np.testing.assert_allclose(tensors[i].double().numpy(), expected, rtol, atol, err_msg=name)


def descend(params, grads, buffers=()):
    _C_ops._sgd_step_(params, grads, buffers, False, 1.0, 1.0, 0.0, 0.0, False, False)


def test_parameters_that_share_memory_take_both_steps():
    base = eagerly.zeros(100_000)
    descend([base, base[1:]], [eagerly.ones(100_000), eagerly.ones(99_999)])
    assert (base[0].item(), set(base[1:].tolist())) == (-1, {-2})


def test_a_step_is_seen_by_a_graph_that_saved_the_parameter():
    p = eagerly.ones(2, requires_grad=True)
    loss = (p * p).sum()
    with pytest.raises(RuntimeError, match="no_grad"):
        descend([p], [eagerly.ones(2)])
    with eagerly.no_grad():
        descend([p], [eagerly.ones(2)])
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@pytest.mark.parametrize(
    ("grad", "buffers", "words"),
    [
        (eagerly.ones(3), [], r"grads\[1\] must be .* of the shape \[2\]"),
        (eagerly.ones(2).double(), [], "float64"),
        (eagerly.ones(2, device="meta"), [], "different devices"),
        (eagerly.ones(2), [eagerly.ones(2)], "'momentum_buffers' has 1 tensors"),
        (eagerly.ones(2), [eagerly.ones(2), eagerly.ones(1).expand(2)], "single memory location"),
    ],
)
def test_a_rejected_call_changes_nothing(grad, buffers, words):
    params = [eagerly.zeros(2), eagerly.zeros(2)]
    with pytest.raises(RuntimeError, match=words):
        descend(params, [eagerly.ones(2), grad], buffers)
    assert [p.tolist() for p in params] == [[0, 0]] * 2


def test_state_that_a_step_needs_cannot_be_left_out():
    one = [eagerly.ones(2)]
    with pytest.raises(RuntimeError, match="'exp_avg_sqs' has 0 tensors"):
        _C_ops._adam_step_(one, one, one, [], [], 1, 0.1, 0.9, 0.9, 0.1, 0.0, False, False)
    with pytest.raises(RuntimeError, match="count from 1"):
        _C_ops._adam_step_(one, one, one, one, [], 0, 0.1, 0.9, 0.9, 0.1, 0.0, False, False)
    with pytest.raises(RuntimeError, match="'square_avgs' has 0 tensors"):
        _C_ops._rmsprop_step_(one, one, [], [], [], 0.1, 0.9, 0.1, 0.0, 0.0, False)


def test_pieces_of_one_vector_take_the_kernel_even_if_some_are_empty():
    base, grads = eagerly.zeros(8), eagerly.ones(8)
    cuts = [slice(0, 5), slice(2, 2), slice(0, 0), slice(5, 8)]
    with eagerly.profiler.profile() as prof:
        descend([base[cut] for cut in cuts], [grads[cut] for cut in cuts])
    assert [event.decompositions for event in prof.events() if event.name == "_sgd_step_"] == [0]
    assert base.tolist() == [-1] * 8
