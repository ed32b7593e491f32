"""Groups ops into the Python callables that users see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .model import Op, SpecError

Home = Literal["c_ops", "function", "method", "nn", "linalg", "special"]
HOMES: tuple[Home, ...] = ("c_ops", "function", "method", "nn", "linalg", "special")

# What the package and Tensor define by hand; a generated callable would replace it or be replaced.
_HAND_WRITTEN = """
    allclose as_tensor autograd backward bfloat16 byte cpu data data_ptr device dim dtype element_size equal
    from_numpy grad grad_fn half is_contiguous is_floating_point is_leaf is_tensor item manual_seed ndim nn no_grad
    numel numpy op_info optim register_hook requires_grad requires_grad_ retain_grad shape size storage_offset stride
    tensor to tolist trace_op type_as
    as_subclass asarray can_cast conj conj_physical finfo from_dlpack frombuffer get_device iinfo imag is_complex
    is_nonzero isreal layout new new_tensor real resolve_conj resolve_neg result_type type
    autocast compile load save untyped_storage
"""


@dataclass(frozen=True)
class Form:
    op: Op
    inplace: bool
    keywords: tuple[str, ...]  # those among out, requires_grad and inplace that it takes besides the op's arguments
    foreach: bool = False

    @property
    def doc(self) -> str:
        lead = "Makes one call for each position in the lists among its arguments. " if self.foreach else ""
        return lead + self.op.doc


def _keywords(op: Op, home: Home) -> tuple[str, ...]:
    wanted = {
        "out": "out" in op.variants and home != "method",
        "requires_grad": "factory" in op.variants,
        "inplace": "inplace" in op.variants and home == "nn",
    }
    return tuple(name for name, present in wanted.items() if present)


def _names(op: Op, home: Home) -> list[str]:
    if home == "c_ops":
        return [] if op.derived else [op.name]
    qualified = [name.removeprefix(f"{home}.") for name in op.qualified_names if name.startswith(f"{home}.")]
    return [*(op.public_names if home in op.variants else ()), *qualified]


def callables(ops: Sequence[Op], home: Home) -> dict[str, list[Form]]:
    """The overloads of each name in one of the homes."""
    found: dict[str, list[Form]] = {}
    for op in ops:
        for name in _names(op, home):
            found.setdefault(name, []).append(Form(op, False, _keywords(op, home)))
            if "inplace" in op.variants and home not in ("linalg", "special"):
                found.setdefault(f"{name}_", []).append(Form(op, True, ()))
        for name in op.foreach_names if home in ("c_ops", "function") else ():
            found.setdefault(f"_foreach_{name}", []).append(Form(op, False, (), foreach=True))
            if op.elementwise or "inplace" in op.variants:
                found.setdefault(f"_foreach_{name}_", []).append(Form(op, True, (), foreach=True))
    return dict(sorted(found.items()))


def check_public_names(ops: Sequence[Op]) -> None:
    taken = frozenset(_HAND_WRITTEN.split())
    for home in HOMES:
        for name, forms in callables(ops, home).items():
            if name in taken and home not in ("linalg", "special"):
                raise SpecError(forms[0].op.where, f"the name '{name}' is taken by a part of Eagerly that is no op")
            for index, form in enumerate(forms):
                for earlier in forms[:index]:
                    if earlier.op.params == form.op.params:
                        cause = f"'{name}' already has an overload with these arguments at {earlier.op.where}"
                        raise SpecError(form.op.where, cause)
