"""Samplers and their gradients beside SciPy, and distributions and transforms that users define."""

import copy
import math
import pickle

import numpy as np
import pytest
from scipy import special, stats

import eagerly
from eagerly import distributions as D
from eagerly import tensor
from eagerly.distributions import constraints
from eagerly.distributions.utils import lazy_property

COUNT = 10_000
UNLIKELY = 1e-4


@pytest.fixture(autouse=True)
def seeded():
    eagerly.manual_seed(0)


def leaf(values):
    return tensor(values, dtype=eagerly.float64, requires_grad=True)


def two_normals(x):
    return 0.25 * stats.norm(-2, 0.5).cdf(x) + 0.75 * stats.norm(1, 1).cdf(x)


CONTINUOUS = [
    (D.Normal(1, 2), stats.norm(1, 2).cdf),
    (D.Laplace(1, 2), stats.laplace(1, 2).cdf),
    (D.Cauchy(1, 2), stats.cauchy(1, 2).cdf),
    (D.Gumbel(1, 2), stats.gumbel_r(1, 2).cdf),
    (D.StudentT(2.5, 1, 2), stats.t(2.5, 1, 2).cdf),
    (D.Uniform(-1, 2), stats.uniform(-1, 3).cdf),
    (D.Exponential(2), stats.expon(scale=0.5).cdf),
    *[(D.Gamma(a, 2), stats.gamma(a, scale=0.5).cdf) for a in (0.1, 1, 3.5, 1e4)],
    (D.Chi2(3), stats.chi2(3).cdf),
    *[(D.Beta(a, b), stats.beta(a, b).cdf) for a, b in ((0.3, 0.6), (2, 50))],
    (D.LogNormal(1, 0.5), stats.lognorm(0.5, scale=math.e).cdf),
    (D.HalfNormal(2), stats.halfnorm(scale=2).cdf),
    (D.RelaxedBernoulli(2, logits=1), lambda x: special.expit(2 * special.logit(x) - 1)),
    (D.MixtureSameFamily(D.Categorical(tensor([1, 3])), D.Normal(tensor([-2.0, 1]), tensor([0.5, 1]))), two_normals),
]
DISCRETE = [
    (D.Bernoulli(0.3), stats.bernoulli(0.3)),
    *[(D.Binomial(n, p), stats.binom(n, p)) for n, p in ((1, 0.3), (10, 0.8), (1000, 0.01), (10**6, 0.4))],
    (D.Geometric(0.2), stats.geom(0.2, loc=-1)),
    *[(D.Poisson(rate), stats.poisson(rate)) for rate in (0.5, 40)],
    (D.NegativeBinomial(2.5, 0.7), stats.nbinom(2.5, 0.3)),
    (D.Categorical(tensor([1.0, 0, 3, 4])), stats.rv_discrete(values=([0, 2, 3], [0.125, 0.375, 0.5]))),
]


def draws(distribution, one_at_a_time=False):
    """By `sample_shape`, or by a batch, which some samplers treat differently."""
    return (distribution.expand((COUNT,)).sample() if one_at_a_time else distribution.sample((COUNT,))).numpy()


def assert_mean(values, expected):
    assert np.all(np.abs(values.mean(0) - expected) <= 4.5 * values.std(0) / math.sqrt(len(values)))


@pytest.mark.parametrize("as_batch", [False, True])
@pytest.mark.parametrize(("distribution", "cdf"), CONTINUOUS)
def test_continuous_samples_follow_their_distribution(distribution, cdf, as_batch):
    assert stats.kstest(draws(distribution, as_batch).astype(float), cdf, method="asymp").pvalue > UNLIKELY


@pytest.mark.parametrize("as_batch", [False, True])
@pytest.mark.parametrize(("distribution", "reference"), DISCRETE)
def test_discrete_samples_follow_their_distribution(distribution, reference, as_batch):
    samples = draws(distribution, as_batch).astype(float)
    # A random point within each step of the distribution function is uniform.
    levels = reference.cdf(samples) - reference.pmf(samples) * np.random.default_rng(0).random(COUNT)
    assert reference.pmf(samples).all()
    assert stats.kstest(levels, "uniform", method="asymp").pvalue > UNLIKELY


