"""Emits the op reference, in Markdown."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .emit_stubs import plain_signature
from .forms import HOMES, callables
from .model import Op

_PREFIXES = {
    "c_ops": "_C_ops.",
    "function": "eagerly.",
    "method": "Tensor.",
    "nn": "nn.functional.",
    "linalg": "linalg.",
    "special": "special.",
}
_CODE_OR_MARKUP = re.compile(r"(`[^`]*`)|(\\(?=[!-/:-@\[-`{-~]|$)|<)", re.MULTILINE)


def _as_text(doc: str) -> str:
    """Outside code spans, keeps backslashes from escaping and `<` from opening a tag."""
    return _CODE_OR_MARKUP.sub(lambda match: match[1] or f"\\{match[2]}", doc)


def _section(op: Op, signatures: list[str]) -> str:
    facts = [f"Computes in: {', '.join(op.dtypes) if op.takes_halves else 'float32, float64'}"]
    if op.formula is not None:
        parts = ", ".join(f"`{name} = {part.text}`" for name, part in op.formula.definitions)
        facts.append(f"Formula: `{op.formula.text}`" + (f", where {parts}" if parts else ""))
    notes = {
        f"Operator: `__{op.operator}__`": op.operator is not None,
        "A primitive: every device needs a kernel for it": op.primitive,
        "Does not reduce to primitives: it runs only where it has a kernel": op.needs_kernel,
        f"May share memory with `{op.effects.aliases}`": op.effects.aliases is not None,
        f"Changes `{op.effects.mutates}`": op.effects.mutates is not None,
        f"Changes the tensors in {', '.join(f'`{name}`' for name in op.effects.updates)}": bool(op.effects.updates),
        "Autocast: {} on the host, {} on accelerators".format(*op.autocast): op.autocast != Op.autocast,
        "Reads values on the host, so it does not run on `meta`": op.effects.reads_values,
        "Draws random numbers": op.effects.random,
        "Not differentiable": not op.differentiable,
    }
    facts += [note for note, applies in notes.items() if applies]
    listing = "".join(f"{signature}\n" for signature in signatures)
    return f"### `{op.name}`\n\n{_as_text(op.doc)}\n\n```python\n{listing}```\n\n" + "".join(f"- {f}\n" for f in facts)


def emit(ops: Sequence[Op]) -> dict[str, str]:
    signatures: dict[str, list[str]] = {}
    for home in reversed(HOMES):
        for name, forms in callables(ops, home).items():
            for form in forms:
                signatures.setdefault(form.op.name, []).append(_PREFIXES[home] + plain_signature(name, form, home))
    parts = ["# Op reference\n"]
    family = None
    for op in ops:
        if op.derived:
            continue
        if op.family != family:
            family = op.family
            parts.append(f"## {family.capitalize()}\n")
        parts.append(_section(op, signatures[op.name]))
    return {"package/reference.md": "\n".join(parts)}
