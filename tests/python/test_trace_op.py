import pytest

import eagerly
from eagerly import Tensor, _C_ops, trace_op


def leaf(*values):
    return eagerly.tensor(values, requires_grad=True)


def test_the_result_and_its_history_go_into_the_callers_object():
    class Tagged(Tensor):
        pass

    x, y, out = leaf(1.0, 2.0), leaf(3.0, 4.0), Tagged()
    out.tag = "mine"
    assert trace_op("add", {"input": x, "other": y}, {"result": out}, {"alpha": 2}) is None
    assert (type(out), out.tag, out.tolist()) == (Tagged, "mine", [7.0, 10.0])
    out.sum().backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([1.0, 1.0], [2.0, 2.0])


def test_a_slot_takes_a_tensor_or_a_list():
    x, out = eagerly.tensor([1.0]), Tensor()
    trace_op("softmax", {"input": [x]}, {"result": [out]}, {"dim": 0})
    assert out.tolist() == [1.0]
    trace_op("cat", {"tensors": [x, x * 2]}, {"result": out})
    assert out.tolist() == [1.0, 2.0]
    trace_op("stack", {"tensors": x}, {"result": out})
    assert out.tolist() == [[1.0]]


@pytest.mark.parametrize("absent", [{}, {"bias": None}, {"bias": []}])
def test_an_optional_input_may_be_absent(absent):
    out = Tensor()
    trace_op("linear", {"input": leaf(1.0, 2.0), "weight": eagerly.tensor([[3.0, 4.0]]), **absent}, {"result": out})
    assert out.tolist() == [11.0]


def test_a_number_for_an_operand_is_an_input_or_an_attribute():
    out = Tensor()
    trace_op("clamp", {"input": leaf(-5.0, 0.5, 5.0), "min": 0}, {"result": out}, {"max": 1})
    assert out.tolist() == [0.0, 0.5, 1.0]


def test_several_results_of_which_some_may_be_left_out():
    x, values, indices = leaf(1.0, 7.0, 3.0), Tensor(), Tensor()
    trace_op("max_dim", {"input": x}, {"indices": indices, "values": values}, {"dim": 0})
    assert (values.item(), indices.item()) == (7.0, 1)
    trace_op("min_dim", {"input": x}, {"indices": indices}, {"dim": 0})
    assert indices.item() == 0


def test_a_list_of_results():
    x, parts = leaf(1.0, 2.0, 3.0), [Tensor(), Tensor()]
    with pytest.raises(ValueError, match="needs 3 tensors, got 2"):
        trace_op("unbind", {"input": x}, {"result": parts})
    assert [part.numel() for part in parts] == [0, 0]
    trace_op("chunk", {"input": x}, {"result": parts}, {"chunks": 2})
    assert [part.tolist() for part in parts] == [[1.0, 2.0], [3.0]]
    parts[1].sum().backward()
    assert x.grad.tolist() == [0.0, 0.0, 1.0]


def test_an_op_without_inputs():
    out = Tensor()
    trace_op("full", {}, {"result": out}, {"size": [2], "fill_value": 7, "dtype": eagerly.int8})
    assert (out.tolist(), out.dtype) == ([7, 7], eagerly.int8)


def test_a_view_result_writes_through_with_history():
    x = leaf(1.0, 2.0, 3.0)
    base, out = x.clone(), Tensor()
    trace_op("narrow", {"input": base}, {"result": out}, {"dim": 0, "start": 1, "length": 2})
    out.mul_(3)
    base.sum().backward()
    assert (base.tolist(), x.grad.tolist()) == ([1.0, 6.0, 9.0], [1.0, 3.0, 3.0])


def test_an_op_that_returns_its_input_passes_gradients_to_it():
    x, out = leaf(1.0), Tensor()
    trace_op("contiguous", {"input": x}, {"result": out})
    out.sum().backward()
    assert x.grad.tolist() == [1.0]


def test_an_output_that_is_also_an_input_leaves_the_saved_value_alone():
    x = leaf(3.0)
    y = x.clone()
    for _ in range(2):
        trace_op("mul", {"input": y, "other": y}, {"result": y})
    y.sum().backward()
    assert (y.item(), x.grad.item()) == (81.0, 108.0)


@pytest.mark.parametrize("op", ["neg", "t", "contiguous"])
def test_stop_gradient_records_nothing(op):
    out = leaf(5.0) * 2
    trace_op(op, {"input": leaf(0.0)}, {"result": out}, stop_gradient=True)
    assert (out.tolist(), out.requires_grad, out.grad_fn) == ([0.0], False, None)
    assert eagerly.is_grad_enabled()


