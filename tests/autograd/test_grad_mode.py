"""Switching recording off and on, and leaving the graph with `detach` and `.data`."""

import pytest

import eagerly


@pytest.fixture
def x():
    yield eagerly.tensor([1.0, 2.0], requires_grad=True)
    assert eagerly.is_grad_enabled()


def test_modes_nest(x):
    with eagerly.no_grad():
        assert not (x * 2).requires_grad
        with eagerly.enable_grad():
            assert (x * 2).requires_grad
            with eagerly.set_grad_enabled(False):
                assert not (x * 2).requires_grad
            assert eagerly.is_grad_enabled()
        assert not eagerly.is_grad_enabled()


def test_an_exception_restores_the_mode(x):
    with pytest.raises(KeyError), eagerly.no_grad():
        raise KeyError
    assert (x * 2).requires_grad


def test_set_grad_enabled_works_as_a_plain_call(x):
    eagerly.set_grad_enabled(False)
    recorded = (x * 2).requires_grad
    eagerly.set_grad_enabled(True)
    assert not recorded


@pytest.mark.parametrize("decorator", ["no_grad", "no_grad()", "set_grad_enabled(False)"])
def test_a_mode_can_decorate_a_recursive_function(x, decorator):
    @eval(f"eagerly.{decorator}")
    def double(tensor, times):
        return double(tensor, times - 1) + tensor if times else tensor * 2

    assert eagerly.is_grad_enabled()
    assert not double(x, 2).requires_grad
    assert double.__name__ == "double"


def test_a_decorated_generator_has_its_mode_only_while_it_runs(x):
    @eagerly.no_grad()
    def doubles():
        yield x * 2
        yield x * 2

    assert [(y.requires_grad, eagerly.is_grad_enabled()) for y in doubles()] == [(False, True)] * 2


def test_a_factory_can_require_grad_under_no_grad():
    with eagerly.no_grad():
        assert eagerly.ones(1, requires_grad=True).requires_grad


def test_backward_under_no_grad_runs_and_create_graph_records(x):
    y = (x * x).sum()
    with eagerly.no_grad():
        (first,) = eagerly.autograd.grad(y, x, create_graph=True)
        assert not eagerly.is_grad_enabled()
    first.sum().backward()
    assert x.grad.tolist() == [2, 2]


def test_a_leaf_can_be_updated_in_place_only_under_no_grad(x):
    for update in (lambda: x.add_(1), lambda: x[0].zero_(), lambda: x.__setitem__(0, 5), lambda: x.copy_(x * 2)):
        with pytest.raises(RuntimeError, match="leaf"):
            update()
    with eagerly.no_grad():
        x -= 1
        x[0] = 7
    assert (x.tolist(), x.is_leaf, x.requires_grad) == ([7, 1], True, True)


def test_a_view_taken_under_no_grad_does_not_require_grad(x):
    """In PyTorch it claims to, but passes no gradient on."""
    with eagerly.no_grad():
        view = x[:1]
    assert not view.requires_grad
    (view * x).sum().backward()
    assert x.grad.tolist() == [1, 1]


def test_detach_shares_elements_and_version_but_not_history(x):
    y = x.exp()
    detached = y.detach()
    assert (detached.requires_grad, detached.grad_fn) == (False, None)
    detached.zero_()
    assert y.tolist() == [0, 0]
    with pytest.raises(RuntimeError):
        y.sum().backward()


def test_a_detached_tensor_starts_a_graph_of_its_own(x):
    start = (x * 2).detach().requires_grad_()
    (start * x).sum().backward()
    assert (start.grad.tolist(), x.grad.tolist()) == ([1, 2], [2, 4])


def test_detach_in_place_cuts_the_history(x):
    y = x * 2
    assert y.detach_() is y
    assert (y.requires_grad, y.is_leaf) == (False, True)
    with pytest.raises(RuntimeError):
        (x * 2)[:1].detach_()


def test_a_write_through_data_escapes_the_version_check(x):
    y = (x * x).sum()
    assert not x.data.requires_grad
    x.data.mul_(10)
    y.backward()
    assert x.grad.tolist() == [20, 40]


def test_assigning_data_replaces_the_elements_of_the_same_leaf(x):
    x.data = replacement = eagerly.tensor([1.0, 2.0, 3.0], dtype=eagerly.float64)
    replacement[0] = 4
    (x * x).sum().backward()
    assert (x.grad.tolist(), x.grad.dtype) == ([8, 4, 6], eagerly.float64)
    with pytest.raises(RuntimeError):
        x.data = eagerly.tensor([1])


def test_numpy_refuses_a_tensor_that_requires_grad(x):
    with pytest.raises(RuntimeError, match="detach"):
        x.numpy()
