"""Distributions, transforms and constraints beside PyTorch's. Each case is an expression that both evaluate."""

import inspect
import itertools
import math

import numpy as np
import pytest
import torch

import eagerly

DISTRIBUTIONS = [
    "Normal(P([[0.5], [-1]]), P([0.3, 1, 2]))",
    "Normal(P([0.5, 1, 2]), 1.5)",
    "Laplace(P([0.5, -1, 0]), P([0.3, 1, 2]))",
    "Cauchy(P([0.5, -1, 0]), P([0.3, 1, 2]))",
    "Gumbel(P([0.5, -1, 0]), P([0.3, 1, 2]))",
    "StudentT(P([0.7, 1.5, 4]), P(0.5), P([0.3, 1, 2]))",
    "Uniform(P([0.1, -1, 0.2]), P([0.3, 1.5, 2]))",
    "Exponential(P([0.3, 1, 2]))",
    "Gamma(P([0.6, 1.2, 7]), P([0.3, 1, 2]))",
    "Chi2(P([1.5, 3, 7]))",
    "Beta(P([0.6, 0.8, 7]), P([0.7, 2, 3]))",
    "Dirichlet(P([[0.6, 1.2, 7], [0.6, 0.7, 0.8]]))",
    "LogNormal(P([0.5, -1, 0]), P([0.3, 1, 2]))",
    "HalfNormal(P([0.3, 1, 2]))",
    "Poisson(P([0.3, 1.5, 20]))",
    "Bernoulli(P([0.1, 0.5, 0.8]))",
    "Bernoulli(logits=P([-2, 0.3, 9]))",
    "Binomial(5, P([0.1, 0.5, 0.8]))",
    "Binomial(tensor([[2], [9]]), logits=P([-2, 0.3, 4]))",
    "Geometric(P([0.1, 0.5, 0.8]))",
    "Geometric(logits=P([-2, 0.3, 4]))",
    "NegativeBinomial(P([0.5, 3, 8]), P([0.1, 0.45, 0.7]))",
    "NegativeBinomial(3, logits=P([-2, 0.3, 1]))",
    "Categorical(P([1, 2, 5]))",
    "Categorical(P([[1, 2, 5], [3, 1, 1]]))",
    "Categorical(logits=P([[[1, 2, -5]], [[3, 1, 0]]]))",
    "OneHotCategorical(logits=P([[1, 2, -1], [3, 1, 0]]))",
    "OneHotCategoricalStraightThrough(P([1, 2, 5]))",
    "Multinomial(4, P([[1, 2, 5], [3, 1, 1]]))",
    "Multinomial(3, logits=P([1, 2, 0]))",
    "MultivariateNormal(P([[0, 1], [2, -1]]), symmetric(P([[2, 0.5], [0.5, 1]])))",
    "MultivariateNormal(P([0, 1]), precision_matrix=symmetric(P([[[2, 0.5], [0.5, 1]], [[3, -1], [-1, 1]]])))",
    "MultivariateNormal(P([[[0, 1]], [[1, 1]]]), scale_tril=P([[[2, 0], [0.5, 1]], [[1, 0], [-1, 3]]]).tril())",
    "Independent(Normal(P([[0.5], [-1]]), P([0.3, 1, 2])), 1)",
    "Independent(Bernoulli(P([0.2, 0.7])), 0)",
    "MixtureSameFamily(Categorical(P([[1, 2, 5], [3, 1, 1]])), Normal(P([[0.5], [-1]]), P([0.3, 1, 2])))",
    "MixtureSameFamily(Categorical(logits=P([0, 1])), Independent(Normal(P([[0.5], [-1]]), P([0.3, 1, 2])), 1))",
    "TransformedDistribution(Normal(P([0.5, 0]), P(0.5)), TanhTransform(cache_size=1))",
    "TransformedDistribution(Normal(P(0.5), 1), [AffineTransform(P([1, 2]), P([-2, 3])), SigmoidTransform()])",
    "TransformedDistribution(Exponential(P([0.5, 2])), [PowerTransform(P(2)), AffineTransform(1, -2)])",
    "TransformedDistribution(Normal(P([[0.5], [0]]), P([1, 2])), [AffineTransform(0, 2), StickBreakingTransform()])",
    "RelaxedBernoulli(P(0.9), P([0.1, 0.5, 0.8]))",
    "RelaxedOneHotCategorical(P(0.9), logits=P([[1, 2, -1], [3, 1, 0]]))",
]
EDGES = [
    "Categorical(P([0, 1, 3]))",
    "Categorical(logits=P([[-inf, 1, 3], [-inf, 0, -inf]]))",
    "Multinomial(3, P([0, 1, 3]))",
    "Bernoulli(P([0, 1]))",
    "Binomial(4, P([0, 1]))",
]
PROPERTIES = "batch_shape event_shape has_rsample has_enumerate_support mean mode variance stddev probs logits"
PROPERTIES += " covariance_matrix precision_matrix scale_tril loc scale"
QUESTIONS = [
    *[f"d.{name}" for name in PROPERTIES.split()],
    *["d.support.event_dim", "d.support.is_discrete", "d.support.check(x)", "list(d.arg_constraints)"],
    *["d.log_prob(x)", "d.log_prob(x[0])", "d.entropy()", "d.perplexity()", "d.icdf(tensor(0.3))"],
    *["d.enumerate_support()", "d.enumerate_support(expand=False)"],
    *["d.sample().shape", "d.sample((4, 1)).shape", "d.sample() * 0", "d.sample().requires_grad"],
    *["wide.batch_shape", "wide.log_prob(x[0])", "wide.mean", "wide.sample([2]).shape", "type(wide).__name__"],
]
TRANSFORMS = [
    *["ExpTransform()", "SigmoidTransform()", "TanhTransform()", "SoftplusTransform()", "AbsTransform()"],
    *["SoftmaxTransform()", "StickBreakingTransform()", "LowerCholeskyTransform()", "PositiveDefiniteTransform()"],
    *["PowerTransform(P([2, -1]))", "AffineTransform(1, -2)", "AffineTransform(P([1, 2]), P([-2, 3]), event_dim=1)"],
    *["ExpTransform().inv", "identity_transform", "IndependentTransform(TanhTransform(), 2)"],
    "ComposeTransform([TanhTransform(), StickBreakingTransform(), ExpTransform().inv], cache_size=1)",
    *[
        f"{registry}(constraints.{name})"
        for registry in ("biject_to", "transform_to")
        for name in ("positive", "less_than(2)", "unit_interval", "interval(-1, P(3))", "simplex", "real_vector")
    ],
]
TRANSFORM_QUESTIONS = [
    *["t(x)", "t.inv(t(x))", "t.log_abs_det_jacobian(x, t(x))", "t.inv.log_abs_det_jacobian(t(x), x)", "t.sign"],
    *["repr(t)", "repr(t.domain)", "repr(t.codomain)", "t.bijective", "t.event_dim", "t.codomain.check(t(x))"],
    *["t.forward_shape(x.shape)", "t.inverse_shape(x.shape)", "t.inv.inv == t", "t == ExpTransform()"],
]
EXPRESSIONS = [
    *["Categorical(ones(2, 3)).param_shape", "Multinomial(2, ones(3)).param_shape", "Bernoulli(ones(2)).param_shape"],
    *["repr(Normal(0, 1))", "repr(Independent(Uniform(0, 2), 0))", "repr(Binomial(5, 0.5))", "repr(LogNormal(0, 1))"],
    *["repr(Uniform(0, 2).support)", "repr(Categorical.support.is_discrete)", "Normal(0, 1, False).log_prob(1.0)"],
    *["Categorical(tensor([1, 3])).probs", "Categorical(logits=tensor([1, 3])).logits"],
    *["Categorical(P([1, 3])).log_prob(tensor([1.0, 0.0]))", "Categorical(P([1, 3])).log_prob(tensor(True))"],
    *["Categorical(P([[1, 3], [2, 1]])).log_prob(tensor([1]))", "Categorical(ones(0, 3)).sample()"],
    *["Categorical(logits=P([-inf, 0])).log_prob(tensor([0, 1]))", "Categorical(P([0, 1])).log_prob(tensor([0, 1]))"],
    *["Normal(tensor([-inf, inf]), inf).loc", "Normal(ones(0), 1).log_prob(ones(0))", "Normal(0, -1, False).scale"],
    *["Uniform(0, 1).log_prob(tensor([0.0, 1.0]))", "HalfNormal(1, False).log_prob(tensor(-1.0))"],
    *["Geometric(P(1)).log_prob(tensor(0.0))", "NegativeBinomial(0, 0.3).log_prob(tensor([0.0, 1.0]))"],
    *["Poisson(0).log_prob(tensor([0, 1]))", "Gamma(1, 2).log_prob(tensor(0.0))", "Beta(1, 1).mode"],
    *["Multinomial(3, logits=P([-inf, 0, 1])).log_prob(tensor([0.0, 1, 2]))", "Normal(0, 1).sample((0, 2))"],
    *["Bernoulli(P(0.3), validate_args=False).log_prob(tensor(0.4))", "SigmoidTransform().inv(tensor([0.0, 1.0]))"],
    "kl_divergence(Categorical(tensor([0.0, 1, 1])), Categorical(tensor([[0.0, 1, 2], [1, 0, 1]])))",
    "kl_divergence(Bernoulli(tensor([0, 1, 0.5, 0])), Bernoulli(tensor([0.0, 0, 1, 1])))",
    "kl_divergence(Binomial(5, 0.3), Binomial(4, 0.3))",
    *["utils.broadcast_all(ones(2, 1), 3, ones(4))[1]", "utils.probs_to_logits(P([0, 0.3, 1]), is_binary=True)"],
    *[f"utils.vec_to_tril_matrix(P([1, 2, 3]), {diag})" for diag in (-1, 0)],
    *["utils.vec_to_tril_matrix(P([1] * 8), 1)", "utils.tril_matrix_to_vec(P([[1, 2], [3, 4]]))"],
]
MISTAKES = [
    *["Normal(0, 0)", "Normal(nan, 1)", "Normal(0, nan)", "Normal('a', 1)", "Normal(ones(2), ones(3))"],
    *["Normal(0, 1).log_prob(1.0)", "Normal(ones(2), 1).log_prob(ones(3))", "Normal(0, 1).log_prob(tensor(nan))"],
    *["Normal(ones(2), 1).expand((3,))", "Normal(0, -1, False).sample()", "Normal(0, 1).sample(2)"],
    *["Categorical()", "Categorical(ones(2), ones(2))", "Categorical(tensor(1.0))", "Categorical(ones(2, 0))"],
    *[f"Categorical(tensor({probs}))" for probs in ("[0.0, 0]", "[-1.0, 2]", "[nan, 1]", "[inf, 1]", "[1e308, 1e308]")],
    *[f"Categorical(logits=tensor({logits}))" for logits in ("[-inf, -inf]", "[nan, 1]", "[[0, 1], [inf, 1]]")],
    *[f"Categorical(ones(2)).log_prob({value})" for value in ("tensor(2)", "tensor(-1)", "tensor(0.5)", "1")],
    *["Categorical(ones(2, 2)).log_prob(tensor([0, 1, 0]))", "Categorical(ones(2, 2)).log_prob(tensor([0, 2]))"],
    *["Categorical(tensor([-1.0, 2]), validate_args=False).sample()", "Categorical(ones(2)).rsample()"],
    *["Bernoulli()", "Bernoulli(0.5, 0.5)", "Bernoulli(1.5)", "Bernoulli(0.5).log_prob(tensor(0.5))", "Geometric(0.0)"],
    *["Binomial(1.5, 0.5)", "Binomial(2, 0.5).log_prob(tensor(3.0))", "NegativeBinomial(1, 1.0)", "Poisson(-1)"],
    *["Multinomial(tensor(2), ones(2))", "Multinomial(2, ones(2)).log_prob(tensor([2.0, 1]))", "Uniform(1, 1)"],
    *["OneHotCategorical(ones(2)).log_prob(ones(2))", "OneHotCategorical(-ones(2)).log_prob(ones(3))", "Chi2(0)"],
    *["Beta(0, 1)", "Dirichlet(tensor(1.0))", "Dirichlet(ones(2)).log_prob(ones(2))", "StudentT(0)", "HalfNormal(0)"],
    *["LogNormal(0, 1).log_prob(tensor(0.0))", "Gumbel(0, -1)", "RelaxedBernoulli(tensor(1.0), 2.0)"],
    *["MultivariateNormal(ones(2))", "MultivariateNormal(ones(2), ones(2, 2))", "MultivariateNormal(ones(2), ones(2))"],
    *["MultivariateNormal(ones(2), scale_tril=ones(2, 2))", "Independent(Normal(0, 1), 1)"],
    *["MixtureSameFamily(Categorical(ones(2)), Normal(ones(3), 1))", "MixtureSameFamily(Normal(0, 1), Normal(0, 1))"],
    *["TransformedDistribution(Normal(0, 1), SoftmaxTransform())", "TransformedDistribution(Normal(0, 1), [abs])"],
    *["ExpTransform(cache_size=2)", "biject_to(constraints.boolean)", "constraints.dependent.check(ones(1))"],
    *["kl_divergence(Normal(0, 1), Cauchy(0, 1))", "kl_divergence(Binomial(4, 0.3), Binomial(5, 0.3))"],
    *["Distribution.set_default_validate_args(3)", "utils.vec_to_tril_matrix(ones(4))"],
]


