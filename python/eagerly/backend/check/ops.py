"""Runs an op's cases on a device, and gives the verdict."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from eagerly import _C
from eagerly._samples.calls import make_sample, texts_of
from eagerly.backend.check.cases import BATCH, Case, Cases
from eagerly.backend.check.comparison import Routes, check_call, run_batch, run_sample
from eagerly.backend.check.job import Finding, Job, describe
from eagerly.backend.check.tolerance import LOOSE, tolerance_of_kernel
from eagerly.codegen.model import Op

_UNINITIALISED = ("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided")
_ROUTES = ("decomposed", "native", "cpu")  # a dtype gets the last that any of its calls takes


def _route(op: Op, routes: Routes) -> str:
    if any(trips for _, _, trips, _ in routes.values()):
        return "cpu"
    return "native" if routes.get(op.name, (0,))[0] or (op.body and not op.primitive) else "decomposed"


class OpChecker:
    def __init__(self, job: Job, specs: Mapping[str, Op], announce: Callable[[str], None]) -> None:
        kind = _C.resolve_device(job.device).type
        self._job, self._announce, self._kernels = job, announce, _C.kernel_dtypes(kind)
        self._cases = Cases(job, specs, self._kernels)
        _C.watch_backend(kind, True, False)
        _C.guard_backend(kind, True)

    def _run(self, case: Case) -> Routes | None:
        op = case.op
        if case.text == BATCH:
            samples = [make_sample(op, text, case.dtype) for text in texts_of(op, case.dtype)]
            run = partial(run_batch, samples, case.layout)
        else:
            sample = make_sample(op, case.text, case.dtype)
            run = partial(run_sample, sample, case.layout, is_thorough=self._cases.is_thorough(op))
        tolerance = tolerance_of_kernel(op) if op.name in self._kernels else LOOSE
        return check_call(run, case.device, None if op.name in _UNINITIALISED else tolerance)

    def _fault(self, case: Case, finding: Finding) -> str:
        """Says what is wrong with a case, if anything."""
        _C.take_route_counts()
        cause = ""
        try:
            routes = self._run(case)
        except Exception as error:
            cause, routes = describe(error), {}
        finding.calls += routes is not None
        finding.refused += routes is None
        if routes and case.op.name == finding.name:
            routes_so_far = (_route(case.op, routes), finding.by_dtype.get(case.dtype, _ROUTES[0]))
            finding.by_dtype[case.dtype] = max(routes_so_far, key=_ROUTES.index)
        # By now the call's tensors are gone, which is when their margins are read.
        return "a kernel wrote past the end of a tensor" if _C.take_overrun_count() else cause

    def _kernels_of(self, case: Case) -> list[str]:
        """The kernels that a case launches on the device, forward or backward."""
        _C.take_route_counts()
        try:
            routes = run_sample(make_sample(case.op, case.text, case.dtype), case.layout, case.device, False).routes
        except Exception:
            routes = {}  # the counts up to the failure are still there
        _C.take_overrun_count()
        later = _C.take_route_counts()
        return sorted({name for counted in (routes, later) for name, (launches, *_) in counted.items() if launches})

    def check(self, op: Op) -> Finding:
        is_native = op.name in self._kernels or (op.body is not None and not op.primitive)
        finding = Finding(
            op.name, "native" if is_native else "cpu" if op.primitive or op.needs_kernel else "decomposed"
        )
        for case in self._cases.of(op):
            self._announce(command := case.command(self._job))
            if cause := self._fault(case, finding):
                finding.status, finding.cause, finding.command = "wrong", cause, command
                finding.kernels = self._kernels_of(case)
                return finding
        if finding.calls == 0 and (finding.refused or not op.name.startswith("_")):
            finding.status = "unchecked"
            finding.cause = "the CPU refuses every call, and so does the device" if finding.refused else "no samples"
        elif finding.by_dtype:
            finding.status = finding.by_dtype.get("float32") or list(finding.by_dtype.values())[-1]
        return finding
