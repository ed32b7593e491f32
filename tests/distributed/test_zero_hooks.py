"""The hooks that sharding is made of, in one process, and the programs in docs/zero.md."""

import copy
import gc
import re
import sys
from pathlib import Path

import pytest
from launching import launch

import eagerly
from eagerly import nn
from eagerly.utils.checkpoint import checkpoint
from eagerly.zero import hooks

EXAMPLES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / "zero.md").read_text(), re.DOTALL)


class Lender:
    """Lends `memory` at each gather, and withdraws it after each use."""

    def __init__(self):
        self.memory, self.gathers = eagerly.arange(4.0), 0

    def vector(self):
        vector, self.storage = hooks.absent(4, dtype=eagerly.float32, device="cpu", gather=self.gather)
        self.storage.set_release_hook(self.storage.withdraw)
        return vector

    def gather(self):
        self.gathers += 1
        self.storage.lend(self.memory)


@pytest.fixture
def lender():
    return Lender()


def example_with(text):
    (source,) = [source for source in EXAMPLES if text in source]
    return source


def test_the_documented_policy_trains_as_sgd_does(tmp_path):
    exec(example_with("class OnDisk"), names := {})
    model = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 2))
    reference, x = copy.deepcopy(model), eagerly.randn(4, 3)
    optimizer = eagerly.optim.SGD(reference.parameters(), lr=0.1)
    names["train_from_disk"](model, tmp_path, lr=0.1)
    for _ in range(3):
        optimizer.zero_grad()
        for each in (model, reference):
            each(x).square().sum().backward()
        optimizer.step()
    for param, expected in zip(model.parameters(), reference.parameters(), strict=True):
        assert param.allclose(expected, atol=1e-6)
        assert hooks.is_absent(param) and param.grad is None


def test_the_documented_loop_gives_the_same_weights_on_one_and_two_ranks(tmp_path):
    ending = "import sys\nif distributed.get_rank() == 0: eagerly.save(weights, sys.argv[1])\n"
    (script := tmp_path / "train.py").write_text(
        f"import eagerly\neagerly.manual_seed(0)\n{example_with('zero.shard(model, optimizer, stage=3)')}{ending}"
    )
    for world in (1, 2):
        job = launch(world, script, tmp_path / f"{world}.pt")
        assert job.returncode == 0, job.stderr
    one, two = (eagerly.load(tmp_path / f"{world}.pt") for world in (1, 2))
    assert len(one) == 4 and all(two[key].allclose(value, atol=1e-5) for key, value in one.items())


TOUCHES = {
    "op": lambda v: (v + 0).tolist(),
    "tolist": lambda v: v.tolist(),
    "item": lambda v: [v[i].item() for i in range(4)],
    "numpy": lambda v: v.numpy().tolist(),
    "dlpack": lambda v: eagerly.from_dlpack(v).tolist(),
    "view": lambda v: v.view(2, 2).t().t().flatten().tolist(),
    "deepcopy": lambda v: copy.deepcopy(v).tolist(),
    "conversion": lambda v: v.double().tolist(),
}


@pytest.mark.parametrize("touch", TOUCHES.values(), ids=TOUCHES)
def test_a_touch_gathers_and_then_releases(lender, touch):
    vector = lender.vector()
    assert touch(vector) == [0, 1, 2, 3]
    assert hooks.is_absent(vector) and not lender.storage.is_pinned and vector._version == 0


def test_describing_and_viewing_gather_nothing(lender):
    view = lender.vector().view(2, 2).t()[0].detach()
    assert (view.shape, view.stride(), repr(view)) == ((2,), (2,), "tensor(..., size=(2,))")
    assert lender.storage.manages(view) and not lender.storage.manages(lender.memory) and lender.gathers == 0


def test_backward_gathers_what_it_saved(lender):
    x = eagerly.ones(4, requires_grad=True)
    y = (x * lender.vector()).sum()
    assert not lender.storage.is_present
    y.backward()
    assert x.grad.tolist() == [0, 1, 2, 3] and lender.gathers == 2


def test_writes_reach_the_memory_and_are_reported_once(lender):
    vector = lender.vector()
    vector.sum()
    assert not lender.storage.take_written()
    vector[1:3].zero_()
    assert lender.memory.tolist() == [0, 0, 0, 3]
    assert [lender.storage.take_written(), lender.storage.take_written()] == [True, False]


