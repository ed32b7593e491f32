"""Choosing the formula for a pair of distributions."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from eagerly._C import Tensor
from eagerly.distributions.distribution import Distribution

_Formula = Callable[[Any, Any], Tensor]
_Registered = TypeVar("_Registered", bound=_Formula)

_KL_REGISTRY: dict[tuple[type, type], _Formula] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_Registered], _Registered]:
    """Decorates the formula for distributions of two classes, and for subclasses that have no closer one."""
    for kind in (type_p, type_q):
        if not (isinstance(kind, type) and issubclass(kind, Distribution)):
            raise TypeError(f"register_kl takes subclasses of Distribution, got {kind!r}")

    def register(formula: _Registered) -> _Registered:
        _KL_REGISTRY[type_p, type_q] = formula
        _formula_for.cache_clear()
        return formula

    return register


@cache
def _formula_for(type_p: type, type_q: type) -> _Formula:
    pairs = [(p, q) for p in type_p.__mro__ for q in type_q.__mro__ if (p, q) in _KL_REGISTRY]
    if not pairs:
        raise NotImplementedError(f"no KL divergence of {type_p.__name__} from {type_q.__name__} is registered")
    closest_in_p, closest_in_q = pairs[0], min(pairs, key=lambda pair: type_q.__mro__.index(pair[1]))
    if _KL_REGISTRY[closest_in_p] is not _KL_REGISTRY[closest_in_q]:
        wanted = f"register_kl({closest_in_p[0].__name__}, {closest_in_q[1].__name__})"
        warnings.warn(f"two KL divergences fit equally well; settle it with {wanted}", RuntimeWarning, stacklevel=3)
    return _KL_REGISTRY[closest_in_p]


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean under `p` of `p.log_prob(x) - q.log_prob(x)`, for each member of the batch."""
    kinds: tuple[Any, Any] = type(p), type(q)
    return _formula_for(*kinds)(p, q)
