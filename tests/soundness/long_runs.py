"""Repeats kinds of training step, and prints how much more is alive afterwards, as JSON. Fails if one leaks.

python tests/soundness/long_runs.py --steps 100000 [KIND ...]
"""

import argparse
import ctypes
import gc
import itertools
import json
import os
import sys
import threading
from array import array
from contextlib import suppress

from passes import WAYS

import eagerly
from eagerly import nn
from eagerly.autograd.graph import register_multi_grad_hook, saved_tensors_hooks
from eagerly.nn import functional

# What the C library keeps for threads would count as in use: their spare blocks, their arenas and their stacks' tables.
EXACT_MALLOC = "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0"
COUNTS = ("tensors", "storages", "nodes", "pooled blocks", "buffer bytes", "Python blocks", "malloc bytes")
# The runtime's own counts are exact. The others may move by a few blocks, however long the run.
SLACK_BLOCKS = 50
SMALLEST_BLOCK = 32  # of malloc's, in bytes
libc = ctypes.CDLL(None)


class MallocInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in ("a", "b", "c", "d", "mapped", "e", "f", "in_use", "g", "h")]


libc.mallinfo2.restype = MallocInfo


def count_into(counts):
    gc.collect()
    sys._clear_type_cache()
    eagerly._C.empty_cache("cpu")
    malloc = libc.mallinfo2()
    counts[:] = array(
        "q",
        [
            *eagerly._C.live_objects().values(),
            eagerly._C.live_blocks(),
            eagerly._C.memory_stats("cpu")[0],
            sys.getallocatedblocks(),
            malloc.in_use + malloc.mapped,
        ],
    )


class Trainer:
    def __init__(self, optimizer=eagerly.optim.AdamW):
        self.model = nn.Sequential(nn.Linear(8, 40), nn.LayerNorm(40), nn.GELU(), nn.Dropout(0.1), nn.Linear(40, 4))
        self.optimizer = optimizer(self.model.parameters(), lr=1e-3)
        self.x = eagerly.randn(16, 8, requires_grad=True)

    def step(self, forward=None, x=None, **options):
        self.optimizer.zero_grad()
        scores = (forward or self.model)(self.x if x is None else x)
        loss = functional.cross_entropy(scores, eagerly.randint(4, scores.shape[:1]))
        loss.backward(**options)
        self.optimizer.step()
        return loss.item()


KINDS = {}


def kind(cost=1, warm_up=10):
    """Registers a function that returns a step. A run of it takes fewer steps by the factor `cost`."""
    return lambda make: KINDS.setdefault(make.__name__, (make, cost, warm_up))


@kind()
def ordinary():
    trainer = Trainer()
    scheduler = eagerly.optim.lr_scheduler.CosineAnnealingLR(trainer.optimizer, 1000)

    def step():
        trainer.step()
        nn.utils.clip_grad_norm_(trainer.model.parameters(), 1)
        scheduler.step()
        with eagerly.inference_mode():
            scores = trainer.model(eagerly.tensor(trainer.x.tolist()))
        return eagerly.from_numpy(scores.numpy()), eagerly.from_dlpack(scores[[0, 1], 1:]), scores.__dlpack__()

    return step


@kind(cost=4)
def layers():
    convolve = nn.Sequential(
        nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2), nn.Flatten(2)
    )
    recur, attend, embed = nn.LSTM(4, 4), nn.TransformerEncoderLayer(4, 2, 8), nn.Embedding(5, 4)
    optimizer = eagerly.optim.SGD(nn.ModuleList([convolve, recur, attend, embed]).parameters(), 1e-3, momentum=0.9)

    def step():
        optimizer.zero_grad(set_to_none=False)
        features = convolve(eagerly.randn(3, 2, 6, 6)) + embed(eagerly.randint(5, (3, 4)))
        attend(recur(features)[0]).square().mean().backward()
        optimizer.step()

    return step


@kind(cost=2)
def hooks():
    trainer = Trainer(eagerly.optim.RMSprop)
    weight = trainer.model[0].weight
    trainer.model[0].register_full_backward_hook(lambda module, grad_input, grad_output: grad_input)
    register_multi_grad_hook(list(trainer.model.parameters()), len)
    register_multi_grad_hook(list(trainer.model.parameters()), len, mode="any")

    def forward(x):
        with saved_tensors_hooks(lambda t: [t], lambda packed: packed[0]):
            y = trainer.model(x)
        y.retain_grad()
        y.register_hook(lambda grad: eagerly.autograd.graph.queue_callback(y.dim))  # a cycle
        y.grad_fn.register_prehook(tuple)
        y.grad_fn.register_hook(lambda *_: None)
        return y

    def step():
        with weight.register_hook(eagerly.neg), weight.register_post_accumulate_grad_hook(lambda _: None):
            trainer.step(forward)

    return step


def in_a_way(way):
    trainer = Trainer()
    forward = WAYS[way](trainer.model, trainer.x)
    return lambda: trainer.step(forward)


for name in ("nested", "checkpointed", "reentrant", "traced"):
    KINDS[name] = (lambda name=name: in_a_way(name), 1, 10)


