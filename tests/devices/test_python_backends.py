"""`eagerly.backend.register`."""

import contextlib
import gc
import json
import runpy
import weakref

import numpy as np
import pytest
from plugins import ROOT, cli, program
from test_fallback import Memory

import eagerly
from eagerly.backend.check.models import MODELS, train

EXAMPLE = ROOT / "examples" / "numpy_backend.py"


def register(**attributes):
    name = f"python_{len(eagerly._C.device_types())}"
    backend = Memory()
    vars(backend).update(attributes)
    eagerly.backend.register(name, backend)
    return name


def as_array(view):
    dtype = np.dtype(str(view.dtype).removeprefix("eagerly."))
    return np.ndarray(
        view.shape, dtype, view.memory, view.offset * dtype.itemsize, [s * dtype.itemsize for s in view.strides]
    )


def test_the_numpy_example_trains_without_the_cpu(monkeypatch):
    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "error")
    runpy.run_path(str(EXAMPLE))
    for model in MODELS.values():
        np.testing.assert_allclose(train(model, "numpy", steps=3), train(model, "cpu", steps=3), rtol=1e-5)


def test_the_numpy_examples_kernels_pass_the_check():
    primitives = [name for name, op in eagerly._C_ops.op_info().items() if op["primitive"]]
    done = cli("backend", "check", "numpy", "--load", EXAMPLE, "--json", "--layout", "mixed", "--op", *primitives)
    assert done.returncode == 0, [op for op in json.loads(done.stdout)["ops"].values() if op["cause"]]
    elsewhere = {name: op["status"] for name, op in json.loads(done.stdout)["ops"].items() if op["status"] != "native"}
    assert elsewhere == {"lgamma": "cpu", "copy_": "cpu"}  # the second only from 16-bit floats


@pytest.mark.parametrize("size", [2, 100_000])  # a long kernel is called without the interpreter's lock
def test_a_kernels_exception_reaches_the_caller(size, leaked):
    def overheat(input, result):
        raise KeyError("too hot")

    x = eagerly.ones(size).to(register(kernels={"exp": overheat, "sin": lambda input, result: 3}))
    with pytest.raises(KeyError, match="too hot") as caught:
        x.exp()
    assert caught.traceback[-1].name == "overheat"
    with pytest.raises(RuntimeError, match="must write to its results"):
        x.sin()
    del x, caught
    gc.collect()
    assert not leaked()


def test_a_kernel_gets_canonical_arguments_and_may_decline(monkeypatch):
    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "allow")
    calls = []
    name = register(kernels={"sum": lambda *values: calls.append(values) or NotImplemented})
    assert eagerly.ones(2, 3, 4).to(name)[1].T.sum((-1,), keepdim=True).tolist() == [[3]] * 4
    ((input, *options, result),) = calls
    assert (input.shape, input.strides, input.offset, options, result.shape) == (
        (4, 3),
        (1, 4),
        12,
        [(1,), True, None],
        (4, 1),
    )


@pytest.mark.parametrize("dtypes", [[eagerly.float32], [eagerly.float16, eagerly.float32]])
def test_sixteen_bit_floats_are_computed_in_float_and_rounded_once(dtypes, monkeypatch):
    def multiply(a, b, result):
        np.multiply(as_array(a), as_array(b), out=as_array(result))

    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "allow")
    name = register(kernels={"mul": multiply}, dtypes=dtypes)
    eagerly._C.watch_backend(name, True, False)
    x = eagerly.tensor([2.0**-10], dtype=eagerly.float16).to(name)
    assert (x * 65536.0).tolist() == (x * eagerly.tensor(65536.0)).tolist() == [64]
    assert eagerly._C.take_route_counts()["mul"][:3] == (2, 0, 0)


def test_a_strided_result_from_the_cpu_goes_through_the_devices_copy_kernel(monkeypatch):
    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "allow")
    copies = []
    x = eagerly.ones(3, 2).to(
        register(kernels={"copy_": lambda a, b: copies.append(np.copyto(as_array(a), as_array(b)))})
    )
    x[:, 1].mul_(5)
    assert (x.tolist(), len(copies)) == ([[1, 5]] * 3, 1)


