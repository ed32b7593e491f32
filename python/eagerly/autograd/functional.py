"""Jacobians, Hessians and their products with vectors, for functions from tensors to tensors.

`inputs`, and what `func` returns, are each a tensor or a tuple of them, and the results are nested alike. They have a
history only with `create_graph`. A derivative that is zero because something does not depend on an input raises with
`strict`. Everything is computed in reverse mode, one row at a time.
"""

from __future__ import annotations

from eagerly import _C_ops
from eagerly._C import Tensor
from eagerly.autograd.engine import grad
from eagerly.autograd.grad_mode import enable_grad

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeAlias

    Tensors: TypeAlias = Tensor | tuple[Tensor, ...]


def _listed(caller: str, what: str, value: object) -> tuple[Tensor, ...]:
    items = value if isinstance(value, tuple) else (value,)
    for item in items:
        if not isinstance(item, Tensor):
            raise TypeError(f"{caller}: {what} must be a Tensor or a tuple of Tensors, got a {type(item).__name__}")
    return items


def _nested_like(model: object, items: Sequence[Any]) -> Any:
    return tuple(items) if isinstance(model, tuple) else items[0]


def _placeholders(models: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """A product with a transposed Jacobian is linear in these, so its derivative for them is one with the Jacobian."""
    return tuple(_C_ops.zeros_like(model, requires_grad=True) for model in models)


class _Evaluation:
    """One call of the user's function, on inputs that can be told apart even if the same tensor is passed twice."""

    def __init__(
        self, caller: str, func: Callable[..., Any], inputs: Tensors, create_graph: bool, strict: bool
    ) -> None:
        self.caller, self.create_graph, self.strict = caller, create_graph, strict
        self.inputs = tuple(
            x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
            for x in _listed(caller, "the inputs", inputs)
        )
        self.returned = func(*self.inputs)
        self.outputs = _listed(caller, "the outputs of the function", self.returned)
        self.require_dependent(self.outputs, "output")

    def require_scalar(self) -> None:
        if isinstance(self.returned, tuple) or self.outputs[0].numel() != 1:
            raise RuntimeError(f"{self.caller}: the function should return a single Tensor with a single element")

    def require_dependent(self, tensors: Sequence[Tensor | None], what: str) -> None:
        for index, tensor in enumerate(tensors if self.strict else ()):
            if tensor is None or not tensor.requires_grad:
                raise RuntimeError(
                    f"{self.caller}: {what} {index} of the function is independent of the inputs, which strict=True "
                    "does not allow"
                )

    def vectors(self, v: Tensors | None, models: Sequence[Tensor]) -> tuple[Tensor, ...]:
        if v is None:
            if len(models) != 1 or models[0].numel() != 1:
                raise RuntimeError(f"{self.caller}: v can be None only where it stands for a single element")
            return (_C_ops.ones_like(models[0]),)
        given = _listed(self.caller, "v", v)
        shapes, expected = ([tuple(tensor.shape) for tensor in tensors] for tensors in (given, models))
        if shapes != expected:
            raise RuntimeError(f"{self.caller}: v has invalid sizes: they should be {expected}, but got {shapes}")
        return given

    def pull_back(
        self, outputs: Sequence[Tensor | None], inputs: Sequence[Tensor], vectors: Sequence[Any], create_graph: bool
    ) -> tuple[Tensor | None, ...]:
        pairs = [pair for pair in zip(outputs, vectors, strict=True) if pair[0] is not None and pair[0].requires_grad]
        if not pairs:
            return (None,) * len(inputs)
        roots, weights = zip(*pairs, strict=True)
        grads: tuple[Tensor | None, ...] = grad(roots, inputs, weights, True, create_graph, allow_unused=True)
        return grads

    def first_derivative(self, vectors: Sequence[Tensor | None]) -> tuple[Tensor | None, ...]:
        grads = self.pull_back(self.outputs, self.inputs, vectors, create_graph=True)
        self.require_dependent(grads, "the derivative for input")
        return grads

    def product(
        self, outputs: Sequence[Tensor | None], inputs: Sequence[Tensor], vectors: Sequence[Any]
    ) -> list[Tensor]:
        """The last step, whose results are zeros where they would be None."""
        grads = self.pull_back(outputs, inputs, vectors, self.create_graph)
        for index, found in enumerate(grads if self.strict else ()):
            if found is None or (self.create_graph and not found.requires_grad):
                raise RuntimeError(
                    f"{self.caller}: entry {index} of the result is independent of the inputs, which strict=True does "
                    "not allow"
                )
        return [
            _C_ops.zeros_like(model, requires_grad=self.create_graph) if found is None else found
            for model, found in zip(inputs, grads, strict=True)
        ]

    def values(self) -> Any:
        return _nested_like(self.returned, [y if self.create_graph else y.detach() for y in self.outputs])


def vjp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The outputs of `func`, and the product of `v`, which is shaped like those, with the Jacobian."""
    with enable_grad():
        call = _Evaluation("vjp", func, inputs, create_graph, strict)
        return call.values(), _nested_like(
            inputs, call.product(call.outputs, call.inputs, call.vectors(v, call.outputs))
        )


def jvp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The outputs of `func`, and the product of the Jacobian with `v`, which is shaped like the inputs."""
    with enable_grad():
        call = _Evaluation("jvp", func, inputs, create_graph, strict)
        vectors = call.vectors(v, call.inputs)
        placeholders = _placeholders(call.outputs)
        product = call.product(call.first_derivative(placeholders), placeholders, vectors)
        return call.values(), _nested_like(call.returned, product)


def vhp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The value of a scalar function, and the product of `v`, which is shaped like the inputs, with the Hessian."""
    with enable_grad():
        call = _Evaluation("vhp", func, inputs, create_graph, strict)
        call.require_scalar()
        vectors = call.vectors(v, call.inputs)
        return call.values(), _nested_like(inputs, call.product(call.first_derivative([None]), call.inputs, vectors))


def hvp(
    func: Callable[..., Any],
    inputs: Tensors,
    v: Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Like `vhp`, with the Hessian on the left. Where that is symmetric, `vhp` gives the same for less."""
    with enable_grad():
        call = _Evaluation("hvp", func, inputs, create_graph, strict)
        call.require_scalar()
        vectors = call.vectors(v, call.inputs)
        placeholders = _placeholders(call.inputs)
        transposed = call.pull_back(call.first_derivative([None]), call.inputs, placeholders, create_graph=True)
        call.require_dependent(transposed, "the second derivative for input")
        return call.values(), _nested_like(inputs, call.product(transposed, placeholders, vectors))


def _check_strategy(caller: str, strategy: str, create_graph: bool, strict: bool, vectorize: bool) -> None:
    if strategy not in ("reverse-mode", "forward-mode"):
        raise AssertionError(f"{caller}: the strategy must be 'reverse-mode' or 'forward-mode', got {strategy!r}")
    if strategy == "forward-mode" and (create_graph or not vectorize):
        raise NotImplementedError(f"{caller}: 'forward-mode' needs vectorize=True and create_graph=False")
    if strict and vectorize:
        raise RuntimeError(f"{caller}: strict=True and vectorize=True cannot be combined")


def _blocks(call: _Evaluation, output: Tensor) -> list[Tensor]:
    """The Jacobian of one output for each input."""
    flat = output.reshape(-1)
    rows = [call.product([flat[index]], call.inputs, [None]) for index in range(len(flat))]
    return [
        (_C_ops.stack([row[index] for row in rows]) if rows else x.new_zeros(0)).reshape(output.shape + x.shape)
        for index, x in enumerate(call.inputs)
    ]


def jacobian(
    func: Callable[..., Any],
    inputs: Tensors,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """For each output and then each input, the derivatives in a tensor with the sizes of one and then the other."""
    _check_strategy("jacobian", strategy, create_graph, strict, vectorize)
    with enable_grad():
        call = _Evaluation("jacobian", func, inputs, create_graph, strict)
        return _nested_like(call.returned, [_nested_like(inputs, _blocks(call, y)) for y in call.outputs])


def hessian(
    func: Callable[..., Any],
    inputs: Tensors,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The Jacobian of the gradient of a scalar function."""
    _check_strategy("hessian", outer_jacobian_strategy, create_graph, strict, vectorize)
    with enable_grad():
        call = _Evaluation("hessian", func, inputs, create_graph, strict)
        call.require_scalar()
        gradient = zip(call.inputs, call.first_derivative([None]), strict=True)
        filled = [_C_ops.zeros_like(x) if found is None else found for x, found in gradient]
        return _nested_like(inputs, [_nested_like(inputs, _blocks(call, part)) for part in filled])
