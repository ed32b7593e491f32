"""A sample as a call, and the samples that every elementwise op gets."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from eagerly import Tensor, _C_ops
from eagerly._samples.arrays import DTYPES, LAYOUTS, Array
from eagerly._samples.notation import read_arguments
from eagerly.codegen.model import Op, Type

# One less and one more than a multiple of every vector width, and enough for an unrolled loop.
SIMD_SIZES = (1, 7, 33, 64, 263)
MIXED_DTYPES = (("int32", "float32"), ("float16", "bfloat16"), ("float64", "float32"), ("uint8", "int8"))
LAYOUT_CHOICES = (*LAYOUTS, "mixed")


def dtypes_of(op: Op) -> tuple[str, ...]:
    """The dtypes to test. An elementwise op that computes in floats alone takes the others and promotes them."""
    if not any(param.type.holds_tensors for param in op.params):
        return ("float32",)
    if not op.takes_halves:
        return ("float32", "float64")
    categories = DTYPES if op.elementwise and op.dtypes == ("float",) else op.dtypes
    return tuple(dtype for category in categories for dtype in DTYPES[category])


def flattened(values: Iterable[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]


@dataclass(frozen=True, eq=False)
class Sample:
    """The arguments of one call, with an `Array` for each tensor."""

    op: Op
    label: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def arrays(self) -> list[Array]:
        return [x for x in flattened([*self.args, *self.kwargs.values()]) if isinstance(x, Array)]

    @property
    def arguments(self) -> dict[str, Any]:
        """Every argument by name, defaults included."""
        given = dict(zip((param.name for param in self.op.params), self.args, strict=False)) | self.kwargs
        return {param.name: given.get(param.name, param.default) for param in self.op.params}

    def tensors_and_buffers(self, layout: str, device: str = "cpu") -> list[tuple[Tensor, Tensor]]:
        layouts = (LAYOUTS[::-1] if layout == "mixed" else (layout,)) * len(self.arrays)
        return [array.tensor_and_buffer(own, device) for array, own in zip(self.arrays, layouts, strict=False)]

    def tensors(self, layout: str = "contiguous") -> list[Tensor]:
        return [tensor for tensor, _ in self.tensors_and_buffers(layout)]

    def with_arrays(self, replacements: Iterable[Any]) -> Sample:
        """The same call with other objects in place of the arrays."""
        remaining = iter(replacements)

        def convert(value: Any) -> Any:
            if isinstance(value, list):
                return [convert(item) for item in value]
            return next(remaining) if isinstance(value, Array) else value

        return replace(
            self, args=tuple(map(convert, self.args)), kwargs={k: convert(v) for k, v in self.kwargs.items()}
        )

    def call(self, tensors: Iterable[Tensor], function: Callable[..., Any] | None = None, **extra: Any) -> list[Tensor]:
        """Calls the op, or another form of it, and returns its results as a list."""
        bound = self.with_arrays(tensors)
        function = function or getattr(_C_ops, self.op.name)
        return flattened([function(*bound.args, **(bound.kwargs | extra))])

    @contextmanager
    def named(self, *details: str) -> Iterator[None]:
        """Adds to any failure which call it was, since one test makes many."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:
            raise AssertionError(f"{', '.join([self.label, *details])}: {type(error).__name__}: {error}") from error


def make_sample(op: Op, text: str, dtype: str) -> Sample:
    return Sample(op, f"{op.name}({text}) in {dtype}", *read_arguments(op, text, dtype))


def elementwise_text(
    op: Op,
    shapes: Sequence[tuple[int, ...]],
    dtypes: Sequence[str | None] = (None,),
    number_at: int | None = None,
    number: float | None = None,
) -> str:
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


def _elementwise_texts(op: Op) -> list[str]:
    shapes: list[list[tuple[int, ...]]] = [[(n,)] for n in SIMD_SIZES]
    shapes += [[(3, 2, 19)], [()], [(0,)], [(2, 0, 3)]]
    shapes += [[(4, 19), (19,)], [(4, 19), (4, 1)], [(3, 1), (2, 1, 5)], [(21,), ()], [(), (21,)], [(0, 3), (1, 3)]]
    texts = [elementwise_text(op, choice) for choice in shapes]
    fraction = op.domain[0] + (op.domain[1] - op.domain[0]) * 13 / 16
    numbers = [round(fraction), fraction] if "float" in op.dtypes else [round(fraction)]
    if sum(param.type in (Type.TENSOR, Type.OPERAND) for param in op.params) > 1:
        positions = [position for position, param in enumerate(op.params) if param.type is Type.OPERAND]
        texts += [elementwise_text(op, [(2, 19)], number_at=at, number=n) for at in positions for n in numbers]
    return texts


def _mixed_dtype_texts(op: Op) -> list[str]:
    pairs = [pair for pair in MIXED_DTYPES if set(pair) <= set(dtypes_of(op))]
    pairs += [pair[::-1] for pair in pairs]
    shapes: list[list[tuple[int, ...]]] = [[(2, 19)], [(19,), ()]]
    return [elementwise_text(op, choice, pair) for pair in pairs for choice in shapes]


def texts_of(op: Op, dtype: str) -> list[str]:
    """The samples that have an expected value."""
    texts = list(op.samples)
    if op.elementwise:
        texts += _elementwise_texts(op)
        if dtype == dtypes_of(op)[-1]:
            texts += _mixed_dtype_texts(op)
    return list(dict.fromkeys(texts))
