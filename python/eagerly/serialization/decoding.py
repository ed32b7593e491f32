"""Reads safetensors files, with the state that `save` describes in the metadata or without."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eagerly import Tensor
from eagerly.serialization.errors import MALFORMED, LoadError, damaged, expect, expect_count, expect_counts, malformed
from eagerly.serialization.header import DTYPES, Entry, Header
from eagerly.serialization.nesting import Nesting
from eagerly.serialization.placement import Placement, dense_strides, view_of
from eagerly.serialization.source import Extent, Source
from eagerly.serialization.values import KINDS, TENSOR_TYPES, bytes_of, make_leaf, numpy_dtype


def read_plain(source: Source, header: Header, placement: Placement) -> dict[str, Tensor]:
    tensors = {}
    for name, entry in header.entries.items():
        dtype = DTYPES.get(entry.code)
        if dtype is None:
            raise LoadError(f"{name[:200]!r} has the dtype {entry.code}, which Eagerly lacks")
        read = partial(source.tensor, Extent(repr(name[:200]), entry.start, entry.nbytes), dtype.itemsize)
        data = placement.place("cpu", entry.nbytes, read)
        tensors[name] = view_of(data, dtype, entry.shape, dense_strides(entry.shape), 0)
    return tensors


class Decoder:
    def __init__(self, source: Source, header: Header, state: dict[str, Any]) -> None:
        self._source, self._state = source, state
        self._unused = dict(header.entries)  # each is read once, so the memory cannot exceed the file
        self._tensors: list[Tensor] = []
        self._shared: list[tuple[Any, int]] = []  # with their heights
        self._nesting = Nesting()
        self._kinds: dict[str, tuple[Callable[..., Any], bool]] = {
            **{kind.tag: (kind.build, kind.is_shared) for kind in KINDS.values()},
            "bytes": (self._bytes, False),
            "bytearray": (lambda part: bytearray(self._bytes(part)), True),
            "ndarray": (self._array, True),
            **{kind.__name__: (partial(self._tensor, kind), True) for kind in TENSOR_TYPES},
        }

    def decode(self, placement: Placement) -> Any:
        views = [expect(view, list, "a tensor") for view in self._table("tensors")]
        if not all(len(view) == 5 and type(view[0]) is int and str(view[1]) in DTYPES for view in views):
            raise damaged("a tensor is not given as a storage, a dtype, a shape, strides and an offset")
        alignments: dict[int, int] = {}
        for number, code, *_ in views:
            alignments[number] = max(alignments.get(number, 1), DTYPES[code].itemsize)
        storages = {
            number: self._storage(expect(record, dict, "a storage"), alignments.get(number, 1), placement)
            for number, record in enumerate(self._table("storages"))
        }
        try:
            self._tensors = [view_of(storages[number], DTYPES[code], *geometry) for number, code, *geometry in views]
            return self._decode(self._state["value"])
        except MALFORMED as error:
            raise malformed("its state", error) from None
        finally:
            self._kinds.clear()  # its methods are a cycle, which would keep the tensors until a collection

    def _table(self, name: str) -> list[Any]:
        return expect(self._state.get(name), list, f"the table of {name}")

    def _take(self, record: dict[str, Any]) -> tuple[Extent, Entry]:
        """The bytes of a storage or an array, and the first of its entries."""
        names = [expect(name, str, "an entry's name") for name in expect(record.get("entries"), list, "the entries")]
        try:
            entries = [self._unused.pop(name) for name in names]
            first, checksum = entries[0], int(record["crc32"], 16)
        except MALFORMED:
            raise damaged("a storage has no checksum, or its entries are missing or belong to another") from None
        end = first.start
        for entry in entries:
            if entry.start != end:
                raise damaged(f"the entries of the storage of {names[0][:200]!r} are not consecutive")
            end += entry.nbytes
        return Extent(repr(names[0][:200]), first.start, end - first.start, checksum), first

    def _storage(self, record: dict[str, Any], alignment: int, placement: Placement) -> Tensor:
        location = expect(record.get("device"), str, "a storage's device")
        if location.partition(":")[0] == "meta":
            return view_of(None, DTYPES["U8"], (record.get("nbytes"),), (1,), 0)
        extent, first = self._take(record)

        def read() -> Tensor:
            data = self._source.tensor(extent, alignment)
            return _reordered(data, first, record["order"]) if "order" in record else data

        return placement.place(location, extent.nbytes, read)

    def _decode(self, node: Any) -> Any:
        if type(node) is not list:
            if type(node) is dict:
                raise damaged("its state holds a JSON object")
            return node
        if node[0] == "ref":
            value, height = self._shared[expect_count(node[1], "a reference")]
            self._nesting.reach(height)
            return value
        build, is_shared = self._kinds[node[0]]
        self._nesting.enter()
        value = build(*[self._decode(part) for part in node[1:]])
        height = self._nesting.leave()
        if is_shared:
            self._shared.append((value, height))
        return value

    def _tensor(self, kind: type[Tensor], number: int, requires_grad: bool, attributes: Any) -> Tensor:
        return make_leaf(kind, self._tensors[expect_count(number, "a tensor's number")], requires_grad, attributes)

    def _array_extent(self, number: int) -> Extent:
        return self._take(self._table("arrays")[expect_count(number, "an array's number")])[0]

    def _bytes(self, part: str | int) -> bytes:
        return bytes_of(part) if isinstance(part, str) else self._source.read(self._array_extent(part))

    def _array(self, number: int, code: str, *shape: int) -> NDArray[Any]:
        dtype = numpy_dtype(code)
        data = self._source.tensor(self._array_extent(number), dtype.alignment).numpy()
        return np.frombuffer(data.data, dtype).reshape(expect_counts(shape, "an array's shape"))


def _reordered(data: Tensor, entry: Entry, order: Any) -> Tensor:
    """The bytes of a row-major entry with its dimensions in another order."""
    order = expect_counts(order, "a storage's order")
    if sorted(order) != list(range(len(entry.shape))) or entry.code not in DTYPES or not 0 < entry.nbytes == len(data):
        raise damaged("the order of a storage does not fit its entry")
    dense = view_of(data, DTYPES[entry.code], entry.shape, dense_strides(entry.shape), 0).permute(order).contiguous()
    return dense.as_strided((dense.numel(),), (1,)).view(DTYPES["U8"])
