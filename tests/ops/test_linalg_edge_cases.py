"""Singular, indefinite and non-finite matrices, rounding, and bad calls of the products and factorisations."""

from math import inf, nan

import numpy as np
import pytest

import eagerly
from eagerly import linalg

SINGULAR = """
    linalg.inv(z); linalg.solve(z, a); linalg.cholesky(-a); linalg.cholesky(a * nan); cholesky_inverse(z)
    linalg.lu_factor(z); linalg.ldl_factor(z); linalg.matrix_power(z, -1); linalg.tensorinv(z, 1); linalg.svd(a * nan)
    linalg.pinv(a * nan); linalg.lstsq(z, a, driver='gels'); linalg.solve_ex(z, a, check_errors=True)
    linalg.inv_ex(z, check_errors=True); linalg.cholesky_ex(z, check_errors=True)
"""
BAD_CALLS = """
    addmm(x, a, a); addmm(a[None], a, a); addmm(a.double(), a, a); addmm(a, x, x); addmm(a, a, v); addmv(v, a, a)
    addbmm(a, a, a); baddbmm(a, a[None], a.expand(2, 2, 2)); addr(a, a, v); addr(a, v, v); outer(a, v); inner(a, v)
    addr(x.long(), p, v.long(), beta=0.5); addr(x, a[0], v, beta=True); cross(a, a); linalg.cross(x, v); vdot(a, a)
    linalg.cross(a, a); linalg.vecdot(v, v.double()); linalg.multi_dot([a]); linalg.multi_dot([a, v, a])
    linalg.multi_dot([x, x]); chain_matmul(v); F.bilinear(x, x, ones(2, 3, 2)); F.bilinear(x, v, ones(2, 3, 3))
    F.bilinear(x, x, ones(2, 3, 3), v); F.linear(v, x, a); F.linear(x, x[None]); addmm(a.to('meta'), a, a, beta=0)
    linalg.inv(x); linalg.inv(v); linalg.det(x); linalg.slogdet(v); linalg.cholesky(x); linalg.eigh(x); linalg.svd(v)
    linalg.solve(a, v); linalg.solve(x, a); linalg.solve(a, a.double()); linalg.solve(a, a[0], left=False)
    linalg.solve(a.expand(2, 2, 2), a.expand(3, 2, 2)); linalg.solve_triangular(a, x, upper=True, left=False)
    linalg.eigh(a, 'X'); linalg.qr(a, 'full'); linalg.svd(a, driver='gesvd'); linalg.lu_factor(a, pivot=False)
    linalg.lu_solve(a, p.long(), a); linalg.lu_solve(a, p[:1], a); linalg.lu_solve(a, p + 1, a); lu_unpack(a, p - 1)
    linalg.ldl_solve(a, -p, a); linalg.ldl_solve(a, p + 1, a); linalg.ldl_solve(a, p - 1, a); linalg.polar(x)
    linalg.householder_product(x, v); linalg.householder_product(a, v); ormqr(a, a[0], x.t()); ormqr(a, v[:1], a)
    linalg.lstsq(a, v); linalg.lstsq(a, a, driver='fast'); linalg.tensorinv(a, 0); linalg.tensorinv(x, 1)
    linalg.tensorsolve(x, v); linalg.vander(v, N=1); vander(a); matrix_exp(x); matrix_power(x, 2); linalg.cond(x, 1)
    linalg.matrix_norm(a, 3); linalg.matrix_norm(a, 'max'); linalg.matrix_norm(v); linalg.matrix_norm(a, dim=(0, -2))
    linalg.matrix_norm(a, 1, dtype=float16); linalg.norm(a[None], 1); linalg.norm(v, 'fro'); a[None].norm('nuc')
    linalg.eig(a); linalg.eigvals(a); linalg.svdvals(ones(1, 1).expand(2**31, 1)); linalg.matrix_norm(a.half(), 2)
"""
NO_GRADIENT = """
    geqrf(w).a; linalg.ldl_factor(w).LD; linalg.qr(w, 'r').R; linalg.qr(w[:, :1], 'complete').R
    ops._eigh(w, False, False)[0]; ops._svd(w, False, False)[1]; ops._no_derivative(w, 'this')
"""
BAD_HIDDEN_CALLS = """
    ops._cholesky(x); ops._ldl(x); ops._ldl_solve(a, p, a[None]); ops._row_order(p, 1, False); ops._sylvester(a, x)
    ops._row_order(p.long(), 2, False); ops._lu_backward(x, a, p[:1]); ops._cholesky_backward(v, v)
    ops._solve_triangular_backward(v, a, v, True, True, True); ops._cholesky_inverse_backward(x, a, a, True)
    ops._solve_backward(v, a, v, a, p); ops._qr_backward(v, v, v, v, 'reduced'); ops._eigh_backward(v, v, v, a)
    ops._svd_backward(v, v, v, a, v, a); ops._pinv_backward(v, v, v); ops._polar_backward(v, a, v, a)
    ops._det_backward(v, v, v, x, p); ops._slogdet_backward(v, v, v, p)
"""


