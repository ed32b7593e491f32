"""The types that a file may hold beside tensors and arrays. The tags and their parts belong to the format."""

from __future__ import annotations

import re
import struct
from argparse import Namespace
from base64 import b64decode, b64encode
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from pathlib import PosixPath
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import numpy as np

import eagerly
from eagerly import Tensor
from eagerly.nn.parameter import Buffer, Parameter
from eagerly.serialization.errors import damaged, expect
from eagerly.serialization.header import CODES, DTYPES
from eagerly.serialization.placement import device_or_name

_T = TypeVar("_T")

TENSOR_TYPES = (Tensor, Parameter, Buffer)  # whose names are their tags
FACTORIES: dict[str | None, Any] = {
    None: None,
    **{kind.__name__: kind for kind in (bool, int, float, str, list, tuple, set, dict, OrderedDict, Counter, deque)},
}


class UnsupportedError(Exception):
    """A value cannot be saved. The arguments say what it is, and what to do."""


class Kind(NamedTuple):
    """A value is saved as its tag and its parts, which are values again."""

    tag: str
    parts: Callable[[Any], Iterable[Any]]
    build: Callable[..., Any]
    is_shared: bool = False  # whether one that occurs twice is still one object when it is loaded
    first_key: int | None = None  # where the parts turn into keys and values


def text_of(data: bytes | bytearray) -> str:
    return b64encode(data).decode()


def bytes_of(text: Any) -> bytes:
    return b64decode(expect(text, str, "the text of bytes"), validate=True)


def is_plain_dtype(code: str) -> bool:
    """Whether a NumPy dtype's `str` is that of numbers, text or times, which hold no pointers."""
    return re.fullmatch(r"[<>|][biufcSUMm][1-9][0-9]{0,8}(\[[0-9]{0,9}[A-Za-z]{1,2}\])?", code) is not None


def numpy_dtype(code: Any) -> np.dtype[Any]:
    name = expect(code, str, "a NumPy dtype")
    if not is_plain_dtype(name):
        raise damaged(f"{name[:40]!r} is not a NumPy dtype of numbers, text or times")
    return np.dtype(name)


def numpy_scalar(code: Any, data: bytes) -> Any:
    (scalar,) = np.frombuffer(data, numpy_dtype(code))
    return scalar


def attributes_of(value: object) -> dict[str, Any] | None:
    return dict(vars(value)) or None


def with_attributes(value: _T, attributes: Any) -> _T:
    if attributes is not None:
        value.__dict__ = expect(attributes, dict, "an object's attributes")  # which runs no setter, and copies nothing
    return value


def make_leaf(kind: type[Tensor], data: Tensor, requires_grad: Any, attributes: Any = None) -> Tensor:
    return with_attributes(Tensor._make_subclass(kind, data, expect(requires_grad, bool, "requires_grad")), attributes)


def _flat(mapping: Mapping[Any, Any], *first: object) -> Iterable[Any]:
    return chain(first, chain.from_iterable(mapping.items()))


def _paired(parts: tuple[Any, ...]) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _defaultdict_parts(value: defaultdict[Any, Any]) -> Iterable[Any]:
    name = getattr(value.default_factory, "__name__", None)
    if FACTORIES.get(name) is not value.default_factory:
        raise UnsupportedError("a defaultdict whose factory is not a plain type", "save dict(value)")
    return _flat(value, name)


def _dtype_parts(dtype: eagerly.dtype) -> Iterable[Any]:
    if dtype not in CODES:
        raise UnsupportedError(f"{dtype}, which no tensor can have", "save its name")
    return (CODES[dtype],)


def _scalar_parts(scalar: np.generic) -> Iterable[Any]:
    array = np.asarray(scalar)
    if not is_plain_dtype(array.dtype.str):
        raise UnsupportedError(f"a NumPy scalar of the dtype {array.dtype}", "save its .item()")
    return array.dtype.str, text_of(array.tobytes())


def _collection(kind: type, is_shared: bool = False) -> Kind:
    return Kind(kind.__name__, iter, lambda *items: kind(items), is_shared)


def _namespace(kind: type) -> Kind:
    def build(*rest: Any) -> Any:
        namespace = kind()
        vars(namespace).update(_paired(rest))
        return namespace

    return Kind(kind.__name__, lambda x: _flat(vars(x)), build, True, 0)


# By exact type, since a subclass would come back as its base. Only the ints and floats that JSON lacks get here.
KINDS: dict[type, Kind] = {
    int: Kind("int", lambda x: (hex(x),), lambda text: int(text, 16)),
    float: Kind("float", lambda x: (struct.pack(">d", x).hex(),), lambda x: struct.unpack(">d", bytes.fromhex(x))[0]),
    complex: Kind("complex", lambda x: (x.real, x.imag), complex),
    bytes: Kind("bytes", lambda x: (text_of(x),), bytes_of),
    bytearray: Kind("bytearray", lambda x: (text_of(x),), lambda text: bytearray(bytes_of(text)), True),
    range: Kind("range", lambda x: (x.start, x.stop, x.step), range),
    slice: Kind("slice", lambda x: (x.start, x.stop, x.step), slice),
    PosixPath: Kind("Path", lambda x: (str(x),), PosixPath),
    tuple: _collection(tuple),
    frozenset: _collection(frozenset),
    list: _collection(list, is_shared=True),
    set: _collection(set, is_shared=True),
    deque: Kind("deque", lambda x: (x.maxlen, *x), lambda maxlen, *items: deque(items, maxlen), True),
    dict: Kind("dict", _flat, lambda *rest: _paired(rest), True, 0),
    Counter: Kind("Counter", _flat, lambda *rest: Counter(_paired(rest)), True, 0),
    OrderedDict: Kind(
        "OrderedDict",
        lambda x: _flat(x, attributes_of(x)),
        lambda attributes, *rest: with_attributes(OrderedDict(_paired(rest)), attributes),
        True,
        1,
    ),
    defaultdict: Kind(
        "defaultdict", _defaultdict_parts, lambda name, *rest: defaultdict(FACTORIES[name], _paired(rest)), True, 1
    ),
    Namespace: _namespace(Namespace),
    SimpleNamespace: _namespace(SimpleNamespace),
    eagerly.Size: _collection(eagerly.Size),
    eagerly.dtype: Kind("dtype", _dtype_parts, DTYPES.__getitem__),
    eagerly.device: Kind("device", lambda x: (str(x),), lambda name: device_or_name(expect(name, str, "a device"))),
    np.generic: Kind("numpy", _scalar_parts, lambda code, text: numpy_scalar(code, bytes_of(text))),
}
