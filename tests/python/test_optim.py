"""Optimizers. transcripts/optimizers.txt has the trajectories that must equal PyTorch's."""

import copy
import math

import pytest

import eagerly
from eagerly import optim

STATEFUL = [
    lambda params: optim.SGD(params, lr=0.1, momentum=0.9),
    lambda params: optim.Adam(params, lr=0.1),
    lambda params: optim.AdamW(params, lr=0.1, amsgrad=True),
]


def leaf(*values, dtype=eagerly.float32):
    return eagerly.tensor(values, dtype=dtype, requires_grad=True)


def descend(optimizer, param, steps=1):
    for _ in range(steps):
        optimizer.zero_grad()
        param.square().sum().backward()
        optimizer.step()


def test_each_group_has_its_own_options_which_may_change():
    a, b = leaf(8.0), leaf(8.0)
    optimizer = optim.SGD([a], lr=0.25)
    optimizer.add_param_group({"params": b, "lr": 0.5})
    (a + b).sum().backward()
    optimizer.step()
    optimizer.param_groups[0]["lr"] = 2.0
    optimizer.step()
    assert (a.item(), b.item()) == (5.75, 7.0)


def test_a_parameter_without_a_gradient_is_left_alone():
    used, unused = leaf(1.0), leaf(1.0)
    optimizer = optim.AdamW([used, unused], weight_decay=0.5)
    descend(optimizer, used)
    assert unused.item() == 1.0 and unused.grad is None
    assert list(optimizer.state_dict()["state"]) == [0]


def test_a_closure_records_even_under_no_grad_and_its_result_is_returned():
    p = leaf(3.0)

    def closure():
        loss = p.square().sum()
        loss.backward()
        return loss

    with eagerly.no_grad():
        assert optim.SGD([p], lr=0.5).step(closure).item() == 9.0
    assert p.item() == 0.0 and p.is_leaf


@pytest.mark.parametrize("make", STATEFUL)
def test_a_step_neither_changes_nor_keeps_the_gradient(make):
    p, q = leaf(1.0), leaf(1.0)
    optimizer, reference = make([p]), make([q])
    for _ in range(3):
        optimizer.zero_grad(set_to_none=False)
        expected = 2 * p.item()
        p.square().sum().backward()
        optimizer.step()
        assert p.grad.item() == expected
    descend(reference, q, steps=3)
    assert p.item() == q.item()


@pytest.mark.parametrize("make", STATEFUL)
def test_saved_state_resumes_the_run_and_is_shared_with_no_one(make):
    p = leaf(1.0, -2.0)
    first = make([p])
    descend(first, p, steps=2)
    saved, middle = first.state_dict(), p.tolist()
    descend(first, p, steps=3)
    for _ in range(2):
        q = leaf(*middle)
        second = make([q])
        second.param_groups[0]["lr"] = 123.0
        second.load_state_dict(saved)
        descend(second, q, steps=3)
        assert q.tolist() == p.tolist()


@pytest.mark.parametrize("make", STATEFUL)
def test_a_deep_copy_continues_the_same_run(make):
    p = leaf(1.0, -2.0)
    first = make([p])
    descend(first, p)
    q, second = copy.deepcopy((p, first))
    descend(first, p, steps=2)
    descend(second, q, steps=2)
    assert q.tolist() == p.tolist()


def test_loaded_state_takes_the_parameters_dtype_but_the_step_count_does_not():
    p, q = leaf(1.0), leaf(1.0, dtype=eagerly.bfloat16)
    first, second = optim.Adam([p]), optim.Adam([q])
    descend(first, p, steps=257)
    second.load_state_dict(first.state_dict())
    assert second.state[q]["exp_avg"].dtype == eagerly.bfloat16
    assert second.state[q]["step"].item() == 257


def test_a_rejected_state_dict_changes_nothing():
    optimizer = optim.SGD([leaf(1.0)], lr=0.5)
    with pytest.raises(ValueError, match=r"\[1\] parameters, but \[2\]"):
        optimizer.load_state_dict(optim.SGD([leaf(1.0), leaf(1.0)]).state_dict())
    with pytest.raises(ValueError, match="lr"):
        optimizer.load_state_dict({"state": {}, "param_groups": [{"params": [0], "lr": -1}]})
    assert optimizer.param_groups[0]["lr"] == 0.5


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda p: optim.SGD(p), TypeError, "iterable"),
        (lambda p: optim.SGD({p}), TypeError, "ordered"),
        (lambda p: optim.SGD([]), ValueError, "empty"),
        (lambda p: optim.SGD([1.0]), TypeError, "float"),
        (lambda p: optim.SGD([p * 2]), ValueError, "leaf"),
        (lambda p: optim.SGD([{"params": p}, {"params": p}]), ValueError, "twice"),
        (lambda p: optim.SGD([{"params": p, "momentum": -1}]), ValueError, "momentum"),
        (lambda p: optim.SGD([p], lr=math.nan), ValueError, "lr"),
        (lambda p: optim.SGD([p], nesterov=True), ValueError, "nesterov"),
        (lambda p: optim.Adam([p], betas=(0.9, 1.0)), ValueError, "betas"),
        (lambda p: optim.Adam([p], eps=-1), ValueError, "eps"),
        (lambda p: optim.AdamW([p], weight_decay=-1), ValueError, "weight_decay"),
        (lambda p: optim.Adam([p], fused=True), TypeError, "fused"),
    ],
)
def test_bad_arguments_are_named(make, error, cause):
    with pytest.raises(error, match=cause):
        make(leaf(1.0))


def test_repr_lists_each_groups_options():
    text = repr(optim.SGD([{"params": leaf(1.0)}, {"params": leaf(1.0), "lr": 0.5}], lr=0.25))
    assert text.startswith("SGD (\nParameter Group 0\n    dampening: 0\n    lr: 0.25\n")
    assert "\n\nParameter Group 1\n    dampening: 0\n    lr: 0.5\n" in text