def test_an_interrupt_in_a_callback_stops_the_program():
    x = eagerly.ones(2).to(register(read=fail(KeyboardInterrupt())))
    with pytest.raises(KeyboardInterrupt):
        for _ in range(3):
            with contextlib.suppress(RuntimeError):
                x.tolist()


@pytest.mark.parametrize("attempt", range(3))
def test_a_daemon_thread_may_be_in_a_callback_at_exit(attempt):
    program(f"""
        import runpy, threading, time
        runpy.run_path({str(EXAMPLE)!r})
        def work(device):
            weight = eagerly.ones(50_000, device=device, requires_grad=True)
            weight.register_hook(lambda grad: time.sleep(0.0001))
            while True:
                (weight + 1).sum().backward()
        for device in ("numpy", "cpu"):
            threading.Thread(target=work, args=(device,), daemon=True).start()
        time.sleep(0.2)
    """)


def test_memory_is_freed_when_the_cache_is_emptied():
    class Block(bytearray):
        pass

    blocks, freed = [], []
    name = register(
        allocate=lambda index, nbytes: blocks.append(weakref.ref(block := Block(nbytes))) or block,
        free=lambda block: freed.append(len(block)),
    )
    for _ in range(3):
        eagerly.empty(100, device=name)
    getattr(eagerly, name).empty_cache()
    assert ([block() for block in blocks], freed) == ([None], [400])


def fail(error):
    def callback(*arguments):
        raise error

    return callback


@pytest.mark.parametrize(
    ("attributes", "error", "cause"),
    [
        ({"allocate": fail(MemoryError())}, eagerly.OutOfMemoryError, "cannot allocate 8 bytes on python_"),
        ({"allocate": fail(OSError("unplugged"))}, RuntimeError, "failed to allocate: OSError: unplugged"),
        ({"allocate": lambda index, nbytes: None}, RuntimeError, "returned None"),
        ({"write": fail(OSError("unplugged"))}, RuntimeError, "failed to copy: OSError: unplugged"),
        ({"read": lambda memory, offset, nbytes: b"abc"}, RuntimeError, "returned 3 bytes instead of 8"),
        ({"read": lambda memory, offset, nbytes: None}, RuntimeError, "failed to copy: TypeError"),
        ({"synchronize": fail(OSError("unplugged"))}, RuntimeError, "failed to finish its queued work: OSError"),
    ],
)
def test_a_failing_callback_raises(attributes, error, cause):
    with pytest.raises(error, match=cause):
        eagerly.ones(2).to(register(**attributes)).cpu()


@pytest.mark.parametrize(
    ("attributes", "error", "cause"),
    [
        ({"read": None}, TypeError, "lacks the callback 'read'"),
        ({"count": -1}, ValueError, "from 0 to 255"),
        ({"kernels": {"exp": 3}}, TypeError, "'exp' maps to 3"),
        ({"kernels": {"exp": print, "nope": print}}, RuntimeError, "no op named 'nope'"),
        ({"kernels": {"view": print}}, RuntimeError, "'view' takes no kernels"),
        ({"kernels": {"_foreach_erfinv": print}}, RuntimeError, "'_foreach_erfinv' takes no kernels"),
        ({"dtypes": ["float32"]}, TypeError, "must be dtypes"),
    ],
)
def test_a_bad_backend_is_refused_and_leaves_nothing(attributes, error, cause):
    before = eagerly.backend.available()
    with pytest.raises(error, match=cause):
        register(**attributes)
    assert eagerly.backend.available() == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [("cpu", "is taken"), ("a:b", "no device name"), ("", "no device name"), ("a\0b", "no device name")],
)
def test_a_bad_name_is_refused(name, cause):
    with pytest.raises((RuntimeError, ValueError), match=cause):
        eagerly.backend.register(name, Memory())


def test_a_name_that_the_package_uses_keeps_its_meaning():
    eagerly.backend.register("flip", Memory())
    assert eagerly.flip(eagerly.arange(2), [0]).tolist() == [1, 0]
    assert eagerly.get_device_module("flip").device_count() == 1
