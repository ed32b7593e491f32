"""NaN, infinities, zeros, ties, extreme integers and long sums, in results and in gradients."""

import itertools
from math import inf, isnan, nan

import numpy as np
import pytest
from arrays import DTYPES, Array, assert_close, assert_holds, rounded, to_numpy, to_tensor
from expectations import expected_results, tolerance
from samples import each_op, elementwise_text, make_sample

import eagerly
from eagerly.nn import functional

FLOATS = [nan, inf, -inf, 0.0, -0.0, 1.0, -1.0, 0.25, -2.5, 3.0, 200.0, -200.0]


def every_combination(op, values, dtype):
    sample = make_sample(op, elementwise_text(op, [()]), dtype)
    columns = np.array(list(itertools.product(values, repeat=len(sample.arrays))) * 2).T
    return sample.with_arrays(Array(rounded(c, x.dtype), x.dtype) for c, x in zip(columns, sample.arrays, strict=True))


# With an infinite end, `lerp` gives NaN or infinity depending on the end that it starts from.
@each_op(lambda op: op.elementwise and "float" in op.dtypes and op.name != "lerp")
def test_special_floats_match_numpy(op, kernels):
    for dtype, layout in itertools.product(DTYPES["float"], ["contiguous", "gaps"]):
        sample = every_combination(op, FLOATS, dtype)
        (expected,) = expected_results(sample)
        with sample.named(layout):
            assert_holds(*sample.call(sample.tensors(layout)), expected, *tolerance(op, expected))


@each_op(lambda op: op.elementwise and "int" in op.dtypes and op.name != "pow")
def test_extreme_integers_match_numpy(op, kernels):
    for dtype in DTYPES["int"]:
        limits = np.iinfo(dtype)
        values = [1, 2, 7, limits.max, limits.max - 1] + ([-1, -7, limits.min] if limits.min else [])
        sample = every_combination(op, values, dtype)
        with sample.named():
            assert_holds(*sample.call(sample.tensors()), *expected_results(sample))


def test_integer_powers_wrap_and_truncate():
    base, exponent = eagerly.tensor([3, -3, 0, 1, -1, -1, 2]), eagerly.tensor([41, 3, 0, -5, -5, -4, -1])
    assert (base**exponent).tolist() == [3**41 - 2 * 2**64, -27, 1, 1, -1, 1, 0]


@pytest.mark.parametrize("dtype", DTYPES["float"])
def test_the_sign_of_zero(dtype, kernels):
    x = to_tensor([0.0, -0.0] * 19, dtype)
    for result, negative in (-x, [True, False]), (x.abs(), [False, False]), (x.ceil(), [False, True]):
        assert np.signbit(to_numpy(result)).tolist() == negative * 19
    assert (1 / x).tolist() == [inf, -inf] * 19


@pytest.mark.parametrize("dtype", DTYPES["float"])
@pytest.mark.parametrize("size", [1, 19, 67])
def test_nan_wins_a_reduction_wherever_it_is(dtype, size, kernels):
    x = to_tensor(np.where(np.eye(size), nan, np.arange(size)), dtype)
    for dim in (0, 1):
        assert all(x.amax(dim).isnan() & x.amin(dim).isnan() & x.max(dim).values.isnan() & x.sum(dim).isnan())
        assert x.argmax(dim).tolist() == x.argmin(dim).tolist() == x.min(dim).indices.tolist() == list(range(size))
        assert x.softmax(dim).isnan().all()


@pytest.mark.parametrize("dtype", DTYPES["int"])
def test_extremes_of_integers(dtype, kernels):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = to_tensor([1, high, low, high, low] * 9, dtype)
    assert [x.amin().item(), x.amax().item(), x.argmin().item(), x.argmax().item()] == [low, high, 2, 1]


def test_softmax_survives_large_and_masked_logits(kernels):
    x = eagerly.tensor([[1000.0, 1000.0, -inf], [-1000.0, -2000.0, -inf], [-inf, -inf, -inf], [inf, 0.0, 0.0]])
    half = np.log(0.5)
    assert_close(to_numpy(x.softmax(1)), [[0.5, 0.5, 0], [1, 0, 0], [nan] * 3, [nan] * 3])
    assert_close(to_numpy(x.log_softmax(1)[:2]), [[half, half, -inf], [0, -1000, -inf]], 1e-6)
    assert_close(to_numpy(x.logsumexp(1)), [1000 - half, -1000, -inf, inf], 1e-6)
    assert_close(
        to_numpy(functional.cross_entropy(x[:2], eagerly.tensor([0, 1]), reduction="none")), [-half, 1e3], 1e-6
    )


