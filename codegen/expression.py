"""Checks the types in a composite or a gradient, and translates it to C++."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from . import cpp_types
from .calls import CONSTANTS, Scope
from .model import Expression, Gradient, Op, Param, Type

_INTEGERS = {Type.INT, Type.DIM}
_NUMBERS = {*_INTEGERS, Type.FLOAT, Type.BOOL, Type.SCALAR}
_TENSORS = {Type.TENSOR, Type.MASK}
_LISTS = {Type.INTS, Type.DIMS}
_ACCEPTED = {
    Type.TENSOR: _TENSORS,
    Type.MASK: _TENSORS,
    Type.OPERAND: {*_TENSORS, *_NUMBERS, Type.OPERAND},
    Type.SCALAR: _NUMBERS,
    Type.INT: _INTEGERS,
    Type.DIM: _INTEGERS,
    Type.FLOAT: {*_INTEGERS, Type.FLOAT},
    Type.INTS: _LISTS,
    Type.DIMS: _LISTS,
}
_ATTRIBUTES = {
    "shape": ("shape", Type.INTS),
    "ndim": ("rank", Type.INT),
    "dtype": ("dtype", Type.DTYPE),
    "device": ("device", Type.DEVICE),
}
_ARITHMETIC: dict[type[ast.AST], str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}


@dataclass(frozen=True)
class _Typed:
    code: str
    type: Type | None  # None for the constant None
    optional: bool = False
    count: int = 1  # more than one for the results of an op that has several


@dataclass(frozen=True)
class Translation:
    code: str
    reads: frozenset[str]  # arguments and results whose values it needs
    measures: frozenset[str]  # arguments whose shapes it needs


class _Translator:
    def __init__(self, scope: Scope, variables: Mapping[str, _Typed], shapes: Mapping[str, _Typed]) -> None:
        self._scope = scope
        self._variables = variables
        self._shapes = shapes
        self._reads: set[str] = set()
        self._measures: set[str] = set()

    def run(self, wanted: Type, count: int = 1) -> Translation:
        value = self._value(self._scope.expression.tree)
        if value.type not in _ACCEPTED.get(wanted, {wanted}) or value.optional or value.count != count:
            raise self._scope.error(
                f"must give {_describe(_Typed('', wanted, count=count))}, but gives {_describe(value)}"
            )
        return Translation(value.code, frozenset(self._reads), frozenset(self._measures))

    def _value(self, node: ast.expr) -> _Typed:
        match node:
            case ast.Constant(None):
                return _Typed("{}", None)
            case ast.Constant(bool() | int() | float() | str() as constant):
                if isinstance(constant, int) and constant >= 2**63:
                    raise self._scope.error(f"has the integer {constant}, which is too large")
                kind = {bool: Type.BOOL, int: Type.INT, float: Type.FLOAT, str: Type.STRING}[type(constant)]
                return _Typed(cpp_types.literal(constant), kind)
            case ast.Name(name) if name in self._variables:
                self._reads.add(name)
                return self._variables[name]
            case ast.Name(name) if name in CONSTANTS:
                return _Typed(cpp_types.literal(CONSTANTS[name]), Type.FLOAT)
            case ast.Name(name):
                raise self._scope.unknown(name, self._variables)
            case ast.Attribute(ast.Name(name)):
                if ast.unparse(node) not in self._shapes:
                    raise self._scope.unknown(ast.unparse(node), self._shapes)
                self._measures.add(name)
                return self._shapes[ast.unparse(node)]
            case ast.Subscript(several, ast.Constant(int() as index)):
                results = self._value(several)
                if not 0 <= index < results.count or results.count == 1:
                    raise self._scope.error(f"takes item {index} of {_describe(results)}")
                return _Typed(f"std::get<{index}>({results.code})", Type.TENSOR)
            case ast.List(items) | ast.Tuple(items):
                return self._list([self._value(item) for item in items])
        return self._call(node)

    def _list(self, items: list[_Typed]) -> _Typed:
        codes = ", ".join(item.code for item in items)
        for kinds, spelling, kind in ((_INTEGERS, "IntList", Type.INTS), (_TENSORS, "TensorList", Type.TENSORS)):
            if all(item.type in kinds and not item.optional and item.count == 1 for item in items):
                return _Typed(f"{spelling}{{{codes}}}", kind)
        raise self._scope.error("has a list that is neither all ints nor all tensors")

    def _call(self, node: ast.expr) -> _Typed:
        callee, nodes = self._scope.call(node)
        values = [self._value(item) for item in nodes]
        if all(value.type in _NUMBERS and not value.optional for value in values):
            if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
                return _arithmetic("-", _Typed("int64_t{0}", Type.INT), values[0])
            if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
                return _arithmetic(_ARITHMETIC[type(node.op)], values[0], values[1])
        codes = (self._argument(callee, param, value) for param, value in zip(callee.params, values, strict=True))
        return _Typed(f"ops::{callee.name}({', '.join(codes)})", callee.results[0].type, count=len(callee.results))

    def _argument(self, callee: Op, param: Param, value: _Typed) -> str:
        if value.type is None:
            fits = param.optional or param.type is Type.DIMS
        else:
            fits = value.type in _ACCEPTED.get(param.type, {param.type}) and (param.optional or not value.optional)
            fits = fits and not (value.optional and value.type in _NUMBERS and param.type is Type.OPERAND)
        if not fits or value.count > 1:
            raise self._scope.error(f"gives '{callee.name}' {_describe(value)} as {param.type_name} {param.name}")
        return value.code


def _describe(value: _Typed) -> str:
    if value.count > 1:
        return f"{value.count} results"
    return "None" if value.type is None else f"{'an optional' if value.optional else 'a'} {value.type.value}"


def _arithmetic(sign: str, left: _Typed, right: _Typed) -> _Typed:
    if sign != "/" and left.type in _INTEGERS and right.type in _INTEGERS:
        return _Typed(f"({left.code} {sign} {right.code})", Type.INT)
    return _Typed(f"(Scalar({left.code}).real() {sign} Scalar({right.code}).real())", Type.FLOAT)


def _arguments(op: Op, array: str) -> dict[str, _Typed]:
    return {
        param.name: _Typed(cpp_types.unbox(param, f"{array}[{index}]"), param.type, param.optional)
        for index, param in enumerate(op.params)
    }


def translate_composite(op: Op, expression: Expression, ops: Mapping[str, Op]) -> Translation:
    """Code over the array `arguments`."""
    scope = Scope(expression, ops, f"composite of '{op.name}'")
    variables = _arguments(op, "arguments")
    attributes = {
        f"{param.name}.{attribute}": _Typed(f"{variables[param.name].code}.{accessor}()", kind)
        for param in op.params
        for attribute, (accessor, kind) in _ATTRIBUTES.items()
        if param.type_name in ("Tensor", "Mask")
    }
    return _Translator(scope, variables, attributes).run(op.results[0].type, len(op.results))


def translate_gradient(op: Op, gradient: Gradient, ops: Mapping[str, Op]) -> Translation:
    """Code over a GradientFrame named `frame`."""
    variables = _arguments(op, "frame.arguments")
    own = variables[gradient.params[0]]
    if len(gradient.params) == 1:
        # A gradient is asked for only when its argument is there.
        variables[gradient.params[0]] = _Typed(own.code, own.type)
    if op.results[0].type is Type.TENSORS:
        variables["grad"] = _Typed("frame.grads", Type.TENSORS)
    else:
        for index, result in enumerate(op.results):
            variables[result.name] = _Typed(f"frame.results[{index}]", Type.TENSOR)
            if not result.hidden:
                variables[f"grad_{result.name}" if index else "grad"] = _Typed(f"frame.grads[{index}]", Type.TENSOR)
    shapes = {
        f"{param.name}.{'shapes' if param.type is Type.TENSORS else 'shape'}": _Typed(
            f"frame.shapes[{index}].integers()", Type.INTS
        )
        for index, param in enumerate(op.params)
        if param.type_name in ("Tensor", "Mask", "Tensor[]")
    }
    wanted = Type.TENSORS if own.type is Type.TENSORS else Type.TENSOR
    match gradient.expression.tree:
        case ast.Constant(0) if op.elementwise:
            return Translation("ops::zeros_like(frame.grads[0])", frozenset(), frozenset())
        case ast.BinOp(ast.Name("grad"), ast.Mult(), ast.Name(name)) if op.elementwise:
            if variables[name].type is Type.SCALAR:
                return Translation(
                    f"ops::scaled(frame.grads[0], {variables[name].code})", frozenset({name}), frozenset()
                )
    return _Translator(Scope(gradient.expression, ops, f"backward of '{op.name}'"), variables, shapes).run(
        wanted, len(gradient.params)
    )
