"""What samples cannot show of embedding, embedding_bag and one_hot."""

import math

import pytest

import eagerly
from eagerly import _C_ops, tensor
from eagerly.nn import functional


def gradient(function, indices, **options):
    weight = eagerly.ones(4, 1, requires_grad=True)
    output = function(tensor(indices), weight, **options)
    output.backward(10.0 ** eagerly.arange(len(output)).view(-1, 1))
    return weight.grad.flatten().tolist()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [10, 0, 0, 101]),
        ({"padding_idx": 0}, [0, 0, 0, 101]),
        ({"padding_idx": -1}, [10, 0, 0, 0]),
        ({"scale_grad_by_freq": True}, [10, 0, 0, 50.5]),
    ],
)
def test_the_gradient_of_embedding(options, expected, kernels):
    assert gradient(functional.embedding, [3, 0, 3], **options) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"mode": "sum", "scale_grad_by_freq": True}, [0, 7, 10, 5.5]),
        ({"mode": "mean", "padding_idx": 2}, [0, 0.5 + 20 / 3, 0, 0.5 + 10 / 3]),
        ({"mode": "max"}, [0, 0, 0, 11]),
    ],
)
def test_the_gradient_of_embedding_bag(options, expected, kernels):
    found = gradient(functional.embedding_bag, [3, 1, 3, 2, 1, 1], offsets=tensor([0, 2]), **options)
    assert found == pytest.approx(expected)


def test_the_largest_of_a_bag_is_nan_if_there_is_one_and_else_the_first(kernels):
    table = tensor([[1.0, 5.0, -math.inf], [math.nan, 5.0, -math.inf], [math.nan, 2.0, -math.inf]])
    winners = _C_ops._argmax_rows(table, tensor([2, 0, 1, 1, 0]), tensor([2, 0, 0, 2, 2]), 3)
    assert winners.tolist() == [[1, 0, 0], [-1, -1, -1], [2, 1, 2]]


@pytest.mark.parametrize("function", [functional.embedding, functional.embedding_bag])
def test_max_norm_shrinks_only_the_picked_rows_in_place(function):
    weight = tensor([[3.0, 4.0], [0.3, 0.4], [6.0, 8.0]], requires_grad=True)
    output = function(tensor([[0], [1], [0]]), weight, max_norm=1.0)
    assert weight.flatten().tolist() == pytest.approx([0.6, 0.8, 0.3, 0.4, 6, 8])
    assert output.flatten().tolist() == pytest.approx([0.6, 0.8, 0.3, 0.4, 0.6, 0.8])
    assert weight.is_leaf and output.requires_grad


def test_renormalising_by_another_norm():
    weight = tensor([[3.0, -1.0]])
    assert eagerly.embedding_renorm_(weight, tensor([0]), 2.0, 1.0) is weight
    assert weight[0].tolist() == pytest.approx([1.5, -0.5])


@pytest.mark.parametrize("function", [functional.embedding, functional.embedding_bag])
def test_sparse_raises_only_if_there_would_be_a_sparse_gradient(function):
    weight = tensor([[1.0], [2.0]])
    assert function(tensor([[1]]), weight, sparse=True).item() == 2
    with pytest.raises(NotImplementedError, match="out of scope"):
        function(tensor([[1]]), weight.requires_grad_(), sparse=True)


@pytest.mark.parametrize("index", [-1, 3, 2**40])
def test_an_index_out_of_range_raises(index, kernels):
    weight, indices = eagerly.ones(3, 2), tensor([[0, index]])
    for call in (
        lambda: functional.embedding(indices, weight),
        lambda: functional.embedding_bag(indices, weight),
        lambda: functional.embedding_bag(indices, weight, mode="max"),
        lambda: _C_ops._add_rows(weight[:2], None, indices[0], None, (3, 2)),
    ):
        with pytest.raises(IndexError, match="out of bounds"):
            call()


def test_each_entry_is_in_the_last_bag_that_starts_no_later(kernels):
    assert _C_ops._bags_of_entries(tensor([0, 0, 2, 3, 5]), 5).tolist() == [1, 1, 2, 3, 3]


def test_one_hot(kernels):
    assert functional.one_hot(tensor([[2], [0]])).tolist() == [[[0, 0, 1]], [[1, 0, 0]]]
    assert functional.one_hot(tensor(1), 4).tolist() == [0, 1, 0, 0]
    empty = functional.one_hot(eagerly.zeros(0, dtype=eagerly.int64), 3)
    assert (empty.shape, empty.dtype) == ((0, 3), eagerly.int64)


@pytest.mark.parametrize(
    ("error", "cause", "call"),
    [
        (RuntimeError, "must be 2-D", lambda i, w: functional.embedding(i, w[0])),
        (RuntimeError, "int32 or int64", lambda i, w: functional.embedding(w, w)),
        (AssertionError, "Padding_idx", lambda i, w: functional.embedding(i, w, padding_idx=-4)),
        (ValueError, "1D Tensor", lambda i, w: functional.embedding_bag(i, w)),
        (ValueError, "has to be None", lambda i, w: functional.embedding_bag(i[None], w, i)),
        (ValueError, "mode has to be", lambda i, w: functional.embedding_bag(i, w, i, mode="min")),
        (ValueError, "max mode", lambda i, w: functional.embedding_bag(i, w, i, mode="max", scale_grad_by_freq=True)),
        (RuntimeError, "has to be 0", lambda i, w: functional.embedding_bag(i, w, tensor([1]))),
        (RuntimeError, "must not decrease", lambda i, w: functional.embedding_bag(i, w, tensor([0, 2, 1]))),
        (RuntimeError, "exceed", lambda i, w: functional.embedding_bag(i, w, tensor([0, 3]))),
        (RuntimeError, "padding_idx", lambda i, w: functional.embedding_bag(i, w, i, padding_idx=3)),
        (ValueError, "same shape", lambda i, w: functional.embedding_bag(i, w, i, per_sample_weights=w)),
        (NotImplementedError, "mode='sum'", lambda i, w: functional.embedding_bag(i, w, i, per_sample_weights=w[0])),
        (RuntimeError, "a target for each", lambda i, w: _C_ops._add_rows(w, None, i, None, (3, 2))),
        (RuntimeError, "2 factors", lambda i, w: _C_ops._add_rows(w, i, i, w[:, 0], (3, 2))),
        (RuntimeError, "int64 classes", lambda i, w: functional.one_hot(i.int())),
        (RuntimeError, "non-negative", lambda i, w: functional.one_hot(-i)),
        (RuntimeError, "smaller than num_classes", lambda i, w: functional.one_hot(i, 1)),
        (RuntimeError, "cannot infer", lambda i, w: functional.one_hot(i[:0])),
    ],
)
def test_bad_arguments_raise(error, cause, call):
    with pytest.raises(error, match=cause):
        call(tensor([0, 1]), eagerly.ones(3, 2))
