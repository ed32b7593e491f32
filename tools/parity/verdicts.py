"""What can be said of an entry, and of a whole run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

REQUIRED_MATCHES = 350


class Verdict(Enum):
    """From best to worst. An entry gets the worst that any of its samples does."""

    MATCHING = "matching"
    UNREPEATABLE = "random or uninitialised"
    UNTESTED = "untested"
    MISSING = "missing"
    RAISES = "raises"
    CRASHED = "crashed"
    WRONG = "wrong"

    @property
    def severity(self) -> int:
        return list(Verdict).index(self)


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    cause: str
    sample: str = ""


@dataclass
class Outcome:
    name: str
    findings: list[Finding] = field(default_factory=list)
    samples: int = 0
    unrepeatable: int = 0  # of the samples, those compared by shape and dtype alone
    gradients: int = 0  # of the samples, those whose gradients were compared too
    refused: int = 0  # further samples, on which PyTorch itself raises
    error_inputs: int = 0
    seconds: float = 0

    @property
    def verdict(self) -> Verdict:
        if self.findings:
            return max((finding.verdict for finding in self.findings), key=lambda verdict: verdict.severity)
        if self.samples == 0:
            return Verdict.UNTESTED
        return Verdict.UNREPEATABLE if self.unrepeatable else Verdict.MATCHING


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def verdict_of_error(error: Exception) -> Verdict:
    """For an exception of ours where PyTorch gives a value."""
    return Verdict.MISSING if isinstance(error, (AttributeError, NotImplementedError, TypeError)) else Verdict.RAISES


def judge_refusal(expected: type[BaseException], error: Exception | None, out_of_scope: bool) -> Finding | None:
    """For what we raised, if anything, on an input that PyTorch refuses with `expected`."""
    if error is None:
        return Finding(Verdict.RAISES, f"no exception, expected {expected.__name__}")
    if isinstance(error, AttributeError) and expected is not AttributeError:
        return Finding(Verdict.MISSING, describe_error(error))
    if isinstance(error, expected) or (out_of_scope and isinstance(error, NotImplementedError)):
        return None
    verdict = Verdict.MISSING if isinstance(error, NotImplementedError) else Verdict.RAISES
    return Finding(verdict, f"expected {expected.__name__}, got {describe_error(error)}")


def failures(outcomes: Sequence[Outcome]) -> list[str]:
    """Why a run over the whole database does not pass; empty if it does."""
    counts = Counter(outcome.verdict for outcome in outcomes)
    reasons = [f"{counts[bad]} {bad.value}" for bad in (Verdict.WRONG, Verdict.CRASHED) if counts[bad]]
    if counts[Verdict.MATCHING] < REQUIRED_MATCHES:
        reasons.append(f"{counts[Verdict.MATCHING]} matching, fewer than {REQUIRED_MATCHES}")
    return reasons
