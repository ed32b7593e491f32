"""zero.save and zero.load with a model on a custom device."""

import pytest

import eagerly
from eagerly import distributed, nn, optim, zero


@pytest.fixture
def world():
    distributed.init_process_group()
    yield
    distributed.destroy_process_group()


@pytest.mark.parametrize("offloads", [False, True])
def test_training_goes_from_a_device_to_the_cpu_and_back(toy, world, tmp_path, offloads):
    def made(device):
        model = nn.Linear(5, 3).to(device)
        pair = model, optim.SGD(model.parameters(), lr=0.5, momentum=0.5)
        return pair if device == "cpu" else zero.shard(*pair, stage=3, offload_optimizer=offloads)

    model, optimizer = made("cpu")
    nn.init.zeros_(model.weight)
    for device in ("toy", "cpu", "toy"):
        zero.save(tmp_path, model, optimizer)
        model, optimizer = made(device)
        zero.load(tmp_path, model, optimizer)
        model(eagerly.ones(5).to(device)).sum().backward()
        optimizer.step()
    assert model.weight.device.type == "toy"
    assert model.weight.tolist() == [[-0.5 * (1 + 1.5 + 1.75)] * 5] * 3
