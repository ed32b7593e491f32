"""Views whose elements overlap, and the methods that change a tensor's geometry in place."""

import itertools
import random

import numpy as np
import pytest

import eagerly


@pytest.fixture
def x():
    return eagerly.tensor([1.0, 2.0, 3.0, 4.0], requires_grad=True)


def grad_of(y, x, weights=1):
    return eagerly.autograd.grad((y * eagerly.tensor(weights)).sum(), x, retain_graph=True)[0].tolist()


def test_overlapping_windows_follow_a_write_to_their_base(x):
    y = x.clone()
    windows, repeated = y.unfold(0, 2, 1), y[1:].unfold(0, 2, 1).expand(3, 2, 2)
    y.mul_(x)
    assert (grad_of(windows, x), grad_of(repeated, x)) == ([2, 8, 12, 8], [0, 12, 36, 24])
    (first,) = eagerly.autograd.grad(windows.square().sum(), x, create_graph=True)
    assert grad_of(first, x) == [12, 96, 216, 192]


def test_a_write_is_refused_exactly_when_two_elements_share_an_address():
    """PyTorch notices only a stride of 0."""
    for shape, strides in itertools.product(itertools.product((1, 2, 3), repeat=3), [(1, 2, 4), (3, 2, 7), (2, 3, 1)]):
        addresses = [int(np.dot(index, strides)) for index in np.ndindex(shape)]
        base = eagerly.zeros(30)
        if len(set(addresses)) < len(addresses):
            with pytest.raises(RuntimeError, match="single memory location"):
                base.as_strided(shape, strides).add_(1)
            addresses = []
        else:
            base.as_strided(shape, strides).add_(1)
        assert base.tolist() == [address in addresses for address in range(30)]


def test_windows_that_do_not_overlap_can_be_written(x):
    y = x.clone()
    y.unfold(0, 2, 1)[::2].mul_(eagerly.tensor([3.0, 5.0]))
    y.as_strided((2,), (2,), 1).mul_(2)
    assert grad_of(y, x) == [3, 10, 3, 10]


@pytest.mark.parametrize(
    ("make_base", "make_view"),
    [
        (lambda memory: memory[2:4], lambda base: base.as_strided((2,), (1,), 1)),
        (lambda memory: memory[:2], lambda base: base.as_strided((2,), (2,))),
        (lambda memory: memory[::2], lambda base: base.as_strided((2,), (1,))),
        (lambda memory: memory.unfold(0, 2, 1), lambda base: base[0]),
    ],
    ids=["before", "beyond", "in the gaps", "base overlaps"],
)
def test_a_write_that_the_base_cannot_account_for_is_refused(x, make_base, make_view):
    memory = eagerly.zeros(8)
    with pytest.raises(RuntimeError, match="clone"):
        make_view(make_base(memory).detach()).add_(x[:2])
    assert not memory.any()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("squeeze", ()),
        ("squeeze", (1,)),
        ("squeeze", ((0, 1),)),
        ("unsqueeze", (-1,)),
        ("transpose", (0, 2)),
        ("swapaxes", (0, 2)),
        ("swapdims", (-1, 0)),
        ("as_strided", ((3, 2), (1, 1))),
    ],
)
@pytest.mark.parametrize("start", [lambda x: x.view(2, 1, 2).clone(), lambda x: x.clone().view(2, 1, 2)])
def test_an_in_place_form_agrees_with_its_view(x, start, name, arguments):
    y, expected = start(x), getattr(start(x), name)(*arguments)
    assert getattr(y, name + "_")(*arguments) is y
    assert (y.tolist(), y.stride(), y._version) == (expected.tolist(), expected.stride(), 1)
    weights = np.arange(y.numel()).reshape(y.shape).tolist()
    assert grad_of(y, x, weights) == grad_of(expected, x, weights)


def test_views_and_base_stay_in_step_when_either_is_transposed(x):
    y = x.view(2, 2).clone()
    row, whole = y[0], y[:]
    y.t_()
    whole.t_()[0].mul_(10)
    row.mul_(2)
    assert y.tolist() == whole.tolist() == [[20, 30], [4, 4]]
    assert [grad_of(t[0], x) for t in (y, whole)] == [[20, 0, 10, 0]] * 2
    assert grad_of(row, x) == [20, 2, 0, 0]


def test_a_history_keeps_step_with_a_transpose_under_no_grad(x):
    """PyTorch would pass the gradient on untransposed."""
    y = x.view(2, 2).clone()
    with eagerly.no_grad():
        y.t_()
    assert grad_of(y[0], x) == [1, 0, 1, 0]


STEPS = [
    "made.append(a.unfold(0, min(2, len(a)), 1))",
    "made.append(a[1:] if len(a) > 1 else a[:])",
    "made.append(a[..., ::2])",
    "made.append(a.transpose(0, -1))",
    "made.append(a.expand(2, *a.shape))",
    "made.append(a * 1)",
    "a.transpose_(0, -1)",
    "a.unsqueeze_(-1)",
    "a.as_strided_(a.shape[:1], a.stride()[:1])",
    "a.mul_(b.mean())",
    "a.add_(b.clone().sin().sum())",
    "a[0] = b.mean()",
]


