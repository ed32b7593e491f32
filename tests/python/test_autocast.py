"""Autocast's regions, and how they meet backward, threads and checkpoints."""

import threading

import pytest

import eagerly
from eagerly import amp, autocast, bfloat16, float16, float32, float64
from eagerly.utils.checkpoint import checkpoint


def product_dtype(dtype=float32):
    return (eagerly.ones(2, 2, dtype=dtype) @ eagerly.ones(2, 2, dtype=dtype)).dtype


def test_regions_nest_and_restore_even_after_an_error():
    with autocast("cpu"):
        assert product_dtype() == bfloat16
        with pytest.raises(KeyError), autocast("cpu", float16):
            assert (product_dtype(), eagerly.get_autocast_dtype("cpu")) == (float16, float16)
            raise KeyError
        with autocast("cpu", enabled=False):
            assert (product_dtype(), eagerly.is_autocast_enabled("cpu")) == (float32, False)
        assert (product_dtype(), eagerly.is_autocast_enabled("cpu")) == (bfloat16, True)
    assert (product_dtype(), eagerly.is_autocast_enabled("cpu")) == (float32, False)


def test_a_decorated_function_may_recurse():
    @autocast("cpu")
    def dtypes(depth):
        return [*(dtypes(depth - 1) if depth else ()), product_dtype()]

    assert [*dtypes(1), product_dtype()] == [bfloat16, bfloat16, float32]


def test_what_fixes_its_own_precision_is_left_alone():
    a = eagerly.ones(2, 2)
    with autocast("cpu"):
        assert [product_dtype(float64), product_dtype(eagerly.int64)] == [float64, eagerly.int64]
        assert eagerly.mm(a * 257, a, out=eagerly.empty(2, 2)).tolist() == [[514, 514]] * 2  # bfloat16 would give 512
        assert a.clone().addmm_(a * 257, a).tolist() == [[515, 515]] * 2
        assert eagerly.prod(a.bfloat16(), dtype=bfloat16).dtype == bfloat16
        assert (a.to("meta") @ a.to("meta")).dtype == float32


def test_other_threads_are_not_affected():
    seen = []
    with autocast("cpu"):
        thread = threading.Thread(target=lambda: seen.append(product_dtype()))
        thread.start()
        thread.join()
    assert seen == [float32]


def test_backward_within_a_region_keeps_the_precision_of_forward():
    w = eagerly.ones(1, 1, requires_grad=True)
    y = w @ eagerly.tensor([[257.0]])
    with autocast("cpu"):
        y.sum().backward()
        assert product_dtype() == bfloat16
    assert w.grad.item() == 257


def test_a_weight_that_changes_within_a_region_is_converted_anew():
    w = eagerly.ones(1, 1, requires_grad=True)
    with autocast("cpu"):
        first = (w @ w).item()
        w.data.add_(2)
        assert (first, (w @ w).item()) == (1, 9)


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_a_checkpoint_is_recomputed_in_its_own_precision(use_reentrant):
    def gradient(wrap):
        w = eagerly.linspace(0.1, 0.9, 9).view(3, 3).requires_grad_()
        with autocast("cpu"):
            y = wrap(lambda x: (x @ x).tanh() @ x, w)
        y.float().sum().backward()
        return w.grad.tolist()

    assert gradient(lambda f, x: checkpoint(f, x, use_reentrant=use_reentrant)) == gradient(lambda f, x: f(x))


@pytest.mark.parametrize(("cast_inputs", "expected"), [(None, bfloat16), (float32, float32)])
def test_a_custom_function_can_follow_or_leave_autocast(cast_inputs, expected):
    seen = []

    class Square(eagerly.autograd.Function):
        @staticmethod
        @amp.custom_fwd(device_type="cpu", cast_inputs=cast_inputs)
        def forward(ctx, x):
            seen.extend([x.dtype, product_dtype()])
            return x @ x

        @staticmethod
        @amp.custom_bwd(device_type="cpu")
        def backward(ctx, grad):
            seen.append(product_dtype())
            return grad

    with autocast("cpu"):
        y = Square.apply(eagerly.ones(2, 2, dtype=bfloat16, requires_grad=True))
    y.sum().backward()
    assert seen == [expected] * 3


@pytest.mark.parametrize(("arguments", "words"), [(("cuda",), "no 'cuda' device"), (("cpu", float32), "bfloat16 or")])
def test_what_cannot_be_done_warns_and_changes_nothing(arguments, words):
    with pytest.warns(UserWarning, match=words), autocast(*arguments):
        assert product_dtype() == float32


@pytest.mark.parametrize(
    ("arguments", "error"),
    [(("cpu:0",), RuntimeError), (("meta",), RuntimeError), ((0,), ValueError), (("cpu", "bfloat16"), TypeError)],
)
def test_bad_arguments_are_named(arguments, error):
    with pytest.raises(error, match="autocast"):
        autocast(*arguments)
