"""Makes one call on the CPU and on a device, and compares everything that it leaves behind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

import eagerly
from eagerly import _C, Tensor, _C_ops
from eagerly._samples.arrays import LAYOUTS, Array, dtype_name
from eagerly._samples.calls import Sample
from eagerly.backend.check.job import Mismatch
from eagerly.backend.check.tolerance import LOOSE, Tolerance, compare
from eagerly.codegen.model import Type

Routes = dict[str, tuple[int, int, int, float]]  # launches, decompositions, trips to the CPU and seconds, by kernel

REFUSALS = (RuntimeError, IndexError, ValueError)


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


def _written_outputs(sample: Sample, layout: str, device: str, result: Tensor) -> dict[str, Tensor]:
    """The memory in and around an elementwise op's `out=`: a tensor of its own, and then each input that fits."""

    def inputs() -> list[tuple[Tensor, Tensor]]:
        return sample.tensors_and_buffers(layout, device)

    shape, dtype = tuple(result.shape), dtype_name(result.dtype)
    out, buffer = Array(np.zeros(shape), dtype).tensor_and_buffer(layout if layout in LAYOUTS else "gaps", device)
    sample.call([tensor for tensor, _ in inputs()], out=out)
    written = {"the memory in and around out=": buffer}
    if layout not in ("contiguous", "mixed"):
        return written
    fitting = [n for n, array in enumerate(sample.arrays) if (array.values.shape, array.dtype) == (shape, dtype)]
    for number in fitting:
        pairs = inputs()
        sample.call([tensor for tensor, _ in pairs], out=pairs[number][0])
        written[f"tensor {number}, when it is also out=,"] = pairs[number][1]
    if len(fitting) == len(sample.arrays) > 1:
        tensor, written["a tensor that is every operand and out="] = inputs()[-1]
        sample.call([tensor] * len(fitting), out=tensor)
    return written


def run_sample(sample: Sample, layout: str, device: str, is_thorough: bool) -> Outcome:
    sample, outcome = _placed(sample, device), Outcome()
    pairs = sample.tensors_and_buffers(layout, device)
    tensors = [tensor for tensor, _ in pairs]
    eagerly.manual_seed(0)
    results = [result for result in sample.call(tensors) if result is not None]
    outcome.routes = _C.take_route_counts()
    outcome.tensors |= {f"result {number}": result for number, result in enumerate(results)}
    if is_thorough and sample.op.elementwise and "out" in sample.op.variants:
        outcome.tensors |= _written_outputs(sample, layout, device, results[0])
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


def check_call(run: Callable[[str], Outcome], device: str, tolerance: Tolerance | None) -> Routes | None:
    """Raises unless the device does what the CPU does. Returns how the call ran, or None if both refuse it.

    Without a tolerance, only shapes and dtypes count.
    """
    try:
        expected = run("cpu")
    except REFUSALS as refusal:
        try:
            run(device)
            _C.synchronize(device)
        except (*REFUSALS, ArithmeticError):
            with suppress(RuntimeError):
                _C.synchronize(device)  # further queued work may have failed too
            return None
        raise Mismatch(f"it gives a result, but the CPU raises: {refusal}") from None
    actual = run(device)
    for part in ("tensors", "gradients"):
        got, wanted = getattr(actual, part), getattr(expected, part)
        if got.keys() != wanted.keys():
            raise Mismatch(f"it lacks {', '.join(wanted.keys() - got.keys()) or 'nothing'}, unlike the CPU")
        for what, tensor in got.items():
            if tensor.device != _C.resolve_device(device):
                raise Mismatch(f"{what} is on {tensor.device}")
            if tolerance is None and (tensor.shape, tensor.dtype) == (wanted[what].shape, wanted[what].dtype):
                continue
            compare(what, tensor, wanted[what], tolerance if tolerance and part == "tensors" else LOOSE)
    return actual.routes
