"""An op whose output overlaps its input acts as if the input had been copied first, or raises as PyTorch's does."""

import numpy as np
import pytest
from arrays import assert_close, to_numpy, to_tensor

import eagerly


@pytest.mark.parametrize("size", [4, 300])
@pytest.mark.parametrize(
    "statement",
    [
        "a += a",
        "a += a.T",
        "a[1:] += a[:-1]",
        "a[:-1] -= a[1:]",
        "a[:, 1:] *= a[:, :-1]",
        "a -= a[0]",
        "a *= a[1, 1]",
        "a[1:] = a[:-1]",
        "a[:] = a.T",
        "a[0] = a[:, 1]",
        "a[0, ::2] = a[0, : len(a) // 2]",
        "library.add(a.T, a, out=a)",
        "library.matmul(a, a, out=a)",
        "library.sum(a, 0, out=a[1])",
    ],
)
def test_overlapping_operands(statement, size, kernels):
    values = np.random.default_rng(0).integers(-9, 9, (size, size)).astype(np.float64)
    tensor = to_tensor(values, "float64")
    exec(statement, {"a": tensor, "library": eagerly})
    if "out=" in statement:
        call, target = statement.removesuffix(")").split(", out=")
        statement = f"{target}[...] = {call})"
    target, operator, source = statement.partition("= ")
    exec(f"{target}{operator}({source}).copy()", {"a": values, "library": np})
    assert_close(to_numpy(tensor), values)


def test_cat_refuses_an_overlapping_output_and_leaves_it_alone(kernels):
    a = eagerly.arange(4.0)
    with pytest.raises(RuntimeError, match="out= shares memory with an argument"):
        eagerly.cat([a[2:], a[:2]], out=a)
    assert a.tolist() == [0, 1, 2, 3]


def test_tensors_that_share_a_numpy_array_overlap_too():
    values = np.ones(100)
    eagerly.from_numpy(values[1:]).add_(eagerly.from_numpy(values[:-1]))
    assert values.tolist() == [1] + [2] * 99


def test_scatter_add_reads_its_source_before_writing():
    x = eagerly.tensor([1.0, 2.0, 3.0])
    assert x.scatter_add_(0, eagerly.tensor([1, 2, 0]), x).tolist() == [4, 3, 5]
