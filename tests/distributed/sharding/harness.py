"""Running one training program twice: sharded on this rank's rows, and unsharded on the whole batch."""

import contextlib
import itertools
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import eagerly
from eagerly import distributed, nn, optim, zero

STAGES = (0, 1, 2, 3)
ALL_WORLDS = (1, 2, 3, 4)
ROWS, WIDTH = 12, 6


class Scenario(NamedTuple):
    run: Callable[[], None]
    worlds: tuple[int, ...]


SCENARIOS = {}


def scenario(worlds=(2,), **axes):
    """Registers a function for each combination of the axes' values. A dict gives its values names."""

    def register(function):
        named = [
            axis.items() if isinstance(axis, dict) else [(f"{key}={v}", v) for v in axis] for key, axis in axes.items()
        ]
        for choice in itertools.product(*named):
            name = "-".join([function.__name__, *(label for label, _ in choice)])
            assert name not in SCENARIOS
            arguments = dict(zip(axes, (value for _, value in choice), strict=True))
            SCENARIOS[name] = Scenario(partial(function, **arguments), worlds)
        return function

    return register


rank, world = distributed.get_rank, distributed.get_world_size


@contextlib.contextmanager
def raises(kind, *patterns):
    try:
        yield
    except kind as error:
        for pattern in patterns:
            assert re.search(pattern, str(error), re.DOTALL), f"{pattern!r} is not in {str(error)!r}"
    else:
        raise AssertionError(f"no {kind.__name__} was raised")


def assert_close(actual, expected, where="", tolerance=1e-5):
    if isinstance(expected, dict):
        assert list(actual) == list(expected), f"{where}: the keys are {list(actual)}, not {list(expected)}"
        for key in expected:
            assert_close(actual[key], expected[key], f"{where}[{key!r}]", tolerance)
    elif isinstance(expected, (list, tuple)):
        assert len(actual) == len(expected), where
        assert_close(dict(enumerate(actual)), dict(enumerate(expected)), where, tolerance)
    elif isinstance(expected, eagerly.Tensor):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), f"{where}: {actual}, not {expected}"
        gap = (actual.detach().cpu().double() - expected.detach().cpu().double()).abs()
        assert (gap <= tolerance).all(), f"{where} is off by {gap.max().item()}"
    else:
        assert actual == expected, f"{where}: {actual!r}, not {expected!r}"


def mlp(depth=3, width=WIDTH):
    return nn.Sequential(*[layer for _ in range(depth) for layer in (nn.Linear(width, width), nn.Tanh())])


class Net(nn.Module):
    """A model of those members, whose call is `function(model, *arguments)`."""

    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, *arguments):
        return self.function(self, *arguments)


def linear():
    return nn.Linear(WIDTH, WIDTH)


adamw = partial(optim.AdamW, lr=0.01, weight_decay=0.1)
sgd = partial(optim.SGD, lr=0.1, momentum=0.9, weight_decay=0.01)


def random(seed, *shape):
    return eagerly.randn(*shape, generator=eagerly.Generator().manual_seed(seed))


def error_of(output):
    return (output.float() - 0.5 if output.element_size() < 4 else output - 0.5).square().mean()


class Run:
    """One side of a comparison. `stage` is None for the reference, which does the work of all `ranks`."""

    def __init__(self, model, optimizer, stage):
        self.model, self.optimizer, self.stage = model, optimizer, stage
        self.is_reference = stage is None
        self.ranks = range(world()) if self.is_reference else [rank()]

    def rows(self, batch):
        return batch if self.is_reference else batch.chunk(world())[rank()]

    def loss(self, step):
        return error_of(self.model(self.rows(random(step, ROWS, WIDTH))))

    def loss_by_rank(self, step, forward):
        """For a `forward(rows, rank)` that differs between ranks."""
        parts = random(step, ROWS, WIDTH).chunk(world())
        return sum(error_of(forward(parts[each], each)) for each in self.ranks) / len(self.ranks)

    def train(self, steps=3, loss=None, before_step=lambda: None, first=0):
        """Returns what `before_step` did at each step."""
        seen = []
        for step in range(first, first + steps):
            self.optimizer.zero_grad()
            (loss or self.loss)(step).backward()
            seen.append(before_step())
            self.optimizer.step()
        return seen

    def gradients(self):
        return {name: None if p.grad is None else p.grad.clone() for name, p in self.model.named_parameters()}

    def no_sync(self):
        return contextlib.nullcontext() if self.is_reference else zero.no_sync(self.model)

    def state(self):
        if self.is_reference:
            return {key: value.clone() for key, value in self.model.state_dict().items()}
        return zero.full_state_dict(self.model)


def started(stage, build=mlp, optimizer=sgd, **options):
    eagerly.manual_seed(0)
    model = build()
    made = optimizer(model) if getattr(optimizer, "takes_model", False) else optimizer(model.parameters())
    if stage is not None:
        returned = zero.shard(model, made, stage, **options)
        assert returned[0] is model and returned[1] is made
    return Run(model, made, stage)


def of_model(make_optimizer):
    """Marks a function that makes its optimizers from the model, and not from its parameters."""
    make_optimizer.takes_model = True
    return make_optimizer


def agree(program, stage, build=mlp, optimizer=sgd, **options):
    """What `program(run)` returns, and the weights that it leaves, must be the reference's. Returns the sharded run."""
    reference, sharded = started(None, build, optimizer), started(stage, build, optimizer, **options)
    expected = program(reference)
    assert_close(program(sharded), expected, "the result")
    assert_close(sharded.state(), reference.state(), "the weights")
    return sharded


def absent_names(model):
    return [name for name, param in model.named_parameters() if zero.hooks.is_absent(param)]
