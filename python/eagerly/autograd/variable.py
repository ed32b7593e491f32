"""`Variable`, from the time when tensors had to be wrapped to take part in autograd."""

from __future__ import annotations

from eagerly import _C
from eagerly._C import Tensor


class _ExecutionEngine:
    queue_callback = staticmethod(_C.queue_callback)


class _VariableType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_VariableType):
    """Calling this gives a new leaf that shares the elements of `data`. Every tensor is an instance."""

    _execution_engine = _ExecutionEngine()

    def __new__(  # type: ignore[misc]
        cls, data: Tensor | None = None, requires_grad: bool = False, volatile: bool = False
    ) -> Tensor:
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"Variable data has to be a tensor, but got {type(data).__name__}")
        if volatile:
            if requires_grad:
                raise ValueError("Variable can't be volatile and require_grad at the same time")
            import warnings

            warnings.warn("volatile has no effect; use `with no_grad():` instead", stacklevel=2)
        return Tensor._make_subclass(Tensor, Tensor() if data is None else data, requires_grad)
