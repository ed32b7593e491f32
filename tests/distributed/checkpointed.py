"""A model with every kind of state that a checkpoint holds, and its training, alone or on several ranks."""

import copy
import sys

import eagerly
from eagerly import distributed, nn, optim, zero


class Net(nn.Module):
    def __init__(self, width=9, is_tied=True):
        super().__init__()
        self.emb = nn.Embedding(11, 7)
        self.body = nn.Sequential(nn.Linear(7, width), nn.Tanh(), nn.Linear(width, 7))
        self.head = nn.Linear(7, 11, bias=False)
        if is_tied:
            self.head.weight = self.emb.weight
        self.scale = nn.Parameter(eagerly.rand(()) + 0.5)
        self.frozen = nn.Parameter(eagerly.randn(7), requires_grad=False)
        self.unused = nn.Parameter(eagerly.randn(3))
        self.empty = nn.Parameter(eagerly.zeros(0, 2))
        self.register_buffer("calls", eagerly.tensor(0))
        self.register_buffer("shift", eagerly.randn(2, 3).t())
        self.note = {"last": None}

    def get_extra_state(self):
        return self.note

    def set_extra_state(self, state):
        self.note = state

    def forward(self, tokens):
        self.calls += 1
        self.note = {"last": int(self.calls)}
        return self.head(self.body(self.emb(tokens)) * self.scale + self.frozen)


def adam(model):
    matrices, rest = ([p for p in model.parameters() if (p.ndim == 2) == wanted] for wanted in (True, False))
    return optim.AdamW([{"params": matrices, "weight_decay": 0.1}, {"params": rest, "lr": 0.02}], lr=0.01)


def made(seed=0, dtype=eagerly.float64, optimizer=adam, shape=None, **sharding):
    eagerly.manual_seed(seed)
    model = Net(**(shape or {})).to(dtype)
    return zero.shard(model, optimizer(model), **sharding) if sharding else (model, optimizer(model))


def train(model, optimizer, steps, is_split=False, scheduler=None):
    optimizers = optimizer if isinstance(optimizer, list) else [optimizer]
    for step in steps:
        tokens = (eagerly.arange(12) * (step + 2) + step) % 11
        if is_split:
            tokens = tokens.chunk(distributed.get_world_size())[distributed.get_rank()]
        model.zero_grad()
        nn.functional.cross_entropy(model(tokens).double(), (tokens * 3 + 1) % 11).backward()
        for each in optimizers:
            each.step()
        if scheduler is not None:
            scheduler.step()


def trained(steps, is_split=False, **options):
    model, optimizer = made(**options)
    train(model, optimizer, range(steps), is_split)
    return model, optimizer


def state_of(model, optimizer, is_sharded=False):
    weights = zero.full_state_dict(model) if is_sharded else copy.deepcopy(model.state_dict())
    optimizers = [] if optimizer is None else optimizer if isinstance(optimizer, list) else [optimizer]
    return {"model": dict(weights), "optimizers": [each.state_dict() for each in optimizers]}


def assert_same(actual, expected, tolerance=0, where="state"):
    if isinstance(expected, eagerly.Tensor):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), where
        assert eagerly.allclose(actual, expected, rtol=0, atol=tolerance), where
    elif isinstance(expected, dict):
        assert actual.keys() == expected.keys(), where
        for key, value in expected.items():
            assert_same(actual[key], value, tolerance, f"{where}[{key!r}]")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), where
        for index, value in enumerate(expected):
            assert_same(actual[index], value, tolerance, f"{where}[{index}]")
    else:
        assert actual == expected, where


class FileCalls:
    """Within it, `action` runs just before the call of that number among those that open, write or change files."""

    _NAMES = frozenset({"open", "write", "flush", "fsync", "mkdir", "link", "replace", "unlink", "rmdir", "flock"})

    def __init__(self, number, action):
        self._left, self._action = number, action

    @property
    def was_reached(self):
        return self._left < 0

    def _observe(self, frame, event, function):
        if event == "c_call" and function.__name__ in self._NAMES:
            owner = function.__module__ or type(function.__self__).__module__
            if owner in ("posix", "io", "_io", "fcntl"):
                self._left -= 1
                if self._left == -1:
                    self._action()

    def __enter__(self):
        sys.setprofile(self._observe)
        return self

    def __exit__(self, *exception):
        sys.setprofile(None)
