"""Special functions."""

from eagerly._special_ops import *  # noqa: F403
