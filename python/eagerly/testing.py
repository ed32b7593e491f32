"""Assertions for tests of tensor programs."""

from __future__ import annotations

import sys

from eagerly import _C
from eagerly._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

__all__ = ["assert_close"]

# (rtol, atol); other dtypes must be equal.
_TOLERANCES = {
    _C.float16: (1e-3, 1e-5),
    _C.bfloat16: (1.6e-2, 1e-5),
    _C.float32: (1.3e-6, 1e-5),
    _C.float64: (1e-7, 1e-7),
}


def _pairs(actual: Any, expected: Any, path: str) -> Iterator[tuple[Any, Any, str]]:
    from collections.abc import Mapping, Sequence

    where = f" at {path}" if path else ""
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if actual.keys() != expected.keys():
            raise AssertionError(f"The keys{where} differ: {list(actual)} against {list(expected)}")
        for key in actual:
            yield from _pairs(actual[key], expected[key], f"{path}[{key!r}]")
    elif all(isinstance(side, Sequence) and not isinstance(side, str) for side in (actual, expected)):
        if len(actual) != len(expected):
            raise AssertionError(f"The lengths{where} differ: {len(actual)} against {len(expected)}")
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            yield from _pairs(*pair, f"{path}[{index}]")
    elif actual is None or expected is None:
        if actual is not expected:
            raise AssertionError(f"Only one side{where} is None")
    else:
        yield actual, expected, where


def _kind(value: Any) -> str | None:
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, numpy.generic):
        value = value.item()
    if isinstance(value, (int, float)):
        return "bool" if isinstance(value, bool) else "number"
    if numpy is not None and isinstance(value, numpy.ndarray):
        return "array"
    return "tensor" if isinstance(value, Tensor) else None


def _as_tensors(actual: Any, expected: Any, allow_subclasses: bool) -> tuple[Tensor, Tensor]:
    kind = _kind(actual)
    strict = kind == "tensor" and not allow_subclasses
    if kind is None or kind != _kind(expected) or (strict and type(actual) is not type(expected)):
        raise TypeError(f"assert_close cannot compare {type(actual).__name__} with {type(expected).__name__}")
    if kind == "tensor":
        return actual.detach(), expected.detach()
    first, second = (_C.tensor(side, dtype=_C.float64 if type(side) is float else None) for side in (actual, expected))
    return first, second


def _difference_in_values(actual: Tensor, expected: Tensor, rtol: float, atol: float, equal_nan: bool) -> str | None:
    close = actual == expected
    error, scale = (actual.double() - expected.double()).abs(), expected.double().abs()
    # Without a tolerance, equality decides, since float64 cannot tell large integers apart.
    if rtol or atol:
        close |= error.isfinite() & (error <= atol + rtol * scale)
    if equal_nan:
        close |= actual.isnan() & expected.isnan()
    count = int((~close).sum())
    if count == 0:
        return None
    lines = [f"Mismatched elements: {count} / {close.numel()} ({count / close.numel():.1%})"]
    for name, errors, allowed in (("absolute", error, atol), ("relative", error / scale, rtol)):
        flat = errors.masked_fill(close, -1).flatten()
        worst = rest = int(flat.argmax())
        index = []
        for size in reversed(close.shape):
            rest, position = divmod(rest, size)
            index.append(position)
        lines.append(f"Greatest {name} difference: {flat[worst]} at {tuple(index[::-1])} (up to {allowed} allowed)")
    return "\n".join(lines)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raises AssertionError unless `abs(actual - expected) <= atol + rtol * abs(expected)` everywhere.

    Both may be tensors, arrays or numbers, in sequences and mappings. The dtype sets the default tolerances.
    """
    if (rtol is None) != (atol is None):
        raise ValueError("assert_close takes both rtol and atol, or neither")
    checks = {"device": check_device, "dtype": check_dtype, "layout": check_layout}
    try:
        for actual_item, expected_item, where in _pairs(actual, expected, ""):
            ours, theirs = _as_tensors(actual_item, expected_item, allow_subclasses)
            is_number = _kind(actual_item) == "number"
            for name in ("shape", *(name for name, checked in checks.items() if checked and not is_number)):
                if (got := getattr(ours, name)) != (wanted := getattr(theirs, name)):
                    raise AssertionError(f"The attribute '{name}'{where} differs: {got} against {wanted}")
            if check_stride and ours.stride() != theirs.stride():
                raise AssertionError(f"The strides{where} differ: {ours.stride()} against {theirs.stride()}")
            if ours.is_meta or theirs.is_meta:
                continue
            defaults = [_TOLERANCES.get(side.dtype, (0.0, 0.0)) for side in (ours, theirs)]
            limits = tuple(map(max, *defaults)) if rtol is None or atol is None else (rtol, atol)
            if cause := _difference_in_values(ours.cpu(), theirs.cpu(), limits[0], limits[1], equal_nan):
                raise AssertionError(f"The values{where} are not close\n{cause}")
    except AssertionError as error:
        if msg is None:
            raise
        raise AssertionError(msg if isinstance(msg, str) else msg(str(error))) from None
