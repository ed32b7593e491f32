"""Divergences as a cross-entropy less an entropy. Each q needs only a few means under p, whatever its family."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import eagerly
from eagerly._C import Tensor
from eagerly.distributions.bernoulli import Bernoulli
from eagerly.distributions.beta import Beta
from eagerly.distributions.binomial import Binomial
from eagerly.distributions.exponential import Exponential
from eagerly.distributions.gamma import Gamma
from eagerly.distributions.gumbel import Gumbel
from eagerly.distributions.kl.registry import register_kl
from eagerly.distributions.laplace import Laplace
from eagerly.distributions.normal import LOG_PEAK, Normal
from eagerly.distributions.poisson import Poisson
from eagerly.distributions.uniform import Uniform
from eagerly.distributions.utils import broadcast_all

_CrossEntropy = Callable[[Any, Any], Tensor]


def _cross_entropy(type_q: type, *types_p: type) -> Callable[[_CrossEntropy], None]:
    def register(formula: _CrossEntropy) -> None:
        for type_p in types_p:
            register_kl(type_p, type_q)(lambda p, q: formula(p, q) - p.entropy())

    return register


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    return (eagerly.special.entr(low) - eagerly.special.entr(high)) / (high - low) - 1


def _mean_log(p: Any) -> Tensor:
    if isinstance(p, Uniform):
        return _mean_log_between(p.low, p.high)
    if isinstance(p, Beta):
        return p._dirichlet._mean_log()[..., 0]
    gamma = _as_gamma(p)
    return gamma.concentration.digamma() - gamma.rate.log()


def _log_mean_exp(p: Any, t: Tensor) -> Tensor:
    """The logarithm of the mean of `exp(-t * x)`, for positive t."""
    if isinstance(p, Normal):
        return 0.5 * t.square() * p.variance - t * p.loc
    if isinstance(p, Gumbel):
        return (1 + t * p.scale).lgamma() - t * p.loc
    if isinstance(p, Uniform):
        width = t * (p.high - p.low)
        return (-(-width).expm1() / width).log() - t * p.low
    gamma = _as_gamma(p)
    return -gamma.concentration * (t / gamma.rate).log1p()


def _as_gamma(p: Gamma | Exponential) -> Gamma:
    return p if isinstance(p, Gamma) else Gamma(1, p.rate, validate_args=False)


def _infinite_outside(p: Any, low: Tensor | float, high: Tensor | float, inside: Tensor) -> Tensor:
    """`inside`, where the bounds of the support of `p` are within `low` and `high`."""
    return inside.masked_fill(
        eagerly.as_tensor((p.support.lower_bound < low) | (getattr(p.support, "upper_bound", math.inf) > high)),
        math.inf,
    )


@_cross_entropy(Normal, Beta, Exponential, Gamma, Gumbel, Laplace, Uniform)
def _under_normal(p: Any, q: Normal) -> Tensor:
    mean_square: Tensor = (q.loc - p.mean).square() + p.variance
    return q.scale.log() - LOG_PEAK + mean_square / (2 * q.variance)


@_cross_entropy(Laplace, Laplace, Normal)
def _under_laplace(p: Laplace | Normal, q: Laplace) -> Tensor:
    z = (p.loc - q.loc) / p.scale
    if isinstance(p, Laplace):
        mean_distance = z.abs() + (-z.abs()).exp()
    else:
        mean_distance = z * (z / math.sqrt(2)).erf() + 2 * (LOG_PEAK - 0.5 * z.square()).exp()
    return (2 * q.scale).log() + mean_distance * p.scale / q.scale


@_cross_entropy(Gumbel, Exponential, Gamma, Gumbel, Normal, Uniform)
def _under_gumbel(p: Any, q: Gumbel) -> Tensor:
    mean_z: Tensor = (p.mean - q.loc) / q.scale
    return q.scale.log() + mean_z + (q.loc / q.scale + _log_mean_exp(p, 1 / q.scale)).exp()


@_cross_entropy(Exponential, Beta, Exponential, Gamma, Uniform)
def _under_exponential(p: Any, q: Exponential) -> Tensor:
    return _infinite_outside(p, 0, math.inf, q.rate * p.mean - q.rate.log())


@_cross_entropy(Gamma, Beta, Exponential, Gamma, Uniform)
def _under_gamma(p: Any, q: Gamma) -> Tensor:
    return _infinite_outside(p, 0, math.inf, q._log_area() + q.rate * p.mean - (q.concentration - 1) * _mean_log(p))


@_cross_entropy(Beta, Uniform)
def _under_beta(p: Uniform, q: Beta) -> Tensor:
    mean_logs = eagerly.stack([_mean_log(p), _mean_log_between(1 - p.high, 1 - p.low)], -1)
    return _infinite_outside(p, 0, 1, q._dirichlet._log_area() - ((q._dirichlet.concentration - 1) * mean_logs).sum(-1))


@_cross_entropy(Uniform, Beta, Uniform)
def _under_uniform(p: Any, q: Uniform) -> Tensor:
    return _infinite_outside(p, q.low, q.high, broadcast_all(q.entropy(), p.mean)[0])


@_cross_entropy(Poisson, Bernoulli)
def _under_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - eagerly.xlogy(p.probs, q.rate)


def _infinite(p: Any, q: Any) -> Tensor:
    return eagerly.full_like(broadcast_all(p.mean, q.mean)[0], math.inf)


# Here p always reaches beyond the support of q.
for _types_p, _types_q in (
    ((Normal, Laplace, Gumbel), (Beta, Exponential, Gamma, Uniform)),
    ((Exponential, Gamma), (Beta, Uniform)),
    ((Poisson,), (Bernoulli, Binomial)),
):
    for _pair in itertools.product(_types_p, _types_q):
        register_kl(*_pair)(_infinite)
