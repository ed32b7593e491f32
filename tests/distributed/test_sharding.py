"""Each scenario in sharding/ as a case. One job runs all the selected cases of a world size."""

from pathlib import Path

import pytest
from launching import launch
from sharding import SCENARIOS

JOB = Path(__file__).with_name("sharding_job.py")


def cases_on(world):
    return [name for name, scenario in SCENARIOS.items() if world in scenario.worlds]


def failures_of(world, names, folders):
    """A failure ends its job, so the scenarios after it get a new one."""
    failures = {}
    while names:
        folder = folders.mktemp("sharding")
        (folder / "names").write_text("\n".join(names))
        (folder / "passed").write_text("0")
        job = launch(world, JOB, folder)
        passed = int((folder / "passed").read_text())
        if job.returncode == 0:
            assert passed == len(names)
            break
        passed = min(passed, len(names) - 1)
        reports = [f"{path.name}\n{path.read_text()}" for path in sorted(folder.glob("failure-*"))]
        failures[names[passed]] = "\n".join(reports) or job.stderr[-4000:]
        names = names[passed + 1 :]
        if len(failures) == 8:
            return failures | dict.fromkeys(names, "not run, after too many failures")
    return failures


def _test_on(world):
    @pytest.fixture(scope="module", name=f"failures_on_{world}")
    def failures(request, tmp_path_factory):
        selected = [item.callspec.params["name"] for item in request.session.items if item.function is test]
        return failures_of(world, selected, tmp_path_factory)

    @pytest.mark.parametrize("name", cases_on(world))
    def test(name, request):
        if failure := request.getfixturevalue(f"failures_on_{world}").get(name):
            pytest.fail(failure, pytrace=False)

    return failures, test


failures_on_1, test_a_world_of_one = _test_on(1)
failures_on_2, test_two_ranks = _test_on(2)
failures_on_3, test_three_ranks = _test_on(3)
failures_on_4, test_four_ranks = _test_on(4)
