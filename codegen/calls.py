"""What formulas and tensor expressions share: reading a node as a call, and binding its arguments."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from .model import Expression, Op, SpecError, suggestion
from .operators import OP_OF_SYNTAX

CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}


@dataclass(frozen=True)
class Scope:
    """An expression, the ops that it may call, and what messages call it."""

    expression: Expression
    ops: Mapping[str, Op]
    label: str

    def error(self, cause: str) -> SpecError:
        return SpecError(self.expression.where, f"{self.label} {cause}")

    def unknown(self, name: str, known: Iterable[str]) -> SpecError:
        return self.error(f"names '{name}'{suggestion(name, known)}")

    def call(self, node: ast.expr) -> tuple[Op, list[ast.expr]]:
        """The op that a call or an operator stands for, with a node for every parameter."""
        keywords: list[ast.keyword] = []
        match node:
            case ast.Call(ast.Name(name), arguments, keywords):
                pass
            case ast.BinOp(left, sign, right) if type(sign) in OP_OF_SYNTAX:
                name, arguments = OP_OF_SYNTAX[type(sign)], [left, right]
            case ast.Compare(left, [relation], [right]) if type(relation) in OP_OF_SYNTAX:
                name, arguments = OP_OF_SYNTAX[type(relation)], [left, right]
            case ast.UnaryOp(prefix, operand) if type(prefix) in OP_OF_SYNTAX:
                name, arguments = OP_OF_SYNTAX[type(prefix)], [operand]
            case _:
                raise self.error(f"cannot contain '{ast.unparse(node)}'; use names, numbers, operators and op calls")
        if name not in self.ops:
            raise self.error(f"calls the unknown op '{name}'{suggestion(name, self.ops)}")
        return self.ops[name], self._bind(self.ops[name], arguments, keywords)

    def _bind(self, op: Op, arguments: list[ast.expr], keywords: list[ast.keyword]) -> list[ast.expr]:
        positional = [param.name for param in op.params if not param.keyword_only]
        if len(arguments) > len(positional):
            raise self.error(f"gives '{op.name}' {len(arguments)} arguments, but it takes {len(positional)}")
        given = dict(zip(positional, arguments, strict=False))
        for item in keywords:
            unused = [param.name for param in op.params if param.name not in given]
            if item.arg is None or item.arg not in unused:
                raise self.error(f"gives '{op.name}' the keyword '{item.arg}'{suggestion(item.arg or '', unused)}")
            given[item.arg] = item.value
        for param in op.params:
            if param.name not in given:
                if not param.has_default:
                    raise self.error(f"calls '{op.name}' without '{param.name}'")
                given[param.name] = ast.parse(repr(param.default), mode="eval").body
        return [given[param.name] for param in op.params]


def names_in(expression: Expression) -> set[str]:
    """The variables that an expression reads, itself or through its definitions."""
    nodes = list(ast.walk(expression.tree))
    callees = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    names = {node.id for node in nodes if isinstance(node, ast.Name) and id(node) not in callees}
    names = names.union(*(names_in(part) for _, part in expression.definitions))
    return names - {name for name, _ in expression.definitions}


def with_definitions(expression: Expression, available: Mapping[str, Expression]) -> Expression:
    needed = names_in(expression)
    for name, part in reversed(list(available.items())):
        if name in needed:
            needed |= names_in(part)
    return replace(expression, definitions=tuple(item for item in available.items() if item[0] in needed))


def ops_in(expression: Expression) -> set[str]:
    """The ops that an expression calls."""
    called: set[str] = set()
    for node in ast.walk(expression.tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            called.add(node.func.id)
        elif type(node) in OP_OF_SYNTAX:
            called.add(OP_OF_SYNTAX[type(node)])
    return called
