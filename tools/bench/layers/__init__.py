"""The ops that training spends its time in, at sizes that models use. Each module here lists a family's `LAYERS`."""

from __future__ import annotations

import importlib
import pkgutil
from dataclasses import dataclass

from ..cases import Case


@dataclass(frozen=True)
class Layer:
    """A call, timed alone and then with its backward.

    `setup` makes the operands from `leaf(*shape)`, a float32 tensor that requires a gradient; `constant(*shape)`, one
    that does not; and `positions(high, *shape)`. It and the call may use `lib` and `F`.
    """

    name: str
    setup: str
    call: str

    def cases(self) -> tuple[Case, Case]:
        backward = f"lib.autograd.grad({self.call}, leaves, upstream)[0]"
        return (
            Case(self.name, self.call, setup=self.setup),
            Case(
                f"{self.name}, with backward",
                backward,
                setup=f"{self.setup}; upstream = constant(*({self.call}).shape)",
            ),
        )


def all_cases() -> list[Case]:
    modules = (importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return [case for module in modules for layer in module.LAYERS for case in layer.cases()]
