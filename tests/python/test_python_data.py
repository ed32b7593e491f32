"""Between tensors and Python's numbers and lists."""

import math
import operator

import numpy as np
import pytest

import eagerly


@pytest.mark.parametrize(
    ("data", "dtype", "shape"),
    [
        (True, "bool", ()),
        (-(2**63), "int64", ()),
        (0.5, "float32", ()),
        ([], "float32", (0,)),
        ([[], []], "float32", (2, 0)),
        ([True, False], "bool", (2,)),
        ([True, 2], "int64", (2,)),
        ([2**62 + 1, 1], "int64", (2,)),
        ([[1, 2], (True, 0.5)], "float32", (2, 2)),
        (range(3), "int64", (3,)),
        ([range(2), [2, 3]], "int64", (2, 2)),
        (np.float64(0.1), "float64", ()),
        ([np.int32(1), np.int32(2)], "int32", (2,)),
        ([np.arange(2.0), np.arange(2.0)], "float64", (2, 2)),
        ([[[[[[[[1]]]]]]]], "int64", (1,) * 8),
    ],
    ids=repr,
)
def test_the_data_decides_the_dtype_and_shape(data, dtype, shape):
    tensor = eagerly.tensor(data)
    assert (tensor.dtype, tensor.shape) == (getattr(eagerly, dtype), shape)
    assert tensor.tolist() == np.array(data).tolist()


def test_tensors_in_a_list_count_as_their_numbers():
    tensor = eagerly.tensor([eagerly.tensor(1.5, dtype=eagerly.float64), 2])
    assert (tensor.tolist(), tensor.dtype) == ([1.5, 2.0], eagerly.float64)


@pytest.mark.parametrize(
    ("data", "dtype", "expected"),
    [
        ([0.1], "float64", [0.1]),
        ([0.1, 1e6], "float16", [float(np.float16(0.1)), math.inf]),
        ([1.00390625, 1.01171875], "bfloat16", [1.0, 1.015625]),  # ties go to even
        ([1.9, -1.9], "int32", [1, -1]),
        ([0, 256, 0.5], "bool", [False, True, True]),
        ([2**70], "float64", [2.0**70]),
    ],
)
def test_numbers_convert_straight_to_the_given_dtype(data, dtype, expected):
    assert eagerly.tensor(data, dtype=getattr(eagerly, dtype)).tolist() == expected


@pytest.mark.parametrize("data", [[[1, 2], [3]], [[1], [2, 3]], [[], [1]], [[1], 2], [1, [2]], [[[1]], [1]]], ids=repr)
def test_ragged_data_is_refused(data):
    with pytest.raises((ValueError, TypeError)):
        eagerly.tensor(data)


@pytest.mark.parametrize("data", ["ab", ["a"], None, [1, None], {1: 2}, {1}, 1j, iter([1])], ids=lambda d: type(d))
def test_data_that_is_not_numbers_is_refused(data):
    with pytest.raises((TypeError, ValueError, RuntimeError)):
        eagerly.tensor(data)


@pytest.mark.parametrize(
    ("data", "dtype"),
    [([2**63], None), ([256], eagerly.uint8), ([-129], eagerly.int8), ([math.nan], eagerly.int64)],
)
def test_a_number_that_the_dtype_cannot_hold_is_refused(data, dtype):
    with pytest.raises((RuntimeError, ValueError, OverflowError)):
        eagerly.tensor(data, dtype=dtype)


def test_a_list_that_holds_itself_is_refused(run_python):
    printed = run_python(
        """
        data = []
        data.append(data)
        try:
            eagerly.tensor(data)
        except ValueError as error:
            print(error)
        """
    )
    assert "dimensions" in printed


def test_a_list_that_shrinks_while_it_is_read_does_not_crash(run_python):
    printed = run_python(
        """
        class Shrinker:
            def __index__(self):
                data.clear()
                return 1

        for call in (eagerly.tensor, eagerly.zeros):
            data = [Shrinker(), *(int("1") for _ in range(5))]
            try:
                call(data)
            except (TypeError, ValueError, RuntimeError, IndexError):
                pass
        print("alive")
        """
    )
    assert printed == "alive"


def test_one_element_converts_to_pythons_numbers():
    x = eagerly.tensor([[2.5]])
    assert (x.item(), float(x), int(x), bool(x), f"{x[0, 0]:.2f}") == (2.5, 2.5, 2, True, "2.50")
    assert [type(eagerly.tensor(value).item()) for value in (True, 1, 1.0)] == [bool, int, float]
    assert "abc"[eagerly.tensor(2)] == "c"
    assert int(eagerly.tensor(2**62 + 1)) == 2**62 + 1


@pytest.mark.parametrize(
    ("convert", "data", "error"),
    [
        (eagerly.Tensor.item, [1, 2], RuntimeError),
        (bool, [1, 2], RuntimeError),
        (bool, [], RuntimeError),
        (operator.index, 1.0, TypeError),
        (len, 1.0, TypeError),
        (list, 1.0, TypeError),
    ],
)
def test_a_conversion_without_a_meaning_raises(convert, data, error):
    tensor = eagerly.tensor(data)
    with pytest.raises(error):
        convert(tensor)


def test_a_tensor_is_a_sequence_of_its_rows():
    x = eagerly.arange(6).reshape(2, 3).T
    assert len(x) == 3 and [row.tolist() for row in x] == x.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert 4 in x and 7 not in x


def test_shape_is_a_tuple():
    shape = eagerly.ones(2, 3).shape
    assert isinstance(shape, eagerly.Size) and isinstance(shape, tuple)
    assert shape == (2, 3) and shape.numel() == 6
