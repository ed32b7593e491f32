"""Reading and writing through `[]`, against NumPy."""

import numpy as np
import pytest
from arrays import CATEGORY, Array, assert_close, assert_holds, rounded, to_numpy, to_tensor
from finite_differences import check_gradients, check_second_gradients

import eagerly

VALUES = np.arange(60.0).reshape(3, 4, 5)
at = np.s_
BASIC = [
    *(at[1], at[-3], at[1, 2], at[2, -1, 0], at[np.int64(1)], at[()], at[...], at[None], at[:]),
    *(at[1:], at[:-1], at[::2], at[1::7], at[-99:99], at[2:1], at[3:], at[: 2**70], at[-(2**70) :], at[:, 1:4:2]),
    *(at[..., 0], at[0, ...], at[1, ..., 2:], at[1, 2, 3, ...], at[..., None], at[None, 1, None, ::3, None]),
]
ADVANCED = [
    *(at[np.array([2, 0])], at[np.array([-1, 0])], at[np.array([[1], [0]])], at[np.array([], np.int64)]),
    *(at[:, np.array([3, 1])], at[..., np.array([[4, 0], [1, -2]])], at[1:, np.array([2, 0]), ::2]),
    *(at[1, np.array([3, 0])], at[None, np.array([1, 2])], at[np.array([2, 1], np.int32)], at[np.array(1)]),
    *(at[np.array([0, 2]), np.array([3, -4])], at[:, np.array([[0], [3]]), np.array([4, 1, 0])]),
    *(at[np.array([2, 1]), :, np.array([0, 4])], at[np.array([1]), None, np.array([0, 2])], at[True], at[..., False]),
    *(at[VALUES % 7 > 3], at[:, VALUES[0] % 3 == 0], at[VALUES[:, 0, 0] > 0, 1:], at[VALUES < 0]),
    at[VALUES[:, 0, 0] > 0, ..., np.array([4, 0])],
]


def with_tensors(index):
    if isinstance(index, tuple):
        return tuple(map(with_tensors, index))
    return eagerly.from_numpy(index) if isinstance(index, np.ndarray) else index


@pytest.mark.parametrize("index", BASIC + ADVANCED, ids=repr)
@pytest.mark.parametrize("layout", ["contiguous", "gaps", "permuted"])
def test_reading(index, layout, kernels):
    x = Array(VALUES, "float32").tensor(layout)
    assert_holds(x[with_tensors(index)], Array(VALUES[index], "float32"))


@pytest.mark.parametrize("index", BASIC, ids=repr)
def test_basic_indexing_gives_a_view(index):
    x, expected = to_tensor(VALUES, "float32"), VALUES.copy()
    x[index].neg_()
    expected[index] *= -1
    assert_close(to_numpy(x), expected)


def test_indexing_with_a_tensor_copies():
    x = eagerly.ones(3)
    x[eagerly.tensor([0, 1, 2])].zero_()
    assert x.tolist() == [1, 1, 1]


@pytest.mark.parametrize("index", BASIC + ADVANCED, ids=repr)
@pytest.mark.parametrize("layout", ["contiguous", "permuted"])
def test_writing_a_number_a_tensor_and_a_broadcast_tensor(index, layout, kernels):
    shape = VALUES[index].shape
    for value in (-7, -np.arange(np.prod(shape)).reshape(shape) - 1.0, -np.ones(shape[-1:])):
        x, expected = Array(VALUES, "float64").tensor(layout), VALUES.copy()
        x[with_tensors(index)] = value if isinstance(value, int) else to_tensor(value, "float64")
        expected[index] = value
        assert_close(to_numpy(x), expected)


@pytest.mark.parametrize("index", ADVANCED, ids=repr)
def test_gradients_of_reading_with_a_tensor(index):
    check_second_gradients(lambda inputs: [inputs[0][with_tensors(index)] ** 2], [VALUES / 60])
    check_gradients(lambda inputs: [inputs[0][with_tensors(index)]], [VALUES / 60])


@pytest.mark.parametrize("index", BASIC + ADVANCED, ids=repr)
def test_gradients_of_reading_and_writing(index):
    def function(inputs):
        x, value = inputs
        y = x * x
        y[with_tensors(index)] = value * x[with_tensors(index)]
        return [y]

    arrays = [VALUES / 60, np.asarray(np.cos(VALUES[index]))]
    check_gradients(function, arrays)
    check_second_gradients(function, arrays)


@pytest.mark.parametrize("dtype", CATEGORY)
def test_every_dtype_can_be_read_with_a_tensor_or_a_list(dtype):
    x = to_tensor([0, 1, 0], dtype)
    for index in (eagerly.tensor([1, 2, 0]), [1, 2, 0]):
        assert_holds(x[index], Array(rounded([1, 0, 0], dtype), dtype))


