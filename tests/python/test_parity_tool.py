"""The parts of tools/parity that need no PyTorch. `tools/run parity` tests the rest."""

import math
import os
import signal
import time

import numpy as np
import pytest

from tools.parity import report
from tools.parity.comparison import Array, Group, difference
from tools.parity.processor import pin_instructions
from tools.parity.rebinding import rebind
from tools.parity.verdicts import REQUIRED_MATCHES, Finding, Outcome, Verdict, failures, judge_refusal
from tools.parity.workers import run_all


def array(values, dtype="float32", requires_grad=False):
    values = np.array(values)
    return Array(dtype, values.shape, values, requires_grad)


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        (array([1.0, 2.0001]), array([1.0, 2.0]), "at [1]"),
        (array(1 + 1e-6, "float64"), array(1.0, "float64"), "differ"),
        (array(math.nan), array(0.0), "differ"),
        (array(math.inf), array(-math.inf), "differ"),
        (array(1e38), array(math.inf), "differ"),
        (array(2**60, "int64"), array(2**60 + 1, "int64"), "differ"),
        (array(1.0, "float64"), array(1.0), "float64"),
        (array([1.0]), array(1.0), "[1]"),
        (array(1.0), array(1.0, requires_grad=True), "requiring grad"),
        (Array("float32", (), None), array(1.0), "meta"),
        (Group("tuple", (1,)), Group("list", (1,)), "list"),
        (Group("tuple", (1,)), Group("tuple", (1, 2)), "of 2"),
        (Group("tuple", (1, array(1.0))), Group("tuple", (1, array(2.0))), "result[1]"),
        (array(1.0), Group("tuple", (array(1.0),)), "tuple"),
        (1, True, "bool"),
        (1.5, 2.5, "2.5"),
    ],
)
def test_every_kind_of_difference_is_found(ours, theirs, cause):
    assert cause in difference("result", ours, theirs)


def test_rounding_errors_and_nans_in_the_same_places_are_no_difference():
    assert difference("result", array([1 + 1e-6, math.nan, math.inf]), array([1.0, math.nan, math.inf])) is None


def test_without_values_the_dtype_and_shape_still_count():
    assert difference("result", array(1.0), array(2.0), by_value=False) is None
    assert difference("result", array([1.0]), array(2.0), by_value=False)


@pytest.mark.parametrize(("ours", "passes"), [(1.0, True), (0.997, True), (0.995, False), (math.nan, False)])
def test_the_float64_result_arbitrates(ours, passes):
    found = difference("result", array(ours), array(1.001), exact=lambda: array(1.0, "float64"))
    assert (found is None) == passes


def test_an_overflow_in_pytorch_excuses_nothing_elsewhere():
    exact = array([1e39, 1.0], "float64")
    assert difference("result", array([math.inf, 2.0]), array([math.inf, 1.0]), exact=lambda: exact)


@pytest.mark.parametrize(
    ("expected", "raised", "out_of_scope", "verdict"),
    [
        (RuntimeError, RuntimeError(), False, None),
        (LookupError, IndexError(), False, None),
        (TypeError, NotImplementedError(), True, None),
        (TypeError, NotImplementedError(), False, Verdict.MISSING),
        (RuntimeError, TypeError(), True, Verdict.RAISES),
        (RuntimeError, None, False, Verdict.RAISES),
        (Exception, AttributeError(), False, Verdict.MISSING),
    ],
)
def test_an_error_input_needs_the_same_exception(expected, raised, out_of_scope, verdict):
    finding = judge_refusal(expected, raised, out_of_scope)
    assert (finding and finding.verdict) == verdict


def test_an_entry_matches_only_if_samples_ran_and_were_compared_by_value():
    assert Outcome("op", samples=2).verdict is Verdict.MATCHING
    assert Outcome("op", error_inputs=2, refused=2).verdict is Verdict.UNTESTED
    assert Outcome("op", samples=2, unrepeatable=1).verdict is Verdict.UNREPEATABLE
    findings = [Finding(verdict, "") for verdict in (Verdict.MISSING, Verdict.WRONG, Verdict.RAISES)]
    assert Outcome("op", findings, samples=2).verdict is Verdict.WRONG


def test_the_check_needs_enough_matches_and_nothing_wrong():
    enough = [Outcome("op", samples=1)] * REQUIRED_MATCHES
    assert failures([*enough, Outcome("op", [Finding(Verdict.MISSING, "")])]) == []
    assert failures([*enough[1:], Outcome("op", samples=1, unrepeatable=1)])
    for verdict in (Verdict.WRONG, Verdict.CRASHED):
        assert failures([*enough, Outcome("op", [Finding(verdict, "")])]) == [f"1 {verdict.value}"]


def test_reports_name_each_entry_under_its_verdict():
    wrong = [Finding(Verdict.WRONG, f"off by {error}", f"sample {error}") for error in (1, 2)]
    outcomes = [Outcome("good", samples=1), Outcome("bad", wrong, samples=2)]
    assert report.as_text(outcomes, 0).endswith("2 entries: 1 matching, 0 missing, 1 wrong")
    assert "off by 1 (and 1 like it)" in report.as_text(outcomes, 1) and "sample 2" in report.as_text(outcomes, 2)
    assert "| wrong | 1 | `bad` |" in report.as_markdown(outcomes)


def test_rebinding_reaches_globals_closures_defaults_and_inner_functions():
    def original(x, first=math.floor, *, second=math.floor):
        return [math.sqrt(value) for value in x], first(0.5), second(0.5), closed(0.5)

    closed = math.floor
    rebound = rebind(original, lambda value: {math: np, math.floor: math.ceil}[value])
    (root,), *rounded = rebound([4])
    assert (type(root), rounded) == (np.float64, [1, 1, 1]) and original([4]) == ([2], 0, 0, 0)


def misbehave(name):
    if name == "dies":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "hangs":
        time.sleep(600)
    return Outcome(name, samples=1 // (name != "raises"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_crash_or_a_hang_costs_one_entry():
    names = ["first", "dies", "hangs", "raises", "second", "third"]
    outcomes = {outcome.name: outcome for outcome in run_all(misbehave, names, jobs=2, timeout=2)}
    for name, cause in {"dies": "SIGKILL", "hangs": "out of time", "raises": "ZeroDivisionError"}.items():
        outcome = outcomes.pop(name)
        assert outcome.verdict is Verdict.CRASHED and cause in outcome.findings[0].cause
    assert [outcome.verdict for outcome in outcomes.values()] == [Verdict.MATCHING] * 3


@pytest.mark.parametrize(("flags", "capability"), [("avx avx2 avx512f", "avx2"), ("sse2 avx", None), ("asimd", None)])
def test_instructions_are_pinned_only_where_they_exist(flags, capability, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"EAGERLY_CPU_TARGET": "avx512"})
    (tmp_path / "cpuinfo").write_text(f"flags\t: {flags}\n")
    pin_instructions(tmp_path / "cpuinfo")
    assert os.environ.get("ATEN_CPU_CAPABILITY") == capability
    assert os.environ["EAGERLY_CPU_TARGET"] == "avx512"
