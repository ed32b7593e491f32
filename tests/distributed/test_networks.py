"""Jobs in network namespaces that the tests make, from which nothing else can be reached."""

import json
import subprocess
from pathlib import Path

import pytest
from launching import launch

HERE = Path(__file__).parent
ISOLATED = ["unshare", "--map-root-user", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
WAYS = ["all_reduce", "0", "1", "2", "3"]  # by hand, and at each stage of `zero.shard`


@pytest.fixture(autouse=True, scope="module")
def namespaces():
    probe = [*ISOLATED, "ip", "link", "add", "near", "type", "veth", "peer", "name", "far"]
    done = subprocess.run(probe, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        pytest.skip(f"this machine does not allow network namespaces with a veth pair: {done.stderr.strip()}")


def reports_of(done):
    assert done.returncode == 0, done.stderr
    reports = json.loads(done.stdout)
    assert all(error < 1e-5 for report in reports for error in report["errors"].values()), reports
    return reports


def test_two_hosts_train_over_tcp(tmp_path):
    options, prefix = ["--hosts", "10.77.0.1,10.77.0.2"], [*ISOLATED, HERE / "two_hosts.sh"]
    done = launch(3, HERE / "training_across_hosts.py", *WAYS, options=options, prefix=prefix, env={"TMPDIR": tmp_path})
    reports = reports_of(done)
    assert [report["host"] for report in reports] == ["first", "first", "second"]
    assert [report["spans"] for report in reports] == [[True, False]] * 3
    # Each step must bring at least a gradient's worth of bytes.
    assert all(report["bytes"] > len(WAYS) * 5 * 4 * 64 * 1024 for report in reports)


def test_one_host_needs_only_loopback(tmp_path):
    prefix = [*ISOLATED, "sh", "-c", 'ip link set lo up && "$@"', "sh"]
    done = launch(2, HERE / "training_across_hosts.py", "all_reduce", prefix=prefix, env={"TMPDIR": tmp_path})
    assert [report["spans"] for report in reports_of(done)] == [[False, False]] * 2
