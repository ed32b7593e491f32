"""Runs of pure nodes that are recorded as one, with a backward graph of their own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import eagerly
from eagerly import _C, Tensor
from eagerly.graph._collector import without_collections
from eagerly.graph._graph import Graph
from eagerly.graph._loops import batch_small_sums, transpose_weights_once
from eagerly.graph._lowering import Lowering, NoGraph
from eagerly.graph._nodes import Node
from eagerly.graph._patches import unrecorded
from eagerly.graph._programs import make_closed_program, make_program

# Fewer nodes than this are quicker with an autograd node each.
_SHORTEST_SEGMENT = 4


class Derived(NamedTuple):
    part: Graph
    backward: Graph  # its last inputs are the gradients of the differentiable outputs of `part`
    is_differentiable: list[bool]
    targets: list[int]  # the input of `part` that each of its outputs is the gradient of


@dataclass(frozen=True)
class Fusing:
    rewrite: Callable[[Graph], Graph] | None = None  # applies the passes on backward graphs
    report: Callable[[Derived], None] | None = None

    @property
    def fuses_all(self) -> bool:
        """Whether the backward graphs are wanted for their own sake, rather than for speed."""
        return bool(self.rewrite or self.report)

    def program(self, graph: Graph, runs: Sequence[Sequence[Node]], callees: Mapping[Node, int]) -> _C.Program:
        """With a segment for each run that is worth one."""
        shortest = 1 if self.fuses_all else _SHORTEST_SEGMENT
        parts = {run[0]: part for run, part in zip(runs, _parts(graph, runs), strict=True) if len(run) >= shortest}
        fused = {node for part in parts.values() for node in part.nodes}
        nodes, called = [], dict[Node, Any](callees)
        for node in graph.nodes:
            if part := parts.get(node):
                nodes.append(segment := Node("segment", {"inputs": part.inputs}, records=True))
                segment.results = part.outputs  # they still name the nodes that give them
                ops = make_program(part)
                called[segment] = _C.Segment(ops, partial(self._plan_forward, part, ops))
            elif node not in fused:
                nodes.append(node)
        return make_program(Graph(graph.inputs, nodes, graph.outputs), called)

    @without_collections
    def _plan_forward(self, part: Graph, ops: _C.Program, inputs: Sequence[Tensor]) -> tuple[Any, ...]:
        def derive() -> tuple[Graph, Derived] | None:
            with closing(Lowering(part, ops, inputs)) as lowering:
                flags = [output.requires_grad for output in lowering.outputs]
                if not any(flags):
                    return None
                grads = [eagerly.ones_like(output) if output.requires_grad else None for output in lowering.outputs]
                try:
                    backward, targets = lowering.differentiate(grads, [tensor.requires_grad for tensor in inputs])
                except RuntimeError:
                    raise NoGraph from None  # it is for backward to raise, if it ever runs
                return lowering.forward, Derived(part, backward, flags, targets)

        try:
            found = unrecorded(derive)
        except NoGraph:
            middle = len(part.nodes) // 2
            return (
                self.program(part, [part.nodes[:middle], part.nodes[middle:]], {}) if middle else ops,
                [],
                None,
                False,
            )
        if found is None:
            return ops, [], None, False
        forward, derived = found
        derived = derived._replace(backward=self._rewritten(derived.backward))
        if self.report:
            self.report(derived)
        return (
            make_program(transpose_weights_once(forward)),
            derived.is_differentiable,
            partial(self._plan_backward, part, ops),
            bool(self.rewrite),
        )

    def _rewritten(self, backward: Graph) -> Graph:
        return backward if self.rewrite is None else unrecorded(partial(self.rewrite, backward))

    @without_collections
    def _plan_backward(
        self,
        part: Graph,
        ops: _C.Program,
        inputs: Sequence[Tensor],
        grads: Sequence[Tensor | None],
        wanted: Sequence[bool],
    ) -> tuple[_C.Program | None, list[int], list[int]]:
        def derive() -> tuple[Graph, list[int], list[int]]:
            with closing(Lowering(part, ops, inputs)) as lowering:
                backward, targets = lowering.differentiate(grads, wanted)
                return backward, lowering.unpacked, targets

        try:
            with eagerly.inference_mode(False):
                backward, saved, targets = unrecorded(derive)
        except NoGraph:
            return None, [], []
        return make_closed_program(batch_small_sums(self._rewritten(backward))), saved, targets


def _parts(graph: Graph, runs: Sequence[Sequence[Node]]) -> list[Graph]:
    """`graph.part` of each run, in one sweep."""
    homes = {node: index for index, run in enumerate(runs) for node in run}
    needed = set(graph.outputs)
    for node in graph.nodes:
        needed.update(value for value in node.inputs if value.node and homes.get(value.node) != homes.get(node))
    return [Graph((), run, [v for node in run for v in node.results if v in needed]).part(run) for run in runs]
