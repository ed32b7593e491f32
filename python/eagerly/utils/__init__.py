"""Tools around tensors and autograd."""

from eagerly.utils import checkpoint, dlpack

__all__ = ["checkpoint", "dlpack"]
