"""How the specs' types and constants are spelled in C++."""

from __future__ import annotations

import math

from .model import Constant, Op, Param, Type

HEADER = "// Generated from the op specs. Edit those, not this file.\n"

# A parameter's type, and the accessor that reads it from a Value.
_SPELLINGS = {
    Type.TENSOR: ("const Tensor&", "tensor"),
    Type.MASK: ("const Tensor&", "tensor"),
    Type.OPERAND: ("Operand", "operand"),
    Type.TENSORS: ("TensorList", "tensors"),
    Type.SCALAR: ("Scalar", "scalar"),
    Type.INT: ("int64_t", "integer"),
    Type.FLOAT: ("double", "real"),
    Type.BOOL: ("bool", "boolean"),
    Type.INTS: ("IntList", "integers"),
    Type.DIM: ("int64_t", "integer"),
    Type.DIMS: ("IntList", "integers"),
    Type.STRING: ("std::string_view", "string"),
    Type.DTYPE: ("DType", "dtype"),
    Type.DEVICE: ("Device", "device"),
    Type.GENERATOR: ("Generator*", "generator"),
}


def _is_wrapped(param: Param) -> bool:
    """Tensors, operands and generators can be empty by themselves."""
    return param.optional and not param.type.holds_tensors and param.type is not Type.GENERATOR


def param_type(param: Param) -> str:
    name = _SPELLINGS[param.type][0]
    return f"std::optional<{name}>" if _is_wrapped(param) else name


def unbox(param: Param, value: str) -> str:
    accessor = _SPELLINGS[param.type][1]
    if _is_wrapped(param):
        return f"{value}.optional(&Value::{accessor})"
    return f"{value}.{accessor}()"


def result_type(op: Op, element: str = "Tensor") -> str:
    if op.results[0].type is Type.TENSORS:
        return f"std::vector<{element}>"
    return element if len(op.results) == 1 else f"std::array<{element}, {len(op.results)}>"


def string(text: str) -> str:
    """A literal in plain ASCII. Octal escapes end after three digits, unlike hexadecimal ones."""
    named = {'"': '\\"', "\\": "\\\\", "\n": "\\n"}
    characters = (named.get(chr(byte), chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in text.encode())
    return f'"{"".join(characters)}"'


def literal(value: Constant) -> str:
    match value:
        case None:
            return "{}"
        case bool():
            return str(value).lower()
        case int():
            return f"int64_t{{{value}}}"
        case float() if not math.isfinite(value):
            name = "quiet_NaN" if math.isnan(value) else "infinity"
            return f"{'-' if value < 0 else ''}std::numeric_limits<double>::{name}()"
        case float():
            return repr(value)
        case str():
            return f"std::string_view({string(value)})"
        case _:
            return f"IntList{{{', '.join(literal(item) for item in value)}}}"
