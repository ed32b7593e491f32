"""einsum and tensordot against NumPy's."""

import numpy as np
import pytest
from arrays import LAYOUTS, Array, assert_close, to_numpy, to_tensor
from finite_differences import check_gradients, check_second_gradients
from hypothesis import given, settings
from hypothesis import strategies as st

import eagerly

EQUATIONS = [
    ("i->", [(3,)]),
    ("", [()]),
    ("bA", [(2, 3)]),
    ("ii", [(3, 3)]),
    ("iji->ji", [(3, 2, 3)]),
    ("iiji->ij", [(2, 2, 3, 2)]),
    ("i...i", [(2, 3, 4, 2)]),
    ("i,j", [(3,), (4,)]),
    ("i,i", [(3,), (3,)]),
    (",i", [(), (3,)]),
    ("ij,kj->ki", [(2, 3), (4, 3)]),
    ("ij,jk->k", [(2, 3), (3, 4)]),
    ("ij,jk", [(2, 1), (3, 4)]),
    ("ij,jk", [(2, 0), (0, 4)]),
    ("ij,ij->j", [(1, 3), (0, 3)]),
    ("bqhd, bkhd -> bhqk", [(2, 3, 2, 4), (2, 5, 2, 4)]),
    ("...ij,...jk", [(2, 1, 2, 3), (4, 3, 2)]),
    ("a...,...a->...", [(2, 3), (4, 1, 2)]),
    ("abc,cbd->da", [(2, 3, 4), (4, 3, 5)]),
    ("bi,oij,bj->bo", [(2, 3), (4, 3, 2), (2, 2)]),
    ("i,j,ij,k", [(2,), (3,), (2, 3), (4,)]),
]


def operands_of(shapes):
    generator = np.random.default_rng(0)
    return [np.asarray(generator.uniform(-1, 1, shape)) for shape in shapes]


def tensors_of(arrays):
    return [to_tensor(array, "float64") for array in arrays]


@pytest.mark.parametrize(("equation", "shapes"), EQUATIONS)
def test_values_and_gradients(equation, shapes, kernels):
    arrays = operands_of(shapes)
    for layout in LAYOUTS:
        tensors = [Array(array, "float64").tensor(layout) for array in arrays]
        assert_close(to_numpy(eagerly.einsum(equation, *tensors)), np.einsum(equation, *arrays), 1e-12, 1e-12)
    check_gradients(lambda tensors: [eagerly.einsum(equation, tensors)], arrays)
    check_second_gradients(lambda tensors: [eagerly.einsum(equation, tensors)], arrays)


@settings(max_examples=200, deadline=None)
@given(st.lists(st.text("abcdE", max_size=4), min_size=1, max_size=4), st.randoms(use_true_random=False))
def test_random_equations(terms, random):
    sizes = {letter: random.randint(1, 3) for letter in "abcdE"}
    used = sorted(set("".join(terms)))
    equation = ",".join(terms) + "->" + "".join(random.sample(used, random.randint(0, len(used))))
    broadcast = [sizes | {random.choice("abcdE"): 1} for _ in terms]
    arrays = operands_of([[own[letter] for letter in term] for term, own in zip(terms, broadcast, strict=True)])
    assert_close(to_numpy(eagerly.einsum(equation, tensors_of(arrays))), np.einsum(equation, *arrays), 1e-12, 1e-12)


def test_an_ellipsis_that_the_output_lacks_is_summed():
    assert eagerly.einsum("...i->i", eagerly.ones(2, 4, 3)).tolist() == [8, 8, 8]


def test_subscripts_can_be_lists():
    a, b = operands_of([(4, 2, 3), (3, 5)])
    x, y = tensors_of([a, b])
    assert_close(to_numpy(eagerly.einsum(x, [..., 30, 1], y, [1, 0])), (a @ b).mT, 1e-12, 1e-12)
    assert_close(to_numpy(eagerly.einsum(x, [..., 0, 1], y, [1, 2], [0, 2])), (a @ b).sum(0), 1e-12, 1e-12)


def test_one_operand_gives_a_view_unless_something_is_summed():
    x = eagerly.zeros(2, 2)
    eagerly.einsum("ii->i", x).fill_(1)
    assert x.tolist() == [[1, 0], [0, 1]]
    assert eagerly._C_ops._einsum_of_one(x, "ij") is not x


def test_a_chain_is_contracted_without_its_outer_product():
    v = eagerly.ones(1).expand(1 << 20)
    assert eagerly.einsum("i,j,i,j", v, v, v, v).item() == 2.0**40
    column = v[:, None]
    assert eagerly.linalg.multi_dot([column, column.t(), column])[0].item() == 2.0**20


@pytest.mark.parametrize(
    "equation", ["ij", "ij,jk,kl", "i,jk", "ijk,jk", "i1,jk", "..j,jk", "......,jk", "ii,jk", "ij,ik->ii", "ij,ik->l"]
)
def test_a_bad_equation_raises(equation):
    with pytest.raises(RuntimeError, match="einsum"):
        eagerly.einsum(equation, eagerly.ones(2, 3), eagerly.ones(2, 3))


def test_bad_operands_raise():
    x = eagerly.ones(2, 3)
    with pytest.raises(RuntimeError, match="subscript j"):
        eagerly.einsum("ij,jk", x, x)
    with pytest.raises(RuntimeError, match="dtype"):
        eagerly.einsum("ij,kj", x, x.double())
    with pytest.raises(ValueError, match="52"):
        eagerly.einsum(x, [0, 52])
    with pytest.raises(ValueError, match="operand"):
        eagerly.einsum("i")


def test_tensordot_takes_every_form_of_dims():
    a, b = operands_of([(2, 3, 4), (3, 4, 5)])
    x, y = tensors_of([a, b])
    for dims in (2, ([1, 2], [0, 1]), eagerly.tensor(2), eagerly.tensor([[2, 1], [1, 0]])):
        assert_close(to_numpy(eagerly.tensordot(x, y, dims)), np.tensordot(a, b), 1e-12, 1e-12)
    out = x.new_empty(2, 5)
    assert eagerly.tensordot(x, y, out=out) is out
    for dims in (-1, 4, 1, "two", ([1], [0, 1]), ([1, 1], [0, 0])):
        with pytest.raises(RuntimeError, match="tensordot"):
            eagerly.tensordot(x, y, dims)
