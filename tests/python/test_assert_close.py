"""`eagerly.testing.assert_close`."""

import math

import numpy as np
import pytest

import eagerly
from eagerly import tensor
from eagerly.testing import assert_close

ROWS = eagerly.ones(2, 2)


@pytest.mark.parametrize(
    ("actual", "expected", "options"),
    [
        (tensor([1.0 + 1e-6, math.inf]), tensor([1.0, math.inf]), {}),
        (tensor(1.01).bfloat16(), tensor(1.0).bfloat16(), {}),
        (tensor(math.nan), tensor(math.nan), {"equal_nan": True}),
        (tensor(1), tensor(2), {"rtol": 0.5, "atol": 0}),
        (tensor(1.0), tensor(1), {"check_dtype": False}),
        (ROWS.T, ROWS, {}),
        (eagerly.nn.Parameter(ROWS), ROWS, {}),
        (ROWS.to("meta"), ROWS, {"check_device": False}),
        ({"a": [1, 2.0 + 1e-8, None, True]}, {"a": (1.0, np.float64(2), None, True)}, {}),
        (np.ones(2), np.ones(2), {}),
        (eagerly.ones(0), eagerly.ones(0), {}),
    ],
)
def test_close_values_pass(actual, expected, options):
    assert_close(actual, expected, **options)


@pytest.mark.parametrize(
    ("actual", "expected", "options", "cause"),
    [
        (tensor([[1.0, 1.0], [1.5, 1.0]]), ROWS, {}, r"(?s)1 / 4 .*0\.5 at \(1, 0\)"),
        (tensor(1.0 + 1e-6, dtype=eagerly.float64), tensor(1.0).double(), {}, "not close"),
        (tensor(math.nan), tensor(math.nan), {}, "not close"),
        (tensor(1.0), tensor(math.inf), {}, "not close"),
        (tensor(2**60), tensor(2**60 + 1), {}, "not close"),
        (tensor(2), tensor(1), {"rtol": 0.5, "atol": 0}, "not close"),
        (1.0 + 1e-6, 1.0, {}, "not close"),
        (ROWS[0], ROWS, {}, "shape"),
        (ROWS.double(), ROWS, {}, "dtype"),
        (ROWS.to("meta"), ROWS, {}, "device"),
        (ROWS.T, ROWS, {"check_stride": True}, "strides"),
        ([1], [1, 2], {}, "lengths"),
        ({"a": 1}, {"b": 1}, {}, "keys"),
        ({"a": [1, 2]}, {"a": [1, 3]}, {}, r"\['a'\]\[1\]"),
        (None, ROWS, {}, "None"),
        (1, 2, {"msg": "mine"}, "^mine$"),
        (1, 2, {"msg": str.upper}, "NOT CLOSE"),
    ],
)
def test_a_difference_is_reported(actual, expected, options, cause):
    with pytest.raises(AssertionError, match=cause):
        assert_close(actual, expected, **options)


@pytest.mark.parametrize(
    ("actual", "expected", "options", "error"),
    [
        (tensor(1.0), 1.0, {}, TypeError),
        ("a", "a", {}, TypeError),
        (eagerly.nn.Parameter(ROWS), ROWS, {"allow_subclasses": False}, TypeError),
        (1, 1, {"rtol": 0.1}, ValueError),
    ],
)
def test_what_cannot_be_compared_is_no_assertion_failure(actual, expected, options, error):
    with pytest.raises(error):
        assert_close(actual, expected, **options)
