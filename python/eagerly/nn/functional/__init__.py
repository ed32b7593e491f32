"""Layers and losses as functions: the ops whose spec puts them here, and wrappers for the irregular signatures."""

from eagerly._nn_ops import *
from eagerly.nn.functional._attention import *
from eagerly.nn.functional._dropout import *
from eagerly.nn.functional._embedding import *
from eagerly.nn.functional._fractional_pooling import *
from eagerly.nn.functional._losses import *
from eagerly.nn.functional._pooling import *
from eagerly.nn.functional._sampling import *
