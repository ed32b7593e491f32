"""The dropout functions. The mask itself is checked by the samples of `_dropout`."""

import math

import pytest

import eagerly
from eagerly.nn import functional

# Each function, with the shape of an input and how many of its leading dimensions get draws of their own.
KINDS = [
    (functional.dropout, (40, 50), 2),
    (functional.dropout1d, (40, 50, 3), 2),
    (functional.dropout1d, (2000, 3), 1),
    (functional.dropout2d, (40, 50, 2, 2), 2),
    (functional.dropout3d, (40, 50, 2, 1, 2), 2),
    (functional.dropout3d, (2000, 2, 1, 2), 1),
    (functional.alpha_dropout, (40, 50), 2),
    (functional.feature_alpha_dropout, (40, 50, 3), 2),
]
each_kind = pytest.mark.parametrize(("function", "shape", "drawn"), KINDS)


@each_kind
def test_a_share_p_of_the_elements_or_channels_gets_no_gradient(function, shape, drawn):
    eagerly.manual_seed(0)
    x = eagerly.ones(shape, dtype=eagerly.float64, requires_grad=True)
    result = function(x, 0.25, True)
    result.sum().backward()
    grads = x.grad.view(math.prod(shape[:drawn]), -1)
    assert (grads == grads[:, :1]).all()
    assert (grads == 0).double().mean().item() == pytest.approx(0.25, abs=4 * math.sqrt(0.25 * 0.75 / 2000))
    if "alpha" not in function.__name__:
        assert set(result.flatten().tolist()) == {0, 1 / 0.75}
        assert eagerly.equal(x.grad, result)


@each_kind
def test_in_place_gives_the_same_result_and_gradient(function, shape, drawn):
    outcomes = []
    for inplace in (False, True):
        eagerly.manual_seed(1)
        leaf = eagerly.randn(shape, requires_grad=True)
        x = leaf.clone()
        result = function(x, 0.5, True, inplace)
        assert (result is x) == inplace
        outcomes.append((result, *eagerly.autograd.grad(result.square().sum(), leaf)))
    assert all(eagerly.equal(*pair) for pair in zip(*outcomes, strict=True))


@each_kind
@pytest.mark.parametrize("inplace", [False, True])
def test_nothing_is_done_outside_training_or_if_p_is_zero(function, shape, drawn, inplace):
    x = eagerly.ones(shape, requires_grad=True)
    state = eagerly.get_rng_state()
    assert function(x, 0.5, False, inplace) is x
    assert function(x, 0, True, inplace) is x
    assert x._version == 0 and eagerly.equal(state, eagerly.get_rng_state())


@each_kind
def test_everything_goes_if_p_is_one_and_a_larger_p_raises(function, shape, drawn):
    assert not function(eagerly.ones(shape), 1.0, True).any()
    for p in (-0.1, 1.1, math.nan):
        with pytest.raises(ValueError, match="between 0 and 1"):
            function(eagerly.ones(shape), p, False)


def test_a_seed_gives_one_mask_in_every_dtype_and_each_call_a_new_one(kernels):
    masks = []
    for dtype in (eagerly.float64, eagerly.bfloat16):
        eagerly.manual_seed(2)
        masks += [eagerly.dropout(eagerly.ones(99, dtype=dtype), 0.5, True) != 0 for _ in range(2)]
    assert [eagerly.equal(masks[0], mask) for mask in masks] == [True, False, True, False]


def test_alpha_dropout_keeps_the_mean_and_the_variance():
    eagerly.manual_seed(3)
    for result in (
        eagerly.alpha_dropout(eagerly.randn(100_000), 0.3, True),
        eagerly.feature_alpha_dropout(eagerly.randn(250, 400), 0.3, True),
    ):
        assert (result.mean().item(), result.var().item()) == pytest.approx((0, 1), abs=0.02)


def test_the_result_keeps_the_inputs_order_in_memory():
    x = (eagerly.arange(24.0) + 1).view(2, 3, 4).permute(2, 0, 1)
    result = functional.dropout(x, 0.5)
    assert result.stride() == x.stride()
    assert ((result == 0) | (result == 2 * x)).all()


def test_wrong_ranks_and_dtypes():
    with pytest.raises(RuntimeError, match="2D or 3D"):
        functional.dropout1d(eagerly.ones(3))
    with pytest.raises(RuntimeError, match="at least 2 dimensions"):
        eagerly.feature_dropout(eagerly.ones(3), 0.5, True)
    for function in (functional.dropout2d, functional.dropout3d):
        with pytest.warns(UserWarning, match="3D input"):
            function(eagerly.ones(2, 2, 2))
    for function in (functional.dropout, functional.dropout1d, functional.alpha_dropout):
        with pytest.raises(RuntimeError, match="floating point"):
            function(eagerly.ones(2, 2, dtype=eagerly.int64), 0.5, True)
