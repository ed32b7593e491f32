"""The allow-list: the names that a PyTorch file may mention, and the functions of ours that stand for them."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from math import prod
from pathlib import PosixPath
from types import SimpleNamespace
from typing import Any

import numpy as np

import eagerly
from eagerly import Tensor
from eagerly.nn.parameter import Parameter
from eagerly.serialization.errors import LoadError, damaged, expect, expect_counts
from eagerly.serialization.header import CODES
from eagerly.serialization.placement import device_or_name, view_of
from eagerly.serialization.unpickling import Callee, Internal
from eagerly.serialization.values import FACTORIES, make_leaf, numpy_dtype, numpy_scalar


class StorageType(Internal):
    def __init__(self, name: str, dtype: eagerly.dtype) -> None:
        self.description, self.dtype = name, dtype


class Storage(Internal):
    description = "a bare storage"

    def __init__(self, data: Tensor, dtype: eagerly.dtype) -> None:
        self.data, self.dtype = data, dtype


def _tensor_v3(
    storage: Any, offset: Any, shape: Any, strides: Any, requires_grad: Any, hooks: Any, dtype: Any, flags: Any = None
) -> Tensor:
    if flags is not None and any(flag is not False for flag in expect(flags, dict, "a tensor's flags").values()):
        raise LoadError("it holds a lazily negated or conjugated tensor; save its resolve_neg() or resolve_conj()")
    data = expect(storage, Storage, "a tensor's storage").data
    return make_leaf(Tensor, view_of(data, dtype, shape, strides, offset), requires_grad)


def _tensor(
    storage: Any,
    offset: Any,
    shape: Any,
    strides: Any,
    requires_grad: Any = False,
    hooks: Any = None,
    flags: Any = None,
) -> Tensor:
    dtype = expect(storage, Storage, "a tensor's storage").dtype
    return _tensor_v3(storage, offset, shape, strides, requires_grad, hooks, dtype, flags)


def _meta_tensor(dtype: Any, shape: Any, strides: Any, requires_grad: Any) -> Tensor:
    return make_leaf(Tensor, view_of(None, dtype, shape, strides, 0), requires_grad)


def _parameter(data: Any, requires_grad: Any, hooks: Any, attributes: Any = None) -> Tensor:
    parameter = make_leaf(Parameter, expect(data, Tensor, "a parameter's data"), requires_grad)
    set_state(parameter, {} if attributes is None else attributes)
    return parameter


def _tensor_with_attributes(rebuild: Any, kind: Any, arguments: Any, attributes: Any) -> Tensor:
    function = expect(rebuild, Callee, "a tensor's function").function
    if function is None or function not in (_tensor, _tensor_v3, _meta_tensor) or kind is not _NAMES["torch.Tensor"]:
        raise damaged("a tensor is rebuilt as something else")
    tensor: Tensor = function(*expect(arguments, tuple, "a tensor's arguments"))
    set_state(tensor, attributes)
    return tensor


def _device(kind: Any, index: Any = None) -> eagerly.device | str:
    name = expect(kind, str, "a device")
    return device_or_name(name if index is None else f"{name}:{expect(index, int, 'a device index')}")


def _from_list(kind: Callable[[Any], Any]) -> Callable[..., Any]:
    """Any other argument could be a number or a range, which stands for more items than the file has bytes."""
    return lambda items=None: kind([] if items is None else expect(items, list, "the items"))


def _from_bytes(kind: type) -> Callable[..., Any]:
    return lambda data=b"": kind(expect(data, bytes, "the bytes"))


def _encode(text: Any, encoding: Any) -> bytes:
    if expect(encoding, str, "an encoding") != "latin1":
        raise damaged("its pickle encodes text in an unusual way")
    return expect(text, str, "the text of bytes").encode("latin1")


def _defaultdict(factory: Any = None) -> defaultdict[Any, Any]:
    name = None if factory is None else expect(factory, Callee, "a factory").description.rpartition(".")[2]
    return defaultdict(FACTORIES[name])


def _deque(items: Any = (), maxlen: Any = None) -> deque[Any]:
    if expect(items, tuple, "a deque's items"):
        raise damaged("a deque starts with items")
    return deque(maxlen=maxlen)


def _numpy_dtype(code: Any, align: Any, copy: Any) -> np.dtype[Any]:
    if expect(code, str, "a NumPy dtype")[:1] in "OVMm":
        raise LoadError("it holds a NumPy array of objects, records or times, which is not on the allow-list")
    return np.dtype(numpy_dtype(f"<{code}"), copy=True)


def _fill_array(array: np.ndarray[Any, Any], version: Any, shape: Any, dtype: Any, is_fortran: Any, data: Any) -> None:
    shape, dtype = expect_counts(shape, "an array's shape"), numpy_dtype(dtype.str)
    if len(expect(data, bytes, "an array's data")) != prod(shape) * dtype.itemsize:
        raise damaged(f"an array of the shape {list(shape)} has {len(data)} bytes")
    expect(is_fortran, bool, "an array's order")
    # NumPy may keep the bytes as its memory, and the memo may give them to others.
    array.__setstate__((1, shape, dtype, is_fortran, bytes(memoryview(data))))


def set_state(target: Any, state: Any) -> None:
    if type(target) in (OrderedDict, Namespace, SimpleNamespace, Tensor, Parameter):
        vars(target).update(expect(state, dict, "an object's attributes"))
    elif type(target) is np.ndarray:
        _fill_array(target, *expect(state, tuple, "an array's state"))
    elif isinstance(target, np.dtype):
        # The rest of the state could make the dtype hold pointers.
        if expect(expect(state, tuple, "a dtype's state")[1], str, "a byte order") == ">":
            target.__setstate__(target.newbyteorder(">").__reduce__()[2])  # type: ignore[attr-defined]
    else:
        raise damaged(f"its pickle sets the state of a {type(target).__name__}")


# None marks a type that may be named, but not called.
_FUNCTIONS: dict[str, Callable[..., Any] | None] = {
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_tensor_v3": _tensor_v3,
    "torch._utils._rebuild_meta_tensor_no_storage": _meta_tensor,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._tensor._rebuild_from_type_v2": _tensor_with_attributes,
    "torch.Tensor": None,
    "torch.Size": lambda sizes: eagerly.Size(expect(sizes, tuple, "a size")),
    "torch.device": _device,
    "torch.torch_version.TorchVersion": lambda text: expect(text, str, "a version"),
    "collections.OrderedDict": _from_list(lambda pairs: OrderedDict(expect(pair, list, "an item") for pair in pairs)),
    "collections.Counter": lambda counts: Counter(expect(counts, dict, "the counts")),
    "collections.defaultdict": _defaultdict,
    "collections.deque": _deque,
    "argparse.Namespace": lambda: Namespace(),
    "types.SimpleNamespace": lambda: SimpleNamespace(),
    "pathlib.PosixPath": PosixPath,
    "pathlib._local.PosixPath": PosixPath,
    "_codecs.encode": _encode,
    "builtins.set": _from_list(set),
    "builtins.frozenset": _from_list(frozenset),
    "builtins.bytes": _from_bytes(bytes),
    "builtins.bytearray": _from_bytes(bytearray),
    "builtins.complex": complex,
    "builtins.range": range,
    **dict.fromkeys(f"builtins.{name}" for name in ("bool", "int", "float", "str", "list", "tuple", "dict")),
    "numpy.dtype": _numpy_dtype,
    "numpy.ndarray": None,
    "numpy._core.multiarray._reconstruct": lambda kind, shape, code: np.empty(0, np.uint8),
    "numpy._core.multiarray.scalar": lambda dtype, data: numpy_scalar(dtype.str, expect(data, bytes, "a scalar")),
}
_STORAGE_DTYPES = {
    "torch.storage.UntypedStorage": eagerly.uint8,
    "torch.BoolStorage": eagerly.bool,
    "torch.ByteStorage": eagerly.uint8,
    "torch.CharStorage": eagerly.int8,
    "torch.ShortStorage": eagerly.int16,
    "torch.IntStorage": eagerly.int32,
    "torch.LongStorage": eagerly.int64,
    "torch.HalfStorage": eagerly.float16,
    "torch.BFloat16Storage": eagerly.bfloat16,
    "torch.FloatStorage": eagerly.float32,
    "torch.DoubleStorage": eagerly.float64,
}
_NAMES: dict[str, object] = {
    **{name: Callee(name, function) for name, function in _FUNCTIONS.items()},
    **{name: StorageType(name, dtype) for name, dtype in _STORAGE_DTYPES.items()},
    **{f"torch.{repr(dtype).rpartition('.')[2]}": dtype for dtype in CODES},
}
# Protocol 2 writes Python 2's names.
_OLD_MODULES = {"__builtin__": "builtins", "numpy.core.multiarray": "numpy._core.multiarray", "torch.cuda": "torch"}
_OLD_NAMES = {"long": "int", "unicode": "str", "xrange": "range"}
_ABSENT = ("complex", "sparse", "qtensor", "qint", "quint", "uint16", "uint32", "uint64", "float8", "nested_tensor")


def find(module: str, name: str) -> object:
    found = _NAMES.get(f"{_OLD_MODULES.get(module, module)}.{_OLD_NAMES.get(name, name)}")
    if found is not None:
        return found
    named = f"{module}.{name}"[:200]
    if module.startswith("torch") and any(word in name.lower() for word in _ABSENT):
        raise LoadError(f"it needs {named!r}, a dtype or a kind of tensor that Eagerly lacks; convert it in PyTorch")
    raise LoadError(
        f"it names {named!r}, which is not on the allow-list. Loading never runs code from a file, even with "
        "weights_only=False; in PyTorch, save only tensors and plain data, such as a model's state_dict()"
    )
