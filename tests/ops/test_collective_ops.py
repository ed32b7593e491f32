"""The collectives as ops, in the group 0, which is this process alone. tests/distributed has several ranks."""

import pytest

import eagerly
from eagerly import _C_ops


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_lone_member_keeps_its_elements(device):
    tensor = eagerly.arange(6.0, device=device).view(2, 3).T
    outputs = [
        eagerly.empty(3, 2, device=device),
        eagerly.empty(3, 2, device=device).T,
        eagerly.empty(6, device=device),
    ]
    assert _C_ops._all_reduce_(tensor, "avg", 0, "") is tensor
    assert _C_ops._broadcast_(tensor, 0, 0, "") is tensor
    assert _C_ops._all_gather_(outputs[0], tensor, 0, "") is outputs[0]
    assert _C_ops._reduce_scatter_(outputs[1], tensor, "max", 0, "") is outputs[1]
    assert _C_ops._all_to_all_(outputs[2], tensor, [6], [6], 0, "") is outputs[2]
    assert _C_ops._barrier(0, "").numel() == 0
    if device == "cpu":
        assert [each.flatten().tolist() for each in (tensor, *outputs)] == [[0, 3, 1, 4, 2, 5]] * 4


def test_a_write_counts_as_a_version_and_records_nothing():
    weight = eagerly.ones(2, requires_grad=True)
    _C_ops._all_reduce_(weight, "sum", 0, "")
    assert (weight._version, weight.grad_fn) == (1, None)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda x: _C_ops._all_reduce_(x, "sum", -1, ""), RuntimeError, "no group -1"),
        (lambda x: _C_ops._all_reduce_(x, "median", 0, ""), ValueError, "no reduction 'median'"),
        (lambda x: _C_ops._all_reduce_(x.long(), "avg", 0, ""), RuntimeError, "no reduction 'avg' of int64"),
        (lambda x: _C_ops._all_reduce_(x.expand(2, 2), "sum", 0, ""), RuntimeError, "single memory location"),
        (lambda x: _C_ops._broadcast_(x, 1, 0, ""), ValueError, "has no rank 1"),
        (lambda x: _C_ops._all_gather_(x, x[1:], 0, ""), RuntimeError, "2 elements are not 1 parts of 1"),
        (lambda x: _C_ops._all_gather_(x, x.double(), 0, ""), RuntimeError, "the input is float64"),
        (lambda x: _C_ops._reduce_scatter_(x, x.to("meta"), "sum", 0, ""), RuntimeError, "the input is on meta"),
        (lambda x: _C_ops._all_to_all_(x, x, [3], [2], 0, ""), RuntimeError, "does not divide 2 elements"),
        (lambda x: _C_ops._send(x, 0, 0, 0, ""), ValueError, "cannot send to itself"),
        (lambda x: _C_ops._receive_(x, 1, 0, 0, ""), ValueError, "has no rank 1"),
    ],
)
def test_bad_calls_are_refused(call, kind, message):
    with pytest.raises(kind, match=message):
        call(eagerly.ones(2))
