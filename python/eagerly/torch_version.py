"""A version string that compares by its numbers, so that "2.16" is later than "2.4"."""

from __future__ import annotations

import operator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _order(version: object) -> tuple[list[int], int] | None:
    """The release's numbers, then -1 for a pre-release or 1 for a post-release. None if it is no version."""
    import re

    text = ".".join(map(str, version)) if isinstance(version, tuple) else str(version)
    found = re.fullmatch(r"v?(\d+(?:\.\d+)*)([^+]*)(\+.*)?", text)
    if found is None:
        return None
    numbers = [int(number) for number in found[1].split(".")]
    while numbers and numbers[-1] == 0:
        numbers.pop()
    return numbers, 0 if not found[2] else 1 if "post" in found[2] else -1


def _comparison(compare: Callable[[Any, Any], bool]) -> Any:
    def method(self: str, other: object) -> bool:
        left, right = _order(self), _order(other)
        return compare(str(self), other) if left is None or right is None else compare(left, right)

    return method


class TorchVersion(str):
    """Compares with strings, tuples and `packaging`'s versions. What follows a "+" does not count."""

    __slots__ = ()
    __lt__, __le__, __eq__ = _comparison(operator.lt), _comparison(operator.le), _comparison(operator.eq)
    __gt__, __ge__, __ne__ = _comparison(operator.gt), _comparison(operator.ge), _comparison(operator.ne)
    __hash__ = str.__hash__
