"""Autocast gives each op the dtype that it has in PyTorch."""

import warnings

import pytest
import torch

import eagerly
from eagerly._samples.calls import flattened, make_sample, texts_of
from eagerly._specs import all_ops

# PyTorch lowers one product within each of these, or treats its cases differently.
DIFFERENT = {
    "inner",
    "matrix_power",
    "affine_grid_generator",
    "cov",
    "corrcoef",
    "pinv",
    "pinv_rcond",
    "polar_decomposition",
    "pad",
}


def public_function(lib, op):
    homes = {"nn": lib.nn.functional, "linalg": lib.linalg, "special": lib.special, "function": lib}
    names = [name.split(".") for name in op.qualified_names]
    names += [(home, name) for name in op.public_names for home in ("nn", "function") if home in op.variants]
    return next((getattr(homes[home], name) for home, name in names if hasattr(homes[home], name)), None)


def result_dtypes(lib, sample, dtype):
    tensors = [lib.tensor(array.values.copy()).to(getattr(lib, array.dtype)) for array in sample.arrays]
    bound = sample.with_arrays(t.to(getattr(lib, dtype)) if t.is_floating_point() else t for t in tensors)
    with lib.autocast("cpu"):
        results = flattened([public_function(lib, sample.op)(*bound.args, **bound.kwargs)])
    return [str(result.dtype).rpartition(".")[2] for result in results if result is not None]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_every_op_has_pytorchs_dtype(dtype):
    compared, different = 0, {}
    for op in all_ops().values():
        texts = [*texts_of(op, "float32"), *op.device_samples] if "float" in op.dtypes else []
        if not texts or op.effects.mutates or op.name in DIFFERENT or public_function(torch, op) is None:
            continue
        sample = make_sample(op, texts[0], "float32")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                expected = result_dtypes(torch, sample, dtype)
        except (RuntimeError, TypeError, IndexError, ValueError):
            continue  # the sample uses our spelling, or a dtype that PyTorch has no kernel for
        compared += 1
        if (actual := result_dtypes(eagerly, sample, dtype)) != expected:
            different[op.name] = actual, expected
    assert different == {}
    assert compared > 350


def train(lib, dtype):
    nn = lib.nn
    model = nn.Sequential(
        *(nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.GELU(), nn.GroupNorm(2, 4), nn.Linear(6, 8), nn.LayerNorm(8)),
        *(nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True), nn.Flatten(), nn.Linear(32, 3)),
    )
    for number, weights in enumerate(model.parameters()):
        weights.data.copy_((lib.arange(weights.numel()) * (number + 1.5)).sin().view(weights.shape) / 2)
    with lib.autocast("cpu", dtype=getattr(lib, dtype)):
        logits = model((lib.arange(80) * 0.7).cos().view(5, 2, 8))
        loss = nn.functional.cross_entropy(logits, lib.arange(5) % 3)
    loss.backward()
    return [logits, loss, model[4].weight.grad, model[8].weight.grad]


@pytest.mark.parametrize(("dtype", "tolerance"), [("bfloat16", 2**-4), ("float16", 2**-7)])
def test_a_model_trains_as_in_pytorch(dtype, tolerance):
    for actual, expected in zip(train(eagerly, dtype), train(torch, dtype), strict=True):
        got = torch.from_dlpack(actual.detach())
        torch.testing.assert_close(got, expected.detach(), rtol=0, atol=tolerance * expected.abs().max().item())
