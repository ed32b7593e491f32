"""Ops whose backward the user writes in Python."""

from __future__ import annotations

from eagerly import _C
from eagerly._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _tensors(method: str, values: tuple[Any, ...], allow_none: bool = False) -> tuple[Any, ...]:
    for index, value in enumerate(values):
        if not isinstance(value, Tensor) and not (allow_none and value is None):
            raise TypeError(f"{method} can only take tensors, but argument {index} is of type {type(value).__name__}")
    return values


class FunctionCtx:
    """What a Function's forward hands to its backward. Any other value can be kept as an attribute."""

    needs_input_grad: tuple[bool, ...] = ()

    _materialize_grads = True
    _returns_tuple = False
    _to_save: tuple[Tensor | None, ...] = ()
    _dirty: tuple[Tensor, ...] = ()
    _non_differentiable: tuple[Tensor, ...] = ()

    def __init__(self, function: type[Function]) -> None:
        self._function = function
        self._unpacked: list[tuple[Tensor, ...]] = []  # one for each backward that is running

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors for `saved_tensors`, and has backward raise if one is overwritten before then."""
        self._to_save = _tensors("save_for_backward", tensors, allow_none=True)

    def mark_dirty(self, *args: Tensor) -> None:
        """Declares the inputs that forward changed in place. It must return them."""
        self._dirty = _tensors("mark_dirty", args)

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Declares the outputs that have no gradient."""
        self._non_differentiable = _tensors("mark_non_differentiable", args)

    def set_materialize_grads(self, value: bool) -> None:
        """Whether backward gets zeros, or None, for an output that received no gradient."""
        self._materialize_grads = bool(value)

    @property
    def saved_tensors(self) -> tuple[Tensor, ...]:
        if not self._unpacked:
            raise RuntimeError("ctx.saved_tensors can be read only during backward")
        return self._unpacked[-1]

    # The node calls the next two.

    def _run_forward(self, arguments: tuple[Any, ...], needs_input_grad: tuple[bool, ...]) -> tuple[Any, ...]:
        self.needs_input_grad = needs_input_grad
        if self._function.setup_context is Function.setup_context:
            outputs = self._function.forward(self, *arguments)
        else:
            outputs = self._function.forward(*arguments)
            self._function.setup_context(self, arguments, outputs)
        self._returns_tuple = isinstance(outputs, tuple)
        report = (outputs if self._returns_tuple else (outputs,), self._to_save, self._dirty, self._non_differentiable)
        self._to_save = self._dirty = self._non_differentiable = ()
        return report

    def _run_backward(self, saved: tuple[Tensor, ...], grads: tuple[Tensor | None, ...]) -> tuple[Any, ...]:
        self._unpacked.append(saved)
        try:
            returned = self._function.backward(self, *grads)
        finally:
            self._unpacked.pop()
        return returned if isinstance(returned, tuple) else (returned,)


class Function:
    """Subclass this with the static methods `forward(ctx, *args)` and `backward(ctx, *grads)`, and call `apply`.

    Forward runs with gradients off. Backward gets a gradient for each output, and returns one, or None, for each
    argument. With a `setup_context(ctx, inputs, output)`, forward takes no ctx.
    """

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a subclass of autograd.Function must implement forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        raise NotImplementedError("this subclass of autograd.Function does not implement setup_context")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("a subclass of autograd.Function must implement backward to be differentiated")

    @classmethod
    def apply(cls, *args: Any) -> Any:
        ctx = FunctionCtx(cls)
        outputs = _C.apply_function(f"{cls.__name__}Backward", ctx, args)
        return outputs if ctx._returns_tuple else outputs[0]
