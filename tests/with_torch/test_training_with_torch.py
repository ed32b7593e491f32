"""Optimizers, schedulers, averaging, clipping and loss scaling, step by step beside PyTorch's."""

import inspect
import math
import warnings

import numpy as np
import pytest
import torch

import eagerly
from eagerly.nn.utils import clip_grad
from tests.python.training_runs import CASES, OPTIMIZERS, SCHEDULERS, STEPS, Run, scope

LIBRARIES = eagerly, torch


@pytest.fixture
def float64():
    """So that a wrong term cannot hide in rounding."""
    for lib in LIBRARIES:
        lib.set_default_dtype(lib.float64)
    yield
    for lib in LIBRARIES:
        lib.set_default_dtype(lib.float32)


def assert_same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-11, equal_nan=False)


def converted(value, lib):
    if isinstance(value, (eagerly.Tensor, torch.Tensor)):
        return lib.from_numpy(value.numpy().copy())
    if isinstance(value, dict):
        return type(value)({key: converted(item, lib) for key, item in value.items()})
    return type(value)(converted(item, lib) for item in value) if isinstance(value, (list, tuple)) else value


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_run_follows_pytorch_and_each_goes_on_from_the_other_s_state(case, float64):
    middle = STEPS // 2
    runs = [Run(lib, **case) for lib in LIBRARIES]
    assert_same(*(run.trace(stop=middle) for run in runs))
    swapped = [Run(lib, **case) for lib in LIBRARIES]
    for run, source in zip(swapped, reversed(runs), strict=True):
        run.load(converted(source.state_dicts(), run.lib))
    expected = runs[1].trace(start=middle)
    for run in runs[0], *swapped:
        assert_same(run.trace(start=middle), expected)


@pytest.mark.parametrize("optimizer", [text for text in OPTIMIZERS if text.endswith("()")])
def test_float32_follows_pytorch_with_the_same_keys(optimizer):
    runs = [Run(lib, optimizer) for lib in LIBRARIES]
    eagerly.testing.assert_close(*(eagerly.tensor(run.trace()) for run in runs))
    ours, theirs = (run.optimizer.state_dict() for run in runs)
    assert ours["param_groups"] == theirs["param_groups"]
    assert {n: list(state) for n, state in ours["state"].items()} == {
        n: list(state) for n, state in theirs["state"].items()
    }


