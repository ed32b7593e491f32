"""Checking a backward against finite differences."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly._C import Tensor
from eagerly._functions import allclose
from eagerly.autograd.engine import grad
from eagerly.autograd.function import Function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


class GradcheckError(RuntimeError):
    """A gradient has failed its check."""


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, (tuple, list)) else (value,)


def _is_differentiable(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _one_hot(model: Tensor, index: int) -> Tensor:
    flat = model.new_zeros(model.numel())
    flat[index] = 1
    return flat.view(model.shape)


def _matrix(rows: Sequence[Tensor], width: int, model: Tensor) -> Tensor:
    return _C_ops.stack([row.double().flatten() for row in rows]) if rows else model.double().new_zeros(0, width)


class _WithoutGradient(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return x.clone()

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> None:
        return None


class _Check:
    """One function at one point. Jacobians have a row for each element of the input, as PyTorch's messages do."""

    def __init__(self, func: Callable[..., Any], arguments: tuple[Any, ...], eps: float, atol: float, rtol: float):
        self.func, self.arguments, self.eps, self.atol, self.rtol = func, arguments, eps, atol, rtol
        self.inputs: list[Tensor] = list(filter(_is_differentiable, arguments))
        returned = _as_tuple(func(*arguments))
        self.positions = [index for index, value in enumerate(returned) if _is_differentiable(value)]
        self.has_history = bool(self.positions)
        if not self.has_history:
            self.positions = [i for i, y in enumerate(returned) if isinstance(y, Tensor) and y.is_floating_point()]
        self.outputs: list[Tensor] = [returned[position] for position in self.positions]

    def slopes(self, x: Tensor, direction: Tensor) -> list[Tensor]:
        """Of each output. The input itself moves, out of autograd's sight, since `func` may also reach it otherwise."""
        elements = x.data
        original, sides = elements.clone(), []
        try:
            for step in (self.eps, -self.eps):
                elements.copy_(original + step * direction)
                returned = _as_tuple(self.func(*self.arguments))
                sides.append([returned[position].detach().to(_C.float64, copy=True) for position in self.positions])
        finally:
            elements.copy_(original)
        return [(above - below) / (2 * self.eps) for above, below in zip(*sides, strict=True)]

    def gradients(self, y: Tensor, weights: Tensor) -> list[Tensor]:
        if not self.has_history:
            return [_C_ops.zeros_like(x) for x in self.inputs]
        return list(grad(y, self.inputs, weights, retain_graph=True, materialize_grads=True))

    def repeatable_gradients(self, y: Tensor, weights: Tensor, nondet_tol: float) -> list[Tensor]:
        first = [found.clone() for found in self.gradients(y, weights.clone())]
        for one, other in zip(first, self.gradients(y, weights), strict=True):
            if bool(((one - other).abs() > nondet_tol).any()):
                raise GradcheckError(
                    "Backward is not reentrant: running it twice on the same inputs and grad_output gives gradients "
                    f"that differ by more than nondet_tol={nondet_tol}"
                )
        return first

    def compare_jacobians(self, nondet_tol: float) -> None:
        slopes = [[self.slopes(x, _one_hot(x, k)) for k in range(x.numel())] for x in self.inputs]
        for j, y in enumerate(self.outputs):
            gradients = [self.repeatable_gradients(y, _one_hot(y, k), nondet_tol) for k in range(y.numel())]
            for i, x in enumerate(self.inputs):
                numerical = _matrix([row[j] for row in slopes[i]], y.numel(), x).to(x.device)
                analytical = _matrix([row[i] for row in gradients], x.numel(), x).t()
                if not allclose(analytical, numerical, self.rtol, self.atol):
                    raise GradcheckError(
                        f"Jacobian mismatch for output {j} with respect to input {i},\n"
                        f"numerical:{numerical}\nanalytical:{analytical}\n"
                    )

    def agrees_along_random_directions(self, nondet_tol: float) -> bool:
        generator = _C.Generator().manual_seed(0)

        def direction(model: Tensor) -> Tensor:
            drawn = _C_ops.empty_like(model).uniform_(generator=generator)
            return drawn / drawn.square().sum().sqrt()

        steps = [direction(x) for x in self.inputs]
        slopes = [self.slopes(x, step) for x, step in zip(self.inputs, steps, strict=True)]
        for j, y in enumerate(self.outputs):
            weights = direction(y)
            for i, found in enumerate(self.repeatable_gradients(y, weights, nondet_tol)):
                numerical, analytical = float((slopes[i][j] * weights).sum()), float((found * steps[i]).sum())
                # Each element of the Jacobian may be off by atol.
                allowed = self.atol * float(weights.sum()) * float(steps[i].sum()) + self.rtol * abs(numerical)
                if not abs(analytical - numerical) <= allowed:
                    return False
        return True

    def require_zero_for_zero(self) -> None:
        zeros = [_C_ops.zeros_like(y) for y in self.outputs]
        for found in grad(self.outputs, self.inputs, zeros, retain_graph=True, allow_unused=True):
            if found is not None and bool(found.ne(0).any()):
                raise GradcheckError("backward not multiplied by grad_output")

    def require_zero_for_none(self) -> None:
        """With no gradient for any output, and then for each alone."""
        everything = range(len(self.outputs))
        for absent in [everything, *([j] for j in everything if len(everything) > 1)]:
            roots = [_WithoutGradient.apply(y) if j in absent else y for j, y in enumerate(self.outputs)]
            try:
                grads = grad(roots, self.inputs, [_C_ops.zeros_like(y) for y in roots], True, allow_unused=True)
            except RuntimeError as error:
                raise GradcheckError("Expected backward function to handle undefined output grads") from error
            if any(found is not None and bool(found.ne(0).any()) for found in grads):
                raise GradcheckError("Expected all input grads to be undefined or zero when output grads are")


