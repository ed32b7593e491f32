"""DLPack in both directions, against NumPy and against capsules that are put together by hand."""

import ctypes
import gc
import threading
import weakref
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p, py_object

import numpy as np
import pytest

import eagerly
from eagerly.utils.dlpack import from_dlpack, to_dlpack

pytestmark = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy before DLPack 1")

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
LAYOUTS = {
    "contiguous": lambda a: a,
    "transposed": lambda a: a.T,
    "stepped": lambda a: a[1:, ::2],
    "0-d": lambda a: a[1, 2, ...],
    "empty": lambda a: a[:0],
}
Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class Versioned(ctypes.Structure):
    _fields_ = (
        *(("major", c_uint32), ("minor", c_uint32), ("context", c_void_p), ("deleter", Deleter), ("flags", c_uint64)),
        *(("data", c_void_p), ("device_type", c_int32), ("device_id", c_int32), ("ndim", c_int32)),
        *(("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)),
        *(("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("byte_offset", c_uint64)),
    )


new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
pointer_of = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
name_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
rename = ctypes.PYFUNCTYPE(c_int32, py_object, c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))
NAME, USED_NAME = b"dltensor_versioned", b"used_dltensor_versioned"


def contents(capsule):
    return Versioned.from_address(pointer_of(capsule, NAME))


class Producer:
    """A capsule over the int32 numbers from 0 to 7, by default as 2 by 3 without strides."""

    def __init__(self, sizes=(2, 3), steps=None, **fields):
        self.memory, self.deleted = (c_int32 * 8)(*range(8)), []
        defaults = {
            "major": 1,
            "deleter": Deleter(self.deleted.append),
            "data": ctypes.addressof(self.memory),
            "device_type": 1,
            "ndim": len(sizes),
            "code": 0,
            "bits": 32,
            "lanes": 1,
            "shape": (c_int64 * len(sizes))(*sizes),
            "strides": steps and (c_int64 * len(steps))(*steps),
        }
        self.managed = Versioned(**(defaults | fields))
        self.capsule = new_capsule(ctypes.addressof(self.managed), NAME, None)


class OldProducer:
    """Knows only the protocol from before DLPack 1."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("producer", [lambda array: array, OldProducer], ids=["versioned", "legacy"])
def test_both_directions_share_memory(dtype, layout, producer):
    array = LAYOUTS[layout](np.arange(12).reshape(3, 4).astype(dtype))
    tensor = eagerly.from_dlpack(producer(array))
    assert (tensor.dtype, tensor.shape, tensor.tolist()) == (getattr(eagerly, dtype), array.shape, array.tolist())
    own = LAYOUTS[layout](eagerly.arange(12).view(3, 4).to(tensor.dtype))
    exported = np.from_dlpack(producer(own))
    np.testing.assert_array_equal(exported, array, strict=True)
    if array.size:
        assert (tensor.data_ptr(), exported.ctypes.data) == (array.ctypes.data, own.data_ptr())
        assert exported.strides == array.strides


def test_writes_are_seen_on_both_sides():
    array, tensor = np.zeros(2), eagerly.zeros(2)
    eagerly.from_dlpack(array).add_(1)
    np.from_dlpack(tensor)[1] = 5
    assert (array.tolist(), tensor.tolist()) == ([1, 1], [0, 5])


@pytest.mark.parametrize(
    ("max_version", "name"), [(None, b"dltensor"), ((0, 8), b"dltensor"), ((1, 0), NAME), ((2, 0), NAME)]
)
def test_the_consumer_chooses_the_kind_of_capsule(max_version, name):
    assert name_of(eagerly.ones(1).__dlpack__(max_version=max_version)) == name


def test_bfloat16_has_its_own_type_code():
    capsule = eagerly.ones(1, dtype=eagerly.bfloat16).__dlpack__(max_version=(1, 0))
    managed = contents(capsule)
    assert (managed.major, managed.flags, managed.code, managed.bits, managed.lanes) == (1, 0, 4, 16, 1)
    producer = Producer((2,), code=4, bits=16)
    producer.memory[0] = 0x4000_3F80
    tensor = from_dlpack(producer.capsule)
    assert (tensor.dtype, tensor.tolist()) == (eagerly.bfloat16, [1.0, 2.0])
    del tensor


def test_copy_gives_separate_memory_and_says_so():
    array, tensor = np.zeros(2), eagerly.zeros(2)
    for source in (array, OldProducer(array), array.__dlpack__()):
        eagerly.from_dlpack(source, copy=True).add_(1)
    np.from_dlpack(tensor, copy=True)[:] = 1
    assert array.tolist() == tensor.tolist() == [0, 0]
    capsule = tensor.__dlpack__(max_version=(1, 0), copy=True)
    assert contents(capsule).flags == 2


def test_negative_strides_are_copied_unless_that_is_forbidden():
    array = np.arange(3)[::-1]
    assert eagerly.from_dlpack(array).tolist() == [2, 1, 0]
    with pytest.raises(BufferError, match="negative"):
        eagerly.from_dlpack(array, copy=False)
    assert eagerly.from_dlpack(array[:1], copy=False).tolist() == [2]


def test_read_only_memory_stays_so_in_both_directions():
    array = np.arange(3)
    array.flags.writeable = False
    tensor = eagerly.from_dlpack(array)
    with pytest.raises(RuntimeError, match="read-only"):
        tensor.add_(1)
    assert not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        to_dlpack(tensor)


def test_the_device_may_be_named():
    array = np.arange(2)
    assert eagerly.from_dlpack(array, device="cpu").data_ptr() == array.ctypes.data
    assert eagerly.from_dlpack(array, device="meta").is_meta
    assert np.from_dlpack(eagerly.arange(2), device="cpu").tolist() == [0, 1]
    with pytest.raises(ValueError, match="without a copy"):
        eagerly.from_dlpack(array, device="meta", copy=False)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: eagerly.ones(1, requires_grad=True).__dlpack__(), BufferError, "detach"),
        (lambda: eagerly.ones(1, device="meta").__dlpack__(), BufferError, "meta"),
        (lambda: eagerly.ones(1, device="meta").__dlpack_device__(), ValueError, "meta"),
        (lambda: eagerly.ones(1).__dlpack__(stream=1), ValueError, "stream"),
        (lambda: eagerly.ones(1).__dlpack__(dl_device=(2, 0)), BufferError, "host"),
        (lambda: to_dlpack([1]), TypeError, "Tensor"),
        (lambda: from_dlpack([1]), RuntimeError, "list"),
        (lambda: from_dlpack(np.ones(1, np.uint16)), BufferError, "16 bits"),
        (lambda: from_dlpack(np.ones(1, np.complex64)), NotImplementedError, "out of scope"),
    ],
)
def test_what_cannot_be_exchanged_raises(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_a_capsule_is_used_once():
    for capsule in (to_dlpack(eagerly.ones(1)), np.ones(1).__dlpack__()):
        assert from_dlpack(capsule).tolist() == [1]
        with pytest.raises(RuntimeError, match="once"):
            from_dlpack(capsule)


def test_absent_strides_and_a_byte_offset_are_honoured_and_the_deleter_runs_once():
    producer = Producer(byte_offset=8)
    row = from_dlpack(producer.capsule)[1].detach()
    assert (row.tolist(), name_of(producer.capsule), producer.deleted) == ([5, 6, 7], USED_NAME, [])
    del row
    assert producer.deleted == [ctypes.addressof(producer.managed)]


def test_a_producer_need_not_have_a_deleter():
    producer = Producer(deleter=Deleter())
    assert from_dlpack(producer.capsule).tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    "fields",
    [
        *({"major": 2}, {"device_type": 2}, {"lanes": 4}, {"code": 3}, {"byte_offset": 1}, {"data": None}),
        *({"ndim": -1}, {"sizes": (1,) * 65}, {"sizes": (-1,)}, {"sizes": (2**40, 2**40)}),
        *({"steps": (2**62, 2**62)}, {"steps": (2**61, 1)}),
    ],
    ids=lambda fields: str(fields)[:40],
)
def test_a_refused_capsule_stays_with_its_producer(fields):
    producer = Producer(**fields)
    with pytest.raises((BufferError, RuntimeError)):
        from_dlpack(producer.capsule)
    assert (name_of(producer.capsule), producer.deleted) == (NAME, [])


def test_memory_lasts_as_long_as_its_consumer_and_no_longer(leaked):
    source = np.arange(4.0)
    reference, tensor = weakref.ref(source), eagerly.from_dlpack(source)
    array = np.from_dlpack(tensor)
    tensor.data = eagerly.zeros(1)
    del source, tensor
    gc.collect()
    assert reference() is not None and array.tolist() == [0, 1, 2, 3]
    del array
    assert reference() is None and not leaked()


def test_a_capsule_that_nobody_takes_frees_its_tensor(leaked):
    capsules = [eagerly.ones(3).__dlpack__(max_version=version) for version in (None, (1, 0))]
    assert leaked()
    del capsules
    assert not leaked()


def test_the_deleter_may_run_on_a_thread_without_the_interpreters_lock(leaked):
    source = np.arange(4.0)
    reference, capsule = weakref.ref(source), eagerly.from_numpy(source).__dlpack__(max_version=(1, 0))
    del source
    managed = contents(capsule)
    rename(capsule, USED_NAME)
    # ctypes lets go of the lock around a call of a C function.
    thread = threading.Thread(target=managed.deleter, args=(ctypes.addressof(managed),))
    thread.start()
    thread.join()
    assert reference() is None and not leaked()


def test_a_round_trip_shares_the_version_so_that_backward_notices_a_write():
    x, weight = eagerly.ones(2), eagerly.ones(2, requires_grad=True)
    loss = (x * weight).sum()
    eagerly.from_dlpack(x).zero_()
    with pytest.raises(RuntimeError, match=r"in-?place"):
        loss.backward()


def test_exports_that_outlive_the_interpreter_do_no_harm(run_python):
    run_python("import numpy; kept = [numpy.from_dlpack(eagerly.ones(2)), eagerly.ones(2).__dlpack__()]")
