"""An eager tensor runtime with PyTorch's API and a small cost per op.

Importing is meant to be nearly free: the submodules, printing and NumPy load at first use, and nothing on this path
imports `typing`.
"""

from __future__ import annotations

from eagerly._C import (
    OutOfMemoryError,
    Size,
    Tensor,
    __version__,
    bfloat16,
    bool,
    device,
    dtype,
    float16,
    float32,
    float64,
    from_numpy,
    get_default_dtype,
    get_num_threads,
    initial_seed,
    int8,
    int16,
    int32,
    int64,
    is_grad_enabled,
    promote_types,
    set_default_dtype,
    set_num_threads,
    tensor,
    uint8,
)

# isort: split
from eagerly import _C_ops, _tensor, autograd
from eagerly._functions import allclose, as_tensor, equal, is_floating_point, is_tensor, manual_seed, numel
from eagerly._ops import *
from eagerly.autograd.grad_mode import enable_grad, no_grad, set_grad_enabled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly import nn, optim
    from eagerly._printing import set_printoptions
    from eagerly._trace_op import trace_op

half, float, double = float16, float32, float64
short, int, long = int16, int32, int64
pi, e, inf, nan = 3.141592653589793, 2.718281828459045, 1e999, 1e999 * 0

_LAZY = {"nn": "nn", "optim": "optim", "set_printoptions": "_printing", "trace_op": "_trace_op"}


def _load(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'eagerly' has no attribute '{name}'")
    module = __import__(f"eagerly.{_LAZY[name]}", fromlist=["_"])
    globals()[name] = module if _LAZY[name] == name else getattr(module, name)
    return globals()[name]


def _names() -> list[str]:
    return sorted({*globals(), *_LAZY})


if not TYPE_CHECKING:
    __getattr__, __dir__ = _load, _names
