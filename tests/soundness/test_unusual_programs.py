"""Finalisers, threads and recursion that reach the runtime at awkward moments. Each runs in a process of its own."""

import subprocess
import sys

import pytest

PRELUDE = """
import gc, sys, threading, weakref
import numpy as np
import eagerly

def raises(kind, function):
    try:
        function()
    except kind:
        return True
    return False

def absent(count, gather):
    from eagerly.zero import hooks
    return hooks.absent(count, dtype=eagerly.float32, device="cpu", gather=gather or (lambda: None))
"""

PROGRAMS = {
    "a gradient's finaliser runs backward into the same leaf": """
w = eagerly.ones(2, requires_grad=True)
other, seen = (w * 3).sum(), []
def hook(grad):
    if not seen:
        seen.append(weakref.finalize(grad, other.backward))
w.register_hook(hook)
(w * 2).sum().backward()
assert w.grad.tolist() == [5.0, 5.0]
""",
    "a collection starts while a replay frees its inputs": """
x = eagerly.zeros(3, requires_grad=True)
f = eagerly.graph.trace(lambda a, b: (a + b).exp().log() * 2, x * 1, x * 2)
f(x * 1, x * 2).sum().backward()
a, b = x * 1, x * 2
weakref.finalize(a, gc.collect), weakref.finalize(b, gc.collect)
y = f(a, b)
del a, b
y.sum().backward()
assert x.grad.tolist() == [12.0] * 3
""",
    "a collector's callback looks at every new tensor": """
def scan(*_):
    shapes.update(item.shape for item in gc.get_objects(0) if type(item) is eagerly.Tensor)
shapes, kept = set(), []
gc.callbacks.append(scan)
for i in range(5000):
    gc.set_threshold(5 + i % 7)
    kept.append(eagerly.ones(1))
assert shapes == {(1,)}
""",
    "a leaf dies deep within a chain's destruction": """
class Probe:
    def __del__(self):
        leaf = eagerly.ones(1, requires_grad=True)
        node = eagerly.autograd.graph.get_gradient_edge(leaf).node
        del leaf
        owners.append(node.variable)
owners, y = [], eagerly.ones(1, requires_grad=True)
for _ in range(50):
    y.probe = Probe()
    y = y.sin()
del y
assert len(owners) == 50 and all(owner is None for owner in owners)
""",
    "a long chain of borrowed memory is freed": """
before, t = eagerly._C.live_objects(), eagerly.ones(1)
for _ in range(100_000):
    t = eagerly.from_numpy(np.from_dlpack(t))
del t
assert eagerly._C.live_objects() == before
""",
    "a thread replaces the data of a tensor that is being copied for an op": """
eagerly.set_num_threads(1)
sys.setswitchinterval(1e-5)
whole, large = eagerly.zeros(10**5), eagerly.zeros(10**7)
target, small, shifted, is_done = whole[1:], whole[1:], whole[:-1], False
def flip():
    while not is_done:
        for data in (large, small):
            target.data = data
thread = threading.Thread(target=flip)
thread.start()
for _ in range(500):
    raises(RuntimeError, lambda: target.add_(shifted))
    raises(RuntimeError, lambda: target.index_add_(0, eagerly.arange(len(shifted)), shifted))
is_done = True
thread.join()
assert not large.any() and not whole.any()
""",
    "objects are made without their constructors": """
for kind in (eagerly.dtype, eagerly.device):
    assert raises(TypeError, lambda: repr(kind.__new__(kind)))
assert raises(TypeError, lambda: eagerly.ones(1, device=eagerly.device.__new__(eagerly.device)))
assert raises(TypeError, lambda: eagerly.rand(1, generator=eagerly.Generator.__new__(eagerly.Generator)))
""",
    "methods of the runtime's classes get None as self": """
for kind in (item for item in vars(eagerly._C).values() if type(item) is type(eagerly.dtype)):
    for name, member in vars(kind).items():
        call = getattr(member, "fget", None) or getattr(member, "__func__", None)
        assert not call or name == "__eq__" or raises(TypeError, lambda: call(None)), name
""",
    "a subclass's slots are cleared while its leaf dies": """
class Slotted(eagerly.Tensor):
    __slots__ = ("probe",)
class Probe:
    def __del__(self):
        owners.append(node.variable is None)
owners = []
for _ in range(1000):
    leaf = eagerly.Tensor._make_subclass(Slotted, eagerly.ones(1), True)
    node = eagerly.autograd.graph.get_gradient_edge(leaf).node
    leaf.probe = Probe()
    del leaf
assert owners == [True] * 1000
""",
    "nested lists stand for more than fits": """
numbers, first, second = 0.0, [], []
for count in (3, 3, 5, 5, 7, 11, 13, 31, 41, 61, 151, 331, 1321):  # the factors of 2**60 - 1
    numbers = [numbers] * count
assert raises((MemoryError, RuntimeError), lambda: eagerly.tensor(numbers))
for _ in range(50):
    first, second = [first, second], [first, second]
assert eagerly.tensor(first).shape == (2,) * 50 + (0,)
""",
    "a number is stretched along a vast dimension of an empty tensor": """
number = eagerly.tensor(1.0, requires_grad=True)
cosines = eagerly.cosine_similarity(eagerly.empty(0, 2**59), number)
cosines.sum().backward()
assert cosines.shape == (0,) and number.grad == 0
""",
    "a gather hook replaces the data of the tensor that it gathers": """
def gather():
    storage.lend(memory)
    vector.data = eagerly.zeros(10**7)
memory = eagerly.zeros(4)
vector, storage = absent(4, gather)
vector.fill_(1)
assert memory.tolist() == [1.0] * 4 and not vector.any()
""",
    "a release hook reads its own tensor": """
vector, storage = absent(4, None)
storage.lend(eagerly.ones(4))
reads = []
storage.set_release_hook(lambda: reads.extend([vector.min().item(), vector.max().item()]))
assert vector.sum().item() == 4 and reads == [1.0, 1.0]
""",
    "absent storage dies deep within a chain of borrowed memory": """
def lend_to_the_dead():
    storage = absent(64, None)[1]
    storage.lend(eagerly.ones(64))
    present.append(storage.is_present)
present = []
for depth in range(12, 20):
    array = np.zeros(1)
    weakref.finalize(array, lend_to_the_dead)
    t = eagerly.from_numpy(array)
    del array
    for _ in range(depth):
        t = eagerly.from_numpy(np.from_dlpack(t))
    del t
assert present == [False] * 8
""",
    "a backend in Python moves an argument while it allocates": """
class Meddler:
    kernels = {"sum": lambda view, *rest: repr(view.memory)}
    write = read = lambda *_: None
    def allocate(self, index, size):
        for tensor in arguments:
            tensor.data = eagerly.ones(1000)
        return bytearray(size)
arguments = []
eagerly.backend.register("toy", Meddler())
arguments.append(eagerly.empty(1000, device="toy"))
assert raises(RuntimeError, arguments[0].sum)
""",
    "a thread changes a parameter's dtype during an update of several dtypes": """
eagerly.set_num_threads(1)
sys.setswitchinterval(1e-5)
narrow, single, double = (eagerly.zeros(10**6, dtype=dtype) for dtype in (eagerly.half, eagerly.float, float))
is_done, settings = False, (False, 0.1, 0.0, 0.0, 0.0, False, False)
parameters, gradients = [narrow, single.clone()], [narrow.clone(), single.clone()]
def flip():
    while not is_done:
        for data in (single, double):
            parameters[1].data = data
thread = threading.Thread(target=flip)
thread.start()
for _ in range(100):
    raises(RuntimeError, lambda: eagerly._C_ops._sgd_step_(parameters, gradients, [], *settings))
is_done = True
thread.join()
assert not single.any() and not double.any()
""",
    "modules and decorators recurse beyond the stack": """
class Endless(eagerly.nn.Module):
    def forward(self):
        return self()
@eagerly.no_grad()
def endless():
    return endless()
sys.setrecursionlimit(10**6)
assert raises(RecursionError, Endless()) and raises(RecursionError, endless) and eagerly.is_grad_enabled()
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_process_stays_sound_when(name):
    command = [sys.executable, "-c", PRELUDE + PROGRAMS[name]]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, "")
