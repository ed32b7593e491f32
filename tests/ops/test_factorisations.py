"""The factorisations whose results are not unique, or whose gradients assume symmetry, by their invariants.

Sides of 40 and more reach LAPACK and BLAS, whereas small matrices take plain loops.
"""

import itertools

import numpy as np
import pytest
import scipy.linalg
from arrays import EPSILON, Array, assert_close, rounded, to_numpy, to_tensor
from finite_differences import check_gradients, check_second_gradients
from references.linalg import lu_factor, solve_triangular

import eagerly
from eagerly import linalg
from eagerly._samples.notation import dominant

each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])
each_square = pytest.mark.parametrize("shape", [(1, 1), (2, 3, 4, 4), (2, 40, 40), (150, 150), (2, 0, 0), (0, 3, 3)])
each_rectangle = pytest.mark.parametrize("shape", [(4, 4), (2, 5, 3), (3, 5), (2, 70, 40), (40, 150), (3, 0), (0, 3)])


def drawn(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape)


def definite(*shape):
    x = drawn(*shape)
    return x @ x.mT / max(shape[-1], 1) + np.eye(shape[-1])


def strided(values, dtype="float64"):
    return Array(rounded(values, dtype), dtype).tensor("gaps")


def assert_near(actual, expected, dtype="float64"):
    actual = to_numpy(actual) if isinstance(actual, eagerly.Tensor) else actual
    assert_close(actual, expected, 0, 400 * EPSILON[dtype] * np.abs(expected).max(initial=1))


def assert_orthonormal_columns(q, dtype):
    assert_near(q.mT @ q, np.broadcast_to(np.eye(q.shape[-1]), (*q.shape[:-2], q.shape[-1], q.shape[-1])), dtype)


def check_both_orders(function, *arrays):
    check_gradients(lambda tensors: function(*tensors), list(arrays))
    check_second_gradients(lambda tensors: function(*tensors), list(arrays))


def symmetric(x):
    return (x + x.mT) / 2


@each_dtype
@each_square
def test_cholesky_reads_one_triangle(shape, dtype):
    a = definite(*shape)
    lower = np.linalg.cholesky(a)
    spoilt = np.where(np.tri(shape[-1]), a, np.nan)
    assert_near(linalg.cholesky(strided(spoilt, dtype)), lower, dtype)
    assert_near(linalg.cholesky_ex(strided(spoilt.mT, dtype), upper=True).L, lower.mT, dtype)
    assert_near(eagerly.cholesky_inverse(strided(lower, dtype)), np.linalg.inv(a), dtype)
    assert_near(strided(lower.mT, dtype).cholesky_inverse(upper=True), np.linalg.inv(a), dtype)


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_gradients(upper):
    check_both_orders(lambda a: [linalg.cholesky(symmetric(a), upper=upper)], definite(2, 3, 3))
    check_both_orders(lambda a: [eagerly.cholesky_inverse(a.triu() if upper else a.tril(), upper)], definite(2, 3, 3))


@pytest.mark.parametrize("function", [linalg.cholesky, linalg.matrix_sqrth, lambda a: linalg.eigh(a)[1].abs()])
def test_a_function_of_one_triangle_has_a_symmetric_gradient(function):
    a = strided(definite(3, 3)).requires_grad_()
    (function(a) * strided(drawn(3, 3, seed=1))).sum().backward()
    assert_near(a.grad, to_numpy(a.grad).T)


@each_dtype
@each_rectangle
def test_lu_matches_lapack_and_multiplies_back(shape, dtype, kernels):
    a = rounded(drawn(*shape), dtype)
    assert linalg.lu_factor(strided(a, dtype)).pivots.tolist() == lu_factor(a)[1].tolist()
    p, lower, upper = map(to_numpy, linalg.lu(strided(a, dtype)))
    assert_near(p @ lower @ upper, a, dtype)
    assert_close(lower, np.tril(lower, -1) + np.eye(*lower.shape[-2:]))
    assert_close(upper, np.triu(upper))


def test_lu_in_its_other_forms():
    a = strided(drawn(4, 3)).requires_grad_()
    factors, pivots, info = a.lu(get_infos=True)
    assert info.item() == 0
    assert not eagerly.lu_unpack(factors, pivots).P.requires_grad
    assert [x.numel() for x in eagerly.lu_unpack(factors, pivots, unpack_data=False)] == [16, 0, 0]
    assert [x.numel() for x in eagerly.lu_unpack(factors, pivots, unpack_pivots=False)] == [0, 12, 9]
    out = (a.new_empty(0), pivots.new_empty(0))
    assert all(x is y for x, y in zip(eagerly.lu(a.detach(), out=out), out, strict=True))
    assert out[1].tolist() == pivots.tolist()
    check_both_orders(lambda a: linalg.lu(a)[1:], drawn(2, 4, 3))


