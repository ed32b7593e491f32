"""The names of `eagerly.distributions`."""

from eagerly.distributions import transforms
from eagerly.distributions.bernoulli import Bernoulli
from eagerly.distributions.beta import Beta
from eagerly.distributions.binomial import Binomial
from eagerly.distributions.categorical import Categorical
from eagerly.distributions.cauchy import Cauchy
from eagerly.distributions.chi2 import Chi2
from eagerly.distributions.constraint_registry import biject_to, transform_to
from eagerly.distributions.dirichlet import Dirichlet
from eagerly.distributions.distribution import Distribution
from eagerly.distributions.exp_family import ExponentialFamily
from eagerly.distributions.exponential import Exponential
from eagerly.distributions.gamma import Gamma
from eagerly.distributions.geometric import Geometric
from eagerly.distributions.gumbel import Gumbel
from eagerly.distributions.half_normal import HalfNormal
from eagerly.distributions.independent import Independent
from eagerly.distributions.kl import kl_divergence, register_kl
from eagerly.distributions.laplace import Laplace
from eagerly.distributions.log_normal import LogNormal
from eagerly.distributions.mixture_same_family import MixtureSameFamily
from eagerly.distributions.multinomial import Multinomial
from eagerly.distributions.multivariate_normal import MultivariateNormal
from eagerly.distributions.negative_binomial import NegativeBinomial
from eagerly.distributions.normal import Normal
from eagerly.distributions.one_hot_categorical import OneHotCategorical, OneHotCategoricalStraightThrough
from eagerly.distributions.poisson import Poisson
from eagerly.distributions.relaxed_bernoulli import RelaxedBernoulli
from eagerly.distributions.relaxed_categorical import RelaxedOneHotCategorical
from eagerly.distributions.studentT import StudentT
from eagerly.distributions.transformed_distribution import TransformedDistribution
from eagerly.distributions.transforms import *
from eagerly.distributions.uniform import Uniform

__all__ = [
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Chi2",
    "Dirichlet",
    "Distribution",
    "Exponential",
    "ExponentialFamily",
    "Gamma",
    "Geometric",
    "Gumbel",
    "HalfNormal",
    "Independent",
    "Laplace",
    "LogNormal",
    "MixtureSameFamily",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "OneHotCategorical",
    "OneHotCategoricalStraightThrough",
    "Poisson",
    "RelaxedBernoulli",
    "RelaxedOneHotCategorical",
    "StudentT",
    "TransformedDistribution",
    "Uniform",
    "biject_to",
    "kl_divergence",
    "register_kl",
    "transform_to",
]
__all__ += transforms.__all__
