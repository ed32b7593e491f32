"""Linear algebra."""

from eagerly._linalg_ops import *  # noqa: F403
