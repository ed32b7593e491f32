"""Rules that change an optimizer's learning rates as training goes on."""

from eagerly.optim.lr_scheduler._base import LRScheduler, _LRScheduler
from eagerly.optim.lr_scheduler._combined import ChainedScheduler, SequentialLR
from eagerly.optim.lr_scheduler._cosine import CosineAnnealingLR, CosineAnnealingWarmRestarts
from eagerly.optim.lr_scheduler._cycles import CyclicLR, OneCycleLR
from eagerly.optim.lr_scheduler._factors import ConstantLR, ExponentialLR, LinearLR, MultiStepLR, PolynomialLR, StepLR
from eagerly.optim.lr_scheduler._functions import LambdaLR, MultiplicativeLR
from eagerly.optim.lr_scheduler._plateau import ReduceLROnPlateau
from eagerly.optim.optimizer import Optimizer

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "Optimizer",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
    "_LRScheduler",
]