def test_an_ignored_row_adds_nothing_to_a_loss(kernels):
    x = eagerly.tensor([[-inf, 0.0], [0.0, 0.0]], requires_grad=True)
    loss = functional.cross_entropy(x, eagerly.tensor([-100, 1]))
    loss.backward()
    assert loss.item() == pytest.approx(np.log(2))
    assert_close(to_numpy(x.grad), [[0.0, 0.0], [0.5, -0.5]], 1e-6)
    assert isnan(functional.cross_entropy(x, eagerly.tensor([-100, -100])).item())


def test_reductions_of_nothing(kernels):
    empty = eagerly.ones(0, 3)
    assert empty.max(1).values.shape == (0,)
    assert (empty.sum(0).tolist(), empty.logsumexp(0).tolist()) == ([0, 0, 0], [-inf] * 3)
    assert (empty.all().item(), empty.any().item()) == (True, False)
    assert isnan(empty.mean().item())


def test_long_and_sixteen_bit_sums_are_exact(kernels):
    ones = eagerly.ones(2**25)
    assert (ones.sum().item(), ones.mean().item()) == (2**25, 1)
    assert eagerly.ones(()).expand(2**25, 2).sum(0).tolist() == [2**25] * 2
    for dtype in (eagerly.bfloat16, eagerly.float16):
        x = eagerly.ones(4096, 2, dtype=dtype)
        assert (x.sum().item(), x.sum(0).tolist(), (x.t() @ x).tolist()) == (8192, [4096] * 2, [[4096] * 2] * 2)
        assert (x * 1024).mean().item() == 1024


def test_variance_is_accurate_beside_a_large_mean(kernels):
    assert eagerly.tensor([9999.0, 10001.0]).var(unbiased=False).item() == 1


def test_positions_beyond_32_bits():
    # NumPy's zeros are pages that take no memory until they are written.
    x = eagerly.from_numpy(np.zeros(2**31 + 8, np.uint8))
    x[-1] = 1
    assert x.argmax().item() == 2**31 + 7
    assert x[2**31 + 5 :].tolist() == x[7 :: 2**30].tolist() == [0, 0, 1]
    assert x.gather(0, eagerly.tensor([2**31 + 7])).tolist() == [1]


@pytest.mark.parametrize(
    ("expression", "x", "expected"),
    [
        ("x.amax()", [4, 4], [0.5, 0.5]),
        ("x.max()", [4, 4], [0.5, 0.5]),
        ("x.min()", [4, 5, 4], [0.5, 0, 0.5]),
        ("x.max()", [nan, 1, nan], [0.5, 0, 0.5]),
        ("x.max(0).values", [4, 4], [1, 0]),
        ("x.min(0).values", [5, 4, 4], [0, 1, 0]),
        ("x.maximum(tensor([1.0, 2.0]))", [1, 3], [0.5, 1]),
        ("x ** tensor([0.0, 1.0, 3.0])", [0, 0, 0], [0, 1, 0]),
        ("tensor([0.0, 0.0, 0.0]) ** x", [0, 1, 3], [0, 0, 0]),
        ("x ** 0", [0, inf], [0, 0]),
        ("x ** 2", [0, -3], [0, -6]),
        ("x.abs()", [0, -2], [0, -1]),
        ("x.relu()", [0, -0.0, inf], [0, 0, 1]),
        ("x.clamp(0, 1)", [0, 1, 0.5, 2, nan], [0, 0, 1, 0, 0]),
        ("x.sqrt()", [0, 4], [inf, 0.25]),
        ("x.sigmoid() + x.tanh()", [-200, 200, inf], [0, 0, 0]),
        ("functional.softplus(x)", [-200, 200], [0, 1]),
        ("functional.silu(x)", [-200, 200], [0, 1]),
        ("functional.gelu(x) + functional.gelu(x, approximate='tanh')", [-200, 200], [0, 2]),
        ("x.std()", [3, 3], [0, 0]),
        ("x.logsumexp(0)", [-inf, 0], [0, 1]),
        ("x.masked_fill(x.isnan(), 0) * 2", [nan, 1], [0, 2]),
    ],
)
def test_gradients_at_ties_kinks_and_extremes(expression, x, expected, kernels):
    for create_graph in (False, True):
        leaf = eagerly.tensor(x, dtype=eagerly.float32, requires_grad=True)
        result = eval(expression, {"x": leaf, "tensor": eagerly.tensor, "functional": functional})
        (grad,) = eagerly.autograd.grad(result.sum(), leaf, create_graph=create_graph)
        assert_close(to_numpy(grad), np.array(expected, float), atol=1e-30)
