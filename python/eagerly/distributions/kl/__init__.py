"""Kullback-Leibler divergences."""

from eagerly.distributions.kl import across_families, within_families  # noqa: F401
from eagerly.distributions.kl.registry import kl_divergence, register_kl

__all__ = ["kl_divergence", "register_kl"]
