"""What the names in a sample's text mean."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import eagerly
from eagerly._samples.arrays import CATEGORY, Array, rounded
from eagerly.codegen.model import Op

Values = NDArray[Any]


def dominant(x: Values) -> Values:
    """The matrices with a positive diagonal that outweighs the rest."""
    return np.asarray(x / 4 + 2 * np.eye(x.shape[-2], x.shape[-1]))


def shuffled(x: Values) -> Values:
    """Dominant matrices with their rows rotated, so that elimination has to swap them."""
    return np.roll(dominant(x), 1, axis=-2)


def positive_definite(x: Values) -> Values:
    return dominant((x + x.swapaxes(-1, -2)) / 2)


def distinct_rows(x: Values) -> Values:
    """Keeps the order within each column, but leaves no ties, however the values are rounded."""
    return np.asarray(x.argsort(0).argsort(0) / 2 - 1)


def _extremes(dtype: str, zero: bool) -> Values:
    if CATEGORY[dtype] == "float":
        values = np.array([1, -1, 0.5, -2.5, 3, 1e-4, -1e4, np.inf, np.nan, -np.inf, 0, -0.0])
    elif dtype == "bool":
        values = np.array([1, 0])
    else:
        values = np.array([1, -1, 2, -7, 100, np.iinfo(dtype).max, np.iinfo(dtype).min, 0])
    return rounded(values if zero else values[values != 0], dtype)


def read_arguments(op: Op, text: str, dtype: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The positional and keyword arguments of a sample, with an `Array` for each tensor. They are always the same."""
    generator = np.random.default_rng(zlib.crc32(f"{op.name}({text})".encode()))

    def draw(shape: tuple[int, ...], low: float, high: float, dtype: str) -> Array:
        if CATEGORY[dtype] == "float":
            return Array(rounded(generator.uniform(low, high, shape), dtype), dtype, differentiable=True)
        smallest, largest = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        first, last = np.clip([np.ceil(low), np.floor(high)], smallest, largest).astype(np.int64)
        return Array(rounded(generator.integers(min(first, last), last, shape, endpoint=True), dtype), dtype)

    def large(*shape: int) -> Array:
        if CATEGORY[dtype] != "int":
            return draw(shape, *op.domain, dtype)
        return Array(rounded(np.iinfo(dtype).max // 4 + generator.integers(0, 9, shape), dtype), dtype)

    def changed(array: Array, change: Callable[[Values], Values]) -> Array:
        return replace(array, values=rounded(change(array.values), array.dtype))

    names: dict[str, Any] = {"np": np, "inf": np.inf, "dtype": getattr(eagerly, dtype)}
    names |= {name: getattr(eagerly, name) for name in CATEGORY}
    names |= {maker.__name__: maker for maker in (dominant, shuffled, positive_definite, distinct_rows)}
    names |= {
        "T": lambda *shape, of=dtype: draw(shape, *op.domain, of),
        # These are class weights, which have no gradient in PyTorch either.
        "positive": lambda *shape: replace(draw(shape, 0.5, 2, dtype), differentiable=False),
        "fraction": lambda *shape: replace(draw(shape, 0, 1, dtype), differentiable=False),
        "I": lambda high, *shape, low=0: draw(shape, low, high - 1, "int64"),
        "B": lambda *shape: draw(shape, 0, 1, "bool"),
        "large": large,
        "extremes": lambda *shape, zero=True: Array(_extremes(dtype, zero).reshape(shape), dtype),
        # Given values, and drawn ones that a function reshapes, as in `made(positive_definite, 3, 3)`.
        "given": lambda values, of="int64": Array(rounded(values, of), of),
        "made": lambda change, *shape, of=dtype: changed(draw(shape, *op.domain, of), change),
        "capture": lambda *args, **kwargs: (args, kwargs),
    }
    arguments: tuple[tuple[Any, ...], dict[str, Any]] = eval(f"capture({text})", names)
    return arguments
