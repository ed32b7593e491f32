"""What samples cannot show of the normalisation layers: running statistics, layouts, mixed dtypes and errors."""

import numpy as np
import pytest
from arrays import assert_close, to_numpy, to_tensor
from finite_differences import check_gradients, check_second_gradients
from references import normalization

import eagerly
from eagerly import _C_ops
from eagerly.nn import functional

VALUES = np.random.default_rng(0).uniform(-2, 2, (4, 3, 2, 5))
CLOSE = (1e-12, 1e-12)


def double(values):
    return to_tensor(values, "float64")


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def test_layer_norm_survives_a_large_mean(kernels):
    assert functional.layer_norm(eagerly.tensor([9999.0, 10001.0]), (2,), eps=0.0).tolist() == [-1, 1]


@pytest.mark.parametrize(("dtype", "epsilon"), [("bfloat16", 2.0**-23), ("float32", 2.0**-23), ("float64", 2.0**-52)])
def test_rms_norm_adds_the_epsilon_of_the_dtype_that_it_computes_in(dtype, epsilon):
    x = to_tensor([2.0**-26], dtype)
    assert functional.rms_norm(x, (1,)).item() == pytest.approx(2.0**-26 / np.sqrt(2.0**-52 + epsilon), rel=2.0**-7)


def test_rms_norm_keeps_the_inputs_dtype_whatever_the_weights():
    weight = double([2, 3]).requires_grad_()
    result = functional.rms_norm(eagerly.tensor([4.0, -4.0]), (2,), weight, 0.0)
    result.sum().backward()
    assert (result.dtype, result.tolist(), weight.grad.tolist()) == (eagerly.float32, [2, -3], [1, -1])


@pytest.mark.parametrize("layout", [eagerly.clone, channels_last])
def test_batch_norm_moves_the_running_statistics_only_in_training(kernels, layout):
    mean, variance = double([1, 2, 3]), double([4, 5, 6])
    x = layout(double(VALUES)).requires_grad_()
    functional.batch_norm(x, mean, variance, momentum=0.25)
    assert (mean.tolist(), variance.tolist(), mean._version) == ([1, 2, 3], [4, 5, 6], 0)
    functional.batch_norm(x, mean, variance, training=True, momentum=0.25)
    assert_close(to_numpy(mean), 0.75 * np.array([1, 2, 3]) + 0.25 * VALUES.mean((0, 2, 3)), *CLOSE)
    assert_close(to_numpy(variance), 0.75 * np.array([4, 5, 6]) + 0.25 * VALUES.var((0, 2, 3), ddof=1), *CLOSE)
    assert not mean.requires_grad and not variance.requires_grad


def test_instance_norm_moves_the_running_statistics_toward_the_samples_average(kernels):
    mean, variance = double([0, 0, 0]), double([1, 1, 1])
    functional.instance_norm(double(VALUES), mean, variance, momentum=0.5)
    assert_close(to_numpy(mean), VALUES.mean((0, 2, 3)) / 2, *CLOSE)
    assert_close(to_numpy(variance), (1 + VALUES.var((2, 3), ddof=1).mean(0)) / 2, *CLOSE)


def test_an_empty_batch_leaves_the_running_statistics_alone():
    mean, variance = eagerly.zeros(3), eagerly.ones(3)
    functional.batch_norm(eagerly.ones(0, 3, 2), mean, variance, training=True)
    functional.instance_norm(eagerly.ones(0, 3, 2), mean, variance)
    assert (mean.tolist(), variance.tolist()) == ([0, 0, 0], [1, 1, 1])


def test_a_gradient_in_evaluation_uses_the_statistics_of_its_own_call(kernels):
    x, mean, variance = double(VALUES).requires_grad_(), double([0, 0, 0]), double([4, 4, 4])
    result = functional.batch_norm(x, mean, variance, eps=0.0)
    functional.batch_norm(x, mean, variance, training=True)
    result.sum().backward()
    assert (x.grad == 0.5).all()


@pytest.mark.parametrize("shape", [(2, 4, 3, 2), (2, 4, 2, 3, 2)])
def test_channels_last_input_gives_a_channels_last_result_that_is_no_view(kernels, shape):
    values = np.random.default_rng(1).uniform(-2, 2, shape)
    for function in (lambda x: functional.batch_norm(x, None, None, training=True), lambda x: eagerly.group_norm(x, 2)):
        x = channels_last(double(values)).requires_grad_()
        result = function(x)
        assert result.stride() == x.stride()
        assert_close(to_numpy(result), to_numpy(function(double(values))), *CLOSE)
        assert result.relu_().grad_fn.name() == "ReluBackward0"
        check_second_gradients(lambda inputs, f=function: [f(channels_last(inputs[0])).relu_()], [values])


def test_16_bit_input_keeps_float32_statistics_and_gradients(kernels):
    x = to_tensor(VALUES, "bfloat16")
    mean, variance, weight = eagerly.zeros(3), eagerly.ones(3), eagerly.ones(3, requires_grad=True)
    result = functional.batch_norm(x, mean, variance, weight, training=True, momentum=1.0)
    result.sum().backward()
    assert (result.dtype, weight.grad.dtype) == (eagerly.bfloat16, eagerly.float32)
    assert_close(to_numpy(mean), to_numpy(x).mean((0, 2, 3)), 1e-6, 1e-6)


