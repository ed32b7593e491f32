"""`from_numpy` and `numpy()` share memory, and keep it alive."""

import gc
import weakref

import numpy as np
import pytest

import eagerly

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
LAYOUTS = {
    "contiguous": lambda a: a,
    "transposed": lambda a: a.T,
    "stepped": lambda a: a[1:, ::2],
    "0-d": lambda a: a[1, 2, ...],
    "empty": lambda a: a[:0],
}


def unaligned():
    array = np.zeros(17, np.uint8)[1:].view(np.float32)
    array[:] = [1, 2, 3, 4]
    return array


def packed_field():
    records = np.zeros(3, [("value", np.float32), ("flag", np.uint8)])
    records["value"] = [1, 2, 3]
    return records["value"]


UNSHAREABLE = {
    "negative": lambda: np.arange(4, dtype=np.float32)[::-1],
    "byte order": lambda: np.arange(4, dtype=np.dtype(np.float32).newbyteorder()),
    "align": unaligned,
    "align|multiple": packed_field,
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_round_trip_shares_memory(dtype, layout):
    array = LAYOUTS[layout](np.arange(12).reshape(3, 4).astype(dtype))
    tensor = eagerly.from_numpy(array)
    assert (tensor.dtype, tensor.shape, tensor.tolist()) == (getattr(eagerly, dtype), array.shape, array.tolist())
    back = tensor.numpy()
    np.testing.assert_array_equal(back, array, strict=True)
    if array.size:
        assert (back.ctypes.data, back.strides) == (array.ctypes.data, array.strides)


def test_writes_are_seen_on_both_sides():
    array = np.zeros((2, 3), np.float32)
    tensor = eagerly.from_numpy(array[:, 1])
    tensor.add_(1)
    assert array.tolist() == [[0, 1, 0], [0, 1, 0]]
    array[0] = 5
    tensor[1:].numpy()[0] = 7
    assert tensor.tolist() == [5, 7]


def test_the_array_lives_as_long_as_any_view_of_its_tensor(leaked):
    array = np.arange(4.0)
    reference, view = weakref.ref(array), eagerly.from_numpy(array)[2:].detach()
    del array
    assert reference() is not None and view.tolist() == [2.0, 3.0]
    del view
    assert reference() is None and not leaked()


@pytest.mark.parametrize("size", [3, 100_000])
@pytest.mark.parametrize(
    "let_go",
    [
        lambda tensor: None,
        lambda tensor: setattr(tensor, "data", eagerly.zeros(1)),
        lambda tensor: eagerly.trace_op("neg", {"input": tensor}, {"result": tensor}),
    ],
    ids=["dropped", "data replaced", "rebound"],
)
def test_an_exported_array_outlives_its_tensor(size, let_go, leaked):
    tensor = eagerly.full((size,), 7.0)
    array = tensor.numpy()[1:]
    let_go(tensor)
    del tensor
    gc.collect()
    others = [eagerly.zeros(size) for _ in range(20)]  # would take over a freed block
    assert (array == 7).all()
    del array, others
    assert not leaked()


def test_an_array_that_a_tensor_uses_cannot_be_resized():
    array = np.arange(4.0)
    tensor = eagerly.from_numpy(array)
    with pytest.raises(ValueError, match="resize"):
        array.resize(10_000)
    assert tensor.tolist() == [0, 1, 2, 3]


def test_two_tensors_of_one_array_are_known_to_overlap():
    array = np.ones(100, np.float32)
    try:
        eagerly.from_numpy(array[1:]).add_(eagerly.from_numpy(array[:-1]))
    except RuntimeError:
        assert (array == 1).all()
    else:
        assert array.tolist() == [1] + [2] * 99


@pytest.mark.parametrize("cause", UNSHAREABLE)
def test_a_layout_that_cannot_be_shared_is_refused_but_can_be_copied(cause):
    array = UNSHAREABLE[cause]()
    with pytest.raises(ValueError, match=cause):
        eagerly.from_numpy(array)
    assert eagerly.tensor(array).tolist() == array.tolist()


def test_read_only_memory_is_never_written(recwarn):
    data = np.array([1, 2], np.float32).tobytes()
    array = np.frombuffer(data, np.float32)
    assert eagerly.tensor(array).add_(1).tolist() == [2, 3]
    with pytest.raises((ValueError, RuntimeError), match=r"read-only|writ"):
        eagerly.from_numpy(array).add_(1)
    assert array.tolist() == [1, 2]


@pytest.mark.parametrize("dtype", ["uint16", "uint64", "longdouble", "object", "U3", "datetime64[s]"])
@pytest.mark.parametrize("convert", [eagerly.from_numpy, eagerly.tensor])
def test_an_unsupported_dtype_is_a_type_error(dtype, convert):
    with pytest.raises(TypeError):
        convert(np.zeros(2, dtype))


@pytest.mark.parametrize("value", [[1.0], 1.0, np.float32(1), b"ab", None])
def test_from_numpy_takes_only_arrays(value):
    with pytest.raises(TypeError):
        eagerly.from_numpy(value)


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda: eagerly.ones(1, requires_grad=True), RuntimeError, "detach"),
        (lambda: eagerly.ones(1, dtype=eagerly.bfloat16), TypeError, "(?i)bfloat16"),
        (lambda: eagerly.ones(1, device="meta"), TypeError, "meta"),
    ],
)
def test_numpy_refuses_what_an_array_cannot_stand_for(make, error, cause):
    with pytest.raises(error, match=cause):
        make().numpy()


