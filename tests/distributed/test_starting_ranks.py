"""A world of one, and the ways of starting more."""

import json
import multiprocessing
import os
import subprocess
import sys
from datetime import timedelta

import pytest
from launching import launch

import eagerly
from eagerly import cli
from eagerly import distributed as dist
from eagerly.distributed import _job, _launcher

SUM_OF_RANKS = """
import os, torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor([int(os.environ["RANK"]) + 1])
dist.all_reduce(total)
os.write(1, b"%d " % total.item())
"""


@pytest.fixture
def world():
    dist.init_process_group()
    yield dist.group.WORLD
    dist.destroy_process_group()


def test_a_lone_process_is_a_world_of_one_without_mpi(run_python):
    source = """
        import sys
        dist = eagerly.distributed
        assert dist.is_available() and not dist.is_initialized() and "eagerly.distributed._public" not in sys.modules
        dist.init_process_group()
        objects = [None]
        dist.all_gather_object(objects, "alone")
        print(dist.get_rank(), dist.get_world_size(), objects, "libmpi" in open("/proc/self/maps").read())
    """
    assert run_python(source) == "0 1 ['alone'] False"


def test_traffic_counts_elements(world):
    tensor = eagerly.ones(5)
    dist.all_reduce(tensor)
    dist.broadcast(tensor, 0)
    dist.all_gather_into_tensor(eagerly.empty(5), tensor, async_op=True).wait()
    dist.reduce_scatter_tensor(eagerly.empty(5), tensor)
    assert world.traffic == 2 * 5 + 5 + 5 + 5


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (dist.init_process_group, ValueError, "already initialized"),
        (lambda: dist.new_group([0, 1]), ValueError, "from 0 to 0"),
        (lambda: dist.new_group(backend="pigeon"), ValueError, "no backend 'pigeon'"),
        (lambda: dist.new_group(timeout=5), TypeError, "timedelta"),
        (lambda: dist.new_group(timeout=timedelta(0)), ValueError, "positive"),
        (lambda: dist.broadcast(eagerly.ones(1), 1), ValueError, "rank 1 is not in the group"),
        (lambda: dist.broadcast(eagerly.ones(1)), ValueError, "name the other rank"),
        (lambda: dist.all_reduce(eagerly.ones(1), "sum"), TypeError, "ReduceOp"),
        (lambda: dist.all_gather([], eagerly.ones(1)), ValueError, "list of 1 tensors"),
        (lambda: dist.barrier("world"), TypeError, "ProcessGroup"),
    ],
)
def test_bad_arguments_are_refused(world, call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_nothing_works_before_init():
    for call in (dist.get_rank, dist.barrier, lambda: eagerly.utils.data.DistributedSampler([1])):
        with pytest.raises(ValueError, match="call init_process_group"):
            call()


def test_ranks_that_mpi_did_not_start_are_refused(monkeypatch):
    with pytest.raises(RuntimeError, match=r"world size is given as 2.*eagerly run --nproc"):
        dist.init_process_group("gloo", rank=0, world_size=2)
    with monkeypatch.context() as patch:
        patch.setattr(multiprocessing, "parent_process", object)
        with pytest.raises(RuntimeError, match="started by multiprocessing"):
            dist.init_process_group()
    monkeypatch.setenv("WORLD_SIZE", "4")
    with pytest.raises(RuntimeError, match="world size is given as 4"):
        dist.init_process_group()
    assert not dist.is_initialized()


def test_a_missing_plug_in_names_the_package(monkeypatch, tmp_path):
    monkeypatch.setattr(_job, "PLUGIN", str(tmp_path / "absent.so"))
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    monkeypatch.setenv("SLURM_PROCID", "1")
    with pytest.raises(RuntimeError, match="apt-get install libopenmpi-dev"):
        dist.init_process_group()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--nproc", "0"], "at least 1"),
        (["--hosts", "a,b"], "needs --nproc"),
        (["--nproc", "3", "--hosts", "a:1,b:1"], "cannot be shared out"),
        (["--nproc", "2", "--hosts", "a,,b"], "must look like"),
    ],
)
def test_bad_options_are_refused(options, message, capsys):
    assert cli.main(["run", *options, __file__]) == 2
    assert message in capsys.readouterr().err


def test_ranks_are_shared_out_among_hosts():
    command, environment = _launcher.launch_command(["true"], 5, "a,b", {"MASTER_PORT": "7"})
    assert (environment["MASTER_ADDR"], environment["MASTER_PORT"]) == ("a", "7")
    assert command[command.index("--host") + 1] == "a:3,b:2"


@pytest.mark.parametrize(("nproc", "expected"), [(1, ["1"]), (2, ["3", "3"])])
def test_a_pytorch_program_runs_as_it_is(tmp_path, nproc, expected):
    (tmp_path / "script.py").write_text(SUM_OF_RANKS)
    done = launch(nproc, tmp_path / "script.py", options=["--as-torch"])
    assert (done.returncode, done.stdout.split()) == (0, expected), done.stderr


def test_ranks_get_their_arguments_and_the_variables_of_torchrun(tmp_path):
    (tmp_path / "a script.py").write_text("""
import json, os, sys
if os.environ["RANK"] == "0":
    print(json.dumps([os.environ["MASTER_ADDR"], os.environ["MASTER_PORT"], *sys.argv[1:]]))
""")
    words = ["--sep", ":", "--am", "x", "--mca", "pml", "none", "", "it's $HOME; *", 'a\\"\nb', "\u00e9"]
    done = launch(2, tmp_path / "a script.py", *words, env={"MASTER_ADDR": None, "MASTER_PORT": None})
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == ["127.0.0.1", "29500", *words]


def test_plain_mpirun_works():
    source = SUM_OF_RANKS.replace("import os, torch, torch.", "import os, eagerly as torch, eagerly.")
    options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1"]
    command = ["mpirun", *options, "-n", "2", sys.executable, "-c", source]
    environment = os.environ | {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240, check=False)
    assert (done.returncode, done.stdout.split()) == (0, ["3", "3"]), done.stderr