def test_native_layer_norm_returns_statistics_without_history(kernels):
    result, mean, rstd = eagerly.native_layer_norm(double(VALUES).requires_grad_(), (2, 5), None, None, 0.5)
    assert_close(to_numpy(result), normalization.layer_norm(VALUES, (2, 5), None, None, 0.5), *CLOSE)
    assert_close(to_numpy(mean), VALUES.mean((2, 3), keepdims=True), *CLOSE)
    assert_close(to_numpy(rstd), (VALUES.var((2, 3), keepdims=True) + 0.5) ** -0.5, *CLOSE)
    assert (result.requires_grad, mean.requires_grad, rstd.requires_grad) == (True, False, False)


def test_native_batch_norm_returns_statistics_only_in_training(kernels):
    x, running = double(VALUES), (double([0, 0, 0]), double([1, 1, 1]))
    _, mean, rstd = eagerly.native_batch_norm(x, None, None, *running, True, 0.1, 0.5)
    assert_close(to_numpy(mean), VALUES.mean((0, 2, 3)), *CLOSE)
    assert_close(to_numpy(rstd), (VALUES.var((0, 2, 3)) + 0.5) ** -0.5, *CLOSE)
    assert [y.shape for y in eagerly.native_batch_norm(x, None, None, *running, False, 0.1, 0.5)[1:]] == [(0,), (0,)]


@pytest.mark.parametrize("size", [1, 2, 3, 8])
def test_local_response_norm(size):
    squares = np.pad(VALUES**2, [(0, 0), (size // 2, (size - 1) // 2), (0, 0), (0, 0)])
    means = np.lib.stride_tricks.sliding_window_view(squares, size, 1).mean(-1)
    result = functional.local_response_norm(double(VALUES), size, 0.3, 0.6, 1.5)
    assert_close(to_numpy(result), VALUES / (1.5 + 0.3 * means) ** 0.6, *CLOSE)
    for check in (check_gradients, check_second_gradients):
        check(lambda inputs: [functional.local_response_norm(inputs[0], size, 0.3)], [VALUES])


def test_local_response_norm_of_integers_rounds_the_mean_square_down():
    result = functional.local_response_norm(eagerly.tensor([[[1], [2], [3]]]), 2, 1.0, 1.0)
    assert result.flatten().tolist() == pytest.approx([1 / (1 + 0), 2 / (1 + 2), 3 / (1 + 6)])


@pytest.mark.parametrize(
    ("error", "cause", "call"),
    [
        (RuntimeError, "at least 1-dimensional", lambda x, v: functional.layer_norm(x, ())),
        (RuntimeError, "Given normalized_shape", lambda x, v: functional.layer_norm(x, (3,))),
        (RuntimeError, "Given normalized_shape", lambda x, v: functional.layer_norm(v, (1, 3))),
        (ValueError, "Given normalized_shape", lambda x, v: functional.rms_norm(v, (1, 3))),
        (RuntimeError, "Expected bias", lambda x, v: functional.layer_norm(x, (4,), None, v)),
        (RuntimeError, "mixed dtypes", lambda x, v: functional.layer_norm(v, (3,), v.double())),
        (RuntimeError, "evaluation mode", lambda x, v: functional.batch_norm(x, None, None)),
        (ValueError, "both be None", lambda x, v: functional.batch_norm(x, v, None, training=True)),
        (RuntimeError, "should contain 3", lambda x, v: functional.batch_norm(x, v, v[:2], training=True)),
        (RuntimeError, "should contain 3", lambda x, v: functional.batch_norm(x, v, v, v[:2])),
        (RuntimeError, "cannot require grad", lambda x, v: functional.batch_norm(x, v.requires_grad_(), v)),
        (ValueError, "more than 1 value", lambda x, v: functional.batch_norm(v[None], None, None, training=True)),
        (ValueError, "eps must be", lambda x, v: functional.batch_norm(x, v, v, training=True, eps=0.0)),
        (RuntimeError, "samples and channels", lambda x, v: functional.batch_norm(v, v, v)),
        (ValueError, "more than 1 spatial", lambda x, v: functional.instance_norm(x[..., :1])),
        (RuntimeError, "divisible", lambda x, v: functional.group_norm(x, 2)),
        (RuntimeError, "greater than 0", lambda x, v: functional.group_norm(x, 0)),
        (ValueError, "more than 1 value", lambda x, v: functional.group_norm(v[None], 3)),
        (RuntimeError, "do not describe", lambda x, v: eagerly.native_group_norm(x, None, None, 2, 3, 5, 1, 0.1)),
        (ValueError, "3D or higher", lambda x, v: functional.local_response_norm(x[0], 2)),
        (RuntimeError, "must be positive", lambda x, v: functional.local_response_norm(x, 0)),
        (RuntimeError, "result of shape", lambda x, v: _C_ops._layer_norm_backward(x, x, 4, None, None, v, v, 0, True)),
        (
            RuntimeError,
            "result of shape",
            lambda x, v: _C_ops._channel_norm_backward(x[1:], x, None, None, v, v, None, True, False, 0.1),
        ),
    ],
)
def test_bad_arguments_raise(error, cause, call):
    with pytest.raises(error, match=cause):
        call(eagerly.ones(2, 3, 4), eagerly.ones(3))
