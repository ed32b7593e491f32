"""Tools around tensors and autograd."""

from eagerly.utils import dlpack

__all__ = ["dlpack"]
