"""Averaging gradients over the ranks during backward.

Between passes a `.grad` is None, or sharded and so reduced, or a plain tensor whose mean over the ranks is the gradient.
Buckets are reduced in one fixed order, so a rank's graph decides only when it is ready for the next.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from weakref import ref

import eagerly
from eagerly import _C, Tensor
from eagerly.distributed import ProcessGroup, ReduceOp, Work
from eagerly.zero import hooks
from eagerly.zero._gathering import Gatherer
from eagerly.zero._gradient import ShardedGradient
from eagerly.zero._unit import Bucket
from eagerly.zero._vector import ShardedVector


class _Progress:
    """One bucket's state in a pass. The sets hold positions of its parameters."""

    def __init__(self, bucket: Bucket) -> None:
        self.bucket = bucket
        self.arrived = set(range(len(bucket.params)))
        self.awaited: set[int] = set()
        self.used: set[int] = set()  # those that had a gradient on this rank
        self.is_reduced = self.is_late = False

    def begin(self) -> None:
        # The graph does not show what a reentrant checkpoint will reach, so the last pass is a guide too.
        self.awaited = {
            index
            for index, param in enumerate(self.bucket.params)
            if param.requires_grad and (index in self.arrived or _is_reached(param))
        }
        self.arrived, self.used = set(), set()
        self.is_reduced = self.is_late = False


def _is_reached(param: Tensor) -> bool:
    node, _ = _C.gradient_edge(param)
    return node is not None and _C.pass_reaches(node)


def _call_weakly(reducer: ref[Reducer], method: Callable[[Reducer, int, int], None], bucket: int, index: int) -> None:
    if (alive := reducer()) is not None:
        method(alive, bucket, index)