class Session:
    """Evaluates expressions with the names of one framework. `P` makes a leaf, whose elements `skew` changes."""

    def __init__(self, framework, skew=1.0):
        self.framework, self.leaves, self.skew = framework, [], skew
        package = framework.distributions
        self.names = {name: getattr(package, name) for name in (*package.__all__, "constraints", "utils")}
        self.names |= {"tensor": framework.tensor, "ones": framework.ones, "inf": math.inf, "nan": math.nan}
        self.names |= {"P": self.leaf, "symmetric": lambda x: (x + x.mT) / 2}

    def leaf(self, values):
        self.leaves.append(self.framework.tensor(np.array(values) * self.skew, requires_grad=True))
        return self.leaves[-1]

    def evaluate(self, expression):
        return eval(expression, self.names)

    def answer(self, expression):
        """The value, and for a tensor its dtype and the gradients of a weighted sum."""
        try:
            value = self.evaluate(expression)
        except (NotImplementedError, AttributeError) as error:
            return [type(error).__name__]
        if not isinstance(value, self.framework.Tensor):
            return [tuple(value) if isinstance(value, tuple) else value]
        finite = value[value.isfinite()]
        total = (finite * self.framework.arange(1, len(finite) + 1) / (len(finite) + 1)).sum()
        grads = [None] * len(self.leaves)
        if len(finite) and total.requires_grad:
            grads = self.framework.autograd.grad(total, self.leaves, retain_graph=True, allow_unused=True)
        grads = [np.zeros(x.shape) if g is None else g.numpy() for x, g in zip(self.leaves, grads, strict=True)]
        return [str(value.dtype).split(".")[1], value.detach().numpy(), *grads]


