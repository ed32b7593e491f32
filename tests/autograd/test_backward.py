"""`backward`, `autograd.grad` and the accumulation of `.grad`."""

import math

import pytest

import eagerly
from eagerly.autograd import grad


def leaf(values, **options):
    return eagerly.tensor(values, requires_grad=True, **options)


def test_gradients_accumulate_until_they_are_cleared():
    x = leaf([1.0, 2.0])
    assert x.grad is None
    (x * x).sum().backward()
    first = x.grad
    (x * 3).sum().backward()
    assert x.grad is first
    assert (x.grad.tolist(), x.grad.requires_grad) == ([5, 7], False)
    x.grad = None
    x.sum().backward()
    assert x.grad.tolist() == [1, 1]


def test_only_results_that_depend_on_a_leaf_have_history():
    x, constant = leaf([1.0]), eagerly.ones(1)
    described = [(t.requires_grad, t.is_leaf, t.grad_fn is None) for t in (x, constant * 2, x * constant, x > 0)]
    assert described == [(True, True, True), (False, True, True), (True, False, False), (False, True, True)]


def test_a_node_runs_once_however_many_paths_reach_it():
    x = y = leaf(1.0, dtype=eagerly.float64)
    for _ in range(200):
        y = y + y
    y.backward()
    assert x.grad.item() == 2.0**200


def test_broadcast_operands_get_summed_gradients():
    a, b = leaf([[1.0], [2.0]]), leaf([1.0, 2.0, 3.0])
    (a * b).sum().backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([[6], [6]], [3, 3, 3])


def test_a_gradient_has_the_dtype_of_its_leaf():
    a, b = leaf([3.0], dtype=eagerly.float16), leaf([5.0], dtype=eagerly.float64)
    (a * b + eagerly.cat([a, b]).sum()).sum().backward()
    assert (a.grad.dtype, a.grad.item(), b.grad.dtype, b.grad.item()) == (eagerly.float16, 6, eagerly.float64, 4)


@pytest.mark.parametrize("view", [lambda y: y, lambda y: y.view(1, 2), lambda y: y * 1], ids=["plain", "view", "fresh"])
def test_gradients_share_no_memory_with_each_other_or_the_callers_tensor(view):
    a, b = leaf([1.0, 2.0]), leaf([3.0, 4.0])
    y = view(a.view(2) + b)
    upstream = eagerly.ones_like(y)
    y.backward(upstream)
    a.grad.mul_(10)
    assert (a.grad.tolist(), b.grad.tolist(), upstream.sum().item()) == ([10, 10], [1, 1], 2)


def test_the_gradient_of_a_sum_can_be_written_to():
    a, b = leaf([1.0, 2.0]), leaf([3.0, 4.0])
    (a + b).sum().backward()
    a.grad[0] = 10
    assert (a.grad.tolist(), b.grad.tolist()) == ([10, 1], [1, 1])


def test_summing_gradients_does_not_write_to_one_that_is_still_in_use():
    x, other, upstream = leaf([1.0]), leaf([1.0]), eagerly.ones(1)
    y = x * 2
    (other * 5 + y + y + y).backward(upstream)
    assert (x.grad.item(), other.grad.item(), upstream.item()) == (6, 5, 1)


def test_backward_on_a_leaf_and_on_several_roots():
    x = leaf(3.0)
    x.backward()
    y = x * x
    eagerly.autograd.backward([y, y * 2, y], [None, None, eagerly.tensor(10.0)])
    assert x.grad.item() == 1 + 6 * 13


def test_backward_checks_its_root_and_gradient():
    x = leaf([1.0, 2.0])
    with pytest.raises(RuntimeError):
        eagerly.ones(()).backward()
    with pytest.raises(RuntimeError, match="scalar"):
        (x * 2).backward()
    with pytest.raises(RuntimeError, match="shape"):
        (x * 2).backward(eagerly.ones(3))
    with pytest.raises(RuntimeError, match="shape"):
        (x * 2).backward(eagerly.ones(2, 2))
    with pytest.raises(TypeError):
        (x * 2).backward([1.0, 1.0])
    assert x.grad is None
    (x * 2).backward(eagerly.ones(2, dtype=eagerly.float64))
    assert (x.grad.dtype, x.grad.tolist()) == (eagerly.float32, [2, 2])


def test_a_second_backward_needs_retain_graph():
    x = leaf(3.0)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()
    assert x.grad.item() == 12


def test_a_graph_that_saved_no_tensor_can_run_again():
    x = leaf([3.0])
    y = (x + 1).sum()
    y.backward()
    y.backward()
    assert x.grad.item() == 2


