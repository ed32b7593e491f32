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