def test_an_expanded_tensor_exports_stride_zero():
    array = eagerly.tensor([1.0, 2.0]).expand(3, 2).numpy()
    assert array.strides == (0, 4) and array.tolist() == [[1, 2]] * 3


def test_tensor_copies_and_as_tensor_shares_when_it_can():
    array = np.zeros(2)
    copied, shared = eagerly.tensor(array), eagerly.as_tensor(array)
    converted = eagerly.as_tensor(array, dtype=eagerly.float32)
    array += 1
    assert (copied.tolist(), shared.tolist(), converted.tolist()) == ([0, 0], [1, 1], [0, 0])
    assert copied.dtype == eagerly.float64 and eagerly.as_tensor(shared) is shared


def test_numpy_functions_accept_tensors():
    tensor = eagerly.arange(3)
    assert np.asarray(tensor).ctypes.data == tensor.data_ptr()
    assert np.array(tensor).ctypes.data != tensor.data_ptr()
    np.testing.assert_array_equal(np.asarray(tensor, dtype=np.float32), np.float32([0, 1, 2]), strict=True)


def test_numpy_scalars_are_numbers_on_either_side():
    x = eagerly.tensor([1.0, 2.0], requires_grad=True)
    for result in (x * np.float32(2), np.float64(2) * x, np.int64(2) * x):
        assert (type(result), result.dtype, result.requires_grad) == (eagerly.Tensor, eagerly.float32, True)
        assert result.tolist() == [2.0, 4.0]
    assert x[np.int32(1)].item() == 2.0 and x.reshape(np.int64(2), 1).shape == (2, 1)


@pytest.mark.parametrize("repeats", [1, 1001])
def test_a_true_that_is_stored_as_255_counts_as_one(repeats):
    mask = eagerly.from_numpy(np.tile(np.uint8([255, 0, 2]), repeats).view(bool))
    for dtype in DTYPES:
        assert mask.to(getattr(eagerly, dtype)).tolist() == [1, 0, 1] * repeats
    assert mask.sum().item() == len(mask.nonzero()) == 2 * repeats
    assert (~mask).tolist() == [False, True, False] * repeats
    assert (mask == mask.flip(0)).all() and (mask & mask.flip(0)).equal(mask)
    assert mask[::3].all() and mask.any() and not mask.all()
