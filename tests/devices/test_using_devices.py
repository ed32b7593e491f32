"""Programs on the device that `backend new` writes."""

import copy
import pickle
import threading

import numpy as np
import pytest
from plugins import program

import eagerly
from eagerly.backend.check.models import MODELS, train


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("device", ["toy:1", "queued"])
def test_models_train_without_the_cpu_and_match_its_losses(toy, queued, model, device):
    expected = train(MODELS[model], "cpu", steps=8)
    assert expected[-1] < 0.9 * expected[0]
    np.testing.assert_allclose(train(MODELS[model], device, steps=8), expected, rtol=1e-5)


def test_gradients_cross_between_custom_devices(toy, other, leaked):
    x = eagerly.tensor([1.0, 2.0, 3.0], device="toy:1", requires_grad=True)
    y = (x.square().to("other", eagerly.float64) * 3).to("toy:0")
    (slope,) = eagerly.autograd.grad(y.sum(), x, create_graph=True)
    slope.sum().backward()
    assert (slope.tolist(), x.grad.tolist(), x.grad.device) == ([6, 12, 18], [6, 6, 6], eagerly.device("toy:1"))
    del x, y, slope
    assert not leaked()


VIEWS = ["x", "x.T", "x[1:, 1:]", "x[::2, ::2]", "x[1]", "x[:, 2]", "x[1, 1]", "x[:0]"]


@pytest.mark.parametrize(("source", "target"), [("cpu", "toy"), ("toy", "cpu"), ("toy", "toy:1"), ("toy", "other")])
@pytest.mark.parametrize("dtype", [eagerly.float32, eagerly.int16])
def test_copies_keep_to_the_elements_of_any_two_layouts(toy, other, source, target, dtype):
    values = np.arange(16, dtype=np.float32).reshape(4, 4)
    for read in VIEWS:
        for written in VIEWS:
            expected = np.full((4, 4), -1, np.float32)
            try:
                exec(
                    f"{written.replace('x[1, 1]', 'x[1, 1, ...]')}[...] = given",
                    {"x": expected, "given": eval(read, {"x": values})},
                )
            except ValueError:
                continue  # the shapes do not broadcast
            whole = eagerly.full((4, 4), -1, dtype=dtype, device=target)
            eval(written, {"x": whole}).copy_(eval(read, {"x": eagerly.tensor(values, device=source)}))
            assert whole.tolist() == expected.tolist(), (read, written)


def test_a_bare_name_means_the_threads_current_device(toy):
    bare = eagerly.device("toy")
    assert (bare.index, str(bare), bare == eagerly.device("toy", 0)) == (None, "toy", False)
    seen = []
    with toy.device(1):
        thread = threading.Thread(target=lambda: seen.append(toy.current_device()))
        thread.start()
        thread.join()
        assert (eagerly.ones(1, device=bare).device.index, toy.current_device(), seen) == (1, 1, [0])
    assert str(eagerly.ones(1).to("toy").device) == "toy:0"


def test_a_tensor_prints_copies_and_pickles_with_its_device(toy):
    x = eagerly.tensor([1.5, 2.0], device="toy:1")
    assert repr(x) == "tensor([1.5000, 2.0000], device='toy:1')"
    for twin in (copy.deepcopy(x), pickle.loads(pickle.dumps(x))):
        assert (twin.device, twin.tolist(), twin.get_device()) == (x.device, [1.5, 2.0], 1)
    with pytest.raises(TypeError, match=r"\.cpu\(\)"):
        x.numpy()


def test_indices_on_the_host_select_from_a_device(toy):
    x = eagerly.arange(4.0, device="toy")
    assert x[[2, 0]].tolist() == x[eagerly.tensor([2, 0])].tolist() == [2, 0]
    x[eagerly.tensor([True, False, False, True])] = eagerly.tensor(7.0)
    assert (x * eagerly.tensor(2.0)).tolist() == [14, 2, 4, 14]


@pytest.mark.parametrize("device", ["cpu", "toy"])
def test_a_wide_factor_is_not_rounded_to_sixteen_bits(toy, device):
    x, scale = eagerly.full((2,), 2.0**-10, dtype=eagerly.half, device=device), eagerly.tensor(65536.0, device=device)
    assert (x * scale).tolist() == eagerly._foreach_mul([x], scale)[0].tolist() == [64, 64]
    assert (x * 2**20 / scale.long()).tolist() == [2**-6] * 2


def test_generators_and_modules_keep_their_device(toy):
    generator = eagerly.Generator("toy:1")
    assert generator.device == copy.deepcopy(generator).device == eagerly.device("toy:1")
    assert eagerly.nn.Linear(2, 2).to("toy:1", non_blocking=True).bias.device == generator.device


def test_mistakes_name_the_devices(toy, other):
    x = eagerly.ones(2, device="toy")
    with pytest.raises(RuntimeError, match="toy:0 and other:0"):
        x + x.to("other")
    with pytest.raises(RuntimeError, match="no device 'toy:2': 'toy' has 2"):
        x.to("toy:2")
    with pytest.raises(ValueError, match="expected a 'toy' device, got other:0"):
        toy.synchronize("other")
    with pytest.raises(IndexError, match=r"index 5 is out of bounds .* \(on toy:0\)"):
        x.gather(0, eagerly.tensor([5], device="toy"))
    with pytest.raises(RuntimeError, match="negative integer powers"):
        x.long() ** -1


def test_memory_is_counted_and_cached(toy):
    toy.empty_cache()
    before = toy.memory_allocated(1)
    toy.reset_peak_memory_stats(1)
    x = eagerly.empty(1024, device="toy:1")
    assert toy.memory_allocated(1) == before + 4096
    del x
    assert (toy.memory_allocated(1), toy.max_memory_allocated(1), toy.memory_reserved(1)) == (
        before,
        before + 4096,
        before + 4096,
    )
    toy.empty_cache()
    assert (toy.memory_reserved(1), toy.get_device_name(1), toy.device_count()) == (before, "toy number 1", 2)


def test_threads_share_a_device(toy):
    weight = eagerly.ones(20_000, device="toy", requires_grad=True)
    threads = [threading.Thread(target=lambda: [(weight * 2).sum().backward() for _ in range(10)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert weight.grad.unique().tolist() == [80]


def test_the_accelerator_is_the_first_backend_with_a_device(libraries):
    program(f"""
        from eagerly import accelerator
        assert not accelerator.is_available() and accelerator.device_count() == 0
        with raises(RuntimeError, match="no accelerator"):
            eagerly.ones(1).to(0)
        assert eagerly.backend.load({libraries["other"]!r}) == ["other"]
        eagerly.backend.load({libraries["toy"]!r})
        assert accelerator.current_accelerator() == eagerly.device("other") and accelerator.device_count() == 2
        assert eagerly.get_device_module() is eagerly.other
        with accelerator.device_index(1):
            assert eagerly.ones(1, device=accelerator.current_accelerator()).device == eagerly.ones(1).to(1).device
            assert accelerator.current_stream().device == eagerly.device("other:1")
        accelerator.synchronize()
    """)
