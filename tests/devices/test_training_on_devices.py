"""Averaging, clipping, scaling and optimizers take a device's multi-tensor kernels, and do without them too."""

import math

import numpy as np
import pytest
from test_python_backends import as_array, register

import eagerly
from eagerly import nn
from eagerly.nn.utils.clip_grad import clip_grad_norm_, clip_grad_value_
from eagerly.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

FUNCTIONS = {
    "lerp": lambda input, end, weight: input + (end - input) * weight,
    "mul": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "addcdiv": lambda input, numerator, denominator, value: input + value * numerator / denominator,
}


@pytest.fixture(scope="module")
def devices():
    """The names of a device with the kernels and of one without, and a list of (kernel, tensors) for each launch."""
    launched = []

    def kernel(name, function):
        def run(calls):
            launched.append((name, len(calls)))
            for call in calls:
                *arguments, result = (as_array(x) if isinstance(x, eagerly.backend.TensorView) else x for x in call)
                result[...] = function(*arguments)

        return run

    kernels = {f"_foreach_{name}": kernel(name, function) for name, function in FUNCTIONS.items()}
    return register(kernels=kernels), register(), launched


@pytest.fixture
def launches_of(devices, monkeypatch):
    """Checks that `work(device)` gives the expected values on both devices. Returns the launches."""
    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "allow")
    fused, plain, launched = devices

    def run(work, expected):
        launched.clear()
        results = [[tensor.tolist() for tensor in work(device)] for device in (fused, plain)]
        assert results[0] == results[1]
        np.testing.assert_allclose(results[0], expected, rtol=1e-6)
        return launched

    return run


def parameters(devices, value):
    """Each holds `value` and twice that, and so does its gradient."""
    made = nn.ParameterList(eagerly.tensor([value, 2.0 * value]).to(device) for device in devices)
    for param in made:
        param.grad = param.detach().clone()
    return made


@pytest.mark.parametrize(("multi_avg_fn", "mean"), [(None, 5.0), (get_ema_multi_avg_fn(0.75), 4.25)])
@pytest.mark.parametrize("place", ["device", "cpu", "both"])
def test_an_average_takes_one_launch_for_each_update(multi_avg_fn, mean, place, launches_of):
    def work(device):
        homes = {"device": [device] * 3, "cpu": ["cpu"] * 3, "both": [device, "cpu", device, device]}[place]
        average = AveragedModel(parameters(homes, 0), device if place == "cpu" else None, multi_avg_fn=multi_avg_fn)
        for value in 1, 5, 11 if multi_avg_fn else 9:
            average.update_parameters(parameters(homes, value))
        return average.parameters()

    assert launches_of(work, [[mean, 2 * mean]] * (3 + (place == "both"))) == [("lerp", 3)] * 2


def test_clipping_by_norm_scales_with_one_launch(launches_of):
    def work(device):
        params = parameters([device, "cpu", device, device, "cpu"], 200)
        assert clip_grad_norm_(params, 10).item() == pytest.approx(1000)
        return [param.grad for param in params]

    assert launches_of(work, [[2, 4]] * 5) == [("mul", 3)]


def test_clipping_by_value_takes_one_launch_for_each_side(launches_of):
    def work(device):
        params = parameters([device] * 3, -2)
        clip_grad_value_(params, 3)
        return [param.grad for param in params]

    assert launches_of(work, [[-2, -3]] * 3) == [("maximum", 3), ("minimum", 3)]


def test_a_scaled_step_unscales_and_moves_with_one_launch_each(launches_of):
    def work(device):
        params = parameters([device] * 3, 2)
        optimizer, scaler = eagerly.optim.Adagrad(params, lr=0.5), eagerly.amp.GradScaler(device, init_scale=4)
        for factor in math.inf, 1:
            optimizer.zero_grad()
            scaler.scale(sum(params).sum() * factor).backward()
            scaler.step(optimizer)
            scaler.update()
        assert scaler.get_scale() == 2
        return params

    assert launches_of(work, [[1.5, 3.5]] * 3) == [("mul", 3), ("mul", 3), ("addcdiv", 3)]
