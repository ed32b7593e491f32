"""Training steps of every kind leave nothing behind. `long_runs.py` makes the same runs at any length."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

STEPS = 100
HAS_OWN_MALLOC = "san" in os.environ.get("LD_PRELOAD", "")


def growth(*kinds):
    command = [sys.executable, Path(__file__).with_name("long_runs.py"), "--steps", str(STEPS), *kinds]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert not done.stderr
    return done.returncode, {row.pop("kind"): row for row in map(json.loads, done.stdout.splitlines())}


def test_no_kind_of_step_leaks():
    status, runs = growth()
    assert not {kind: run for kind, run in runs.items() if run["leaks"]}
    assert status == 0 and len(runs) > 10


@pytest.mark.skipif(HAS_OWN_MALLOC, reason="a sanitizer has its own malloc")
def test_one_leaked_object_in_a_step_would_show():
    status, runs = growth("leaking_tensors", "leaking_objects", "leaking_malloc")
    assert status == 1 and runs["leaking_tensors"]["leaks"] == list(runs["leaking_tensors"]["gained"])
    assert (runs["leaking_objects"]["leaks"], runs["leaking_malloc"]["leaks"]) == (["Python blocks"], ["malloc bytes"])
