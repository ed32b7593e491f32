"""Times small ops through a plug-in and through a pack, each beside the built-in op that does the same."""

from __future__ import annotations

import math
import subprocess
import timeit
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import eagerly
from eagerly._packs.build import build_pack
from eagerly.backend._project import write_project

from .contest import BenchError

# The twins of built-in ops, so that the difference is the cost of being in a pack.
_SPEC = """
- op: twin_mul
  args: (Operand input, Operand other)
  doc: Multiplies.
  formula: input * other
  backward: {input: grad * other, other: grad * input}

- op: twin_exp
  args: (Tensor input)
  doc: The exponential.
  formula: exp(input)
"""

# The built-in statement, and the other. `x`, `y`, `r` and `s` are `a`, `b`, `p` and `q` on the plug-in's device.
PAIRS = {
    "plug-in: add": ("a + b", "x + y"),
    "plug-in: multiply by function": ("lib.mul(a, b)", "lib.mul(x, y)"),
    "plug-in: scalar": ("a * 2.5", "x * 2.5"),
    "plug-in: add in place": ("a.add_(b, alpha=0)", "x.add_(y, alpha=0)"),
    "plug-in: index": ("a[1]", "x[1]"),
    "plug-in: multiply, recording": ("p * q", "r * s"),
    "pack: multiply by function": ("lib.mul(a, b)", "lib.twin_mul(a, b)"),
    "pack: multiply by method": ("a.mul(b)", "a.twin_mul(b)"),
    "pack: exp": ("lib.exp(a)", "lib.twin_exp(a)"),
    "pack: multiply, recording": ("lib.mul(p, q)", "lib.twin_mul(p, q)"),
}
SIDE = 3
_RUNS = 20_000


@dataclass(frozen=True)
class Pair:
    name: str
    builtin: float  # seconds
    extension: float


def _install(folder: Path) -> None:
    """The plug-in is the one that `eagerly backend new` writes."""
    project, library = folder / "project", folder / "plugin.so"
    write_project("benched", project)
    flags = ["-std=c99", "-O2", "-fPIC", "-shared", "-fvisibility=hidden", "-ffp-contract=off", f"-I{project}/include"]
    subprocess.run(["cc", *flags, *project.glob("src/*.c"), "-o", library, "-lm"], check=True)
    eagerly.backend.load(library)
    (folder / "twins.yaml").write_text(_SPEC)
    build_pack([folder / "twins.yaml"], folder / "pack")
    eagerly.load_library(folder / "pack")


def time_extensions(rounds: int) -> list[Pair]:
    with TemporaryDirectory() as folder:
        _install(Path(folder))
    a, b = eagerly.rand(SIDE, SIDE), eagerly.rand(SIDE, SIDE)
    tensors = {"a": a, "b": b, "x": a.to("benched"), "y": b.to("benched")}
    tensors |= {new: tensors[old].clone().requires_grad_() for new, old in zip("pqrs", "abxy", strict=True)}
    names = {"lib": eagerly, **tensors}
    pairs = []
    for name, statements in PAIRS.items():
        if not eagerly.allclose(*(eval(statement, names).cpu() for statement in statements)):
            raise BenchError(f"{name}: {' and '.join(statements)} compute different things")
        timers = [timeit.Timer(statement, "import gc; gc.enable()", globals=names) for statement in statements]
        best = [math.inf, math.inf]
        for _ in range(3 * rounds):
            best = [min(time, timer.timeit(_RUNS) / _RUNS) for time, timer in zip(best, timers, strict=True)]
        pairs.append(Pair(name, best[0], best[1]))
    return pairs
