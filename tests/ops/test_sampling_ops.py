"""The distributions beyond the uniform and the normal one, and generators. Seeds are fixed, so nothing is flaky."""

import copy
import pickle

import numpy as np
import pytest
import scipy.stats

import eagerly
from eagerly import _C_ops

COUNT = 20_000
UNLIKELY = 1e-4


@pytest.fixture(autouse=True)
def seeded():
    eagerly.manual_seed(0)


def follows(values, probabilities):
    counts = np.bincount(values.long().numpy().ravel(), minlength=len(probabilities))
    possible = np.array(probabilities) > 0
    expected = np.array(probabilities)[possible] * counts.sum()
    return not counts[~possible].any() and scipy.stats.chisquare(counts[possible], expected).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (lambda x: x.exponential_(2), scipy.stats.expon(scale=0.5)),
        (lambda x: x.cauchy_(1, 3), scipy.stats.cauchy(1, 3)),
        (lambda x: x.log_normal_(1, 0.5), scipy.stats.lognorm(0.5, scale=np.e)),
        (lambda x: eagerly.normal(x + 2, 3), scipy.stats.norm(2, 3)),
        (lambda x: eagerly.normal(2, x + 3), scipy.stats.norm(2, 3)),
        (lambda x: _C_ops.normal_of_size(2, 3, x.shape), scipy.stats.norm(2, 3)),
    ],
)
def test_continuous_distributions(draw, distribution):
    assert scipy.stats.kstest(draw(eagerly.zeros(COUNT)).numpy(), distribution.cdf).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("draw", "probabilities"),
    [
        (lambda x: x.bernoulli_(0.3), [0.7, 0.3]),
        (lambda x: eagerly.bernoulli(x + 0.1), [0.9, 0.1]),
        (lambda x: x.geometric_(0.5).clamp(max=4), [0, 1 / 2, 1 / 4, 1 / 8, 1 / 8]),
        (lambda x: x.random_(3), [1 / 3] * 3),
        (lambda x: _C_ops.random_between_(x, 1, 3), [0, 0.5, 0.5]),
        (lambda x: x.byte().random_(), [1 / 256] * 256),
        (lambda x: eagerly.randint_like(x, 2), [0.5, 0.5]),
        (lambda x: _C_ops.randint_like_from(x, 2, 4), [0, 0, 0.5, 0.5]),
        (lambda x: eagerly.multinomial(eagerly.tensor([0.0, 3, 0, 1, 0]), COUNT, True), [0, 0.75, 0, 0.25, 0]),
        (lambda x: eagerly.tensor([1.0, 0, 4]).expand(COUNT, 3).multinomial(1), [0.2, 0, 0.8]),
    ],
)
def test_discrete_distributions(draw, probabilities):
    assert follows(draw(eagerly.zeros(COUNT)), probabilities)


@pytest.mark.parametrize("rate", [0.3, 9.5, 10, 300, 1e7])
def test_poisson(rate):
    distribution = scipy.stats.poisson(rate)
    edges = np.unique(distribution.ppf(np.linspace(0.01, 0.99, 20)))
    bins = eagerly.bucketize(eagerly.poisson(eagerly.full((COUNT,), float(rate))), eagerly.tensor(edges))
    assert follows(bins, np.diff([0, *distribution.cdf(edges), 1]))


def test_multinomial_without_replacement_renormalises():
    first, second = eagerly.tensor([0.5, 0.3, 0.2]).expand(COUNT, 3).multinomial(2).unbind(1)
    pairs = [0, 0.5 * 0.6, 0.5 * 0.4, 0.3 * 5 / 7, 0, 0.3 * 2 / 7, 0.2 * 5 / 8, 0.2 * 3 / 8, 0]
    assert follows(first * 3 + second, pairs)


@pytest.mark.parametrize(
    "call",
    [
        lambda: eagerly.tensor([0.0, 0.0]).multinomial(1),
        lambda: eagerly.tensor([2.0, -1.0]).multinomial(1),
        lambda: eagerly.tensor([1.0, eagerly.nan]).multinomial(1),
        lambda: eagerly.ones(2).multinomial(3),
        lambda: eagerly.tensor([1.5]).bernoulli(),
        lambda: eagerly.ones(2).bernoulli_(eagerly.nan),
        lambda: eagerly.ones(2).exponential_(0),
        lambda: eagerly.normal(0, -eagerly.ones(2)),
    ],
)
def test_impossible_parameters_raise(call):
    with pytest.raises(RuntimeError):
        call()


def test_a_generator_is_a_stream_of_its_own():
    expected = eagerly.rand(5), eagerly.randperm(9)
    untouched = eagerly.get_rng_state()
    generator = eagerly.Generator().manual_seed(0)
    assert eagerly.rand(5, generator=generator).equal(expected[0])
    twins = copy.deepcopy(generator), pickle.loads(pickle.dumps(generator))
    for each in (generator, *twins, eagerly.Generator().set_state(generator.get_state())):
        assert eagerly.randperm(9, generator=each).equal(expected[1])
    assert eagerly.get_rng_state().equal(untouched)


def test_every_random_op_draws_from_the_generator_that_it_is_given():
    arguments = {"Tensor": eagerly.full((4,), 0.5), "Operand": eagerly.full((4,), 0.5), "int[]": (4,), "float": 0.5}
    for name, info in _C_ops.op_info().items():
        if "generator" not in info["args"]:
            continue
        counts = iter(range(2, 9))
        required = [info["types"][argument] for argument in info["args"] if argument not in info["optional"]]
        values = [arguments[kind] if kind in arguments else next(counts) for kind in required]
        generator, before = eagerly.Generator(), eagerly.get_rng_state()
        options = {"generator": generator} | dict.fromkeys({"training"} & set(info["optional"]), True)
        getattr(_C_ops, name)(*[x.clone() if eagerly.is_tensor(x) else x for x in values], **options)
        assert eagerly.get_rng_state().equal(before), name
        assert not generator.get_state().equal(eagerly.Generator().get_state()), name


def test_the_default_stream_can_be_restored():
    state = eagerly.get_rng_state()
    with eagerly.random.fork_rng():
        expected = eagerly.randn(3)
    assert eagerly.randn(3).equal(expected)
    eagerly.set_rng_state(state)
    assert eagerly.randn(3).equal(expected)
    with pytest.raises(RuntimeError, match="state"):
        eagerly.set_rng_state(state[1:])
