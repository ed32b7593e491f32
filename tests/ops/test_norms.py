"""What the samples of the norms cannot show: zeros, long vectors and bad calls."""

from math import inf

import numpy as np
import pytest
from arrays import EPSILON, Array, assert_close, rounded, to_numpy

import eagerly
from eagerly import linalg


@pytest.mark.parametrize("order", [0, 0.5, 1, 1.5, 2, 3, inf, -1, -inf])
def test_a_zero_norm_has_zero_gradients(order, kernels):
    x = eagerly.zeros(2, 3, requires_grad=True)
    (grad,) = eagerly.autograd.grad(linalg.vector_norm(x, order, 1).sum(), x, create_graph=True)
    (second,) = eagerly.autograd.grad((grad * x).sum(), x)
    assert grad.tolist() == second.tolist() == [[0, 0, 0]] * 2


def test_a_zero_element_has_no_gradient_below_order_one():
    x = eagerly.tensor([0.0, 4.0, -4.0], requires_grad=True)
    x.norm(0.5).backward()
    assert x.grad.tolist() == [0, 2, -2]


def test_the_largest_magnitudes_share_the_gradient():
    x = eagerly.tensor([1.0, 4.0, -4.0], requires_grad=True)
    x.norm(inf).backward()
    assert x.grad.tolist() == [0, 0.5, -0.5]


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize(("shape", "dim"), [((300_001,), None), ((3, 70_001), 1), ((5000, 3, 13), (1, 2))])
def test_long_euclidean_norms_are_accurate(shape, dim, dtype, kernels):
    values = rounded(np.random.default_rng(0).uniform(1, 2, shape), dtype)
    for layout in ("contiguous", "permuted"):
        result = linalg.vector_norm(Array(values, dtype).tensor(layout), dim=dim)
        assert_close(to_numpy(result), np.sqrt(np.square(values).sum(dim)), 8 * EPSILON[dtype])


def test_squares_are_summed_in_a_wider_type(kernels):
    assert eagerly.tensor([3000.0, 4000.0], dtype=eagerly.float16).norm().item() == 5000
    wide = linalg.vector_norm(eagerly.tensor([3.0, 4.0]) * 2.0**100, dtype=eagerly.float64)
    assert (wide.dtype, wide.item()) == (eagerly.float64, 5 * 2.0**100)
    assert eagerly.tensor([-(2.0**100)]).norm().item() == 2.0**100


def test_the_input_can_be_named_as_in_numpy():
    assert linalg.vector_norm(x=eagerly.tensor([3.0, 4.0]), axis=0, keepdims=True).tolist() == [5]


def test_the_hidden_gradient_checks_its_shapes():
    with pytest.raises(RuntimeError):
        eagerly._C_ops._vector_norm_backward(eagerly.ones(3), eagerly.ones(2, 3), eagerly.ones(3), 2, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("linalg.vector_norm(x.long(), dtype=float32)", "int64"),
        ("linalg.vector_norm(x, dtype=float16)", "narrowing"),
        ("linalg.vector_norm(x, dtype=int64)", "floating point"),
        ("linalg.vector_norm(x[:0], inf)", "identity"),
        ("linalg.vector_norm(x[:0], -1, 0)", "identity"),
        ("x.renorm(0, 0, 1)", "positive"),
        ("x.renorm(2, 0, -1)", "maxnorm"),
        ("x[0].renorm(2, 0, 1)", "at least 2 dimensions"),
    ],
)
def test_a_bad_norm_raises(call, message):
    with pytest.raises(RuntimeError, match=message):
        eval(call, vars(eagerly) | {"x": eagerly.ones(2, 3)})
