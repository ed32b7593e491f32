"""Checks the models of examples/models on Eagerly against `transformers` on PyTorch."""
