"""`autograd.functional`, batched gradients, `gradcheck` and `gradgradcheck`."""

import pytest

import eagerly
from eagerly.autograd import Function, grad, gradcheck, gradgradcheck
from eagerly.autograd.functional import hessian, hvp, jacobian, jvp, vhp, vjp
from eagerly.autograd.gradcheck import GradcheckError


def vector(*values, requires_grad=False):
    return eagerly.tensor(values, dtype=eagerly.float64, requires_grad=requires_grad)


def plain(nested):
    return tuple(map(plain, nested)) if isinstance(nested, tuple) else nested.tolist()


def two_outputs(a, b):
    return a * a * b, a.sum()


def scalar(a, b):
    return (a**3 * b).sum()


A, B = vector(1, 2), vector(3)


def test_products_with_the_jacobian():
    assert plain(vjp(two_outputs, (A, B), (vector(1, 10), vector(100)[0]))) == (([3, 12], 3), ([106, 220], [41]))
    assert plain(jvp(two_outputs, (A, B), (vector(1, 10), vector(100)))) == (([3, 12], 3), ([106, 520], 11))
    assert plain(vjp(lambda b: b * b, B)) == plain(jvp(lambda b: b * b, B)) == ([9], [6])


@pytest.mark.parametrize("product", [vhp, hvp])
def test_products_with_the_hessian(product):
    assert plain(product(scalar, (A, B), (vector(1, 10), vector(100)))) == (27, ([318, 1560], [123]))


@pytest.mark.parametrize("options", [{}, {"vectorize": True}, {"vectorize": True, "strategy": "forward-mode"}])
def test_a_jacobian_has_a_block_for_each_output_and_input(options):
    assert plain(jacobian(two_outputs, (A, B), **options)) == (([[6, 0], [0, 12]], [[1], [4]]), ([1, 1], [0]))
    assert jacobian(lambda m: m.t(), eagerly.ones(2, 3), **options).shape == (3, 2, 2, 3)


def test_a_hessian_has_a_block_for_each_pair_of_inputs():
    assert plain(hessian(scalar, (A, B))) == (([[18, 0], [0, 36]], [[3], [12]]), ([[3, 12]], [[0]]))
    assert plain(hessian(lambda a: a.sum(), A)) == [[0, 0], [0, 0]]


def test_an_empty_output_has_an_empty_jacobian():
    assert jacobian(lambda a: a[:0], A).shape == (0, 2)


def test_the_same_tensor_passed_twice_counts_as_two_inputs():
    a = vector(2, requires_grad=True)
    assert plain(jacobian(lambda p, q: p * q * q, (a, a), create_graph=True)) == ([[4]], [[8]])


def derivative(derive, function, at, **options):
    result = derive(function, at, **options)
    return result[1] if isinstance(result, tuple) else result


@pytest.mark.parametrize(("derive", "order"), [(vjp, 1), (jvp, 1), (jacobian, 1), (vhp, 2), (hvp, 2), (hessian, 2)])
def test_results_have_a_history_only_with_create_graph(derive, order):
    a, derivatives = vector(2, requires_grad=True), [32, 80, 160, 240]
    assert not derivative(derive, lambda x: x**5, a).requires_grad
    with eagerly.no_grad():
        assert derivative(derive, lambda x: x**5, a).item() == derivatives[order]
    assert grad(derivative(derive, lambda x: x**5, a, create_graph=True).sum(), a)[0].item() == derivatives[order + 1]


@pytest.mark.parametrize("derive", [vjp, jvp, jacobian, vhp, hvp, hessian])
def test_independence_gives_zeros_or_with_strict_an_error(derive):
    weight = vector(1, requires_grad=True)
    for function in (lambda b: b.detach() * 2, lambda b: weight * 2):
        assert derivative(derive, function, B).item() == 0
        with pytest.raises(RuntimeError):
            derive(function, B, strict=True)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: vjp(eagerly.sin, [A], A), TypeError),
        (lambda: vjp(lambda a: (a, 1), A, A), TypeError),
        (lambda: vjp(eagerly.sin, A), RuntimeError),
        (lambda: jvp(eagerly.sin, A, B), RuntimeError),
        (lambda: vhp(eagerly.sum, A, (A, A)), RuntimeError),
        (lambda: hessian(eagerly.sin, A), RuntimeError),
        (lambda: hessian(eagerly.sum, A, strict=True), RuntimeError),
        (lambda: jacobian(eagerly.sin, A, strict=True, vectorize=True), RuntimeError),
        (lambda: jacobian(eagerly.sin, A, strategy="forward-mode"), NotImplementedError),
        (lambda: jacobian(eagerly.sin, A, strategy="sideways"), AssertionError),
    ],
)
def test_faulty_calls_raise(call, error):
    with pytest.raises(error):
        call()


