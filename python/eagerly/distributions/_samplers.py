"""Gamma variates, their gradients, and the binomial sampler that is made of them. All work in float64."""

from __future__ import annotations

import math
from typing import Any

import eagerly
from eagerly._C import Tensor
from eagerly.autograd.function import Function, once_differentiable

# Below this, the gamma distribution function is x^a / gamma(a + 1) to the last bit.
_LOG_NEGLIGIBLE = -40.0
_RELATIVE_STEP = 1e-4


def _draw_log_gamma(concentration: Tensor) -> Tensor:
    """Marsaglia and Tsang's rejection method (2000), which accepts over 95 draws in 100."""
    # It needs a concentration of at least 1, and a variate for a is one for a + 1 times u^(1/a).
    centre = eagerly.where(concentration < 0, math.nan, concentration) + 2 / 3
    width = (9 * centre).rsqrt()
    log_cube, is_pending = eagerly.zeros_like(centre), eagerly.ones_like(centre, dtype=eagerly.bool)
    while is_pending.any():
        normal = eagerly.randn_like(centre)
        step = normal * width
        proposal = 3 * step.log1p()
        log_cube = eagerly.where(is_pending, proposal, log_cube)
        log_chance = 0.5 * normal.square() + centre * (proposal - proposal.expm1())
        # A NaN parameter fails both comparisons, so it ends the loop.
        is_pending &= (step <= -1) | (eagerly.rand_like(centre).log() > log_chance)
    return centre.log() + log_cube + (-eagerly.rand_like(centre)).log1p() / concentration


def _log_gamma_slope(concentration: Tensor, log_value: Tensor) -> Tensor:
    log_x = log_value.clamp_min(_LOG_NEGLIGIBLE)
    x = log_x.exp()
    # `igamma` has no gradient for the concentration, and in float64 a central difference is finer than float32.
    step = _RELATIVE_STEP * eagerly.minimum(concentration, concentration.sqrt())
    log_levels = eagerly.igamma(eagerly.stack([concentration - step, concentration + step]), x).log()
    log_density = concentration * log_x - x - concentration.lgamma()
    slope = (log_levels[0] - log_levels[1]) / (2 * step) * (log_levels.mean(0) - log_density).exp()
    near_zero = ((concentration + 1).digamma() - log_value) / concentration
    # So far out that the density underflows, the slope no longer matters.
    return eagerly.where(log_value < _LOG_NEGLIGIBLE, near_zero, slope.nan_to_num(0.0, 0.0, 0.0))


class _AtFixedQuantile(Function):
    """The logarithm of a gamma variate, as a function of the concentration that keeps its quantile the same."""

    @staticmethod
    def forward(ctx: Any, concentration: Tensor, log_value: Tensor) -> Tensor:
        ctx.save_for_backward(concentration, log_value)
        return log_value.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad * _log_gamma_slope(*ctx.saved_tensors), None


def log_gamma_sample(concentration: Tensor) -> Tensor:
    """Logarithms of gamma variates of rate 1, in float64, with a gradient. The variates themselves can underflow."""
    concentration = concentration.double()
    log_value: Tensor = _AtFixedQuantile.apply(concentration, _draw_log_gamma(concentration.detach()))
    return log_value


def gamma_cdf(concentration: Tensor, value: Tensor) -> Tensor:
    """`igamma`, with a gradient for the concentration too: a rise in that acts as a fall in the value."""
    if not concentration.requires_grad:
        return eagerly.igamma(concentration, value)
    a, x = eagerly.broadcast_tensors(concentration.double(), value.double())
    log_x = x.detach().clamp(1e-300, 1e300).log()
    shifted = x * (log_x - _AtFixedQuantile.apply(a, log_x)).exp()
    return eagerly.igamma(a.detach(), shifted).to(eagerly.result_type(concentration, value))


def binomial_sample(trials: Tensor, chance: Tensor) -> Tensor:
    """How many of `trials` uniform numbers lie below `chance`. Drawing only their median settles half of them."""
    trials, chance = trials.detach().double(), chance.detach().double()
    if not (trials.isfinite() & (trials >= 0) & (chance >= 0) & (chance <= 1)).all():
        raise RuntimeError("a binomial sample needs a finite, non-negative count and a probability in [0, 1]")
    trials, successes = trials.floor(), eagerly.zeros_like(trials)
    while trials.any():
        rank = (trials / 2).ceil()
        log_gammas = _draw_log_gamma(eagerly.stack([rank.clamp_min(1), trials + 1 - rank]))
        median = (log_gammas[0] - log_gammas[1]).sigmoid()
        is_below = median < chance
        successes += is_below * rank
        trials = eagerly.where(is_below, trials - rank, (rank - 1).clamp_min(0))
        chance = eagerly.where(is_below, (chance - median) / (1 - median), chance / median)
    return successes
