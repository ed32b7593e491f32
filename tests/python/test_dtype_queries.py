"""`finfo`, `iinfo`, promotion, memory formats, and the kinds of tensor that are out of scope."""

import copy
import pickle

import numpy as np
import pytest

import eagerly


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_finfo_agrees_with_numpy(name):
    ours, theirs = eagerly.finfo(getattr(eagerly, name)), np.finfo(name)
    for field in ("bits", "eps", "max", "min", "tiny", "smallest_normal"):
        assert getattr(ours, field) == float(getattr(theirs, field))
    assert (ours.dtype, ours.resolution) == (name, pytest.approx(10.0**-theirs.precision, rel=1e-15))


def test_finfo_of_bfloat16_is_that_of_the_top_half_of_float32():
    largest, after_one, smallest = np.array([0x7F7F_0000, 0x3F81_0000, 0x0080_0000], np.uint32).view(np.float32)
    info = eagerly.finfo(eagerly.bfloat16)
    assert (info.max, info.eps, info.tiny, info.resolution, info.bits) == (largest, after_one - 1, smallest, 0.01, 16)


@pytest.mark.parametrize("name", ["uint8", "int8", "int16", "int32", "int64"])
def test_iinfo_agrees_with_numpy(name):
    ours, theirs = eagerly.iinfo(getattr(eagerly, name)), np.iinfo(name)
    assert (ours.bits, ours.min, ours.max, ours.dtype) == (theirs.bits, theirs.min, theirs.max, name)


def test_limits_have_defaults_compare_and_print():
    assert eagerly.finfo() == eagerly.finfo(eagerly.float32) != eagerly.finfo(float)
    assert repr(eagerly.iinfo(eagerly.int8)) == "iinfo(min=-128, max=127, dtype=int8)"


@pytest.mark.parametrize(
    ("limits", "dtype"),
    [(eagerly.finfo, eagerly.int8), (eagerly.iinfo, eagerly.half), (eagerly.iinfo, eagerly.bool), (eagerly.finfo, "f")],
)
def test_limits_refuse_the_other_kind(limits, dtype):
    with pytest.raises(TypeError):
        limits(dtype)


def test_can_cast_says_what_an_in_place_op_accepts():
    kinds = [eagerly.bool, eagerly.int64, eagerly.float16]
    table = [[eagerly.can_cast(source, target) for target in kinds] for source in kinds]
    assert table == [[True, True, True], [False, True, True], [False, False, True]]


def test_result_type_ranks_vectors_above_scalar_tensors_above_numbers():
    ints, halves = eagerly.ones(2, dtype=eagerly.int32), eagerly.ones(3, dtype=eagerly.half)
    for left, right, expected in [
        (ints, 1.0, eagerly.float32),
        (ints, 2**70, eagerly.int32),
        (ints, halves, eagerly.half),
        (ints, eagerly.tensor(1), eagerly.int32),
        (ints, halves[0].double(), eagerly.float64),
        (halves, halves[0].double(), eagerly.half),
        (ints[0], 1, eagerly.int32),
        (1, 2.0, eagerly.float32),
        (True, True, eagerly.bool),
    ]:
        assert eagerly.result_type(left, right) is eagerly.result_type(right, left) is expected


@pytest.mark.parametrize("name", ["strided", "channels_last", "preserve_format", "sparse_coo", "complex64", "half"])
def test_a_constant_prints_its_name_and_is_its_own_copy(name):
    constant = getattr(eagerly, name)
    assert repr(constant) == str(constant) == f"eagerly.{name}".replace("half", "float16")
    assert pickle.loads(pickle.dumps(constant)) is copy.deepcopy(constant) is constant


@pytest.mark.parametrize(
    ("name", "shape", "strides"),
    [("channels_last", (2, 3, 4, 5), (60, 1, 15, 3)), ("channels_last_3d", (2, 3, 4, 5, 2), (120, 1, 30, 6, 3))],
)
def test_conversions_take_a_memory_format(name, shape, strides):
    memory_format, x = getattr(eagerly, name), eagerly.randn(shape)
    moved = x.to(memory_format=memory_format)
    assert moved.stride() == x.double(memory_format=memory_format).stride() == strides and moved.equal(x)
    assert moved.is_contiguous(memory_format=memory_format) and not moved.is_contiguous()
    assert not x.is_contiguous(memory_format=memory_format) and not x[0].is_contiguous(memory_format=memory_format)
    assert not moved[:, :2].is_contiguous(memory_format=memory_format)
    assert moved.to(memory_format=memory_format) is moved.float(memory_format=eagerly.preserve_format) is moved
    assert moved.to(eagerly.half).stride() == moved.to(copy=True).stride() == strides
    assert moved.cpu(memory_format=eagerly.contiguous_format).stride() == x.stride()


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: x.to(memory_format=eagerly.channels_last), RuntimeError),
        (lambda x: x.to(memory_format=1), TypeError),
        (lambda x: x.float(memory_format="sideways"), TypeError),
        (lambda x: x.is_contiguous(memory_format="sideways"), TypeError),
        (lambda x: x.is_contiguous(eagerly.channels_last), TypeError),
    ],
)
def test_a_memory_format_that_does_not_apply_raises(call, error):
    with pytest.raises(error):
        call(eagerly.ones(2))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: eagerly.zeros(1, dtype=eagerly.complex64),
        lambda x: eagerly.zeros(1, dtype=complex),
        lambda x: eagerly.zeros(1, layout=eagerly.sparse_coo),
        lambda x: eagerly.tensor([1, 1j]),
        lambda x: eagerly.tensor(np.ones(1, np.complex64)),
        lambda x: eagerly.from_numpy(np.ones(1, np.complex128)),
        lambda x: eagerly.finfo(eagerly.cdouble),
        lambda x: x * 1j,
        lambda x: x + np.complex64(1),
        lambda x: x.fill_(1j),
        lambda x: x.to(eagerly.cfloat),
        lambda x: x.type(eagerly.qint8),
        lambda x: x.cfloat(),
        lambda x: x.to_sparse(),
        lambda x: eagerly.complex(x, x),
        lambda x: eagerly.polar(x, x),
        lambda x: eagerly.view_as_complex(x),
        lambda x: eagerly.fft.rfft(x),
        lambda x: eagerly.sparse.mm(x, x),
        lambda x: eagerly.sparse_coo_tensor([[0]], [1.0]),
        lambda x: eagerly.quantize_per_tensor(x, 0.1, 0, eagerly.quint8),
    ],
)
def test_what_is_out_of_scope_says_so(call):
    with pytest.raises(NotImplementedError, match="out of scope"):
        call(eagerly.ones(2))


def test_a_dtype_that_is_out_of_scope_can_be_mentioned():
    assert eagerly.ones(1).dtype not in {eagerly.complex64, eagerly.complex128, eagerly.qint8}
    assert isinstance(eagerly.cfloat, eagerly.dtype) and eagerly.cfloat is eagerly.complex64
    assert eagerly.cfloat.is_complex and not eagerly.cfloat.is_floating_point and not eagerly.float32.is_complex
