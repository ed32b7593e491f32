"""What schedulers do beyond their schedules, which tests/with_torch compares with PyTorch's."""

import math
import pickle

import pytest

import eagerly
from eagerly import optim
from eagerly.optim import lr_scheduler, swa_utils
from eagerly.optim.lr_scheduler import ChainedScheduler, ConstantLR, ExponentialLR, SequentialLR, StepLR


@pytest.fixture
def optimizer():
    return optim.SGD([eagerly.ones(1)], lr=1.0)


def rates(scheduler, steps):
    seen = []
    for _ in range(steps):
        seen.append(float(scheduler.optimizer.param_groups[0]["lr"]))
        scheduler.optimizer.step()
        scheduler.step()
    return seen


def test_a_nested_sequence_changes_at_its_own_milestones(optimizer):
    def sequence():
        return SequentialLR(optimizer, [ConstantLR(optimizer, 0.75), ExponentialLR(optimizer, 0.5)], [2])

    assert rates(SequentialLR(optimizer, [sequence(), sequence()], [4]), 9) == [0.75, 0.75, 1, 0.5] * 2 + [0.25]


def test_a_chain_late_in_a_sequence_starts_from_the_initial_rate(optimizer):
    chain = ChainedScheduler([ConstantLR(optimizer, 0.25, 2), ExponentialLR(optimizer, 0.5)])
    sequence = SequentialLR(optimizer, [ExponentialLR(optimizer, 3.0), chain], [2])
    assert rates(sequence, 6) == [1, 3, 0.25, 0.125, 0.25, 0.125]


def test_a_rate_comes_back_from_a_factor_of_zero(optimizer):
    assert rates(ConstantLR(optimizer, 0, 2), 4) == [0, 0, 1, 1]


def test_warm_restarts_resume_by_last_epoch_in_the_right_fall(optimizer):
    optimizer.param_groups[0]["initial_lr"] = 1.0
    scheduler = lr_scheduler.CosineAnnealingWarmRestarts(optimizer, 2, 2, last_epoch=7)
    assert rates(scheduler, 2) == pytest.approx([(1 + math.cos(math.pi * step / 8)) / 2 for step in (2, 3)])


def test_a_tensor_rate_changes_in_place():
    lr = eagerly.tensor(1.0)
    scheduler = ExponentialLR(optim.SGD([eagerly.ones(1)], lr=lr), 0.5)
    first = scheduler.get_last_lr()
    assert rates(scheduler, 2) == [1, 0.5]
    assert (lr.item(), first[0].item(), scheduler.base_lrs[0].item()) == (0.25, 1, 1)


def test_a_plateau_lowers_a_group_that_was_added_later(optimizer):
    scheduler = lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=0, min_lr=0.375)
    optimizer.add_param_group({"params": eagerly.ones(1), "lr": 0.5})
    scheduler.step(eagerly.tensor(1.0))
    scheduler.step(math.nan)
    assert scheduler.get_last_lr() == [0.5, 0.375]


def test_a_pickled_scheduler_goes_on(optimizer):
    scheduler = StepLR(optimizer, 2, 0.5)
    rates(scheduler, 1)
    assert rates(pickle.loads(pickle.dumps(scheduler)), 4) == [1, 0.5, 0.5, 0.25]


def test_misuse_gets_a_warning(optimizer):
    scheduler = StepLR(optimizer, 2)
    with pytest.warns(UserWarning, match="before optimizer.step"):
        scheduler.step()
    with pytest.warns(UserWarning, match="get_last_lr"):
        scheduler.get_lr()


@pytest.mark.parametrize(
    ("source", "error", "cause"),
    [
        ("StepLR([], 2)", TypeError, "needs an Optimizer"),
        ("StepLR(o, 0)", ValueError, "step_size"),
        ("StepLR(o, 2, last_epoch=3)", KeyError, "initial_lr"),
        ("LRScheduler(o)", NotImplementedError, "get_lr"),
        ("LambdaLR(o, [abs, abs])", ValueError, "2 values"),
        ("LambdaLR(o, 0.5)", TypeError, "callable"),
        ("ConstantLR(o, 2)", ValueError, "factor"),
        ("LinearLR(o, 0)", ValueError, "start_factor"),
        ("CosineAnnealingWarmRestarts(o, 2.0)", ValueError, "T_0"),
        ("CosineAnnealingWarmRestarts(o, 2).step(-1)", ValueError, "epoch"),
        ("CyclicLR(o, 1, 2, mode='square')", ValueError, "square"),
        ("OneCycleLR(o, 1, epochs=3)", ValueError, "total_steps"),
        ("OneCycleLR(optim.Adagrad(o.param_groups[0]['params']), 1, 9)", ValueError, "cycle_momentum"),
        ("rates(OneCycleLR(o, 1, 10, pct_start=0.1), 11)", ValueError, "ends after 10"),
        ("ReduceLROnPlateau(o, 'low')", ValueError, "mode"),
        ("SequentialLR(o, [StepLR(o, 1)], [3])", ValueError, "0 milestones"),
        ("SequentialLR(o, [StepLR(o, 1)] * 3, [3, 2])", ValueError, "in order"),
        ("ChainedScheduler([])", ValueError, "at least one"),
        ("ChainedScheduler([ReduceLROnPlateau(o)])", ValueError, "metric"),
        ("ChainedScheduler([StepLR(o, 1)], optim.SGD([eagerly.ones(1)]))", ValueError, "another optimizer"),
        ("swa_utils.SWALR(o, 0.1, -1)", ValueError, "anneal_epochs"),
    ],
)
def test_bad_arguments_are_named(source, error, cause, optimizer):
    with pytest.raises(error, match=cause):
        eval(source, globals() | vars(lr_scheduler) | {"o": optimizer, "swa_utils": swa_utils})


def test_the_submodules_are_there_once_an_optimizer_has_been_used(run_python):
    source = (
        "eagerly.optim.SGD; print(eagerly.optim.lr_scheduler.StepLR.__name__, eagerly.optim.swa_utils.SWALR.__name__)"
    )
    assert run_python(source) == "StepLR SWALR"
