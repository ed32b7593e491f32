"""`optim.swa_utils`, where it has no counterpart in PyTorch to follow."""

import pickle

import pytest

import eagerly
from eagerly import nn
from eagerly.optim import swa_utils
from eagerly.optim.swa_utils import AveragedModel, update_bn


def holding(**buffers):
    module = nn.Module()
    for name, buffer in buffers.items():
        module.register_buffer(name, buffer)
    return module


@pytest.mark.parametrize(
    "options",
    [{}, {"avg_fn": swa_utils.get_ema_avg_fn(0.9)}, {"multi_avg_fn": swa_utils.get_ema_multi_avg_fn(0.999)}],
)
def test_averaging_leaves_constant_buffers_exactly_as_they_are(options):
    model = holding(positions=eagerly.arange(512), mask=eagerly.arange(4) > 1, table=eagerly.arange(512.0).sin())
    average = pickle.loads(pickle.dumps(AveragedModel(model, use_buffers=True, **options)))
    for _ in range(4):
        average.update_parameters(model)
    eagerly.testing.assert_close(average.module.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_each_buffer_keeps_the_dtype_of_the_average():
    average = AveragedModel(holding(wide=eagerly.zeros(1), small=eagerly.zeros(1).byte()), use_buffers=True)
    for wide, small in (256, 200), (1, 101):
        average.update_parameters(holding(wide=eagerly.tensor([wide]).bfloat16(), small=eagerly.tensor([small]).byte()))
    assert (average.module.wide.item(), average.module.small.item()) == (128.5, 150)


def test_the_average_is_called_like_the_model_and_shares_nothing_with_it():
    model, x = nn.Linear(2, 1), eagerly.ones(2)
    average, expected = AveragedModel(model), model(x).item()
    average.update_parameters(model)
    nn.init.constant_(model.weight, 100)
    assert average(x).item() == expected and average.module.weight.is_leaf


@pytest.mark.parametrize(
    ("other", "cause"), [(nn.Linear(2, 2, bias=False), "2 parameters"), (nn.Linear(2, 1), "shape")]
)
def test_another_kind_of_model_is_refused(other, cause):
    average = AveragedModel(nn.Linear(2, 2))
    with pytest.raises(ValueError, match=cause):
        average.update_parameters(other)
    assert average.n_averaged.item() == 0


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="decay"):
        swa_utils.get_ema_multi_avg_fn(1.5)
    with pytest.raises(AssertionError, match="not both"):
        AveragedModel(nn.ReLU(), avg_fn=max, multi_avg_fn=max)


@pytest.mark.parametrize(
    ("loader", "error"), [([], ValueError), ([eagerly.ones(2, 1), eagerly.ones(2, 5)], RuntimeError)]
)
def test_a_failed_update_bn_changes_nothing(loader, error):
    norm = nn.BatchNorm1d(1, momentum=0.5)
    norm(eagerly.tensor([[2.0], [6.0]]))
    with pytest.raises(error):
        update_bn(loader, norm.eval())
    assert (norm.running_mean.item(), norm.num_batches_tracked.item(), norm.momentum, norm.training) == (
        2,
        1,
        0.5,
        False,
    )
