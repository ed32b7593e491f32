"""How the generated functions read their arguments, and what they say about wrong ones."""

import sys

import pytest

import eagerly
from eagerly import _C_ops
from eagerly.nn import functional as F


def evaluate(source):
    return eval(source, {"eagerly": eagerly, "_C_ops": _C_ops, "F": F, "x": eagerly.arange(6.0).reshape(2, 3)})


@pytest.mark.parametrize(
    "call",
    [
        "x.sum(1, True)",
        "x.sum(-1, keepdim=True)",
        "x.sum(keepdim=True, dim=[1])",
        "x.sum(eagerly.tensor(1), True)",
        "x.sum((1,), True, dtype=None)",
        "eagerly.sum(input=x, dim=1, keepdim=True)",
        "eagerly.sum(x, 1, True, out=None)",
        "eagerly.Tensor.sum(x, 1, True)",
        "_C_ops.sum(x, 1, True)",
        "x.sum(**{''.join(['d', 'im']): 1, ''.join(['keep', 'dim']): True})",  # keywords that are not interned
    ],
)
def test_every_spelling_of_a_call_means_the_same(call):
    assert evaluate(call).tolist() == [[3.0], [12.0]]


@pytest.mark.parametrize("size", ["3, 2", "(3, 2)", "[3, 2]", "x.T.shape", "size=(3, 2)", "eagerly.tensor(3), 2"])
def test_sizes_come_spread_or_in_a_sequence(size):
    assert evaluate(f"eagerly.zeros({size})").shape == evaluate(f"x.view({size})").shape == (3, 2)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        ("eagerly.exp()", TypeError, "exp.*input"),
        ("eagerly.exp(x, x)", TypeError, "exp"),
        ("eagerly.exp([1.0])", TypeError, "exp.*list"),
        ("eagerly.exp(None)", TypeError, "exp.*None"),
        ("eagerly.exp(x, input=x)", TypeError, "exp.*input"),
        ("eagerly.exp(x, out=1)", TypeError, "out"),
        ("eagerly.Tensor.exp(1.0)", TypeError, "float"),
        ("x.sum(dimm=1)", TypeError, "sum.*dimm"),
        ("x.sum(1.0)", TypeError, "sum.*float"),
        ("x.sum([0, 'a'])", TypeError, "sum.*dim"),
        ("x.sum(0, keepdim='no')", TypeError, "sum.*keepdim"),
        ("x.sum(dtype='float32')", TypeError, "sum.*dtype"),
        ("x.sum(2)", IndexError, "2"),
        ("x.sum([0, -2])", RuntimeError, "0"),
        ("x.softmax()", TypeError, "softmax.*dim"),
        ("x.add(x, 2, 3)", TypeError, "add"),
        ("x.add('a')", TypeError, "add.*str"),
        ("x.add(x, alpha=None)", TypeError, "alpha"),
        ("x + 'a'", TypeError, "str"),
        ("None * x", TypeError, "NoneType"),
        ("x @ 2", TypeError, "int"),
        ("pow(x, 2, 3)", TypeError, "pow"),
        ("x + x.T", RuntimeError, "2.*3|3.*2"),
        ("x.max('a')", TypeError, "max"),
        ("eagerly.cat([x, 1])", TypeError, "cat.*int"),
        ("eagerly.cat(x)", TypeError, "cat.*Tensor"),
        ("eagerly.zeros(2.0)", TypeError, "zeros.*float"),
        ("eagerly.zeros(-1)", RuntimeError, "-1"),
        ("eagerly.zeros(2**40, 2**40)", RuntimeError, "(?i)overflow|large"),
        ("eagerly.zeros(2, device='nowhere')", RuntimeError, "nowhere"),
        ("eagerly.zeros(2, dtype=eagerly.int32, requires_grad=True)", RuntimeError, "float"),
        ("F.gelu(x, approximate=1)", TypeError, "approximate"),
        ("F.mse_loss(x, x, reduction='average')", ValueError, "average"),
        ("x[2]", IndexError, "2"),
        ("x[0, 0, 0]", IndexError, "indices"),
        ("x[::0]", ValueError, "step"),
        ("x[1.0]", IndexError, "float"),
        ("x[eagerly.tensor([2])]", IndexError, "2"),
        ("eagerly.set_num_threads(0)", RuntimeError, "0|positive"),
    ],
)
def test_a_wrong_argument_raises_pytorchs_exception_with_its_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        evaluate(call)


@pytest.mark.parametrize("call", ["x.sum(2**64)", "eagerly.zeros(2**64)", "x[2**64]", "x.long() + 2**64"])
def test_an_integer_beyond_64_bits_does_not_wrap(call):
    with pytest.raises((OverflowError, IndexError, ValueError, TypeError, RuntimeError)):
        evaluate(call)


@pytest.mark.parametrize("attribute", ["data", "requires_grad", "grad", "shape"])
def test_an_attribute_refuses_a_value_of_the_wrong_type(attribute):
    x = eagerly.ones(2, requires_grad=True)
    with pytest.raises((TypeError, RuntimeError, AttributeError)):
        setattr(x, attribute, "text")
    assert (x.tolist(), x.requires_grad, x.grad) == ([1.0, 1.0], True, None)


def test_an_unknown_operand_gets_its_own_turn():
    class Other:
        def __radd__(self, tensor):
            return "reflected"

    x = eagerly.ones(1)
    assert x + Other() == "reflected"
    assert (x == Other()) is False and (x != None) is True  # noqa: E711
    x += Other()
    assert x == "reflected"


def test_calls_keep_no_reference_whether_they_succeed_or_fail(leaked):
    x, sizes, number = eagerly.ones(2, 3), [3, 2], float("2.5")
    before = [sys.getrefcount(value) for value in (x, sizes, number)]
    for _ in range(10):
        eagerly.cat([x, x * number]).max(0)
        x.add_(number).reshape(sizes)[1:, 0].split(1)
        for fail in (lambda t: t.sum(sizes), lambda t: eagerly.cat([t, sizes]), lambda t: t.add(t, alpha=sizes)):
            with pytest.raises((IndexError, TypeError)):
                fail(x)
    assert [sys.getrefcount(value) for value in (x, sizes, number)] == before
    del x
    assert not leaked()
