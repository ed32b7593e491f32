"""Resolves each `torch.x.y` to the very module `eagerly.x.y`."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

import eagerly
from eagerly._as_torch.missing import describe_lack

# Modules in PyTorch, and plain objects here.
_NAMESPACES = {f"eagerly.{name}": getattr(eagerly, name) for name in ("cpu", "fft", "sparse")}


def _own_name(name: str) -> str:
    return "eagerly" + name.removeprefix("torch")


def _skip_binding(package: ModuleType, child: str) -> None:
    """Has the package ignore the assignment of `child` with which an import ends."""

    class Guarded(ModuleType):
        def __setattr__(self, name: str, value: object) -> None:
            if name == child:
                name, value = "__class__", ModuleType
            ModuleType.__setattr__(self, name, value)

    package.__class__ = Guarded


class AliasFinder:
    """A finder and loader for `sys.meta_path`."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("torch."):
            return None
        own_name = _own_name(name)
        if own_name in _NAMESPACES:
            return ModuleSpec(name, cls)  # type: ignore[arg-type]
        if (own := find_spec(own_name)) is not None:
            spec = ModuleSpec(name, cls, origin=own.origin)  # type: ignore[arg-type]
            spec.submodule_search_locations = own.submodule_search_locations
            return spec
        # An import is told why it fails, while `importlib.util.find_spec` must get None.
        if sys._getframe(1).f_back.f_code.co_name == "_find_and_load_unlocked":  # type: ignore[union-attr]
            raise ModuleNotFoundError(f"No module named {name!r}. {describe_lack(name)}", name=name)
        return None

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        """Asks for a blank module. Given Eagerly's own, the interpreter would overwrite its `__spec__`."""

    @staticmethod
    def exec_module(blank: ModuleType) -> None:
        own_name = _own_name(blank.__name__)
        module = sys.modules[blank.__name__] = _NAMESPACES.get(own_name) or import_module(own_name)
        parent, _, child = own_name.rpartition(".")
        # `autograd.gradcheck` is a module and also a function, which has to remain the attribute.
        if vars(sys.modules[parent]).get(child, module) is not module:
            _skip_binding(sys.modules[parent], child)
