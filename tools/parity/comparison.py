"""Whether two results agree. Every tolerance of the tool is in this file, which needs neither library."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tolerances = Mapping[str, tuple[float, float]]

# (rtol, atol) by dtype: the defaults of torch.testing.assert_close. Integers and bools must be equal.
TOLERANCES: Tolerances = {
    "float16": (1e-3, 1e-5),
    "bfloat16": (1.6e-2, 1e-5),
    "float32": (1.3e-6, 1e-5),
    "float64": (1e-7, 1e-7),
}

# Beyond those, PyTorch's float64 result arbitrates: we may be this many times as far from it as PyTorch's own result
# is at its worst element.
ARBITRATION_FACTOR = 4


@dataclass(frozen=True)
class Array:
    """A copy of a tensor of either library. Floats are held as float64."""

    dtype: str
    shape: tuple[int, ...]
    values: NDArray[Any] | None  # None on the meta device
    requires_grad: bool = False


@dataclass(frozen=True)
class Group:
    """A container of results. Its kind is `list`, `tuple`, or the fields of a named tuple."""

    kind: str
    items: tuple[Any, ...]


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Group):
        yield path, f"{value.kind} of {len(value.items)}"
        for position, item in enumerate(value.items):
            yield from _leaves(item, f"{path}[{position}]")
    else:
        yield path, value


def _far(ours: NDArray[Any], theirs: NDArray[Any], tolerance: tuple[float, float]) -> NDArray[np.bool_]:
    return np.asarray(~np.isclose(ours, theirs, *tolerance, equal_nan=True))


def _compare_values(ours: Array, theirs: Array, tolerances: Tolerances, exact: Callable[[], Any]) -> str | None:
    if ours.values is None or theirs.values is None:
        return None if ours.values is theirs.values else "only one is on the meta device"
    differs = np.asarray(ours.values != theirs.values)
    tolerance = tolerances.get(theirs.dtype)
    if tolerance is not None and differs.any():
        differs = _far(ours.values, theirs.values, tolerance)
    if not differs.any():
        return None
    arbiter = exact() if tolerance is not None else None
    truth = arbiter.values if isinstance(arbiter, Array) and arbiter.shape == theirs.shape else None
    if truth is not None and tolerance is not None:
        with np.errstate(invalid="ignore"):
            their_error = np.abs(theirs.values - truth)
        allowed = ARBITRATION_FACTOR * np.max(their_error, initial=0, where=np.isfinite(their_error))
        differs = differs & _far(ours.values, truth, tolerance) & _far(ours.values, truth, (0, float(allowed)))
        if not differs.any():
            return None
    at = tuple(int(i) for i in np.argwhere(differs)[0])
    return (
        f"{differs.sum()} of {differs.size} {theirs.dtype} values differ; at {list(at)} ours is {ours.values[at]}, "
        f"PyTorch's {theirs.values[at]}" + ("" if truth is None else f", in float64 {truth[at]}")
    )


def _describe(leaf: Any) -> str:
    if isinstance(leaf, Array):
        return f"{leaf.dtype}{list(leaf.shape)}" + (" requiring grad" if leaf.requires_grad else "")
    return leaf if isinstance(leaf, str) else f"{type(leaf).__name__} {leaf!r}"


def difference(
    what: str,
    ours: Any,
    theirs: Any,
    *,
    by_value: bool = True,
    tolerances: Tolerances = TOLERANCES,
    exact: Callable[[], Any] = lambda: None,
) -> str | None:
    """The first way in which two trees of `Group`, `Array` and plain values differ, or None.

    `exact` gives PyTorch's tree in float64, and is called only when values are beyond the tolerance.
    """
    for (path, our), (_, their) in zip(_leaves(ours, what), _leaves(theirs, what), strict=True):
        if _describe(our) != _describe(their):
            return f"{path}: ours is {_describe(our)}, PyTorch's {_describe(their)}"
        if isinstance(their, Array) and by_value:

            def exact_leaf(path: str = path) -> Any:
                return dict(_leaves(exact(), what)).get(path)

            if cause := _compare_values(our, their, tolerances, exact_leaf):
                return f"{path}: {cause}"
    return None
