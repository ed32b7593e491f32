"""Autograd and the allocators under threads and across `fork`. Each case runs in a process of its own."""

import textwrap

import pytest

THREADS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor

sys.setswitchinterval(1e-5)

def in_threads(function, count=4):
    start = threading.Barrier(count)
    def run(index):
        start.wait()
        return function(index)
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))
"""


@pytest.fixture
def run_threaded(run_python):
    return lambda source: run_python(THREADS + textwrap.dedent(source))


# Ops on the larger tensor release the GIL.
@pytest.mark.parametrize("size", [1, 300_000])
@pytest.mark.parametrize("hook", ["", "w.register_hook(lambda grad: grad * 1)"], ids=["plain", "hooked"])
def test_threads_accumulate_into_one_leaf(run_threaded, size, hook):
    source = f"""
        w = eagerly.ones({size}, requires_grad=True)
        {hook}
        in_threads(lambda _: [(w * 2).sum().backward() for _ in range(50)])
        print(w.grad.min().item(), w.grad.max().item())
    """
    assert run_threaded(source) == "400.0 400.0"


def test_threads_share_a_retained_graph(run_threaded):
    source = """
        w = eagerly.full((300_000,), 3.0, requires_grad=True)
        y = (w * w)[1:].sum()
        in_threads(lambda _: [y.backward(retain_graph=True) for _ in range(10)])
        print(w.grad[0].item(), w.grad[1:].min().item(), w.grad.max().item())
    """
    assert run_threaded(source) == "0.0 240.0 240.0"


def test_threads_that_race_to_release_a_graph_get_its_gradient_or_an_error(run_threaded):
    source = """
        def attempt(_):
            try:
                return eagerly.autograd.grad(y, w)[0].mean().item()
            except RuntimeError as error:
                assert "retain_graph" in str(error)

        outcomes = set()
        for _ in range(20):
            w = eagerly.full((300_000,), 2.0, requires_grad=True)
            y = (w * w * (w * w)).sum()
            outcomes.update(in_threads(attempt))
        print(outcomes - {None})
    """
    assert run_threaded(source) == "{32.0}"


def test_grad_mode_is_per_thread(run_threaded):
    source = """
        w, together = eagerly.ones(1, requires_grad=True), threading.Barrier(4)

        def records(index):
            enabled_at_first = eagerly.is_grad_enabled()
            with eagerly.set_grad_enabled(index % 2 == 0):
                together.wait()
                recorded = (w * 2).requires_grad
                together.wait()
            return enabled_at_first, recorded

        with eagerly.no_grad():
            print(in_threads(records))
    """
    assert run_threaded(source) == str([(True, True), (True, False)] * 2)


def test_a_backward_that_waits_in_a_hook_does_not_block_another(run_threaded):
    source = """
        w, together = eagerly.ones(1, requires_grad=True), threading.Barrier(4)

        def wait(grad):
            together.wait(60)

        w.register_hook(wait)
        in_threads(lambda _: (w * 2).backward())
        print(w.grad.item())
    """
    assert run_threaded(source) == "8.0"


def test_graphs_outlive_the_threads_that_built_them(run_threaded):
    source = """
        def build(_):
            y = w
            for _ in range(1000):
                y = y * 1 + 1
            return y

        before = eagerly._C.live_objects()
        w = eagerly.ones(5, requires_grad=True)
        for _ in range(5):
            results = in_threads(build)
            in_threads(lambda index: results.pop().sum().backward(), 3)
        print(w.grad[0].item(), results[0][0].item())
        del w, results
        print(eagerly._C.live_objects() == before)
    """
    assert run_threaded(source).split() == ["15.0", "1001.0", "True"]


def test_threads_draw_distinct_random_numbers(run_threaded):
    source = """
        draws = in_threads(lambda _: [eagerly.rand(100_000, dtype=eagerly.float64)[0].item() for _ in range(20)])
        print(len(set(sum(draws, []))))
    """
    assert run_threaded(source) == "80"


def test_a_daemon_thread_may_be_inside_backward_at_exit(run_threaded):
    source = """
        started = threading.Event()

        def train():
            w = eagerly.ones(300_000, requires_grad=True)
            w.register_hook(lambda grad: started.set())
            while True:
                (w * w).exp().sum().backward()

        threading.Thread(target=train, daemon=True).start()
        print(started.wait(60))
    """
    assert run_threaded(source) == "True"


FORK = """
import os, signal

def work(dtype):
    w = eagerly.ones(400, 400, dtype=dtype, requires_grad=True)
    (w @ w + w).sum().backward()
    return w.grad.mean().item() == 801

def works_in_a_child(check):
    child = os.fork()
    if child == 0:
        signal.alarm(30)
        os._exit(0 if check() else 1)
    return os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_child_forked_after_parallel_work_finishes(run_python, dtype):
    source = f"""
        eagerly.set_num_threads(2)
        check = lambda: work(eagerly.{dtype})
        print(check(), works_in_a_child(lambda: check() and works_in_a_child(check)), check())
    """
    assert run_python(FORK + textwrap.dedent(source)) == "True True True"


def test_a_child_forked_while_another_thread_allocates_and_accumulates_finishes(run_threaded):
    source = """
        w, stop = eagerly.ones(300_000, requires_grad=True), threading.Event()

        def step():
            (w * eagerly.rand(300_000)).sum().backward()
            return True

        def train():
            while not stop.is_set():
                step()

        thread = threading.Thread(target=train)
        thread.start()
        finished = all(works_in_a_child(step) for _ in range(20))
        stop.set()
        thread.join()
        print(finished)
    """
    assert run_threaded(FORK + textwrap.dedent(source)) == "True"
