"""What `shard` is made of, for writing another policy. docs/zero.md has an example."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import eagerly
from eagerly import _C, Tensor
from eagerly._C import AbsentStorage, RemovableHandle, is_absent

__all__ = [
    "AbsentStorage",
    "absent",
    "at_end_of_backward",
    "backward_id",
    "before_gradient",
    "is_absent",
    "on_gradient_ready",
]


def absent(
    numel: int, *, dtype: eagerly.dtype, device: eagerly.device | str, gather: Callable[[], object]
) -> tuple[Tensor, AbsentStorage]:
    """A vector without memory, and what controls its storage.

    Any op, backward node or export that touches the vector or a view of it first calls `gather()`, which must call
    `lend` on the storage. The storage keeps its hooks alive, so they must not refer to its tensors.
    """
    return _C.make_absent(numel, dtype, device, gather)


@contextmanager
def _thawed(param: Tensor) -> Iterator[Tensor]:
    """A frozen parameter keeps the hooks that it gets meanwhile, for when it is trained again."""
    if not isinstance(param, Tensor) or not param.is_leaf:
        raise TypeError("a gradient hook needs a leaf tensor")
    was_required = param.requires_grad
    try:
        yield param.requires_grad_()
    finally:
        param.requires_grad_(was_required)


def before_gradient(param: Tensor, hook: Callable[[], object]) -> RemovableHandle:
    """Calls `hook()` just before backward adds to `param.grad`."""
    with _thawed(param):
        node, _ = _C.gradient_edge(param)
        assert node is not None
        return node.register_prehook(_ignoring_gradients(hook))


def on_gradient_ready(param: Tensor, hook: Callable[[], object]) -> RemovableHandle:
    """Calls `hook()` once a backward pass has added its whole gradient to `param.grad`. A nested pass does so too."""
    with _thawed(param):
        return param.register_post_accumulate_grad_hook(_ignoring_gradients(hook))


def _ignoring_gradients(hook: Callable[[], object]) -> Callable[..., None]:
    if not callable(hook):
        raise TypeError(f"a hook must be callable, got {type(hook).__name__}")

    def call(*_: object) -> None:
        hook()

    return call


def backward_id() -> int:
    """A number for the outermost backward pass that this thread is running, or 0."""
    return _C.outermost_pass_id()


def at_end_of_backward(hook: Callable[[], object]) -> None:
    """Calls `hook()` when the outermost running pass has finished, unless it fails."""
    _C.queue_outermost_callback(hook)