@pytest.fixture(autouse=True)
def seeded_float64():
    for framework in (eagerly, torch):
        framework.manual_seed(0)
        framework.set_default_dtype(framework.float64)
    yield
    for framework in (eagerly, torch):
        framework.set_default_dtype(framework.float32)


def assert_same(sessions, expression):
    ours, theirs = (session.answer(expression) for session in sessions)
    assert len(ours) == len(theirs), (expression, ours, theirs)
    for place, (actual, expected) in enumerate(zip(ours, theirs, strict=True)):
        if not isinstance(expected, np.ndarray):
            assert actual == expected, expression
            continue
        # A gradient of NaN is an accident of a formula, which need not be shared.
        actual = np.where(np.isnan(expected), np.nan, actual) if place > 1 else actual
        np.testing.assert_allclose(actual, expected, rtol=1e-7, atol=1e-9, err_msg=expression, strict=True)


def sessions_with(**expressions):
    sessions = Session(eagerly), Session(torch)
    for session, (name, expression) in itertools.product(sessions, expressions.items()):
        session.names[name] = session.evaluate(expression)
    return sessions


@pytest.mark.parametrize("expression", DISTRIBUTIONS + EDGES)
def test_a_distribution_answers_as_in_pytorch(expression):
    ours, theirs = sessions = sessions_with(d=expression, wide="d.expand((5, *d.batch_shape))")
    samples = ours.evaluate("d.sample((2,))").numpy()
    ours.names["x"], theirs.names["x"] = eagerly.tensor(samples), torch.tensor(samples)
    for question in QUESTIONS:
        assert_same(sessions, question)
    # PyTorch's incomplete gamma function has no gradient for the concentration.
    assert_same(sessions, "d.cdf(x).detach()" if expression.startswith(("Gamma", "Chi2")) else "d.cdf(x)")


