"""Type promotion and broadcasting. The expected values were recorded from PyTorch."""

import itertools
import operator

import numpy as np
import pytest
from arrays import CATEGORY, Array, assert_holds, dtype_name, rounded, to_numpy, to_tensor
from promotion import PROMOTED, rank, result_type

import eagerly


def ones(dtype, *shape):
    return eagerly.ones(shape, dtype=getattr(eagerly, dtype))


@pytest.mark.parametrize("first", CATEGORY)
def test_two_tensors_promote_by_the_table(first, kernels):
    for second, shape in itertools.product(CATEGORY, [(), (19,)]):
        a, b, dtype = ones(first, *shape), ones(second, *shape), PROMOTED[first, second]
        assert_holds(a + b, Array(rounded(np.full(shape, 2), dtype), dtype))
        assert_holds(eagerly.stack([a, b]), Array(rounded(np.ones((2, *shape)), dtype), dtype))
        assert_holds(a == b, Array(np.full(shape, True), "bool"))


@pytest.mark.parametrize(
    ("dimensioned", "zero_dim", "expected"),
    [
        ("float32", "float64", "float32"),
        ("float16", "float32", "float16"),
        ("bfloat16", "float16", "bfloat16"),
        ("float16", "int64", "float16"),
        ("int32", "float64", "float64"),
        ("int64", "float16", "float16"),
        ("int32", "int64", "int32"),
        ("uint8", "int8", "uint8"),
        ("bool", "int16", "int16"),
        ("bool", "bfloat16", "bfloat16"),
    ],
)
def test_a_zero_dim_tensor_counts_only_by_a_higher_category(dimensioned, zero_dim, expected):
    a, b = ones(dimensioned, 3), ones(zero_dim)
    assert dtype_name((a * b).dtype) == dtype_name((b * a).dtype) == expected
    assert result_type([Array(np.ones(3), dimensioned), Array(np.ones(()), zero_dim)]) == expected


@pytest.mark.parametrize("dtype", CATEGORY)
@pytest.mark.parametrize("shape", [(), (3,)])
def test_a_number_counts_only_by_a_higher_category(dtype, shape):
    expected = {"bool": ["bool", "int64", "float32"], "int": [dtype, dtype, "float32"], "float": [dtype] * 3}
    x = ones(dtype, *shape)
    assert [dtype_name((x * n).dtype) for n in (True, 2, 0.5)] == expected[CATEGORY[dtype]]
    assert [dtype_name((x * n).dtype) for n in (np.int64(2), np.float64(0.5))] == expected[CATEGORY[dtype]][1:]
    assert [dtype_name((n * x).dtype) for n in (True, 2, 0.5)] == expected[CATEGORY[dtype]]


@pytest.mark.parametrize("target", CATEGORY)
def test_an_in_place_op_keeps_its_dtype_and_refuses_a_higher_category(target):
    for other in CATEGORY:
        x = ones(target, 3)
        if rank(other) > rank(target):
            with pytest.raises(RuntimeError):
                x.add_(ones(other, 3))
            assert x.tolist() == [1, 1, 1]
        else:
            assert_holds(x.add_(ones(other, 3)), Array(rounded([2, 2, 2], target), target))


@pytest.mark.parametrize("source", CATEGORY)
def test_conversions_truncate_and_round_to_nearest(source, kernels):
    values = rounded(np.tile([0, 1, 2.75, 0.5, 100, 127, 33.3], 5), source)
    for target, layout in itertools.product(CATEGORY, ["contiguous", "gaps"]):
        converted = Array(values, source).tensor(layout).to(getattr(eagerly, target))
        assert_holds(converted, Array(rounded(values, target), target))


def test_sixteen_bit_conversions_break_ties_to_even_and_keep_special_values():
    values = np.tile([2049, 2051, 257, 259, 65519, 65520, 3.4e38, 6e-8, 2e-8, np.nan, -np.inf], 3)
    for dtype in ("float16", "bfloat16"):
        assert_holds(to_tensor(values, "float32").to(getattr(eagerly, dtype)), Array(rounded(values, dtype), dtype))
    assert rounded([257, 259, 3.4e38], "bfloat16").tolist() == [256, 260, np.inf]


def test_a_number_is_not_rounded_to_a_sixteen_bit_dtype_first():
    assert (eagerly.tensor([2.0**-10], dtype=eagerly.float16) * 131072.0).tolist() == [128.0]
    assert (eagerly.tensor([1024.0], dtype=eagerly.float16) / 131072.0).tolist() == [2.0**-7]


