"""Takes nested state apart, into a tree for JSON and the tensors and arrays that the tree refers to by number."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

import eagerly
from eagerly import Tensor
from eagerly.nn.parameter import is_lazy
from eagerly.serialization.header import METADATA
from eagerly.serialization.nesting import Nesting
from eagerly.serialization.values import KINDS, TENSOR_TYPES, Kind, UnsupportedError, attributes_of, is_plain_dtype
from eagerly.torch_version import TorchVersion

_LONG_BYTES = 1024  # from here on, bytes go with the data and not into the header
_EXACT_INTS = range(-(2**53), 2**53)  # in every reader of JSON


def _advice(value: object) -> str:
    if is_lazy(value):
        return "call its module once first"
    if hasattr(value, "state_dict"):
        return "save its state_dict()"
    if isinstance(value, eagerly.Generator):
        return "save its get_state()"
    if isinstance(value, Tensor):
        return "save its detach()"
    for base, name in ((Mapping, "dict"), *((kind, kind.__name__) for kind in (tuple, list, set, str, int, float))):
        if isinstance(value, base):
            return f"convert it to a plain {name}"
    return "a file holds no code or classes, so save tensors, numbers and strings in dicts, lists and tuples"


class Encoder:
    def __init__(self) -> None:
        self.tensors: list[tuple[str, Tensor]] = []
        self.arrays: list[tuple[str, NDArray[Any]]] = []
        self._names = {METADATA: 1}  # with how often each was asked for
        self._path: list[Any] = []
        self._nesting = Nesting()
        self._open: set[int] = set()
        # By id: the number, the height, and the value, which must live on for its id to stay unique.
        self._shared: dict[int, tuple[int, int, object]] = {}
        self._kinds: dict[type, Kind] = {
            **KINDS,
            **{kind: Kind(kind.__name__, self._tensor_parts, kind, True) for kind in TENSOR_TYPES},
            np.ndarray: Kind("ndarray", self._array_parts, np.ndarray, True),
        }

    def encode(self, state: object) -> Any:
        try:
            return self._encode(state)
        except UnsupportedError as error:
            what, advice = error.args
            raise TypeError(f"save: {self._where()} is {what}, which cannot be saved; {advice}") from None
        except ValueError as error:
            raise ValueError(f"save: at {self._where()}, {error}") from None
        finally:
            self._kinds.clear()  # its methods are a cycle, which would keep the tensors until a collection

    def unique_name(self, wanted: str) -> str:
        name = wanted = wanted.encode(errors="backslashreplace").decode()
        while name in self._names:
            self._names[wanted] += 1
            name = f"{wanted}#{self._names[wanted]}"
        self._names[name] = 1
        return name

    def _where(self) -> str:
        return "obj" + "".join(f"[{step!r}]" for step in self._path[:20]) + "..." * (len(self._path) > 20)

    def _name(self) -> str:
        steps = (step if isinstance(step, (str, int, float)) else type(step).__name__ for step in self._path)
        return self.unique_name(".".join(map(str, steps)) or "tensor")

    def _encode(self, value: Any) -> Any:
        kind_of = type(value)
        if kind_of is str or kind_of is bool or value is None or kind_of is TorchVersion:
            return value
        if (kind_of is float and isfinite(value)) or (kind_of is int and value in _EXACT_INTS):
            return value
        if id(value) in self._shared:
            number, height, _ = self._shared[id(value)]
            self._nesting.reach(height)
            return ["ref", number]
        if id(value) in self._open:
            raise ValueError(f"a {kind_of.__name__} contains itself; break the cycle")
        kind = self._kind(value)
        self._open.add(id(value))
        self._nesting.enter()
        node = [kind.tag, *self._encode_parts(kind, list(kind.parts(value)))]
        height = self._nesting.leave()
        self._open.remove(id(value))
        if kind.is_shared:
            self._shared[id(value)] = (len(self._shared), height, value)
        return node

    def _kind(self, value: Any) -> Kind:
        kind = self._kinds.get(np.generic if isinstance(value, np.generic) else type(value))
        if kind is None:
            raise UnsupportedError(f"of the type {type(value).__name__}", _advice(value))
        if type(value) in (bytes, bytearray) and len(value) >= _LONG_BYTES:
            return kind._replace(parts=lambda data: self._array_parts(np.frombuffer(data, np.uint8))[:1])
        return kind

    def _encode_parts(self, kind: Kind, parts: list[Any]) -> Iterable[Any]:
        nodes = []
        for index, part in enumerate(parts):
            if kind.first_key is None:
                step = index - (kind.tag == "deque")
            elif index >= kind.first_key and (index - kind.first_key) % 2:
                step = parts[index - 1]
            else:  # a key, or the attributes
                nodes.append(self._encode(part))
                continue
            self._path.append(step)
            nodes.append(self._encode(part))
            self._path.pop()
        return nodes

    def _tensor_parts(self, tensor: Tensor) -> list[Any]:
        self.tensors.append((self._name(), tensor.detach()))
        return [len(self.tensors) - 1, tensor.requires_grad, attributes_of(tensor)]

    def _array_parts(self, array: NDArray[Any]) -> list[Any]:
        if not is_plain_dtype(array.dtype.str):
            raise UnsupportedError(f"an array of the dtype {array.dtype}", "save its tolist()")
        self.arrays.append((self._name(), array))
        return [len(self.arrays) - 1, array.dtype.str, *array.shape]
