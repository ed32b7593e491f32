"""`copy.deepcopy` and `pickle`."""

import copy
import pickle

import pytest

import eagerly

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
VIEWS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x[1:, ::2],
    lambda x: x[1, 1],
    lambda x: x[:0],
    lambda x: x.expand(2, 2, 3),
]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["copy", "pickle"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_copy_has_the_same_elements_in_memory_of_its_own(duplicate, dtype):
    for view in VIEWS:
        base = eagerly.arange(6).view(2, 3).to(getattr(eagerly, dtype))
        x = view(base)
        expected, y = x.tolist(), duplicate(x)
        base.zero_()
        assert (y.dtype, y.shape, y.tolist()) == (x.dtype, x.shape, expected)


def test_views_of_one_storage_are_still_so_after_a_deep_copy(leaked):
    base = eagerly.zeros(2, 3)
    whole, column, other = copy.deepcopy([base, base[:, 1], eagerly.zeros(2, 3)])
    column.add_(1)
    assert (whole.tolist(), column.stride(), column.storage_offset()) == ([[0, 1, 0]] * 2, (3,), 1)
    assert not base.any() and not other.any()
    del base, whole, column, other
    assert not leaked()


def test_separate_deep_copies_share_nothing():
    x = eagerly.zeros(2)
    assert len({tensor.data_ptr() for tensor in (x, copy.deepcopy(x), copy.deepcopy(x))}) == 3


def test_a_deep_copy_keeps_tied_weights_and_gradients():
    first, second = eagerly.nn.Linear(2, 2), eagerly.nn.Linear(2, 2)
    second.weight = first.weight
    first.weight.grad = eagerly.ones(2, 2)
    copied_first, copied_second = copy.deepcopy([first, second])
    first.weight.grad.zero_()
    assert copied_first.weight is copied_second.weight is not first.weight
    assert copied_first.weight.grad.tolist() == [[1, 1], [1, 1]]


def test_a_deep_copy_of_read_only_or_meta_memory_works():
    assert copy.deepcopy(eagerly.frombuffer(b"ab", dtype=eagerly.uint8)).add_(1).tolist() == [98, 99]
    assert copy.deepcopy(eagerly.ones(2, device="meta")).is_meta


def test_a_tensor_with_history_cannot_be_deep_copied():
    with pytest.raises(RuntimeError, match="leaves"):
        copy.deepcopy(eagerly.ones(1, requires_grad=True) * 2)


def test_a_pickle_from_a_newer_format_is_refused():
    rebuild, (version, *arguments), _ = eagerly.ones(1).__reduce__()
    assert version == 1
    with pytest.raises(RuntimeError, match="newer"):
        rebuild(version + 1, *arguments)
