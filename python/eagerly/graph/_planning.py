"""Decides which nodes of a graph replay as segments. The others record a node each, as they would untraced."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_

from eagerly import _C, Tensor
from eagerly.graph._aliasing import Aliasing, last_backward_in
from eagerly.graph._collector import without_collections
from eagerly.graph._graph import Graph
from eagerly.graph._nodes import PYTHON, Effects, Node, Value, schema_of
from eagerly.graph._programs import captured_by
from eagerly.graph._segments import Fusing


def _is_plain(node: Node) -> bool:
    return node.is_pure and not node.effects.reads_values


def _has_functional_twin(node: Node, maker: Node) -> bool:
    if node.form != "inplace" or not schema_of(node.op).is_elementwise or not schema_of(node.op).is_differentiable:
        return False
    dtype = node.result.dtype
    return node.records == maker.records and dtype.is_floating_point and all(v.dtype is dtype for v in node.inputs)


def _remove_private_writes(graph: Graph) -> None:
    """An elementwise write to a tensor that has no views, and that nothing else has seen, becomes an ordinary op."""
    aliasing = Aliasing(graph)
    sharers: dict[Value, list[Node]] = defaultdict(list)
    last_uses = {value: node for node in (*graph.nodes, None) for value in (node.inputs if node else graph.outputs)}
    for node in graph.nodes:
        inputs = node.inputs
        touched = inputs if node.op == PYTHON else [inputs[i] for i in (*node.effects.aliases, *node.effects.writes)]
        for group in aliasing.groups(touched):
            sharers[group].append(node)
    for group, nodes in sharers.items():
        maker = nodes[0].inputs[0].node if nodes[0].inputs else None
        if group in aliasing.outside or maker is None or not _is_plain(maker) or not maker.records:
            continue
        # A pass may insert a write, and leave the later nodes to use the value that it wrote to.
        if all(
            _has_functional_twin(node, maker)
            and aliasing.group(node.result) is group
            and last_uses[node.inputs[0]] is node
            for node in nodes
        ):
            for node in nodes:
                node.form, node.effects = "functional", Effects()


def _destinations(graph: Graph, aliasing: Aliasing) -> dict[Node, int]:
    """For each node that is recorded, a bit for each of the user's tensors whose backward would reach it."""

    def holder(value: Value) -> Value:
        group = aliasing.group(value)
        return group if group in aliasing.last_write else value

    written = (value for value in graph.inputs if aliasing.group(value) in aliasing.last_write)
    seen = [*graph.outputs, *written, *(value for node in graph.find(PYTHON) for value in node.inputs)]
    bits: dict[Value, int] = defaultdict(int, {holder(value): 1 << index for index, value in enumerate(seen)})
    found: dict[Node, int] = {}
    for node in reversed(graph.nodes):
        if node.records and any(result.requires_grad for result in node.results):
            found[node] = reduce(or_, (bits[holder(result)] for result in node.results))
            for value in node.inputs:
                bits[holder(value)] |= found[node]
    return found


def _fusable_runs(graph: Graph, fuses_all: bool) -> list[list[Node]]:
    aliasing = Aliasing(graph)
    runs: list[list[Node]] = [[]]
    destinations, shared = _destinations(graph, aliasing), 0
    last_pass = last_backward_in(graph)
    for index, node in enumerate(graph.nodes):
        inputs = node.inputs
        is_overwritten = any(aliasing.last_write.get(group, -1) > index for group in aliasing.groups(inputs))
        # Only a real view keeps its history in step with its base when either is written to.
        is_live_view = bool(node.effects.aliases) and aliasing.may_change(node.results)
        # A second derivative passes through a result that was saved, which a segment would compute again.
        is_watched = not fuses_all and not aliasing.visible.isdisjoint(aliasing.groups(node.results))
        is_alone = not _is_plain(node) or is_overwritten or is_live_view or is_watched or index < last_pass
        # A backward that reaches a segment goes on to all of its inputs, and passes through none of its tensors.
        if is_alone or destinations.get(node, shared) != shared:
            runs.append([])
            shared = destinations.get(node, shared)
        if not is_alone:
            runs[-1].append(node)
    return [run for run in runs if any(node in destinations for node in run)]


class Plan:
    """A graph that is ready to replay. It takes the inputs that are neither state nor constants."""

    @without_collections
    def __init__(self, graph: Graph, fusing: Fusing | None = None) -> None:
        self.graph = graph = graph.copy()
        graph.inputs.sort(key=lambda value: value.tensor is not None)
        _remove_private_writes(graph)
        calls = graph.find(PYTHON)
        self._captured = captured_by(graph)
        self._functions = tuple(node.function for node in calls if node.function)
        callees = {node: index for index, node in enumerate(calls)}
        fusing = fusing or Fusing()
        # An anomaly is reported by the name of its op's own node.
        is_fused = fusing.fuses_all or not _C.is_anomaly_enabled()
        self._program = fusing.program(graph, _fusable_runs(graph, fusing.fuses_all) if is_fused else [], callees)

    def __call__(self, arguments: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return self._program.run((*arguments, *self._captured), self._functions)
