"""`load` on what PyTorch saves, and PyTorch's safetensors reader on what `save` writes."""

import argparse
import io
import random
import zipfile
from collections import Counter, OrderedDict, defaultdict, deque
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import eagerly
from eagerly.serialization.errors import LoadError

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
FORMATS = {"zip": {}, "protocol 4": {"pickle_protocol": 4}, "before zip": {"_use_new_zipfile_serialization": False}}
each_format = pytest.mark.parametrize("options", FORMATS.values(), ids=FORMATS)


def pytorch_file(state, **options):
    torch.save(state, file := io.BytesIO(), **options)
    return file.getvalue()


def described(value):
    """The same for equal state of either library."""
    if isinstance(value, (torch.Tensor, eagerly.Tensor)):
        geometry = tuple(value.shape), value.stride(), value.storage_offset()
        elements = None if value.is_meta else value.tolist()
        return type(value).__name__, described(value.dtype), geometry, value.requires_grad, vars(value), elements
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.tolist()  # pickle gives any array the machine's byte order
    if isinstance(value, dict):
        return type(value), getattr(value, "__dict__", None), [described(item) for item in value.items()]
    if isinstance(value, (list, tuple)):
        return type(value).__name__, [described(item) for item in value]
    return repr(value).replace("eagerly.", "torch.")


def checkpoint():
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2), torch.nn.Linear(2, 2))
    model[2].weight = model[0].weight
    model(torch.randn(3, 2)).square().sum().backward()
    optimizer = torch.optim.AdamW(model.parameters())
    schedulers = (
        torch.optim.lr_scheduler.MultiStepLR(optimizer, [2]),
        torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer),
    )
    optimizer.step()
    return {
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "lr": [s.state_dict() for s in schedulers],
    }


def assorted():
    base, noted = torch.arange(24.0).reshape(2, 3, 4), torch.nn.Parameter(torch.ones(1), requires_grad=False)
    noted.note = [1]
    return [
        [base.permute(2, 0, 1), base[1, :, ::2], base[:0], base[1, 1, 1], base[0, 0].expand(2, 4)],
        [torch.ones(2, requires_grad=True), torch.nn.Parameter(torch.ones(2)), noted, torch.nn.Buffer(torch.ones(1))],
        [torch.empty(2, 3, device="meta").T, torch.empty(0), torch.Size([1, 2]), torch.bfloat16, torch.device("cpu")],
        [None, True, 2**70, -1.5, float("nan"), 1j, "é", b"", b"\xff", bytearray(b"a"), range(3), Path("a/b")],
        [{1}, frozenset({2}), Counter("aab"), defaultdict(int, a=1), deque([1], 2), deque(), OrderedDict({(1, 2): 3})],
        [
            argparse.Namespace(lr=0.1, version=torch.__version__),
            np.float64(0.5),
            np.True_,
            np.array(["ab"]),
            np.ones(2, ">i4"),
            np.zeros(0),
        ],
        [np.arange(6.0).reshape(2, 3).T, np.random.RandomState(0).get_state()],
    ]


@each_format
@pytest.mark.parametrize("mmap", [False, True])
def test_checkpoints_load_as_they_were_saved(tmp_path, options, mmap):
    state = [checkpoint(), assorted(), [torch.arange(3).to(getattr(torch, name)) for name in DTYPES]]
    torch.save(state, tmp_path / "state.bin", **options)
    copy = eagerly.load(tmp_path / "state.bin", mmap=mmap)
    assert described(copy) == described(state)
    for each in (state, copy):
        each[0]["model"]["0.weight"].zero_()  # which is tied
        each[1][0][1].fill_(-1)  # which overlaps other views
        each[1][6][1][1][0] = 5
    assert described(copy) == described(state)


def test_files_without_checksums_load():
    torch.serialization.set_crc32_options(False)
    try:
        file = pytorch_file(torch.ones(2))
    finally:
        torch.serialization.set_crc32_options(True)
    assert eagerly.load(io.BytesIO(file)).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (torch.nn.Linear(1, 1), r"torch.nn.modules.linear.Linear.*state_dict\(\)"),
        (torch.ones(1, dtype=torch.complex64), "Eagerly lacks"),
        (torch.ones(1, dtype=torch.uint16), "Eagerly lacks"),
        (torch.ones(1).to_sparse(), "Eagerly lacks"),
        (torch.ones(1)._neg_view(), "resolve_neg"),
        (torch.ones(1).untyped_storage(), "bare storage"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_not_on_the_allow_list_is_named(value, message):
    with pytest.raises(LoadError, match=message):
        eagerly.load(io.BytesIO(pytorch_file({"x": value})), weights_only=False)


def mutations(data, count):
    choose = random.Random(0)
    for _ in range(count):
        at, other = choose.randrange(len(data)), choose.randrange(len(data))
        flipped = bytes([data[at] ^ 1 << choose.randrange(8)])
        yield data[:at] + choose.choice([flipped, flipped, b"", b"\xff" * 4, data[other : other + 6]]) + data[at + 1 :]


def outcome(data):
    try:
        return eagerly.load(io.BytesIO(data))
    except LoadError:
        return LoadError


def test_a_damaged_archive_is_refused_or_gives_the_right_state():
    state = {"a": torch.arange(4.0), "b": torch.ones(4)}
    outcomes = {repr(described(outcome(data))) for data in mutations(pytorch_file(state), 600)}
    assert outcomes == {repr(described(state)), repr(described(LoadError))}


def test_a_damaged_pickle_loads_or_raises_load_error():
    # This format has no checksums that would hide the pickle from the test.
    file = pytorch_file(assorted()[:6], _use_new_zipfile_serialization=False)
    assert sum(outcome(data) is LoadError for data in mutations(file, 250)) > 125


@each_format
def test_a_truncated_file_is_refused(options):
    file = pytorch_file({"a": torch.arange(4.0)}, **options)
    assert {outcome(file[:length]) for length in range(0, len(file), 7)} == {LoadError}


def test_a_big_endian_file_is_refused():
    with (
        zipfile.ZipFile(io.BytesIO(pytorch_file(torch.ones(1)))) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, b"big" if name.endswith("byteorder") else old.read(name))
    with pytest.raises(LoadError, match="big-endian"):
        eagerly.load(io.BytesIO(file.getvalue()))


def test_safetensors_files_pass_both_ways_in_every_dtype(tmp_path):
    state = {name: torch.arange(6).reshape(2, 3).to(getattr(torch, name)) for name in DTYPES}
    safetensors.torch.save_file(state, tmp_path / "theirs")
    ours = eagerly.load(tmp_path / "theirs")
    eagerly.save(ours, tmp_path / "ours")
    for copy in (
        ours,
        safetensors.torch.load_file(tmp_path / "ours"),
        torch.load(tmp_path.joinpath("ours").rename(tmp_path / "ours.safetensors")),
    ):
        assert described({name: copy[name] for name in DTYPES}) == described(state)
