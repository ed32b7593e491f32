"""The scenarios of collective_scenarios.py, in one job for each number of ranks."""

import json
import subprocess
from pathlib import Path

import pytest
from collective_scenarios import SCENARIOS
from launching import launch

import eagerly

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def device_library(tmp_path_factory):
    library, include = tmp_path_factory.mktemp("sharing") / "sharing.so", Path(eagerly.__file__).parent / "include"
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{include}", HERE / "sharing_device.c", "-o", library], check=True)
    return library


@pytest.fixture(scope="module", params=[2, 3, 5], ids=lambda size: f"{size}_ranks")
def job(request, device_library):
    variables = {"OMP_NUM_THREADS": None, "EAGERLY_CPU_FALLBACK": None}
    return launch(request.param, HERE / "collective_scenarios.py", device_library, env=variables)


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(job, name):
    failures = dict(json.loads(line) for line in job.stdout.splitlines() if line.startswith("["))
    assert name in failures, job.stderr
    assert not failures[name], failures[name]


def test_the_job_ends_well(job):
    assert job.returncode == 0, job.stderr