def test_signatures_are_pytorch_s():
    def described(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    ours, theirs = scope(eagerly), scope(torch)
    for names, lib in zip((ours, theirs), LIBRARIES, strict=True):
        names["GradScaler"] = lib.amp.GradScaler
        names |= {name: getattr(lib.nn.utils, name) for name in clip_grad.__all__}
    for name in ours.keys() - {"math", "tensor", "_LRScheduler", "lr_scheduler", "swa_utils"}:
        assert described(ours[name]) == described(theirs[name]), name


PLAIN = [
    text
    for text in SCHEDULERS
    if text.split("(")[0] not in ("ReduceLROnPlateau", "SequentialLR", "ChainedScheduler", "Warmup", "Adam")
]


@pytest.mark.parametrize("scheduler", [text for text in PLAIN if "Restarts" not in text])
def test_last_epoch_resumes_as_in_pytorch(scheduler, float64):
    traces = []
    for lib in LIBRARIES:
        run = Run(lib, scheduler=scheduler)
        run.trace(stop=7)
        run.parts["scheduler"] = eval(scheduler[:-1] + ", last_epoch=6)", scope(lib) | {"o": run.optimizer})
        traces.append(run.trace(start=7, stop=15))
    assert_same(*traces)


@pytest.mark.parametrize("scheduler", [text for text in PLAIN if "SWALR" not in text])
def test_jumping_to_an_epoch_is_as_in_pytorch(scheduler, float64):
    rates = []
    for lib in LIBRARIES:
        run = Run(lib, scheduler=scheduler)
        run.advance(0)
        rates.append([])
        for epoch in [12, None, 3, 45, None, 0, *[2.5, 20.75, None, None] * ("Restarts" in scheduler)]:
            with warnings.catch_warnings(record=True):
                run.parts["scheduler"].step(epoch)
            rates[-1].append(run.parts["scheduler"].get_last_lr())
    assert_same(*rates)


@pytest.mark.parametrize("start", [[-1.2, 1.0, 0.5], [3.0, -2.0, 1.0]])
@pytest.mark.parametrize("lr", [0.01, 1, 100])
def test_lbfgs_tries_the_same_points_in_rosenbrock_s_valley(start, lr, float64):
    visits = []
    for lib in LIBRARIES:
        x = lib.tensor(start, requires_grad=True)
        optimizer = lib.optim.LBFGS([x], lr=lr, max_iter=8, max_eval=100, line_search_fn="strong_wolfe")
        visits.append([])

        def closure(x=x):
            x.grad = None
            visits[-1].append(x.tolist())
            loss = (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
            loss.backward()
            return loss.detach()

        optimizer.step(closure)
    assert_same(*visits)


def test_update_bn_gives_pytorch_s_statistics(float64):
    results = []
    for lib in LIBRARIES:
        model = lib.nn.Sequential(lib.nn.BatchNorm1d(3, momentum=0.3), lib.nn.Tanh(), lib.nn.BatchNorm1d(3))
        batches = [(lib.arange(12.0).reshape(4, 3) * scale).sin() for scale in (1, 2, 3)]
        model(batches[0] + 5)
        lib.optim.swa_utils.update_bn([batches[0], (batches[1], None), [batches[2]]], model.eval(), "cpu")
        assert not model.training and model[0].momentum == 0.3
        results.append([x for buffer in model.buffers() for x in buffer.flatten().tolist()])
    assert_same(*results)


@pytest.mark.parametrize(
    "call",
    [
        "clip_grad_norm_(params, 0.5)",
        "clip_grad_norm_(iter(params), 100, foreach=False)",
        "clip_grad_norm_(params[0], 0.5, 1, error_if_nonfinite=True)",
        "clip_grad_norm_(params, 0.1, 'inf')",
        "clip_grad_norm_(params, 0.1, 0)",
        "clip_grad_norm_(params[2:], 1)",
        "clip_grad_value_(params, 0.25)",
        "get_total_norm(params, 3)",
        "get_total_norm([param.float() for param in params], dtype=params[0].dtype)",
        "clip_grads_with_norm_(params, 1, get_total_norm(params))",
    ],
)
def test_clipping_is_pytorch_s(call, float64):
    results = []
    for lib in LIBRARIES:
        run = Run(lib)
        run.backward(1)
        params = list(run.model.parameters())
        names = {name: getattr(lib.nn.utils, name) for name in clip_grad.__all__}
        norm = eval(call, names | {"params": params})
        results.append([0 if norm is None else norm.item(), *params[0].grad.flatten().tolist(), params[1].grad.item()])
        assert norm is None or (norm.shape, norm.dtype, norm.requires_grad) == ((), lib.float64, False)
    assert_same(*results)


@pytest.mark.parametrize(
    "options",
    [{"growth_interval": 3}, {"init_scale": 1e38, "growth_factor": 1.7, "backoff_factor": 0.3, "growth_interval": 2}],
)
def test_a_scaler_follows_pytorch_through_overflows(options, float64):
    traces = []
    for lib in LIBRARIES:
        scaler = lib.amp.GradScaler("cpu", **options)
        params = [lib.tensor([1.0, -2.0], requires_grad=True) for _ in range(2)]
        optimizers = [lib.optim.SGD([param], lr=0.1) for param in params]
        traces.append([])
        for step in range(STEPS):
            faults = math.inf if step % 11 == 5 else 1, math.nan if step % 17 == 9 else 1
            losses = [
                (param - math.sin(step)).square().sum() * fault for param, fault in zip(params, faults, strict=True)
            ]
            lib.autograd.backward(scaler.scale(losses))
            scaler.unscale_(optimizers[0])
            for optimizer in optimizers:
                scaler.step(optimizer)
                optimizer.zero_grad()
            scaler.update(1000.0 if step == 40 else None)
            traces[-1].append([*params[0].tolist(), *params[1].tolist(), *scaler.state_dict().values()])
    assert_same(*traces)
