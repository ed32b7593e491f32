"""What `save` and `load` keep, and what they refuse."""

import collections
import enum
import gzip
import io
import pickle
import random
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from saved_state import described, loaded, saved, version_1_state

import eagerly
from eagerly import nn
from eagerly.torch_version import TorchVersion

FROZEN = Path(__file__).parent / "saved" / "version_1.safetensors"


@pytest.fixture(params=["file object", "path", "mmap"])
def round_trip(request, tmp_path):
    def through_path(state):
        eagerly.save(state, tmp_path / "state.pt")
        return eagerly.load(tmp_path / "state.pt", mmap=request.param == "mmap")

    return (lambda state: loaded(saved(state))) if request.param == "file object" else through_path


def check_version_1_state(state):
    assert described(state) == described(version_1_state())
    assert state["shared"][0] is state["shared"][2]
    assert state["shared"][1] is state["kinds"][0]
    assert [tensor.stride() for tensor in state["layouts"]] == [(4, 1, 12), (0, 1)]
    state["model"]["embed.weight"].zero_()
    assert not state["model"]["head.weight"].any()
    state["views"][2].fill_(-1)
    assert [view.tolist() for view in state["views"]] == [[2, 3], [-1, 8, 9], [-1, -1, -1], [255, 255, 255]]


def test_every_kind_of_value_comes_back(round_trip):
    check_version_1_state(round_trip(version_1_state()))


def test_a_file_of_version_1_still_opens():
    check_version_1_state(eagerly.load(FROZEN))


def random_view(base, choose):
    dtype = choose.choice([eagerly.uint8, eagerly.int16, eagerly.int64])
    shape, strides = ([choose.randrange(low, 4) for _ in range(2)] for low in (1, 0))
    return base.view(dtype).as_strided(shape, choose.choice([strides, (shape[1], 1)]), choose.randrange(12))


def test_any_views_of_a_storage_see_each_others_writes(round_trip):
    choose = random.Random(0)
    bases = [eagerly.arange(200).to(eagerly.uint8) for _ in range(100)]
    groups = [[random_view(base, choose) for _ in range(choose.randrange(1, 5))] for base in bases]
    copies = round_trip(groups)
    assert described(copies) == described(groups)
    for views in groups + copies:
        views[0][-1, -1] = 77
    assert described(copies) == described(groups)


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.transpose(0, 2), lambda x: x[:, 1:, ::2]])
def test_tensors_and_arrays_of_many_chunks(round_trip, view):
    tensor = view(eagerly.arange(2 * 3 * 2**16, dtype=eagerly.float64).reshape(2, 3, -1))
    copy, array = round_trip([tensor, tensor.numpy()])
    assert eagerly.equal(copy, tensor)
    assert np.array_equal(array, tensor.numpy())


def test_only_the_elements_that_are_needed_are_written():
    state = [eagerly.zeros(1000, 1000)[:2, 5], eagerly.ones(1).expand(10**12), eagerly.empty(10**12, device="meta")]
    assert len(data := saved(state)) < 1000
    assert [tensor.shape for tensor in loaded(data)] == [(2,), (10**12,), (10**12,)]


def test_a_result_is_saved_as_a_leaf_without_its_gradient():
    x = eagerly.ones(2, requires_grad=True)
    (y := x * 2).sum().backward()
    assert [(t.is_leaf, t.requires_grad, t.grad) for t in loaded(saved([x, y]))] == [(True, True, None)] * 2


