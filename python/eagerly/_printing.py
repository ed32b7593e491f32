"""The text of a tensor, laid out as PyTorch lays it out."""

from __future__ import annotations

import math

import eagerly
from eagerly import Tensor
from eagerly.nn.parameter import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


class _Options:
    def __init__(self, precision: int = 4, threshold: float = 1000, edgeitems: int = 3) -> None:
        self.precision = precision
        self.threshold = threshold
        self.edgeitems = edgeitems
        self.linewidth = 80
        self.sci_mode: bool | None = None


_PROFILES = {"default": (4, 1000, 3), "short": (2, 1000, 2), "full": (4, math.inf, 3)}
_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Sets how tensors print.

    A tensor of more than `threshold` elements shows only `edgeitems` at each end of each dimension. `profile`
    ("default", "short" or "full") first resets all the options. Every call sets `sci_mode`, where None lets the values
    choose the notation.
    """
    global _options
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"set_printoptions: profile must be one of {', '.join(_PROFILES)}, got {profile!r}")
    given = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    changes = {name: value for name, value in given.items() if value is not None}
    for name, value in changes.items():
        if not isinstance(value, (int, float) if name == "threshold" else int):
            raise TypeError(f"set_printoptions: {name} must be an integer, got {type(value).__name__}")
        if value < 0:
            raise ValueError(f"set_printoptions: {name} must not be negative, got {value}")
    if profile is not None:
        _options = _Options(*_PROFILES[profile])
    vars(_options).update(changes, sci_mode=sci_mode)


def _shown(tensor: Tensor) -> Any:
    """The elements as nested lists, with `...` in place of the middle of each long dimension."""
    if tensor.dim() == 0:
        return tensor.item()
    size, edge = tensor.shape[0], _options.edgeitems
    if size <= 2 * edge:
        return [_shown(tensor[i]) for i in range(size)]
    return [*(_shown(tensor[i]) for i in range(edge)), ..., *(_shown(tensor[i]) for i in range(size - edge, size))]


def _numbers(nested: Any) -> Iterator[Any]:
    if isinstance(nested, list):
        for item in nested:
            yield from _numbers(item)
    elif nested is not ...:
        yield nested


class _Notation:
    """One way to write all of a tensor's numbers, so that its columns line up."""

    def __init__(self, numbers: list[Any], floating: bool) -> None:
        self.spec = ""
        self.ends_in_point = False
        if floating:
            # Zeros, infinities and NaN have no say in the notation or the width.
            numbers = [number for number in numbers if number != 0 and math.isfinite(number)]
            sizes = [abs(number) for number in numbers]
            scientific = _options.sci_mode
            if scientific is None or not sizes:
                scientific = bool(sizes) and (max(sizes) / min(sizes) > 1000 or max(sizes) > 1e8 or min(sizes) < 1e-4)
            self.ends_in_point = not scientific and all(size.is_integer() for size in sizes)
            self.spec = ".0f" if self.ends_in_point else f".{_options.precision}{'e' if scientific else 'f'}"
        self.width = max((len(self.write(number)) for number in numbers), default=1)

    def write(self, number: float) -> str:
        return format(number, self.spec) + ("." if self.ends_in_point and math.isfinite(number) else "")


def _lay_out(nested: Any, rank: int, notation: _Notation, column: int) -> str:
    """The text of nested lists whose opening bracket stands at `column`."""
    if rank == 0:
        return notation.write(nested).rjust(notation.width)
    gap = " ..." if rank == 1 and _options.edgeitems else "..."
    items = [gap if item is ... else _lay_out(item, rank - 1, notation, column + 1) for item in nested]
    if rank == 1:
        per_line = max(1, (_options.linewidth - column) // (notation.width + 2))
        items = [", ".join(items[start : start + per_line]) for start in range(0, len(items), per_line)]
    separator = "," + "\n" * max(1, rank - 1) + " " * (column + 1)
    return f"[{separator.join(items)}]"


def _has_no_values(tensor: Tensor) -> bool:
    """Gathering a sharded tensor would need every rank."""
    return tensor.device.type == "meta" or eagerly._C.is_absent(tensor)


def _contents(tensor: Tensor, column: int) -> str:
    if _has_no_values(tensor):
        return "..."
    if tensor.numel() == 0:
        return "[]"
    nested = _shown(tensor.detach()) if tensor.numel() > _options.threshold else tensor.tolist()
    return _lay_out(nested, tensor.dim(), _Notation(list(_numbers(nested)), tensor.is_floating_point()), column)


def _annotations(tensor: Tensor) -> Iterator[str]:
    """What a reader cannot tell from the contents."""
    if tensor.device.type != "cpu":
        yield f"device='{tensor.device}'"
    meta = _has_no_values(tensor)
    if meta or (tensor.dim() != 1 if tensor.numel() == 0 else _options.edgeitems == 0):
        yield f"size={tuple(tensor.shape)}"
    evident = () if meta or tensor.numel() == 0 else (eagerly.int64, eagerly.bool)
    if tensor.dtype not in (eagerly.get_default_dtype(), *evident):
        yield f"dtype={tensor.dtype}"
    if tensor.grad_fn is not None:
        yield f"grad_fn=<{tensor.grad_fn.name()}>"
    elif tensor.requires_grad:
        yield "requires_grad=True"


def format_tensor(tensor: Tensor) -> str:
    """What `repr(tensor)` returns."""
    plain = type(tensor) in (Tensor, Parameter)
    opening = "tensor(" if plain else f"{type(tensor).__name__}("
    text = opening + _contents(tensor, len(opening))
    # PyTorch breaks the contents' last line two columns early, but not the lines that follow it.
    slack = 2
    for annotation in _annotations(tensor):
        if len(text.rpartition("\n")[2]) + slack + len(", " + annotation) <= _options.linewidth:
            text += ", " + annotation
        else:
            text += ",\n" + " " * len(opening) + annotation
            slack = 0
    text += ")"
    if isinstance(tensor, Parameter):
        return "Parameter containing:\n" + (text if plain else f"Parameter({text})")
    return text