@kind()
def autocast():
    trainer, scaler = Trainer(), eagerly.amp.GradScaler("cpu")

    def step():
        trainer.optimizer.zero_grad()
        with eagerly.autocast("cpu"):
            loss = trainer.model(trainer.x).square().mean()
        scaler.scale(loss).backward()
        scaler.step(trainer.optimizer)
        scaler.update()

    return step


@kind(cost=2)
def create_graph():
    trainer = Trainer()

    def penalised(x):
        y = trainer.model(x)
        return y + eagerly.autograd.grad(y.sum(), x, create_graph=True)[0].square().mean()

    def step():
        trainer.x.grad = None
        trainer.step(penalised)
        leaf = eagerly.ones(2, requires_grad=True)
        leaf.exp().sum().backward(create_graph=True)  # a cycle

    return step


@kind(cost=2)
def failures():
    trainer = Trainer()
    register_multi_grad_hook(list(trainer.model.parameters()), len)
    register_multi_grad_hook(list(trainer.model.parameters()), len, mode="any")

    def failing(x):
        y = x * 2
        y.register_hook(lambda _: 1 / 0)
        return trainer.model(y)

    x = trainer.x
    calls = [
        lambda: trainer.step(WAYS["checkpointed"](failing, x)),
        lambda: WAYS["nested"](lambda _: 1 / 0, x)(x),
        lambda: x @ x,
        lambda: x.sum("no dimension"),
        lambda: x[eagerly.tensor([99])],
        lambda: eagerly.tensor([[1], [2, 3]]),
        lambda: eagerly.linalg.inv(eagerly.zeros(2, 2)),
        lambda: eagerly.empty(1 << 50),
    ]

    def step():
        for call in calls:
            with suppress(ZeroDivisionError, RuntimeError, TypeError, ValueError):
                call()
                raise AssertionError("a call did not fail")

    return step


@kind()
def threads():
    trainer, large = Trainer(), eagerly.ones(1 << 18)

    def step():
        thread = threading.Thread(target=lambda: (trainer.step(), large + 1))
        thread.start()
        thread.join()

    return step


@kind(warm_up=48)
def changing_shapes():
    trainer, sizes = Trainer(), itertools.cycle(range(1, 49))
    return lambda: trainer.step(x=eagerly.randn(next(sizes), 8))


@kind(cost=20, warm_up=20)
def ever_new_traces():
    traced, scales = eagerly.graph.trace(eagerly.mul, eagerly.ones(2), 1), itertools.count(1000)
    x = eagerly.ones(2, requires_grad=True)
    return lambda: traced(x, next(scales)).sum().backward()


@kind(cost=10, warm_up=70)
def ever_new_gradient_layouts():
    x, elements = eagerly.ones(2, requires_grad=True), eagerly.ones(1 << 20)
    traced, strides = eagerly.graph.trace(lambda t: t.exp().sin().cos().tanh(), x), itertools.count(1000)
    return lambda: traced(x).backward(elements.as_strided((2,), (next(strides) % len(elements),)))


# These three show that the counts can tell.


@kind()
def leaking_tensors():
    x, kept = eagerly.ones(1000, requires_grad=True), []
    return lambda: kept.append(x.exp())


@kind()
def leaking_objects():
    return lambda: ctypes.pythonapi.Py_IncRef(ctypes.py_object(object()))


@kind()
def leaking_malloc():
    return lambda: libc.malloc(1)


def wait_for_ended_threads(count):
    """A thread gives its pools back after `join` has returned."""
    while len(os.listdir("/proc/self/task")) > count:
        os.sched_yield()


def growth(name, steps):
    make, cost, warm_up = KINDS[name]
    steps = max(steps // cost, 20)
    step, before, after = make(), array("q"), array("q")
    thread_count = len(os.listdir("/proc/self/task"))
    # Both counts follow the same calls, and none of them is a first one.
    for length, counts in ((warm_up, before), (warm_up, before), (steps, after)):
        for index in range(length):
            step()
            if index % 8 == 0:
                gc.collect()  # which keeps the free lists as short as they were
        if name == "threads":
            wait_for_ended_threads(thread_count)
        count_into(counts)
    gained = {what: late - early for what, early, late in zip(COUNTS, before, after, strict=True)}
    blocks = min(steps // 2, SLACK_BLOCKS)
    slack = {"Python blocks": blocks, "malloc bytes": blocks * SMALLEST_BLOCK}
    return {"steps": steps, "gained": gained, "leaks": [what for what in COUNTS if gained[what] > slack.get(what, 0)]}


def main():
    if os.environ.get("GLIBC_TUNABLES") != EXACT_MALLOC:
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | {"GLIBC_TUNABLES": EXACT_MALLOC})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("kinds", nargs="*", default=[name for name in KINDS if not name.startswith("leaking")])
    options = parser.parse_args()
    eagerly.set_num_threads(2)
    has_leaked = False
    for name in options.kinds:
        gc.freeze()
        run = growth(name, options.steps)
        print(json.dumps({"kind": name} | run), flush=True)
        has_leaked = has_leaked or bool(run["leaks"])
    sys.exit(has_leaked)


if __name__ == "__main__":
    main()
