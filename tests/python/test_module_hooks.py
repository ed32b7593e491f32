"""Hooks around a call, where Eagerly goes beyond PyTorch. with_torch/ compares the rest."""

import copy
import dataclasses
import pickle
import sys
import weakref
from collections import OrderedDict, UserDict, defaultdict, namedtuple

import pytest

import eagerly
from eagerly import nn
from eagerly.nn.modules.module import register_module_forward_hook
from eagerly.utils.checkpoint import checkpoint

Pair = namedtuple("Pair", "a b")


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    a: object
    b: object


@dataclasses.dataclass
class Output(OrderedDict):
    """Has each field twice, and refuses most changes, as Hugging Face's outputs do."""

    a: object = None
    b: object = None
    absent: object = None

    def __post_init__(self):
        self["a"], self["b"] = self.a, self.b

    def update(self, *args, **kwargs):
        raise TypeError("read-only")

    clear = pop = update


class Dotted(dict):
    def __init__(self, a, b):
        super().__init__(a=a, b=b)
        self.__dict__ = self


class Row(list):
    def __init__(self, a, b):
        super().__init__([a, b])
        self.label = "row"


class Couple(tuple):
    def __new__(cls, a, b):
        return super().__new__(cls, (a, b))


def by_key(box):
    return box["a"], box["b"]


def by_attribute(box):
    return box.a, box.b


CONTAINERS = {
    "list": (lambda a, b: [a, b], tuple),
    "tuple": (lambda a, b: (a, b), tuple),
    "dict": (lambda a, b: {"a": a, "note": "text", "b": b}, by_key),
    "OrderedDict": (lambda a, b: OrderedDict(a=a, b=b), by_key),
    "defaultdict": (lambda a, b: defaultdict(list, a=a, b=b), lambda box: by_key(box) + tuple(box["new"])),
    "UserDict": (lambda a, b: UserDict(a=a, b=b), by_key),
    "namedtuple": (Pair, by_attribute),
    "frozen dataclass": (Frozen, by_attribute),
    "dict and dataclass": (Output, lambda box: (box["a"], box.b)),
    "dict of its attributes": (Dotted, by_attribute),
    "list subclass": (Row, lambda box: box.label and tuple(box)),
    "tuple subclass": (Couple, tuple),
    "nested": (lambda a, b: Frozen([{"x": a}], Pair(None, b)), lambda box: (box.a[0]["x"], box.b.b)),
}


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def leaf(value):
    return eagerly.tensor(value, requires_grad=True)


def numbers(grads):
    return [None if grad is None else grad.item() for grad in grads]


def double(module, args, output):
    return output * 2


@pytest.mark.parametrize("by_keyword", [False, True])
@pytest.mark.parametrize(("pack", "unpack"), CONTAINERS.values(), ids=CONTAINERS)
def test_backward_hooks_find_tensors_in_containers_and_keep_their_types(pack, unpack, by_keyword):
    a, b, seen = leaf(2.0), leaf(3.0), []
    given = pack(a, b)

    def forward(box):
        assert type(box) is type(given)
        x, y = unpack(box)
        return pack(x * y, x + y)

    module = Lambda(forward)
    module.register_full_backward_pre_hook(lambda m, outputs: (outputs[0] * 10, outputs[1]))
    module.register_full_backward_hook(lambda m, gi, go: seen.append(numbers(gi + go)) or (-gi[0], gi[1]))
    result = module(box=given) if by_keyword else module(given)
    product, total = unpack(result)
    (product + 5 * total).backward()
    assert type(result) is type(given) and unpack(given)[0] is a
    assert seen == [[10 * 3 + 5, 10 * 2 + 5, 10, 5]]
    assert numbers([a.grad, b.grad]) == [-35, 25]


