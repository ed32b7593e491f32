"""Makes one call on the CPU and on a device, and compares everything that it leaves behind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import eagerly
from eagerly import _C, Tensor, _C_ops
from eagerly._samples.arrays import EPSILON, LAYOUTS, Array, dtype_name, to_numpy
from eagerly._samples.calls import Sample
from eagerly.backend.check.job import Mismatch
from eagerly.codegen.model import Type

Routes = dict[str, tuple[int, int, int, float]]  # launches, decompositions, trips to the CPU and seconds, by kernel

# In units of a dtype's epsilon, relative to 1 + |expected|: for one elementwise kernel, and for anything longer.
_TIGHT = {"float16": 1, "bfloat16": 1, "float32": 16, "float64": 16}
_LOOSE = {"float16": 4, "bfloat16": 4, "float32": 512, "float64": 8192}


def compare(what: str, actual: Tensor, expected: Tensor, is_tight: bool = False) -> None:
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        described = [f"{tuple(tensor.shape)} {dtype_name(tensor.dtype)}" for tensor in (actual, expected)]
        raise Mismatch(f"{what} is {described[0]}, but {described[1]} on the CPU")
    if expected.dtype is eagerly.bool:  # NumPy would take any byte but 0 for true
        actual, expected = actual.cpu().view(eagerly.uint8), expected.view(eagerly.uint8)
    got, wanted = to_numpy(actual), to_numpy(expected)
    differs = got != wanted
    if not differs.any():
        return
    if (dtype := dtype_name(expected.dtype)) in EPSILON:
        limit = (_TIGHT if is_tight else _LOOSE)[dtype] * EPSILON[dtype]
        with np.errstate(all="ignore"):
            error = np.abs(got.astype(np.float64) - wanted) / (1 + np.abs(wanted.astype(np.float64)))
        differs = differs & ~(error <= limit) & ~(np.isnan(got) & np.isnan(wanted))
    if differs.any():
        at = tuple(int(i) for i in np.argwhere(differs)[0])
        raise Mismatch(
            f"{what} differs in {int(differs.sum())} of {got.size} elements: at {list(at)} it is {got[at]}, "
            f"but {wanted[at]} on the CPU"
        )


@dataclass
class Outcome:
    """What a call left behind, each tensor under the words for it."""

    tensors: dict[str, Tensor] = field(default_factory=dict)
    gradients: dict[str, Tensor] = field(default_factory=dict)
    routes: Routes = field(default_factory=dict)  # of the call itself, without its backward


def _placed(sample: Sample, device: str) -> Sample:
    """The call with `device` as its device argument, if it has no tensor to say where it runs."""
    param = next((param for param in sample.op.params if param.type is Type.DEVICE), None)
    if param is None or (sample.arrays and sample.arguments[param.name] is None):
        return sample
    position = sample.op.params.index(param)
    if position < len(sample.args):
        return Sample(
            sample.op, sample.label, (*sample.args[:position], device, *sample.args[position + 1 :]), sample.kwargs
        )
    return Sample(sample.op, sample.label, sample.args, sample.kwargs | {param.name: device})


def _gradients(sample: Sample, layout: str, device: str) -> dict[str, Tensor]:
    tensors = [tensor for tensor, _ in sample.tensors_and_buffers(layout, device)]
    leaves = {
        f"the gradient of tensor {number}": tensor.requires_grad_()
        for number, (tensor, array) in enumerate(zip(tensors, sample.arrays, strict=True))
        if array.differentiable
    }
    if sample.op.effects.mutates:
        tensors[0] = tensors[0].clone()  # a leaf may not be overwritten
    eagerly.manual_seed(0)
    outputs = [result for result in sample.call(tensors) if result is not None and result.requires_grad]
    if not outputs:
        return {}
    weights = [eagerly.arange(y.numel()).cos().view(y.shape).to(y.dtype).to(y.device) for y in outputs]
    found = eagerly.autograd.grad(outputs, list(leaves.values()), weights, allow_unused=True)
    return {name: gradient for name, gradient in zip(leaves, found, strict=True) if gradient is not None}


def run_sample(sample: Sample, layout: str, device: str, is_thorough: bool) -> Outcome:
    sample, outcome = _placed(sample, device), Outcome()
    pairs = sample.tensors_and_buffers(layout, device)
    tensors = [tensor for tensor, _ in pairs]
    eagerly.manual_seed(0)
    results = [result for result in sample.call(tensors) if result is not None]
    outcome.routes = _C.take_route_counts()
    outcome.tensors |= {f"result {number}": result for number, result in enumerate(results)}
    if is_thorough and sample.op.elementwise and "out" in sample.op.variants:
        blank = Array(np.zeros(tuple(results[0].shape)), dtype_name(results[0].dtype))
        out, buffer = blank.tensor_and_buffer(layout if layout in LAYOUTS else "gaps", device)
        sample.call(tensors, out=out)
        outcome.tensors["the memory in and around out="] = buffer
    outcome.tensors |= {f"the memory in and around tensor {number}": pair[1] for number, pair in enumerate(pairs)}
    differentiated = {array.dtype for array in sample.arrays if array.differentiable}
    if sample.op.differentiable and differentiated in ({"float32"}, {"float64"}):
        try:
            outcome.gradients = _gradients(sample, layout, device)
        except NotImplementedError:
            outcome.gradients = {}  # an op may have none, but then it has none on the CPU either
    return outcome


def run_batch(samples: Sequence[Sample], layout: str, device: str) -> Outcome:
    """Makes the calls at once, with the _foreach_ forms of their op."""
    op, outcome = samples[0].op, Outcome()
    calls = [sample.with_arrays(t for t, _ in sample.tensors_and_buffers(layout, device)) for sample in samples]
    columns = [[call.arguments[param.name] for call in calls] for param in op.params]
    name = f"_foreach_{op.foreach_names[0]}"
    results = getattr(_C_ops, name)(*columns)
    outcome.routes = _C.take_route_counts()
    outcome.tensors |= {f"result {number} of {name}": result for number, result in enumerate(results)}
    fitting = [
        number
        for number, (first, result) in enumerate(zip(columns[0], results, strict=True))
        if isinstance(first, Tensor) and (first.shape, first.dtype) == (result.shape, result.dtype)
    ]
    if fitting:
        getattr(_C_ops, f"{name}_")(*([column[number] for number in fitting] for column in columns))
    outcome.tensors |= {f"tensor {number} after {name}_": columns[0][number] for number in fitting}
    return outcome


def check_call(run: Callable[[str], Outcome], device: str, is_tight: bool, compares_values: bool) -> Routes:
    """Raises unless the device does what the CPU does, be that to raise. Returns how the call ran."""
    expected: Any
    try:
        expected = run("cpu")
    except (RuntimeError, IndexError, ValueError) as refusal:
        try:
            run(device)
            _C.synchronize(device)
        except (RuntimeError, IndexError, ValueError, ArithmeticError):
            with suppress(RuntimeError):
                _C.synchronize(device)  # further queued work may have failed too
            return {}
        raise Mismatch(f"it gives a result, but the CPU raises: {refusal}") from None
    actual = run(device)
    for part in ("tensors", "gradients"):
        got, wanted = getattr(actual, part), getattr(expected, part)
        if got.keys() != wanted.keys():
            raise Mismatch(f"it lacks {', '.join(wanted.keys() - got.keys()) or 'nothing'}, unlike the CPU")
        for what, tensor in got.items():
            if tensor.device != _C.resolve_device(device):
                raise Mismatch(f"{what} is on {tensor.device}")
            compare(what, tensor, wanted[what] if compares_values else tensor.cpu(), is_tight and part == "tensors")
    return actual.routes