def test_augmented_assignment_writes_through():
    x = eagerly.arange(4)
    x[1:3] += 10
    x[0] -= 1
    x[3] *= 2
    assert x.tolist() == [-1, 11, 12, 6]


def test_a_written_value_is_converted_and_may_have_leading_ones():
    x = eagerly.zeros(2, 2, dtype=eagerly.int32)
    x[0] = 2.75
    x[1] = eagerly.tensor([[[-1.5, 3.5]]])
    assert x.tolist() == [[2, 2], [-1, 3]]


def test_a_zero_dim_tensor_takes_only_indices_without_a_position():
    x = eagerly.tensor(6.0)
    assert (x[...].shape, x[()].shape, x[None].shape) == ((), (), (1,))
    x[...] = 2
    assert x.item() == 2
    for index in (0, slice(None)):
        with pytest.raises(IndexError):
            x[index]


def test_repeated_indices_accumulate_their_gradients():
    x = eagerly.tensor([1.0, 2.0, 3.0], requires_grad=True)
    i = eagerly.tensor([2, 2, 2, 0])
    (x[i] + x.gather(0, i)).sum().backward()
    assert x.grad.tolist() == [2, 0, 6]


@pytest.mark.parametrize(
    ("index", "error"),
    [
        (at[3], IndexError),
        (at[-4], IndexError),
        (at[0, 4], IndexError),
        (at[0, 0, 0, 0], IndexError),
        (at[:, :, :, :], IndexError),
        (at[2**62], IndexError),
        (at[-(2**63)], IndexError),
        (at[np.array([0, 3])], IndexError),
        (at[np.array([-4])], IndexError),
        (at[:, np.array([2**40])], IndexError),
        (at[np.array([0.0])], IndexError),
        (at[np.array([0, 1]), np.array([0, 1, 2])], IndexError),
        (at[np.array([True, False])], IndexError),
        (at[np.array([0]), np.array([4])], IndexError),
        (at[1.0], IndexError),
        (at[::0], ValueError),
        (at[::-1], ValueError),
        (at[0.5:], TypeError),
    ],
    ids=repr,
)
def test_a_bad_index_raises(index, error):
    x = to_tensor(VALUES, "float32")
    with pytest.raises(error):
        x[with_tensors(index)]
    with pytest.raises(error):
        x[with_tensors(index)] = 1


def test_a_write_with_a_bad_position_changes_nothing(kernels):
    x, positions = eagerly.zeros(3), eagerly.tensor([0, 3])
    for write in (x.__setitem__, lambda i, v: x.scatter_(0, i, v), lambda i, v: x.index_add_(0, i, v)):
        with pytest.raises(IndexError, match="3 is out of bounds"):
            write(positions, eagerly.ones(2))
    assert (x.tolist(), x._version) == ([0, 0, 0], 0)


def test_a_write_reads_its_arguments_as_they_were(kernels):
    x = eagerly.tensor([1, 2, 0])
    x[x] = x
    assert x.tolist() == [0, 1, 2]


@pytest.mark.parametrize("shape", [(40, 5000), (3000, 70), (200_000,)])
def test_large_reads_and_accumulating_writes_split_between_threads(shape):
    generator = np.random.default_rng(0)
    values, rows = generator.integers(-9, 9, shape), generator.integers(-shape[0], shape[0], shape[0])
    for layout in ("contiguous", "gaps"):
        x, expected = Array(values, "int64").tensor(layout), values.copy()
        picked = x[eagerly.tensor(rows)]
        assert_close(to_numpy(picked), values[rows])
        np.add.at(expected, rows, values[rows])
        assert_close(to_numpy(x.index_put_((eagerly.tensor(rows),), picked, accumulate=True)), expected)


def test_a_bad_value_raises():
    x = eagerly.zeros(2, 3)
    with pytest.raises(RuntimeError):
        x[0] = eagerly.ones(2)
    with pytest.raises(RuntimeError):
        x[eagerly.tensor([0, 1])] = eagerly.ones(3, 3)
    with pytest.raises(TypeError):
        x[0] = "one"
    with pytest.raises(TypeError):
        del x[0]
    assert not x.any()


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_large_scatters_keep_the_order_of_their_writes(dim):
    generator = np.random.default_rng(0)
    values, index = generator.integers(-99, 99, (30, 31, 32)), generator.integers(0, 30, (30, 31, 32))
    places = list(np.indices(index.shape))
    places[dim] = index
    added, replaced = values.copy(), values.copy()
    np.add.at(added, tuple(places), values)
    replaced[tuple(places)] = values
    x, index = eagerly.tensor(values), eagerly.tensor(index)
    assert_close(to_numpy(x.scatter_add(dim, index, x)), added)
    assert_close(to_numpy(x.scatter(dim, index, x)), replaced)
    pairs = index.flatten(), index.flatten().flip(0)
    assert_close(to_numpy(x[0][pairs]), values[0][tuple(map(to_numpy, pairs))])
