"""`pack.json`, which says what a pack holds and which Eagerly it was built for."""

from __future__ import annotations

import hashlib
import json
import shlex
from functools import cache
from pathlib import Path
from typing import Any

import eagerly
from eagerly import _C

NAME = "pack.json"
# Every version keeps the keys `format`, `eagerly` and `command`, so that any release can say how to rebuild any pack.
# The command lacks its `--out`, since the folder may move.
FORMAT = 1


@cache
def fingerprint() -> str:
    """A pack inlines the headers and the formulas, so it fits only a build with the very same ones."""
    package = Path(eagerly.__file__).parent
    digest = hashlib.sha256(_C.__version__.encode())
    for folder in ("include", "specs"):
        for path in sorted((package / folder).rglob("*.*")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def write(folder: Path, library: str, command: str, functions: dict[str, dict[str, Any]]) -> None:
    manifest = {"format": FORMAT, "eagerly": _C.__version__, "fingerprint": fingerprint(), "command": command}
    draft = folder / f"{NAME}.new"
    draft.write_text(json.dumps(manifest | {"library": library, "functions": functions}, indent=1), encoding="utf-8")
    draft.replace(folder / NAME)


def read(folder: Path) -> dict[str, Any]:
    """Raises unless the pack fits this Eagerly."""
    advice = f"eagerly ops build SPEC.yaml --out {folder}"
    try:
        manifest: dict[str, Any] = json.loads((folder / NAME).read_bytes())
        built_for, command = manifest["eagerly"], f"{manifest['command']} --out {shlex.quote(str(folder.absolute()))}"
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(f"{folder} is no op pack, since it has no {NAME}; make one with: {advice}") from None
    except (ValueError, KeyError, TypeError):
        raise RuntimeError(f"{folder / NAME} is damaged; rebuild the pack with: {advice}") from None
    if (manifest.get("format"), built_for, manifest.get("fingerprint")) != (FORMAT, _C.__version__, fingerprint()):
        other = f"another build of Eagerly {built_for}" if built_for == _C.__version__ else f"Eagerly {built_for}"
        raise RuntimeError(
            f"the op pack {folder} is for {other}, and this is {_C.__version__}; rebuild it with: {command}"
        )
    if not (folder / manifest["library"]).is_file():
        raise FileNotFoundError(f"the op pack {folder} lacks its library; rebuild it with: {command}")
    return manifest
