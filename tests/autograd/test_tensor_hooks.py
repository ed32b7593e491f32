"""Tensor hooks and `retain_grad`."""

import pytest

import eagerly


@pytest.fixture
def x():
    return eagerly.tensor([1.0, 2.0], requires_grad=True)


@pytest.fixture(params=["leaf", "result", "view"])
def y(request, x):
    """Something equal to `x` to put a hook on."""
    return {"leaf": x, "result": x * 1, "view": x[:]}[request.param]


def test_a_hook_is_called_once_with_the_total(x, y):
    seen = []
    y.register_hook(lambda grad: seen.append(grad.tolist()))
    (y * y + y).sum().backward()
    assert seen == [x.grad.tolist()] == [[3, 5]]


def test_hooks_replace_the_gradient_in_the_order_of_registration(x, y):
    y.register_hook(lambda grad: grad + 1)
    y.register_hook(lambda grad: None)
    y.register_hook(lambda grad: grad * 10)
    y.sum().backward()
    assert x.grad.tolist() == [20, 20]


def test_a_hook_added_after_the_forward_pass_is_called(x, y):
    loss = y.sum()
    y.register_hook(lambda grad: grad * 3)
    loss.backward()
    assert x.grad.tolist() == [3, 3]


def test_a_removed_hook_is_not_called(x, y):
    handle = y.register_hook(lambda grad: grad * 3)
    y.register_hook(lambda grad: grad * 5)
    handle.remove()
    handle.remove()
    y.sum().backward()
    assert x.grad.tolist() == [5, 5]


def test_a_hook_may_remove_itself(x, y):
    handle = y.register_hook(lambda grad: handle.remove() or grad * 3)
    y.register_hook(lambda grad: grad * 2)
    loss = y.sum()
    loss.backward(retain_graph=True)
    loss.backward()
    assert x.grad.tolist() == [8, 8]


def test_grad_sees_the_hooks_of_its_inputs_once(x, y):
    y.register_hook(lambda grad: grad * 3)
    assert [eagerly.autograd.grad(y.sum(), t)[0].tolist() for t in (y, x)] == [[3, 3], [3, 3]]


def test_a_hook_is_recorded_under_create_graph(x, y):
    handle = y.register_hook(lambda grad: grad * grad)
    (first,) = eagerly.autograd.grad((y * y).sum(), x, create_graph=True)
    handle.remove()
    assert eagerly.autograd.grad(first.sum(), x)[0].tolist() == [8, 16]


def test_a_gradient_that_a_hook_keeps_is_not_overwritten(x, y):
    kept = []
    y.register_hook(kept.append)
    for _ in range(2):
        (y * 3).sum().backward(retain_graph=True)
    assert [grad.tolist() for grad in [*kept, x.grad]] == [[3, 3], [3, 3], [6, 6]]


def test_an_exception_in_a_hook_reaches_the_caller_and_leaves_the_engine_usable(x, y):
    error = KeyError("from the hook")

    def fail(grad):
        raise error

    handle = y.register_hook(fail)
    with pytest.raises(KeyError) as raised:
        y.sum().backward(retain_graph=True)
    assert raised.value is error
    assert (eagerly.is_grad_enabled(), x.grad) == (True, None)
    handle.remove()
    y.sum().backward()
    assert x.grad.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("hook", "error"),
    [(lambda grad: grad[:1], RuntimeError), (lambda grad: grad.double(), RuntimeError), (lambda grad: 1, TypeError)],
    ids=["shape", "dtype", "type"],
)
def test_what_a_hook_returns_is_checked(y, hook, error):
    y.register_hook(hook)
    with pytest.raises(error):
        y.sum().backward()


def test_a_hook_may_run_backward_itself(x, y):
    other = eagerly.tensor(3.0, requires_grad=True)
    inner = other * other
    y.register_hook(lambda grad: inner.backward())
    y.sum().backward()
    assert (x.grad.tolist(), other.grad.item()) == ([1, 1], 6)


def test_a_hook_outlives_its_tensor(x):
    y = x * 2
    y.register_hook(lambda grad: grad * 5)
    y = y.sum()
    y.backward()
    assert x.grad.tolist() == [10, 10]


def test_a_hook_belongs_to_the_value_at_the_time_of_registration(x):
    seen = []
    y = x * 1
    y.register_hook(lambda grad: seen.append(("before", grad.tolist())))
    y.mul_(3)
    y.register_hook(lambda grad: seen.append(("after", grad.tolist())))
    y.sum().backward()
    assert seen == [("after", [1, 1]), ("before", [3, 3])]


def test_a_hook_on_one_output_of_a_split_affects_only_that_output(x):
    first, second = x.unbind()
    second.register_hook(lambda grad: grad * 5)
    (first + second).backward()
    assert x.grad.tolist() == [1, 5]


def test_a_tensor_without_a_gradient_refuses_hooks():
    with pytest.raises(RuntimeError):
        eagerly.ones(1).register_hook(print)
    with pytest.raises(RuntimeError):
        eagerly.ones(1).retain_grad()


def test_retain_grad_accumulates_what_the_hooks_return(x, y):
    y.retain_grad()
    y.retain_grad()
    y.register_hook(lambda grad: grad * 2)
    for _ in range(2):
        (y * 3).sum().backward(retain_graph=True)
    assert y.grad.tolist() == x.grad.tolist() == [12, 12]


def test_retain_grad_follows_an_in_place_op(x):
    y = x * 1
    y.retain_grad()
    y.mul_(3)
    y.sum().backward()
    assert (y.grad.tolist(), x.grad.tolist()) == ([1, 1], [3, 3])


def test_a_retaining_tensor_may_die_before_backward(x):
    y = x * 2
    y.retain_grad()
    y = y.sum()
    y.backward()
    assert x.grad.tolist() == [2, 2]
