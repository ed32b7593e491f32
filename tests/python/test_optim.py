"""Optimizers. transcripts/optimizers.txt has the trajectories that must equal PyTorch's."""

import copy
import math
import pickle

import pytest

import eagerly
from eagerly import optim
from eagerly.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook, required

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
        (lambda p: optim.Adam([p], fused=True, foreach=True), RuntimeError, "fused"),
        (lambda p: optim.Adam([p], capturable=True), NotImplementedError, "capturable"),
        (lambda p: optim.SGD([{"params": p, "differentiable": True}]), NotImplementedError, "differentiable"),
        (lambda p: optim.SGD([p], lr=eagerly.ones(2)), ValueError, "1 element"),
        (lambda p: optim.SGD([("a", p), leaf(1.0)]), ValueError, "names"),
        (lambda p: optim.SGD([{"params": [("a", p)]}, {"params": leaf(1.0)}]), ValueError, "named"),
        (lambda p: optim.Optimizer([p], {"lr": required}), ValueError, "lr has no default"),
        (lambda p: optim.Optimizer([p], {}).step(), NotImplementedError, "step"),
        (lambda p: optim.RMSprop([p], alpha=2), ValueError, "alpha"),
        (lambda p: optim.Adadelta([p], rho=2), ValueError, "rho"),
        (lambda p: optim.Adagrad([p], lr_decay=-1), ValueError, "lr_decay"),
        (lambda p: optim.NAdam([p], momentum_decay=-1), ValueError, "momentum_decay"),
        (lambda p: optim.LBFGS([{"params": p}, {"params": leaf(1.0)}]), ValueError, "one parameter group"),
        (lambda p: optim.LBFGS([p], line_search_fn="armijo"), RuntimeError, "armijo"),
        (lambda p: optim.LBFGS([p]).step(), TypeError, "closure"),
        (lambda p: optim.LBFGS([p]).step(lambda: None), TypeError, "return the loss"),
    ],
)
def test_bad_arguments_are_named(make, error, cause):
    with pytest.raises(error, match=cause):
        make(leaf(1.0))


def test_state_of_another_kind_or_shape_is_rejected():
    p, q = leaf(1.0), leaf(1.0, 2.0)
    sgd, wider, adam = optim.SGD([p], momentum=0.5), optim.Adam([q]), optim.Adam([p])
    descend(sgd, p)
    descend(wider, q)
    with pytest.raises(ValueError, match="exp_avg"):
        adam.load_state_dict(sgd.state_dict())
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        adam.load_state_dict(wider.state_dict())
    assert not adam.state and "momentum" not in adam.param_groups[0]


def test_state_from_an_old_or_captured_run_loads():
    p = leaf(1.0)
    optimizer = optim.Adam([p])
    descend(optimizer, p)
    saved = optimizer.state_dict()
    saved["state"][0]["step"] = 7
    saved["param_groups"][0]["capturable"] = True
    del saved["param_groups"][0]["maximize"]
    optimizer.load_state_dict(saved)
    descend(optimizer, p)
    assert optimizer.state[p]["step"].item() == 8


class Halving:
    def step(self, closure=None, *, times=1):
        for group in self.param_groups:
            group["lr"] /= 2**times
        self.state["calls"] = self.state.get("calls", 0) + 1
        return super().step(closure)


class Mixed(Halving, optim.SGD):
    def __setstate__(self, state):
        super().__setstate__(state)
        self.was_restored = True


def test_step_hooks_run_once_and_in_order_around_an_override_that_calls_super():
    optimizer, calls = Mixed([leaf(1.0)], lr=1.0), []

    def note(name):
        return lambda owner, args, kwargs: calls.append((name, owner.param_groups[0]["lr"]))

    with (
        optimizer.register_step_post_hook(note("own post")),
        register_optimizer_step_post_hook(note("global post")),
        optimizer.register_step_pre_hook(note("own pre")),
        register_optimizer_step_pre_hook(note("global pre")),
        optimizer.register_step_pre_hook(lambda owner, args, kwargs: (args, kwargs | {"times": 2})),
    ):
        assert optimizer.step(lambda: 7) == 7
    optimizer.step()
    assert calls == [("global pre", 1.0), ("own pre", 1.0), ("own post", 0.25), ("global post", 0.25)]


def test_hooks_belong_to_one_optimizer_and_outlast_a_failed_step():
    first, second, calls = optim.SGD([leaf(1.0)]), optim.SGD([leaf(1.0)]), []
    first.register_step_pre_hook(lambda *call: calls.append(call))
    with pytest.raises(ZeroDivisionError), eagerly.no_grad():
        first.step(lambda: 1 / 0)
    second.step()
    first.step(closure=None)
    assert calls[1:] == [(first, (first,), {"closure": None})] and eagerly.is_grad_enabled()
    second.register_step_pre_hook(lambda *call: 1)
    with pytest.raises(RuntimeError, match="pre-hook must return"):
        second.step()


def test_state_dict_hooks_may_replace_the_dict():
    optimizer, calls = optim.SGD([leaf(1.0)], lr=0.5), []
    optimizer.register_state_dict_pre_hook(lambda owner: calls.append("second"))
    optimizer.register_state_dict_pre_hook(lambda owner: calls.append("first"), prepend=True)
    optimizer.register_state_dict_post_hook(lambda owner, saved: {"wrapped": saved})
    optimizer.register_load_state_dict_pre_hook(lambda owner, saved: saved.pop("wrapped"))
    optimizer.register_load_state_dict_post_hook(lambda owner: calls.append(owner.param_groups[0]["lr"]))
    saved = optimizer.state_dict()
    optimizer.param_groups[0]["lr"] = 9.0
    optimizer.load_state_dict(saved)
    assert calls == ["first", "second", 0.5] and list(saved) == ["wrapped"]


def test_pickling_and_loading_keep_a_subclass_s_own_state_and_end_in_setstate():
    first, second = Mixed([leaf(1.0)]), Mixed([leaf(1.0)])
    first.register_step_pre_hook(lambda *call: None)
    first.step()
    second.load_state_dict(first.state_dict())
    for optimizer in second, pickle.loads(pickle.dumps(first)):
        optimizer.step()
        assert optimizer.was_restored and optimizer.state["calls"] == 2


def test_the_line_search_backs_away_from_where_the_loss_is_undefined():
    p = leaf(3.0, dtype=eagerly.float64)
    optimizer = optim.LBFGS([p], lr=10, max_eval=100, line_search_fn="strong_wolfe")

    def closure():
        optimizer.zero_grad()
        loss = (p - p.log()).sum()
        loss.backward()
        return loss

    optimizer.step(closure)
    assert p.item() == pytest.approx(1.0, abs=1e-4)
