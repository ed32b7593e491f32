"""Compiles a pack's sources into one library, with the headers that come in the package."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from eagerly._specs import PACKAGE

_FLAGS = ("-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", "-fno-plt", "-fno-strict-aliasing", "-DFMT_HEADER_ONLY")
# As in backends/cpu/CMakeLists.txt, so that a pack's formulas round as the built-in ones do.
_FORMULA_FLAGS = (
    *("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fwrapv", "-DHWY_IS_DEBUG_BUILD=0"),
    "-DHWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_BASELINE_TARGETS))",
)


class BuildError(Exception):
    """A pack could not be built."""


def _run(what: str, command: Sequence[str | Path]) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if done.returncode != 0:
        raise BuildError(f"{done.stdout}could not {what}")


def compile_library(generated: Path, sources: Sequence[Path], library: Path) -> None:
    """`CXX`, `CXXFLAGS` and `LDFLAGS` apply. The objects go beside the library."""
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(compiler[0]):
        raise BuildError(f"there is no C++ compiler '{compiler[0]}'; install g++ 12 or later, or set CXX")
    includes = [f"-I{folder}" for folder in (generated / "include", PACKAGE / "include")]
    internals = [*_FORMULA_FLAGS, f"-I{generated}", f"-I{PACKAGE / 'include' / 'cpu'}"]
    own_flags = shlex.split(os.environ.get("CXXFLAGS", ""))

    def compile_one(number: int, source: Path) -> Path:
        target = library.with_name(f"{number}.o")
        extra = internals if source.is_relative_to(generated) else []
        _run(f"compile {source}", [*compiler, *_FLAGS, *includes, *extra, *own_flags, "-c", source, "-o", target])
        return target

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        objects = list(pool.map(compile_one, range(len(sources)), sources))
    libraries = [f"-L{PACKAGE}", "-Wl,--no-as-needed", "-leagerly", *shlex.split(os.environ.get("LDFLAGS", ""))]
    header = generated / "include" / "eagerly" / "ops" / "families" / "pack.h"
    what = f"link the pack; the functions that its spec names must be as {header} declares them"
    _run(what, [*compiler, "-shared", *objects, "-o", library, *libraries])
