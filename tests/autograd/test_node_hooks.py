"""Hooks on nodes, on accumulation, on several tensors and on the end of backward; and gradient edges."""

import pytest

import eagerly
from eagerly.autograd import Variable, grad
from eagerly.autograd.graph import GradientEdge, get_gradient_edge, increment_version, register_multi_grad_hook

queue_callback = Variable._execution_engine.queue_callback


def leaf(values):
    return eagerly.tensor(values, requires_grad=True)


def values(grads):
    return [None if grad is None else grad.tolist() for grad in grads]


def test_a_node_has_the_type_of_its_name():
    x = leaf([1.0])
    node = (x * 2).grad_fn
    accumulator = node.next_functions[0][0]
    assert (type(node).__name__, type(accumulator).__name__) == ("MulBackward0", "AccumulateGrad")
    assert isinstance(node, eagerly.autograd.graph.Node)
    assert (accumulator.variable is x, hasattr(node, "variable")) == (True, False)


def test_hooks_run_in_their_order():
    x, order = leaf(1.0), []
    y = x * 2
    accumulator = y.grad_fn.next_functions[0][0]
    accumulator.register_hook(lambda given, taken: order.append(("after leaf", given, values(taken))))
    x.register_post_accumulate_grad_hook(lambda tensor: order.append(("accumulated", tensor is x, tensor.grad.item())))
    accumulator.register_prehook(lambda taken: order.append("before leaf"))
    x.register_hook(lambda grad: order.append("leaf"))
    y.grad_fn.register_hook(lambda given, taken: order.append(("after", values(given), values(taken))))
    y.grad_fn.register_prehook(lambda taken: order.append(("before", y.grad.item())))
    y.retain_grad()
    y.register_hook(lambda grad: order.append("tensor") or grad * 5)
    y.backward()
    assert order == [
        "tensor",
        ("before", 5),
        ("after", [10, None], [5]),
        "leaf",
        "before leaf",
        ("accumulated", True, 10),
        ("after leaf", (), [10]),
    ]


def test_node_hooks_replace_gradients_that_are_already_summed_over_broadcasting():
    a, b = leaf([1.0, 2.0]), leaf(3.0)
    y = a * b
    y.grad_fn.register_prehook(lambda taken: (taken[0] * 10,))
    y.grad_fn.register_hook(lambda given, taken: (None, given[1] + 1))
    y.grad_fn.register_hook(lambda given, taken: 1 / 0).remove()
    y.sum().backward()
    assert (a.grad, b.grad.item()) == (None, 31)


def test_a_prehook_sees_only_differentiable_outputs_and_none_for_unused_ones():
    x, seen = leaf([1.0, 2.0]), []
    largest, second = x.max(0).values, x.unbind()[1]
    for y in (largest, second):
        y.grad_fn.register_prehook(lambda taken: seen.append(values(taken)))
        y.backward()
    assert seen == [[1], [None, 1]]


def test_grad_captures_before_prehooks_and_runs_no_node_that_it_does_not_need():
    x, calls = leaf(1.0), []
    y = x * 2
    y.grad_fn.register_prehook(lambda taken: calls.append(1) or (taken[0] * 10,))
    assert (grad(y * 3, y)[0].item(), calls) == (3, [])
    assert (values(grad(y * 3, [y, x])), calls) == ([3, 60], [1])


@pytest.mark.parametrize(
    ("result", "error"),
    [
        (list, TypeError),
        (lambda taken: (), RuntimeError),
        (lambda taken: (1,), TypeError),
        (lambda taken: (taken[0][:1],), RuntimeError),
        (lambda taken: (taken[0].double(),), RuntimeError),
    ],
)
def test_what_a_node_hook_returns_is_checked(result, error):
    y = leaf([1.0, 2.0]) * 2
    y.grad_fn.register_prehook(result)
    with pytest.raises(error):
        y.sum().backward()


def test_a_hook_cannot_invent_a_gradient():
    y = leaf(1.0) * 2
    y.grad_fn.register_hook(lambda given, taken: (given[0], given[0]))
    with pytest.raises(RuntimeError, match="None"):
        y.backward()


def test_an_optimizer_can_step_inside_backward():
    w, calls = leaf([1.0, 2.0]), []

    def step(tensor):
        calls.append(tensor.grad.tolist())
        with eagerly.no_grad():
            tensor -= tensor.grad
        tensor.grad = None

    handle = w.register_post_accumulate_grad_hook(step)
    (w * w + w).sum().backward()
    grad((w * w).sum(), w)
    (w * 2).sum().backward(inputs=[w])
    handle.remove()
    w.sum().backward()
    assert (calls, w.tolist(), w.grad.tolist()) == ([[3, 5], [2, 2]], [-4, -5], [1, 1])


