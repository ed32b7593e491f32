"""Parameters that are laid out, gathered and reduced together."""

from __future__ import annotations

from collections.abc import Sequence

import eagerly
from eagerly import _C, Tensor
from eagerly.distributed import ProcessGroup, ReduceOp
from eagerly.zero._gathering import Gatherer
from eagerly.zero._gradient import ShardedGradient
from eagerly.zero._layout import Layout
from eagerly.zero._vector import ShardedVector, vector_of


class Bucket:
    """Parameters of one dtype and device whose gradients are reduced together."""

    vector: ShardedVector | None = None  # of the parameters, at stage 3

    def __init__(self, named: Sequence[tuple[str, Tensor]], group: ProcessGroup, stage: int) -> None:
        self.names = [name for name, _ in named]
        self.params = [param for _, param in named]
        self.name = repr(self.names[0]) + (f" to {self.names[-1]!r}" if len(named) > 1 else "")
        self.group = group
        part, parts = (group.rank(), group.size()) if stage else (0, 1)
        self.layout = Layout([param.shape for param in self.params], part, parts)

    def gradient_piece(self, index: int) -> Tensor | None:
        """This rank's piece of a gradient, if that has been reduced and sharded."""
        grad = self.params[index].grad
        if type(grad) is ShardedGradient and grad._vector.layout is self.layout and grad._index == index:
            return grad._piece_to_read()
        return None

    def local_gradient(self, index: int) -> Tensor | None:
        """A plain tensor whose mean over the ranks is the gradient so far."""
        grad = self.params[index].grad
        if (piece := self.gradient_piece(index)) is not None:
            return self.layout.padded(piece * self.layout.parts, index)
        return grad.clone() if type(grad) is ShardedGradient else grad


class Unit(Bucket):
    """A bucket whose parameters become views of one vector, of which the optimizer updates this rank's part.

    It updates a master copy of that instead, if the parameters have a narrower dtype or the state is on the host.
    """

    def __init__(
        self,
        named: Sequence[tuple[str, Tensor]],
        gatherer: Gatherer,
        stage: int,
        compute_dtype: eagerly.dtype | None,
        offloads: bool,
    ) -> None:
        super().__init__(named, gatherer.group, stage)
        layout, first = self.layout, self.params[0]
        whole = layout.joined(self.params, first)
        if not all(map(vector_of, self.params)):
            self.group._broadcast(whole, 0, label=f"the first values of {self.name}")
        self.master_dtype = whole.dtype
        dtype = compute_dtype if compute_dtype is not None and whole.is_floating_point() else whole.dtype
        if compute_dtype is not None and whole.is_floating_point():
            self.master_dtype = eagerly.promote_types(whole.dtype, eagerly.float32)
        self.master_device = eagerly.device("cpu") if offloads else whole.device
        self._has_master = (self.master_dtype, self.master_device) != (dtype, whole.device)
        self._master: Tensor | None = None
        if self._has_master and first.requires_grad:
            self._master = layout.own_part(whole).to(self.master_device, self.master_dtype, copy=True)

        if stage == 3:
            self.vector = ShardedVector(self.name, layout, layout.own_part(whole).to(dtype, copy=True), gatherer)
            self._whole = self.vector.make_tensor()
        else:
            self._whole = whole.to(dtype)
        self._pieces: list[Tensor] = []
        for param, view in zip(self.params, layout.views(self._whole), strict=True):
            grad, param.grad = param.grad, None
            param.data = view
            param.grad = None if grad is None else grad.to(dtype)

    def _part(self) -> Tensor:
        return self.layout.own_part(self._whole) if self.vector is None else self.vector.part()

    def kept_bytes(self) -> tuple[int, int]:
        """Those of the parameters, and of their master copy."""
        own = self._whole.nbytes if self.vector is None else self.vector.kept_bytes
        return own, 0 if self._master is None else self._master.nbytes

    def _reclaim(self, index: int) -> None:
        """Takes back a parameter whose `.data` was replaced."""
        param, view = self.params[index], self.layout.views(self._whole)[index]
        if (param.shape, param.dtype, param.device) != (view.shape, view.dtype, view.device):
            raise RuntimeError(
                f"{self.names[index]!r} was sharded as {view.dtype} {tuple(view.shape)} on {view.device}, and is now "
                f"{param.dtype} {tuple(param.shape)} on {param.device}; convert the model before zero.shard"
            )
        param.data = view.copy_(param)

    def reclaim_parameters(self) -> None:
        identity = _C.storage_identity(self._whole)
        for index, (param, start) in enumerate(zip(self.params, self.layout.starts, strict=False)):
            is_moved = _C.storage_identity(param) != identity or param.storage_offset() != start
            if param.numel() and (is_moved or not param.is_contiguous()):
                self._reclaim(index)

    def _exact_part(self) -> Tensor:
        part = self._part()
        if self._master is None:
            return part
        narrow = part.to(self.master_device)
        # Where the program has written to a parameter, that value wins over the master's.
        is_same = self._master.to(narrow.dtype) == narrow
        return self._master if is_same.all() else self._master.copy_(eagerly.where(is_same, self._master, narrow))

    def exact_pieces(self) -> list[Tensor]:
        """To be read: each parameter's piece, from the master if there is one."""
        part = self._exact_part()
        return [self.layout.piece_in(part, index) for index in range(len(self.params))]

    def whole_values(self) -> list[Tensor]:
        """A copy of each parameter on the CPU, in the master's dtype."""
        whole = self._exact_part()
        if self.layout.parts > 1:
            part, whole = whole, whole.new_empty(self.layout.size)
            self.group._all_gather(whole, part, label=f"the state of {self.name}")
        return [view.to("cpu", self.master_dtype, copy=True) for view in self.layout.views(whole)]

    def pieces(self) -> list[Tensor]:
        """For each parameter, the vector that the optimizer updates. Call `publish` after changing any."""
        if self._has_master and self._master is None:
            self._master = self._part().to(self.master_device, self.master_dtype, copy=True)
        master = self._exact_part()
        if not self._pieces:
            self._pieces = [self.layout.piece_in(master, index).detach() for index in range(len(self.params))]
        return self._pieces

    def publish(self) -> None:
        """Carries the pieces to the parameters."""
        if self._master is not None:
            self._part().copy_(self._master)
        if self.vector is None and self.layout.parts > 1:
            self.group._all_gather(self._whole, self._part().clone(), label=f"the new values of {self.name}")
        for param in self.params:
            _C.increment_version(param)

    def assembled(self, piece: Tensor, index: int, what: str) -> Tensor:
        """The whole tensor, from each rank's piece of it."""
        whole = self.layout.padded(piece, index)
        if self.layout.parts > 1:
            self.group._all_reduce(whole, ReduceOp.SUM, label=f"gather of {what} {self.names[index]!r}")
        return whole
