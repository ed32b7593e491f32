"""Divergences between two distributions of one family."""

from __future__ import annotations

import math
from typing import Any

import eagerly
from eagerly._C import Tensor
from eagerly.distributions.bernoulli import Bernoulli
from eagerly.distributions.beta import Beta
from eagerly.distributions.binomial import Binomial
from eagerly.distributions.categorical import Categorical
from eagerly.distributions.cauchy import Cauchy
from eagerly.distributions.dirichlet import Dirichlet
from eagerly.distributions.exp_family import ExponentialFamily
from eagerly.distributions.geometric import Geometric
from eagerly.distributions.half_normal import HalfNormal
from eagerly.distributions.independent import Independent
from eagerly.distributions.kl.registry import kl_divergence, register_kl
from eagerly.distributions.multivariate_normal import MultivariateNormal
from eagerly.distributions.normal import Normal
from eagerly.distributions.one_hot_categorical import OneHotCategorical
from eagerly.distributions.poisson import Poisson
from eagerly.distributions.transformed_distribution import TransformedDistribution
from eagerly.distributions.utils import _sum_rightmost
from eagerly.nn.functional import logsigmoid


def _outcome(p: Tensor, log_p: Tensor, q: Tensor, log_q: Tensor) -> Tensor:
    """What one outcome adds. Logarithms are masked before they are multiplied, which keeps NaN out of gradients."""
    is_impossible = q == 0
    term = p * eagerly.where(is_impossible | (p == 0), 0, log_p - log_q)
    return term.masked_fill(is_impossible & (p > 0), math.inf)


def _one_trial(p: Any, q: Any) -> Tensor:
    success = _outcome(p.probs, logsigmoid(p.logits), q.probs, logsigmoid(q.logits))
    return success + _outcome(_failure(p), logsigmoid(-p.logits), _failure(q), logsigmoid(-q.logits))


def _failure(trials: Bernoulli) -> Tensor:
    return (-trials.logits).sigmoid() if trials._is_logits else 1 - trials.probs


register_kl(Bernoulli, Bernoulli)(_one_trial)


@register_kl(Binomial, Binomial)
def _binomial(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError("the KL divergence from a Binomial of a larger total_count has no closed form")
    return (p.total_count * _one_trial(p, q)).masked_fill(p.total_count > q.total_count, math.inf)


@register_kl(Geometric, Geometric)
def _geometric(p: Geometric, q: Geometric) -> Tensor:
    return _one_trial(p, q) / p.probs


@register_kl(Categorical, Categorical)
def _categorical(p: Categorical, q: Categorical) -> Tensor:
    return _outcome(p.probs, p.logits, q.probs, q.logits).sum(-1)


@register_kl(Poisson, Poisson)
def _poisson(p: Poisson, q: Poisson) -> Tensor:
    return eagerly.xlogy(p.rate, p.rate) - eagerly.xlogy(p.rate, q.rate) + q.rate - p.rate


@register_kl(Normal, Normal)
def _normal(p: Normal, q: Normal) -> Tensor:
    ratio, shift = p.scale / q.scale, (p.loc - q.loc) / q.scale
    return 0.5 * (ratio.square() - 1 + shift.square()) - ratio.log()


@register_kl(Cauchy, Cauchy)
def _cauchy(p: Cauchy, q: Cauchy) -> Tensor:
    return (((p.loc - q.loc).square() + (p.scale - q.scale).square()) / (4 * p.scale * q.scale)).log1p()


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    return ((p.concentration - q.concentration) * p._mean_log()).sum(-1) + q._log_area() - p._log_area()


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normal(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"a KL divergence needs one event shape, got {p.event_shape} and {q.event_shape}")
    ratio = eagerly.linalg.solve_triangular(q._unbroadcasted_scale_tril, p._unbroadcasted_scale_tril, upper=False)
    return 0.5 * (ratio.square().sum((-2, -1)) + q._squared_distance(p.loc)) - q._log_peak() - p.entropy()


register_kl(Beta, Beta)(lambda p, q: _dirichlet(p._dirichlet, q._dirichlet))
register_kl(HalfNormal, HalfNormal)(lambda p, q: _normal(p.base_dist, q.base_dist))
register_kl(OneHotCategorical, OneHotCategorical)(lambda p, q: _categorical(p._categorical, q._categorical))


@register_kl(Independent, Independent)
def _independent(p: Independent[Any], q: Independent[Any]) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("a KL divergence of Independent needs the same reinterpreted_batch_ndims")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.transforms != q.transforms or p.event_shape != q.event_shape:
        raise NotImplementedError("a KL divergence of transformed distributions needs equal transforms and events")
    return kl_divergence(p.base_dist, q.base_dist)


@register_kl(ExponentialFamily, ExponentialFamily)
def _exponential_family(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise NotImplementedError(f"no KL divergence of {type(p).__name__} from {type(q).__name__} is registered")
    natural = list(q._natural_params)
    return eagerly.sub(q._log_normalizer(*natural), p._tangent(natural))
