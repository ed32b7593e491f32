"""Clipping and `GradScaler`: their guards. tests/with_torch compares their numbers with PyTorch's."""

import copy
import math

import pytest

import eagerly
from eagerly.nn.utils.clip_grad import clip_grad_norm_, clip_grad_value_


def with_gradient(*values, dtype=eagerly.float32):
    param = eagerly.zeros(len(values), dtype=dtype, requires_grad=True)
    param.grad = eagerly.tensor(values, dtype=dtype)
    return param


def test_gradients_of_several_dtypes_are_clipped_together():
    params = [with_gradient(3.0, dtype=eagerly.bfloat16), with_gradient(4.0, dtype=eagerly.float64), with_gradient()]
    assert clip_grad_norm_(params, 2.5).item() == 5
    assert [param.grad.item() for param in params[:2]] == pytest.approx([1.5, 2.0])


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda p: clip_grad_norm_(p, 1, error_if_nonfinite=True), RuntimeError, "non-finite"),
        (lambda p: clip_grad_norm_(p, -1), ValueError, "max_norm"),
        (lambda p: clip_grad_value_(p, math.nan), ValueError, "clip_value"),
    ],
)
def test_refused_clipping_changes_nothing(call, error, cause):
    param = with_gradient(3.0, math.inf)
    with pytest.raises(error, match=cause):
        call(param)
    assert param.grad.tolist() == [3, math.inf] and eagerly.is_grad_enabled()


def test_a_used_up_generator_gets_a_warning():
    with pytest.warns(UserWarning, match="generator"):
        assert clip_grad_norm_((param for param in ()), 1).item() == 0


def test_a_scaler_for_an_absent_cuda_only_passes_things_on():
    with pytest.warns(UserWarning, match="CUDA"):
        scaler = eagerly.amp.GradScaler("cuda")
    param = with_gradient(1.0)
    assert scaler.scale(param) is param
    scaler.step(eagerly.optim.SGD([param], lr=0.5))
    scaler.update()
    assert (param.item(), scaler.is_enabled(), scaler.get_scale(), scaler.state_dict()) == (-0.5, False, 1, {})


def test_scaling_keeps_containers_and_does_not_overflow_a_float16_loss():
    one = eagerly.ones((), dtype=eagerly.float16)
    assert eagerly.amp.GradScaler("cpu").scale([one, (one,)]) == [65536, (65536,)]


def test_a_scaler_resumes_exactly(tmp_path):
    def advance(scaler, gradient):
        scaler.scale(eagerly.ones(()))
        param = with_gradient(gradient)
        scaler.step(eagerly.optim.SGD([param]))
        scaler.update()
        return param.item(), scaler.get_scale()

    first, second = eagerly.amp.GradScaler("cpu", 10.1, 1.3, 0.7, 2), eagerly.amp.GradScaler("cpu")
    advance(first, 1.0)
    eagerly.save(first.state_dict(), tmp_path / "scaler")
    second.load_state_dict(eagerly.load(tmp_path / "scaler"))
    third = copy.deepcopy(first)
    for gradient in 1.0, math.nan, 1.0, 1.0:
        assert advance(first, gradient) == advance(second, gradient) == advance(third, gradient)


@pytest.mark.parametrize(
    ("source", "error", "cause"),
    [
        ("GradScaler('cpu').step(o)", AssertionError, "no loss"),
        ("GradScaler('cpu', growth_factor=1)", AssertionError, "growth_factor"),
        ("s.update()", AssertionError, "must follow"),
        ("s.unscale_(o), s.unscale_(o)", RuntimeError, "unscale_.. has already"),
        ("s.step(o), s.unscale_(o)", RuntimeError, "step.. has already"),
        ("s.step(o), s.step(o)", RuntimeError, "step.. has already"),
        ("s.step(o), copy.copy(s)", AssertionError, "between iterations"),
        ("s.step(o, closure=print)", RuntimeError, "closure"),
        ("o.zero_grad(), s.step(o)", AssertionError, "has a gradient"),
        ("s.step(eagerly.optim.SGD([with_gradient(1.0, dtype=eagerly.half)]))", ValueError, "float16"),
        ("s.scale(3)", ValueError, "int"),
        ("s.load_state_dict({})", RuntimeError, "empty"),
    ],
)
def test_a_scaler_names_each_misuse(source, error, cause):
    scaler = eagerly.amp.GradScaler("cpu")
    scaler.scale(eagerly.ones(()))
    names = {"s": scaler, "o": eagerly.optim.SGD([with_gradient(1.0)]), "GradScaler": type(scaler), "copy": copy}
    with pytest.raises(error, match=cause):
        eval(source, globals() | names)
