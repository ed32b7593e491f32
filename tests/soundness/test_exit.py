"""The interpreter ends with its own status, whatever is alive or running then."""

import subprocess
import sys

import pytest

PRELUDE = """
import sys, threading, time
import eagerly
from eagerly.utils.checkpoint import checkpoint

def leaf(*shape, **options):
    return eagerly.ones(shape, requires_grad=True, **options)

def in_daemons(*works):
    def repeat(work, started):
        while True:
            work()
            started.set()

    for work in works:
        started = threading.Event()
        threading.Thread(target=repeat, args=(work, started), daemon=True).start()
        started.wait()

def nap(*_):
    time.sleep(0.001)

class Napping:
    def __del__(self, sleep=time.sleep):
        sleep(0.001)

class Slow(eagerly.autograd.Function):
    @staticmethod
    def forward(ctx, x, kept):
        ctx.kept = kept
        return x * 1

    @staticmethod
    def backward(ctx, upstream):
        return upstream, None

# Keeps the interpreter ending for long enough that each thread asks for its lock.
class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(0.03)

sys.lingering = Lingering()
"""

ALIVE = """
import builtins, numpy
x = leaf(300, 300)
y = checkpoint(lambda t: Slow.apply(t @ t, t).exp(), x, use_reentrant=False)
y.register_hook(lambda grad: y)
y.grad_fn.metadata["self"] = y
(x * x).sum().backward(create_graph=True)
traced = eagerly.graph.trace(eagerly.tanh, x)
sys.kept = builtins.kept = numpy.kept = [
    y, traced(x), x.detach().numpy(), numpy.from_dlpack(x.detach()), x.detach().__dlpack__(),
    eagerly.from_numpy(numpy.ones(3)), eagerly.from_dlpack(numpy.ones(3)),
    eagerly.frombuffer(bytearray(8), dtype=eagerly.int8),
]
hooks, profile = eagerly.autograd.graph.save_on_cpu(), eagerly.profiler.profile()
for scope in (hooks, profile, eagerly.autocast("cpu"), eagerly.device("cpu")):
    scope.__enter__()
z = x @ x

class Late:
    def __del__(self, w=leaf(2), out=sys.stdout, backward=eagerly._C.run_backward):
        backward(((w * 3).sum(),), (None,), (), False, False, True)
        assert w.grad.tolist() == [3, 3]

late = Late()
"""

IN_KERNELS = """
import ctypes

class Functions(ctypes.Structure):
    _fields_ = [(name, ctypes.c_void_p) for name in ("read", "write", "seek", "close")]

# Flushing this file sleeps. That comes last in `exit`, so a thread has time to meet what the libraries have freed.
libc = ctypes.CDLL(None)
libc.fopencookie.restype = ctypes.c_void_p
file = libc.fopencookie(ctypes.c_void_p(50_000), b"w", Functions(write=ctypes.cast(libc.usleep, ctypes.c_void_p)))
libc.fputc(0, ctypes.c_void_p(file))

eagerly.set_num_threads(2)
single, double = eagerly.rand(300, 300), eagerly.rand(1000, 1000, dtype=eagerly.float64)
images, filters = eagerly.ones(4, 32, 32, 32), eagerly.ones(32, 32, 3, 3)
in_daemons(single.sort, lambda: single @ single, lambda: eagerly.conv2d(images, filters), double.det)
sys.lingering = None
time.sleep(0.005)
"""

# The first call is short. Each later one takes minutes, and has begun when the interpreter ends.
IN_A_LONG_KERNEL = """
eagerly.set_num_threads(1)
operands = [eagerly.ones(1, 1, 1, 4)] * 3
in_daemons(lambda: eagerly.nn.functional.scaled_dot_product_attention(*operands))
operands = [eagerly.ones(1, 1, 10**6, 4)] * 3
time.sleep(0.02)
"""

IN_BACKWARD = """
shared = leaf(100_000)
traced = eagerly.graph.trace(lambda t: t.exp().sin(), shared)
in_daemons(
    lambda: (shared * shared).sum().backward(),
    lambda: traced(shared).sum().backward(),
    lambda: checkpoint(eagerly.exp, shared, use_reentrant=True).sum().backward(),
    lambda: checkpoint(eagerly.exp, shared, use_reentrant=False).sum().backward(),
)
"""

IN_CALLBACKS = """
def in_a_hook():
    y = leaf(1) * 2
    y.register_hook(nap)
    y.backward()

def in_a_finaliser_within_backward():
    with eagerly.autograd.graph.saved_tensors_hooks(lambda t: (t, Napping()), lambda packed: packed[0]):
        leaf(1).exp().backward()

def in_anomaly_mode():
    with eagerly.autograd.set_detect_anomaly(True):
        leaf(1).exp().backward()

class Index:
    def __index__(self):
        return nap() or 1

class Numbers:
    def __getitem__(self, index):
        return nap() or [1.0][index]

class Drowsy(eagerly.nn.Identity):
    def __getattribute__(self, name):
        return nap() or super().__getattribute__(name)

drowsy = Drowsy()
in_daemons(
    in_a_hook,
    in_a_finaliser_within_backward,
    in_anomaly_mode,
    lambda: Slow.apply(leaf(1), Napping()).exp().sum() is None,
    lambda: leaf(2, 2)[0, Index()],
    lambda: leaf(2, 2)[0, : Index()],
    lambda: eagerly.cat([leaf(2, 2)], Index()),
    lambda: eagerly.tensor([Numbers()]),
    lambda: drowsy(leaf(1)),
    eagerly.no_grad(nap),
)
"""

CASES = {
    "alive": ALIVE,
    "in kernels": IN_KERNELS,
    "in a long kernel": IN_A_LONG_KERNEL,
    "in backward": IN_BACKWARD,
    "in callbacks": IN_CALLBACKS,
}


def run(source):
    command = [sys.executable, "-X", "faulthandler", "-c", PRELUDE + source]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


@pytest.mark.parametrize("case", CASES)
def test_the_process_ends_quietly(case):
    done = run(CASES[case] + "print('the end')")
    assert (done.returncode, done.stdout, done.stderr) == (0, "the end\n", "")


def test_a_long_kernel_costs_neither_the_status_nor_what_c_has_buffered():
    done = run(IN_A_LONG_KERNEL + "import ctypes; ctypes.CDLL(None).printf(b'buffered'); sys.exit(3)")
    assert (done.returncode, done.stdout, done.stderr) == (3, "buffered", "")