@pytest.mark.parametrize("expression", DISTRIBUTIONS)
def test_divergences_are_those_of_pytorch(expression):
    sessions = sessions_with(p=expression)
    for session in sessions:
        session.skew = 0.9
        session.names["q"] = session.evaluate(expression)
    assert_same(sessions, "kl_divergence(p, q)")


ACROSS = [
    *[
        "Normal(P([0.5, -1]), P(2))",
        "Laplace(P([0.3, 1]), P(0.7))",
        "Gumbel(P([0.2, 2]), P(1.5))",
        "Beta(P(2), P([3, 1]))",
    ],
    *[
        "Exponential(P([0.5, 3]))",
        "Gamma(P([2.5, 0.7]), P(2))",
        "Uniform(P([0.1, -1]), P([0.8, 2]))",
        "Uniform(0, P(1))",
    ],
    *["Poisson(P([0.5, 3]))", "Bernoulli(P([0.2, 0.7]))", "Binomial(3, P([0.2, 0.7]))"],
]


@pytest.mark.parametrize("p", ACROSS)
def test_divergences_across_families_are_those_of_pytorch(p):
    for q in ACROSS:
        assert_same(sessions_with(p=p, q=q), "kl_divergence(p, q)")


@pytest.mark.parametrize("expression", TRANSFORMS)
def test_a_transform_answers_as_in_pytorch(expression):
    sessions = sessions_with(t=expression, x="P([[[0.3, 1.2], [0.7, 2]], [[0.1, 0.4], [1.5, 0.9]]])")
    for question in TRANSFORM_QUESTIONS:
        assert_same(sessions, question)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_special_cases_are_as_in_pytorch(expression):
    assert_same(sessions_with(), expression)


