"""Runs PyTorch's OpInfo database through PyTorch and Eagerly, and compares. docs/parity.md has the method."""