def test_a_batch_of_grad_outputs_gives_a_batch_of_gradients():
    a, unused = vector(1, 2, requires_grad=True), vector(1, requires_grad=True)
    y, batch = a * a, eagerly.stack([vector(1, 0), vector(0, 1), vector(1, 1)])
    found = grad(y, {"a": a, "unused": unused}, batch, allow_unused=True, is_grads_batched=True)
    assert (found["a"].tolist(), found["unused"]) == ([[2, 0], [0, 4], [2, 4]], None)
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.sum().backward()
    with pytest.raises(RuntimeError):
        grad(a * a, a, batch.t(), is_grads_batched=True)
    with pytest.raises(ValueError, match="dim"):
        grad(a.sum(), a, is_grads_batched=True)


def test_an_empty_batch_gives_no_rows():
    a = vector(1, 2, requires_grad=True)
    assert grad(a.sum(), a, vector(), is_grads_batched=True)[0].shape == (0, 2)


def square_with(backward, materialize=True):
    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        ctx.save_for_backward(x)
        return x * x

    methods = {"forward": forward, "backward": lambda ctx, upstream: backward(upstream, *ctx.saved_tensors)}
    return type("Square", (Function,), {name: staticmethod(method) for name, method in methods.items()}).apply


@pytest.mark.parametrize("fast_mode", [False, True])
def test_gradcheck_accepts_right_gradients_and_restores_the_inputs(fast_mode):
    a, b = vector(1, 2, requires_grad=True), eagerly.stack([A, A + 2]).t().requires_grad_()

    def function(x, n, y, constant):
        return (x**n * y * constant, x.argmax(), y)

    assert gradcheck(function, (a, 3, b, B), fast_mode=fast_mode)
    assert gradgradcheck(function, (a, 3, b, B), fast_mode=fast_mode, gen_non_contig_grad_outputs=True)
    assert gradcheck(lambda _: a * a, a, fast_mode=fast_mode)
    assert (a.tolist(), a.grad, b.tolist()) == ([1, 2], None, [[1, 3], [2, 4]])


@pytest.mark.parametrize("fast_mode", [False, True])
@pytest.mark.parametrize(
    "function",
    [square_with(lambda g, x: g * x), square_with(lambda g, x: None), lambda x: x.detach() * 2],
    ids=["wrong", "absent", "detached"],
)
def test_gradcheck_rejects_wrong_gradients(function, fast_mode):
    a = vector(1, 2, requires_grad=True)
    with pytest.raises(GradcheckError):
        gradcheck(function, a, fast_mode=fast_mode)
    assert gradcheck(function, a, fast_mode=fast_mode, raise_exception=False) is False


def test_gradcheck_shows_both_jacobians():
    with pytest.raises(GradcheckError, match=r"(?s)output 0 with respect to input 0.*numerical.*6\..*analytical.*3\."):
        gradcheck(square_with(lambda g, x: g * x), vector(3, requires_grad=True))


def test_gradcheck_asks_more_of_backward_than_its_jacobian():
    a = vector(3, requires_grad=True)
    with pytest.raises(GradcheckError, match="multiplied"):
        gradcheck(square_with(lambda g, x: 2 * x), a)
    noisy = square_with(lambda g, x: g * (2 * x + eagerly.rand_like(x) * 1e-7))
    with pytest.raises(GradcheckError, match="reentrant"):
        gradcheck(noisy, a)
    assert gradcheck(noisy, a, nondet_tol=1e-6)
    careless = square_with(lambda g, x: x * 0 + 1 if g is None else 2 * g * x, materialize=False)
    with pytest.raises(GradcheckError, match="undefined"):
        gradcheck(careless, a)
    assert gradcheck(careless, a, check_undefined_grad=False)


def test_gradgradcheck_rejects_a_backward_that_autograd_cannot_follow():
    function, a = square_with(lambda g, x: 2 * g * x.detach()), vector(1, 2, requires_grad=True)
    assert gradcheck(function, a)
    with pytest.raises(GradcheckError):
        gradgradcheck(function, a)


def test_gradcheck_checks_its_inputs():
    with pytest.raises(ValueError, match="at least one"):
        gradcheck(eagerly.sin, A)
    with pytest.raises(RuntimeError):
        gradcheck(eagerly.sin, vector(1, requires_grad=True).expand(2))
    with pytest.warns(UserWarning, match="double precision"):
        gradcheck(eagerly.sin, eagerly.ones(1, requires_grad=True), eps=1e-2, atol=1e-2)


def test_gradcheck_has_no_forward_mode():
    with pytest.raises(NotImplementedError):
        gradcheck(eagerly.sin, vector(1, requires_grad=True), check_forward_ad=True)
