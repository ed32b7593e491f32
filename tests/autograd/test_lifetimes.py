"""What frees tensors and graphs: reference counts at once, the collector for cycles, and neither by recursion."""

import gc
import weakref

import pytest

import eagerly

PRELUDE = """
class Keep(eagerly.autograd.Function):
    @staticmethod
    def forward(ctx, x, kept=None):
        ctx.kept = kept
        return x + 1

    @staticmethod
    def backward(ctx, upstream):
        return upstream, None

class Save(eagerly.autograd.Function):
    @staticmethod
    def forward(ctx, x, on_ctx=False):
        result = x + 1
        ctx.save_for_backward(x, result)
        ctx.result = result if on_ctx else None
        return result

    @staticmethod
    def backward(ctx, upstream):
        return upstream, None

def hooks(pack, unpack=lambda packed: packed):
    return eagerly.autograd.graph.saved_tensors_hooks(pack, unpack)

def checkpoint(function, *args):
    return eagerly.utils.checkpoint.checkpoint(function, *args, use_reentrant=False, preserve_rng_state=False)

def leaf():
    return eagerly.ones(1, requires_grad=True)
"""

# Each step makes `y` the head of a longer chain. The second entry is the gradient of its tail `x`, if there is one.
LINKS = {
    "nodes": ("y = y + 1", 1),
    "saved inputs": ("y = y * one", 1),
    "saved results": ("y = y.relu()", 1),
    "both operands": ("y = eagerly.maximum(y, y)", 1),
    "views": ("y = y[:]", 1),
    "splits": ("y = eagerly.cat(y.split(1))", 1),
    "in place": ("y.add_(1)", 1),
    "in place on views": ("y[:].mul_(one)", 1),
    "functions": ("y = Save.apply(y, False)", 1),
    "hooks on a chain": ("y = y + 1; y.register_hook(abs)", 1),
    "retained grads": ("y = y + 1; y.retain_grad()", 1),
    "packed tensors": ("with hooks(lambda t: [t], lambda packed: packed[0]): y = y * one", 1),
    "detach": ("y = y.detach()", None),
    "grad": ("z = leaf(); z.grad = y; y = z", None),
    "grad through nodes": ("z = leaf(); z.grad = y; y = z + 1", None),
    "attributes": ("z = leaf(); z.previous = y; y = z", None),
    "attributes through nodes": ("z = leaf(); z.previous = y; y = z * z", None),
    "hooks": ("z = leaf(); z.register_hook(y.mul); y = z", None),
    "hooks on nodes": ("z = x + 1; z.register_hook(y.mul); y = z", None),
    "node hooks": ("z = x + 1; z.grad_fn.register_prehook(y.mul); y = z", None),
    "metadata": ("z = x + 1; z.grad_fn.metadata[0] = y; y = z", None),
    "ctx": ("y = Keep.apply(x, [y])", None),
    "numpy": ("y = eagerly.from_numpy(y.detach().numpy())", None),
}

# The thread's small stack makes a chain of 10^5 links deeper than one of 10^6 is for the main thread.
CHAIN = """
import gc, threading

def build_and_drop(backward):
    x, one = leaf(), leaf()
    y = x.clone()
    for _ in range({length}):
        {step}
    z = None
    gc.collect()
    if backward:
        y.backward()
        assert x.grad.item() == {gradient}

def main():
    before = eagerly._C.live_objects()
    for backward in {{False, {gradient} is not None}}:
        build_and_drop(backward)
        assert eagerly._C.live_objects() == before, eagerly._C.live_objects()
    print("freed")

gc.disable()
threading.stack_size(512 * 1024)
thread = threading.Thread(target=main)
thread.start()
thread.join()
"""


@pytest.mark.parametrize(("step", "gradient"), LINKS.values(), ids=LINKS)
def test_a_long_chain_is_freed_without_recursion(run_python, step, gradient):
    assert run_python(PRELUDE + CHAIN.format(step=step, gradient=gradient, length=100_000)) == "freed"


def test_a_chain_of_a_million_ops(run_python):
    assert run_python(PRELUDE + CHAIN.format(step="y = y * one", gradient=1, length=1_000_000)) == "freed"


def test_a_long_chain_and_python_callbacks_may_be_alive_at_exit(run_python):
    source = (
        "y = leaf()\nfor _ in range(100_000):\n    y = Save.apply(y * y)\ny.register_hook(lambda g: y)\nprint('built')"
    )
    assert run_python(PRELUDE + source) == "built"


def execute(source):
    names = {"eagerly": eagerly}
    exec(PRELUDE + source, names)
    return names


