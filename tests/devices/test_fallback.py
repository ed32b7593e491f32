"""Ops that a device has no kernel for."""

import warnings

import numpy as np
import pytest

import eagerly
from eagerly.backend.check.models import MODELS, train


class Memory:
    """A device with no kernel at all."""

    def allocate(self, index, nbytes):
        return bytearray(nbytes)

    def write(self, memory, offset, data):
        memory[offset : offset + len(data)] = data

    def read(self, memory, offset, nbytes):
        return memory[offset : offset + nbytes]


@pytest.fixture
def bare(request, monkeypatch):
    name = f"bare_{len(eagerly._C.device_types())}"
    eagerly.backend.register(name, Memory())
    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "allow")
    return name


def test_memory_and_copies_are_enough_to_train(bare):
    model = MODELS["convolutional net"]
    np.testing.assert_allclose(train(model, bare, steps=2), train(model, "cpu", steps=2), rtol=1e-5)


def test_a_strided_write_leaves_its_gaps(bare):
    x = eagerly.arange(12.0).view(3, 4).to(bare)
    x[1:, ::2] *= x[0, 2:]
    x[0, 1::2] = -1
    assert x.tolist() == [[0, -1, 2, -1], [8, 5, 18, 7], [16, 9, 30, 11]]


@pytest.mark.parametrize("view", ["x[:, 0]", "x[:, 1:3]", "x[::2].T"])
def test_a_result_is_written_without_what_lies_between_its_elements(monkeypatch, view):
    """Another thread or stream may be writing there."""
    written = set()

    class Noting(Memory):
        def write(self, memory, offset, data):
            written.update(range(offset, offset + len(data)))
            super().write(memory, offset, data)

    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "allow")
    eagerly.backend.register(name := f"noting_{len(eagerly._C.device_types())}", Noting())
    places = np.arange(12, dtype=np.uint8).reshape(3, 4)
    x = eagerly.tensor(places).to(name)
    written.clear()
    eval(view).add_(100)
    assert written == set(eval(view, {"x": places}).ravel().tolist())
    assert x.flatten().tolist() == [n + 100 * (n in written) for n in range(12)]


def test_the_default_warns_once_for_each_op(bare, monkeypatch):
    monkeypatch.delenv("EAGERLY_CPU_FALLBACK")
    x = eagerly.ones(2).to(bare)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for _ in range(2):
            with pytest.raises(UserWarning):
                x.exp()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert x.exp().exp().log().log().tolist() == pytest.approx([1, 1])
    assert [str(warning.message).split(":")[0] for warning in caught] == ["exp", "log"]
    assert caught[0].filename == __file__


def test_error_forbids_it_and_changes_nothing(bare, monkeypatch):
    x = eagerly.ones(2).to(bare)
    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "error")
    with pytest.raises(NotImplementedError, match=f"add: the device {bare}:0 has no kernel .* float32.*FALLBACK=error"):
        x.add_(1)
    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "never")
    with pytest.raises(ValueError, match="must be warn, allow or error, got 'never'"):
        x.add_(1)
    assert x.tolist() == [1, 1]


def test_lapack_ops_take_the_cpu_and_have_gradients(toy, monkeypatch):
    a = eagerly.tensor([[2.0, 1.0], [1.0, 3.0]], device="toy", requires_grad=True)
    with pytest.raises(NotImplementedError, match="_lu"):
        a.det()
    monkeypatch.setenv("EAGERLY_CPU_FALLBACK", "allow")
    a.det().backward()
    np.testing.assert_allclose(a.grad.cpu().numpy(), [[3, -1], [-1, 2]], rtol=1e-6)
