"""The generator's command line: `python -m codegen --specs ops/specs --sources ops/src --out build/generated`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import emit_bindings, emit_cpu, emit_ops, emit_reference, emit_stubs
from .model import Op, SpecError
from .parse import load_ops

_MANIFEST = "manifest.txt"


def generate(ops: Sequence[Op]) -> dict[str, str]:
    """Every output, by its path within the output folder."""
    emitters = (emit_ops, emit_cpu, emit_bindings, emit_stubs, emit_reference)
    return {path: text for emitter in emitters for path, text in emitter.emit(ops).items()}


def write_changed(folder: Path, files: Mapping[str, str]) -> None:
    """Leaves unchanged files alone, so that nothing rebuilds for them, and removes earlier outputs that are gone."""
    manifest = folder / _MANIFEST
    earlier = manifest.read_text(encoding="utf-8").splitlines() if manifest.exists() else []
    for name in set(earlier) - set(files):
        (folder / name).unlink(missing_ok=True)
    for name, text in {**files, _MANIFEST: "".join(f"{name}\n" for name in sorted(files))}.items():
        path, data = folder / name, text.encode()
        if not path.exists() or path.read_bytes() != data:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="codegen", description="Generates Eagerly's ops from their specs.")
    parser.add_argument("--specs", type=Path, nargs="+", required=True, help="spec files, or folders of them")
    parser.add_argument("--sources", type=Path, nargs="*", default=[], help="folders with the C++ that specs name")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    options = parser.parse_args(arguments)
    paths = [path for item in options.specs for path in (sorted(item.glob("*.y*ml")) if item.is_dir() else [item])]
    try:
        write_changed(options.out, generate(load_ops(paths, options.sources)))
    except (SpecError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
