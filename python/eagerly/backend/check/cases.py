"""Chooses the calls that test an op. One that has a kernel gets every dtype and layout, and harder values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import eagerly
from eagerly import _C
from eagerly._samples.arrays import CATEGORY
from eagerly._samples.calls import LAYOUT_CHOICES, dtypes_of, elementwise_text, make_sample, texts_of
from eagerly.backend.check.comparison import REFUSALS, run_sample
from eagerly.backend.check.job import Job
from eagerly.codegen.model import Op, Type

BATCH = "all at once"  # stands for the text of a sample
_USUAL_DTYPES = ("bool", "int64", "bfloat16", "float32")


@dataclass(frozen=True)
class Case:
    op: Op
    text: str
    dtype: str
    layout: str
    device: str

    def command(self, job: Job) -> str:
        options = {"op": self.op.name, "sample": self.text, "dtype": self.dtype, "layout": self.layout}
        return replace(job, device=self.device).command(**options)


def _harder_texts(op: Op, dtype: str) -> list[str]:
    """For an elementwise kernel: many dimensions, many elements, and the values that careless code gets wrong."""
    required = [param.type for param in op.params if not param.has_default]
    texts = [elementwise_text(op, [(2, 3, 2, 2, 3, 2), (3, 1, 2, 1, 2)])]
    if dtype == ("float32" if "float" in op.dtypes else "int32"):
        texts.append(elementwise_text(op, [(347, 389), (389,)]))  # beyond a launch of 65,535 blocks, twice
    if dtype == "int64" and Type.OPERAND in required[1:]:
        texts += [elementwise_text(op, [(5,)], number_at=len(required) - 1, number=2**55 + 1).replace("T(", "large(")]
    if required == [Type.MASK, Type.OPERAND, Type.OPERAND]:
        texts.append("B(2, 1), extremes(-1), extremes(-1)")
    elif set(required) <= {Type.TENSOR, Type.OPERAND} and len(required) == 2:
        texts += ["extremes(-1, 1), extremes(-1)", "extremes(-1, 1), extremes(-1, zero=False)"]
        texts += ["large(9), large(9)"] if CATEGORY[dtype] == "int" and op.dtypes != ("float",) else []
    elif required == [Type.TENSOR]:
        texts += ["extremes(-1)", "made(lambda x: x * 1e-12, 9)"]
    return texts


class Cases:
    def __init__(self, job: Job, specs: Mapping[str, Op], kernels: Mapping[str, Sequence[str]]) -> None:
        self._job, self._specs, self._kernels = job, specs, kernels

    def is_thorough(self, op: Op) -> bool:
        return op.name in self._kernels or op.name in self._job.ops

    def _own(self, op: Op, is_thorough: bool) -> Iterator[Case]:
        job = self._job
        dtypes = [dtype for dtype in dtypes_of(op) if is_thorough or dtype in _USUAL_DTYPES]
        takes_tensors = any(param.type.holds_tensors for param in op.params)
        if is_thorough and not takes_tensors:
            dtypes = list(CATEGORY)  # for the samples that name `dtype`
        for dtype in [job.dtype] if job.dtype else dtypes:
            texts = [*texts_of(op, dtype), *op.device_samples]
            texts += _harder_texts(op, dtype) if op.elementwise and op.name in self._kernels else []
            texts += [BATCH] if dtype in self._kernels.get(f"_foreach_{op.name}", ()) else []
            for number, text in enumerate(texts if job.sample is None else [job.sample]):
                layouts: Sequence[str] = [job.layout or LAYOUT_CHOICES[number % len(LAYOUT_CHOICES)]]
                if not job.layout and takes_tensors and (is_thorough or text == BATCH):
                    layouts = LAYOUT_CHOICES
                yield from (Case(op, text, dtype, layout, job.device) for layout in layouts)

    @cached_property
    def _callers(self) -> dict[str, list[tuple[Op, str]]]:
        """For each kernel, the samples of other ops that reach it on the CPU, backward included."""
        callers: dict[str, list[tuple[Op, str]]] = {}
        _C.watch_backend("cpu", True, False)
        for op in self._specs.values():
            for text in (*op.samples, *op.device_samples) if "float32" in dtypes_of(op) else ():
                try:
                    routes = run_sample(make_sample(op, text, "float32"), "contiguous", "cpu", False).routes
                except REFUSALS:
                    routes = {}
                for kernel in routes | _C.take_route_counts():
                    callers.setdefault(kernel, []).append((op, text))
        _C.watch_backend("cpu", False, False)
        return callers

    def _on_first_device(self, op: Op) -> list[Case]:
        if op.derived:
            owners = [own for own in self._specs.values() if op.name.startswith(f"_{own.name.lstrip('_')}_grad_")]
            cases = self._own(max(owners, key=lambda owner: len(owner.name)), True)
            return [case for case in cases if case.dtype in ("float32", "float64")]
        own = list(self._own(op, self.is_thorough(op)))
        if own or not (op.shape and self.is_thorough(op)):
            return own
        return [
            Case(caller, text, dtype, layout, self._job.device)
            for caller, text in self._callers.get(op.name, ())
            for dtype in dtypes_of(caller)
            for layout in LAYOUT_CHOICES
        ]

    def of(self, op: Op) -> list[Case]:
        """Unless the job names one device, a few of a kernel's calls run on the last one too."""
        cases, kind = self._on_first_device(op), self._job.device
        last = eagerly.get_device_module(kind).device_count() - 1
        if op.name not in self._kernels or ":" in kind or last == 0:
            return cases
        return cases + [replace(case, device=f"{kind}:{last}") for case in cases[:: 1 + len(cases) // 20]]
