"""Sorting, scanning and counting: NaN, ties, and the sizes at which kernels change their method."""

import numpy as np
import pytest
from arrays import assert_close, to_numpy, to_tensor

import eagerly

nan, inf = np.nan, np.inf


def with_specials(shape, dtype):
    generator = np.random.default_rng(1)
    if dtype == "int64":
        return generator.choice([-(2**63), 2**63 - 1, *range(-300, 300)], shape)
    return generator.choice([nan, -nan, inf, -inf, 0.0, -0.0, *generator.normal(size=200).astype(np.float32)], shape)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize(("shape", "dim"), [((40,), 0), ((9000,), 0), ((50, 400), 1), ((400, 50), 0)])
def test_sorting_is_stable_and_puts_nan_last(dtype, shape, dim):
    values = with_specials(shape, dtype)
    x = to_tensor(values, dtype)
    rising = np.argsort(values, dim, kind="stable")
    falling = np.flip(shape[dim] - 1 - np.argsort(np.flip(values, dim), dim, kind="stable"), dim)
    for descending, order in ((False, rising), (True, falling)):
        assert_close(to_numpy(x.argsort(dim, descending)), order)
        for k in (1, 2, 30):
            assert_close(to_numpy(x.topk(k, dim, descending).indices), np.take(order, range(k), dim))


def test_nan_in_order_statistics(kernels):
    x = eagerly.tensor([[3, nan, 1, 2], [4, 1, 3, 2], [nan] * 4])
    assert_close(to_numpy(x.median(1).values), np.array([nan, 2, nan]))
    assert_close(to_numpy(x.nanmedian(1).values), np.array([2, 2, nan]))
    assert_close(to_numpy(x.quantile(0.5, 1)), np.array([nan, 2.5, nan]))
    assert_close(to_numpy(x.nanquantile(0.25, 1)), np.array([1.5, 1.75, nan]))
    assert_close(to_numpy(x.nanmean(1)), np.array([2, 2.5, nan]))
    assert x[0].cummin(0).indices.tolist() == x[0].cummax(0).indices.tolist() == [0, 1, 1, 1]
    assert eagerly.isin(eagerly.tensor([1, 3, nan, inf]), x[0]).tolist() == [True, True, False, False]


def test_nanmedian_sends_no_gradient_to_nan():
    x = eagerly.tensor([3, nan, 1, 2], requires_grad=True)
    x.nanmedian().backward()
    assert x.grad.tolist() == [0, 0, 0, 1]


def test_a_zero_in_a_product(kernels):
    x = eagerly.tensor([5.0, 0.0, 2.0], requires_grad=True)
    assert eagerly.autograd.grad(x.prod(), x)[0].tolist() == [0, 10, 0]
    assert eagerly.autograd.grad(x.cumprod(0).sum(), x)[0].tolist() == [1, 15, 0]


def test_running_sums_stay_accurate_and_split_between_threads():
    assert eagerly.ones(2**24 + 4).cumsum(0)[-1].item() == 2**24 + 4
    values = np.random.default_rng(0).integers(-3, 4, (30, 40, 300))
    for dim in range(3):
        assert_close(to_numpy(eagerly.tensor(values).cumsum(dim)), values.cumsum(dim))
        assert_close(to_numpy(eagerly.tensor(values | 1).prod(dim)), (values | 1).prod(dim))


def test_logcumsumexp_passes_infinities(kernels):
    x = eagerly.tensor([-inf, -inf, 1000, 1000, inf, 0], dtype=eagerly.float64)
    assert_close(to_numpy(x.logcumsumexp(0)), np.array([-inf, -inf, 1000, 1000 + np.log(2), inf, inf]), 1e-15)


def test_unique_returns_what_is_asked_for():
    x = eagerly.tensor([3, 3, 1, 3, 2, 2])
    assert x.unique().tolist() == [1, 2, 3]
    assert [part.tolist() for part in x.unique(return_counts=True)] == [[1, 2, 3], [1, 2, 3]]
    parts = eagerly.unique_consecutive(x, return_inverse=True, return_counts=True)
    assert [part.tolist() for part in parts] == [[3, 1, 3, 2], [0, 0, 1, 2, 3, 3], [2, 1, 1, 2]]


def test_coordinates():
    x = eagerly.tensor([[0, 2], [3, 0]])
    assert x.nonzero().tolist() == [[0, 1], [1, 0]]
    assert [part.tolist() for part in x.nonzero(as_tuple=True)] == [[0, 1], [1, 0]]
    assert eagerly.tensor(1).nonzero().shape == (1, 0)
    assert [part.tolist() for part in eagerly.unravel_index(eagerly.tensor([5, 1]), (2, 3))] == [[1, 0], [2, 1]]


def test_scattered_ties_share_their_gradient(kernels):
    x, src = (eagerly.tensor(v, requires_grad=True) for v in ([4.0, 9.0], [4.0, 4.0, 1.0]))
    index = eagerly.tensor([0, 0, 1])
    grads = eagerly.autograd.grad(x.scatter_reduce(0, index, src, "amax"), (x, src), eagerly.tensor([3.0, 1.0]))
    assert [grad.tolist() for grad in grads] == [[1, 1], [1, 1, 0]]
    shares = eagerly._C_ops._scatter_extremum_backward(eagerly.ones(2), x, 0, index, src, x)
    assert shares[1][2].item() == 0


def test_scattered_means(kernels):
    x, index = eagerly.tensor([1, 5]), eagerly.tensor([0, 0])
    assert x.scatter_reduce(0, index, eagerly.tensor([-4, 1]), "mean").tolist() == [-1, 5]


@pytest.mark.parametrize("edge_order", [1, 2])
def test_gradient_of_sampled_values(edge_order):
    values, points = np.random.default_rng(0).normal(size=(4, 5)), np.array([0, 1, 1.5, 4, 5])
    slopes = eagerly.gradient(eagerly.tensor(values), spacing=[2, eagerly.tensor(points)], edge_order=edge_order)
    for slope, expected in zip(slopes, np.gradient(values, 2, points, edge_order=edge_order), strict=True):
        assert_close(to_numpy(slope), expected, 1e-12, 1e-12)


def test_covariance_with_both_kinds_of_weight():
    values, counts, weights = np.random.default_rng(0).normal(size=(3, 4)), [1, 3, 0, 2], np.array([0.5, 2, 1, 1])
    found = eagerly.cov(eagerly.tensor(values), fweights=eagerly.tensor(counts), aweights=eagerly.tensor(weights))
    assert_close(to_numpy(found), np.cov(values, fweights=counts, aweights=weights), 1e-12, 1e-12)