def each_call(*tables):
    calls = [call.strip() for table in tables for line in table.strip().splitlines() for call in line.split(";")]
    return pytest.mark.parametrize("call", calls)


def run(call):
    names = {"a": eagerly.eye(2) + 1, "z": eagerly.zeros(2, 2), "x": eagerly.ones(2, 3), "v": eagerly.ones(3)}
    names |= {"p": eagerly.tensor([1, 2]).int(), "w": eagerly.eye(2, requires_grad=True)}
    return eval(call, vars(eagerly) | {"F": eagerly.nn.functional, "ops": eagerly._C_ops} | names)


@each_call(SINGULAR)
def test_an_unsuitable_matrix_raises_linalg_error(call):
    with pytest.raises(linalg.LinAlgError):
        run(call)


@each_call(BAD_CALLS)
def test_a_bad_call_raises(call, kernels):
    with pytest.raises(RuntimeError) as raised:
        run(call)
    assert not isinstance(raised.value, linalg.LinAlgError)


@each_call(BAD_HIDDEN_CALLS)
def test_hidden_ops_check_their_arguments(call):
    with pytest.raises((RuntimeError, IndexError)):
        run(call)


@each_call(NO_GRADIENT)
def test_a_missing_gradient_raises(call):
    with pytest.raises(RuntimeError, match=r"derivative|gradient"):
        run(call).sum().backward()


@pytest.mark.parametrize("side", [3, 40])
def test_info_tells_which_matrix_failed_and_where(side):
    a = eagerly.eye(side).repeat(3, 1, 1)
    a[1, 2, 2] = 0
    for info in (linalg.inv_ex(a).info, linalg.cholesky_ex(a).info, linalg.ldl_factor_ex(a).info):
        assert (info.dtype, info.tolist()) == (eagerly.int32, [0, 3, 0])
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1.*order 3"):
        linalg.cholesky(a)
    assert linalg.det(a).tolist() == [1, 0, 1]
    assert [x.tolist() for x in linalg.slogdet(a)] == [[1, 0, 1], [0, -inf, 0]]
    assert linalg.cond(a, 1).tolist() == [1, inf, 1]
    a[1, 2, 2] = nan
    assert linalg.cholesky_ex(a).info.tolist() == [0, 3, 0]


@pytest.mark.parametrize("side", [3, 40])
@pytest.mark.parametrize("value", [inf, nan])
def test_a_value_that_is_not_finite_spoils_its_own_matrix_quietly(value, side, capfd):
    a = eagerly.eye(side).repeat(2, 1, 1) + 1
    a[0, -1, :] = value
    svdvals = eagerly._C_ops._svd(a, False, False)[1]
    results = [svdvals, *linalg.eigh(a), *linalg.qr(a), linalg.inv_ex(a)[0], linalg.ldl_factor_ex(a)[0], a.matrix_exp()]
    for result in results:
        assert result[0].isnan().any()
        assert result[1].isfinite().all()
    assert capfd.readouterr() == ("", "")


def test_a_factor_of_zero_leaves_out_its_term():
    a, spoilt = eagerly.eye(2), eagerly.full((2, 2), nan, requires_grad=True)
    results = [
        eagerly.addmm(spoilt, a, a, beta=0),
        eagerly.addmm(a, spoilt, a, alpha=0),
        eagerly.addbmm(spoilt, a[None], a[None], beta=0),
        eagerly.baddbmm(spoilt, a[None], a[None], beta=0)[0],
    ]
    assert all(result.tolist() == a.tolist() for result in results)
    assert eagerly.addmv(spoilt[0], a, a[0], beta=0).tolist() == [1, 0]
    assert eagerly.addr(spoilt, a[0], a[0], beta=0).tolist() == [[1, 0], [0, 0]]


def test_integers_truncate_the_factors():
    a = eagerly.eye(2, dtype=eagerly.int64)
    assert eagerly.addmm(a, a, a, beta=2.9, alpha=1.9).tolist() == [[3, 0], [0, 3]]


def test_a_negative_determinant_has_no_logarithm():
    assert eagerly.logdet(-eagerly.eye(3)).isnan().item()


def test_a_16_bit_gradient_that_sums_over_a_batch_is_rounded_once():
    vector = eagerly.ones(1, dtype=eagerly.bfloat16, requires_grad=True)
    batch = eagerly.tensor([[[256, 1]], [[-256, 0]]], dtype=eagerly.bfloat16)
    (vector @ batch).sum().backward()
    assert vector.grad.item() == 1


@pytest.mark.parametrize(("shape", "dim"), [((50_001, 3), 1), ((7, 3, 7001), 1), ((3, 50_001), 0)])
def test_cross_products_that_are_split_between_threads(shape, dim, kernels):
    a, b = np.random.default_rng(0).integers(-9, 9, (2, *shape)).astype(np.float32)
    assert (linalg.cross(eagerly.tensor(a), eagerly.tensor(b), dim=dim).numpy() == np.cross(a, b, axis=dim)).all()
