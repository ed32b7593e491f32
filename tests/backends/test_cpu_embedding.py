"""The kernels that sum, compare and drop the rows and elements of embeddings, at sizes that reach their threads."""

import numpy as np
import pytest
from fused import assert_independent_of_threads, check_against_composite, normal

import eagerly
from eagerly import bfloat16, float16, float32, float64
from eagerly.nn import functional

each_dtype = pytest.mark.parametrize("dtype", [float32, float64, bfloat16, float16])
each_width = pytest.mark.parametrize("width", [3, 64, 125, 1030])

# Some rows are picked often, and many never.
INDICES = eagerly.from_numpy(np.random.default_rng(0).geometric(0.05, (20, 12)) % 100 * 2)


@each_dtype
@each_width
def test_embedding(width, dtype):
    weight = normal(200, width, dtype=dtype)
    check_against_composite(lambda weight: functional.embedding(INDICES, weight, padding_idx=4), weight)
    check_against_composite(lambda weight: functional.embedding(INDICES.t(), weight, scale_grad_by_freq=True), weight)


@each_dtype
@each_width
def test_embedding_bag(width, dtype):
    weight, offsets = normal(200, width, dtype=dtype), eagerly.tensor([0, 0, 7, 100, 101, 240])
    for mode in ("mean", "max"):
        options = {"mode": mode, "padding_idx": 2}
        check_against_composite(
            lambda w, o=options: functional.embedding_bag(INDICES.view(-1), w, offsets, **o), weight
        )
    check_against_composite(
        lambda weight, factors: functional.embedding_bag(INDICES, weight, mode="sum", per_sample_weights=factors),
        weight.t().contiguous().t(),
        normal(20, 12, dtype=dtype),
    )


@each_dtype
def test_dropout_gives_the_mask_of_its_composite(dtype):
    for size in (1, 1023, 40_001):
        check_against_composite(lambda x: eagerly._C_ops._dropout(x, 0.3, 5, 2**32 - 7), normal(size, dtype=dtype))


def test_results_do_not_depend_on_the_threads():
    def model(weight):
        return eagerly._C_ops._dropout(functional.embedding(INDICES, weight), 0.1, 1, 0)

    assert_independent_of_threads(model, normal(200, 300))


def test_a_16_bit_gradient_is_summed_in_float32():
    weight = eagerly.zeros(2, 3, dtype=bfloat16, requires_grad=True)
    functional.embedding(eagerly.ones(1024, dtype=eagerly.int64), weight).sum().backward()
    assert weight.grad.tolist() == [[0, 0, 0], [1024, 1024, 1024]]