def test_random_programs_of_overlaps_and_changes_of_geometry_are_right_or_refused():
    def run(x):
        made = [x.clone()]
        for step, first, second in program:
            exec(step, {"made": made, "a": made[first % len(made)], "b": made[second % len(made)]})
        return sum((tensor.flatten() * eagerly.arange(tensor.numel()).cos()).sum() for tensor in made)

    draw, refusals = random.Random(0), []
    x = eagerly.linspace(-1, 2, 6, dtype=eagerly.float64).view(3, 2).clone().requires_grad_()
    for _ in range(300):
        program = [(draw.choice(STEPS), draw.randrange(9), draw.randrange(9)) for _ in range(7)]
        try:
            run(x)
        except RuntimeError as error:
            refusals.append(str(error))
        else:
            assert eagerly.autograd.gradcheck(run, x, raise_exception=False), program
    assert len(refusals) < 100
    assert all("clone()" in message for message in refusals)


def test_a_leaf_changes_its_geometry_only_under_no_grad():
    leaf = eagerly.ones(2, 2, requires_grad=True)
    row, square = leaf[0], leaf * leaf
    for target in (leaf, row):
        with pytest.raises(RuntimeError, match="leaf"):
            target.t_()
    with eagerly.no_grad():
        leaf.t_()
    assert (leaf.is_leaf, grad_of(row, leaf)) == (True, [[1, 0], [1, 0]])
    with pytest.raises(RuntimeError, match="inplace"):
        square.sum().backward()


def test_a_refused_change_leaves_the_tensor_as_it_was():
    t = eagerly.ones(2, 3)
    for change in (lambda: t.unsqueeze_(5), lambda: t.as_strided_((9,), (1,)), lambda: t.resize_(-1)):
        with pytest.raises((IndexError, RuntimeError)):
            change()
    assert (t.shape, t.stride()) == ((2, 3), (3, 1))


def test_resize_reads_the_storage_from_the_offset_and_grows_it():
    t = eagerly.arange(6).view(2, 3).t()
    assert t.resize_(3, 2).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert t.resize_((2, 2)).tolist() == [[0, 1], [2, 3]]
    assert t.resize_(size=[4, 100])[0, :6].tolist() == [0, 1, 2, 3, 4, 5]
    tail = eagerly.arange(6)[4:]
    assert tail.resize_(50)[:2].tolist() == [4, 5]
    assert eagerly.empty(0).resize_as_(t).fill_(1).sum().item() == 400
    assert eagerly.empty(0).resize_(2, 3, 4, 5, memory_format=eagerly.channels_last).stride() == (60, 1, 15, 3)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: eagerly.ones(2, requires_grad=True).resize_(1), RuntimeError),
        (lambda: eagerly.from_numpy(np.ones(2)).resize_(3), RuntimeError),
        (lambda: eagerly.ones(2).resize_(2**40, 2**40), RuntimeError),
        (lambda: eagerly.ones(2).resize_(), TypeError),
        (lambda: eagerly.ones(2).resize_(1.5), TypeError),
        (lambda: eagerly.ones(2).set_(eagerly.arange(2)), RuntimeError),
        (lambda: eagerly.ones(2).set_(eagerly.ones(4)[::2], 0, (2,)), RuntimeError),
        (lambda: eagerly.ones(2, requires_grad=True).set_(eagerly.ones(2)), RuntimeError),
    ],
)
def test_faulty_resizes_and_sets_raise(call, error):
    with pytest.raises(error):
        call()


def test_a_shared_storage_does_not_grow():
    """In PyTorch it does, for all who share it."""
    base = eagerly.zeros(4)
    with pytest.raises(RuntimeError, match="share"):
        base[:2].resize_(5)
    base[:2].resize_(3).fill_(1)
    assert base.tolist() == [1, 1, 1, 0]


def test_set_shares_the_elements_of_its_source():
    source, t = eagerly.arange(7.0), eagerly.ones(1)
    assert t.set_(source[1:], 1, (2, 2)).tolist() == [[2, 3], [4, 5]]
    t.set_(source[::3]).zero_()
    assert source.tolist() == [0, 1, 2, 0, 4, 5, 0]
    assert t.set_(source, 1, (2, 2), (1, 3)).tolist() == [[1, 4], [2, 5]]
    assert t.set_().shape == (0,)


def test_no_gradient_passes_silently_through_set(x):
    for y in (eagerly.ones(1).set_(x * 2), x.clone().set_(eagerly.ones(2))):
        with pytest.raises(RuntimeError, match="set_"):
            y.sum().backward()
    with eagerly.no_grad():
        x.set_(eagerly.tensor([5.0]))
    assert grad_of(x * x, x) == [10]
