"""Runs one entry's samples and error inputs through both libraries."""

import functools
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

import eagerly
from tools.parity import database
from tools.parity.comparison import difference
from tools.parity.ties import adopt_our_ties
from tools.parity.translation import copy_into, is_out_of_scope, leaves, our_function, snapshot, tensors_in
from tools.parity.verdicts import Finding, Outcome, Verdict, describe_error, judge_refusal, verdict_of_error

_UNINITIALISED = re.compile(r"empty|resize_")
# Their vectors are defined up to sign, so values are compared after the sample's own function has removed it.
_SIGN_FREE = {"svd", "linalg.svd", "linalg.eigh"}


@dataclass
class _Call:
    """A finished call in one library, on its own copy of a sample."""

    library: Any
    args: Any
    kwargs: dict[str, Any]
    result: Any
    process: Callable[[Any], Any]

    @functools.cached_property
    def processed(self) -> Any:
        return self.process(self.result)

    def differentiable_outputs(self) -> list[Any]:
        return [output for output in tensors_in(self.processed) if output.requires_grad]

    def gradients(self, cotangents: list[torch.Tensor], widen: bool = False) -> Any:
        inputs = [input for input in tensors_in((self.args, self.kwargs)) if input.requires_grad]
        seeds = copy_into(self.library, cotangents, widen)
        found = self.library.autograd.grad(self.differentiable_outputs(), inputs, seeds, allow_unused=True)
        pairs = zip(inputs, found, strict=True)
        return snapshot([self.library.zeros_like(input) if grad is None else grad for input, grad in pairs])


def _arguments(sample: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return (sample.input, *sample.args), sample.kwargs


def _describe(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        dtype = str(value.dtype).removeprefix("torch.")
        strided = value.layout is torch.strided and not value.is_contiguous()
        notes = (f" strides {value.stride()}" if strided else "") + (" grad" if value.requires_grad else "")
        small = max(value.numel(), value.ndim) <= 3 and value.layout is torch.strided and not value.is_meta
        return f"<{dtype}{list(value.shape)}{notes}{f' = {value.tolist()}' if small and value.numel() else ''}>"
    if type(value) in (list, tuple):
        return ("[{}]" if isinstance(value, list) else "({})").format(", ".join(map(_describe, value)))
    return repr(value)


def _describe_sample(sample: Any) -> str:
    args, kwargs = _arguments(sample)
    return ", ".join([*map(_describe, args), *(f"{key}={_describe(value)}" for key, value in kwargs.items())])


def _or_none(function: Callable[[], Any]) -> Callable[[], Any]:
    """`function`, called at most once, and giving None where PyTorch cannot compute it."""

    @functools.cache
    def attempt() -> Any:
        try:
            return function()
        except Exception:
            return None

    return attempt


class _Trial:
    def __init__(self, entry: Any, function: Callable[..., Any], outcome: Outcome) -> None:
        self._entry, self._function, self._outcome = entry, function, outcome
        self._tolerances = database.tolerances(entry)

    def _call_theirs(self, sample: Any, widen: bool = False) -> _Call:
        args, kwargs = copy_into(torch, _arguments(sample), widen)
        torch.set_default_dtype(torch.float64 if widen else torch.float32)
        try:
            return _Call(torch, args, kwargs, self._entry.op(*args, **kwargs), sample.output_process_fn_grad)
        finally:
            torch.set_default_dtype(torch.float32)

    def _call_ours(self, sample: Any) -> _Call:
        args, kwargs = copy_into(eagerly, _arguments(sample))
        result = self._function(*args, **kwargs)
        if result is NotImplemented:
            raise TypeError("the operator returned NotImplemented")
        return _Call(eagerly, args, kwargs, result, our_function(sample.output_process_fn_grad))

    def run_sample(self, sample: Any) -> Finding | None:
        state = torch.get_rng_state()
        try:
            theirs = self._call_theirs(sample)
        except Exception:
            self._outcome.refused += 1
            return None
        repeatable = (
            torch.equal(state, torch.get_rng_state())
            and not _UNINITIALISED.search(self._entry.name)
            and not any(isinstance(leaf, torch.Generator) for leaf in leaves(sample.kwargs))
        )
        self._outcome.samples += 1
        self._outcome.unrepeatable += not repeatable
        try:
            cause = self._compare(sample, self._call_ours(sample), theirs, repeatable)
        except Exception as error:
            return Finding(verdict_of_error(error), describe_error(error))
        return None if cause is None else Finding(Verdict.WRONG, cause)

    def _compare(self, sample: Any, ours: _Call, theirs: _Call, repeatable: bool) -> str | None:
        name = self._entry.name
        theirs.result = adopt_our_ties(name, theirs.args, theirs.kwargs, theirs.result, ours.result)
        exact = _or_none(lambda: self._call_theirs(sample, widen=True))

        def compare(what: str, part: Callable[[_Call], Any], by_value: bool = repeatable) -> str | None:
            return difference(
                what,
                snapshot(part(ours)),
                snapshot(part(theirs)),
                by_value=by_value,
                tolerances=self._tolerances,
                exact=_or_none(lambda: snapshot(part(exact()))),
            )

        cause = compare("result", lambda call: call.result, repeatable and name not in _SIGN_FREE)
        if name in _SIGN_FREE:
            cause = cause or compare("result without signs", lambda call: call.processed)
        cause = cause or compare("tensor arguments afterwards", lambda call: tensors_in((call.args, call.kwargs)))
        outputs = theirs.differentiable_outputs() if self._entry.supports_autograd else []
        if cause or not outputs:
            return cause
        generator = torch.Generator().manual_seed(self._outcome.samples)
        cotangents = [torch.randn(output.shape, generator=generator).to(output.dtype) for output in outputs]
        expected = _or_none(lambda: theirs.gradients(cotangents))()
        if expected is None:
            return None
        self._outcome.gradients += 1
        return difference(
            "gradients",
            ours.gradients(cotangents),
            expected,
            by_value=repeatable,
            tolerances=self._tolerances,
            exact=_or_none(lambda: exact().gradients(cotangents, widen=True)),
        )

    def run_error_input(self, case: Any) -> Finding | None:
        sample, raised = case.sample_input, None
        if _or_none(lambda: self._call_theirs(sample))() is not None:
            return None  # a few that the database lists are accepted by PyTorch too
        self._outcome.error_inputs += 1
        try:
            self._call_ours(sample)
        except Exception as error:
            raised = error
        finding = judge_refusal(case.error_type, raised, is_out_of_scope(_arguments(sample)))
        return finding and replace(finding, cause=f"error input ({str(case.error_regex)[:60]}): {finding.cause}")


def run_entry(name: str, dtypes: Sequence[str], extended: bool = False) -> Outcome:
    entry, outcome, start = database.ENTRIES[name], Outcome(name), time.perf_counter()
    try:
        trial = _Trial(entry, our_function(entry.op, entry.name), outcome)
    except AttributeError as error:
        return Outcome(name, [Finding(Verdict.MISSING, describe_error(error))])
    for dtype in dtypes:
        for sample in database.samples(entry, dtype, extended):
            if finding := trial.run_sample(sample):
                outcome.findings.append(replace(finding, sample=f"{dtype}: {_describe_sample(sample)}"))
                if finding.cause.startswith("AttributeError"):
                    break
    for case in database.error_inputs(entry):
        if finding := trial.run_error_input(case):
            outcome.findings.append(replace(finding, sample=_describe_sample(case.sample_input)))
    outcome.seconds = time.perf_counter() - start
    return outcome
