"""A list and a dict of parameters. Each item is an attribute, so that it can be parametrized or be any object."""

from __future__ import annotations

from collections import OrderedDict

from eagerly import Tensor
from eagerly.nn.modules.module import Module
from eagerly.nn.parameter import Parameter, is_lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, KeysView, Sized
    from typing import Any, NoReturn

    from typing_extensions import Self


def out_of_range(container: Sized, index: object, items: str) -> IndexError:
    return IndexError(f"index {index} is out of range for a {type(container).__name__} of {len(container)} {items}")


class _ParameterContainer(Module):
    def _put(self, name: str, value: object) -> None:
        is_plain_tensor = isinstance(value, Tensor) and not isinstance(value, Parameter)
        setattr(self, name, Parameter(value) if is_plain_tensor else value)  # type: ignore[arg-type]

    def _describe_type(self, tensor: Tensor) -> str:
        raise NotImplementedError

    def _describe_items(self, items: Iterable[tuple[object, object]]) -> str:
        lines = []
        for key, value in items:
            if isinstance(value, Tensor) and not is_lazy(value):
                kind = "Parameter" if isinstance(value, Parameter) else "Tensor"
                place = "" if value.is_cpu or value.is_meta else f" ({value.device})"
                size = "x".join(map(str, value.shape))
                lines.append(f"  ({key}): {kind} containing: [{self._describe_type(value)} of size {size}{place}]")
            else:
                lines.append(f"  ({key}): Object of type: {type(value).__name__}")
        return "\n".join(lines)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(f"a {type(self).__name__} holds parameters, and cannot be called")


class ParameterList(_ParameterContainer):
    """A list whose tensors become registered parameters."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._item_names: tuple[str, ...] = ()
        if values is not None:
            self.extend(values)

    def __getitem__(self, idx: int | slice) -> Any:
        if type(idx) is slice:
            return type(self)().extend(getattr(self, name) for name in self._item_names[idx])
        try:
            name: Any = self._item_names[idx]
        except IndexError:
            raise out_of_range(self, idx, "items") from None
        return getattr(self, name)

    def __setitem__(self, idx: int, param: Any) -> None:
        if not -len(self) <= idx < len(self):
            raise out_of_range(self, idx, "items")
        self._put(self._item_names[idx], param)

    def __len__(self) -> int:
        return len(self._item_names)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getattribute__, self._item_names)

    def append(self, value: Any) -> Self:
        name = str(len(self))
        self._put(name, value)
        self._item_names += (name,)
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        if isinstance(values, Tensor):
            raise TypeError("a ParameterList takes an iterable of tensors, got one tensor")
        for value in values:
            self.append(value)
        return self

    def __iadd__(self, parameters: Iterable[Any]) -> Self:
        return self.extend(parameters)

    def _describe_type(self, tensor: Tensor) -> str:
        return str(tensor.dtype)

    def extra_repr(self) -> str:
        return self._describe_items(enumerate(self))


class ParameterDict(_ParameterContainer):
    """A dict whose tensors become registered parameters. The keys of a plain dict are added in sorted order."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys and key not in self._parameters:
            raise _MissingKey(key)
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        if key not in self._keys:
            self._require_free_name("_parameters", key)
        self._put(key, value)
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def keys(self) -> KeysView[str]:
        return self._keys.keys()

    def values(self) -> Iterator[Any]:
        return map(self.__getattribute__, self._keys)

    def items(self) -> Iterator[tuple[str, Any]]:
        return zip(self._keys, self.values(), strict=True)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._keys else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str) -> Any:
        value = self[key]
        del self[key]
        return value

    def popitem(self) -> tuple[str, Any]:
        key, _ = self._keys.copy().popitem()
        return key, self.pop(key)

    def clear(self) -> None:
        for key in list(self):
            del self[key]

    def update(self, parameters: Any) -> None:
        pairs = list(dict(parameters).items())
        is_unordered = hasattr(parameters, "keys") and not isinstance(parameters, (OrderedDict, ParameterDict))
        for key, value in sorted(pairs, key=lambda pair: pair[0]) if is_unordered else pairs:
            self[key] = value

    def copy(self) -> ParameterDict:
        return ParameterDict(self)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        return ParameterDict((key, default) for key in keys)

    def __ior__(self, other: Any) -> Self:
        self.update(other)
        return self

    def __or__(self, other: Any) -> ParameterDict:
        return self.copy().__ior__(other)

    def __ror__(self, other: Any) -> Any:
        merged = other.copy()
        merged.update(self)
        return merged

    def _describe_type(self, tensor: Tensor) -> str:
        return tensor.type()

    def extra_repr(self) -> str:
        return self._describe_items(self.items())


class _MissingKey(KeyError, AttributeError):
    """A dict raises the first, and PyTorch's ParameterDict the second."""