def _check_inputs(arguments: tuple[Any, ...]) -> None:
    if not any(map(_is_differentiable, arguments)):
        raise ValueError("gradcheck expects at least one input tensor to require gradient")
    for index, x in enumerate(arguments):
        if not _is_differentiable(x):
            continue
        if any(stride == 0 and size > 1 for stride, size in zip(x.stride(), x.shape, strict=True)):
            raise RuntimeError(f"gradcheck: the elements of input {index} overlap; call contiguous() on it")
        if x.dtype is not _C.float64:
            import warnings

            message = f"Input #{index} requires gradient and is not a double precision tensor; the check may well fail"
            warnings.warn(message, stacklevel=3)


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Compares the gradients of `func(*inputs)` with central differences, for the inputs that require them.

    Backward must also repeat itself within `nondet_tol`, and give zeros for zero or absent gradients. `fast_mode`
    compares along one random direction, and looks at the whole Jacobian only if that fails. What `check_grad_dtypes`
    and `check_batched_grad` ask for always holds, and `masked` concerns only sparse tensors.
    """
    if check_forward_ad or check_batched_forward_grad or not check_backward_ad:
        raise NotImplementedError("gradcheck: there is no forward-mode differentiation to check")
    arguments = _as_tuple(inputs)
    _check_inputs(arguments)
    check = _Check(func, arguments, eps, atol, rtol)
    try:
        if not (fast_mode and check.agrees_along_random_directions(nondet_tol)):
            check.compare_jacobians(nondet_tol)
        if check.has_history:
            check.require_zero_for_zero()
        if check.has_history and check_undefined_grad:
            check.require_zero_for_none()
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def _random_gradient(y: Tensor, has_gaps: bool) -> Tensor:
    drawn = y.new_empty((*y.shape, 2 if has_gaps else 1)).uniform_(-1, 1)
    return drawn[..., 0].detach().requires_grad_()


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """`gradcheck`, with its options, of the backward of `func`. `grad_outputs` are random unless given."""
    arguments = _as_tuple(inputs)

    def outputs_of(values: tuple[Any, ...]) -> list[Tensor]:
        return list(filter(_is_differentiable, _as_tuple(func(*values))))

    def backward(*values: Any) -> tuple[Tensor, ...]:
        own, weights = values[: len(arguments)], values[len(arguments) :]
        grads = grad(outputs_of(own), filter(_is_differentiable, own), weights, create_graph=True, allow_unused=True)
        return tuple(found for found in grads if found is not None)

    if grad_outputs is None:
        grad_outputs = [_random_gradient(y, gen_non_contig_grad_outputs) for y in outputs_of(arguments)]
    everything = arguments + _as_tuple(grad_outputs)
    options = dict(options, check_forward_ad=check_fwd_over_rev, check_backward_ad=check_rev_over_rev)
    return gradcheck(backward, everything, **options)