@each_dtype
@pytest.mark.parametrize("shape", [(9000, 3, 3), (2, 60, 60)])
def test_many_or_large_systems(shape, dtype):
    a, b = definite(*shape), drawn(*shape[:-1], 7)
    mixed = a[..., ::-1, :]
    assert_near(linalg.solve(strided(mixed, dtype), strided(b, dtype)), np.linalg.solve(mixed, b), dtype)
    assert_near(linalg.inv(strided(mixed, dtype)), np.linalg.inv(mixed), dtype)
    assert_near(linalg.slogdet(strided(mixed, dtype)).sign, np.linalg.slogdet(mixed).sign, dtype)
    assert_near(
        eagerly.cholesky_solve(strided(b, dtype), linalg.cholesky(strided(a, dtype))), np.linalg.solve(a, b), dtype
    )


@each_dtype
@pytest.mark.parametrize("count", [1, 9])
def test_large_triangular_systems_in_every_orientation(count, dtype):
    a = dominant(drawn(2, 1, 50, 50))
    for upper, left, unit in itertools.product([False, True], repeat=3):
        b = drawn(3, 50, count) if left else drawn(3, count, 50)
        for matrices in (strided(a, dtype), to_tensor(a, dtype), to_tensor(a.mT, dtype).mT):
            x = linalg.solve_triangular(matrices, strided(b, dtype), upper=upper, left=left, unitriangular=unit)
            assert_near(x, solve_triangular(a, b, upper, left, unit), dtype)


@each_dtype
@each_square
def test_ldl_solves_indefinite_systems(shape, dtype):
    q = np.linalg.qr(drawn(*shape)).Q
    a, b = q * (-1) ** np.arange(shape[-1]) @ q.mT, drawn(shape[-1], 2)
    factors, pivots = linalg.ldl_factor(strided(a, dtype))
    assert_near(linalg.ldl_solve(factors, pivots, strided(b, dtype)), np.linalg.solve(a, b), dtype)
    assert not factors.triu(1).any()


def test_ldl_has_a_gradient_for_the_right_hand_side():
    factors, pivots = linalg.ldl_factor(strided(definite(3, 3)))
    check_both_orders(lambda b: [linalg.ldl_solve(factors, pivots, b)], drawn(3, 2))


@each_dtype
@each_rectangle
def test_qr_in_every_mode(shape, dtype, kernels):
    a = rounded(drawn(*shape), dtype)
    for mode in ("reduced", "complete"):
        for actual, expected in zip(linalg.qr(strided(a, dtype), mode), np.linalg.qr(a, mode), strict=True):
            assert_near(actual, expected, dtype)
    assert linalg.qr(strided(a, dtype), "r").Q.shape == (0,)
    assert_near(eagerly.geqrf(strided(a, dtype)).tau, np.linalg.qr(a, "raw")[1], dtype)


@each_dtype
@each_square
def test_eigenvectors_are_orthonormal_and_scaled_by_their_values(shape, dtype):
    a = symmetric(drawn(*shape))
    spoilt = np.where(np.tri(shape[-1]), a, np.nan)
    for triangle, given in (("L", spoilt), ("U", spoilt.mT)):
        found = linalg.eigh(strided(given, dtype), triangle)
        values, vectors = to_numpy(found.eigenvalues), to_numpy(found.eigenvectors)
        assert_near(values, np.linalg.eigvalsh(a), dtype)
        assert_near(linalg.eigvalsh(strided(given, dtype), UPLO=triangle), np.linalg.eigvalsh(a), dtype)
        assert_near(a @ vectors, vectors * values[..., None, :], dtype)
        assert_orthonormal_columns(vectors, dtype)


def test_eigh_gradients():
    def invariants(a):
        values, vectors = linalg.eigh(symmetric(a))
        return [values, vectors * vectors[..., :1, :], linalg.eigvalsh(symmetric(a))]

    check_both_orders(invariants, drawn(2, 3, 3))


@each_dtype
@each_rectangle
@pytest.mark.parametrize("full", [False, True])
def test_singular_vectors_are_orthonormal_and_multiply_back(shape, full, dtype):
    a = drawn(*shape)
    u, s, vh = map(to_numpy, linalg.svd(strided(a, dtype), full))
    expected, k = np.linalg.svd(a, full), min(shape[-2:])
    assert (u.shape, vh.shape) == (expected.U.shape, expected.Vh.shape)
    assert_near(s, expected.S, dtype)
    assert_near(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a, dtype)
    assert_orthonormal_columns(u, dtype)
    assert_orthonormal_columns(vh.mT, dtype)
    assert_close(to_numpy(eagerly.svd(strided(a, dtype), some=not full).V), vh.mT)


def test_the_older_svd_gives_zeros_for_vectors_that_it_skips():
    u, s, v = eagerly._C_ops.svd_some(eagerly.eye(2, 3), compute_uv=False)
    assert (u.tolist(), s.tolist(), v.tolist()) == ([[0] * 2] * 2, [1, 1], [[0] * 3] * 3)


@pytest.mark.parametrize("shape", [(3, 3), (2, 4, 2), (2, 4)])
@pytest.mark.parametrize("full", [False, True])
def test_svd_gradients(shape, full):
    def invariants(a):
        u, s, vh = linalg.svd(a, full)
        u, vh = u[..., : s.shape[-1]], vh[..., : s.shape[-1], :]
        return [s, u * u, vh * vh, u @ vh]

    check_both_orders(invariants, drawn(*shape))


