"""A `.grad` of which each rank keeps a piece."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import eagerly
from eagerly import Tensor
from eagerly.zero._vector import ShardedVector


class ShardedGradient(Tensor):
    """It has the whole shape, and any op on it gathers. Clipping, scaling and zeroing work on the pieces instead."""

    __slots__ = ("_index", "_vector")
    _index: int
    _vector: ShardedVector

    @classmethod
    def all_of(cls, vector: ShardedVector) -> list[ShardedGradient]:
        vector.is_lasting = False
        gradients = [Tensor._make_subclass(cls, view) for view in vector.layout.views(vector.make_tensor())]
        for index, gradient in enumerate(gradients):
            gradient._vector, gradient._index = vector, index
        return gradients

    def _piece_to_read(self) -> Tensor | None:
        """This rank's elements. None if the program has replaced the tensor's data."""
        vector = self._vector
        return vector.layout.piece_in(vector.part(), self._index) if vector.storage.manages(self) else None

    def _piece(self) -> Tensor | None:
        """The same, to be written too. None also while the whole is in use, as within `gathered`."""
        vector = self._vector
        vector.gatherer.release(vector)
        return None if vector.holds or vector.storage.is_pinned else self._piece_to_read()

    @staticmethod
    def _norms(
        gradients: Sequence[ShardedGradient], pieces: Sequence[Tensor], order: float, dtype: eagerly.dtype | None
    ) -> list[Tensor]:
        """Each whole gradient's norm, from one collective for each group of ranks."""
        norms: dict[int, Tensor] = {}
        for group in dict.fromkeys(gradient._vector.gatherer.group for gradient in gradients):
            positions = [i for i, gradient in enumerate(gradients) if gradient._vector.gatherer.group is group]
            own = eagerly.stack([_piece_norm(pieces[i], order, dtype) for i in positions])
            told = own.new_empty((group.size(), len(own)))
            group._all_gather(told, own, label="the norms of the gradients")
            whole = told.sum(0) if order == 0 else eagerly.linalg.vector_norm(told, order, 0)
            for i, norm in zip(positions, whole.unbind(), strict=True):
                norms[i] = norm.to(pieces[i].device, dtype or pieces[i].dtype)
        return [norms[i] for i in range(len(gradients))]

    def zero_(self) -> Any:
        piece = self._piece()
        Tensor.zero_(self if piece is None else piece)
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        return self.clone()

    def __reduce__(self) -> Any:
        return self.clone().__reduce__()


def _piece_norm(piece: Tensor, order: float, dtype: eagerly.dtype | None) -> Tensor:
    if piece.numel() == 0:
        return eagerly.full((), eagerly.inf if order < 0 else 0.0, dtype=eagerly.float64, device="cpu")
    wide = eagerly.promote_types(dtype or piece.dtype, eagerly.float32)
    return eagerly.linalg.vector_norm(piece, order, dtype=wide).to("cpu", eagerly.float64)
