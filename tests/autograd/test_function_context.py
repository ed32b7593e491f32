"""The ctx of an `autograd.Function`, which is also its node, and the ways in which `apply` takes arguments."""

import gc
import weakref

import pytest

import eagerly
from eagerly.autograd import Function, grad
from eagerly.autograd.function import FunctionCtx, once_differentiable


def leaf(values):
    return eagerly.tensor(values, requires_grad=True)


class Affine(Function):
    @staticmethod
    def forward(ctx, x, scale=2, shift=None):
        ctx.save_for_backward(x)
        ctx.scale, ctx.seen_in_forward = scale, (ctx.saved_tensors, len(ctx.next_functions))
        ctx.save_for_forward(x)
        return x * scale + (0 if shift is None else shift)

    @staticmethod
    def backward(ctx, upstream):
        return upstream * ctx.scale, None, upstream if len(ctx.needs_input_grad) == 3 else None


class Power(Function):
    @staticmethod
    def forward(x, exponent=2):
        return x**exponent

    @staticmethod
    def setup_context(ctx, inputs, output):
        x, ctx.exponent = inputs
        ctx.save_for_backward(x, output)

    @staticmethod
    def vjp(ctx, upstream):
        x, output = ctx.saved_tensors
        return upstream * ctx.exponent * output / x, None


class OpaqueSquare(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    @once_differentiable
    def backward(ctx, upstream):
        assert not eagerly.is_grad_enabled()
        return 2 * upstream * ctx.saved_tensors[0]


def test_the_ctx_is_the_node_and_bears_the_functions_name():
    x, shift = leaf(1.0), leaf(1.0)
    node = Affine.apply(x, 3, shift).grad_fn
    assert isinstance(node, FunctionCtx)
    assert (type(node).__name__, node.name(), node.scale) == ("AffineBackward", "AffineBackward", 3)
    assert [id(successor.variable) for successor, _ in node.next_functions] == [id(x), id(shift)]
    assert node.seen_in_forward == ((), 2)
    node.metadata["note"] = 1
    assert node.metadata == {"note": 1}


def test_a_subclass_has_a_node_of_its_own_name():
    class Inherited(Affine):
        pass

    assert type(Inherited.apply(leaf(1.0)).grad_fn).__name__ == "InheritedBackward"


def test_nodes_cannot_be_made_by_hand():
    for kind in (type(Affine.apply(leaf(1.0)).grad_fn), type((leaf(1.0) * 2).grad_fn)):
        with pytest.raises(TypeError):
            kind()
        with pytest.raises(TypeError):
            object.__new__(kind)


def test_saved_tensors_can_be_read_from_forwards_end_until_backward_frees_them():
    x = leaf(3.0)
    y = Power.apply(x)
    saved_input, saved_output = y.grad_fn.saved_tensors
    assert (saved_input is x, saved_output.item(), saved_output.grad_fn is y.grad_fn) == (True, 9, True)
    y.backward()
    with pytest.raises(RuntimeError, match="second time"):
        _ = y.grad_fn.saved_tensors


def test_a_backward_that_reads_no_saved_tensor_does_not_mind_writes():
    x = leaf(1.0)
    middle = x * 1
    y = Affine.apply(middle)
    middle.zero_()
    assert grad(y, x)[0].item() == 2


def test_needs_input_grad_ignores_the_grad_mode():
    class Probe(Function):
        @staticmethod
        def forward(ctx, *args):
            return ctx.needs_input_grad, ctx.next_functions

    with eagerly.no_grad():
        assert Probe.apply(leaf(1.0), 2, eagerly.ones(())) == ((True, False, False), ())


def test_keywords_become_positions():
    x, shift = leaf(1.0), leaf(5.0)
    y = Affine.apply(x, shift=shift, scale=3)
    assert (y.item(), [g.item() for g in grad(y, [x, shift])]) == (8, [3, 1])
    assert Affine.apply(x=x).grad_fn.needs_input_grad == (True,)
    for wrong in ({"shift": shift}, {"unknown": 1}, {"x": x}):
        with pytest.raises(TypeError):
            Affine.apply(x, **wrong)


def test_setup_context_sees_the_defaults_and_vjp_stands_for_backward():
    x = leaf(2.0)
    assert [grad(y, x)[0].item() for y in (Power.apply(x), Power.apply(x, 3), Power.apply(x, exponent=4))] == [
        4,
        12,
        32,
    ]
    assert Power.apply(x).grad_fn.needs_input_grad == (True, False)


def test_backward_and_vjp_together_are_refused():
    class Both(Power):
        @staticmethod
        def backward(ctx, upstream):
            return upstream, None

    with pytest.raises(RuntimeError, match="vjp"):
        Both.apply(leaf(1.0)).backward()


def test_gradients_may_come_as_one_list():
    class Boxed(Function):
        boxed_grads_call = True

        @staticmethod
        def forward(ctx, x):
            return x * 2, x * 3

        @staticmethod
        def backward(ctx, grads):
            return grads[0] * 2 + grads[1] * 3

    x = leaf(1.0)
    assert grad(sum(Boxed.apply(x)), x)[0].item() == 5


def test_an_output_has_its_position_for_a_slot():
    class Labelled(Function):
        @staticmethod
        def forward(ctx, x):
            return "label", x * 2

    assert Labelled.apply(leaf(1.0))[1].output_nr == 1


def test_a_once_differentiable_backward_refuses_a_second_derivative():
    x = leaf(3.0)
    assert grad(OpaqueSquare.apply(x), x)[0].item() == 6
    (first,) = grad(OpaqueSquare.apply(x) ** 2, x, create_graph=True)
    assert first.item() == 108
    with pytest.raises(RuntimeError, match="once_differentiable"):
        first.backward()


def test_once_differentiable_notices_a_dependence_through_saved_tensors():
    """PyTorch leaves this term out of the second derivative."""
    x = leaf(3.0)
    (first,) = grad(OpaqueSquare.apply(x) + x**3, x, create_graph=True)
    with pytest.raises(RuntimeError, match="once_differentiable"):
        grad(first, x)


def test_the_ctx_lives_exactly_as_long_as_the_graph():
    z = Affine.apply(leaf(1.0), 7).sin()
    reference = weakref.ref(z.grad_fn.next_functions[0][0])
    gc.collect()
    assert reference().scale == 7
    del z
    assert reference() is None