PROBS = np.array([[0.2, 0.3, 0.5], [0.7, 0.2, 0.1]])
COVARIANCE = np.array([[2, -0.8, 0], [-0.8, 1, 0.3], [0, 0.3, 1]])


@pytest.mark.parametrize(
    ("distribution", "reference"),
    [
        (D.Multinomial(7, tensor(PROBS)), lambda p: stats.multinomial(7, p)),
        (D.OneHotCategorical(tensor(PROBS)), lambda p: stats.multinomial(1, p)),
        (D.Dirichlet(tensor(PROBS)), stats.dirichlet),
        (D.MultivariateNormal(tensor(PROBS), tensor(COVARIANCE)), lambda p: stats.multivariate_normal(p, COVARIANCE)),
    ],
)
def test_vector_samples_have_the_right_moments(distribution, reference):
    for samples, row in zip(draws(distribution).swapaxes(0, 1), PROBS, strict=True):
        mean, covariance = (m() if callable(m) else m for m in (reference(row).mean, reference(row).cov))
        assert_mean(samples, mean)
        assert_mean((samples - mean)[:, None] * (samples - mean)[:, :, None], covariance)


def test_the_largest_element_of_a_relaxed_sample_is_categorical():
    samples = draws(D.RelaxedOneHotCategorical(0.5, tensor(PROBS)))
    assert_mean(samples == samples.max(-1, keepdims=True), PROBS)
    noise = 0.5 * np.log(samples[:, 0, 0] / samples[:, 0, 1]) - math.log(PROBS[0, 0] / PROBS[0, 1])
    assert stats.kstest(noise, "logistic").pvalue > UNLIKELY


@pytest.mark.parametrize("concentration", [0.02, 0.3, 1, 4.5, 300, 1e6])
def test_gamma_gradients_keep_the_quantile_fixed(concentration):
    a, rate = leaf([concentration] * 200), leaf([2.0] * 200)
    samples = D.Gamma(a, rate).rsample()
    samples.sum().backward()
    x, step = samples.detach().numpy(), 1e-6 * concentration
    levels = stats.gamma.cdf(2 * x, concentration)
    slopes = (stats.gamma.ppf(levels, concentration + step) - stats.gamma.ppf(levels, concentration - step)) / (
        2 * step
    )
    np.testing.assert_allclose(a.grad.numpy(), slopes / 2, rtol=1e-6)
    np.testing.assert_allclose(rate.grad.numpy(), -x / 2)


