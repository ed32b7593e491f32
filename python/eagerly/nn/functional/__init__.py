"""Layers and losses as functions: the ops whose spec puts them here, and wrappers for the irregular signatures."""

from eagerly._nn_ops import *  # noqa: F403
from eagerly.nn.functional._attention import *  # noqa: F403
from eagerly.nn.functional._dropout import *  # noqa: F403
from eagerly.nn.functional._embedding import *  # noqa: F403
from eagerly.nn.functional._fractional_pooling import *  # noqa: F403
from eagerly.nn.functional._losses import *  # noqa: F403
from eagerly.nn.functional._pooling import *  # noqa: F403
from eagerly.nn.functional._sampling import *  # noqa: F403
