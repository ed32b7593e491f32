"""Python's operators: the slots that an op can fill, and the ops that they stand for in expressions."""

from __future__ import annotations

import ast
from dataclasses import dataclass


@dataclass(frozen=True)
class Operator:
    arity: int
    slot: str  # a CPython number slot without its prefix, or a comparison code

    @property
    def compares(self) -> bool:
        return self.slot.startswith("Py_")


# The keys are the names of the special methods.
OPERATORS = {
    "add": Operator(2, "add"),
    "sub": Operator(2, "subtract"),
    "mul": Operator(2, "multiply"),
    "truediv": Operator(2, "true_divide"),
    "floordiv": Operator(2, "floor_divide"),
    "mod": Operator(2, "remainder"),
    "pow": Operator(2, "power"),
    "matmul": Operator(2, "matrix_multiply"),
    "and": Operator(2, "and"),
    "or": Operator(2, "or"),
    "xor": Operator(2, "xor"),
    "lshift": Operator(2, "lshift"),
    "rshift": Operator(2, "rshift"),
    "neg": Operator(1, "negative"),
    "abs": Operator(1, "absolute"),
    "invert": Operator(1, "invert"),
    **{name: Operator(2, f"Py_{name.upper()}") for name in ("lt", "le", "eq", "ne", "gt", "ge")},
}

OP_OF_SYNTAX: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.USub: "neg",
    ast.Invert: "bitwise_not",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