@pytest.mark.parametrize("same_object", [True, False])
def test_inplace_map_overwrites_the_input_and_records(same_object):
    x = leaf(1.0, 2.0)
    y = x.clone()
    out, address, version = y if same_object else Tensor(), y.data_ptr(), y._version
    trace_op("mul", {"input": y, "other": 3}, {"result": out}, inplace_map={"input": "result"})
    assert y.tolist() == [3.0, 6.0] and y._version > version
    assert y.data_ptr() == out.data_ptr() == address
    out.sum().backward()
    assert x.grad.tolist() == [3.0, 3.0]


def test_a_leaf_is_updated_in_place_only_with_stop_gradient():
    p = leaf(1.0)
    call = ("add", {"input": p, "other": 1}, {"result": p})
    with pytest.raises(RuntimeError, match="leaf"):
        trace_op(*call, inplace_map={"input": "result"})
    trace_op(*call, stop_gradient=True, inplace_map={"input": "result"})
    assert p.item() == 2.0 and p.is_leaf and p.requires_grad


@pytest.mark.parametrize("inplace_map", [None, {"input": "result"}])
def test_a_mutating_op_needs_no_output(inplace_map):
    x = eagerly.zeros(1)
    trace_op("fill_", {"input": x}, {}, {"value": 4}, inplace_map=inplace_map)
    assert x.item() == 4.0


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        (lambda x: {"type": "addd"}, ValueError, "unknown op 'addd'; the nearest valid names are 'add'"),
        (lambda x: {"type": 3}, TypeError, "name of an op"),
        (lambda x: {"inputs": {"input": x, "othr": x}}, ValueError, "unknown input 'othr'.* 'other'"),
        (lambda x: {"inputs": {"X": x}}, ValueError, "unknown input 'X'.*'input'"),
        (lambda x: {"inputs": {"input": x}}, ValueError, "missing input 'other'"),
        (lambda x: {"inputs": {"input": x, "other": [x, x]}}, ValueError, "takes one tensor, got 2"),
        (lambda x: {"inputs": {"input": x, "other": "x"}}, TypeError, "takes tensors, got str"),
        (lambda x: {"inputs": {"input": x, "other": x, "alpha": 1}}, ValueError, "move it from inputs to attrs"),
        (lambda x: {"inputs": {"input": x}, "attrs": {"other": x}}, ValueError, "move it from attrs to inputs"),
        (lambda x: {"inputs": [x, x]}, TypeError, "inputs must be a dict"),
        (lambda x: {"attrs": {"other": 1}}, ValueError, "both inputs and attrs"),
        (lambda x: {"attrs": {"alfa": 1}}, ValueError, "unknown attribute 'alfa'.* 'alpha'"),
        (lambda x: {"attrs": {"alpha": "1"}}, TypeError, "alpha"),
        (lambda x: {"outputs": {"Out": x}}, ValueError, "unknown output 'Out'.* 'result'"),
        (lambda x: {"outputs": {"result": None}}, TypeError, "takes tensors, got NoneType"),
        (lambda x: {"outputs": {"result": [x, Tensor()]}}, ValueError, "takes one tensor, got 2"),
        (lambda x: {"outputs": {}, "inplace_map": None}, ValueError, "outputs is empty"),
        (lambda x: {"inplace_map": {"other": "result"}}, ValueError, "can only be {'input': 'result'}"),
        (lambda x: {"type": "matmul"}, ValueError, "no in-place form"),
    ],
)
def test_a_rejected_call_names_its_cause_and_changes_nothing(change, error, cause):
    x, out = eagerly.ones(1), Tensor()
    call = {"type": "add", "inputs": {"input": x, "other": x}, "outputs": {"result": out}}
    with pytest.raises(error, match=cause):
        trace_op(**call | {"inplace_map": {"input": "result"}} | change(x))
    assert (x.tolist(), out.tolist()) == ([1.0], [])


def test_two_results_cannot_share_an_object():
    out = Tensor()
    with pytest.raises(ValueError, match="two results"):
        trace_op("max_dim", {"input": leaf(1.0)}, {"values": out, "indices": out}, {"dim": 0})


def test_op_info_describes_every_function():
    assert _C_ops.op_info() is _C_ops.op_info()
    for name, info in _C_ops.op_info().items():
        assert callable(getattr(_C_ops, name))
        assert sorted(info["inputs"] + info["attrs"]) == sorted(info["args"])
        assert bool(info["inplace"]) <= hasattr(_C_ops, name + "_")
