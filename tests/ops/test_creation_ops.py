"""What the creation ops' samples cannot show: uninitialised tensors, and the edges of ranges."""

import pytest
from arrays import CATEGORY

import eagerly


@pytest.mark.parametrize("dtype", [getattr(eagerly, name) for name in CATEGORY], ids=str)
@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)], ids=str)
def test_uninitialised_tensors_have_the_requested_description(dtype, device, shape):
    x, plain = eagerly.empty(shape, dtype=dtype, device=device), eagerly.empty(shape)
    inherited = [eagerly.empty_like(x), x.new_empty(shape)]
    overridden = [
        eagerly.empty_like(plain, dtype=dtype, device=device),
        plain.new_empty(shape, dtype=dtype, device=device),
    ]
    assert plain.dtype is eagerly.float32
    for result in [x, *inherited, *overridden]:
        assert (result.shape, result.dtype, result.device.type, result.is_contiguous()) == (shape, dtype, device, True)


def test_uninitialised_tensors_have_memory_of_their_own_and_no_history():
    x = eagerly.zeros(3, requires_grad=True)
    fresh = [eagerly.empty(3), eagerly.empty_like(x), x.new_empty(3)]
    for value, tensor in enumerate(fresh, 1):
        assert not tensor.fill_(value).requires_grad
    assert [tensor.tolist() for tensor in [x, *fresh]] == [[0] * 3, [1] * 3, [2] * 3, [3] * 3]


def test_like_keeps_the_order_in_memory_but_not_gaps_or_broadcasting():
    assert eagerly.empty_like(eagerly.ones(2, 3).t()).stride() == (1, 3)
    assert eagerly.zeros_like(eagerly.ones(2, 6)[:, ::2]).stride() == (3, 1)
    assert eagerly.ones_like(eagerly.ones(3).expand(2, 3)).stride() == (3, 1)


def test_sizes_may_be_separate_arguments_or_any_sequence():
    x = eagerly.zeros(2, 3)
    assert x.shape == eagerly.zeros([2, 3]).shape == eagerly.zeros(x.shape).shape == eagerly.zeros(size=(2, 3)).shape


@pytest.mark.parametrize(
    ("arguments", "count"),
    [((0, 1, 0.1), 10), ((0, 0.3, 0.1), 3), ((1, 1.3, 0.1), 4), ((0, 10, 11), 1), ((0, -7, -2), 4)],
)
def test_arange_counts_its_steps_in_double_precision(arguments, count):
    assert len(eagerly.arange(*arguments)) == count


def test_arange_does_not_accumulate_error():
    assert eagerly.arange(0, 100_000, 0.5)[-1].item() == 99_999.5


@pytest.mark.parametrize("steps", [2, 3, 50, 1001])
def test_linspace_reaches_both_ends_exactly(steps):
    values = eagerly.linspace(0.1, 0.7, steps, dtype=eagerly.float64).tolist()
    assert (len(values), values[0], values[-1]) == (steps, 0.1, 0.7)
