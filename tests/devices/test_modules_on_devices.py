"""Moving and wrapping modules on a device other than the CPU."""

import pytest

import eagerly
from eagerly import nn


def test_converting_a_model_needs_one_more_tensor_of_memory(toy):
    net = nn.Sequential(*(nn.Linear(32, 32, bias=False) for _ in range(8))).to("toy")
    before = toy.memory_allocated()
    toy.reset_peak_memory_stats()
    net.to_empty(device="toy")
    assert toy.max_memory_allocated() - before == net[0].weight.nbytes
    assert toy.memory_allocated() == before


def test_data_parallel_moves_the_module_its_inputs_and_its_output(toy):
    layer, x = nn.Linear(2, 1), eagerly.ones(3, 2)
    expected = layer(x)
    wrapped = nn.DataParallel(layer, device_ids=["toy"], output_device="cpu")
    assert layer.weight.device.type == "toy"
    eagerly.testing.assert_close(wrapped(input=x), expected)
    with pytest.raises(NotImplementedError, match="one device"):
        nn.DataParallel(layer, device_ids=[0, 1])
