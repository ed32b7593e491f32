"""Says plainly when a program stops at a name that Eagerly lacks.

It does so after the traceback, since a `__getattr__` on a module would slow every `torch.add`.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

_MESSAGES = (
    r"module 'eagerly(?P<owner>[\w.]*)' has no attribute '(?P<name>\w+)'",
    r"cannot import name '(?P<name>\w+)' from 'eagerly(?P<owner>[\w.]*)'",
    r"'eagerly(?P<owner>(\._C)?\.\w+)' (object )?has no attribute '(?P<name>\w+)'",
)


def describe_lack(name: str) -> str:
    return f"Eagerly stands in for PyTorch here (--as-torch), and it has no {name}"


def _missing_name(error: BaseException | None) -> str | None:
    """Looks through the causes too, since libraries wrap the errors of their imports."""
    import re

    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if isinstance(error, (AttributeError, ImportError)):
            for message in _MESSAGES:
                if found := re.search(message, str(error)):
                    return f"torch{found['owner']}.{found['name']}"
        error = error.__cause__
    return None


def explain_uncaught_errors() -> None:
    report = sys.excepthook

    def report_and_explain(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        report(kind, error, traceback)
        if name := _missing_name(error):
            print(f"{describe_lack(name)}.", file=sys.stderr)

    sys.excepthook = report_and_explain
