"""The names of `eagerly.backends`: switches that read back, and change nothing on the CPU."""

from eagerly.backends import cuda, cudnn, mkl, mkldnn, mps

__all__ = ["cuda", "cudnn", "fp32_precision", "mkl", "mkldnn", "mps"]

fp32_precision = "none"
