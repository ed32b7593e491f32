"""zero.save, zero.load and `eagerly zero merge` with checkpoints from several ranks."""

import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.numpy
from checkpointed import assert_same, made, state_of, train, trained
from launching import launch

import eagerly
from eagerly import cli, zero

SCRIPT = Path(__file__).with_name("checkpoint_scenarios.py")
ON_TWO = [
    "three_steps_are_saved_at_each_stage",
    "resuming_is_exact",
    "loaded_weights_replace_the_master_copies",
    "saving_gathers_nothing_and_writes_each_element_once",
    "data_parallel_models_have_the_keys_of_their_module",
    "a_full_disk_at_any_step_of_any_rank_raises_on_all",
    "a_bad_shard_is_named_on_every_rank",
    "a_refusal_on_one_rank_is_taken_back_on_all",
    "wrong_arguments_raise_on_every_rank",
]
ON_MORE = ["three_more_steps_on_other_ranks_equal_six_in_one_process", "each_rank_reads_little_more_than_its_share"]


def assert_passed(job, scenarios):
    assert job.stdout.splitlines() == [f"passed: {scenario}" for scenario in scenarios], job.stderr[-4000:]
    assert job.returncode == 0, job.stderr[-4000:]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkpoints")
    assert_passed(launch(2, SCRIPT, root, ON_TWO[0]), ON_TWO[:1])
    return root


def test_two_ranks_resume_and_survive_faults(tmp_path):
    assert_passed(launch(2, SCRIPT, tmp_path, *ON_TWO[1:]), ON_TWO[1:])


@pytest.mark.parametrize("nproc", [3, 4])
def test_another_number_of_ranks_goes_on_at_any_stage(saved, nproc):
    assert_passed(launch(nproc, SCRIPT, saved, *ON_MORE), ON_MORE)


@pytest.mark.parametrize("stage", range(4))
def test_one_unsharded_process_goes_on(saved, stage):
    model, optimizer = made(seed=1)
    assert zero.load(saved / f"stage-{stage}", model, optimizer) == {"step": 3}
    train(model, optimizer, range(3, 6))
    assert_same(state_of(model, optimizer), state_of(*trained(6)), 1e-9)


@pytest.mark.parametrize("stage", range(4))
def test_a_merged_file_loads_strictly_and_has_tied_weights_under_both_keys(saved, tmp_path, stage):
    out = str(tmp_path / "model.safetensors")
    assert cli.main(["zero", "merge", str(saved / f"stage-{stage}"), out]) == 0
    (model, _), (expected, _) = made(seed=1), trained(3)
    model.load_state_dict(eagerly.load(out), strict=True)
    assert_same(state_of(model, None), state_of(expected, None), 1e-9)
    arrays = {key: eagerly.tensor(array) for key, array in safetensors.numpy.load_file(out).items()}
    assert_same(arrays, {key: value for key, value in model.state_dict().items() if key != "_extra_state"})


def test_merging_needs_no_mpi(saved, tmp_path):
    source = (
        "import sys; from eagerly import cli; assert cli.main(sys.argv[1:]) == 0; print(open('/proc/self/maps').read())"
    )
    command = [sys.executable, "-c", source, "zero", "merge", saved / "stage-3", tmp_path / "model.safetensors"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "libeagerly" in loaded
    assert "libmpi" not in loaded


# Rank 1 before its shard is on disk, rank 0 likewise, and rank 0 clearing up after the commit.
@pytest.mark.parametrize(("victim", "call", "steps"), [(1, "fsync", 1), (0, "replace", 1), (0, "rmdir", 2)])
def test_a_killed_rank_leaves_a_whole_checkpoint(tmp_path, victim, call, steps):
    assert launch(2, SCRIPT, tmp_path, "killed", env={"VICTIM": str(victim), "CALL": call}).returncode != 0
    model, optimizer = made(seed=1)
    assert zero.load(tmp_path, model, optimizer) == steps
    assert_same(state_of(model, optimizer), state_of(*trained(steps)), 1e-9)
    assert len(list(tmp_path.iterdir())) == 3
    zero.save(tmp_path, model, optimizer)
    assert len(list(tmp_path.iterdir())) == 2
