"""Inference mode and anomaly detection."""

import threading

import pytest

import eagerly
from eagerly.autograd import detect_anomaly, grad, set_detect_anomaly


@pytest.fixture
def x():
    yield eagerly.tensor([1.0, 2.0], requires_grad=True)
    assert eagerly.is_grad_enabled()
    assert not eagerly.is_inference_mode_enabled()
    assert not eagerly.is_anomaly_enabled()


@pytest.fixture
def frozen():
    with eagerly.inference_mode():
        return eagerly.tensor([3.0, 4.0])


def test_inference_mode_records_nothing_even_under_enable_grad(x):
    with eagerly.inference_mode():
        assert (eagerly.is_inference_mode_enabled(), eagerly.is_grad_enabled()) == (True, False)
        with eagerly.enable_grad():
            assert eagerly.is_grad_enabled()
            assert [y.requires_grad for y in (x * 2, x.sum(), x.clone().mul_(x))] == [False] * 3
        with eagerly.inference_mode(False):
            assert ((x * 2).requires_grad, (x * 2).is_inference()) == (True, False)


@pytest.mark.parametrize("decorator", [eagerly.inference_mode, eagerly.inference_mode()])
def test_inference_mode_decorates_functions_and_generators(x, decorator):
    def doubles():
        yield x * 2

    assert decorator(lambda: x * 2)().is_inference()
    assert [(y.is_inference(), eagerly.is_inference_mode_enabled()) for y in decorator(doubles)()] == [(True, False)]


def test_being_an_inference_tensor_goes_with_the_memory(x, frozen):
    aliases = [frozen, frozen[:1], frozen.detach(), frozen.data, frozen.unfold(0, 1, 1)]
    assert [tensor.is_inference() for tensor in (*aliases, frozen.clone(), frozen + 1)] == [True] * 5 + [False] * 2
    with eagerly.inference_mode():
        assert [y.is_inference() for y in (x[:1], x.detach(), x.unfold(0, 1, 1), x + 1)] == [False] * 3 + [True]


@pytest.mark.parametrize(
    "misuse",
    [
        "x * frozen",
        "x[:1] * frozen[:1]",
        "frozen.add_(1)",
        "frozen[0] = 1",
        "frozen.copy_(x)",
        "frozen.unsqueeze_(0)",
        "frozen.requires_grad_()",
        "eagerly.neg(x.detach(), out=frozen)",
    ],
)
def test_an_inference_tensor_is_neither_saved_nor_changed_outside(x, frozen, misuse):
    with pytest.raises(RuntimeError, match=r"(?i)inference"):
        exec(misuse, {"x": x, "frozen": frozen, "eagerly": eagerly})


def test_an_inference_tensor_may_take_part_where_it_is_not_saved(x, frozen):
    assert grad(((x + frozen) ** 2 + x * frozen.clone()).sum(), x)[0].tolist() == [11, 16]


def test_a_write_in_inference_mode_to_a_saved_tensor_is_noticed(x):
    y = (x * x).sum()
    with eagerly.inference_mode():
        x.add_(1)
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()


def test_a_view_from_inference_mode_cannot_smuggle_a_write_past_the_history(x):
    y = x.clone()
    with eagerly.inference_mode():
        view = y[:1]
    with pytest.raises(RuntimeError):
        view.mul_(x[:1])


def test_inference_mode_belongs_to_a_thread(x):
    seen = []
    with eagerly.inference_mode():
        thread = threading.Thread(target=lambda: seen.append((x * 2).requires_grad))
        thread.start()
        thread.join()
    assert seen == [True]


def root_of_zero(x):
    return (x - x).sqrt()


def test_a_nan_gradient_is_traced_to_its_line(x):
    with pytest.warns(UserWarning, match="Anomaly Detection"):
        context = detect_anomaly()
    with context:
        assert eagerly.is_anomaly_enabled()
        y = (root_of_zero(x) * 0).sum()
        with (
            pytest.warns(UserWarning, match=r"(?s)SqrtBackward0.*in root_of_zero\s+return \(x - x\)\.sqrt\(\)"),
            pytest.raises(RuntimeError, match="'SqrtBackward0' returned nan values in its 0th output"),
        ):
            y.backward()


def test_without_check_nan_only_errors_are_traced(x):
    with set_detect_anomaly(True, check_nan=False):
        assert not eagerly.is_anomaly_check_nan_enabled()
        (nans,) = grad((root_of_zero(x) * 0).sum(), x)
        assert (nans != nans).all()
        z = x.exp().add_(1)
        with pytest.warns(UserWarning, match=r"z = x\.exp\(\)"), pytest.raises(RuntimeError, match="inplace"):
            z.sum().backward()
    assert eagerly.is_anomaly_check_nan_enabled()


def test_the_exception_of_a_custom_backward_survives_the_report(x):
    class Faulty(eagerly.autograd.Function):
        @staticmethod
        def forward(ctx, value):
            return value * 1

        @staticmethod
        def backward(ctx, upstream):
            raise KeyError("from backward")

    with set_detect_anomaly(True), pytest.warns(UserWarning, match="FaultyBackward"), pytest.raises(KeyError):
        Faulty.apply(x).sum().backward()


def test_a_second_derivative_is_traced_to_the_forward_that_induced_it(x):
    with set_detect_anomaly(True):
        (first,) = grad(((x - 1) ** 1.5).sum(), x, create_graph=True)
        with (
            pytest.warns(UserWarning, match=r"(?s)induced by PowBackward0.*\*\* 1\.5"),
            pytest.raises(RuntimeError, match="nan"),
        ):
            (first * 0).sum().backward()


def test_a_graph_from_before_the_mode_says_that_it_has_no_trace(x):
    y = (root_of_zero(x) * 0).sum()
    set_detect_anomaly(True)
    try:
        with pytest.warns(UserWarning, match="No forward pass information"), pytest.raises(RuntimeError, match="nan"):
            y.backward()
    finally:
        set_detect_anomaly(False)