@pytest.mark.parametrize("factor", [131072.0, 131072])
def test_nor_is_a_zero_dim_tensor_that_multiplies_or_divides(factor, kernels):
    x, factor = eagerly.tensor([2.0**-10], dtype=eagerly.float16, requires_grad=True), eagerly.tensor(factor)
    assert (x * factor).tolist() == x.detach().clone().mul_(factor).tolist() == [128.0]
    assert (x * 2**20 / factor).tolist() == [2.0**-7]
    assert eagerly.autograd.grad(x * factor, x, x.detach())[0].tolist() == [128.0]


def test_large_integers_stay_exact(kernels):
    x = eagerly.tensor([2**62 + 1, -(2**62) - 1])
    assert (x + 2).tolist() == [2**62 + 3, -(2**62) + 1]
    assert (x - (2**53 + 1)).tolist() == [2**62 - 2**53, -(2**62) - 2**53 - 2]
    assert (x // 3).tolist() == [(2**62 + 1) // 3, (-(2**62) - 1) // 3]
    assert (x % 10).tolist() == [(2**62 + 1) % 10, (-(2**62) - 1) % 10]
    assert (x == 2**62).tolist() == [False, False]
    assert x.clamp(max=2**62 - 1).tolist() == [2**62 - 1, -(2**62) - 1]
    assert (x.abs().tolist(), x.amin().item(), x.argmin().item()) == ([2**62 + 1] * 2, -(2**62) - 1, 1)
    assert eagerly.full((1,), 2**62 + 1).tolist() == eagerly.arange(2**62 + 1, 2**62 + 2).tolist() == [2**62 + 1]


def test_integer_arithmetic_wraps(kernels):
    x = eagerly.tensor([200, 0], dtype=eagerly.uint8)
    assert [(x + 100).tolist(), (x - 1).tolist(), (x * -1).tolist(), (x + 256).tolist()] == [
        [44, 100],
        [199, 255],
        [56, 0],
        [200, 0],
    ]
    assert x.sum().item() == 200
    assert eagerly.tensor([200, 200], dtype=eagerly.uint8).sum().item() == 400


@pytest.mark.parametrize("compare", [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge])
@pytest.mark.parametrize(("dtype", "number"), [("uint8", 300), ("uint8", -156), ("int8", 356), ("int32", 2**32 + 100)])
def test_a_number_out_of_range_compares_by_value(compare, dtype, number, kernels):
    """PyTorch wraps the number first."""
    assert compare(to_tensor([100] * 19, dtype), number).tolist() == [compare(100, number)] * 19


SHAPES = [(), (1,), (3,), (0,), (2,), (2, 1), (1, 3), (2, 3), (0, 3), (2, 1, 1), (4, 1, 3), (1, 2, 0), (1, 1, 1, 1)]


@pytest.mark.parametrize("first", SHAPES, ids=str)
def test_shapes_broadcast_as_in_numpy(first):
    for second in SHAPES:
        a, b = (np.arange(np.prod(shape), dtype=np.float64).reshape(shape) for shape in (first, second))
        try:
            expected = np.asarray(a * 100 - b)
        except ValueError:
            with pytest.raises(RuntimeError):
                to_tensor(a, "float64") - to_tensor(b, "float64")
        else:
            assert_holds(to_tensor(a, "float64") * 100 - to_tensor(b, "float64"), Array(expected, "float64"))


@pytest.mark.parametrize("ndim", [5, 6, 7, 9, 13])
def test_many_dimensions_that_cannot_be_merged(ndim):
    a = np.arange(2.0**ndim).reshape([2] * ndim)
    b = np.arange(2.0 ** ((ndim + 1) // 2)).reshape([2 - axis % 2 for axis in range(ndim)])
    result = Array(a, "float64").tensor("permuted") * to_tensor(b, "float64")
    assert np.array_equal(to_numpy(result), a * b)
    odd = tuple(range(1, ndim, 2))
    assert np.array_equal(to_numpy(result.sum(odd)), (a * b).sum(odd))


def test_an_elementwise_result_keeps_the_order_of_its_operands_in_memory():
    x = eagerly.ones(2, 3, 4).permute(2, 0, 1)
    assert (x + 1).stride() == x.exp().stride() == (x * x).stride() == x.clone().stride() == (1, 12, 4)
    assert x.contiguous().stride() == (6, 3, 1)
