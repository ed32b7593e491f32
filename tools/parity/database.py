"""PyTorch's OpInfo database: its entries, their samples and their tolerances. Importing this takes many seconds."""

import contextlib
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_utils import SEED

from tools.parity.comparison import TOLERANCES, Tolerances

ENTRIES: dict[str, Any] = {entry.full_name: entry for entry in op_db}


def _call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


_REPLACEMENTS = {
    # It restores the generator after a call, which would hide whether the call drew from it.
    "wrapper_set_seed": _call,
    # It searches the stack for a running unittest, which would be a fifth of the whole run.
    "extract_test_fn": lambda: None,
}
for _name, _module in list(sys.modules.items()):
    if _name.startswith("torch.testing._internal"):
        vars(_module).update({name: new for name, new in _REPLACEMENTS.items() if name in vars(_module)})


def _seeded(items: Iterable[Any]) -> Iterator[Any]:
    """Seeds before each item as PyTorch's own tests do, but for the CPU alone, which is much quicker."""
    iterator = iter(items)
    while True:
        torch.default_generator.manual_seed(SEED)
        random.seed(SEED)
        np.random.seed(SEED)
        if (item := next(iterator, None)) is None:
            return
        yield item


def samples(entry: Any, dtype_name: str, extended: bool) -> Iterator[Any]:
    """The samples that need no gradient, and then, where PyTorch has one in this dtype, those that do."""
    dtype = getattr(torch, dtype_name)
    if dtype not in entry.supported_dtypes("cpu"):
        return
    generate = entry.reference_inputs if extended else entry.sample_inputs
    yield from _seeded(generate("cpu", dtype, requires_grad=False, set_seed=False))
    if dtype.is_floating_point and entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu"):
        # A few makers of reference inputs ask for the gradient of an integer tensor, and stop there.
        with contextlib.suppress(*([ValueError] if extended else [])):
            yield from _seeded(generate("cpu", dtype, requires_grad=True, set_seed=False))


def error_inputs(entry: Any) -> Iterator[Any]:
    if entry.error_inputs_func is not None:
        yield from _seeded(entry.error_inputs("cpu", set_seed=False))


def tolerances(entry: Any) -> Tolerances:
    """The defaults, widened by what the entry declares for all of its tests on the CPU."""
    declared = []
    for decorator in entry.decorators:
        if not hasattr(decorator, "cls_name"):
            declared.append(decorator)
        elif decorator.is_active(None, None, "cpu", None, {}):
            declared.extend(decorator.decorators)
    widest = dict(TOLERANCES)
    for override in declared:
        if type(override).__name__ not in ("precisionOverride", "toleranceOverride"):
            continue
        for dtype, value in override.d.items():
            if (name := str(dtype).removeprefix("torch.")) in widest:
                rtol, atol = getattr(value, "rtol", 0), getattr(value, "atol", value)
                widest[name] = max(widest[name][0], rtol), max(widest[name][1], atol)
    return widest