def test_an_export_pins_the_memory_beyond_a_withdrawal(lender):
    vector = lender.vector()
    array = vector.numpy()
    lender.storage.withdraw()
    lender.memory = eagerly.zeros(4)
    assert lender.storage.is_pinned and hooks.is_absent(vector) and array.tolist() == [0, 1, 2, 3]
    assert lender.storage.take_written() and lender.storage.take_written()
    with pytest.raises(RuntimeError, match="still uses other memory"):
        vector.sum()
    del array
    assert vector.tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize(
    "memory",
    [eagerly.zeros(3), eagerly.zeros(4).double(), eagerly.zeros(8)[::2], eagerly.zeros(5)[1:], Lender().vector()],
)
def test_unfit_memory_is_refused(lender, memory):
    vector = lender.vector()
    with pytest.raises(RuntimeError, match="lend: "):
        lender.storage.lend(memory)
    assert vector.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (lambda vector: None, RuntimeError, "lent it no memory"),
        (lambda vector: vector.sum(), RuntimeError, "while it was being gathered"),
        (lambda vector: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_faulty_gather_raises_and_can_be_tried_again(fault, kind, message):
    actions = [lambda _: storage.lend(eagerly.ones(2)), fault]
    vector, storage = hooks.absent(2, dtype=eagerly.float32, device="cpu", gather=lambda: actions.pop()(vector))
    with pytest.raises(kind, match=message):
        vector.sum()
    assert vector.tolist() == [1, 1]


def test_the_error_of_a_release_hook_is_reported_and_not_raised(lender, monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reported.append(report.exc_type))
    vector, reported = lender.vector(), []
    lender.storage.set_release_hook(lambda: 1 / 0)
    assert vector.sum().item() == 6 and reported == [ZeroDivisionError]


def test_hooks_run_outside_the_modes_of_the_op(lender):
    modes, vector = [], lender.vector()

    def note():
        return modes.append(
            (eagerly.is_grad_enabled(), eagerly.is_inference_mode_enabled(), eagerly.eye(1).mm(eagerly.eye(1)).dtype)
        )

    lender.storage.set_release_hook(note)
    vector.sum()
    with eagerly.inference_mode(), eagerly.autocast("cpu"):
        vector.sum()
    assert set(modes) == {(False, False, eagerly.float32)}


def test_a_storage_drops_its_hooks_with_its_last_tensor(leaked):
    lender = Lender()
    lender.vector().sum()
    lender.gather()  # too late to matter
    assert not lender.storage.is_present
    del lender
    assert leaked() == {}


def test_bad_arguments_are_refused():
    def absent(numel=1, **changes):
        return hooks.absent(numel, **{"dtype": eagerly.float32, "device": "cpu", "gather": gc.collect} | changes)

    with pytest.raises(RuntimeError, match="-1"):
        absent(-1)
    with pytest.raises(RuntimeError):
        absent(2**62)
    with pytest.raises(RuntimeError, match="meta"):
        absent(device="meta")
    with pytest.raises(TypeError, match="dtype"):
        absent(dtype="float32")
    with pytest.raises(TypeError, match="callable"):
        absent(gather=3)
    with pytest.raises(TypeError, match="callable"):
        hooks.on_gradient_ready(eagerly.ones(1), 3)
    with pytest.raises(TypeError, match="leaf"):
        hooks.before_gradient(eagerly.ones(1, requires_grad=True) * 2, gc.collect)
    with pytest.raises(RuntimeError, match="no backward pass"):
        hooks.at_end_of_backward(gc.collect)


def test_gradient_hooks_surround_the_accumulation_and_outlast_freezing():
    param, seen = nn.Parameter(eagerly.ones(()), requires_grad=False), []

    def note():
        return seen.append(None if param.grad is None else param.grad.item())

    handles = [hooks.before_gradient(param, note), hooks.on_gradient_ready(param, note)]
    assert not param.requires_grad
    param.requires_grad_()
    for _ in range(2):
        (param * 2 + param).backward()
    for handle in handles:
        handle.remove()
    (param * 2).backward()
    assert seen == [None, 3, 3, 6]


def test_the_end_of_backward_is_that_of_the_outermost_pass():
    inner, outer = (eagerly.ones(2, requires_grad=True) for _ in range(2))
    events, numbers = [], []
    for name, param in (("inner", inner), ("outer", outer)):
        hooks.on_gradient_ready(param, lambda name=name: (events.append(name), numbers.append(hooks.backward_id())))
    hooks.on_gradient_ready(inner, lambda: hooks.at_end_of_backward(lambda: events.append("end")))
    for _ in range(2):
        checkpoint(lambda x: x * inner, outer * 2, use_reentrant=True).sum().backward()
    assert events == ["inner", "outer", "end"] * 2
    assert 0 != numbers[0] == numbers[1] != numbers[2] == numbers[3] and hooks.backward_id() == 0
