"""Compares Eagerly with PyTorch and NumPy; docs/benchmarks.md gives the method."""
