"""Writes a new backend's project from the template."""

from __future__ import annotations

import keyword
import re
from pathlib import Path

import eagerly
from eagerly._device_module import DeviceModule

_TEMPLATE = Path(__file__).parent / "template"
_HEADER = Path(eagerly.__file__).parent / "include" / "eagerly" / "backend.h"
_PLACEHOLDER = "mydevice"


def write_project(name: str, folder: Path) -> None:
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_]*[A-Za-z0-9])?", name) or keyword.iskeyword(name):
        raise ValueError(f"'{name}' cannot name a device; use letters, digits and inner underscores, a letter first")
    if name in ("cpu", "meta") or not isinstance(getattr(eagerly, name, DeviceModule(name)), DeviceModule):
        raise ValueError(f"the name '{name}' is taken by a part of Eagerly")
    if folder.exists() and (not folder.is_dir() or any(not path.name.startswith(".") for path in folder.iterdir())):
        raise ValueError(f"{folder} exists and is not an empty folder")
    files = {str(path.relative_to(_TEMPLATE)): path for path in _TEMPLATE.rglob("*") if path.is_file()}
    # With its own copy of the header, the project builds without Eagerly and stays on this ABI version.
    for relative, source in (files | {"include/eagerly/backend.h": _HEADER}).items():
        target = folder / relative.removesuffix(".in").replace(_PLACEHOLDER, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(source.read_text(encoding="utf-8").replace(_PLACEHOLDER, name), encoding="utf-8")
