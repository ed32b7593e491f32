"""Modules made of other modules."""

from __future__ import annotations

from collections import OrderedDict
from itertools import groupby
from operator import index as as_index

from eagerly.nn.modules._parameter_containers import ParameterDict, ParameterList, out_of_range
from eagerly.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
    from typing import Any

    from typing_extensions import Self

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


class _NumberedModules(Module):
    """Children that are reached by position, and named by it unless they were given names."""

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def _sliced(self, positions: slice) -> Self:
        raise NotImplementedError

    def __getitem__(self, idx: int | slice) -> Any:
        if type(idx) is slice:
            return self._sliced(idx)
        table = self._modules
        try:
            return (table.in_order or table.list_values())[idx]
        except IndexError:
            raise out_of_range(self, idx, "modules") from None

    def __setitem__(self, idx: int, module: Module) -> None:
        if not -len(self) <= as_index(idx) < len(self):
            raise out_of_range(self, idx, "modules")
        self.add_module(list(self._modules)[idx], module)

    def _renumber(self, modules: list[Module]) -> None:
        self._modules.clear()
        self._modules.update((str(number), module) for number, module in enumerate(modules))

    def __delitem__(self, idx: int | slice) -> None:
        self[idx]  # for its error
        modules = list(self._modules.values())
        del modules[idx]
        self._renumber(modules)

    def pop(self, key: int | slice) -> Any:
        removed = self[key]
        del self[key]
        return removed

    def append(self, module: Module) -> Self:
        # A slice of a Sequential keeps its modules' numbers, so the length may already be a name.
        number = len(self)
        while str(number) in self._modules:
            number += 1
        self.add_module(str(number), module)
        return self

    def _append_all(self, modules: Iterable[Module]) -> Self:
        added = list(modules)
        for module in added:
            if not isinstance(module, Module | None):
                raise TypeError(f"a {type(self).__name__} holds modules, got {type(module).__name__}")
        for module in added:
            self.append(module)
        return self

    def _insert_at(self, index: int, module: Module) -> Self:
        if not -len(self) <= as_index(index) <= len(self):
            raise out_of_range(self, index, "modules")
        *modules, added = self.append(module)._modules.values()
        modules.insert(index, added)
        self._renumber(modules)
        return self


class Sequential(_NumberedModules):
    """Feeds each module's output to the next. Takes the modules, or one OrderedDict that names them."""

    def __init__(self, *args: Module | OrderedDict[str, Module]) -> None:
        super().__init__()
        named = args[0].items() if len(args) == 1 and isinstance(args[0], OrderedDict) else None
        for name, module in enumerate(args) if named is None else named:
            self.add_module(str(name), module)  # type: ignore[arg-type]

    def forward(self, input: Any) -> Any:
        for module in self._modules.values():
            input = module(input)
        return input

    def _sliced(self, positions: slice) -> Self:
        return type(self)(OrderedDict(list(self._modules.items())[positions]))

    def extend(self, sequential: Iterable[Module]) -> Self:
        return self._append_all(sequential)

    def insert(self, index: int, module: Module) -> Self:
        return self._insert_at(index, module)

    def __iadd__(self, other: Sequential) -> Self:
        if not isinstance(other, Sequential):
            raise ValueError(f"only a Sequential can be added to a Sequential, got {type(other).__name__}")
        return self.extend(other)

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential(*self).__iadd__(other)

    def __imul__(self, other: int) -> Self:
        """Repeats the modules themselves, so the repeats share their parameters."""
        if not isinstance(other, int):
            raise TypeError(f"a Sequential can be multiplied only by an int, got {type(other).__name__}")
        if other < 1:
            raise ValueError(f"a Sequential can be multiplied only by a positive number, got {other}")
        return self.extend(list(self) * (other - 1))

    def __mul__(self, other: int) -> Sequential:
        return Sequential(*self).__imul__(other)

    __rmul__ = __mul__


class ModuleList(_NumberedModules):
    """A list whose modules are registered as children."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def _sliced(self, positions: slice) -> Self:
        return type(self)(list(self._modules.values())[positions])

    def extend(self, modules: Iterable[Module]) -> Self:
        return self._append_all(modules)

    def insert(self, index: int, module: Module) -> None:
        self._insert_at(index, module)

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def _describe_children(self) -> list[str]:
        """Neighbours that read the same share a line."""
        lines, first = [], 0
        for text, run in groupby(map(repr, self._modules.values())):
            count = len(list(run))
            lines.append(f"({first}): {text}" if count == 1 else f"({first}-{first + count - 1}): {count} x {text}")
            first += count
        return lines


class ModuleDict(Module):
    """A dict whose modules are registered as children, in the order of insertion."""

    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def __getitem__(self, key: str) -> Any:
        return self._modules[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        del self._modules[key]

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __contains__(self, key: str) -> bool:
        return key in self._modules

    def clear(self) -> None:
        self._modules.clear()

    def pop(self, key: str) -> Any:
        return self._modules.pop(key)

    def keys(self) -> KeysView[str]:
        return self._modules.keys()

    def items(self) -> ItemsView[str, Any]:
        return self._modules.items()

    def values(self) -> ValuesView[Any]:
        return self._modules.values()

    def update(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]]) -> None:
        for key, module in dict(modules).items():
            self[key] = module
