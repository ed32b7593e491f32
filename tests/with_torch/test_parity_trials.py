"""The parity tool notices each way in which an op can be broken, and forgives only what it should."""

import pytest
import torch

import eagerly
from tools.parity.ties import adopt_our_ties
from tools.parity.translation import copy_into
from tools.parity.trial import run_entry
from tools.parity.verdicts import Verdict

sin, dot = eagerly.sin, eagerly.dot


def verdict(name, dtype="float32"):
    return run_entry(name, [dtype]).verdict


def unsupported(x):
    raise NotImplementedError


def lenient_dot(a, b):
    try:
        return dot(a, b)
    except RuntimeError:
        return a


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
@pytest.mark.parametrize(
    ("broken", "expected"),
    [
        pytest.param(sin, Verdict.MATCHING, id="intact"),
        pytest.param(lambda x: sin(x) * 1.05, Verdict.WRONG, id="value"),
        pytest.param(lambda x: sin(x).half(), Verdict.WRONG, id="dtype"),
        pytest.param(lambda x: sin(x)[None], Verdict.WRONG, id="shape"),
        pytest.param(lambda x: (sin(x),), Verdict.WRONG, id="container"),
        pytest.param(lambda x: sin(x).detach(), Verdict.WRONG, id="no gradient"),
        pytest.param(lambda x: sin(x) + (x - x.detach()) * 0.1, Verdict.WRONG, id="gradient"),
        pytest.param(lambda x: sin(x) if x.requires_grad else x.sin_(), Verdict.WRONG, id="writes its input"),
        pytest.param(lambda x: x[99], Verdict.RAISES, id="raises"),
        pytest.param(unsupported, Verdict.MISSING, id="unsupported"),
        pytest.param(None, Verdict.MISSING, id="absent"),
    ],
)
def test_a_broken_op_is_noticed(monkeypatch, broken, expected, dtype):
    monkeypatch.setattr(eagerly, "sin", broken)
    assert verdict("sin", dtype) is expected


def test_an_accepted_error_input_is_noticed(monkeypatch):
    assert verdict("dot") is Verdict.MATCHING
    monkeypatch.setattr(eagerly, "dot", lenient_dot)
    assert verdict("dot") is Verdict.RAISES


def test_an_entry_that_is_a_lambda_calls_eagerly(monkeypatch):
    assert verdict("where") is Verdict.MATCHING
    where = eagerly.where
    monkeypatch.setattr(eagerly, "where", lambda condition, a, b: where(condition, b, a))
    assert verdict("where") is Verdict.WRONG


def test_random_and_uninitialised_entries_are_counted_apart_but_still_checked(monkeypatch):
    assert verdict("randn_like") is verdict("empty_like") is Verdict.UNREPEATABLE
    monkeypatch.setattr(eagerly, "randn_like", lambda x, **options: eagerly.randn(7))
    assert verdict("randn_like") is Verdict.WRONG


def test_an_entry_without_samples_does_not_match():
    assert verdict("bitwise_not", "float32") is Verdict.UNTESTED


def test_arguments_keep_their_strides_offsets_and_sharing():
    base = torch.arange(12.0).view(3, 4).bfloat16()
    whole, part, again = copy_into(eagerly, (base, base[1:, ::2], base))
    assert (part.dtype, part.stride(), part.storage_offset()) == (eagerly.bfloat16, (4, 2), 4) and again is whole
    assert part.tolist() == [[4, 6], [8, 10]] and part.data_ptr() == whole[1].data_ptr()


@pytest.mark.parametrize(
    ("positions", "options", "adopted"),
    [([0, 2, 1], {}, True), ([0, 2, 1], {"stable": True}, False), ([0, 1, 1], {}, False), ([1, 0, 2], {}, False)],
)
def test_ties_may_fall_either_way_unless_the_sort_is_stable(positions, options, adopted):
    input = torch.tensor([1.0, 2.0, 2.0])
    ours = (eagerly.tensor([1.0, 2.0, 2.0]), eagerly.tensor(positions))
    result = adopt_our_ties("sort", (input,), options, input.sort(stable=True), ours)
    assert result.indices.tolist() == (positions if adopted else [0, 1, 2])


@pytest.mark.parametrize("name", ["linalg.lu", "nn.functional.triplet_margin_with_distance_loss"])
def test_samples_may_hold_their_own_entry_or_a_module(name):
    assert verdict(name) is Verdict.MATCHING
