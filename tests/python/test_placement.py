"""The default device, and storages."""

import threading

import numpy as np
import pytest

import eagerly
from eagerly import UntypedStorage

FACTORIES = [
    lambda **place: eagerly.zeros(2, **place),
    lambda **place: eagerly.randn(2, **place),
    lambda **place: eagerly.randperm(2, **place),
    lambda **place: eagerly.arange(2, **place),
    lambda **place: eagerly.tril_indices(2, 2, **place),
    lambda **place: eagerly.tensor([1, 2], **place),
    lambda **place: eagerly.as_tensor(np.ones(2), **place),
    lambda **place: eagerly.asarray(np.ones(2), **place),
]


@pytest.mark.parametrize("make", FACTORIES)
def test_factories_follow_the_default_device_unless_told(make):
    with eagerly.device("meta"):
        assert [make().is_meta, make(device=None).is_meta, make(device="cpu").is_cpu] == [True] * 3
    assert make().is_cpu


def test_what_is_made_from_a_tensor_stays_beside_it():
    x = eagerly.ones(4)
    with eagerly.device("meta"):
        assert all(
            y.is_cpu
            for y in (
                eagerly.zeros_like(x),
                x.new_ones(2),
                x.new_tensor([1]),
                x[[0, 1]],
                eagerly.nn.functional.dropout(x),
            )
        )
        assert repr(x) == "tensor([1., 1., 1., 1.])"


def test_the_default_nests_and_belongs_to_a_thread():
    seen = []
    eagerly.set_default_device("meta")
    try:
        with eagerly.device("cpu"):
            seen.append(eagerly.get_default_device().type)
        thread = threading.Thread(target=lambda: seen.append(eagerly.ones(1).device.type))
        thread.start()
        thread.join()
        with pytest.raises(RuntimeError, match="unknown device"):
            eagerly.set_default_device("nowhere")
        seen.append(eagerly.get_default_device().type)
    finally:
        eagerly.set_default_device(None)
    assert [*seen, eagerly.get_default_device().type] == ["cpu", "cpu", "meta", "cpu"]


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_views_have_their_bases_storage(device):
    x = eagerly.ones(3, 4, device=device)
    whole, part, other = (tensor.untyped_storage() for tensor in (x, x[1:, 2], x.clone()))
    assert (part.nbytes(), part.device, part.data_ptr()) == (48, x.device, x.data_ptr())
    assert whole._cdata == part._cdata != other._cdata


def test_a_tensor_can_be_set_to_part_of_a_storage():
    storage = UntypedStorage(np.arange(6, dtype=np.int16).tobytes())
    x = eagerly.empty(0, dtype=eagerly.int16).set_(storage, 1, (2, 2), (1, 2))
    assert x.tolist() == [[1, 3], [2, 4]]
    storage[2:4].fill_(0)
    assert eagerly.asarray(storage, dtype=eagerly.int16).tolist() == [0, 0, 2, 3, 4, 5]
    assert x.set_(storage).tolist() == [0, 0, 2, 3, 4, 5]
    with pytest.raises(RuntimeError, match="storage"):
        x.set_(storage, 4, (3,), (1,))


@pytest.mark.parametrize("shared", [False, True])
def test_a_mapped_file_is_written_only_if_shared(tmp_path, shared):
    path = tmp_path / "bytes"
    path.write_bytes(b"abcd")
    storage = UntypedStorage.from_file(path, shared, 3)
    storage[0] = ord("z")
    assert (bytes(storage.tolist()), path.read_bytes()) == (b"zbc", b"zbcd" if shared else b"abcd")
    with pytest.raises(RuntimeError, match="cannot map 5 bytes"):
        UntypedStorage.from_file(path, shared, 5)


def test_what_lives_on_the_host_ignores_the_default_device():
    with eagerly.device("meta"):
        state, legacy = eagerly.get_rng_state(), eagerly.LongTensor([3])
    drawn = eagerly.rand(2)
    eagerly.set_rng_state(state)
    assert (eagerly.rand(2).tolist(), legacy.tolist()) == (drawn.tolist(), [3])


def test_a_storage_takes_any_integer_as_its_size():
    assert len(UntypedStorage(np.int64(3))) == 3


def test_a_well_known_device_can_be_named_where_it_is_absent(run_python):
    printed = run_python("""
        import pickle
        first, any = eagerly.device("xpu", 0), eagerly.device("xpu")
        print(repr(first), any, first.type, any.index, first == any, first == eagerly.device("cpu"))
        print(len({first, pickle.loads(pickle.dumps(first)), eagerly.device("xpu:0"), eagerly.device("mps:0")}))
        for use in (lambda: eagerly.ones(1, device=first), lambda: eagerly.ones(1).to(any), any.__enter__):
            try:
                use()
            except RuntimeError as error:
                print(str(error).partition(";")[0], eagerly.ones(1).device)
    """)
    assert printed.splitlines() == [
        *("device(type='xpu', index=0) xpu xpu None False False", "2"),
        *(f"unknown device '{name}' cpu" for name in ("xpu:0", "xpu", "xpu")),
    ]
