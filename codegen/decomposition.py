"""Checks that every op reduces to the primitives, so that a device needs no other kernel."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from . import cpp_types
from .calls import ops_in
from .cpp_sources import CppFunction, reachable_names
from .model import Expression, Op, SpecError, StepKind, suggestion

MAX_PRIMITIVES = 40


def check_functions(ops: Sequence[Op], functions: Mapping[str, CppFunction]) -> None:
    """Reports here what would otherwise be a linker error."""
    for op in ops:
        wanted = tuple(cpp_types.param_type(param) for param in op.params)
        if op.name in functions and functions[op.name].param_types == wanted:
            raise SpecError(op.where, f"the name '{op.name}' is taken by a C++ function with the same parameters")
        for key, name in (("shape", op.shape), ("body", op.body), ("composite", op.composite)):
            if not isinstance(name, str):
                continue
            if name not in functions:
                cause = f"{key} of '{op.name}' names '{name}', which no C++ source defines{suggestion(name, functions)}"
                raise SpecError(op.where, cause)
            if functions[name].param_types != wanted:
                found = ", ".join(functions[name].param_types)
                raise SpecError(op.where, f"'{name}' must take ({', '.join(wanted)}), but takes ({found})")


def check_pack_functions(ops: Sequence[Op], words: Collection[str]) -> None:
    """A pack's C++ may be laid out in any style, so only the linker can check more than the names."""
    for op in ops:
        named = {"shape": op.shape, "body": op.body, "composite": op.composite, "cpu_kernel": op.cpu_kernel}
        for key, name in named.items():
            if isinstance(name, str) and name not in words:
                advice = suggestion(name, words) if words else "; name the source after the spec, with .cpp"
                raise SpecError(op.where, f"{key} of '{op.name}' names '{name}', which no C++ source defines{advice}")


def _callees(op: Op, functions: Mapping[str, CppFunction]) -> set[str]:
    if isinstance(op.composite, Expression):
        return ops_in(op.composite)
    if function := op.composite or op.body:
        return reachable_names(function, functions)
    return {step.op for step in op.steps if step.kind is StepKind.CALL}


def check_decomposition(ops: Sequence[Op], functions: Mapping[str, CppFunction]) -> None:
    primitives = [op for op in ops if op.primitive]
    if len(primitives) > MAX_PRIMITIVES:
        extra = primitives[MAX_PRIMITIVES]
        raise SpecError(extra.where, f"'{extra.name}' is one primitive too many; there can be {MAX_PRIMITIVES}")
    for op in ops:
        if op.shape and not (op.primitive or op.needs_kernel) and op.composite is None:
            raise SpecError(op.where, f"'{op.name}' does not reduce to primitives; give it a composite")
    by_name = {op.name: op for op in ops}
    try:
        TopologicalSorter({op.name: sorted(_callees(op, functions) & by_name.keys()) for op in ops}).prepare()
    except CycleError as error:
        cycle = list(reversed(error.args[1]))
        cause = f"'{cycle[0]}' is defined in terms of itself: {' -> '.join(cycle)}"
        raise SpecError(by_name[cycle[0]].where, cause) from None
