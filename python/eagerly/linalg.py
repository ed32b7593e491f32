"""Linear algebra."""

from eagerly._C import LinAlgError as LinAlgError
from eagerly._linalg_ops import *  # noqa: F403
