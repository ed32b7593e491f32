"""The random ops. Seeds are fixed, so each statistical test has one outcome."""

import itertools
from collections import Counter

import numpy as np
import pytest
import scipy.stats
from arrays import DTYPES, assert_close, to_numpy
from references.basic import philox_block

import eagerly

COUNT = 20_000
UNLIKELY = 1e-4
DRAWS = {
    "rand": lambda: eagerly.rand(3, 37),
    "randn": lambda: eagerly.randn(3, 37),
    "rand_like": lambda: eagerly.rand_like(eagerly.ones(3, 37)),
    "randn_like": lambda: eagerly.randn_like(eagerly.ones(3, 37)),
    "randint": lambda: eagerly.randint(1000, (3, 37)),
    "randint_from": lambda: eagerly._C_ops.randint_from(-5, 1000, (3, 37)),
    "randperm": lambda: eagerly.randperm(111),
    "uniform_": lambda: eagerly.empty(3, 37).uniform_(),
    "normal_": lambda: eagerly.empty(3, 37).normal_(),
}


@pytest.fixture(autouse=True)
def seeded():
    eagerly.manual_seed(0)


def test_the_reference_gives_the_published_philox_answers():
    assert philox_block([0] * 4, [0] * 2) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    assert philox_block([2**32 - 1] * 4, [2**32 - 1] * 2) == (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_a_seed_fixes_the_stream_and_each_call_advances_it(draw):
    first, second = draw().tolist(), draw().tolist()
    assert first != second
    eagerly.manual_seed(0)
    assert [draw().tolist(), draw().tolist()] == [first, second]
    eagerly.manual_seed(2**32)
    assert draw().tolist() != first


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_primitive_kernels_give_the_same_stream(draw):
    expected = [to_numpy(draw()) for _ in range(2)]
    eagerly.manual_seed(0)
    previous = eagerly._C.set_primitives_only(True)
    try:
        assert_close([to_numpy(draw()) for _ in range(2)], expected, 1e-6, 1e-6)
    finally:
        eagerly._C.set_primitives_only(previous)


def test_the_stream_does_not_depend_on_the_number_of_threads():
    draws, threads = [], eagerly.get_num_threads()
    try:
        for count in (1, 3):
            eagerly.set_num_threads(count)
            eagerly.manual_seed(0)
            draws.append([to_numpy(eagerly.rand(200_001)), to_numpy(eagerly.randn(200_001))])
    finally:
        eagerly.set_num_threads(threads)
    assert_close(*draws)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_successive_calls_reuse_no_numbers(size):
    for draw in (eagerly.rand, eagerly.randn):
        values = [value for _ in range(50) for value in draw(size, dtype=eagerly.float64).tolist()]
        assert len(set(values)) == len(values)


@pytest.mark.parametrize("dtype", DTYPES["float"])
def test_uniform_and_normal_numbers_follow_their_distributions(dtype):
    like = eagerly.empty(COUNT, dtype=getattr(eagerly, dtype))
    for values, distribution in [
        (eagerly.rand(COUNT, dtype=like.dtype), scipy.stats.uniform()),
        (eagerly.rand_like(like), scipy.stats.uniform()),
        (like.clone().uniform_(-3, 5), scipy.stats.uniform(-3, 8)),
        (eagerly.randn(COUNT, dtype=like.dtype), scipy.stats.norm()),
        (eagerly.randn_like(like), scipy.stats.norm()),
        (like.clone().normal_(2, 3), scipy.stats.norm(2, 3)),
    ]:
        assert (values.dtype, values.shape) == (like.dtype, like.shape)
        numbers, (low, high) = to_numpy(values).astype(np.float64), distribution.support()
        assert low <= numbers.min() <= numbers.max() < high
        assert scipy.stats.kstest(numbers, distribution.cdf).pvalue > UNLIKELY
        assert scipy.stats.pearsonr(numbers[1:], numbers[:-1]).pvalue > UNLIKELY


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_rounding_never_reaches_the_upper_bound(dtype):
    low = 2**22 if dtype == "float32" else 64
    assert to_numpy(eagerly.empty(COUNT, dtype=getattr(eagerly, dtype)).uniform_(low, low + 2)).max() < low + 2


@pytest.mark.parametrize(("low", "high"), [(0, 2), (-3, 4), (0, 3 * 2**30), (-(2**62), 2**63 - 1), (2**60, 2**60 + 5)])
def test_random_integers_are_uniform_over_the_whole_range(low, high):
    values = eagerly.randint(low, high, (COUNT,)).tolist()
    bins = min(high - low, 12)
    counts = Counter((value - low) * bins // (high - low) for value in values)
    assert sorted(counts) == list(range(bins))
    assert scipy.stats.chisquare(list(counts.values())).pvalue > UNLIKELY


@pytest.mark.parametrize("size", [0, 1, 2, 1000])
def test_randperm_is_a_permutation(size):
    assert eagerly.randperm(size).dtype is eagerly.int64
    assert sorted(eagerly.randperm(size, dtype=eagerly.int32).tolist()) == list(range(size))


def test_every_permutation_is_equally_likely():
    counts = Counter(tuple(eagerly.randperm(4).tolist()) for _ in range(2400))
    assert scipy.stats.chisquare([counts[order] for order in itertools.permutations(range(4))]).pvalue > UNLIKELY


def test_filling_a_view_writes_only_the_view():
    x = eagerly.zeros(4, 6)
    view = x[:, ::2]
    assert view.uniform_(1, 2) is view
    x[:, 1].normal_(100, 1)
    assert (x > 0).tolist() == [[True, True, True, False, True, False]] * 4


def test_overwriting_with_random_numbers_cuts_the_gradient():
    x = eagerly.ones(3, requires_grad=True)
    y = x * 2
    y[:1].uniform_()
    y[1:2].normal_()
    y.sum().backward()
    assert x.grad.tolist() == [0, 0, 2]


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_shapes_and_devices(shape, device):
    like = eagerly.empty(shape, device=device)
    results = [eagerly.rand(shape, device=device), eagerly.randn(shape, device=device), eagerly.rand_like(like)]
    results += [eagerly.randn_like(like), eagerly.randint(5, shape, device=device), like.uniform_(), like.normal_()]
    assert {(tuple(result.shape), result.device.type) for result in results} == {(shape, device)}
