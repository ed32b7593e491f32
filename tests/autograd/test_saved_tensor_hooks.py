"""`saved_tensors_hooks` and its relatives."""

import threading

import pytest

import eagerly
from eagerly.autograd import grad
from eagerly.autograd.graph import disable_saved_tensors_hooks, save_on_cpu, saved_tensors_hooks


@pytest.fixture
def x():
    return eagerly.tensor([1.0, 2.0], requires_grad=True)


def as_lists():
    return saved_tensors_hooks(eagerly.Tensor.tolist, eagerly.tensor)


class Cube(eagerly.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        result = x**3
        ctx.save_for_backward(x, None, result)
        return result

    @staticmethod
    def backward(ctx, upstream):
        return upstream * 3 * ctx.saved_tensors[2] / ctx.saved_tensors[0]


def test_what_the_unpack_hook_gives_is_what_backward_uses(x):
    with saved_tensors_hooks(lambda tensor: tensor.tolist(), lambda packed: eagerly.tensor(packed) * 10):
        y = x * x
    assert grad(y.sum(), x)[0].tolist() == [20, 40]


def test_packed_tensors_are_not_kept(x, leaked):
    with as_lists():
        y = x.exp().sin().cos().sum()
    assert leaked()["storages"] == len([y])


@pytest.mark.parametrize(
    "cube",
    [lambda x: x * x * x, lambda x: (3 * x.log()).exp(), Cube.apply, lambda x: (x * x).mul_(x)],
    ids=["inputs", "results", "function", "in place"],
)
def test_unpacked_tensors_get_their_history_back(x, cube):
    with as_lists():
        (first,) = grad(cube(x).sum(), x, create_graph=True)
    assert first.tolist() == pytest.approx([3, 12])
    assert grad(first.sum(), x)[0].tolist() == pytest.approx([6, 12], rel=1e-5)


def test_only_the_innermost_pair_of_this_thread_packs(x):
    packed = []

    def noting(name):
        return saved_tensors_hooks(lambda tensor: packed.append((name, tensor is x)) or tensor, lambda tensor: tensor)

    with noting("outer"):
        with noting("inner"):
            x.sin()
        thread = threading.Thread(target=x.sin)
        thread.start()
        thread.join()
        x.sin()
    x.sin()
    assert packed == [("inner", True), ("outer", True)]


def test_a_function_unpacks_once_for_each_backward(x):
    """PyTorch unpacks on every read of `saved_tensors`."""
    calls = []
    with saved_tensors_hooks(lambda tensor: tensor.detach(), lambda tensor: calls.append(1) or tensor):
        y = Cube.apply(x).sum()
    y.backward()
    assert len(calls) == 2


def test_backward_releases_what_was_packed(x):
    released = []

    class Packed:
        def __init__(self, tensor):
            self.tensor = tensor

        def __del__(self):
            released.append(True)

    with saved_tensors_hooks(Packed, lambda packed: packed.tensor):
        y = x.sin().sum()
    y.backward(retain_graph=True)
    assert not released
    y.backward()
    assert released
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()


def test_a_copy_in_a_narrower_dtype_serves(x):
    with saved_tensors_hooks(lambda tensor: tensor.bfloat16(), lambda tensor: tensor):
        y = x * x
    assert grad(y.sum(), x)[0].tolist() == [2, 4]


@pytest.mark.parametrize(("pack", "is_safe"), [(eagerly.Tensor.clone, True), (eagerly.Tensor.detach, False)])
def test_a_later_write_matters_only_if_the_hook_kept_the_same_memory(x, pack, is_safe):
    """PyTorch checks neither."""
    constant = eagerly.ones(2)
    with saved_tensors_hooks(pack, lambda tensor: tensor):
        y = (x * constant).sum()
    constant.zero_()
    if is_safe:
        assert grad(y, x)[0].tolist() == [1, 1]
    else:
        with pytest.raises(RuntimeError, match="inplace"):
            y.backward()


@pytest.mark.parametrize(
    ("pack", "unpack", "error"),
    [
        (lambda t: 1 / 0, lambda t: t, ZeroDivisionError),
        (lambda t: t.mul_(2), lambda t: t, RuntimeError),
        (lambda t: t, lambda t: 1 / 0, ZeroDivisionError),
        (lambda t: t, lambda t: 1, TypeError),
        (lambda t: t, lambda t: t[:1], RuntimeError),
    ],
    ids=["pack raises", "pack writes", "unpack raises", "type", "shape"],
)
def test_a_faulty_hook_raises(x, pack, unpack, error):
    with pytest.raises(error), saved_tensors_hooks(pack, unpack):
        (x * 1).sin().sum().backward()
    assert grad((x * x).sum(), x)[0].tolist() == [2, 4]


def test_a_write_whose_pack_hook_fails_still_enters_the_history(x):
    y = x * 1
    with pytest.raises(ZeroDivisionError), saved_tensors_hooks(lambda tensor: 1 / 0, lambda tensor: tensor):
        y.mul_(x)
    assert (y.tolist(), grad(y.sum(), x)[0].tolist()) == ([1, 4], [2, 4])


def test_save_on_cpu_changes_no_gradient(x):
    with save_on_cpu(pin_memory=True):
        y = (x * x * x).sum()
    (first,) = grad(y, x, create_graph=True)
    assert (first.tolist(), grad(first.sum(), x)[0].tolist()) == ([3, 12], [6, 12])


def test_hooks_can_be_ruled_out():
    with disable_saved_tensors_hooks("not here"), pytest.raises(RuntimeError, match="not here"), save_on_cpu():
        pass
    with save_on_cpu(), pytest.raises(RuntimeError, match="not here"), disable_saved_tensors_hooks("not here"):
        pass