def test_a_post_accumulate_hook_needs_a_leaf_and_returns_nothing():
    x = leaf(1.0)
    for wrong in (x * 2, eagerly.ones(())):
        with pytest.raises(RuntimeError):
            wrong.register_post_accumulate_grad_hook(print)
    x.register_post_accumulate_grad_hook(lambda tensor: tensor.grad)
    with pytest.raises(RuntimeError, match="None"):
        x.backward()


def test_callbacks_run_in_order_after_the_last_accumulation():
    x, order = leaf(1.0), []

    def first():
        order.append(x.grad.item())
        queue_callback(lambda: order.append("queued by a callback"))

    y = x * 2
    y.register_hook(lambda grad: queue_callback(first) or queue_callback(lambda: order.append("second")))
    y.backward()
    assert order == [2, "second", "queued by a callback"]


def test_a_callback_belongs_to_the_innermost_backward():
    outer, inner, order = leaf(1.0), leaf(1.0), []
    inner.register_hook(lambda grad: queue_callback(lambda: order.append("inner")))

    def nest(grad):
        queue_callback(lambda: order.append("outer"))
        inner.backward()
        order.append("between")

    outer.register_hook(nest)
    outer.backward()
    assert order == ["inner", "between", "outer"]


def test_a_failed_backward_runs_no_callbacks_and_a_failed_callback_raises():
    x, calls = leaf(1.0), []
    with (
        x.register_hook(lambda grad: queue_callback(lambda: calls.append(1)) or 1 / 0),
        pytest.raises(ZeroDivisionError),
    ):
        x.backward()
    with x.register_hook(lambda grad: queue_callback(lambda: 1 / 0)), pytest.raises(ZeroDivisionError):
        x.backward()
    assert calls == []
    with pytest.raises(RuntimeError, match="during backward"):
        queue_callback(print)


def test_a_multi_grad_hook_waits_for_what_the_pass_computes():
    a, b, seen = leaf(2.0), leaf(3.0), []
    c, unused = a * b, a * b
    handle = register_multi_grad_hook((a, b, c, unused), lambda grads: seen.append(values(grads)))
    c.backward(retain_graph=True)
    c.backward(inputs=[a], retain_graph=True)
    handle.remove()
    c.backward()
    assert seen == [[3, 2, 1, None], [3, None, 1, None]]


def test_a_multi_grad_hook_does_not_wait_for_an_unused_output_of_a_node_that_runs():
    parts, seen = leaf([1.0, 2.0]).unbind(), []
    register_multi_grad_hook(parts, lambda grads: seen.append(values(grads)))
    parts[1].backward()
    assert seen == [[None, 1]]


def test_a_multi_grad_hook_can_take_the_first_gradient_of_each_pass():
    x, seen = leaf(1.0), []
    y = x * 2
    register_multi_grad_hook((x, y), lambda grad: seen.append(grad.item()), mode="any")
    (y * 3).backward(retain_graph=True)
    (y * 4).backward()
    assert seen == [3, 4]
    with pytest.raises(ValueError, match="mode"):
        register_multi_grad_hook((x,), print, mode="some")


def test_gradient_edges_stand_in_for_tensors():
    x = leaf([1.0, 2.0])
    middle = (x * 2).unbind()[1]
    edge, root = get_gradient_edge(middle), get_gradient_edge(middle * middle)
    assert (edge.node is middle.grad_fn, edge.output_nr) == (True, 1)
    del middle
    assert values(grad(root, [edge, get_gradient_edge(x)], eagerly.ones(()), retain_graph=True)) == [8, [0, 16]]
    eagerly.autograd.backward(root, eagerly.tensor(2.0), inputs=get_gradient_edge(x))
    assert x.grad.tolist() == [0, 32]


def test_a_gradient_edge_must_lead_somewhere():
    x = leaf([1.0])
    with pytest.raises(RuntimeError):
        get_gradient_edge(eagerly.ones(1))
    for slot in (1, -1):
        with pytest.raises(RuntimeError):
            grad(GradientEdge(x.max(0).values.grad_fn, slot), x)


def test_increment_version_reports_a_hidden_write():
    constant = eagerly.ones(1)
    y = leaf([1.0]) * constant
    increment_version(constant)
    increment_version([constant])
    assert constant._version == 2
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()


def test_variable_makes_a_leaf_over_the_same_elements():
    y = leaf([1.0]) * 2
    variable = Variable(y, requires_grad=True)
    assert (variable.is_leaf, variable.requires_grad, variable.data_ptr()) == (True, True, y.data_ptr())
    assert (Variable(y).requires_grad, isinstance(y, Variable), isinstance(1, Variable)) == (False, True, False)
    with pytest.raises(TypeError):
        Variable([1.0])
