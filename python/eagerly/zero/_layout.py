"""Where tensors lie in one vector, and which part of that is this rank's."""

from __future__ import annotations

from collections.abc import Sequence

import eagerly
from eagerly import Tensor

_ALIGNMENT = 16  # elements, so that each tensor and each part starts on a cache line


def _rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


class Layout:
    """The vector has `parts` parts of `part_size` elements. A tensor's piece is what lies in ours, perhaps nothing."""

    def __init__(self, shapes: Sequence[eagerly.Size], part: int, parts: int) -> None:
        self.shapes, self.parts = list(shapes), parts
        self.counts = [shape.numel() for shape in shapes]
        self.starts = [0]
        for count in self.counts:
            self.starts.append(self.starts[-1] + _rounded_up(count, _ALIGNMENT))
        self.size = self.starts[-1] = _rounded_up(max(self.starts[-1], 1), _ALIGNMENT * parts)
        self.part_size = self.size // parts
        self._begin = part * self.part_size
        # For each tensor, the range of its flattened elements that is its piece.
        self.ranges = [
            (min(max(self._begin - start, 0), count), min(max(self._begin + self.part_size - start, 0), count))
            for start, count in zip(self.starts, self.counts, strict=False)
        ]

    def joined(self, tensors: Sequence[Tensor | None], like: Tensor) -> Tensor:
        """A new vector, with zeros for None and in the gaps."""
        zero = like.new_zeros(())
        runs = []
        for index, tensor in enumerate(tensors):
            room = self.starts[index + 1] - self.starts[index]
            if tensor is not None:
                runs.append(tensor.detach().reshape(-1))
                room -= self.counts[index]
            if room:
                runs.append(zero.expand(room))
        return eagerly.cat(runs)

    def views(self, vector: Tensor) -> list[Tensor]:
        spans = zip(self.starts, self.counts, self.shapes, strict=False)
        return [vector[start : start + count].view(shape) for start, count, shape in spans]

    def is_place_of(self, view: Tensor, index: int) -> bool:
        """Whether a view of the vector is the one that `views` gives."""
        is_in_place = view.storage_offset() == self.starts[index] and view.is_contiguous()
        return view.shape == self.shapes[index] and (is_in_place or not self.counts[index])

    def own_part(self, vector: Tensor) -> Tensor:
        return vector[self._begin : self._begin + self.part_size]

    def piece_in(self, part: Tensor, index: int) -> Tensor:
        first, last = self.ranges[index]
        start = self.starts[index] + first - self._begin if first < last else 0
        return part[start : start + last - first]

    def piece_of(self, whole: Tensor, index: int) -> Tensor:
        first, last = self.ranges[index]
        return whole.detach().reshape(-1)[first:last]

    def padded(self, piece: Tensor, index: int) -> Tensor:
        """A tensor of the whole shape that is zero outside the piece."""
        whole = piece.new_zeros(self.shapes[index])
        self.piece_of(whole, index).copy_(piece)
        return whole
