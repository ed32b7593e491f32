"""The dicts in which a module lists its members and hooks.

Libraries write straight into them, so each reports its changes to its owner. It refers to the owner weakly, so that
dropping a model frees it at once.
"""

from __future__ import annotations

from _weakref import ref
from collections import OrderedDict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from typing_extensions import Self

MEMBER_TABLES = ("_parameters", "_buffers", "_modules")  # a name that is in several reads as the first's
_ABSENT: Any = object()


def _nobody() -> None:
    return None


class Table(dict):  # type: ignore[type-arg]  # a subscripted base would slow down creating one
    """A dict whose every change passes through `_changed`."""

    __slots__ = ()
    owner: Callable[[], Any]

    def _changed(self, owner: Any, key: Any, old: Any) -> None:
        raise NotImplementedError

    def __setitem__(self, key: Any, value: Any) -> None:
        old = self.get(key, _ABSENT)
        super().__setitem__(key, value)
        self._changed(self.owner(), key, old)

    def __delitem__(self, key: Any) -> None:
        old = self[key]
        super().__delitem__(key)
        self._changed(self.owner(), key, old)

    def pop(self, key: Any, default: Any = _ABSENT) -> Any:
        if key not in self and default is not _ABSENT:
            return default
        value = self[key]
        del self[key]
        return value

    def popitem(self, last: bool = True) -> tuple[Any, Any]:
        if not self:
            raise KeyError("popitem(): dictionary is empty")
        key = next(reversed(self) if last else iter(self))
        return key, self.pop(key)

    def clear(self) -> None:
        for key in list(self):
            del self[key]

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, *args: Any, **kwargs: Any) -> None:
        for key, value in dict(*args, **kwargs).items():
            self[key] = value

    def __ior__(self, other: Any) -> Self:  # type: ignore[misc]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), None, None, iter(self.items())  # a copy has no owner until one adopts it

    @classmethod
    def adopt(cls, owner: object, name: str, entries: Any) -> Self:
        """Makes `entries` the owner's table `name`, or a copy of them if they are in a plain dict or are another's."""
        is_free = type(entries) is cls and (entries.owner() is None or entries.owner() is owner)
        table: Self = entries if is_free else cls(entries)
        table.owner = ref(owner)
        vars(owner)[name] = table
        for key in table:
            table._changed(owner, key, _ABSENT)
        return table

    @classmethod
    def of(cls, owner: object, name: str) -> Self:
        """The owner's table, also if its `__dict__` was filled from another object's."""
        table: Self = getattr(owner, name)
        return table if type(table) is cls and table.owner() is owner else cls.adopt(owner, name, table)


class MemberTable(Table):
    """Parameters, buffers or child modules, each of which it keeps as an ordinary attribute of the owner too."""

    __slots__ = ("in_order", "owner")

    def __init__(self, entries: Any = ()) -> None:
        dict.__init__(self, entries)
        self.owner = _nobody
        self.in_order: list[Any] | None = None  # the values, kept between changes for containers to index

    def list_values(self) -> list[Any]:
        self.in_order = list(self.values())
        return self.in_order

    def _changed(self, owner: Any, key: Any, old: Any) -> None:
        self.in_order = None
        if owner is None:
            return
        attributes = vars(owner)
        for name in MEMBER_TABLES:
            if key in attributes.get(name, ()):
                # As in PyTorch, a member hides no method: `apply` and `type` must go on working.
                if not callable(getattr(type(owner), key, None)):
                    attributes[key] = attributes[name][key]
                return
        if attributes.get(key, _ABSENT) is old:
            attributes.pop(key, None)


class HookTable(Table, OrderedDict):  # type: ignore[type-arg]
    """Hooks by the id of their handle, or a mark for each hook that has some option."""

    def __init__(self, entries: Any = ()) -> None:
        self.owner = _nobody
        self.update(entries)

    def _changed(self, owner: Any, key: Any, old: Any) -> None:
        if owner is not None:
            owner._note_hooks()


class MadeAtFirstUse:
    """A class attribute that gives an instance its own `HookTable` when read, since most modules never need one."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else HookTable.adopt(instance, self._name, ())
