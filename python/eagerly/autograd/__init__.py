"""Reverse-mode differentiation of what ops have recorded."""

from eagerly.autograd.engine import backward, grad
from eagerly.autograd.function import Function
from eagerly.autograd.grad_mode import enable_grad, no_grad, set_grad_enabled

__all__ = ["Function", "backward", "enable_grad", "grad", "no_grad", "set_grad_enabled"]
