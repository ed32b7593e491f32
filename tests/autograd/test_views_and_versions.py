"""The history of in-place ops on views and bases, and the check that saved tensors are unchanged."""

import pytest

import eagerly


@pytest.fixture
def x():
    return eagerly.tensor([1.0, 2.0, 3.0, 4.0], requires_grad=True)


def grad_of_sum(y, x):
    return eagerly.autograd.grad(y.sum(), x, retain_graph=True)[0].tolist()


def test_writing_into_a_slice_cuts_its_gradient(x):
    y = x * x
    y[1:] = 7
    assert grad_of_sum(y, x) == [2, 0, 0, 0]


def test_a_write_to_a_view_enters_the_history_of_the_base_and_of_other_views(x):
    y = x.clone()
    left, middle = y[:2], y[1:3]
    left.mul_(3)
    assert [grad_of_sum(t, x) for t in (y, left, middle)] == [[3, 3, 1, 1], [3, 3, 0, 0], [0, 3, 1, 0]]


def test_a_write_to_the_base_enters_the_history_of_its_views(x):
    y = x.clone()
    view = y.view(2, 2).t()[0]
    used_before = view + 0
    y.mul_(5)
    assert [grad_of_sum(t, x) for t in (view, used_before)] == [[5, 0, 5, 0], [1, 0, 1, 0]]


def test_an_expanded_view_follows_a_write_to_its_base(x):
    y = x.clone()
    view = y[:2].expand(3, 2)
    y.mul_(5)
    assert grad_of_sum(view, x) == [15, 15, 0, 0]


def test_a_buffer_starts_to_require_grad_when_a_view_of_it_is_written(x):
    buffer = eagerly.zeros(2, 4)
    column = buffer[:, 1]
    buffer[0] = x
    buffer[1] += x * x
    assert (buffer.requires_grad, column.requires_grad, column.is_leaf) == (True, True, False)
    assert [grad_of_sum(t, x) for t in (buffer, column)] == [[3, 5, 7, 9], [0, 5, 0, 0]]


def test_a_base_that_is_not_contiguous(x):
    y = x.view(2, 2).t() * 1
    y[0].mul_(3)
    assert grad_of_sum(y, x) == [3, 1, 3, 1]


def test_a_base_with_gaps_and_an_offset(x):
    base = eagerly.zeros(5, 9)[1::2, 1::2].detach()
    base[1].add_(x)
    base[:, 1:3].mul_(3)
    assert grad_of_sum(base, x) == [1, 3, 3, 1]


@pytest.mark.parametrize(
    "first_half", [lambda y: y.split(2)[0], lambda y: y.split(2)[0][:], lambda y: y.view(2, 2).unbind()[0]]
)
def test_the_outputs_of_a_split_can_be_written(x, first_half):
    """PyTorch raises."""
    y = x.clone()
    first_half(y).mul_(3)
    assert grad_of_sum(y, x) == [3, 3, 1, 1]


def test_an_in_place_op_keeps_the_old_values_that_its_gradient_needs(x):
    y = x.clone()
    y.mul_(x)
    assert grad_of_sum(y, x) == [2, 4, 6, 8]


def test_an_in_place_op_whose_operand_is_its_own_target(x):
    y = x.clone()
    y.mul_(y)
    assert grad_of_sum(y, x) == [2, 4, 6, 8]


def test_overlapping_operands_have_the_gradients_of_copies(x):
    y = x.clone()
    y[1:] += y[:-1]
    assert (y.tolist(), grad_of_sum(y, x)) == ([1, 3, 5, 7], [2, 2, 2, 1])


def test_a_view_of_a_leaf_follows_an_update_of_the_leaf(x):
    view = x[1:3]
    with eagerly.no_grad():
        x.mul_(2)
    assert grad_of_sum(view * view, x) == [0, 8, 12, 0]


def test_a_view_of_a_plain_tensor_can_be_a_leaf():
    view = eagerly.ones(4)[1:3].requires_grad_()
    (view[1:] * 2).sum().backward()
    assert (view.is_leaf, view.grad.tolist()) == (True, [0, 2])
    for target in (view, view[1:]):
        with pytest.raises(RuntimeError, match="leaf"):
            target.mul_(2)


def test_a_view_taken_under_no_grad_cannot_smuggle_a_write_past_the_history(x):
    y = x.clone()
    with eagerly.no_grad():
        view = y[:2]
    with pytest.raises(RuntimeError, match="no_grad"):
        view.mul_(x[:2])


def test_views_share_one_version():
    base = eagerly.zeros(4)
    aliases = [base, base[1:], base.view(2, 2).t(), base.detach(), base.split(2)[1]]
    for count, alias in enumerate(aliases, 1):
        alias.add_(1)
        assert [other._version for other in aliases] == [count] * len(aliases)
    assert base.clone()._version == 0


@pytest.mark.parametrize(
    "write",
    [
        "t.zero_()",
        "t += 1",
        "t[0] = 5",
        "t[1:].neg_()",
        "t.detach().fill_(2)",
        "t.copy_(t * 2)",
        "t.uniform_()",
        "t.clamp_(0, 1)",
        "eagerly.exp(t, out=t)",
        "eagerly.cat([-t[2:], -t[:2]], out=t)",
        "with eagerly.no_grad(): t.mul_(2)",
    ],
)
def test_any_write_to_a_saved_tensor_makes_backward_raise(x, write):
    t = eagerly.ones(4)
    y = (x * t).sum()
    exec(write, {"t": t, "eagerly": eagerly})
    with pytest.raises(RuntimeError, match=r"(?i)mul"):
        y.backward()


def test_a_saved_view_shares_the_version_of_its_base():
    t = eagerly.ones(1, 2)
    y = eagerly.tensor([[1.0, 2.0]], requires_grad=True) @ t.t()
    t.zero_()
    with pytest.raises(RuntimeError, match=r"(?i)matmul|mm"):
        y.sum().backward()


@pytest.mark.parametrize(
    "compute", [lambda y: y.exp(), lambda y: y.exp_(), lambda y: y[1:].exp_(), lambda y: y.softmax(0)]
)
def test_a_saved_result_is_checked_too(x, compute):
    y = compute(x.clone())
    y.add_(1)
    with pytest.raises(RuntimeError, match=r"(?i)exp|softmax"):
        y.sum().backward()


def test_a_tensor_that_no_required_gradient_needs_may_be_written(x):
    y, constant = x.clone(), eagerly.full((4,), 3.0)
    z = y * constant + y
    y.zero_()
    assert grad_of_sum(z, x) == [4, 4, 4, 4]


def test_a_refused_write_changes_neither_elements_nor_history(x):
    y = x * 2
    with pytest.raises(RuntimeError):
        y.mul_(eagerly.ones(3, requires_grad=True))
    assert (y.tolist(), grad_of_sum(y, x)) == ([2, 4, 6, 8], [2, 2, 2, 2])


def test_an_integer_tensor_takes_no_history_from_what_is_copied_into_it(x):
    counts = eagerly.zeros(4, dtype=eagerly.int64)
    counts.copy_(x)
    counts[:2] = x[2:]
    assert (counts.tolist(), counts.requires_grad) == ([3, 4, 3, 4], False)
