"""Building a module without the cost of filling it."""

from __future__ import annotations

import eagerly
from eagerly.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    M = TypeVar("M", bound=Module)


def skip_init(module_cls: type[M], *args: Any, **kwargs: Any) -> M:
    """An instance whose tensors are allocated but not filled. Its constructor must take a `device`."""
    import inspect

    if not (isinstance(module_cls, type) and issubclass(module_cls, Module)):
        raise RuntimeError(f"skip_init: expected a subclass of Module, got {module_cls!r}")
    parameters = inspect.signature(module_cls.__init__).parameters.values()
    if not any(p.name == "device" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise RuntimeError(f"skip_init: the constructor of {module_cls.__name__} must take a device")
    device = kwargs.pop("device", None)
    module = module_cls(*args, **kwargs, device="meta")
    return module.to_empty(device=eagerly.get_default_device() if device is None else device)
