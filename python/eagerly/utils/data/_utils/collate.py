"""Turning samples into tensors."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any, TypeAlias

import eagerly
from eagerly import Tensor

_Rules: TypeAlias = dict[type | tuple[type, ...], Callable[..., Any]]


def _is_from_numpy(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic))


def _holds_numbers(array: Any) -> bool:
    return array.dtype.kind not in "OSU"


def _mapping_like(original: Any, items: dict[Any, Any]) -> Any:
    """A mapping of the original's type, or a dict if that type cannot be made from one."""
    if type(original) is dict:
        return items
    try:
        if not isinstance(original, MutableMapping):
            return type(original)(items)
        clone = copy.copy(original)  # keeps its attributes, such as a defaultdict's factory
        clone.update(items)
    except TypeError:
        return items
    return clone


def _sequence_like(original: Any, items: list[Any]) -> Any:
    """A sequence of the original's type where possible. As in PyTorch, a plain tuple becomes a list."""
    if isinstance(original, tuple) or type(original) is list:
        return type(original)(*items) if hasattr(original, "_fields") else items
    try:
        if not isinstance(original, MutableSequence):
            return type(original)(items)
        clone = copy.copy(original)
        for position, item in enumerate(items):
            clone[position] = item
    except TypeError:
        return items
    return clone


def default_convert(data: Any) -> Any:
    """Makes tensors of the NumPy values in one sample, and leaves the rest."""
    if isinstance(data, (Tensor, str, bytes)):
        return data
    if _is_from_numpy(data):
        return eagerly.as_tensor(data) if _holds_numbers(data) else data
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence):
        return _sequence_like(data, [default_convert(item) for item in data])
    return data


def collate_tensor_fn(batch: Any, *, collate_fn_map: _Rules | None = None) -> Tensor:
    return eagerly.stack(batch)


def collate_float_fn(batch: Any, *, collate_fn_map: _Rules | None = None) -> Tensor:
    return eagerly.tensor(batch, dtype=eagerly.float64)


def collate_int_fn(batch: Any, *, collate_fn_map: _Rules | None = None) -> Tensor:
    return eagerly.tensor(batch)


def collate_str_fn(batch: Any, *, collate_fn_map: _Rules | None = None) -> Any:
    return batch


# Programs may add to it. NumPy's types are not keys, so that a program without arrays never imports NumPy.
default_collate_fn_map: _Rules = {
    Tensor: collate_tensor_fn,
    float: collate_float_fn,
    int: collate_int_fn,
    str: collate_str_fn,
    bytes: collate_str_fn,
}


def collate(batch: Any, *, collate_fn_map: _Rules | None = None) -> Any:
    """Applies the rule for the samples' type or for a base of it, and otherwise goes into their containers."""
    first, rules = batch[0], collate_fn_map or {}
    if rule := rules.get(type(first)):
        return rule(batch, collate_fn_map=rules)
    if type(first) not in (tuple, list, dict):
        for kind, rule in rules.items():
            if isinstance(first, kind):
                return rule(batch, collate_fn_map=rules)
        if _is_from_numpy(first):
            if not _holds_numbers(first):
                raise TypeError(f"default_collate: cannot make a tensor from NumPy's dtype {first.dtype}")
            if isinstance(first, sys.modules["numpy"].generic):
                return eagerly.tensor(batch)
            return collate([eagerly.as_tensor(array) for array in batch], collate_fn_map=rules)
    if isinstance(first, Mapping):
        columns = {key: collate([sample[key] for sample in batch], collate_fn_map=rules) for key in first}
        return _mapping_like(first, columns)
    if isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(f"default_collate: sequences must be of equal size, got the lengths {sorted(lengths)}")
        return _sequence_like(first, [collate(column, collate_fn_map=rules) for column in zip(*batch, strict=True)])
    raise TypeError(
        f"default_collate: samples must hold tensors, NumPy arrays, numbers, strings, mappings or sequences, "
        f"got {type(first)}; pass a collate_fn"
    )


def default_collate(batch: Any) -> Any:
    """Joins samples into one of the same structure, whose tensors have a new first dimension."""
    return collate(batch, collate_fn_map=default_collate_fn_map)
