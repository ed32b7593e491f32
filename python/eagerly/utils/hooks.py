"""The handle that registering a hook returns."""

from __future__ import annotations

from _weakref import ref
from collections import OrderedDict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import Self

__all__ = ["RemovableHandle"]


class RemovableHandle:
    """An unused key of `hooks_dict`, which `remove` takes out of it and of `extra_dict`. It keeps neither alive."""

    next_id = 0

    def __init__(self, hooks_dict: Any, *, extra_dict: Any = None) -> None:
        key = RemovableHandle.next_id
        while key in hooks_dict:  # an unpickled table has the keys of another process
            key += 1
        self.__setstate__((hooks_dict, key, [extra_dict] if isinstance(extra_dict, dict) else extra_dict or ()))

    def remove(self) -> None:
        for reference in (self.hooks_dict_ref, *self.extra_dict_ref):
            if (table := reference()) is not None:
                table.pop(self.id, None)

    def __getstate__(self) -> tuple[Any, int, Any]:
        tables: list[Any] = [reference() for reference in (self.hooks_dict_ref, *self.extra_dict_ref)]
        tables = [OrderedDict() if table is None else table for table in tables]
        return tables[0], self.id, tables[1:]

    def __setstate__(self, state: tuple[Any, int, Any]) -> None:
        hooks, self.id, extras = state
        self.hooks_dict_ref: ref[Any] = ref(hooks)
        self.extra_dict_ref: tuple[ref[Any], ...] = tuple(map(ref, extras))
        RemovableHandle.next_id = max(RemovableHandle.next_id, self.id + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()
