"""When sharded vectors are gathered and released.

Outside backward, every rank must touch the same vectors in the same order, and a gather's label proves that. Within it
the ranks' graphs may differ, so they first tell one another what they need, and all take part in each gather.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from itertools import count
from typing import Protocol
from weakref import WeakValueDictionary, ref

import eagerly
from eagerly import Tensor
from eagerly.distributed import ProcessGroup, ReduceOp, Work
from eagerly.zero._vector import ShardedVector

_NOTHING = -1
_SAME_MODE = nullcontext()


class Backward(Protocol):
    """What gathers must take turns with."""

    def joins_pass(self) -> bool: ...
    def ready_count(self) -> int: ...
    def reduce_first(self, count: int) -> None: ...
    def awaits(self, vector: ShardedVector) -> bool: ...


class Gatherer:
    def __init__(self, group: ProcessGroup, prefetches: bool = False, suffix: str = "") -> None:
        """`suffix` ends each label, so that the collectives of two models cannot be taken for one another."""
        self.group, self.suffix, self._prefetches = group, suffix, prefetches
        self.peak_bytes = 0
        self._numbers = count()
        self._vectors: WeakValueDictionary[int, ShardedVector] = WeakValueDictionary()
        self._present: dict[int, ShardedVector] = {}
        self._backward: Callable[[], Backward | None] = lambda: None
        # What followed each gather last time. A gather is known by its vector, and by whether it was in backward.
        self._successors: dict[tuple[int, bool], int] = {}
        self._latest: tuple[int, bool] | None = None
        self._ahead: tuple[ShardedVector, Tensor, Work | None] | None = None

    def enrol(self, vector: ShardedVector) -> int:
        number = next(self._numbers)
        self._vectors[number] = vector
        return number

    def take_turns_with(self, backward: Backward) -> None:
        self._backward = ref(backward)  # it refers to the parameters, whose storage refers to this

    @property
    def present_bytes(self) -> int:
        ahead = [self._ahead[0]] if self._ahead else []
        return sum(vector.nbytes for vector in (*self._present.values(), *ahead))

    def demand(self, vector: ShardedVector) -> None:
        """Makes an absent vector present, until the next one is demanded unless something holds it."""
        backward = self._joined_backward()
        self.release_all(keeping=None if backward is None else backward.awaits)
        if backward is None:
            self._gather(vector, is_wanted=True, in_pass=False)
        else:
            self.confer(vector)

    def _joined_backward(self) -> Backward | None:
        backward = self._backward()
        return backward if backward is not None and backward.joins_pass() else None

    def confer(self, wanted: ShardedVector | None) -> None:
        """In backward, gathers a vector. For None, serves the other ranks until they too have reached the end."""
        backward = self._backward()
        assert backward is not None
        while True:
            own = eagerly.tensor([_NOTHING if wanted is None else wanted.number, backward.ready_count()], device="cpu")
            told = own.new_empty(2 * self.group.size())
            self.group._all_gather(told, own, label=f"the next step of backward{self.suffix}")
            numbers, ready = told.view(-1, 2).t().tolist()
            backward.reduce_first(min(ready))
            for number in sorted(set(numbers) - {_NOTHING}):
                if (vector := self._vectors.get(number)) is None:
                    raise RuntimeError(f"rank {numbers.index(number)} reads a sharded tensor that this rank has freed")
                self._gather(vector, is_wanted=vector is wanted, in_pass=True)
            if wanted is not None or set(numbers) == {_NOTHING}:
                return

    def _gather(self, vector: ShardedVector, is_wanted: bool, in_pass: bool) -> None:
        ahead = self._take_ahead()
        whole = ahead[1] if ahead is not None and ahead[0] is vector else None
        del ahead
        if whole is None:
            whole, _ = vector.fetch(self.group)
        if is_wanted:
            vector.present(whole)
            self._present[vector.number] = vector
        if self._prefetches and vector.is_lasting:
            self._prefetch_after(vector, in_pass)
        self.peak_bytes = max(self.peak_bytes, self.present_bytes)

    def _prefetch_after(self, vector: ShardedVector, in_pass: bool) -> None:
        if self._latest is not None:
            self._successors[self._latest] = vector.number
        self._latest = vector.number, in_pass
        following = self._vectors.get(self._successors.pop(self._latest, _NOTHING))
        if following is None or following is vector:
            return
        # What is present may yet be written. In backward the ranks differ in that, and must still act alike.
        if in_pass or not following.storage.is_present:
            self._ahead = following, *following.fetch(self.group, in_background=True)

    def _take_ahead(self) -> tuple[ShardedVector, Tensor] | None:
        if self._ahead is None:
            return None
        (vector, whole, work), self._ahead = self._ahead, None
        if work is not None:
            work.wait()
        return vector, whole

    def hold(self, vector: ShardedVector) -> None:
        if not vector.storage.is_present:
            # The memory outlasts the caller's mode. A touch needs no such care, since the storage leaves the mode.
            was_inference = eagerly.is_inference_mode_enabled()
            with eagerly.inference_mode(False) if was_inference else _SAME_MODE:
                self.demand(vector)
        vector.holds += 1

    def unhold(self, vector: ShardedVector) -> None:
        vector.holds -= 1
        # What a checkpoint has just computed again is about to be differentiated.
        if self._joined_backward() is None:
            self.release(vector)

    def release(self, vector: ShardedVector) -> None:
        if vector.holds == 0 and self._present.pop(vector.number, None) is not None:
            vector.release()

    def release_all(self, keeping: Callable[[ShardedVector], bool] | None = None) -> None:
        for vector in list(self._present.values()):
            if keeping is None or not keeping(vector):
                self.release(vector)

    def finish(self) -> None:
        """Ends a run of gathers, such as a step's, after which no prefetched values may be used."""
        self.release_all()
        self._take_ahead()
        self._latest = None

    def refresh(self, vectors: list[ShardedVector]) -> None:
        """After their parts have changed, gathers anew those that are held, or pinned on any rank."""
        flags = [vector.storage.is_present or vector.storage.is_pinned for vector in vectors]
        stale = eagerly.tensor(flags, dtype=eagerly.uint8, device="cpu")
        self.group._all_reduce(stale, ReduceOp.MAX, label="which parameters are in use")
        for vector, is_stale in zip(vectors, stale.tolist(), strict=True):
            if is_stale:
                vector.overwrite_whole(self.group)
            vector.is_changing = False
