"""Taking steps that succeed on all ranks or raise on all."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from eagerly import distributed
from eagerly.distributed import ProcessGroup
from eagerly.serialization.errors import LoadError

_T = TypeVar("_T")


class _Failure(NamedTuple):
    """An exception need not survive pickling, so this travels instead."""

    kind: type[Exception]
    errno: int | None
    text: str

    @classmethod
    def of(cls, error: Exception) -> _Failure:
        if isinstance(error, OSError) and error.errno and error.strerror:
            return cls(OSError, error.errno, error.strerror + (f": {error.filename!r}" if error.filename else ""))
        for kind in (LoadError, OSError, TypeError, ValueError, RuntimeError):
            if isinstance(error, kind):
                return cls(kind, None, str(error))
        return cls(RuntimeError, None, f"{type(error).__name__}: {error}")


class Team:
    """The ranks of a group, or without one this process alone."""

    def __init__(self, caller: str, group: ProcessGroup | None) -> None:
        self._caller, self._group = caller, group
        self.rank, self.size = (0, 1) if group is None else (group.rank(), group.size())

    def share(self, step: Callable[[], _T]) -> list[_T]:
        """Gives each rank's result. If any fails, all raise the same, so that they also catch it alike."""
        own: Any
        cause = None
        try:
            own = step()
        except Exception as error:
            own, cause = _Failure.of(error), error
        told = [own] * self.size
        if self.size > 1:
            distributed.all_gather_object(told, own, self._group)
        if any(isinstance(result, _Failure) for result in told):
            raise self._error(told) from cause
        return told

    def agree(self, step: Callable[[], _T]) -> _T:
        """The same, but each rank keeps its result to itself."""
        kept: list[_T] = []
        self.share(lambda: kept.append(step()))
        return kept.pop()

    def delegate(self, step: Callable[[], _T]) -> _T:
        """Rank 0 takes the step for all."""
        return self.share(step if self.rank == 0 else lambda: None)[0]  # type: ignore[return-value]

    def _error(self, told: list[Any]) -> Exception:
        ranks: dict[_Failure, list[int]] = {}
        for rank, result in enumerate(told):
            if isinstance(result, _Failure):
                ranks.setdefault(result, []).append(rank)
        lines = [
            failure.text if len(where) == self.size else f"on rank {', '.join(map(str, where))}: {failure.text}"
            for failure, where in ranks.items()
        ]
        first, text = next(iter(ranks)), f"{self._caller}: " + "\n".join(lines)
        return first.kind(text) if first.errno is None else OSError(first.errno, text)