@pytest.mark.parametrize("expression", MISTAKES)
def test_mistakes_raise_what_pytorch_raises(expression):
    with pytest.raises((ValueError, RuntimeError, TypeError)) as expected:
        Session(torch).evaluate(expression)
    with pytest.raises(expected.type, match=r"\w"):
        Session(eagerly).evaluate(expression)


def test_constraints_accept_what_those_of_pytorch_accept():
    values = "[[[1, 0], [0, 1]], [[2, 0], [1, 3]], [[2, 1], [1, 2]], [[0, 0], [0, 0]], [[0.5, 0.5], [-1, 2]]]"
    constraints = eagerly.distributions.constraints
    names = [name for name in constraints.__all__ if not callable(getattr(constraints, name))]
    names += ["greater_than(1)", "half_open_interval(0, 2)", "integer_interval(0, 2)", "multinomial(2)"]
    sessions = sessions_with(x=f"tensor({values})")
    for name, question in itertools.product(names, ("{}.check(x)", "{}.check(x[:3:2])", "repr({})", "{}.is_discrete")):
        assert_same(sessions, question.format(f"constraints.{name}"))


def test_classes_have_the_signatures_modules_and_bases_of_pytorch():
    names = [name for name in eagerly.distributions.__all__ if inspect.isclass(getattr(eagerly.distributions, name))]

    def describe(package, name):
        cls = getattr(getattr(package, getattr(torch.distributions, name).__module__.split(".")[-1]), name)
        parameters = [(p.name, p.default) for p in inspect.signature(cls).parameters.values()]
        return parameters, [base for base in names if issubclass(cls, getattr(package, base))]

    for name in names:
        assert describe(eagerly.distributions, name) == describe(torch.distributions, name)
