"""`frombuffer` and `asarray`, and NumPy's values among the arguments of ops."""

import array
import struct

import numpy as np
import pytest

import eagerly


def test_frombuffer_shares_the_chosen_bytes():
    buffer = bytearray(struct.pack("4h", 1, 2, 3, 4))
    assert eagerly.frombuffer(buffer, dtype=eagerly.int16).tolist() == [1, 2, 3, 4]
    eagerly.frombuffer(buffer, dtype=eagerly.int16, offset=2, count=2).neg_()
    assert struct.unpack("4h", buffer) == (1, -2, -3, 4)


def test_a_buffer_cannot_move_while_a_tensor_uses_it(leaked):
    buffer = bytearray(8)
    tensor = eagerly.frombuffer(buffer, dtype=eagerly.float32, requires_grad=True)
    assert tensor.requires_grad
    with pytest.raises(BufferError):
        buffer.extend(bytes(1000))
    del tensor
    buffer.extend(bytes(1000))
    assert not leaked()


def test_bytes_are_never_written():
    with pytest.raises(RuntimeError, match="read-only"):
        eagerly.frombuffer(b"abc", dtype=eagerly.uint8).zero_()


@pytest.mark.parametrize(
    ("buffer", "options"),
    [
        *((b"", {}), (bytes(3), {}), ([1, 2], {}), (memoryview(bytes(8))[::2], {})),
        *((bytes(4), {"count": count}) for count in (0, 3, 2**62)),
        *((bytes(4), {"offset": offset}) for offset in (-2, 4)),
        (bytearray(5), {"offset": 1}),
    ],
)
def test_frombuffer_refuses_bytes_that_are_no_aligned_elements(buffer, options):
    with pytest.raises(ValueError):
        eagerly.frombuffer(buffer, dtype=eagerly.int16, **options)


SOURCES = {
    "tensor": lambda: eagerly.tensor([1.0, 2.0], dtype=eagerly.float64),
    "array": lambda: np.array([1.0, 2.0]),
    "buffer": lambda: array.array("d", [1, 2]),
}


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("copy", [None, False, True])
def test_asarray_shares_unless_told_to_copy(kind, copy):
    source = SOURCES[kind]()
    tensor = eagerly.asarray(source, copy=copy).mul_(2)
    assert (tensor.dtype, tensor.tolist(), source.tolist()) == (eagerly.float64, [2, 4], [1, 2] if copy else [2, 4])


@pytest.mark.parametrize(
    ("data", "options", "dtype", "expected"),
    [
        ([[1], [2]], {}, eagerly.int64, [[1], [2]]),
        (np.float64(2), {}, eagerly.float64, 2),
        (np.arange(3)[::-1], {"dtype": eagerly.float32}, eagerly.float32, [2, 1, 0]),
        (b"ab", {}, eagerly.uint8, [97, 98]),
        (array.array("i", [-1]), {}, eagerly.int32, [-1]),
        (array.array("f", [1]), {"dtype": eagerly.int32}, eagerly.int32, [0x3F80_0000]),
    ],
)
def test_asarray_converts_numbers_and_reinterprets_buffers(data, options, dtype, expected):
    tensor = eagerly.asarray(data, **options)
    assert (tensor.dtype, tensor.tolist()) == (dtype, expected)


def test_asarray_takes_a_capsule():
    source = np.arange(2)
    assert eagerly.asarray(source.__dlpack__()).data_ptr() == source.ctypes.data


@pytest.mark.parametrize(("data", "dtype"), [([1], None), (np.arange(2)[::-1], None), (np.ones(1), eagerly.float32)])
def test_asarray_refuses_a_copy_that_was_forbidden(data, dtype):
    with pytest.raises(ValueError, match="without a copy"):
        eagerly.asarray(data, dtype=dtype, copy=False)


def test_asarray_keeps_history_unless_told_otherwise():
    x = eagerly.ones(1, requires_grad=True)
    assert eagerly.asarray(x) is x and eagerly.asarray(x, copy=True).grad_fn is not None
    assert not eagerly.asarray(x, requires_grad=False).requires_grad and x.requires_grad
    assert eagerly.asarray([1.0], requires_grad=True).requires_grad


def test_an_operator_between_a_tensor_and_an_array_gives_a_tensor():
    x, other = eagerly.tensor([[1.0, 2.0]]), np.array([1.0, 4.0])
    for result, dtype, expected in [
        (x + other, eagerly.float64, [[2, 6]]),
        (x @ other, eagerly.float64, [9]),
        (x == other, eagerly.bool, [[True, False]]),
        (other > x, eagerly.bool, [[False, True]]),
    ]:
        assert (type(result), result.dtype, result.tolist()) == (eagerly.Tensor, dtype, expected)


def test_an_array_never_drops_a_gradient_silently():
    with pytest.raises(RuntimeError, match="requires grad"):
        eagerly.ones(1, requires_grad=True) * np.ones(1)
    with pytest.raises(TypeError, match="ndarray"):
        eagerly.add(eagerly.ones(1), np.ones(1))


def test_numpy_scalars_promote_as_pythons_numbers_do():
    x = eagerly.tensor([1], dtype=eagerly.int16)
    assert ((x + np.int64(1)).dtype, (x * np.float64(2)).dtype) == (eagerly.int16, eagerly.float32)
    assert eagerly.full((np.int8(2),), np.float32(1.5)).tolist() == [1.5, 1.5]


def test_an_integer_array_without_dimensions_is_a_size():
    assert eagerly.zeros(6).view(np.array(3), 2).shape == (3, 2)
    for size in (np.array(2.0), np.array([2, 3]), np.array(True)):
        with pytest.raises(TypeError):
            eagerly.zeros(size)
