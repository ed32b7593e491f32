"""Runs an op's samples on a device. An op that has a kernel there gets every dtype and layout, and harder values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

from eagerly import _C
from eagerly._samples.arrays import CATEGORY
from eagerly._samples.calls import LAYOUT_CHOICES, dtypes_of, elementwise_text, make_sample, texts_of
from eagerly.backend.check.comparison import Routes, check_call, run_batch, run_sample
from eagerly.backend.check.job import Finding, Job, describe
from eagerly.codegen.model import Op, Type

_USUAL_DTYPES = ("bool", "int64", "bfloat16", "float32")
BATCH = "all at once"  # stands for the text of a sample


@dataclass(frozen=True)
class Case:
    op: Op
    text: str
    dtype: str
    layout: str

    @property
    def options(self) -> dict[str, str]:
        return {"op": self.op.name, "sample": self.text, "dtype": self.dtype, "layout": self.layout}


def _harder_texts(op: Op) -> list[str]:
    """A size that takes many blocks of any kernel, and every pair of extreme values."""
    required = [param.type for param in op.params if not param.has_default]
    texts = [elementwise_text(op, [(67, 131), (131,)])]
    if required == [Type.MASK, Type.OPERAND, Type.OPERAND]:
        texts.append("B(2, 1), extremes(-1), extremes(-1)")
    elif set(required) <= {Type.TENSOR, Type.OPERAND} and len(required) == 2:
        texts += ["extremes(-1, 1), extremes(-1)", "extremes(-1, 1), extremes(-1, zero=False)"]
    elif required == [Type.TENSOR]:
        texts.append("extremes(-1)")
    return texts


def _route(op: Op, routes: Routes) -> str:
    if any(trips for _, _, trips, _ in routes.values()):
        return "cpu"
    return "native" if routes.get(op.name, (0,))[0] or (op.body and not op.primitive) else "decomposed"


class OpChecker:
    def __init__(self, job: Job, specs: Mapping[str, Op], announce: Callable[[str], None]) -> None:
        self._job, self._specs, self._announce = job, specs, announce
        self._kind = _C.resolve_device(job.device).type
        self._kernels = _C.kernel_dtypes(self._kind)
        _C.watch_backend(self._kind, True, False)
        _C.guard_backend(self._kind, True)

    def _is_thorough(self, op: Op) -> bool:
        return op.name in self._kernels or op.name in self._job.ops

    def _own_cases(self, op: Op, is_thorough: bool) -> Iterator[Case]:
        job = self._job
        dtypes = [dtype for dtype in dtypes_of(op) if is_thorough or dtype in _USUAL_DTYPES]
        if not any(param.type.holds_tensors for param in op.params) and is_thorough:
            dtypes = list(CATEGORY)  # for the samples that name `dtype`
        for dtype in [job.dtype] if job.dtype else dtypes:
            texts = [*texts_of(op, dtype), *op.device_samples]
            texts += _harder_texts(op) if op.elementwise and op.name in self._kernels else []
            texts += [BATCH] if dtype in self._kernels.get(f"_foreach_{op.name}", ()) else []
            for number, text in enumerate(texts if job.sample is None else [job.sample]):
                layouts = (
                    LAYOUT_CHOICES if is_thorough or text == BATCH else [LAYOUT_CHOICES[number % len(LAYOUT_CHOICES)]]
                )
                yield from (Case(op, text, dtype, layout) for layout in ([job.layout] if job.layout else layouts))

    @cached_property
    def _callers(self) -> dict[str, list[tuple[Op, str]]]:
        """For each kernel, the samples of other ops that reach it on the CPU, backward included."""
        callers: dict[str, list[tuple[Op, str]]] = {}
        _C.watch_backend("cpu", True, False)
        for op in self._specs.values():
            for text in (*op.samples, *op.device_samples) if "float32" in dtypes_of(op) else ():
                try:
                    routes = run_sample(make_sample(op, text, "float32"), "contiguous", "cpu", False).routes
                except (RuntimeError, IndexError, ValueError):
                    routes = {}
                for kernel in routes | _C.take_route_counts():
                    callers.setdefault(kernel, []).append((op, text))
        _C.watch_backend("cpu", False, False)
        return callers

    def _cases(self, op: Op) -> list[Case]:
        if op.derived:
            owner = max(
                (o for o in self._specs.values() if op.name.startswith(f"_{o.name.lstrip('_')}_grad_")),
                key=lambda o: len(o.name),
            )
            return [case for case in self._own_cases(owner, True) if case.dtype in ("float32", "float64")]
        cases = list(self._own_cases(op, self._is_thorough(op)))
        if cases or not (op.shape and self._is_thorough(op)):
            return cases
        return [
            Case(caller, text, dtype, layout)
            for caller, text in self._callers.get(op.name, ())
            for dtype in dtypes_of(caller)
            for layout in LAYOUT_CHOICES
        ]

    def _run(self, case: Case) -> Routes:
        op = case.op
        if case.text == BATCH:
            samples = [make_sample(op, text, case.dtype) for text in texts_of(op, case.dtype)]
            run = partial(run_batch, samples, case.layout)
        else:
            run = partial(
                run_sample, make_sample(op, case.text, case.dtype), case.layout, is_thorough=self._is_thorough(op)
            )
        is_uninitialised = "empty" in op.name.split("_")
        return check_call(run, self._job.device, op.elementwise and op.name in self._kernels, not is_uninitialised)

    def _fault(self, case: Case, finding: Finding) -> str:
        """Says what is wrong with a case, if anything."""
        _C.take_route_counts()
        cause = ""
        try:
            routes = self._run(case)
            if routes and finding.by_dtype.get(case.dtype) != "cpu" and case.op.name == finding.name:
                route = _route(case.op, routes)
                finding.by_dtype[case.dtype] = (
                    route if route != "decomposed" else finding.by_dtype.get(case.dtype, route)
                )
        except Exception as error:
            cause = describe(error)
        # By now the call's tensors are gone, which is when their margins are read.
        return "a kernel wrote past the end of a tensor" if _C.take_overrun_count() else cause

    def _kernels_of(self, case: Case) -> list[str]:
        """The kernels that a case launches on the device, forward or backward."""
        routes: Routes = {}
        try:
            routes = run_sample(make_sample(case.op, case.text, case.dtype), case.layout, self._job.device, True).routes
        except Exception:
            routes = {}  # the counts up to the failure are still there
        _C.take_overrun_count()
        later = _C.take_route_counts()
        return sorted({name for counted in (routes, later) for name, (launches, *_) in counted.items() if launches})

    def check(self, op: Op) -> Finding:
        has_kernel = op.name in self._kernels or (op.body is not None and not op.primitive)
        status = "native" if has_kernel else "cpu" if op.primitive or op.needs_kernel else "decomposed"
        finding = Finding(op.name, status)
        for case in self._cases(op):
            command = self._job.command(**case.options)
            self._announce(command)
            finding.calls += 1
            if cause := self._fault(case, finding):
                finding.status, finding.cause, finding.command = "wrong", cause, command
                finding.kernels = self._kernels_of(case)
                return finding
        finding.status = finding.by_dtype.get("float32") or next(reversed(finding.by_dtype.values()), status)
        return finding
