"""Emits an op pack: a plug-in that registers ops, and the description of their Python functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import cpp_types, emit_cpu, emit_ops, emit_reference
from .emit_bindings import docstring, overload_flags
from .emit_stubs import module_stub
from .forms import HOMES, callables
from .model import PACK_FAMILY, Op, SpecError

_HEADER = f"""{cpp_types.HEADER}#pragma once

#include "eagerly/dispatch/execute.h"
#include "eagerly/ops/elements.h"
#include "eagerly/ops/families/{PACK_FAMILY}.h"
#include "eagerly/ops/ops.h"
"""


def _entry_point(own: Sequence[Op]) -> str:
    kernels = "".join(
        f'  registrar.add("{op.name}", "{op.signature}", EG_DTYPES_ALL, ops::{op.cpu_kernel});\n'
        for op in own
        if op.cpu_kernel
    )
    if any(op.elementwise for op in own):
        kernels += f"  cpu::register_formulas_of_{PACK_FAMILY}(registrar);\n"
    return f"""{cpp_types.HEADER}#include "eagerly/ops/families/{PACK_FAMILY}.h"
#include "registrar.h"

namespace eagerly::cpu {{
void register_formulas_of_{PACK_FAMILY}(Registrar& registrar);
}}

static eg_status init(const eg_host* host) {{
  using namespace eagerly;
  static constexpr Op* kOps[] = {{{", ".join(f"&ops::schema::{op.name}" for op in own)}}};
  register_ops(kOps);
  cpu::Registrar registrar(*host, host->find_device("cpu"), cpu::choose_target().value_or(cpu::Target::kBaseline));
{kernels}  return registrar.status();
}}

EG_PLUGIN(init);
"""


def functions(ops: Sequence[Op]) -> dict[str, dict[str, Any]]:
    """For each home, the pack's functions with their docstrings and overloads."""
    described: dict[str, dict[str, Any]] = {home: {} for home in HOMES}
    for home in HOMES:
        for name, forms in callables(ops, home).items():
            if not forms[-1].op.in_pack:
                continue
            if not forms[0].op.in_pack:
                raise SpecError(forms[-1].op.where, f"the name '{name}' is taken by the op '{forms[0].op.name}'")
            overloads = [(form.op.name, overload_flags(form, home)) for form in forms]
            described[home][name] = {"doc": docstring(name, forms, home), "overloads": overloads}
    return described


def sources(ops: Sequence[Op]) -> dict[str, str]:
    own = [op for op in ops if op.in_pack]
    files = emit_ops.emit_family(own, {op.name: op for op in ops})
    if formulas := [op for op in own if op.elementwise]:
        files |= emit_cpu.emit_family(formulas, ops)
    return files | {"entry_point.cpp": _entry_point(own), "include/eagerly/pack.h": _HEADER}


def documents(ops: Sequence[Op]) -> dict[str, str]:
    own = [op for op in ops if op.in_pack]
    return {"__init__.pyi": module_stub(own, "c_ops"), "reference.md": emit_reference.emit(own)["package/reference.md"]}
