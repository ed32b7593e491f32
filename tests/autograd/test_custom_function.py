"""`autograd.Function`."""

import pytest

import eagerly
from eagerly.autograd import Function, grad


def leaf(values):
    return eagerly.tensor(values, requires_grad=True)


def function(forward, backward):
    return type("Custom", (Function,), {"forward": staticmethod(forward), "backward": staticmethod(backward)}).apply


class ScaledProduct(Function):
    @staticmethod
    def forward(ctx, a, scale, b):
        ctx.save_for_backward(a, None, b)
        ctx.scale = scale
        return a * b * scale

    @staticmethod
    def backward(ctx, upstream):
        a, nothing, b = ctx.saved_tensors
        assert nothing is None
        return upstream * b * ctx.scale, None, upstream * a * ctx.scale


class Exp(Function):
    @staticmethod
    def forward(ctx, x):
        result = x.exp()
        ctx.save_for_backward(result)
        return result

    @staticmethod
    def backward(ctx, upstream):
        return upstream * ctx.saved_tensors[0]


class TripleInPlace(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(3)

    @staticmethod
    def backward(ctx, upstream):
        return upstream * 3


def test_backward_uses_saved_tensors_and_attributes():
    a, b = leaf([1.0, 2.0]), leaf(5.0)
    y = ScaledProduct.apply(a, 10, b)
    y.sum().backward()
    assert (y.tolist(), a.grad.tolist(), b.grad.item()) == ([50, 100], [50, 50], 30)


def test_nothing_is_recorded_without_a_reason():
    assert not Exp.apply(eagerly.ones(1)).requires_grad
    with eagerly.no_grad():
        assert not Exp.apply(leaf(1.0)).requires_grad


def test_forward_runs_unrecorded_and_knows_which_gradients_are_needed():
    seen = []

    def forward(ctx, a, number, b):
        seen.append((eagerly.is_grad_enabled(), tuple(ctx.needs_input_grad)))
        return a + b

    def backward(ctx, upstream):
        seen.append((eagerly.is_grad_enabled(), tuple(ctx.needs_input_grad)))
        return None, None, upstream

    function(forward, backward)(eagerly.ones(()), 2, leaf(1.0)).backward()
    assert seen == [(False, (False, False, True))] * 2


def test_second_derivatives_flow_through_saved_inputs_and_results():
    x = leaf(0.0)
    y = ScaledProduct.apply(x, 10, x) + Exp.apply(2 * x)
    (first,) = grad(y, x, create_graph=True)
    assert (first.item(), grad(first, x)[0].item()) == (2, 24)


def test_saved_tensors_are_checked_and_released():
    y = Exp.apply(leaf(0.0))
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()
    y = Exp.apply(leaf(0.0))
    with pytest.raises(RuntimeError, match="Exp"):
        y.add_(1).backward()


@pytest.mark.parametrize(("materialize", "expected"), [(True, [0, 0]), (False, None)])
def test_the_gradient_of_an_unused_output(materialize, expected):
    seen = []

    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        return x * 2, "label", x * 3

    def backward(ctx, first, label, second):
        seen.append((first if first is None else first.tolist(), label))
        return second * 3

    x = leaf([1.0, 2.0])
    _, label, second = function(forward, backward)(x)
    second.sum().backward()
    assert (label, seen, x.grad.tolist()) == ("label", [(expected, None)], [3, 3])


def test_marked_and_integer_outputs_are_not_differentiable():
    def forward(ctx, x):
        sign = x.sign()
        ctx.mark_non_differentiable(sign)
        return x.abs(), sign, x.argmax()

    x = leaf([-2.0])
    outputs = function(forward, lambda ctx, upstream, *others: -upstream)(x)
    assert [output.requires_grad for output in outputs] == [True, False, False]
    assert grad(outputs[0].sum(), x)[0].tolist() == [-1]


def test_an_input_that_is_returned_keeps_its_own_history():
    x = leaf([1.0])
    y = function(lambda ctx, x: x, lambda ctx, upstream: -upstream)(x)
    assert (y is x, x.is_leaf) == (False, True)
    assert grad((y * 3 + x).sum(), x)[0].tolist() == [-2]


def test_a_tensor_that_is_returned_twice_gets_both_gradients():
    x = leaf(1.0)
    first, second = function(lambda ctx, x: (x * 2,) * 2, lambda ctx, a, b: (a + b) * 2)(x)
    assert grad(first + second * 10, x)[0].item() == 22


def test_a_dirty_input_takes_the_new_history():
    x = leaf([1.0, 2.0, 3.0])
    y = x.clone()
    assert TripleInPlace.apply(y) is y
    TripleInPlace.apply(y[1:])
    assert (y.tolist(), grad(y.sum(), x)[0].tolist()) == ([3, 18, 27], [3, 9, 9])
    with pytest.raises(RuntimeError, match="leaf"):
        TripleInPlace.apply(x)


def test_mark_dirty_counts_as_a_write_even_through_numpy():
    def forward(ctx, x):
        x.detach().numpy()[...] = 0
        ctx.mark_dirty(x)
        return x

    y = leaf([1.0]).exp()
    with pytest.raises(RuntimeError):
        function(forward, lambda ctx, upstream: upstream)(y).sum().backward()


def test_a_dirty_input_must_be_returned():
    with pytest.raises(RuntimeError):
        function(lambda ctx, x: ctx.mark_dirty(x) or x * 2, lambda ctx, upstream: upstream)(leaf([1.0]).clone())


@pytest.mark.parametrize("forward", [lambda ctx, x: x.view(-1), lambda ctx, x: x], ids=["view", "input"])
def test_a_returned_view_cannot_be_changed_in_place(forward):
    """Rebuilding its history from the base would skip the custom backward."""
    apply = function(forward, lambda ctx, upstream: -upstream)
    with pytest.raises(RuntimeError):
        apply(leaf([1.0]).clone()).add_(1)
    with pytest.raises(RuntimeError):
        apply(leaf([1.0]).clone())[:].add_(1)
    base = leaf([1.0]).clone()
    view = apply(base)
    base.add_(1)
    with pytest.raises(RuntimeError):
        view.sum().backward()


def test_none_stands_for_no_gradient():
    x = leaf([1.0])
    apply = function(lambda ctx, x: x * 2, lambda ctx, upstream: None)
    apply(x.exp()).sum().backward()
    assert x.grad is None
    y = x * 3
    (apply(y) + y).sum().backward()
    assert x.grad.tolist() == [3]


def test_a_returned_gradient_is_converted_to_the_inputs_dtype():
    x = leaf([1.0])
    function(lambda ctx, x: x * 2, lambda ctx, upstream: upstream.double() * 2)(x).sum().backward()
    assert (x.grad.dtype, x.grad.tolist()) == (eagerly.float32, [2])


@pytest.mark.parametrize(
    ("backward", "error"),
    [
        (lambda ctx, g: g, RuntimeError),
        (lambda ctx, g: (g, None, g), RuntimeError),
        (lambda ctx, g: (g, g), RuntimeError),
        (lambda ctx, g: (eagerly.ones(3), None), RuntimeError),
        (lambda ctx, g: (1.0, None), RuntimeError),
        (lambda ctx, g: 1 / 0, ZeroDivisionError),
    ],
    ids=["too few", "too many", "for a number", "shape", "type", "raises"],
)
def test_a_faulty_backward_raises(backward, error):
    with pytest.raises(error):
        function(lambda ctx, x, n: x * n, backward)(leaf([1.0, 2.0]), 2).sum().backward()
    assert eagerly.is_grad_enabled()


def test_a_faulty_forward_raises_and_restores_the_mode():
    with pytest.raises(ZeroDivisionError):
        function(lambda ctx, x: 1 / 0, None)(leaf(1.0))
    with pytest.raises(TypeError):
        function(lambda ctx, x: ctx.save_for_backward(3) or x * 2, None)(leaf(1.0))
    assert eagerly.is_grad_enabled()


def test_backward_may_recompute_and_differentiate_its_forward():
    weight = leaf(3.0)

    def backward(ctx, upstream):
        x = ctx.saved_tensors[0].detach().requires_grad_()
        with eagerly.enable_grad():
            (x * x * weight).backward(upstream)
        return x.grad

    apply = function(lambda ctx, x: ctx.save_for_backward(x) or x * x * weight, backward)
    x = leaf(1.0)
    apply(apply(x)).backward()
    assert (x.grad.item(), weight.grad.item()) == (4 * 27, 3 * 9)
