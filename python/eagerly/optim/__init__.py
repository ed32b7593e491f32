"""Rules that update parameters from their gradients."""

from eagerly.optim.adam import Adam, AdamW
from eagerly.optim.optimizer import Optimizer
from eagerly.optim.sgd import SGD

__all__ = ["SGD", "Adam", "AdamW", "Optimizer"]