def test_inputs_limits_what_is_accumulated():
    a, b = leaf(2.0), leaf(3.0)
    middle = a * b
    (middle * middle).backward(inputs=[a, middle])
    assert (a.grad.item(), b.grad, middle.grad.item()) == (36, None, 12)
    with pytest.raises(RuntimeError):
        (a * b).backward(inputs=[])


def test_grad_returns_a_tuple_and_accumulates_nothing():
    a, b = leaf(2.0), leaf(3.0)
    middle = a * b
    y = middle * middle
    grads = grad(y, [b, middle, a, b, y])
    assert isinstance(grads, tuple)
    assert [g.item() for g in grads] == [24, 12, 36, 24, 1]
    assert (a.grad, b.grad) == (None, None)


def test_grad_weights_each_output():
    x = leaf([1.0, 2.0])
    (result,) = grad([x * x, x.sum()], x, grad_outputs=[eagerly.tensor([10.0, 100.0]), None])
    assert result.tolist() == [21, 401]
    with pytest.raises(RuntimeError):
        grad([x * x, x * x], x, [eagerly.ones(2)])


def test_an_unused_input_needs_allow_unused():
    x, unused = leaf(2.0), leaf([1.0, 1.0])
    with pytest.raises(RuntimeError, match="allow_unused"):
        grad(x * x, [x, unused])
    used, missing = grad(x * x, [x, unused], allow_unused=True)
    assert (used.item(), missing) == (4, None)
    assert grad(x * x, unused, materialize_grads=True)[0].tolist() == [0, 0]
    with pytest.raises(RuntimeError):
        grad(x * x, eagerly.ones(()), allow_unused=True)


def test_grad_leaves_alone_the_part_of_the_graph_that_it_does_not_need():
    x = leaf(3.0)
    middle = x * x
    assert grad(middle * 2, middle)[0].item() == 2
    middle.backward()
    assert x.grad.item() == 6


def test_unused_outputs_of_a_split_count_as_zero():
    x = leaf([1.0, 2.0, 3.0])
    first, second, _ = x.unbind()
    assert grad(second * 2, [first, second], allow_unused=True)[0] is None
    (second * 2 + x.split(2)[1].sum()).backward()
    assert x.grad.tolist() == [0, 2, 1]


def test_create_graph_gives_derivatives_of_any_order():
    x = leaf(0.5, dtype=eagerly.float64)
    y = (2 * x).exp() + x**4
    for order, polynomial in enumerate([0.5, 3, 12, 24, 0], 1):
        (y,) = grad(y, x, create_graph=True)
        assert y.item() == pytest.approx(2**order * math.e + polynomial, rel=1e-14)


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "relu6", "hardtanh", "softshrink"])
def test_the_second_derivative_of_a_piecewise_linear_function_is_zero_rather_than_unused(name):
    x, weight = leaf([-2.0, 0.75, 9.0]), leaf([1.0, math.inf, 3.0])
    (slope,) = grad((getattr(eagerly.nn.functional, name)(x) * weight).sum(), x, create_graph=True)
    assert slope[1].item() == math.inf
    assert grad(slope.sum(), x)[0].tolist() == [0, 0, 0]


def test_backward_with_create_graph_records_the_accumulation():
    x = leaf(3.0)
    (x**3).backward(create_graph=True)
    first = x.grad
    (x**2).backward(create_graph=True)
    assert (first.item(), x.grad.item(), grad(x.grad, x)[0].item()) == (27, 33, 20)


def test_an_assigned_grad_is_checked_and_then_accumulated_into():
    x = leaf([1.0, 2.0])
    for wrong in (eagerly.ones(3), eagerly.ones(2, dtype=eagerly.float64), eagerly.ones(2, device="meta"), x):
        with pytest.raises(RuntimeError):
            x.grad = wrong
    with pytest.raises(TypeError):
        x.grad = 1.0
    x.grad = buffer = eagerly.ones(2)
    x.sum().backward()
    assert buffer.tolist() == [2, 2]


def test_requires_grad_can_only_be_cleared_on_a_leaf():
    x = leaf([1.0])
    y = x * 2
    with pytest.raises(RuntimeError):
        y.requires_grad = False
    x.requires_grad_(False)
    assert not (x * 2).requires_grad
    y.sum().backward()
    assert x.grad is None


def test_backward_runs_on_the_meta_device():
    x = eagerly.ones(2, 3, device="meta", requires_grad=True)
    (x @ x.t()).softmax(1).sum().backward()
    assert (x.grad.shape, x.grad.device.type) == ((2, 3), "meta")