@pytest.mark.parametrize(
    "function", [linalg.eigvalsh, linalg.svdvals, linalg.matrix_sqrth, lambda a: linalg.polar(a).H]
)
def test_repeated_values_leave_a_gradient_finite_if_it_exists(function):
    a = eagerly.eye(3, requires_grad=True)
    result = function(a)
    (result.sum() if result.ndim == 1 else result.trace()).backward()
    assert_near(a.grad, np.eye(3) * (0.5 if function is linalg.matrix_sqrth else 1), "float32")


def test_the_square_root_squares_back():
    a = definite(2, 4, 4)
    root = to_numpy(linalg.matrix_sqrth(strided(a)))
    assert_near(root @ root, a)
    assert (np.linalg.eigvalsh(root) > 0).all()
    check_both_orders(lambda a: [linalg.matrix_sqrth(symmetric(a))], a)


@pytest.mark.parametrize("driver", [None, "gels", "gelsd", "gelss"])
@pytest.mark.parametrize(("shape", "sides"), [((5, 3), (5, 2)), ((3, 5), (3,)), ((3, 3), (3, 1))])
def test_least_squares(shape, sides, driver):
    a, b = drawn(*shape), drawn(*sides, seed=1)
    solution, residuals, rank, values = np.linalg.lstsq(a, b)
    found = linalg.lstsq(strided(a), strided(b), driver=driver)
    assert_near(found.solution, solution)
    assert_near(found.residuals, residuals if driver else np.empty(0))
    assert found.rank.tolist() == ([] if driver == "gels" else rank)
    assert_near(found.singular_values, values if driver in ("gelsd", "gelss") else np.empty(0))
    check_both_orders(lambda a, b: linalg.lstsq(a, b, driver=driver)[:2], a, b)


def test_a_matrix_of_low_rank():
    left, right, b = drawn(5, 2), drawn(2, 4, seed=1), drawn(5, seed=2)
    a = left @ right
    found = linalg.lstsq(strided(a), strided(b), driver="gelsd")
    assert (found.rank.item(), found.residuals.numel(), linalg.matrix_rank(strided(a)).item()) == (2, 0, 2)
    assert_near(found.solution, np.linalg.lstsq(a, b)[0])
    assert_near(linalg.pinv(strided(np.tril(-a.T @ a)), hermitian=True), np.linalg.pinv(-a.T @ a, 1e-12))
    assert linalg.matrix_rank(strided(np.tril(-a.T @ a)), hermitian=True).item() == 2
    check_both_orders(lambda left, right: [linalg.pinv(left @ right, rtol=1e-10)], left, right)


@pytest.mark.parametrize("order", [2, -2, "nuc"])
def test_norms_from_singular_values(order):
    a = drawn(3, 2, 4)
    assert_near(linalg.matrix_norm(strided(a), order, (2, 0), True), np.linalg.norm(a, order, (2, 0), True))
    check_both_orders(lambda a: [linalg.norm(a, order)], a[0])


@each_dtype
def test_each_matrix_of_a_batch_gets_its_own_scaling_in_the_exponential(dtype):
    a = rounded(drawn(3, 6, 6) * np.array([1e-3, 1, 8])[:, None, None], dtype)
    for actual, matrix in zip(linalg.matrix_exp(strided(a, dtype)), a, strict=True):
        assert_near(actual, scipy.linalg.expm(matrix), dtype)


def test_a_negative_power_is_one_of_the_inverse():
    a = definite(2, 3, 3)
    assert_near(linalg.matrix_power(strided(a), -3), np.linalg.matrix_power(a, -3))
    assert eagerly.eye(2).matrix_power(-(2**63)).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("shape", [(2, 30, 12), (12, 30)])
def test_the_randomised_svd_recovers_a_matrix_of_low_rank(shape):
    eagerly.manual_seed(0)
    low, shift = drawn(*shape[:-1], 3) @ drawn(3, shape[-1], seed=1), drawn(shape[-1], seed=2)
    u, s, v = map(to_numpy, eagerly.svd_lowrank(strided(low + shift), 4, M=strided(shift)))
    assert_near(u * s[..., None, :] @ v.mT, low)
    assert_orthonormal_columns(u, "float64")
    centred = low - low.mean(-2, keepdims=True)
    assert_near(eagerly.pca_lowrank(strided(low + shift))[1], np.linalg.svdvals(centred)[..., :6])
    with pytest.raises(ValueError, match="13"):
        eagerly.pca_lowrank(strided(low), 13)


def test_a_third_gradient_of_a_singular_determinant_raises():
    x = eagerly.zeros(3, 3, dtype=eagerly.float64, requires_grad=True)
    (first,) = eagerly.autograd.grad(x.det(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="singular_det"):
        eagerly.autograd.grad(first[0, 0], x, create_graph=True)
    copy = eagerly._C_ops._singular_matrix(x)
    assert eagerly._C_ops._second_gradient_of_singular_det(copy + 1, x.detach()).sum().item() == 9
