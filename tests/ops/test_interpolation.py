"""`interpolate` in every mode."""

import numpy as np
import pytest
import scipy.ndimage
from arrays import assert_close, to_numpy, to_tensor
from finite_differences import check_gradients, check_second_gradients

import eagerly
from eagerly.nn import functional

ROW = [3.0, -1.0, 4.0, 1.0, -5.0, 9.0, 2.0]
# What PyTorch makes of that row.
RESIZED = [
    ("nearest", {"size": (1, 10)}, [3.0, 3.0, -1.0, 4.0, 4.0, 1.0, -5.0, -5.0, 9.0, 2.0]),
    ("nearest", {"scale_factor": (1, 0.8)}, [3.0, -1.0, 4.0, 1.0, 9.0]),
    ("nearest-exact", {"size": (1, 5)}, [3.0, 4.0, 1.0, -5.0, 2.0]),
    ("area", {"size": (1, 3)}, [2.0, 0.0, 2.0]),
    ("inter-area", {"size": (1, 3)}, [1.4286, 0.1429, 4.0]),
    ("inter-area", {"size": (1, 9)}, [3.0, 0.1429, 1.1429, 3.5714, 1.0, -4.1429, 3.0, 7.0, 2.0]),
    ("bilinear", {"scale_factor": (1, 1.25)}, [3.0, 0.2, 1.5, 3.1, 0.4, -4.4, 4.8, 5.5]),
    (
        "bilinear",
        {"scale_factor": (1, 1.25), "recompute_scale_factor": True},
        [3.0, -0.25, 2.4375, 2.3125, -1.625, -0.625, 7.6875, 2.0],
    ),
    ("bilinear", {"size": (1, 5), "align_corners": True}, [3.0, 1.5, 1.0, 2.0, 2.0]),
    ("bilinear", {"size": (1, 3), "antialias": True}, [1.5, 0.6471, 3.5]),
    ("bicubic", {"size": (1, 8)}, [3.1648, -0.8094, 2.6691, 3.3161, -3.0208, -1.2192, 9.1538, 1.7116]),
    ("bicubic", {"size": (1, 5), "align_corners": True}, [3.0, 1.4062, 1.0, 2.0938, 2.0]),
    ("bicubic", {"size": (1, 4), "antialias": True}, [1.2678, 2.101, -0.7329, 5.0577]),
    ("lanczos", {"size": (1, 4), "antialias": True}, [1.3005, 1.8188, -0.5101, 5.1059]),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("mode", "options", "expected"), RESIZED)
def test_each_mode_resizes_rows_and_columns_as_pytorch_does(mode, options, expected, dtype, kernels):
    row = to_tensor([[[ROW]]], dtype)
    assert_close(to_numpy(functional.interpolate(row, mode=mode, **options)), [[[expected]]], 0, 1e-4)
    turned = {name: value[::-1] if isinstance(value, tuple) else value for name, value in options.items()}
    column = functional.interpolate(row.transpose(2, 3), mode=mode, **turned)
    assert_close(to_numpy(column.transpose(2, 3)), [[[expected]]], 0, 1e-4)


@pytest.mark.parametrize(("mode", "options"), [case[:2] for case in RESIZED])
def test_gradients_match_finite_differences(mode, options, kernels):
    def resized(inputs):
        return [functional.interpolate(inputs[0], mode=mode, **options)]

    images = [np.random.default_rng(0).normal(size=(1, 2, 2, 7))]
    check_gradients(resized, images)
    check_second_gradients(resized, images)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize(("mode", "size"), [("linear", (9,)), ("bilinear", (3, 11)), ("trilinear", (6, 2, 7))])
def test_linear_modes_match_scipy(mode, size, align_corners, kernels):
    x = np.random.default_rng(0).normal(size=(2, 3, *(4, 5, 3)[: len(size)]))
    factors = np.divide((2, 3, *size), x.shape)
    expected = scipy.ndimage.zoom(x, factors, order=1, mode="nearest", grid_mode=not align_corners)
    actual = functional.interpolate(eagerly.from_numpy(x), size, mode=mode, align_corners=align_corners)
    assert_close(to_numpy(actual), expected, 1e-12, 1e-12)


