"""The shape ops whose results depend on memory layout, and those written in Python."""

import numpy as np
import pytest
from finite_differences import check_gradients, check_second_gradients

import eagerly
from eagerly import _C_ops

# Size, stride and offset in a storage of 12: distinct elements, overlaps, a repeat, and nothing.
GEOMETRIES = [((2, 3), (1, 4), 1), ((4, 3), (1, 1), 2), ((3, 2), (0, 5), 0), ((0, 2), (1, 1), 3)]


@pytest.mark.parametrize(("size", "stride", "offset"), GEOMETRIES)
def test_as_strided_reads_the_storage_and_has_gradients(size, stride, offset):
    values = np.arange(12.0)
    expected = np.lib.stride_tricks.as_strided(values[offset:], size, [8 * step for step in stride])
    assert eagerly.tensor(values)[5:].as_strided(size, stride, offset).tolist() == expected.tolist()
    assert eagerly.as_strided_copy(eagerly.tensor(values), size, stride, offset).tolist() == expected.tolist()
    for check in (check_gradients, check_second_gradients):
        check(lambda inputs: [inputs[0].clone().as_strided(size, stride, offset) ** 2], [values])


def test_as_strided_starts_at_the_inputs_offset_and_differentiates_an_expanded_input():
    x = eagerly.tensor([1.0, 2.0, 3.0], requires_grad=True)
    picked = x[1:].expand(4, 2).as_strided((2,), (1,))
    (picked * picked).sum().backward()
    assert (picked.tolist(), x.grad.tolist()) == ([2, 3], [0, 4, 6])


@pytest.mark.parametrize("arguments", [((5,), (1,)), ((2,), (-1,)), ((2, 2), (1,)), ((2,), (1,), 3), ((3,), (2**62,))])
def test_as_strided_stays_within_the_storage(arguments):
    with pytest.raises(RuntimeError):
        eagerly.ones(4).as_strided(*arguments)


def test_the_hidden_strided_ops_count_from_the_input():
    assert _C_ops._as_strided(eagerly.arange(6)[2:], (2,), (2,), -1, (1,)).tolist() == [1, 3]
    assert _C_ops._as_strided_backward(eagerly.ones(2, 2), (3,), (1,), (2, 2), (1, 1), -1).tolist() == [2, 1, 0]


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float64"])
def test_a_view_as_another_dtype_has_numpys_bytes(dtype):
    values = np.arange(12, dtype=np.float32).reshape(3, 4)
    tensor = eagerly.tensor(values)
    viewed = tensor[1:].view(getattr(eagerly, dtype))
    assert viewed.tolist() == values[1:].view(dtype).tolist()
    viewed.zero_()
    assert (tensor.sum().item(), tensor._version) == (6, 1)


def test_a_view_as_a_wider_dtype_needs_whole_elements():
    for tensor in (eagerly.ones(3), eagerly.ones(5)[1:], eagerly.ones(4, 2).t(), eagerly.ones(())):
        with pytest.raises(RuntimeError, match="view"):
            _C_ops.view_dtype(tensor, eagerly.float64)


@pytest.mark.parametrize("indexing", ["ij", "xy"])
def test_meshgrid(indexing):
    vectors = [np.arange(2), np.arange(3), np.arange(4)]
    grids = eagerly.meshgrid(*map(eagerly.tensor, vectors), indexing=indexing)
    assert [grid.tolist() for grid in grids] == [grid.tolist() for grid in np.meshgrid(*vectors, indexing=indexing)]


@pytest.mark.parametrize("name", ["atleast_1d", "atleast_2d", "atleast_3d"])
@pytest.mark.parametrize("shape", [(), (0,), (2,), (2, 3), (2, 3, 4, 5)])
def test_at_least_so_many_dimensions(name, shape):
    expected = getattr(np, name)(np.ones(shape)).shape
    assert getattr(eagerly, name)(eagerly.ones(shape)).shape == expected
    assert [x.shape for x in getattr(eagerly, name)(eagerly.ones(shape), eagerly.ones(shape))] == [expected] * 2


@pytest.mark.parametrize("name", ["hsplit", "vsplit", "dsplit"])
def test_splits_along_fixed_dimensions(name):
    values = np.arange(48).reshape(2, 4, 6)
    for cuts in (2, [1, 3]):
        parts = getattr(eagerly.tensor(values), name)(cuts)
        assert [part.tolist() for part in parts] == [part.tolist() for part in getattr(np, name)(values, cuts)]
    with pytest.raises(RuntimeError, match="divisible"):
        getattr(eagerly, name)(eagerly.tensor(values), 5)


def test_broadcasting_functions():
    assert eagerly.broadcast_shapes((2, 1, 0), 1, (3, 1)) == (2, 3, 0)
    a, b = eagerly.broadcast_tensors(eagerly.tensor([[1], [2]]), eagerly.tensor([3, 4]))
    assert (a.tolist(), b.tolist()) == ([[1, 1], [2, 2]], [[3, 4], [3, 4]])
    with pytest.raises(RuntimeError, match="broadcast"):
        eagerly.broadcast_shapes((2,), (3,))


def test_memory_formats():
    images = eagerly.arange(120.0).view(2, 3, 4, 5)
    last = images.contiguous(memory_format="channels_last")
    assert (last.stride(), last.tolist()) == ((60, 1, 15, 3), images.tolist())
    assert last.contiguous(memory_format="channels_last") is last
    assert (
        last.clone().stride() == eagerly.zeros_like(last).stride() == eagerly.rand_like(last).stride() == last.stride()
    )
    assert last.clone(memory_format="contiguous_format").stride() == (60, 20, 5, 1)
    with pytest.raises(RuntimeError, match="4 dimensions"):
        images[0].clone(memory_format="channels_last")


def test_combinations():
    x = eagerly.tensor([1, 2, 3])
    assert eagerly.combinations(x).tolist() == [[1, 2], [1, 3], [2, 3]]
    assert eagerly.combinations(x[:2], with_replacement=True).tolist() == [[1, 1], [1, 2], [2, 2]]
    assert eagerly.combinations(x, 4).shape == (0, 4)


def test_strided_factories():
    assert eagerly.empty_strided((2, 3), (1, 4)).fill_(1).stride() == (1, 4)
    assert eagerly.ones(1).long().new_empty_strided((2,), (0,)).dtype is eagerly.int64
    with pytest.raises(RuntimeError, match="overflow"):
        eagerly.empty_strided((5, 5), (2**62, 1))


def test_a_strict_out_is_refused_untouched():
    x = eagerly.tensor([1.0, 2.0])
    with pytest.raises(RuntimeError, match="shares memory"):
        eagerly.gather(x, 0, eagerly.tensor([1, 0]), out=x)
    with pytest.raises(RuntimeError, match="dtype"):
        eagerly.amax(x.long().expand(3, 2), 0, out=x)
    assert x.tolist() == [1, 2]


@pytest.mark.parametrize(
    "call",
    [
        "x.tril()",
        "x.triu()",
        "x.addmm(x, x)",
        "x.scatter(0, i[None], x)",
        "x.scatter(0, i[None], 2.0)",
        "x.index_add(0, i, x)",
        "x.index_copy(0, i, x)",
    ],
)
def test_a_result_that_pytorch_makes_contiguous_can_be_viewed_flat(call):
    assert eval(call, {"x": eagerly.ones(3, 3).t(), "i": eagerly.arange(3)}).view(-1).shape == (9,)
