"""The names of `eagerly.optim`."""

from eagerly.optim import lr_scheduler, swa_utils
from eagerly.optim.adadelta import Adadelta
from eagerly.optim.adagrad import Adagrad
from eagerly.optim.adam import Adam
from eagerly.optim.adamax import Adamax
from eagerly.optim.adamw import AdamW
from eagerly.optim.lbfgs import LBFGS
from eagerly.optim.nadam import NAdam
from eagerly.optim.optimizer import Optimizer
from eagerly.optim.radam import RAdam
from eagerly.optim.rmsprop import RMSprop
from eagerly.optim.sgd import SGD

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "lr_scheduler",
    "swa_utils",
]
