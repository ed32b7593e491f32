"""The limit on nesting, which `save` and `load` apply alike so that whatever is saved can be loaded."""

from __future__ import annotations

MAX_DEPTH = 100


class TooDeepError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"the state is nested more than {MAX_DEPTH} levels deep")


class Nesting:
    """Follows a walk through nested values. A value that is met again counts with all its levels."""

    def __init__(self) -> None:
        self._deepest: list[int] = [0]  # for each open value, the height of its highest part so far

    def enter(self) -> None:
        self.reach(1)
        self._deepest.append(0)

    def leave(self) -> int:
        """Ends a value, and gives its height."""
        height = self._deepest.pop() + 1
        self.reach(height)
        return height

    def reach(self, height: int) -> None:
        if len(self._deepest) - 1 + height > MAX_DEPTH:
            raise TooDeepError
        self._deepest[-1] = max(self._deepest[-1], height)