def test_gradients_come_in_the_order_of_the_arguments_and_then_of_the_keywords():
    module, seen = Lambda(lambda a, n, rest, *, flag, c: (a + 2 * rest[0] + 3 * c).view(1).max(0)), []
    module.register_full_backward_hook(lambda m, gi, go: seen.append((numbers(gi), numbers(go))))
    unused = leaf(1.0)
    module(leaf(1.0), 7, [leaf(1.0), eagerly.ones(()), unused], flag=True, c=leaf(1.0)).values.backward()
    assert seen == [([1, None, 2, 0, 0, 3], [1, None])]
    assert unused.grad is None


def test_the_caller_sees_what_forward_adds_to_a_container():
    def forward(x, cache, log):
        cache["keys"].append(x * 2)
        cache["count"] = 2
        log.append("called")
        return x + 1

    module, first, log = Lambda(forward), leaf(1.0), []
    module.register_full_backward_hook(lambda *unused: None)
    cache = {"keys": (keys := [first])}
    cache["itself"] = cache
    module(leaf(4.0), cache, log)
    assert cache["keys"] is keys and keys[0] is first and numbers(keys) == [1, 8]
    assert cache["count"] == 2 and log == ["called"]


def test_a_write_to_a_tensor_that_a_backward_hook_watches_raises():
    watched = nn.ReLU(inplace=True)
    watched.register_full_backward_hook(lambda *unused: None)
    with pytest.raises(RuntimeError, match=r"modified in place.*clone\(\) it"):
        watched(leaf(1.0) * 2)


def test_a_checkpoint_takes_dataclasses_and_runs_backward_hooks_once():
    x, seen, module = leaf(3.0), [], Lambda(lambda box: Frozen(box.a * box.a, None))
    module.register_full_backward_hook(lambda m, gi, go: seen.append(numbers(gi)))
    checkpoint(module, Frozen(x, 1), use_reentrant=False).a.backward()
    assert seen == [[6]] and x.grad.item() == 6


def test_forward_is_called_directly_whenever_there_are_no_hooks():
    module = Lambda(lambda: sys._getframe(1).f_code.co_name)
    here = module()
    assert here == sys._getframe().f_code.co_name
    for register in (module.register_forward_hook, register_module_forward_hook):
        with register(lambda *unused: None):
            assert module() != here
        assert module() == here


def test_a_global_hook_outlasts_a_modules_own():
    module = nn.Identity()
    with register_module_forward_hook(double):
        module.register_forward_hook(double).remove()
        assert module(1) == 2


def test_a_write_to_a_hook_table_takes_effect():
    module = nn.Identity()
    module._forward_hooks["mine"] = double
    assert module(1) == 2
    module._forward_hooks.clear()
    assert module(1) == 1
    module._forward_hooks = OrderedDict(a=double, b=double)
    assert module(1) == 4
    module._forward_hooks = OrderedDict()
    assert module(1) == 1


def test_a_hook_may_remove_itself_and_an_overridden_call_runs_hooks():
    class Shifted(nn.Identity):
        def __call__(self, x):
            return super().__call__(x + 1)

    module = Shifted()
    handle = module.register_forward_hook(lambda m, args, y: handle.remove() or y * 10)
    assert [module(1), module(1)] == [20, 2]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))])
def test_a_copy_has_hooks_and_handles_of_its_own(duplicate):
    module = nn.Identity()
    module.handle = module.register_forward_hook(double)
    twin = duplicate(module)
    assert twin(1) == 2
    twin.handle.remove()
    assert (module(1), twin(1)) == (2, 1)


@pytest.mark.parametrize("runs_backward", [False, True])
def test_a_hooked_model_is_freed_without_the_collector(leaked, runs_backward):
    net = nn.Sequential(nn.LazyLinear(2), nn.utils.parametrizations.weight_norm(nn.Linear(2, 2)))
    net.spare = nn.LazyLinear(1)
    handles = [net.register_forward_hook(double), net.register_load_state_dict_pre_hook(lambda *unused: None)]
    handles.append(net.register_full_backward_hook(lambda *unused: None))
    net.load_state_dict(net.state_dict(), assign=True)
    loss = net(leaf([1.0])).sum()
    if runs_backward:
        loss.backward()
    reference = weakref.ref(net)
    del net, loss
    assert reference() is None and not leaked()
    handles[0].remove()
