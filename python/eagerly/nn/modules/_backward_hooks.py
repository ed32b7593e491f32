"""The nodes that call a module's backward hooks: one before its inputs' uses, and one after its outputs."""

from __future__ import annotations

from eagerly import Tensor, zeros
from eagerly.autograd.function import Function
from eagerly.utils._nested import Substitution, tensors_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    Gradients = tuple[Tensor | None, ...]


class BackwardHookFunction(Function):
    """Passes tensors through, and has `intercept` turn their gradients into those that go on."""

    @staticmethod
    def forward(ctx: Any, intercept: Callable[[Gradients], Gradients], *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.intercept = intercept
        ctx.set_materialize_grads(False)
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Gradients:
        return (None, *ctx.intercept(grads))


def _entries(values: Iterable[Any]) -> list[Tensor | None]:
    """What a hook sees gradients for: the tensors in each value, and None for a value that has none."""
    entries: list[Tensor | None] = []
    for value in values:
        entries += tensors_in(value) or [None]
    return entries


def _route(entries: Sequence[Tensor | None], see: Callable[[Gradients], Gradients]) -> Substitution | None:
    """Puts one node after the entries that require grad. The result swaps them for that node's outputs."""
    tracked = {i: entry for i, entry in enumerate(entries) if entry is not None and entry.requires_grad}
    if not tracked:
        return None
    positions, count = list(tracked), len(entries)

    def intercept(grads: Gradients) -> Gradients:
        seen = see(tuple(map(dict(zip(positions, grads, strict=True)).get, range(count))))
        return tuple(seen[position] for position in positions)

    routed = iter(BackwardHookFunction.apply(intercept, *tracked.values()))
    return Substitution(Tensor, lambda tensor: next(routed) if tensor.requires_grad else tensor)


def _replaced(grads: Gradients, returned: Any, name: str) -> Gradients:
    if returned is None:
        return grads
    if not isinstance(returned, (tuple, list)) or len(returned) != len(grads):
        got = len(returned) if isinstance(returned, (tuple, list)) else f"a {type(returned).__name__}"
        raise RuntimeError(f"a backward hook must return None or a tuple of {len(grads)} like {name}, got {got}")
    return tuple(returned)


class BackwardHooks:
    """The full backward hooks of one call. Its nodes keep it alive, and it keeps none of them."""

    def __init__(self, module: object, hooks: list[Callable[..., Any]], pre_hooks: list[Callable[..., Any]]) -> None:
        self._module, self._hooks, self._pre_hooks = module, hooks, pre_hooks
        self._has_input_node = False
        self._input_kinds: list[Any] = []  # the shape, dtype and device of each tensor among the inputs
        self._grad_output: Gradients | None = None

    def call(self, forward: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any, Any]:
        """Runs `forward`, and returns the arguments that it got and its result."""
        entries = _entries(args) + tensors_in(kwargs)
        swap = _route(entries, self._see_grad_input) if self._hooks else None
        self._has_input_node = swap is not None
        self._input_kinds = [None if x is None or swap is None else (x.shape, x.dtype, x.device) for x in entries]
        if swap is None:
            return args, kwargs, forward(*args, **kwargs)
        args, kwargs = swap(args), swap(kwargs)
        try:
            return args, kwargs, forward(*args, **kwargs)
        finally:
            swap.write_back()  # forward may have added to a cache that it was given

    def watch(self, output: Any) -> Any:
        entries = _entries(output if isinstance(output, tuple) else [output])
        if isinstance(output, tuple) and type(output) is not tuple:  # it may have tensors as attributes too
            entries += tensors_in(output)[sum(entry is not None for entry in entries) :]
        swap = _route(entries, self._see_grad_output)
        return output if swap is None else swap(output)

    def _see_grad_output(self, grads: Gradients) -> Gradients:
        for hook in self._pre_hooks:
            grads = _replaced(grads, hook(self._module, grads), "grad_output")
        self._grad_output = grads
        absent = (None,) * len(self._input_kinds)
        if not self._has_input_node and any(grad is not None for grad in self._see_grad_input(absent)):
            raise RuntimeError("a backward hook returned a gradient, but none of the module's inputs requires one")
        return grads

    def _see_grad_input(self, grads: Gradients) -> Gradients:
        grad_output, self._grad_output = self._grad_output, None
        if grad_output is None:  # a second derivative can reach the inputs without passing the outputs
            return grads
        blanks = [
            zeros(kind[0], dtype=kind[1], device=kind[2]) if kind and grad is None else None
            for kind, grad in zip(self._input_kinds, grads, strict=True)
        ]
        grads = tuple(grad if blank is None else blank for grad, blank in zip(grads, blanks, strict=True))
        for hook in self._hooks:
            grads = _replaced(grads, hook(self._module, grads, grad_output), "grad_input")
        # Hooks see zeros for an unused input. Passing those on would make an optimizer take a step for it.
        untouched = {id(blank) for blank in blanks if blank is not None and blank._version == 0}
        return tuple(None if id(grad) in untouched else grad for grad in grads)


def hook_last_node(module: object, output: Any, hooks: list[Callable[..., Any]]) -> None:
    """The old kind of backward hook sees only the node that made the first output."""
    from functools import partial

    node = next((tensor.grad_fn for tensor in tensors_in(output) if tensor.grad_fn is not None), None)
    if node is not None:
        for hook in hooks:
            node.register_hook(partial(hook, module))
