"""Packages that load their contents at first use, which keeps `import eagerly` quick."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any


def _imported(name: str) -> ModuleType:
    __import__(name)
    return sys.modules[name]


def defer(namespace: dict[str, Any]) -> None:
    """Gives a package, by its `globals()`, the names in the `__all__` of its `_public` module when one is first read.

    The package's own modules must import from each other, and not from the package.
    """
    package: str = namespace["__name__"]

    def is_submodule(name: str) -> bool:
        # By listing, since some file systems would take `Adam` for adam.py.
        listed = {entry for folder in namespace["__path__"] for entry in os.listdir(folder)} - {"__pycache__"}
        return name.isidentifier() and (name in listed or f"{name}.py" in listed)

    def load() -> None:
        public = _imported(f"{package}._public")
        namespace.update({name: getattr(public, name) for name in public.__all__}, __all__=public.__all__)
        # The interpreter caches the attributes of a module only if it has no __getattr__.
        namespace.pop("__getattr__", None)
        namespace.pop("__dir__", None)

    def __getattr__(name: str) -> Any:
        if is_submodule(name):
            return _imported(f"{package}.{name}")
        if name == "__all__" or not name.startswith("__"):
            load()
        if name not in namespace:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return namespace[name]

    def __dir__() -> list[str]:
        load()
        return sorted(namespace)

    namespace.update(__getattr__=__getattr__, __dir__=__dir__)
