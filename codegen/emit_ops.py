"""Emits the C++ functions, and for each op the table entry with its shape rule, composite and gradients."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from . import cpp_types
from .expression import translate_composite, translate_gradient
from .model import Expression, Op, Param, Step, Type
from .signature import MAX_PARAMS

_DTYPE_SETS = {"bool": "EG_DTYPES_BOOL", "int": "EG_DTYPES_INT", "float": "EG_DTYPES_FLOAT"}
_WIDE_FLOATS = "1U << EG_FLOAT32 | 1U << EG_FLOAT64"


def _declarations(params: Sequence[Param]) -> list[str]:
    """C++ allows defaults only after the last required argument."""
    required = max((index for index, param in enumerate(params) if not param.has_default), default=-1)
    return [
        f"{cpp_types.param_type(param)} {param.name}"
        + (f" = {cpp_types.literal(param.default)}" if index > required else "")
        for index, param in enumerate(params)
    ]


def _functions(op: Op) -> str:
    """The typed functions, which only box their arguments."""
    boxed = f"{{{', '.join(f'Value({param.name})' for param in op.params)}}}"
    params = _declarations(op.params)
    result = cpp_types.result_type(op)
    signatures = [(result, op.name, params, f"detail::call<{result}>(schema::{op.name}, {boxed})")]
    if "inplace" in op.variants:
        own = [f"const Tensor& {op.params[0].name}", *params[1:]]
        signatures.append(("Tensor", f"{op.name}_", own, f"detail::call_inplace(schema::{op.name}, {boxed})"))
    if "out" in op.variants:
        call = f"detail::call_out(schema::{op.name}, {boxed}, out)"
        signatures.append(("void", f"{op.name}_out", ["TensorList out", *params], call))
    return "".join(
        f"inline {returned} {name}({', '.join(declared)}) {{\n  return {call};\n}}\n"
        for returned, name, declared, call in signatures
    )


def _prototypes(ops: Sequence[Op]) -> str:
    prototypes: dict[str, str] = {}
    for op in ops:
        params = ", ".join(cpp_types.param_type(param) for param in op.params)
        for name, element in ((op.shape, "TensorSpec"), (op.body, "Tensor"), (op.composite, "Tensor")):
            if isinstance(name, str):
                prototypes[name] = f"{cpp_types.result_type(op, element)} {name}({params});\n"
        if op.cpu_kernel:
            prototypes[op.cpu_kernel] = f"eg_status {op.cpu_kernel}(eg_context*, const eg_value*, int32_t);\n"
    return "".join(prototypes.values())


def _family_header(ops: Sequence[Op]) -> str:
    schemas = "".join(f"extern Op {op.name};\n" for op in ops)
    functions = "\n".join(_functions(op) for op in ops)
    prototypes = _prototypes(ops)
    if ops[0].in_pack:
        # A pack may leave symbols to the loader, but for hidden ones the linker reports what is missing.
        prototypes = f"#pragma GCC visibility push(hidden)\n{prototypes}#pragma GCC visibility pop\n"
    return (
        f'{cpp_types.HEADER}#pragma once\n\n#include "eagerly/ops/typed_call.h"\n\nnamespace eagerly::ops {{\n\n'
        f"namespace schema {{\n{schemas}}}  // namespace schema\n\n{functions}\n"
        f"// The hand-written shape rules, bodies and composites that the specs name. They are not for callers.\n"
        f"{prototypes}\n}}  // namespace eagerly::ops\n"
    )


def _array(declaration: str, rows: Iterable[str]) -> str:
    return f"{declaration}[] = {{\n" + "".join(f"    {row},\n" for row in rows) + "};\n"


def _param_row(param: Param, index: int) -> str:
    default = "Value()"
    if isinstance(param.default, tuple) and param.default:
        default = f"Value(IntList(default_{index}, {len(param.default)}))"
    elif param.type is Type.DIMS:
        default = "Value(IntList())"
    elif param.default is not None:
        default = f"Value({cpp_types.literal(param.default)})"
    flags = ", ".join(cpp_types.literal(flag) for flag in (param.optional, param.keyword_only, param.has_default))
    return f'{{"{param.name}", ParamType::k{param.type.name.title()}, {flags}, {default}}}'


def _step_row(step: Step) -> str:
    operands = ", ".join(map(str, step.operands))
    callee = f'"{step.op}"' if step.op else "nullptr"
    constant = cpp_types.literal(step.constant)
    return f"{{{step.kind.value}, {int(step.is_mask)}, {len(step.operands)}, {{{operands}}}, {constant}, {callee}}}"


def _thunk(name: str, parameters: str, code: str) -> str:
    return f"void {name}({parameters}) {{\n  detail::deliver(out, {code});\n}}\n"


def _shape_thunk(code: str) -> str:
    statement = f"detail::deliver_specs(out, [&] {{ return {code}; }});"
    return f"void shape(const Value* arguments, TensorSpecs& out) {{\n  {statement}\n}}\n"


def _gradients(op: Op, ops: Mapping[str, Op]) -> str:
    bits = {param.name: index for index, param in enumerate(op.params)}
    bits |= {result.name: MAX_PARAMS + index for index, result in enumerate(op.results)}
    text, rows = "", []
    for gradient in op.gradients:
        translation = translate_gradient(op, gradient, ops)
        function = f"gradient_of_{'_'.join(gradient.params)}"
        text += _thunk(function, "const GradientFrame& frame, Results& out", translation.code)
        reads = sum(1 << bits[name] for name in translation.reads if name in bits)
        measures = sum(1 << bits[name] for name in translation.measures)
        params = sum(1 << bits[name] for name in gradient.params)
        rows.append(f"{{.params = {params:#x}, .reads = {reads:#x}, .measures = {measures:#x}, .compute = {function}}}")
    return text + _array("constexpr GradientRule gradients", rows)


def _flags(op: Op) -> str:
    flags = {
        "kElementwise": op.elementwise,
        "kReturnsBool": op.returns_bool,
        "kWraps": op.wraps,
        "kPrimitive": op.primitive,
        "kDifferentiable": op.differentiable,
        "kAliases": op.effects.aliases is not None,
        "kMutates": op.effects.mutates is not None,
        "kRandom": op.effects.random,
        "kCollective": op.effects.collective,
        "kReturnsList": op.results[0].type is Type.TENSORS,
        "kHasInplace": "inplace" in op.variants,
        "kDerived": op.derived,
        "kNeedsKernel": op.needs_kernel,
        "kWidens": op.widens,
        "kHasForeach": bool(op.foreach_names),
    }
    return " | ".join(f"Op::{name}" for name, present in flags.items() if present) or "0"


def _entry(op: Op) -> str:
    if op.elementwise:
        return f"autograd::call_elementwise<{len(op.params)}>"
    takes_one_tensor = sum(param.type.holds_tensors for param in op.params) == 1 and len(op.dtypes) == len(_DTYPE_SETS)
    is_view = op.body and op.effects.aliases and op.gradients and takes_one_tensor
    is_made_of_views = op.composite and op.effects.aliases and takes_one_tensor and op.differentiable
    if is_made_of_views and not (op.gradients or op.shape or op.body or op.widens):
        return "autograd::call_composed_view"
    return "autograd::call_view" if is_view else "autograd::call_op"


def _definition(op: Op, ops: Mapping[str, Op]) -> str:
    parts = f"parts_of_{op.name.lstrip('_')}{'_hidden' if op.name.startswith('_') else ''}".replace("__", "_")
    unboxed = ", ".join(cpp_types.unbox(param, f"arguments[{index}]") for index, param in enumerate(op.params))
    text = "".join(
        _array(f"constexpr int64_t default_{index}", map(str, param.default))
        for index, param in enumerate(op.params)
        if isinstance(param.default, tuple) and param.default
    )
    text += _array("constexpr Param params", (_param_row(param, index) for index, param in enumerate(op.params)))
    text += _array("constexpr const char* results", (f'"{result.name}"' for result in op.results))
    fields = {
        "name": f'"{op.name}"',
        "doc": cpp_types.string(op.doc),
        "signature": f'"{op.signature}"',
        "params": f"{parts}::params",
        "results": f"{parts}::results",
        "visible_results": str(len(op.visible_results)),
        "flags": _flags(op),
        "dtypes": " | ".join(_DTYPE_SETS[category] for category in op.dtypes) if op.takes_halves else _WIDE_FLOATS,
        "entry": _entry(op),
    }
    if op.shape:
        text += _shape_thunk(f"ops::{op.shape}({unboxed})")
        fields["shape"] = f"{parts}::shape"
    for key, source in (("body", op.body), ("composite", op.composite)):
        if source is not None:
            code = translate_composite(op, source, ops).code if isinstance(source, Expression) else None
            text += _thunk(key, "const Value* arguments, Results& out", code or f"ops::{source}({unboxed})")
            fields[key] = f"{parts}::{key}"
    if op.steps:
        text += _array("constexpr eg_formula_step formula", map(_step_row, op.steps))
        text += _array("constexpr const Op* callees", (f"&schema::{s.op}" if s.op else "nullptr" for s in op.steps))
        fields |= {"formula": f"{parts}::formula", "callees": f"{parts}::callees"}
    if op.gradients:
        text += _gradients(op, ops)
        fields["gradients"] = f"{parts}::gradients"
    if op.effects.updates:
        fields["updated_params"] = hex(sum(1 << i for i, p in enumerate(op.params) if p.name in op.effects.updates))
    for place, rule in zip(("host", "accelerator"), op.autocast, strict=True):
        if rule != "none":
            fields[f"{place}_autocast"] = f"CastRule::k{rule.title()}"
    initializers = "".join(f"    .{key} = {value},\n" for key, value in fields.items())
    return (
        f"namespace {{\nnamespace {parts} {{\n{text}}}  // namespace {parts}\n}}  // namespace\n\n"
        f"constinit Op schema::{op.name} = {{\n{initializers}}};\n"
    )


def _includes(headers: Iterable[str]) -> str:
    return "".join(f'#include "eagerly/{header}.h"\n' for header in headers)


def _source(body: str, ops: Mapping[str, Op]) -> str:
    """Includes only the families that the code names, so that a change to another does not rebuild it."""
    families = {ops[name].family for name in re.findall(r"(?:ops|schema)::(\w+)", body) if name in ops}
    headers = ["autograd/call", "ops/operators", *(f"ops/families/{family}" for family in sorted(families))]
    return (
        f"{cpp_types.HEADER}{_includes(headers)}\nnamespace eagerly::ops {{\n\n{body}\n}}  // namespace eagerly::ops\n"
    )


def _builtin(ops: Sequence[Op]) -> str:
    schemas = "".join(f"extern Op {op.name};\n" for op in ops)
    table = _array("static constexpr Op* kOps", (f"&schema::{op.name}" for op in ops))
    return (
        f"{cpp_types.HEADER}{_includes(['ops/typed_call'])}\nnamespace eagerly::ops {{\n\n"
        f"namespace schema {{\n{schemas}}}  // namespace schema\n\n"
        f"{table}\nstd::span<Op* const> builtin_ops() {{ return kOps; }}\n\n}}  // namespace eagerly::ops\n"
    )


def emit_family(members: Sequence[Op], ops: Mapping[str, Op]) -> dict[str, str]:
    family = members[0].family
    return {
        f"ops/{family}_ops.cpp": _source("\n".join(_definition(op, ops) for op in members), ops),
        f"include/eagerly/ops/families/{family}.h": _family_header(members),
    }


def emit(ops: Sequence[Op]) -> dict[str, str]:
    by_name = {op.name: op for op in ops}
    families: dict[str, list[Op]] = {}
    for op in ops:
        families.setdefault(op.family, []).append(op)
    every_family = _includes(f"ops/families/{family}" for family in families)
    files = {
        "ops/builtin.cpp": _builtin(ops),
        "include/eagerly/ops/functions.h": f"{cpp_types.HEADER}#pragma once\n\n{every_family}",
    }
    for members in families.values():
        files |= emit_family(members, by_name)
    return files