@pytest.mark.parametrize(
    "source",
    [
        "y = (x * x).exp()",
        "y = x.exp(); y.backward()",
        "y = x.exp(); y.backward(retain_graph=True)",
        "y = x.clone().exp_()",
        "y = x.clone(); y.mul_(y)",
        "y = x.clone(); y[:].exp_()",
        "y = x.clone(); y[:].mul_(y)",
        "y = x.exp(); y.retain_grad(); y.backward()",
        "y = Save.apply(x)",
        "with hooks(lambda t: t): y = (x * x).exp()",
        "y = checkpoint(lambda t: (t * t).exp(), x)",
        "y = checkpoint(lambda t: checkpoint(eagerly.exp, t * t), x); y.backward(retain_graph=True)",
        "y = eagerly.autograd.grad(x.exp(), x, create_graph=True)",
        "y = x.exp(); y.register_hook(lambda grad: 1 / 0)\ntry: y.backward()\nexcept ZeroDivisionError: pass",
    ],
)
def test_a_graph_without_cycles_needs_no_collector(leaked, source):
    names = execute(f"x = leaf()\n{source}")
    assert leaked()
    del names["x"], names["y"]
    assert not leaked()


@pytest.mark.parametrize(
    "source",
    [
        "(x * x).backward(create_graph=True)",
        "(x.exp() * x.sin() * x).backward(create_graph=True)",
        "y = x * 2; y.retain_grad(); (y * y).backward(create_graph=True)",
        "y = Save.apply(x, True)",
        "y = Save.apply(x, True).exp()",
        "y = Save.apply(x, True); y.backward()",
        "y = []; y.append(Keep.apply(x, y) * x)",
        "x.itself = x",
        "x.result = (x * x).exp()",
        "x.view_of_it = x[:]",
        "y = x * 2; y.first, y.second = y.exp(), y.sin()",
        "x.register_hook(x.mul)",
        "y = x * 2; y.register_hook(y.mul)",
        "y = leaf(); x.grad, y.grad = y, x",
        "y = x * 2; y.grad_fn.register_hook(y.mul)",
        "y = x * 2; y.grad_fn.metadata[0] = y",
        "x.register_post_accumulate_grad_hook(x.mul)",
        "y = []\nwith hooks(lambda t: y): y.append((x * x).sin())",
        "y = []; y.append(checkpoint(lambda t, kept=y: (t * t).sin(), x))",
        "y = x * 2; eagerly.autograd.graph.register_multi_grad_hook([x, y], print)",
    ],
)
def test_the_collector_frees_cycles(leaked, source):
    names = execute(f"x = leaf()\n{source}")
    assert leaked()
    del names
    gc.collect()
    assert not leaked()


def test_the_collector_works_under_a_frame_without_builtins(leaked):
    execute("x = leaf(); (x.exp() * x.sin() * x).backward(create_graph=True)")
    eval("collect()", {"__builtins__": {}, "collect": gc.collect})
    assert not leaked()


def test_the_collector_leaves_a_cycle_that_a_live_graph_reaches():
    names = execute("x = leaf(); y = Save.apply(x, True); y.register_hook(y.mul); z = y * 3; del y")
    gc.collect()
    names["z"].backward()
    assert names["x"].grad.item() == 6


def test_the_collector_leaves_a_gradient_graph_that_is_in_use():
    x = eagerly.tensor(3.0, requires_grad=True)
    x.note = ["kept"]
    (x**3).backward(create_graph=True)
    reference, first = weakref.ref(x), x.grad * 1
    del x
    gc.collect()
    assert reference().note == ["kept"]
    assert eagerly.autograd.grad(first, reference())[0].item() == 18


def test_backward_releases_saved_tensors_while_the_result_lives(leaked):
    x = eagerly.ones(3, requires_grad=True)
    y = x.exp().sin().cos().sum()
    y.backward()
    assert leaked()["storages"] == 3  # x, its gradient and y


def test_a_result_that_no_gradient_needs_is_not_kept(leaked):
    x = eagerly.ones(3, requires_grad=True)
    y = ((x + 1) * 2 - 3).sum()
    assert leaked()["storages"] == len([x, y])


def test_a_tensor_keeps_its_identity_and_attributes_while_only_the_core_holds_it():
    class Marked(eagerly.nn.Parameter):
        pass

    x, held = eagerly.ones(1, requires_grad=True), Marked(eagerly.ones(1))
    held.note = "kept"
    x.grad, reference = held, weakref.ref(held)
    del held
    gc.collect()
    assert x.grad is reference()
    assert (type(x.grad), x.grad.note) == (Marked, "kept")
    x.grad = None
    assert reference() is None


def test_a_finaliser_may_use_tensors_while_a_graph_is_being_freed(leaked):
    results = []

    class Finaliser:
        def __del__(self):
            x = eagerly.tensor(3.0, requires_grad=True)
            (x * x).backward()
            results.append(x.grad.item())

    y = eagerly.ones(1, requires_grad=True)
    for _ in range(3):
        y.finaliser = Finaliser()
        y = y.sin()
    del y
    assert (results, leaked()) == ([6, 6, 6], {})