@pytest.mark.parametrize("dtype", ["?", "u8", "f2", ">i4", "c16", "S3", "M8[ms]"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_arrays_come_back_writable(round_trip, dtype, shape):
    array = np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape).T
    copy = round_trip(array)
    assert described(copy) == described(array)
    assert copy.flags.writeable


def test_a_container_that_occurs_very_often_is_written_once():
    state = []
    for _ in range(60):
        state = [state, state]
    copy = loaded(saved(state))
    assert copy[0] is copy[1]


def test_other_tools_see_tensors_by_name_in_row_major_order(tmp_path):
    first, second = eagerly.arange(12.0).reshape(4, 3).split(2)
    turned = eagerly.arange(4).reshape(2, 2).T
    state = {"a.b": first, "a": {"b": second}, "__metadata__": turned, "tied": turned, "list": [np.ones(1, "u2")]}
    eagerly.save(state, tmp_path / "state")
    seen = {name: array.tolist() for name, array in safetensors.numpy.load_file(tmp_path / "state").items()}
    assert seen == {"a.b": first.tolist(), "a.b#2": second.tolist(), "__metadata__#2": turned.tolist(), "list.0": [1]}
    with safetensors.safe_open(FROZEN, "numpy") as file:
        assert file.metadata()["eagerly.version"] == "1"


@pytest.mark.parametrize("mmap", [False, True])
def test_plain_safetensors_files_load(tmp_path, mmap):
    arrays = {"a": np.ones((2, 3), "f2"), "b": np.array(True), "c": np.zeros((0, 2)), "d": np.arange(3)}
    safetensors.numpy.save_file(arrays, tmp_path / "any.name", metadata={"format": "np"})
    tensors = eagerly.load(tmp_path / "any.name", mmap=mmap)
    assert {name: described(x.numpy()) for name, x in tensors.items()} == {n: described(x) for n, x in arrays.items()}
    with pytest.raises(RuntimeError, match="'wide' has the dtype U64, which Eagerly lacks"):
        loaded(safetensors.numpy.save({"wide": np.ones(1, "u8")}))


def test_a_mapped_model_takes_no_memory_and_never_changes_its_file(tmp_path):
    path, model = tmp_path / "model", nn.Linear(300, 300)
    eagerly.save(model.state_dict(), path)
    before = eagerly.cpu.memory_allocated()
    copy = nn.Linear(300, 300, device="meta")
    copy.load_state_dict(eagerly.load(path, mmap=True), assign=True)
    assert eagerly.cpu.memory_allocated() - before < 10_000
    copy.bias.data.zero_()
    assert eagerly.equal(eagerly.load(path)["bias"], model.bias)
    eagerly.save(None, path)
    assert eagerly.equal(copy.weight, model.weight)


def test_neither_saving_nor_loading_makes_a_second_copy(tmp_path):
    state = [eagerly.ones(2**22), eagerly.ones(2**11, 2**11)[:, ::2]]
    loaded(saved(None))  # the imports
    before = eagerly.cpu.memory_allocated()
    eagerly.cpu.reset_peak_memory_stats()
    tracemalloc.start()
    eagerly.save(state, tmp_path / "state")
    assert eagerly.cpu.max_memory_allocated() - before < 2**22
    eagerly.load(tmp_path / "state")
    python_peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert python_peak < 2**22
    assert eagerly.cpu.max_memory_allocated() - before < 2**24 + 2**23 + 2**20


class Trickle(io.RawIOBase):
    """Takes a few bytes at a time, and cannot seek."""

    data = b""

    def write(self, data):
        self.data += bytes(data[:50])
        return len(data[:50])


def test_every_kind_of_file_gets_the_same_bytes(tmp_path):
    state = {"x": eagerly.arange(100.0)}
    eagerly.save(state, tmp_path / "plain")
    eagerly.save(state, trickle := Trickle())
    with gzip.open(tmp_path / "packed", "wb") as file:
        eagerly.save(state, file)
    assert (tmp_path / "plain").read_bytes() == trickle.data == gzip.decompress((tmp_path / "packed").read_bytes())
    with gzip.open(tmp_path / "packed") as file:
        assert described(eagerly.load(file)) == described(state)


def test_objects_that_were_appended_load_in_turn(tmp_path):
    for value in (1, 2):
        with open(tmp_path / "log", "ab") as file:
            eagerly.save(eagerly.tensor(value), file)
    with open(tmp_path / "log", "rb") as file:
        assert [eagerly.load(file).item(), eagerly.load(file).item()] == [1, 2]
        with pytest.raises(EOFError, match=r"seek\(0\)"):
            eagerly.load(file)


def test_a_tensor_that_changes_on_its_way_to_a_file_object_is_reported():
    x = eagerly.zeros(2)
    with pytest.raises(RuntimeError, match="changed while it was written"):
        eagerly.save(x, type("Meddler", (), {"write": lambda self, data: x.add_(1)})())


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (nn.Linear(1, 1), r"Linear, which cannot be saved; save its state_dict\(\)"),
        (len, "holds no code"),
        (eagerly.Generator(), "get_state"),
        (collections.namedtuple("Pair", "a b")(1, 2), "plain tuple"),
        (enum.IntEnum("Color", "red").red, "plain int"),
        (collections.defaultdict(lambda: 0), r"save dict\(value\)"),
        (np.array([None]), "dtype object"),
        (eagerly.ones(1).as_subclass(type("Special", (eagerly.Tensor,), {})), "detach"),
        (nn.parameter.UninitializedParameter(), "call its module"),
        (eagerly.complex64, "no tensor can have"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_saved_is_named_before_anything_is_written(value, message):
    file = io.BytesIO()
    with pytest.raises(TypeError, match=r"obj\['run'\]\[1\] is .*" + message):
        eagerly.save({"run": [eagerly.ones(1), value]}, file)
    assert file.getvalue() == b""


def test_a_version_is_saved_as_its_text():
    assert described(loaded(saved([TorchVersion("2.1")]))) == described(["2.1"])


def test_a_cycle_is_refused():
    state = {"a": []}
    state["a"].append(state)
    with pytest.raises(ValueError, match=r"obj\['a'\]\[0\], a dict contains itself"):
        saved(state)


def test_the_deepest_state_that_can_be_saved_can_be_loaded():
    state = []
    for _ in range(99):
        state = [state]
    assert loaded(saved(state)) == state
    for deeper in ([state], [state[0], state]):
        with pytest.raises(ValueError, match="more than 100 levels"):
            saved(deeper)


@pytest.mark.parametrize(
    ("map_location", "device"),
    [
        ("meta", "meta"),
        (eagerly.device("meta"), "meta"),
        ({"cpu": "meta"}, "meta"),
        ({"cuda:0": "meta"}, "cpu"),
        (lambda storage, location: storage, "cpu"),
        (lambda storage, location: None, "cpu"),
        (lambda storage, location: eagerly.UntypedStorage(len(storage), device={"cpu": "meta"}[location]), "meta"),
    ],
)
def test_map_location(map_location, device):
    x = eagerly.arange(6.0).reshape(2, 3).T
    assert described(loaded(saved(x), map_location=map_location)) == described(x.to(device))


def test_the_default_device_does_not_move_what_is_loaded():
    x = eagerly.ones(2)
    with eagerly.device("meta"):
        assert loaded(saved(x)).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda data: loaded(data, pickle_module=pickle), RuntimeError, "could run code"),
        (lambda data: loaded(data, fix_imports=False), TypeError, "fix_imports"),
        (lambda data: loaded(data, mmap=True), ValueError, "needs a path"),
        (lambda data: loaded(data, map_location=[]), TypeError, "map_location must be"),
        (lambda data: loaded(data, map_location=lambda storage, location: "cpu"), TypeError, "a storage or None"),
        (lambda data: eagerly.load(io.StringIO("text")), TypeError, "binary mode"),
        (lambda data: eagerly.load(None), AttributeError, "a path or a file"),
        (lambda data: eagerly.save("path", {}), AttributeError, "a path or a file"),
        (lambda data: eagerly.save(1, io.BytesIO(), pickle_protocol=4), NotImplementedError, "not a pickle"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(saved(eagerly.ones(1)))


def test_saving_and_loading_keep_no_tensor_alive(tmp_path, leaked):
    eagerly.save({"weights": eagerly.ones(3)}, tmp_path / "state")
    assert leaked() == {}
    eagerly.load(tmp_path / "state")
    assert leaked() == {}
