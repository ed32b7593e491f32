"""The ops in the specs, and the calls that their samples stand for."""

import zlib
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import references
from arrays import CATEGORY, DTYPES, LAYOUTS, Array, rounded
from eagerly.codegen.model import Op, Type
from eagerly.codegen.parse import load_ops

import eagerly

SPECS = sorted((Path(__file__).parents[2] / "ops" / "specs").glob("*.yaml"))
OPS = {op.name: op for op in load_ops(SPECS) if not op.derived}

# One less and one more than a multiple of every vector width, and enough for an unrolled loop.
SIMD_SIZES = (1, 7, 33, 64, 263)
MIXED_DTYPES = (("int32", "float32"), ("float16", "bfloat16"), ("float64", "float32"), ("uint8", "int8"))
LAYOUT_CHOICES = (*LAYOUTS, "mixed")


def has_samples(op):
    return bool(op.samples) or op.elementwise


def each_op(condition=lambda op: True):
    """Parametrises a test over the ops that have samples and meet the condition."""
    chosen = [op for op in OPS.values() if has_samples(op) and condition(op)]
    return pytest.mark.parametrize("op", chosen, ids=lambda op: op.name)


def dtypes_of(op):
    """The dtypes to test. An elementwise op that computes in floats alone takes the others and promotes them."""
    if not any(param.type.holds_tensors for param in op.params):
        return ("float32",)
    if not op.takes_halves:
        return ("float32", "float64")
    categories = DTYPES if op.elementwise and op.dtypes == ("float",) else op.dtypes
    return tuple(dtype for category in categories for dtype in DTYPES[category])


def flattened(values):
    return [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]


@dataclass(frozen=True, eq=False)
class Sample:
    """The arguments of one call, with an `Array` for each tensor."""

    op: Op
    label: str
    args: tuple
    kwargs: dict

    @property
    def arrays(self):
        return [x for x in flattened([*self.args, *self.kwargs.values()]) if isinstance(x, Array)]

    @property
    def arguments(self):
        """Every argument by name, defaults included."""
        given = dict(zip((param.name for param in self.op.params), self.args, strict=False)) | self.kwargs
        return {param.name: given.get(param.name, param.default) for param in self.op.params}

    def tensors(self, layout="contiguous"):
        layouts = LAYOUTS[::-1] * len(self.arrays) if layout == "mixed" else [layout] * len(self.arrays)
        return [array.tensor(layout) for array, layout in zip(self.arrays, layouts, strict=False)]

    def with_arrays(self, replacements):
        """The same call with other objects in place of the arrays."""
        remaining = iter(replacements)

        def convert(value):
            if isinstance(value, list):
                return [convert(item) for item in value]
            return next(remaining) if isinstance(value, Array) else value

        return replace(
            self, args=tuple(map(convert, self.args)), kwargs={k: convert(v) for k, v in self.kwargs.items()}
        )

    def call(self, tensors, function=None, **extra):
        """Calls the op, or another form of it, and returns its results as a list."""
        bound = self.with_arrays(tensors)
        function = function or getattr(eagerly._C_ops, self.op.name)
        return flattened([function(*bound.args, **(bound.kwargs | extra))])

    @contextmanager
    def named(self, *details):
        """Says which call failed, since one test makes many."""
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            raise AssertionError(f"{', '.join([self.label, *details])}: {type(error).__name__}: {error}") from error


def make_sample(op, text, dtype):
    generator = np.random.default_rng(zlib.crc32(f"{op.name}({text})".encode()))

    def draw(shape, low, high, dtype):
        if CATEGORY[dtype] == "float":
            return Array(rounded(generator.uniform(low, high, shape), dtype), dtype, differentiable=True)
        smallest, largest = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        low, high = np.clip([np.ceil(low), np.floor(high)], smallest, largest).astype(np.int64)
        return Array(rounded(generator.integers(min(low, high), high, shape, endpoint=True), dtype), dtype)

    def changed(array, change):
        return replace(array, values=rounded(change(array.values), array.dtype))

    names = references.FUNCTIONS | {"np": np, "inf": np.inf} | {name: getattr(eagerly, name) for name in CATEGORY}
    names |= {
        "T": lambda *shape, of=dtype: draw(shape, *op.domain, of),
        # These are class weights, which have no gradient in PyTorch either.
        "positive": lambda *shape: replace(draw(shape, 0.5, 2, dtype), differentiable=False),
        "fraction": lambda *shape: replace(draw(shape, 0, 1, dtype), differentiable=False),
        "I": lambda high, *shape, low=0: draw(shape, low, high - 1, "int64"),
        "B": lambda *shape: draw(shape, 0, 1, "bool"),
        # Given values, and drawn ones that a reference reshapes, as in `made(positive_definite, 3, 3)`.
        "given": lambda values, of="int64": Array(rounded(values, of), of),
        "made": lambda change, *shape: changed(draw(shape, *op.domain, dtype), change),
        "capture": lambda *args, **kwargs: (args, kwargs),
    }
    return Sample(op, f"{op.name}({text}) in {dtype}", *eval(f"capture({text})", names))


def elementwise_text(op, shapes, dtypes=(None,), number_at=None, number=None):
    """The text of a call that gives each required parameter the next of the shapes and dtypes."""
    parts = []
    for position, param in enumerate(param for param in op.params if not param.has_default):
        shape, dtype = shapes[position % len(shapes)], dtypes[position % len(dtypes)]
        if position == number_at:
            parts.append(repr(number))
        elif param.type is Type.MASK:
            parts.append(f"B(*{shape})")
        elif param.type.holds_tensors:
            parts.append(f"T(*{shape})" if dtype is None else f"T(*{shape}, of={dtype!r})")
        else:
            parts.append("3")
    return ", ".join(parts)


def elementwise_texts(op):
    shapes = [[(n,)] for n in SIMD_SIZES] + [[(3, 2, 19)], [()], [(0,)], [(2, 0, 3)]]
    shapes += [[(4, 19), (19,)], [(4, 19), (4, 1)], [(3, 1), (2, 1, 5)], [(21,), ()], [(), (21,)], [(0, 3), (1, 3)]]
    texts = [elementwise_text(op, choice) for choice in shapes]
    fraction = op.domain[0] + (op.domain[1] - op.domain[0]) * 13 / 16
    numbers = [round(fraction), fraction] if "float" in op.dtypes else [round(fraction)]
    if sum(param.type in (Type.TENSOR, Type.OPERAND) for param in op.params) > 1:
        positions = [position for position, param in enumerate(op.params) if param.type is Type.OPERAND]
        texts += [elementwise_text(op, [(2, 19)], number_at=at, number=n) for at in positions for n in numbers]
    return texts


def mixed_dtype_texts(op):
    pairs = [pair for pair in MIXED_DTYPES if set(pair) <= set(dtypes_of(op))]
    pairs += [pair[::-1] for pair in pairs]
    return [elementwise_text(op, shapes, pair) for pair in pairs for shapes in ([(2, 19)], [(19,), ()])]


@cache
def _samples(name, dtype):
    op = OPS[name]
    texts = list(op.samples)
    if op.elementwise:
        texts += elementwise_texts(op)
        if dtype == dtypes_of(op)[-1]:
            texts += mixed_dtype_texts(op)
    return [make_sample(op, text, dtype) for text in dict.fromkeys(texts)]


def samples_of(op, *dtypes):
    """The op's samples in those of the dtypes that it takes, or in all that it takes."""
    return [s for dtype in dtypes_of(op) if dtype in dtypes or not dtypes for s in _samples(op.name, dtype)]
