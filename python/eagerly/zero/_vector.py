"""A vector of which each rank keeps a part, and whose tensors gather the rest when something touches them."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from eagerly import _C, Tensor
from eagerly.zero import hooks
from eagerly.zero._layout import Layout

if TYPE_CHECKING:
    from eagerly.distributed import ProcessGroup, Work
    from eagerly.zero._gathering import Gatherer

_by_storage: WeakValueDictionary[int, ShardedVector] = WeakValueDictionary()


def vector_of(tensor: Tensor) -> ShardedVector | None:
    vector = _by_storage.get(_C.storage_identity(tensor))
    return vector if vector is not None and vector.storage.manages(tensor) else None


class ShardedVector:
    """It lives as long as its tensors do, and refers to none of them.

    Whether it is present depends only on the program, and so is the same on every rank. Its memory can outlast that on
    a rank where a kernel or an exported array pins it.
    """

    storage: hooks.AbsentStorage
    is_lasting = True  # as parameters are. A gradient serves one step, so prefetching has nothing to learn from it.

    def __init__(
        self, name: str, layout: Layout, part: Tensor, gatherer: Gatherer, whole: Tensor | None = None
    ) -> None:
        """If `whole` is given, `part` lies in it, and it is kept between gathers."""
        self.name, self.layout, self.gatherer = name, layout, gatherer
        self.number = gatherer.enrol(self)
        self.holds = 0
        self.is_changing = False  # whether the part is being written, and so is newer than a gathered copy
        self._part, self._whole, self._keeps_whole = part, whole, whole is not None

    def make_tensor(self) -> Tensor:
        """The absent vector. This is called once."""
        part = self._part
        tensor, self.storage = hooks.absent(self.layout.size, dtype=part.dtype, device=part.device, gather=self._demand)
        _by_storage[_C.storage_identity(tensor)] = self
        return tensor

    def _demand(self) -> None:
        self.gatherer.demand(self)

    @property
    def nbytes(self) -> int:
        return self.layout.size * self._part.element_size()

    @property
    def kept_bytes(self) -> int:
        return self.nbytes if self._keeps_whole else self._part.nbytes

    def part(self) -> Tensor:
        """This rank's part, with every write to the tensors so far. Changing it leaves a gathered copy stale."""
        if self.storage.take_written() and self._whole is not None and not (self._keeps_whole or self.is_changing):
            self._part.copy_(self.layout.own_part(self._whole))
        return self._part

    def piece_of(self, tensor: Tensor, index: int) -> Tensor | None:
        """This rank's piece of a tensor, unless that is something else than the layout's tensor `index`."""
        is_ours = self.storage.manages(tensor) and self.layout.is_place_of(tensor, index)
        return self.layout.piece_in(self.part(), index) if is_ours else None

    def fetch(self, group: ProcessGroup, in_background: bool = False) -> tuple[Tensor, Work | None]:
        """Starts a gather, whose result may be given to `present` or dropped."""
        part = self.part()
        whole = self._whole
        if whole is None or in_background:
            whole = part.new_empty(self.layout.size)
        if in_background:
            part = part.clone()  # it must not change meanwhile
        return whole, group._all_gather(whole, part, label=f"gather of {self.name}", async_op=in_background)

    def overwrite_whole(self, group: ProcessGroup) -> None:
        """Brings whatever memory it has up to date, after the parts have changed."""
        whole = self._part.new_empty(self.layout.size)
        group._all_gather(whole, self._part, label=f"gather of {self.name}")
        if self._whole is not None:
            self._whole.copy_(whole)

    def present(self, whole: Tensor) -> None:
        if self._whole is None:
            self._whole = whole
        elif whole is not self._whole:
            self._whole.copy_(whole)
        self.storage.set_release_hook(None)
        self.storage.lend(self._whole)

    def release(self) -> None:
        self.storage.withdraw()
        if self.storage.is_pinned:
            self.storage.set_release_hook(self.release)
            return
        self.storage.set_release_hook(None)
        self.part()
        if not self._keeps_whole:
            self._whole = None
