"""Autocast, the profiler and the default device on an accelerator."""

import numpy as np
import pytest
from test_python_backends import as_array, register

import eagerly
from eagerly import bfloat16, float16, float32, nn
from eagerly.nn import functional as F
from eagerly.profiler import profile


@pytest.fixture(scope="module")
def name():
    return register(kernels={"exp": lambda input, result: np.copyto(as_array(result), np.exp(as_array(input)))})


@pytest.fixture
def device(name, monkeypatch):
    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "allow")
    return name


# As on CUDA, in PyTorch's "Autocast Op Reference".
RULES = {
    float16: "x @ x; F.linear(x, half); F.conv1d(x, x[..., None]); F.prelu(x, x[0]); half.relu(); half.mean()",
    float32: "half.softmax(0); half.sum(); half.cumsum(0); half.log(); half**2; F.layer_norm(half, (2,)); "
    "F.mse_loss(half, half); F.softplus(half); half.addcmul(half, x); half[0].dot(x[0]); x.relu()",
    eagerly.float64: "x.double() @ x.double(); half.sum(dtype=eagerly.float64)",
}


@pytest.mark.parametrize(("source", "dtype"), [(s, dtype) for dtype, text in RULES.items() for s in text.split("; ")])
def test_autocast_follows_the_rules_of_an_accelerator(device, source, dtype):
    x = eagerly.ones(2, 2, device=device)
    names = {"x": x, "half": x.half(), "F": F, "eagerly": eagerly}
    with eagerly.autocast(device):
        assert eval(source, names).dtype is dtype


def test_each_kind_of_device_has_its_own_autocast(device):
    here, there = eagerly.ones(2, 2), eagerly.ones(2, 2, device=device, requires_grad=True)
    with eagerly.autocast(device):
        alone = (here @ here).dtype
        with eagerly.autocast("cpu"):
            product = there @ there
            both = (here @ here).dtype, product.dtype, here.bfloat16().sum().dtype
    product.sum().backward()
    assert (alone, *both, there.grad.dtype) == (float32, bfloat16, float16, bfloat16, float32)
    assert there.grad.tolist() == [[4, 4], [4, 4]]


def test_the_profiler_counts_each_trip_through_the_cpu(device):
    x = eagerly.ones(3, device=device)
    with profile() as prof:
        x.lgamma().lgamma()
        x.exp()
        eagerly.ones(3).lgamma()
    totals = {total.key: total for total in prof.key_averages()}
    assert [(totals[key].count, totals[key].cpu_fallbacks) for key in ("lgamma", "exp")] == [(3, 2), (1, 0)]
    assert (totals["exp"].device_memory_usage, totals["exp"].cpu_memory_usage) == (12, 0)
    row = next(line for line in prof.key_averages().table().splitlines() if line.startswith("lgamma"))
    assert row.split()[-1] == "2"


@pytest.mark.parametrize("kind", ["SGD", "AdamW", "RMSprop"])
def test_a_program_trains_on_the_default_device_as_on_the_cpu(device, kind):
    def train(place):
        eagerly.manual_seed(0)
        with eagerly.device(place):
            layer, x = nn.LSTM(2, 2), eagerly.randn(2, 1, 2)
            optimizer = getattr(eagerly.optim, kind)(layer.parameters(), lr=0.01, weight_decay=0.5)
            for _ in range(2):
                layer(x)[0].sum().backward()
                optimizer.step()
        assert layer.weight_hh_l0.device.type == place
        return layer.cpu().state_dict()

    eagerly.testing.assert_close(train(device), train("cpu"))
