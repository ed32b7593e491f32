"""`eagerly ops build`: from specs and C++ sources to a folder that `load_library` takes."""

from __future__ import annotations

import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from eagerly._packs import manifest
from eagerly._packs.compiler import BuildError, compile_library
from eagerly._packs.load import taken_name
from eagerly._specs import PACKAGE, SPEC_FILES
from eagerly.codegen import emit_pack
from eagerly.codegen.__main__ import write_changed
from eagerly.codegen.parse import load_ops

_SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx")
_OUTPUTS = ("__init__.py", "__init__.pyi", "reference.md", "generated")
_MODULE = '''"""An op pack. Importing it loads it, and gives its functions with their stubs."""

import os as _os

import eagerly as _eagerly

_pack = _eagerly.load_library(_os.path.dirname(__file__))
globals().update({name: op for name, op in vars(_pack).items() if not name.startswith("__")})
'''


def _check_output(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise BuildError(f"{folder} is not a folder")
    if not (folder / manifest.NAME).exists() and not (folder / "generated" / "entry_point.cpp").exists():
        for name in (name for name in _OUTPUTS if (folder / name).exists()):
            raise BuildError(f"{folder} is no op pack, and its {name} would be overwritten; choose another folder")


def _check_loads(library: Path) -> None:
    """Finds what the linker cannot, such as a symbol from a library that LDFLAGS leaves out."""
    script = "import sys; sys.path[:] = sys.argv[2:]; import eagerly; eagerly._C.load_plugin(sys.argv[1])"
    done = subprocess.run(
        [sys.executable, "-c", script, library, str(PACKAGE.parent), *sys.path], capture_output=True, text=True
    )
    if done.returncode != 0:
        cause = done.stderr.strip().rpartition("\n")[2] or f"its process ends with the status {done.returncode}"
        raise BuildError(f"the pack was compiled, but does not load: {cause}")


def build_pack(files: Sequence[Path], folder: Path) -> list[str]:
    """Returns the names of the ops. If it fails, a pack that was in the folder stays usable."""
    folder = folder.absolute()
    specs = [path for path in files if path.suffix not in _SOURCE_SUFFIXES]
    beside = [spec.with_suffix(".cpp") for spec in specs if spec.with_suffix(".cpp").exists()]
    sources = list(dict.fromkeys(path.resolve() for path in (*beside, *files) if path not in specs))
    for path in (path for path in sources if not path.is_file()):
        raise BuildError(f"there is no file {path}")
    ops = load_ops(SPEC_FILES, sources, pack=specs)
    names = [op.name for op in ops if op.in_pack and not op.derived]
    if not names:
        raise BuildError("there are no ops to build; give a spec file with at least one entry")
    functions, texts = emit_pack.functions(ops), emit_pack.sources(ops)
    if taken := taken_name(functions):
        raise BuildError(f"the name '{taken.rpartition('.')[2]}' is taken by {taken}")
    _check_output(folder)

    generated = folder / "generated"
    generated.mkdir(parents=True, exist_ok=True)
    write_changed(generated, texts)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        built = Path(scratch, "pack.so")
        compile_library(
            generated, [*(generated / name for name in sorted(texts) if name.endswith(".cpp")), *sources], built
        )
        _check_loads(built)
        # The loader goes by names, so each content gets its own.
        library = built.replace(folder / f"pack-{hashlib.sha256(built.read_bytes()).hexdigest()[:12]}.so")
    for name, text in (emit_pack.documents(ops) | {"__init__.py": _MODULE}).items():
        (folder / name).write_text(text, encoding="utf-8")
    # `backend check` reads the samples from these.
    contents = [spec.read_bytes() for spec in specs]
    (generated / "specs").mkdir(exist_ok=True)
    for stale in (generated / "specs").iterdir():
        stale.unlink()
    for number, content in enumerate(contents):
        (generated / "specs" / f"{number:03}.yaml").write_bytes(content)
    settings = [
        f"{name}={shlex.quote(os.environ[name])}" for name in ("CXX", "CXXFLAGS", "LDFLAGS") if os.environ.get(name)
    ]
    command = " ".join([*settings, "eagerly ops build", shlex.join(str(path.absolute()) for path in files)])
    manifest.write(folder, library.name, command, functions)
    for stale in set(folder.glob("pack-????????????.so")) - {library}:
        stale.unlink()
    return names