class Reducer:
    def __init__(self, buckets: Sequence[Bucket], gatherer: Gatherer, stage: int, overlaps: bool) -> None:
        """`buckets` are in the order in which they are reduced."""
        self.is_syncing = True
        self._group: ProcessGroup = gatherer.group
        self._gatherer, self._stage, self._overlaps = gatherer, stage, overlaps
        self._all = [_Progress(bucket) for bucket in buckets]
        self._by_vector = {progress.bucket.vector: progress for progress in self._all}
        self._active: list[_Progress] = []
        self._pass = self._reduced = 0
        self._has_unreduced = False
        self._in_flight: tuple[_Progress, Work | None, Callable[[], Sequence[Tensor]]] | None = None
        gatherer.take_turns_with(self)
        for number, bucket in enumerate(buckets):
            for index, param in enumerate(bucket.params):
                if param.is_floating_point():
                    hooks.before_gradient(param, partial(_call_weakly, ref(self), Reducer._before, number, index))
                    hooks.on_gradient_ready(param, partial(_call_weakly, ref(self), Reducer._after, number, index))

    def _begin(self) -> None:
        self.settle()
        self._active = [each for each in self._all if any(param.requires_grad for param in each.bucket.params)]
        self._reduced = 0
        for progress in self._all:
            progress.begin()

    def _enter_pass(self) -> None:
        if (number := hooks.backward_id()) != self._pass:
            self._pass = number
            self._begin()
            hooks.at_end_of_backward(self._end_pass)

    def joins_pass(self) -> bool:
        """Whether gathers must take turns with reductions now."""
        if self._stage < 3 or not (number := hooks.backward_id()) or number == -self._pass:
            return False
        if _C.pass_accumulates_everywhere():
            self._enter_pass()
        return number == self._pass

    def awaits(self, vector: ShardedVector) -> bool:
        return vector in self._by_vector and bool(self._by_vector[vector].awaited)

    def _before(self, number: int, index: int) -> None:
        if _C.is_grad_enabled():
            raise RuntimeError("backward(create_graph=True) cannot average gradients over ranks; use autograd.grad")
        self._enter_pass()
        progress = self._all[number]
        if self._in_flight is not None and self._in_flight[0] is progress:
            self.settle()
        param = progress.bucket.params[index]
        if type(param.grad) is ShardedGradient:
            param.grad = progress.bucket.local_gradient(index)
        progress.is_late = progress.is_reduced
        self._has_unreduced = True

    def _after(self, number: int, index: int) -> None:
        progress = self._all[number]
        progress.arrived.add(index)
        progress.used.add(index)
        progress.awaited.discard(index)
        if progress.awaited:
            return
        if progress.bucket.vector is not None:
            self._gatherer.release(progress.bucket.vector)
        else:
            self.reduce_first(self.ready_count())

    def ready_count(self) -> int:
        count = self._reduced
        while self.is_syncing and count < len(self._active) and not self._active[count].awaited:
            count += 1
        return count

    def reduce_first(self, count: int) -> None:
        while self._reduced < count:
            self._reduced += 1
            self._reduce(self._active[self._reduced - 1])

    def _reduce(self, progress: _Progress) -> None:
        self.settle()
        bucket, group = progress.bucket, self._group
        if not progress.is_reduced:
            progress.used.update(index for index, param in enumerate(bucket.params) if param.grad is not None)
        progress.is_reduced = True
        whole = bucket.layout.joined([bucket.local_gradient(i) for i in range(len(bucket.params))], bucket.params[0])
        name = f"gradients of {bucket.name}"
        if self._stage == 0:
            work = group._all_reduce(whole, ReduceOp.AVG, label=name, async_op=self._overlaps)
            self._in_flight = progress, work, lambda: [view.detach() for view in bucket.layout.views(whole)]
        else:
            part = whole.new_empty(bucket.layout.part_size)
            work = group._reduce_scatter(part, whole, ReduceOp.AVG, label=name, async_op=self._overlaps)
            kept = whole if self._stage == 1 else None
            # Vectors are numbered as they are made, and ranks settle at different times.
            vector = ShardedVector(name, bucket.layout, part if kept is None else bucket.layout.own_part(kept), self._gatherer, kept)
            self._in_flight = progress, work, partial(_sharded_gradients, vector, None if kept is None else part)
        if not self._overlaps:
            self.settle()

    def settle(self) -> None:
        """Waits for the reduction that is under way, and makes its results the gradients."""
        if self._in_flight is None:
            return
        (progress, work, make_gradients), self._in_flight = self._in_flight, None
        if work is not None:
            work.wait()
        for param, gradient in zip(progress.bucket.params, make_gradients(), strict=True):
            param.grad = gradient

    def _reduce_rest(self) -> None:
        self.reduce_first(len(self._active))
        self.settle()
        flags = []
        for progress in self._active:
            flags += [progress.is_late, *(index in progress.used for index in range(len(progress.bucket.params)))]
        anywhere = eagerly.tensor(flags, dtype=eagerly.uint8, device="cpu")
        self._group._all_reduce(anywhere, ReduceOp.MAX, label="the end of backward")
        told = iter(anywhere.tolist())
        for progress in self._active:
            if next(told):
                self._reduce(progress)
                self.settle()
            for param in progress.bucket.params:
                if not next(told):
                    param.grad = None
        self._has_unreduced = False

    def _end_pass(self) -> None:
        for progress in self._all:
            progress.awaited.clear()
        if self._stage == 3:
            self._gatherer.confer(None)
        self._pass = -self._pass  # later callbacks of the pass are outside it
        self._has_unreduced = True
        if self.is_syncing:
            self._reduce_rest()
        self._gatherer.finish()

    def reduce_leftovers(self) -> None:
        """Reduces what `no_sync` has accumulated, unless a later pass has."""
        if self._has_unreduced:
            arrivals = [progress.arrived for progress in self._all]
            self._begin()
            for progress, arrived in zip(self._all, arrivals, strict=True):
                progress.arrived, progress.awaited = arrived, set()
            self._reduce_rest()


def _sharded_gradients(vector: ShardedVector, reduced: Tensor | None) -> Sequence[Tensor]:
    gradients = ShardedGradient.all_of(vector)
    if reduced is not None:
        vector.part().copy_(reduced)
    return gradients
