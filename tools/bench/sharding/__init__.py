"""Sharded training: its speed beside PyTorch's, and its memory and traffic beside the formulas."""