@pytest.mark.parametrize(
    ("make", "statistic", "slope"),
    [
        (lambda a: D.Beta(a, 3), lambda x: x, 3 / 25),
        (lambda a: D.Beta(0.5, a), lambda x: x.log(), -special.polygamma(1, 2.5)),
        (lambda a: D.Beta(a / 1000, 0.01), lambda x: x, 0.01 / 0.012**2 / 1000),
        (lambda a: D.Dirichlet(eagerly.stack([a, a * 0 + 1, a / 4], -1)), lambda x: x[:, 1], -1.25 / 3.5**2),
        (lambda a: D.StudentT(5 * a), lambda x: x * x, -5 * 2 / 8**2),
        (lambda a: D.Chi2(a), lambda x: x * x, 6),
        (lambda a: D.Normal(a, a), lambda x: x * x, 8),
        (lambda a: D.Laplace(a, a), lambda x: x * x, 12),
        (lambda a: D.Gumbel(a, a), lambda x: x, 1 + np.euler_gamma),
        (lambda a: D.Uniform(a, 3 * a), lambda x: x, 2),
        (lambda a: D.Exponential(a), lambda x: x, -1 / 4),
        (lambda a: D.HalfNormal(a), lambda x: x * x, 4),
        (lambda a: D.MultivariateNormal(a[:, None], a[:, None, None]), lambda x: x * x, 5),
    ],
)
def test_sample_gradients_average_to_those_of_the_mean(make, statistic, slope):
    a = leaf(2.0).expand(COUNT // 4)
    (grads,) = eagerly.autograd.grad(statistic(make(a).rsample()).sum(), a)
    assert_mean(grads.numpy(), slope)


def test_the_gamma_cdf_has_a_gradient_for_the_concentration():
    x, a = np.array([0, 1e-30, 0.5, 3, 40, 1e4]), leaf([1.5] * 6)
    levels = D.Gamma(a, 2).cdf(tensor(x))
    levels.sum().backward()
    np.testing.assert_allclose(levels.detach().numpy(), special.gammainc(1.5, 2 * x))
    slopes = (special.gammainc(1.5 + 1e-6, 2 * x) - special.gammainc(1.5 - 1e-6, 2 * x)) / 2e-6
    np.testing.assert_allclose(a.grad.numpy(), slopes, atol=1e-8)


def test_mixture_weights_and_components_broadcast():
    weights, means = tensor([[1.0, 0], [0, 1]]), tensor([[[1.0, 2]], [[3, 4]], [[5, 6]]])
    mixture = D.MixtureSameFamily(D.Categorical(weights), D.Normal(means, 1e-30))
    assert mixture.sample().tolist() == mixture.mean.tolist() == means[:, 0].tolist()


def test_a_second_gradient_of_a_gamma_sample_raises():
    a = leaf(2.0)
    (grad,) = eagerly.autograd.grad(D.Gamma(a, 1).rsample(), a, create_graph=True)
    with pytest.raises(RuntimeError, match="twice"):
        grad.backward()


def test_straight_through_samples_pass_their_gradient_to_the_probabilities():
    probs = leaf([0.25, 0.75])
    sample = D.OneHotCategoricalStraightThrough(probs).rsample()
    sample[0].backward()
    assert sorted(sample.tolist()) == [0, 1]
    assert probs.grad.tolist() == [0.75, -0.25]


@pytest.mark.parametrize(
    "distribution",
    [
        D.Gamma(1e-4, 1),
        D.Beta(1e-4, 1e-4),
        D.Dirichlet(eagerly.full((5,), 1e-4)),
        D.Uniform(1e7, 1e7 + 2),
        D.Binomial(tensor([0, 5, 5]), tensor([0.5, 0, 1])),
        D.Binomial(5, logits=tensor([-math.inf, math.inf])),
        D.NegativeBinomial(0, 0.5),
        D.Geometric(1.0),
        D.Multinomial(0, eagerly.ones(2)),
        D.Categorical(eagerly.linspace(0.1, 9, 350).view(50, 7).bfloat16()),
        D.Categorical(eagerly.linspace(-9, 9, 50_000).softmax(0)),
    ],
)
def test_samples_at_extreme_parameters_have_a_finite_log_prob(distribution):
    assert distribution.log_prob(distribution.sample((200,))).isfinite().all()


def test_samplers_end_on_parameters_that_were_not_validated():
    assert D.Gamma(tensor([math.nan, -0.5, -3]), 1, validate_args=False).sample().isnan().all()
    with pytest.raises(RuntimeError, match="finite"):
        D.Binomial(math.inf, 0.5, validate_args=False).sample()


def test_masked_categories_leave_gradients_finite():
    logits, mask = leaf([0.0, 1, 2]), tensor([-math.inf, 0, 0])
    p, q = D.Categorical(logits=logits + mask), D.Categorical(logits=2 * logits + mask)
    (grad,) = eagerly.autograd.grad(1e3 * (p.entropy() + D.kl_divergence(p, q)), logits)
    p, q = D.Categorical(logits=logits[1:]), D.Categorical(logits=2 * logits[1:])
    eagerly.testing.assert_close(grad, eagerly.autograd.grad(1e3 * (p.entropy() + D.kl_divergence(p, q)), logits)[0])


def test_a_lazy_parameter_first_read_without_gradients_still_has_them():
    probs = leaf([0.25, 0.75])
    distribution = D.Categorical(probs)
    with eagerly.no_grad():
        distribution.entropy()
    distribution.log_prob(tensor(0)).backward()
    assert probs.grad.tolist() == pytest.approx([3, -1])


def test_validation_can_be_turned_off_by_default():
    D.Distribution.set_default_validate_args(False)
    try:
        assert D.Normal(0, -1).scale == -1
        with pytest.raises(ValueError, match="scale"):
            D.Normal(0, -1, validate_args=True)
    finally:
        D.Distribution.set_default_validate_args(True)


class Waiting(D.ExponentialFamily):
    support = constraints.positive
    _mean_carrier_measure = 0

    def __init__(self, rate):
        self.rate = rate
        super().__init__(rate.shape)

    @property
    def arg_constraints(self):
        return {"rate": constraints.positive, "unread": constraints.positive, "other": constraints.dependent}

    @lazy_property
    def unread(self):
        raise AssertionError("validation must not compute a lazy parameter")

    @property
    def _natural_params(self):
        return (-self.rate,)

    def _log_normalizer(self, natural):
        return -(-natural).log()


def test_a_family_of_a_user_gets_validation_entropy_and_divergence():
    p, q = leaf([2.0, 4]), leaf(3.0)
    for actual, expected in [
        (Waiting(p).entropy(), 1 - p.log()),
        (D.kl_divergence(Waiting(p), Waiting(q)), (p / q).log() + q / p - 1),
    ]:
        eagerly.testing.assert_close(actual, expected)
        eagerly.testing.assert_close(eagerly.autograd.grad(actual.sum(), p), eagerly.autograd.grad(expected.sum(), p))
    with eagerly.inference_mode():
        assert Waiting(tensor(1.0)).entropy() == 1
    assert repr(Waiting(tensor(2.0))) == "Waiting(rate: 2.0)"
    with pytest.raises(ValueError, match="parameter rate"):
        Waiting(tensor(-1.0))
    with pytest.raises(ValueError, match="support"):
        Waiting(p)._validate_sample(tensor(-1.0))


def test_a_distribution_without_constraints_warns():
    with pytest.warns(UserWarning, match="arg_constraints"):
        D.Distribution()


def test_subclasses_are_validated_by_their_own_constraints():
    class Narrow(D.Normal):
        arg_constraints = property(lambda _: {"scale": constraints.interval(0, 1)})
        support = constraints.positive

    class Coin(D.Categorical):
        arg_constraints = property(lambda _: {"probs": constraints.less_than(0.9)})
        support = constraints.boolean

    for mistake in (
        lambda: Narrow(0, 2),
        lambda: Narrow(0, 1).log_prob(tensor(-1.0)),
        lambda: Coin(tensor([1.0, 99])),
        lambda: Coin(eagerly.ones(3)).log_prob(tensor(2)),
    ):
        with pytest.raises(ValueError, match="must"):
            mistake()


def test_a_subclass_with_its_own_state_must_expand_it():
    class Shifted(D.Normal):
        def __init__(self, shift):
            self.shift = shift
            super().__init__(shift, 1)

    class Expandable(Shifted):
        def expand(self, batch_shape, _instance=None):
            new = self._get_checked_instance(Expandable, _instance)
            new.shift = self.shift.expand(batch_shape)
            return super().expand(batch_shape, _instance=new)

    with pytest.raises(NotImplementedError, match="own expand"):
        Shifted(tensor(1.0)).expand((3,))
    wide = Expandable(tensor(1.0)).expand((3,))
    assert wide.shift.shape == wide.loc.shape == wide.sample().shape == (3,)


def test_the_closest_registered_divergence_is_used():
    class Child(D.Normal):
        pass

    p = Child(0, 1)
    assert D.kl_divergence(p, p) == 0
    D.register_kl(Child, D.Normal)(lambda p, q: "left")
    assert D.kl_divergence(p, p) == "left"
    D.register_kl(D.Normal, Child)(lambda p, q: "right")
    with pytest.warns(RuntimeWarning, match=r"register_kl\(Child, Child\)"):
        D.kl_divergence(p, p)
    with pytest.raises(TypeError, match="Distribution"):
        D.register_kl(int, Child)


def test_a_cached_transform_inverts_what_rounding_lost():
    x, transform = tensor(30.0), D.TanhTransform().with_cache()
    assert transform.inv(transform(x)) is x
    assert transform.inv.inv is transform
    assert transform.inv(tensor(1.0)) == math.inf


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda d: pickle.loads(pickle.dumps(d))])
def test_distributions_can_be_copied(clone):
    for distribution, _ in CONTINUOUS + DISCRETE:
        x = distribution.sample()
        assert clone(distribution).log_prob(x) == distribution.log_prob(x)
