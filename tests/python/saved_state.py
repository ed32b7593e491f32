"""State of every kind that can be saved, and a strict comparison for it."""

import argparse
import io
import math
import struct
import types
from collections import Counter, OrderedDict, defaultdict, deque
from pathlib import Path

import numpy as np

import eagerly
from eagerly.nn.parameter import Buffer, Parameter

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]


def version_1_state():
    """What saved/version_1.safetensors holds. Neither may ever change."""
    weight, flat = eagerly.arange(6.0).reshape(2, 3), eagerly.arange(10)
    model = OrderedDict([("embed.weight", weight), ("head.weight", weight.detach())])
    model._metadata = OrderedDict({"": {"version": 1}})
    parameter = Parameter(eagerly.ones(2))
    parameter.note = "kept"
    shared = [1]
    return {
        "model": model,
        "dtypes": [eagerly.arange(3).to(getattr(eagerly, name)) for name in DTYPES],
        "views": (flat[2:4], flat[7:], flat[1::3], flat.view(eagerly.uint8)[9:12]),
        "layouts": [eagerly.arange(24.0).reshape(2, 3, 4).permute(1, 2, 0), eagerly.ones(2).expand(3, 2)],
        "odd": [eagerly.tensor(2.5, requires_grad=True), eagerly.ones(0, 3), eagerly.empty(2, 3, device="meta")],
        "kinds": [parameter, Buffer(eagerly.zeros(1), persistent=False)],
        "shared": [shared, parameter, shared],
        "numbers": [None, True, -7, 2**53, -(2**70), 0.1, 1.0, -0.0, math.inf, -math.inf, -math.nan, 1 - 2j],
        "text": ['é"\\\n\ud800', b"\0\xff", bytes(range(256)) * 4, bytearray(b"a"), Path("a/b")],
        "keys": {1: 0, None: 1, (2, "a"): 2, 0.5: 3, b"k": 4, frozenset({1}): 5, eagerly.float16: 6},
        "containers": [{3}, deque([1, 2], 5), Counter("aab"), defaultdict(list, a=[1]), range(1, 9, 2), slice(None, 2)],
        "namespaces": [argparse.Namespace(lr=0.1), types.SimpleNamespace(steps=[1])],
        "ours": [eagerly.Size([2, 3]), eagerly.bfloat16, eagerly.device("cpu")],
        "numpy": [np.float32(1.5), np.True_, np.arange(4, dtype=np.uint32).reshape(2, 2), np.array(["ab", "c"])],
    }


def saved(state):
    file = io.BytesIO()
    eagerly.save(state, file)
    return file.getvalue()


def loaded(data, **options):
    return eagerly.load(io.BytesIO(data), **options)


def described(value):
    """Plain data that is equal only for values of the same types, order and bits."""
    kind = type(value).__name__
    if isinstance(value, eagerly.Tensor):
        elements = None if value.is_meta else value.tolist()
        return kind, value.dtype, value.device, value.shape, value.requires_grad, described(vars(value)), repr(elements)
    if isinstance(value, (np.ndarray, np.generic)):
        return kind, value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, dict):
        extras = getattr(value, "default_factory", None), getattr(value, "__dict__", None)
        return kind, extras, [described(item) for item in value.items()]
    if isinstance(value, (list, tuple, deque)):
        return kind, getattr(value, "maxlen", None), [described(item) for item in value]
    return kind, struct.pack("d", value) if isinstance(value, float) else value
