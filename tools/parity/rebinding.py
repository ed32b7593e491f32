"""Makes a function that was written against one library call another."""

from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType
from typing import Any


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def rebind(function: FunctionType, translate: Callable[[Any], Any]) -> FunctionType:
    """The same code, with every global, closed-over variable and default passed through `translate`."""
    scope = function.__globals__
    names = {name: translate(scope[name]) for name in _names_in(function.__code__) if name in scope}
    cells = tuple(CellType(translate(cell.cell_contents)) for cell in function.__closure__ or ())
    defaults = tuple(map(translate, function.__defaults__ or ()))
    copy = FunctionType(function.__code__, names, function.__name__, defaults, cells)
    copy.__kwdefaults__ = {name: translate(value) for name, value in (function.__kwdefaults__ or {}).items()}
    return copy
