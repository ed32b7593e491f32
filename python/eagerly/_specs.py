"""The op specs that the package was built from."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import eagerly
from eagerly.codegen.model import Op
from eagerly.codegen.parse import load_ops

PACKAGE = Path(eagerly.__file__).absolute().parent
SPEC_FILES = sorted((PACKAGE / "specs").glob("*.y*ml"))


def all_ops(packs: Sequence[str | Path] = ()) -> dict[str, Op]:
    """The built-in ops by name, and those of the packs in these folders."""
    specs = [path for folder in packs for path in sorted(Path(folder, "generated", "specs").glob("*"))]
    return {op.name: op for op in load_ops(SPEC_FILES, pack=specs)}
