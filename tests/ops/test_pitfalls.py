"""Small cases that other tensor runtimes have got wrong, and that no other module tests in just this form."""

from math import isnan, nan

import numpy as np
import pytest

import eagerly
from eagerly.nn import functional
from eagerly.utils.checkpoint import checkpoint


def leaf(values):
    return eagerly.tensor(values, dtype=eagerly.float32, requires_grad=True)


def grads(result, *inputs):
    return [grad.tolist() for grad in eagerly.autograd.grad(result.sum(), inputs)]


def test_overlapping_windows_add_their_gradients(kernels):
    x = leaf([1, 2, 3, 4])
    assert grads(x.unfold(0, 2, 1), x) == [[1, 2, 2, 1]]


def test_a_power_of_zero_has_finite_gradients_on_both_sides(kernels):
    base, exponent = leaf([0, 0, 0]), leaf([0, 1, 3])
    assert grads(base**exponent, base, exponent) == [[0, 1, 0], [0, 0, 0]]


def test_a_norm_at_zero_has_a_zero_gradient(kernels):
    x = leaf([0, 0])
    assert grads(x.norm(), x) == [[0, 0]]


def test_a_zero_in_a_product_takes_the_gradient_of_the_rest(kernels):
    x = leaf([5, 0, 2])
    assert grads(x.prod(), x) + grads(x.cumprod(0), x) == [[0, 10, 0], [1, 15, 0]]


def test_a_fully_masked_attention_row_gives_zeros_and_finite_gradients(kernels):
    query, key, value = leaf([[[1, 2], [3, 4]]]), leaf([[[1, 0], [0, 1]]]), leaf([[[5, 6], [7, 8]]])
    mask = eagerly.tensor([[False, False], [True, False]])
    result = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask)
    assert result.tolist() == [[[0, 0], [5, 6]]]
    expected = [[[[0, 0], [0, 0]]], [[[0, 0], [0, 0]]], [[[1, 1], [0, 0]]]]
    np.testing.assert_allclose(grads(result, query, key, value), expected, atol=1e-6)


@pytest.mark.parametrize("size", [3, 300], ids=["small", "threaded"])
@pytest.mark.parametrize(
    "expression",
    [
        "x * x",
        "x * x[0]",
        "(x * 1).mul_(x)",
        "x.contiguous().reshape(-1)",
        "x.to(x.dtype).to(eagerly.float32)",
        "eagerly.cat([x, x])",
        "x.sum(0) * x.amax(1)",
        "x @ x",
        "functional.linear(x, x, x[0])",
        "functional.gelu(x)",
        "x.softmax(1) * x.log_softmax(0)",
        "functional.layer_norm(x, x.shape[1:], x[0], x[1])",
        "functional.cross_entropy(x, eagerly.arange(len(x)))",
        "x[eagerly.arange(len(x)) // 2]",
    ],
)
def test_a_fast_path_records_what_the_general_one_does(expression, size):
    """The general path has only the primitive kernels, and an operand with gaps."""
    values = np.random.default_rng(0).normal(size=(size, 2 * size))

    def gradient(array, primitives_only):
        previous = eagerly._C.set_primitives_only(primitives_only)
        try:
            x = eagerly.from_numpy(array).requires_grad_()
            return grads(eval(expression, {"x": x, "eagerly": eagerly, "functional": functional}).square(), x)
        finally:
            eagerly._C.set_primitives_only(previous)

    np.testing.assert_allclose(gradient(values[:, ::2].copy(), False), gradient(values[:, ::2], True), 1e-9, 1e-9)


def test_a_write_through_a_stride_of_zero_raises(kernels):
    with pytest.raises(RuntimeError, match="single memory location"):
        eagerly.ones(1).expand(4).mul_(2)


def test_promotion_with_zero_dim_tensors_numbers_and_sums(kernels):
    floats, ints = eagerly.ones(2), eagerly.ones(2, dtype=eagerly.int32)
    wide = eagerly.tensor(1.0, dtype=eagerly.float64)
    dtypes = [result.dtype for result in (floats + wide, ints + wide, ints * 0.5, ints.sum())]
    assert dtypes == [eagerly.float32, eagerly.float64, eagerly.float32, eagerly.int64]


def test_layer_norm_is_accurate_beside_a_large_mean(kernels):
    assert functional.layer_norm(eagerly.tensor([9999.0, 10001.0]), (2,)).tolist() == pytest.approx([-1, 1], abs=1e-5)


def test_nan_survives_a_maximum_in_a_vectors_body_and_tail(kernels):
    x, zeros = eagerly.full((19,), nan), eagerly.zeros(19)
    for result in (x.relu(), x.clamp(0, 1), x.clamp(min=0), x.maximum(zeros), zeros.maximum(x)):
        assert result.isnan().tolist() == [True] * 19


def test_an_empty_tensor_reduces_where_that_has_a_meaning(kernels):
    empty = eagerly.ones(0, 3)
    assert (empty.max(1).values.shape, empty.sum(0).tolist(), isnan(empty.mean().item())) == ((0,), [0, 0, 0], True)
    with pytest.raises(IndexError):
        empty.max(0)


def test_a_zero_dim_tensor_has_the_dimensions_of_a_vector(kernels):
    x = eagerly.tensor(6.0)
    assert (x.sum(0).item(), x.sum(-1).item()) == (6, 6)
    with pytest.raises(IndexError):
        x.sum(1)


def test_recomputation_calls_the_hook_of_a_shared_weight_once(kernels):
    x, weight, seen = leaf(2), leaf(3), []
    weight.register_hook(lambda grad: seen.append(grad.item()))
    y = x
    for _ in range(2):
        y = checkpoint(lambda value: value * weight, y, use_reentrant=False)
    y.backward()
    assert seen == [weight.grad.item()] == [12]
