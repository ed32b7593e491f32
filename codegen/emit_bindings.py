"""Emits the CPython fastcall functions, methods and operator slots."""

from __future__ import annotations

import re
from collections.abc import Sequence

from . import cpp_types
from .emit_stubs import plain_signature
from .forms import HOMES, Form, Home, callables
from .model import Op, Type
from .operators import OPERATORS

_KEYWORD_FLAGS = {"out": "kTakesOut", "requires_grad": "kTakesRequiresGrad", "inplace": "kTakesInplace"}
_VARIANT_FLAGS = {"spread": "kSpreads", "exact_out": "kExactOut", "distinct_out": "kDistinctOut"}


def _needs_tensor(op: Op) -> bool:
    operands = [param.type for param in op.params if param.type.holds_tensors]
    return operands == [param.type for param in op.params[:2]] == [Type.OPERAND] * 2 and "numbers" not in op.variants


def overload_flags(form: Form, home: Home) -> list[str]:
    flags = [_KEYWORD_FLAGS[keyword] for keyword in form.keywords] + (["kInplace"] if form.inplace else [])
    flags += ["kNeedsTensor"] if (form.foreach or home not in ("c_ops", "method")) and _needs_tensor(form.op) else []
    flags += ["kAllPositional"] if form.foreach else []
    return flags + [flag for variant, flag in _VARIANT_FLAGS.items() if variant in form.op.variants]


def _overload(form: Form, home: Home) -> str:
    flags = " | ".join(f"Overload::{flag}" for flag in overload_flags(form, home))
    return f"{{&ops::schema::{form.op.name}, {flags or '0'}}}"


def docstring(name: str, forms: list[Form], home: Home) -> str:
    return "\n\n".join(f"{plain_signature(name, form, home)}\n\n{form.doc}" for form in forms)


def _file(body: str) -> str:
    # Declaring the ops here compiles much faster than including their typed functions.
    schemas = "".join(f"extern Op {name};\n" for name in sorted(set(re.findall(r"ops::schema::(\w+)", body))))
    return (
        f'{cpp_types.HEADER}#include "op_call.h"\n\n'
        f"namespace eagerly::ops::schema {{\n{schemas}}}  // namespace eagerly::ops::schema\n\n"
        f"namespace eagerly::python {{\n\n{body}\n}}  // namespace eagerly::python\n"
    )


def _home(ops: Sequence[Op], home: Home) -> str:
    functions, rows = "", ""
    is_method = home == "method"
    for name, forms in callables(ops, home).items():
        call = "call_foreach" if forms[0].foreach else "call_overloads"
        functions += (
            f"PyObject* py_{name}(PyObject*{' self' if is_method else ''}, PyObject* const* args, Py_ssize_t count, "
            "PyObject* keywords) {\n"
            f"  static constexpr Overload kOverloads[] = {{{', '.join(_overload(form, home) for form in forms)}}};\n"
            f'  return {call}({{"{name}", {"self" if is_method else "nullptr"}, args, count, keywords}}, '
            "kOverloads);\n}\n\n"
        )
        rows += f'      fastcall_def("{name}", py_{name}, {cpp_types.string(docstring(name, forms, home))}),\n'
    return _file(
        f"namespace {{\n\n{functions}}}  // namespace\n\n"
        f"PyMethodDef* {home}_table() {{\n  static PyMethodDef table[] = {{\n{rows}      {{}},\n  }};\n"
        "  return table;\n}\n"
    )


def _operators(ops: Sequence[Op]) -> str:
    slots, comparisons = "", ""
    for op in ops:
        if op.operator is None:
            continue
        operator = OPERATORS[op.operator]
        schema = f"ops::schema::{op.name}"
        if operator.compares:
            comparisons += f"    case {operator.slot}: return call_comparison({schema}, left, right);\n"
            continue
        kind = "power" if op.operator == "pow" else ("unary", "binary")[operator.arity - 1]
        slots += f"      type_slot(Py_nb_{operator.slot}, {kind}_slot<{schema}, call_operator>),\n"
        if operator.arity == 2 and "inplace" in op.variants:
            slots += f"      type_slot(Py_nb_inplace_{operator.slot}, {kind}_slot<{schema}, call_inplace_operator>),\n"
    return _file(
        "static PyObject* compare(PyObject* left, PyObject* right, int relation) {\n"
        f"  switch (relation) {{\n{comparisons}    default: Py_RETURN_NOTIMPLEMENTED;\n  }}\n}}\n\n"
        f"std::vector<PyType_Slot> operator_slots() {{\n  return {{\n{slots}"
        "      type_slot(Py_tp_richcompare, compare),\n  };\n}\n"
    )


def emit(ops: Sequence[Op]) -> dict[str, str]:
    files = {f"bindings/{home}_table.cpp": _home(ops, home) for home in HOMES}
    files["bindings/operator_slots.cpp"] = _operators(ops)
    return files
