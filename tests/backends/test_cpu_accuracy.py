"""The CPU's transcendental functions, against NumPy in long double."""

import numpy as np
import pytest
from layouts import assert_identical

import eagerly

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
floats = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def erf(x):
    """By a series whose terms all have one sign. Beyond 7, the result is 1 to any precision used here."""
    x = np.clip(x, -7, 7)
    term = total = x
    for n in range(1, 170):
        term = term * (2 * x * x / (2 * n + 1))
        total = total + term
    return total * np.exp(-x * x) / np.sqrt(np.arctan(np.longdouble(1)))


FUNCTIONS = {name: getattr(np, name) for name in ["exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tanh"]}
FUNCTIONS |= {name: getattr(np, name) for name in ["exp2", "log2", "log10", "tan", "sinh", "cosh"]}
FUNCTIONS |= {f"arc{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]}
FUNCTIONS["erf"] = erf


def special_values(dtype):
    info = np.finfo(dtype)
    edges = [np.log(info.max), np.log(info.tiny), np.log(info.smallest_subnormal)]
    near_edges = [np.nextafter(edge, dtype(side)) for edge in edges for side in (-np.inf, np.inf)]
    magnitudes = [0, info.smallest_subnormal, info.tiny / 2, info.tiny, 0.5, 1, 2, 3, 200, 1000, info.max, np.inf]
    values = np.array([*magnitudes, *edges, *near_edges, np.nan], dtype)
    return np.concatenate([values, -values])


def spread(dtype, count):
    """Every exponent, and then more of the ranges in which the functions change their method."""
    rng = np.random.default_rng(0)
    anything = rng.integers(0, 256, count * np.dtype(dtype).itemsize, np.uint8).view(dtype)
    ranges = [rng.uniform(-limit, limit, count).astype(dtype) for limit in (0.5, 2, 20, 110, 760)]
    return np.concatenate([anything[~np.isnan(anything)], *ranges])


def assert_within_4_ulp(tensor, exact):
    actual = tensor.numpy()
    rounded = exact.astype(actual.dtype)
    special = ~np.isfinite(rounded) | (exact == 0)
    assert_identical(eagerly.from_numpy(actual[special]), rounded[special])
    spacing = np.spacing(np.minimum(np.abs(rounded), np.nextafter(np.finfo(actual.dtype).max, 0)))
    assert np.max((np.abs(actual - exact) / spacing)[~special], initial=0) <= 4


@floats
@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_are_within_4_ulp(name, dtype):
    x = spread(dtype, 5000)
    assert_within_4_ulp(getattr(eagerly.from_numpy(x), name)(), FUNCTIONS[name](x.astype(np.longdouble)))


@floats
@pytest.mark.parametrize("name", FUNCTIONS)
def test_special_values_are_right_in_body_and_tail(name, dtype):
    x = special_values(dtype)
    exact = FUNCTIONS[name](x.astype(np.longdouble))
    assert_within_4_ulp(getattr(eagerly.from_numpy(x), name)(), exact)
    for i in range(len(x)):
        assert_within_4_ulp(getattr(eagerly.from_numpy(x[i : i + 1]), name)(), exact[i : i + 1])


@floats
def test_powers_of_special_values(dtype):
    x, y = (grid.ravel() for grid in np.meshgrid(special_values(dtype), special_values(dtype)))
    exact = np.power(x.astype(np.longdouble), y.astype(np.longdouble))
    assert_within_4_ulp(eagerly.from_numpy(x) ** eagerly.from_numpy(y), exact)


@floats
@pytest.mark.parametrize("name", ["arctan2", "hypot"])
def test_functions_of_two_values_are_within_4_ulp(name, dtype):
    special = [grid.ravel() for grid in np.meshgrid(special_values(dtype), special_values(dtype))]
    values = spread(dtype, 2000)
    for x, y in (special, (values[1:], values[:-1])):
        exact = getattr(np, name)(x.astype(np.longdouble), y.astype(np.longdouble))
        assert_within_4_ulp(getattr(eagerly, name)(eagerly.from_numpy(x), eagerly.from_numpy(y)), exact)


@floats
@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 4, -1, -2, 0.5, -0.5, 1.75, -7])
def test_powers_with_a_number_as_the_exponent(exponent, dtype):
    x = np.concatenate([spread(dtype, 1000), special_values(dtype)])
    # An array of exponents keeps NumPy from replacing the power by a square root.
    exact = np.power(x.astype(np.longdouble), np.full(len(x), exponent, np.longdouble))
    assert_within_4_ulp(eagerly.from_numpy(x) ** exponent, exact)


@floats
def test_floor_division_and_remainder_follow_python(dtype):
    rng = np.random.default_rng(1)
    special = [grid.ravel() for grid in np.meshgrid(special_values(dtype), special_values(dtype))]
    tenths = rng.integers(-99, 99, (2, 4000)).astype(dtype) / dtype(10)
    for x, y in (special, tenths, (spread(dtype, 500)[-3000:], spread(dtype, 500)[:3000])):
        assert_identical(eagerly.from_numpy(x) % eagerly.from_numpy(y), x % y)
        assert_identical(eagerly.from_numpy(x) // eagerly.from_numpy(y), x // y)


@floats
def test_rounding_keeps_special_values(dtype):
    x = np.concatenate([special_values(dtype), spread(dtype, 200)])
    assert_identical(eagerly.from_numpy(x).floor(), np.floor(x))
    assert_identical(eagerly.from_numpy(x).ceil(), np.ceil(x))
    assert_identical(eagerly.from_numpy(x).abs(), np.abs(x))
    assert_identical(-eagerly.from_numpy(x), -x)


@floats
def test_the_factor_of_gelu_has_a_small_absolute_error(dtype):
    x = np.concatenate([special_values(dtype), spread(dtype, 2000), np.linspace(-7, 7, 5001, dtype=dtype)])
    exact = (1 + erf(x.astype(np.longdouble) / np.sqrt(np.longdouble(2)))) / 2
    actual = eagerly._C_ops._normal_cdf(eagerly.from_numpy(x)).numpy()
    np.testing.assert_allclose(actual, exact, rtol=0, atol=np.finfo(dtype).eps)
    assert (actual[x < -9] == 0).all() and (actual[x > 9] == 1).all()
