"""The two ways to run backward."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def _as_tuple(tensors: Tensor | Iterable[Tensor]) -> tuple[Tensor, ...]:
    return (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)


def _gradients(given: Tensor | Iterable[Tensor | None] | None, count: int) -> tuple[Tensor | None, ...]:
    if given is None:
        return (None,) * count
    return (given,) if isinstance(given, Tensor) else tuple(given)


def backward(
    tensors: Tensor | Iterable[Tensor],
    grad_tensors: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensor | Iterable[Tensor] | None = None,
) -> None:
    """Adds the gradients of `tensors` to the `.grad` of each leaf that they depend on, or of `inputs` alone.

    `grad_tensors` weighs the outputs, and may be left out for those with one element. Saved tensors are freed unless
    `retain_graph`. With `create_graph`, which implies that, the gradients can be differentiated in turn.
    """
    roots = _as_tuple(tensors)
    targets = () if inputs is None else _as_tuple(inputs)
    if inputs is not None and not targets:
        raise RuntimeError("`inputs` argument to `backward()` cannot be empty.")
    retain = create_graph if retain_graph is None else retain_graph
    _C.run_backward(roots, _gradients(grad_tensors, len(roots)), targets, retain, create_graph, True)


def grad(
    outputs: Tensor | Iterable[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    *,
    materialize_grads: bool = False,
) -> tuple[Tensor, ...]:
    """Returns the gradient of `outputs` for each of `inputs`, and leaves `.grad` alone.

    An input that the outputs do not depend on raises, or gives None with `allow_unused`, or zeros with
    `materialize_grads`. The other arguments are those of `backward`.
    """
    if not only_inputs:
        raise NotImplementedError("grad: only_inputs=False is not supported; use backward() to accumulate the rest")
    if materialize_grads and allow_unused is False:
        raise ValueError("grad: materialize_grads=True needs allow_unused to be True or not given")
    roots, targets = _as_tuple(outputs), _as_tuple(inputs)
    retain = create_graph if retain_graph is None else retain_graph
    grads = _C.run_backward(roots, _gradients(grad_outputs, len(roots)), targets, retain, create_graph, False)
    if materialize_grads:
        return tuple(
            _C_ops.zeros_like(target, requires_grad=bool(create_graph)) if found is None else found
            for target, found in zip(targets, grads, strict=True)
        )
    for index, found in enumerate(() if allow_unused else grads):
        if found is None:
            raise RuntimeError(
                f"The differentiated Tensor at index {index} appears to not have been used in the graph. "
                "Set allow_unused=True if this is the desired behavior."
            )
    return grads
