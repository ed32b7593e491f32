"""Reverse-mode differentiation of what ops have recorded."""

from eagerly.autograd import function, functional, graph, profiler
from eagerly.autograd.anomaly_mode import detect_anomaly, set_detect_anomaly
from eagerly.autograd.engine import backward, grad
from eagerly.autograd.function import Function
from eagerly.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from eagerly.autograd.gradcheck import GradcheckError, gradcheck, gradgradcheck
from eagerly.autograd.variable import Variable

__all__ = [
    "Function",
    "GradcheckError",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "function",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "no_grad",
    "profiler",
    "set_detect_anomaly",
    "set_grad_enabled",
]
