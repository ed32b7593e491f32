"""Loads spec files into checked ops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from . import cpp_sources, formula
from .decomposition import check_decomposition, check_functions, check_pack_functions
from .entry import parse_entry
from .expression import translate_composite, translate_gradient
from .forms import check_public_names
from .model import Expression, Op, SpecError
from .spec_file import read_entries


def _index(ops: Iterable[Op]) -> dict[str, Op]:
    by_name: dict[str, Op] = {}
    owners: dict[str, Op] = {}
    for op in ops:
        claims = [f"op '{op.name}'"]
        claims += [f"op '{op.name}_'"] if "inplace" in op.variants else []
        claims += [f"op '{op.name}_out'"] if "out" in op.variants else []
        claims += [f"operator '{op.operator}'"] if op.operator else []
        for claim in claims:
            if claim in owners:
                raise SpecError(op.where, f"duplicate {claim}; it is already defined at {owners[claim].where}")
            owners[claim] = op
        by_name[op.name] = op
    return by_name


def load_ops(paths: Sequence[Path], sources: Sequence[Path] | None = None, pack: Sequence[Path] = ()) -> tuple[Op, ...]:
    """The ops of the spec files and then those of a pack's, in order.

    With `sources`, the C++ functions that they name are checked too: those of the pack alone, if there is one.
    """
    files = [(path, False) for path in paths] + [(path, True) for path in pack]
    declared = _index(parse_entry(entry, in_pack) for path, in_pack in files for entry in read_entries(path))
    by_name = _index(
        lowered for op in declared.values() for lowered in (formula.lower(op, declared) if op.elementwise else [op])
    )
    ops = tuple(by_name.values())
    for op in ops:
        if isinstance(op.composite, Expression):
            translate_composite(op, op.composite, by_name)
        for gradient in op.gradients:
            translate_gradient(op, gradient, by_name)
    check_public_names(ops)
    functions = cpp_sources.scan(sources or ())
    if pack and sources is not None:
        check_pack_functions([op for op in ops if op.in_pack], cpp_sources.words(sources))
    elif sources:
        check_functions(ops, functions)
    check_decomposition(ops, functions)
    return ops