def test_sixteen_bit_floats_are_rounded_once(kernels):
    x = to_tensor(np.random.default_rng(0).normal(size=(1, 2, 4, 4)), "bfloat16")
    exact = functional.interpolate(x.float(), scale_factor=2, mode="bilinear")
    assert eagerly.equal(functional.interpolate(x, scale_factor=2, mode="bilinear"), exact.bfloat16())


def test_bytes_are_rounded_and_clipped():
    edge = eagerly.tensor([[[[0, 0, 255, 255]]]], dtype=eagerly.uint8)
    assert functional.interpolate(edge, (1, 8), mode="bilinear").flatten().tolist() == [0, 0, 0, 64, 191, 255, 255, 255]
    assert functional.interpolate(edge, (1, 8), mode="bicubic").flatten().tolist() == [0, 0, 0, 58, 197, 255, 255, 255]


def test_nearest_copies_special_values(kernels):
    values = np.array([[[np.inf, np.nan, -np.inf, 1.0]]])
    assert_close(to_numpy(functional.interpolate(eagerly.from_numpy(values), scale_factor=2)), values.repeat(2, -1))


def test_an_empty_batch_and_the_meta_device_keep_their_shapes():
    assert functional.interpolate(eagerly.ones(0, 2, 3), 5).shape == (0, 2, 5)
    assert functional.interpolate(eagerly.ones(1, 2, 3, 3, device="meta"), 5, mode="bicubic").shape == (1, 2, 5, 5)


def test_the_older_names_warn():
    x = eagerly.tensor([[[[0.0, 3.0]]]])
    with pytest.warns(UserWarning, match="deprecated"):
        assert functional.upsample(x, (1, 4), mode="bilinear").flatten().tolist() == [0, 0.75, 2.25, 3]
    with pytest.warns(UserWarning, match="deprecated"):
        assert functional.upsample_nearest(x, (1, 4)).flatten().tolist() == [0, 0, 3, 3]
    with pytest.warns(UserWarning, match="deprecated"):
        assert functional.upsample_bilinear(x, (1, 3)).flatten().tolist() == [0, 1.5, 3]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, ValueError),
        ({"size": 2, "scale_factor": 2}, ValueError),
        ({"size": (2, 2, 2)}, ValueError),
        ({"size": 2, "align_corners": False}, ValueError),
        ({"size": 2, "antialias": True}, ValueError),
        ({"size": 2, "recompute_scale_factor": True}, ValueError),
        ({"size": 2, "mode": "lanczos"}, ValueError),
        ({"size": 2, "mode": "linear"}, NotImplementedError),
        ({"size": 2, "mode": "smooth"}, NotImplementedError),
        ({"size": 2.5}, TypeError),
        ({"size": 2**40}, RuntimeError),
        ({"scale_factor": 0.1}, RuntimeError),
    ],
)
def test_bad_options_raise(options, error):
    with pytest.raises(error):
        functional.interpolate(eagerly.ones(1, 1, 3, 3), **options)


@pytest.mark.parametrize(
    "spans", [[0, 1, 2, 2], [1, 1, 0, 1], [0, 2, 0, 1], [-1, 1, 0, 1], [0, 3, 1, 2], [0, 0, 0, 1], [0, 1]]
)
def test_the_hidden_ops_check_their_spans(spans):
    weights = eagerly.ones(2, 2)
    with pytest.raises(RuntimeError, match="span"):
        eagerly._C_ops._resample(eagerly.ones(3), weights, [2], spans)
    with pytest.raises(RuntimeError, match="span"):
        eagerly._C_ops._resample_backward(eagerly.ones(2), weights, [3], [2], spans)


def test_the_hidden_op_refuses_options_that_its_mode_lacks():
    with pytest.raises(RuntimeError, match="does not take"):
        eagerly._C_ops._interpolate(eagerly.ones(1, 1, 3), [2], "nearest", antialias=True)
