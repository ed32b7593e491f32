"""What a sample should give: values from the spec's `numpy` expression, and dtypes by PyTorch's rules."""

import ast
import math
import warnings
from functools import cache, partial

import numpy as np
import references
import scipy.linalg
import scipy.signal
import scipy.special
from arrays import CATEGORY, DEFAULT_DTYPE, EPSILON, Array, category_of, dtype_name, rounded
from eagerly.codegen.calls import CONSTANTS
from eagerly.codegen.model import Type
from promotion import result_type
from samples import OPS, flattened

import eagerly

_NAMES = references.FUNCTIONS | {"np": np, "scipy": scipy, "math": math}


class _MasksAsNumbers(ast.NodeTransformer):
    """In a formula a mask counts as 0 or 1 in a sum or a difference, whereas NumPy would keep it bool."""

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.Add | ast.Sub):
            node.left = ast.BinOp(node.left, ast.Mult(), ast.Constant(1))
        return node


@cache
def _compiled(text, is_formula):
    tree = ast.parse(f"({text})", mode="eval")
    return compile(ast.fix_missing_locations(_MasksAsNumbers().visit(tree) if is_formula else tree), "<spec>", "eval")


def evaluate(op, *args, **kwargs):
    """Runs the op on NumPy arrays. Without a `numpy` expression, its formula runs on the ops that the formula names."""
    arguments = {param.name: param.default for param in op.params}
    arguments |= dict(zip(arguments, args, strict=False)) | kwargs
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # about the mean of nothing, for one
        if op.numpy:
            return eval(_compiled(op.numpy, False), _NAMES | arguments)
        names = {name: partial(evaluate, other) for name, other in OPS.items()} | CONSTANTS | arguments
        names["polynomial"] = lambda x, *coefficients: np.polynomial.polynomial.polyval(x, coefficients)
        for name, part in op.formula.definitions:
            names[name] = eval(_compiled(part.text, True), names)
        return eval(_compiled(op.formula.text, True), names)


def _plain(value):
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, eagerly.dtype):
        return dtype_name(value)
    return value.values if isinstance(value, Array) else value


def computed_dtype(sample):
    """The dtype to which an elementwise op converts its operands."""
    arguments = sample.arguments
    dtype = result_type([arguments[p.name] for p in sample.op.params if p.type in (Type.TENSOR, Type.OPERAND)])
    return "float32" if sample.op.dtypes == ("float",) and CATEGORY[dtype] != "float" else dtype


def _elementwise(sample):
    dtype, arguments = computed_dtype(sample), sample.arguments
    if sample.op.returns_bool and CATEGORY[dtype] == "int":
        dtype = "int64"  # integers are compared by value
    for param in sample.op.params:
        value = _plain(arguments[param.name])
        arguments[param.name] = rounded(value, dtype) if param.type in (Type.TENSOR, Type.OPERAND) else value
    values = np.broadcast_to(
        evaluate(sample.op, **arguments), np.broadcast_shapes(*(array.values.shape for array in sample.arrays))
    )
    dtype = "bool" if sample.op.returns_bool else dtype
    return Array(rounded(values, dtype), dtype)


def _result_dtype(sample, values):
    """NumPy tells the category. It also widens integers where PyTorch does, in sums and indices."""
    requested, category = sample.arguments.get("dtype"), category_of(values)
    if requested is not None:
        return dtype_name(requested)
    if not sample.arrays:
        return DEFAULT_DTYPE[category]
    first = sample.arrays[0].dtype
    if category == "float":
        return first if CATEGORY[first] == "float" else "float32"
    if sample.op.name in ("any", "all") and first == "uint8":
        return "uint8"
    return "int64" if values.dtype == np.uint64 else values.dtype.name


@cache
def expected_results(sample):
    if sample.op.elementwise:
        return [_elementwise(sample)]
    results = flattened([evaluate(sample.op, **{name: _plain(value) for name, value in sample.arguments.items()})])
    dtypes = [_result_dtype(sample, np.asarray(values)) for values in results]
    return [Array(rounded(values, dtype), dtype) for values, dtype in zip(results, dtypes, strict=True)]


def tolerance(op, expected):
    """The `rtol` and `atol` for one result. Operands are of order one, so `atol` allows for cancellation."""
    if expected.dtype not in EPSILON:
        return 0.0, 0.0
    epsilon = EPSILON[expected.dtype]
    if expected.dtype in ("float32", "float64"):
        return 8 * epsilon, (8 if op.elementwise else 64) * epsilon
    # An elementwise op rounds once, so it can only differ where the exact result is nearly a tie.
    return (epsilon, 8 * EPSILON["float32"]) if op.elementwise else (2 * epsilon, 2 * epsilon)
