"""Ops whose backward the user writes in Python."""

from __future__ import annotations

from eagerly import _C
from eagerly._C import Tensor
from eagerly.autograd.grad_mode import no_grad

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from inspect import Signature
    from typing import Any, ClassVar


def _tensors(method: str, values: tuple[Any, ...], allow_none: bool = False) -> tuple[Any, ...]:
    for index, value in enumerate(values):
        if not isinstance(value, Tensor) and not (allow_none and value is None):
            raise TypeError(f"{method} can only take tensors, but argument {index} is of type {type(value).__name__}")
    return values


class FunctionCtx:
    """What a Function's forward hands to its backward. Any other value can be kept as an attribute."""

    needs_input_grad: tuple[bool, ...] = ()
    to_save: tuple[Tensor | None, ...] = ()
    dirty_tensors: tuple[Tensor, ...] = ()
    non_differentiable: tuple[Tensor, ...] = ()
    _materialize_grads = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors for `saved_tensors`, and has backward raise if one is overwritten before then."""
        self.to_save = _tensors("save_for_backward", tensors, allow_none=True)

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Names the tensors that `jvp` needs. There is no forward mode to call that, so they are not kept."""
        _tensors("save_for_forward", tensors, allow_none=True)

    def mark_dirty(self, *args: Tensor) -> None:
        """Declares the inputs that forward changed in place. It must return them."""
        self.dirty_tensors = _tensors("mark_dirty", args)

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Declares the outputs that have no gradient."""
        self.non_differentiable = _tensors("mark_non_differentiable", args)

    def set_materialize_grads(self, value: bool) -> None:
        """Whether backward gets zeros, or None, for an output that received no gradient."""
        self._materialize_grads = bool(value)


class BackwardCFunction(_C.FunctionNode, FunctionCtx):
    """A ctx is also the `grad_fn` of its outputs. Each Function has a subclass of its own, which bears its name."""

    _forward_cls: ClassVar[type[Function]]

    @property
    def saved_variables(self) -> tuple[Any, ...]:
        return self.saved_tensors

    # The node calls the next two.

    def _run_forward(self, arguments: tuple[Any, ...], needs_input_grad: tuple[bool, ...]) -> tuple[Any, ...]:
        self.needs_input_grad = needs_input_grad
        function = self._forward_cls
        if function.setup_context is Function.setup_context:
            outputs = function.forward(self, *arguments)
        else:
            outputs = function.forward(*arguments)
            function.setup_context(self, arguments, outputs)
        report = (outputs, tuple(self.to_save), self.dirty_tensors, self.non_differentiable)
        self.to_save = self.dirty_tensors = self.non_differentiable = ()
        return report

    def _run_backward(self, grads: tuple[Tensor | None, ...]) -> tuple[Any, ...]:
        function = self._forward_cls
        backward = function.backward
        if function.vjp is not Function.vjp:
            if backward is not Function.backward:
                raise RuntimeError(f"{function.__name__} implements both 'backward' and 'vjp'; implement only one")
            backward = function.vjp
        returned = backward(self, list(grads)) if function.boxed_grads_call else backward(self, *grads)
        return returned if isinstance(returned, tuple) else (returned,)


class Function:
    """Subclass this with the static methods `forward(ctx, *args)` and `backward(ctx, *grads)`, and call `apply`.

    Forward runs with gradients off. Backward, which may be called `vjp`, gets a gradient for each output, and returns
    one, or None, for each argument. With a `setup_context(ctx, inputs, output)`, forward takes no ctx, and the
    arguments that were left to their defaults count too.
    """

    boxed_grads_call = False  # whether backward takes its gradients as one list

    _backward_cls: ClassVar[type[BackwardCFunction]]
    _signature: ClassVar[tuple[object, Signature] | None] = None  # a forward, and its parameters other than ctx

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._backward_cls = type(f"{cls.__name__}Backward", (BackwardCFunction,), {"_forward_cls": cls})

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        name = type(self).__name__
        raise RuntimeError(f"an autograd.Function is not called through an instance; use {name}.apply(...)")

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a subclass of autograd.Function must implement forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        raise NotImplementedError("this subclass of autograd.Function does not implement setup_context")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("a subclass of autograd.Function must implement backward or vjp to be differentiated")

    vjp = backward

    @classmethod
    def apply(cls, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or cls.setup_context is not Function.setup_context:
            args = cls._by_position(args, kwargs)
        return _C.apply_function(cls._backward_cls, args)

    @classmethod
    def _by_position(cls, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """Backward returns its gradients by position, so every argument needs one."""
        has_setup = cls.setup_context is not Function.setup_context
        if cls._signature is None or cls._signature[0] is not cls.forward:
            import inspect

            cls._signature = cls.forward, inspect.signature(cls.forward)
        signature = cls._signature[1]
        if has_setup and not kwargs and len(args) == len(signature.parameters):
            return args
        ctx = () if has_setup else (None,)
        bound = signature.bind(*ctx, *args, **kwargs)
        if has_setup:
            bound.apply_defaults()
        if bound.kwargs:
            raise TypeError(
                f"{cls.__name__}.apply() cannot pass {', '.join(map(repr, bound.kwargs))} to forward by position; "
                "give the arguments before it too, and make none keyword-only"
            )
        return bound.args[len(ctx) :]


Function._backward_cls = type("FunctionBackward", (BackwardCFunction,), {"_forward_cls": Function})


class _OnceDifferentiable(Function):
    """Ties values to the tensors that they were computed from, by a node that raises."""

    @staticmethod
    def forward(ctx: Any, values: tuple[Any, ...], *sources: Tensor) -> tuple[Any, ...]:
        return tuple(value.detach() if isinstance(value, Tensor) else value for value in values)

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise RuntimeError("trying to differentiate twice a function that was marked with @once_differentiable")


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a backward that autograd cannot follow, so that a second derivative raises instead of being zero."""
    import functools

    @functools.wraps(fn)
    def backward(ctx: Any, *grads: Any) -> Any:
        if not _C.is_grad_enabled():
            return fn(ctx, *grads)
        with no_grad():
            returned = fn(ctx, *grads)
        sources = [tensor for tensor in (*grads, *ctx.saved_tensors) if isinstance(tensor, Tensor)]
        return _OnceDifferentiable.apply(returned if isinstance(returned, tuple) else (returned,), *sources)

    return backward
