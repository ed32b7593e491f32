"""Chooses the entries of a file so that shared memory stays shared, and other tools see tensors by their names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import eagerly
from eagerly import Tensor
from eagerly.serialization.header import CODES, ITEM_SIZES
from eagerly.serialization.placement import dense_strides, span
from eagerly.serialization.source import CHUNK_BYTES


class Piece(NamedTuple):
    """An entry of the file, which holds `elements` in row-major order."""

    name: str
    code: str
    shape: tuple[int, ...]
    elements: Tensor | NDArray[Any]


class Block(NamedTuple):
    """Consecutive entries that are loaded as one storage, and its record in the state."""

    pieces: list[Piece]
    record: dict[str, Any]
    alignment: int


class _Member(NamedTuple):
    number: int
    name: str
    tensor: Tensor
    start: int  # in bytes of the storage
    end: int


def chunks(elements: Tensor | NDArray[Any]) -> Iterator[bytes]:
    """The elements in row-major order, a little at a time. Each chunk is a copy, so that it matches its checksum."""
    if elements.nbytes > CHUNK_BYTES and prod(elements.shape) > 1:
        rows = CHUNK_BYTES // (elements.nbytes // len(elements))
        for start in range(0, len(elements), rows or 1):
            yield from chunks(elements[start : start + rows] if rows else elements[start, ...])
    elif isinstance(elements, np.ndarray):
        yield elements.tobytes()
    elif elements.nbytes:
        dense = elements.contiguous().cpu()
        yield dense.as_strided((dense.numel(),), (1,)).view(eagerly.uint8).numpy().tobytes()


def _piece(name: str, tensor: Tensor) -> Piece:
    return Piece(name, CODES[tensor.dtype], tuple(tensor.shape), tensor)


def _memory_order(tensor: Tensor) -> tuple[int, ...] | None:
    """The dimensions from the outermost in memory, or None if elements may coincide."""
    shape, strides = tensor.shape, tensor.stride()
    if tensor.is_contiguous() or 0 in shape:
        return tuple(range(len(shape)))
    order = sorted(range(len(shape)), key=lambda dim: -strides[dim])
    reach = 1
    for dim in reversed(order):
        if shape[dim] > 1 and strides[dim] < reach:
            return None
        reach += (shape[dim] - 1) * strides[dim]
    return tuple(order)


def _cover(members: list[_Member], start: int, unique_name: Callable[[str], str]) -> list[Piece]:
    """Entries for a storage from `start` on: contiguous members where there are any, and the bare storage between."""
    narrowest = min((member.tensor for member in members), key=Tensor.element_size)
    size = narrowest.itemsize
    pieces = []

    def fill(start: int, end: int) -> None:
        if start < end:
            between = narrowest.as_strided(((end - start) // size,), (1,), start // size)
            pieces.append(_piece(unique_name(f"{members[0].name}#storage"), between))

    for member in sorted(members, key=lambda member: (member.start, -member.end)):
        if member.start >= start and member.tensor.is_contiguous():
            fill(start, member.start)
            pieces.append(_piece(member.name, member.tensor))
            start = member.end
    fill(start, max(member.end for member in members))
    return pieces


def _pack_storage(
    members: list[_Member], unique_name: Callable[[str], str]
) -> tuple[Block, list[tuple[tuple[int, ...], int]]]:
    """The block for tensors that share a storage, and the strides and offset of each in it."""
    first = members[0].tensor
    record: dict[str, Any] = {"device": str(first.device)}
    alignment = max(member.tensor.itemsize for member in members)
    views = {(member.start, member.tensor.dtype, member.tensor.shape, member.tensor.stride()) for member in members}
    if len(views) == 1 and not first.is_meta and (order := _memory_order(first)) is not None:
        if list(order) != sorted(order):
            record["order"] = order
        geometry = (dense_strides(first.shape, order), 0)
        return Block([_piece(members[0].name, first)], record, alignment), [geometry] * len(members)
    start = min(member.start for member in members) // alignment * alignment
    geometries = [(member.tensor.stride(), (member.start - start) // member.tensor.itemsize) for member in members]
    if first.is_meta:
        record["nbytes"] = max(member.end for member in members) - start
    return Block([] if first.is_meta else _cover(members, start, unique_name), record, alignment), geometries


def pack_tensors(
    tensors: list[tuple[str, Tensor]], unique_name: Callable[[str], str]
) -> tuple[list[Block], list[list[Any]]]:
    """A block for each storage, and for each tensor its storage's number, dtype, shape, strides and offset."""
    groups: dict[object, list[_Member]] = {}
    for number, (name, tensor) in enumerate(tensors):
        start = tensor.storage_offset() * tensor.itemsize
        end = start + span(tensor.shape, tensor.stride()) * tensor.itemsize
        key = name if start == end else tensor.untyped_storage()._cdata  # an empty tensor has nothing to share
        groups.setdefault(key, []).append(_Member(number, name, tensor, start, end))
    blocks: list[Block] = []
    views: list[list[Any]] = [[]] * len(tensors)
    for members in groups.values():
        block, geometries = _pack_storage(members, unique_name)
        for member, geometry in zip(members, geometries, strict=True):
            views[member.number] = [len(blocks), CODES[member.tensor.dtype], member.tensor.shape, *geometry]
        blocks.append(block)
    return blocks, views


def pack_array(name: str, array: NDArray[Any]) -> Block:
    """An array whose dtype safetensors lacks appears as bytes, with one more dimension."""
    code = "BOOL" if array.dtype.kind == "b" else f"{array.dtype.kind.upper()}{8 * array.itemsize}"
    if array.dtype.kind in "biuf" and array.dtype.isnative and code in ITEM_SIZES:
        return Block([Piece(name, code, array.shape, array)], {}, array.itemsize)
    return Block([Piece(name, "U8", (*array.shape, array.itemsize), array)], {}, 1)
