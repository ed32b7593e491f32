"""The tensors that a module trains."""

from __future__ import annotations

from eagerly import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from typing_extensions import Self


class Parameter(Tensor):
    """A leaf that shares the elements of `data`, and that a module registers when it is assigned as an attribute."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"Parameter: data must be a tensor, got {type(data).__name__}")
        return Tensor._make_subclass(cls, Tensor() if data is None else data, requires_grad)


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    """The work of a module's or an optimizer's `zero_grad`."""
    for parameter in parameters:
        if set_to_none:
            parameter.grad = None
        elif (grad := parameter.grad) is not None:
            if grad.requires_grad:
                grad = parameter.grad = grad.detach()
            grad.zero_()
