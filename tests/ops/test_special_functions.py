"""Special functions across their ranges and in their tails, which the samples in the specs do not reach."""

from math import inf, nan

import numpy as np
import pytest
import scipy.special
from arrays import EPSILON, assert_close, rounded, to_numpy, to_tensor

import eagerly
from eagerly import special

UNIT = np.linspace(0.001, 0.999, 300)
DECADES = np.logspace(-30, 30, 300)
RANGES = {
    "erfc": 6 * UNIT - 4,
    "erfcx": np.concatenate([-2 * UNIT, 30 * UNIT, DECADES]),
    "erfinv": np.concatenate([2 * UNIT - 1, 1 - np.logspace(-7, -1, 50), DECADES[:100]]),
    "ndtri": np.concatenate([UNIT, DECADES[:150]]),
    "log_ndtr": np.concatenate([40 * UNIT - 39, -DECADES[:220]]),
    "gammaln": np.concatenate([40 * UNIT + 3, DECADES[:145], DECADES[155:]]),  # SciPy loses digits at 1 and 2
    "digamma": np.concatenate([20 * UNIT, DECADES]),
    "logit": np.concatenate([UNIT, DECADES[:150]]),
    "i0": 180 * UNIT - 90,
    "i1": np.concatenate([180 * UNIT - 90, DECADES[:150]]),
    "i0e": np.concatenate([20 * UNIT, -DECADES]),
    "i1e": np.concatenate([20 * UNIT, -DECADES]),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", RANGES)
def test_relative_error_is_small_everywhere(name, dtype, kernels):
    x = rounded(RANGES[name], dtype)
    # In float64 the reference's own error takes a part of this.
    tolerance = (6 if dtype == "float32" else 16) * EPSILON[dtype]
    assert_close(to_numpy(getattr(special, name)(to_tensor(x, dtype))), getattr(scipy.special, name)(x), tolerance)


def test_ndtri_reaches_the_smallest_probabilities(kernels):
    p = np.logspace(-320, -1, 200)
    assert_close(to_numpy(special.ndtri(to_tensor(p, "float64"))), scipy.special.ndtri(p), 2e-15)


@pytest.mark.parametrize("n", [0, 1, 2, 3, 10, 30])
def test_polygamma_on_both_sides_of_zero(n, kernels):
    x = np.array([-20.3, -2.75, -0.1, 0.05, 1, 7.5, 300])
    assert_close(to_numpy(eagerly.polygamma(n, to_tensor(x, "float64"))), scipy.special.polygamma(n, x), 1e-13)


@pytest.mark.parametrize(("ours", "reference"), [("igamma", "gammainc"), ("igammac", "gammaincc")])
def test_incomplete_gamma_in_every_regime(ours, reference):
    shapes = np.array([0.01, 0.5, 1, 3, 9.9, 10.1, 250, 9e4, 2e5, 1e9])[:, None]
    points = np.abs(shapes + np.sqrt(shapes) * np.array([-4, -1, 0, 0.1, 1, 4, 12]))
    edges = np.meshgrid(*[[nan, -1, 0, 2, 1e300, inf]] * 2)
    for a, x in ((shapes, points), edges):
        result = getattr(eagerly, ours)(to_tensor(a, "float64"), to_tensor(x, "float64"))
        expected = np.where(np.isnan(a + x), nan, getattr(scipy.special, reference)(a, x))
        assert_close(to_numpy(result), expected, 1e-10)


def test_polygamma_keeps_its_digits_beside_a_pole(kernels):
    x = rounded([-1e-3, -1e-10, -0.999], "float32")
    assert_close(to_numpy(eagerly.polygamma(1, to_tensor(x, "float32"))), scipy.special.polygamma(1, x), 1e-6)


def test_a_high_polygamma_survives_float32():
    assert eagerly.polygamma(40, eagerly.tensor(30.0)).item() == pytest.approx(scipy.special.polygamma(40, 30), 1e-6, 0)


@pytest.mark.parametrize(
    ("expression", "x", "first", "second"),
    [
        ("x.sinc()", [0], [0], [-(np.pi**2) / 3]),
        ("special.i1(x)", [0], [0.5], [0]),
        ("x.i0()", [0], [0], [0.5]),
        ("x.asinh() + x.sinh()", [0], [2], [0]),
        ("x.cosh()", [0], [0], [1]),
        ("special.log_ndtr(x)", [0, 100], [(2 / np.pi) ** 0.5, 0], [-2 / np.pi, 0]),
        ("x.logaddexp(x.detach() * 0)", [-1000, 0, 1000], [0, 0.5, 1], [0, 0.25, 0]),
        ("x.atan2(x.detach() * 0)", [0], [0], [0]),
        ("x.lgamma()", [1], [-np.euler_gamma], [np.pi**2 / 6]),
        ("x.fmax(tensor([nan, 1, 5])) ** 2", [3, 1, 2], [6, 1, 0], [2, 0.5, 0]),
        ("x.logit(0.25)", [0.1, 0.25], [0, 16 / 3], [0, -128 / 9]),
    ],
)
def test_derivatives_where_a_formula_changes_branch(expression, x, first, second, kernels):
    leaf = eagerly.tensor(x, dtype=eagerly.float64, requires_grad=True)
    result = eval(expression, {"x": leaf, "special": special, "tensor": eagerly.tensor, "nan": nan})
    (slope,) = eagerly.autograd.grad(result.sum(), leaf, create_graph=True)
    assert_close(to_numpy(slope), np.array(first, float), 1e-14, 1e-300)
    assert_close(to_numpy(eagerly.autograd.grad(slope.sum(), leaf)[0]), np.array(second, float), 1e-14, 1e-300)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("x.polygamma(-1)", "negative"),
        ("x.mvlgamma(0)", "p has to be"),
        ("x.div(x, rounding_mode='ceil')", "rounding_mode"),
        ("x.long().div(0, rounding_mode='trunc')", "ZeroDivisionError"),
        ("x.long().fmod(0)", "ZeroDivisionError"),
        ("x.long().gcd(x)", "float32"),
        ("x.isclose(x, rtol=-1)", "rtol"),
        ("x.isclose(x, atol=nan)", "atol"),
        ("x.isclose(x.double())", "same dtype"),
        ("x.heaviside(x.long())", "same dtype"),
        ("x.masked_fill(x > 0, x)", "0-dimensional"),
    ],
)
def test_bad_arguments_raise(expression, cause):
    with pytest.raises(RuntimeError, match=cause):
        eval(expression, {"x": eagerly.tensor([1.0, inf]), "nan": nan})
