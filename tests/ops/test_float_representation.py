"""The ops that depend on how floats are stored, over every exponent."""

import itertools
from math import inf, nan

import numpy as np
import pytest
from arrays import DTYPES, to_numpy, to_tensor

import eagerly

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
numpy_floats = pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])


def around_every_power_of_two(dtype):
    info = np.finfo(dtype)
    powers = np.ldexp(1.0, np.arange(info.minexp - info.nmant, info.maxexp)).astype(dtype)
    zero, infinity = np.array([0, inf], dtype)
    edges = np.array([0, info.max, inf, 0.5, 1.5, 2.5], dtype)
    values = np.concatenate([powers, np.nextafter(powers, zero), np.nextafter(powers, infinity), edges])
    return np.concatenate([values, -values, np.array([nan], dtype)])


def assert_same_bits(tensor, expected):
    actual = to_numpy(tensor)
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]))


@numpy_floats
def test_nextafter_steps_to_the_neighbour(dtype, kernels):
    x = around_every_power_of_two(dtype)
    for goal in (inf, -inf, 0.0, 1.0, nan):
        y = np.full_like(x, goal)
        expected = np.where(x == y, y, np.nextafter(x, y))
        assert_same_bits(eagerly.nextafter(to_tensor(x, dtype), to_tensor(y, dtype)), expected)


def test_nextafter_visits_every_bfloat16(kernels):
    ascending = (np.arange(0x7F81, dtype=np.uint32) << 16).view(np.float32)
    x = to_tensor(ascending, "bfloat16")
    assert_same_bits(x[:-1].nextafter(x[-1]), ascending[1:])
    assert_same_bits(x[1:].nextafter(x[0]), ascending[:-1])


@numpy_floats
def test_frexp_splits_exactly_and_ldexp_joins(dtype, kernels):
    x = around_every_power_of_two(dtype)
    mantissa, exponent = to_tensor(x, dtype).frexp()
    assert_same_bits(mantissa, np.frexp(x)[0])
    assert_same_bits(exponent, np.frexp(x)[1])
    assert_same_bits(eagerly.ldexp(mantissa, exponent), x)


def test_ldexp_keeps_zero_and_infinity_at_any_power(kernels):
    x = eagerly.tensor([0.0, inf, 2.0**-149, 1.0, 1.0])
    assert x.ldexp(eagerly.tensor([9999, -9999, 276, 9999, -9999])).tolist() == [0, inf, 2.0**127, inf, 0]


@numpy_floats
def test_rounding_keeps_signs_and_takes_ties_to_even(dtype, kernels):
    x = around_every_power_of_two(dtype)
    for name in ("round", "trunc"):
        assert_same_bits(getattr(to_tensor(x, dtype), name)(), getattr(np, name)(x))
    assert_same_bits(to_tensor(x, dtype).fmod(-1.5), np.fmod(x, -1.5))
    assert_same_bits(to_tensor(x, dtype).signbit(), np.signbit(x))


@pytest.mark.parametrize(
    ("dtype", "largest"), [("float16", 65504), ("bfloat16", 255 * 2.0**120), ("float64", np.finfo(float).max)]
)
def test_nan_to_num_defaults_to_the_limits_of_the_dtype(dtype, largest):
    x = to_tensor([nan, inf, -inf, 3], dtype)
    assert x.nan_to_num().tolist() == [0, largest, -largest, 3]
    assert x.nan_to_num(1.0, neginf=2.0).tolist() == [1, largest, 2, 3]


def test_float_power_computes_in_float64():
    x = eagerly.tensor([3.0, 10.0], requires_grad=True)
    assert eagerly.float_power(x, 40).tolist() == pytest.approx([3.0**40, 1e40], rel=1e-15)
    assert eagerly.float_power(2, eagerly.tensor([-1, 200])).tolist() == [0.5, 2.0**200]
    x.float_power(eagerly.tensor([2, 3])).sum().backward()
    assert x.grad.tolist() == [6, 300]


@pytest.mark.parametrize("dtype", DTYPES["int"])
def test_division_and_divisors_of_extreme_integers(dtype, kernels):
    limits = np.iinfo(dtype)
    values = [1, 2, 6, 89, limits.max - 1, limits.max] + ([-1, -6, limits.min + 1] if limits.min else [])
    a, b = np.array(list(itertools.product([0, *values], values)), dtype).T
    x, y = to_tensor(a, dtype), to_tensor(b, dtype)
    assert_same_bits(x.div(y, rounding_mode="trunc"), (a - np.fmod(a, b)) // b)
    assert_same_bits(x.gcd(y), np.gcd(a, b))
