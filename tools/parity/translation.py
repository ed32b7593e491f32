"""Carries PyTorch's functions and arguments over to Eagerly, and both libraries' results to NumPy."""

import functools
import operator
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import torch

import eagerly
from tools.parity.comparison import Array, Group
from tools.parity.rebinding import rebind

_NAMESPACES = ("", "Tensor.", "nn.functional.", "linalg.", "special.")


def leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, (list, tuple, dict)):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves(item)
    else:
        yield tree


def tensors_in(tree: Any) -> list[Any]:
    return [leaf for leaf in leaves(tree) if isinstance(leaf, (torch.Tensor, eagerly.Tensor))]


def _name(constant: object) -> str:
    return str(constant).rpartition(".")[2]


def _find(library: ModuleType, name: str) -> Any:
    try:
        return operator.attrgetter(name)(library)
    except AttributeError:
        return None


def _ours(name: str) -> Any:
    if (found := _find(eagerly, name)) is None:
        raise AttributeError(f"there is no eagerly.{name}")
    return found


def our_function(function: Any, name: str = "") -> Any:
    """What stands for a callable of PyTorch's, which is likely to be `torch.<name>`."""
    if name and _find(torch, name) is function:
        return _ours(name)
    own_name = getattr(function, "__name__", "")
    for candidate in (space + short for short in (own_name, own_name.partition("_")[2]) for space in _NAMESPACES):
        if _find(torch, candidate) is function:
            return _ours(candidate)
    if isinstance(function, FunctionType) and function.__module__.startswith("torch.testing."):
        return rebind(function, _Copier(eagerly).copy)
    if isinstance(function, functools.partial):
        target, args, kwargs = _Copier(eagerly).copy((function.func, function.args, function.keywords))
        return functools.partial(target, *args, **kwargs)
    if not (getattr(function, "__module__", None) or "torch").startswith("torch"):
        return function
    # An entry may reach its op by another road, as torch.Tensor.__rsub__ or torch.ops.aten.slice.
    return _ours(f"Tensor.{name}" if name.startswith("__") else name or own_name or repr(function))


class _Copier:
    """Copies arguments into a library. Tensors keep their strides and offsets, and share what they shared."""

    def __init__(self, library: Any, widen: bool = False) -> None:
        self._library, self._widen = library, widen
        self._tensors: dict[int, Any] = {}
        self._storages: dict[tuple[int, torch.dtype], Any] = {}

    def copy(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            if id(value) not in self._tensors:
                self._tensors[id(value)] = self._tensor(value)
            return self._tensors[id(value)]
        if isinstance(value, torch.Size):
            return self._library.Size(value)
        if isinstance(value, (list, tuple)):
            return (list if isinstance(value, list) else tuple)(map(self.copy, value))
        if isinstance(value, dict):
            return {key: self.copy(item) for key, item in value.items()}
        if isinstance(value, torch.dtype) and self._widen and value.is_floating_point:
            return torch.float64
        return value if self._library is torch else self._translate(value)

    def _translate(self, value: Any) -> Any:
        if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
            return _ours(_name(value))
        if isinstance(value, torch.device):
            return eagerly.device(str(value))
        if isinstance(value, torch.Generator):
            return eagerly.Generator().manual_seed(value.initial_seed())
        if isinstance(value, torch.nn.PairwiseDistance):
            distance = _ours("nn.functional.pairwise_distance")
            return functools.partial(distance, p=value.norm, eps=value.eps, keepdim=value.keepdim)
        if isinstance(value, ModuleType):
            package, _, inner = value.__name__.partition(".")
            return value if package != "torch" else _ours(inner) if inner else eagerly
        if isinstance(value, torch.nn.Module):
            return functools.partial(rebind(type(value).forward, self.copy), value)
        is_entry = type(value).__module__.startswith("torch.testing.")
        return our_function(value) if callable(value) and not is_entry else value

    def _tensor(self, tensor: torch.Tensor) -> Any:
        library, dtype = self._library, self.copy(tensor.dtype)
        if tensor.layout is not torch.strided:
            return tensor if library is torch else library.zeros(tensor.shape, layout=self.copy(tensor.layout))
        if tensor.is_meta or (tensor.is_complex() and library is not torch):
            return library.empty(tuple(tensor.shape), dtype=dtype, device=str(tensor.device))
        storage = tensor.untyped_storage()
        key = (storage._cdata, tensor.dtype)
        if key not in self._storages:
            flat = torch.empty(0, dtype=tensor.dtype).set_(storage)
            if library is torch:
                self._storages[key] = flat.to(dtype, copy=True)
            else:
                elements = flat.float() if flat.dtype is torch.bfloat16 else flat
                self._storages[key] = library.tensor(elements.numpy(), dtype=dtype)
        view = self._storages[key].as_strided(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())
        return view.detach().requires_grad_(tensor.requires_grad)


def copy_into(library: ModuleType, arguments: Any, widen: bool = False) -> Any:
    """A private copy of PyTorch arguments for `library`. With `widen`, every float dtype becomes float64."""
    return _Copier(library, widen).copy(arguments)


def is_out_of_scope(arguments: Any) -> bool:
    """Whether anything in them is complex or sparse."""
    for leaf in leaves(arguments):
        for trait in (leaf.dtype, leaf.layout) if isinstance(leaf, torch.Tensor) else (leaf,):
            if isinstance(trait, complex) or (isinstance(trait, torch.dtype) and trait.is_complex):
                return True
            if isinstance(trait, torch.layout) and trait is not torch.strided:
                return True
    return False


def snapshot(value: Any) -> Any:
    """A result of either library, in the terms of `comparison`."""
    if isinstance(value, (torch.Tensor, eagerly.Tensor)):
        dtype, shape = _name(value.dtype), tuple(value.shape)
        if value.device.type == "meta" or is_out_of_scope(value):
            return Array(dtype, shape, None, value.requires_grad)
        data = value.detach()
        elements = (data.float() if dtype == "bfloat16" else data).numpy()
        with np.errstate(invalid="ignore"):  # uninitialised memory can hold signalling NaNs
            return Array(dtype, shape, np.array(elements, float if "float" in dtype else None), value.requires_grad)
    if isinstance(value, (list, tuple)):
        fields = getattr(type(value), "__match_args__", ())
        kind = f"({', '.join(fields)})" if fields else "list" if isinstance(value, list) else "tuple"
        return Group(kind, tuple(map(snapshot, value)))
    return _name(value) if isinstance(value, (torch.dtype, eagerly.dtype)) else value
