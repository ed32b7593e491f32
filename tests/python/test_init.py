"""The random fills of `nn.init` that test_nn.py does not cover."""

from functools import partial

import numpy as np
import pytest
import scipy.stats

import eagerly
from eagerly import nn
from eagerly.nn import init

RANDOM_FILLS = [init.uniform_, init.normal_, init.trunc_normal_, init.orthogonal_, partial(init.sparse_, sparsity=0.5)]
RANDOM_FILLS += [init.xavier_uniform_, init.xavier_normal_, init.kaiming_uniform_, init.kaiming_normal_]


@pytest.mark.parametrize("fill", RANDOM_FILLS)
def test_a_fill_draws_from_its_generator_alone(fill):
    state = eagerly.get_rng_state()
    first, second = (fill(eagerly.empty(4, 3), generator=eagerly.Generator().manual_seed(1)) for _ in range(2))
    assert first.equal(second) and eagerly.get_rng_state().equal(state)


@pytest.mark.parametrize("fill", [*RANDOM_FILLS, init.eye_, lambda weight: init.dirac_(weight[None])._base])
@pytest.mark.parametrize(("rows", "device"), [(3, "meta"), (0, "cpu"), (3, "cpu")])
def test_a_fill_takes_meta_empty_and_half_parameters(fill, rows, device):
    weight = nn.Parameter(eagerly.empty(rows, 2, device=device, dtype=eagerly.bfloat16))
    assert fill(weight) is weight and weight.is_leaf


@pytest.mark.parametrize(
    ("mean", "std", "a", "b"), [(0, 1, -2, 2), (0, 0.02, -2, 2), (1, 2, 0, np.inf), (0, 1, 6, 7), (0, 1, -21, -20)]
)
def test_truncated_normal_values_have_their_distribution(mean, std, a, b):
    eagerly.manual_seed(0)
    values = init.trunc_normal_(eagerly.empty(5000), mean, std, a, b).numpy()
    expected = scipy.stats.truncnorm((a - mean) / std, (b - mean) / std, mean, std)
    assert a <= values.min() and values.max() <= b
    assert scipy.stats.kstest(values, expected.cdf).pvalue > 1e-4


@pytest.mark.parametrize("shape", [(5, 3), (3, 5), (4, 2, 3)])
def test_an_orthogonal_matrix_has_the_gain_for_every_singular_value(shape):
    matrix = init.orthogonal_(eagerly.empty(shape), gain=2).flatten(1).numpy()
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2, rtol=1e-5)


def test_an_orthogonal_matrix_has_no_preferred_sign():
    eagerly.manual_seed(0)
    positive = sum(init.orthogonal_(eagerly.empty(2, 2))[0, 0].item() > 0 for _ in range(100))
    assert 25 < positive < 75  # five standard deviations


def test_each_column_of_a_sparse_matrix_has_its_share_of_zeros():
    assert (init.sparse_(eagerly.empty(10, 4), 0.25) == 0).sum(0).tolist() == [3] * 4
