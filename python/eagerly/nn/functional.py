"""The ops whose spec has the `nn` variant."""

from eagerly._nn_ops import *  # noqa: F403
