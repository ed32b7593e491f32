"""What a check is asked to do, and what it finds."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Job:
    device: str
    loads: list[str] = field(default_factory=list)  # plug-ins, and Python files that register backends
    packs: list[str] = field(default_factory=list)
    ops: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    sample: str | None = None
    dtype: str | None = None
    layout: str | None = None

    def command(self, **options: str) -> str:
        """The shell line that runs a part of this job."""
        words = ["eagerly", "backend", "check", self.device]
        words += [word for path in self.loads for word in ("--load", path)]
        words += [word for path in self.packs for word in ("--pack", path)]
        # With `=`, since a sample may start with a minus sign.
        return " ".join([shlex.join(words), *(f"--{name}={shlex.quote(value)}" for name, value in options.items())])


@dataclass
class Finding:
    """The verdict on one op, or on one of the checks that concern no single op."""

    name: str
    status: str  # of an op: native, decomposed, cpu or wrong; of a check: passed, skipped or wrong; or unchecked
    cause: str = ""
    command: str = ""  # shows the failure again
    calls: int = 0  # whose results were compared
    refused: int = 0  # further calls, which the CPU and the device both refuse
    by_dtype: dict[str, str] = field(default_factory=dict)
    kernels: list[str] = field(default_factory=list)  # those that the failing call launched


class Mismatch(Exception):
    """The device did not do what the CPU does."""


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, Mismatch) else f"it raises {type(error).__name__}: {error}"
