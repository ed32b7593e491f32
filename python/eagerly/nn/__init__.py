"""Layers, losses and the module tree that holds their parameters."""

from eagerly.nn import functional, init
from eagerly.nn.activation import GELU, LeakyReLU, LogSoftmax, ReLU, Sigmoid, SiLU, Softmax, Softplus, Tanh
from eagerly.nn.container import Sequential
from eagerly.nn.linear import Flatten, Identity, Linear
from eagerly.nn.loss import CrossEntropyLoss, MSELoss, NLLLoss
from eagerly.nn.module import Module
from eagerly.nn.parameter import Parameter

__all__ = [
    "GELU",
    "CrossEntropyLoss",
    "Flatten",
    "Identity",
    "LeakyReLU",
    "Linear",
    "LogSoftmax",
    "MSELoss",
    "Module",
    "NLLLoss",
    "Parameter",
    "ReLU",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Tanh",
    "functional",
    "init",
]
