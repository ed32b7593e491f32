"""A run that is saved midway and loaded into new objects goes on bit for bit."""

import pytest
from training_runs import CASES, OPTIMIZERS, STEPS, Run

import eagerly


def assert_resumes(case, path):
    first, second = Run(eagerly, **case), Run(eagerly, **case)
    first.trace(stop=STEPS // 2)
    eagerly.save(first.state_dicts(), path)
    second.load(eagerly.load(path))
    assert second.trace(start=STEPS // 2) == first.trace(start=STEPS // 2)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_run_resumes_exactly(case, tmp_path):
    assert_resumes(case, tmp_path / "checkpoint")


@pytest.mark.parametrize("optimizer", [text for text in OPTIMIZERS if text.endswith("()")])
def test_a_bfloat16_run_resumes_exactly(optimizer, tmp_path):
    eagerly.set_default_dtype(eagerly.bfloat16)
    try:
        assert_resumes({"optimizer": optimizer}, tmp_path / "checkpoint")
    finally:
        eagerly.set_default_dtype(eagerly.float32)
