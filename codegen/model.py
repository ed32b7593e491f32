"""The checked, immutable description of the ops, which the parser builds and the emitters read."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from pathlib import PurePath
from typing import Literal

Category = Literal["bool", "int", "float"]
CastRule = Literal["none", "lower", "float32", "widest"]
Constant = bool | int | float | str | tuple[int, ...] | None

PACK_FAMILY = "pack"  # all of a pack's ops, whatever its files are called


class Type(Enum):
    TENSOR = "Tensor"
    MASK = "Mask"  # a bool tensor that takes no part in promotion
    OPERAND = "Operand"  # a tensor or a number
    TENSORS = "Tensor[]"
    SCALAR = "Scalar"
    INT = "int"
    FLOAT = "float"
    BOOL = "bool"
    INTS = "int[]"
    DIM = "Dim"  # a dimension of the first argument
    DIMS = "Dims"  # several of them; none means all
    STRING = "str"
    DTYPE = "DType"
    DEVICE = "Device"
    GENERATOR = "Generator"  # always optional, and never given to a kernel

    @property
    def holds_tensors(self) -> bool:
        return self in (Type.TENSOR, Type.MASK, Type.OPERAND, Type.TENSORS)


@dataclass(frozen=True)
class Location:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class SpecError(Exception):
    """A fault in a spec, reported as `file:line: cause`."""

    def __init__(self, where: Location, cause: str) -> None:
        super().__init__(f"{where}: {cause}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    if nearest:
        return f"; did you mean '{nearest[0]}'?"
    return f"; expected one of {', '.join(names)}" if 0 < len(names) <= 24 else ""


@dataclass(frozen=True)
class Param:
    name: str
    type: Type
    optional: bool = False
    keyword_only: bool = False
    has_default: bool = False
    default: Constant = None

    @property
    def type_name(self) -> str:
        return self.type.value + ("?" if self.optional else "")


@dataclass(frozen=True)
class Result:
    name: str
    type: Type  # TENSOR or TENSORS
    hidden: bool = False  # for gradients to name; callers do not get it


class StepKind(Enum):
    ARGUMENT = "EG_STEP_ARGUMENT"
    CONSTANT = "EG_STEP_CONSTANT"
    CALL = "EG_STEP_CALL"
    TO_VALUE = "EG_STEP_TO_VALUE"
    TO_MASK = "EG_STEP_TO_MASK"
    AND = "EG_STEP_AND"
    OR = "EG_STEP_OR"
    NOT = "EG_STEP_NOT"


@dataclass(frozen=True)
class Step:
    """One step of a formula's typed scalar form; `eg_formula_step` in backend.h is its C twin.

    A call has one operand for every parameter of the op that it calls, each of the type (mask or value) that the
    parameter wants. Operators are calls too: `a + b` is `add(a, b, 1)`.
    """

    kind: StepKind
    is_mask: bool
    operands: tuple[int, ...] = ()
    constant: float = 0.0
    op: str = ""


@dataclass(frozen=True)
class Expression:
    text: str
    tree: ast.expr
    where: Location
    # The parts of the entry's `let` that it needs, each after those that it names.
    definitions: tuple[tuple[str, Expression], ...] = ()


@dataclass(frozen=True)
class Gradient:
    params: tuple[str, ...]  # several, if one call gives all their gradients
    expression: Expression


@dataclass(frozen=True)
class Effects:
    aliases: str | None = None
    mutates: str | None = None
    updates: tuple[str, ...] = ()  # the lists that it writes to, as an optimizer's step does
    random: bool = False
    collective: bool = False
    reads_values: bool = False  # on the host, as an op must whose result's shape depends on them


@dataclass(frozen=True)
class Op:
    name: str
    where: Location
    params: tuple[Param, ...]
    results: tuple[Result, ...]
    doc: str
    public_names: tuple[str, ...] = ()  # ops that share one are overloads, tried in the order of the specs
    qualified_names: tuple[str, ...] = ()  # such as linalg.det, which is in that module whatever the variants are
    variants: frozenset[str] = frozenset()
    foreach_names: tuple[str, ...] = ()  # of its forms over lists, without `_foreach_`
    operator: str | None = None
    dtypes: tuple[Category, ...] = ("bool", "int", "float")
    primitive: bool = False
    needs_kernel: bool = False  # it does not reduce to primitives
    takes_halves: bool = True  # its floats include the 16-bit ones
    widens: bool = False  # its composite gets 16-bit floats as float32, and its results are rounded once
    differentiable: bool = True
    effects: Effects = Effects()
    autocast: tuple[CastRule, CastRule] = ("none", "none")  # on the host, and on accelerators

    elementwise: bool = False
    returns_bool: bool = False
    wraps: bool = False  # a number beyond an integer dtype's range wraps around instead of raising
    formula: Expression | None = None
    steps: tuple[Step, ...] = ()  # empty for an elementwise primitive, which each target writes by hand

    shape: str | None = None  # the C++ shape rule; an op that has one can have kernels
    body: str | None = None  # a C++ function that needs no kernel, or launches its own
    composite: str | Expression | None = None  # a C++ function or an expression
    cpu_kernel: str | None = None  # a C++ function, which only a pack can name
    gradients: tuple[Gradient, ...] = ()
    derived: bool = False  # the fused gradient of an elementwise op, made by the generator
    in_pack: bool = False

    samples: tuple[str, ...] = ()
    device_samples: tuple[str, ...] = ()  # have no `numpy` expression, so they only compare a device with the CPU
    domain: tuple[float, float] = (-2.0, 2.0)
    numpy: str | None = None

    @property
    def family(self) -> str:
        return PACK_FAMILY if self.in_pack else PurePath(self.where.file).stem

    @property
    def signature(self) -> str:
        """What a kernel must quote when it registers."""
        results = ", ".join(result.type.value for result in self.results)
        return f"({', '.join(param.type_name for param in self.params)}) -> {results}"

    @property
    def returns_plain_tuple(self) -> bool:
        """Whether the spec left its results unnamed. The bindings go by the same name."""
        return self.results[0].name == "result0"

    @property
    def visible_results(self) -> tuple[Result, ...]:
        return tuple(result for result in self.results if not result.hidden)
