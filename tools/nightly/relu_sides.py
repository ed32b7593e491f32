"""Has PyTorch take Eagerly's side of a ReLU where the input is zero but for rounding.

The derivative jumps there, so one such input among millions changes every gradient before it, in any framework.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

NEAR_ZERO = 1e-5  # of the input's largest value; a sign that differs further out is still a fault


def relus(lib: Any, model: Any) -> list[Any]:
    return [module for module in model.modules() if isinstance(module, lib.nn.ReLU)]


@contextmanager
def recording(lib: Any, model: Any, folder: Path | None) -> Iterator[None]:
    """Stores which inputs of each call are positive, if there is a folder."""
    calls = itertools.count()

    def record(module: Any, inputs: Any, output: Any) -> None:
        np.save(f"{folder}/{next(calls)}.npy", (output > 0).numpy())

    with ExitStack() as hooks:
        for relu in relus(lib, model) if folder else ():
            hooks.callback(relu.register_forward_hook(record).remove)
        yield


@contextmanager
def adopting(lib: Any, model: Any, folder: Path | None) -> Iterator[None]:
    """Follows what `recording` stored, if there is a folder."""
    calls = itertools.count()

    def adopt(module: Any, inputs: Any, output: Any) -> Any:
        (x,), ours = inputs, lib.tensor(np.load(f"{folder}/{next(calls)}.npy"))
        return x * lib.where(x.abs() <= NEAR_ZERO * x.abs().max(), ours, x > 0)

    with ExitStack() as hooks:
        for relu in relus(lib, model) if folder else ():
            hooks.callback(relu.register_forward_hook(adopt).remove)
        yield
