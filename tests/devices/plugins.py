"""Compiling plug-ins, and running programs and commands outside the checkout."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import eagerly
from eagerly.backend._project import write_project

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
C_FLAGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fPIC", "-fvisibility=hidden"]


def compile_c(sources, include, library, *flags):
    subprocess.run(["cc", *C_FLAGS, *flags, "-shared", f"-I{include}", *sources, "-o", library, "-lm"], check=True)
    return library


def build_template(name, folder, edits=()):
    """The plug-in that `backend new` writes, after each (file, old, new) in `edits`."""
    write_project(name, folder / name)
    for file, old, new in edits:
        path = folder / name / file
        assert old in path.read_text(), f"{file} no longer has {old!r}"
        path.write_text(path.read_text().replace(old, new, 1))
    flags = ["-w"] if edits else ["-O1"]
    return compile_c(sorted((folder / name).glob("src/*.c")), folder / name / "include", folder / f"{name}.so", *flags)


def run(*command, cwd=None, **variables):
    """`PYTHONPATH` is added to the folder of the package."""
    path = os.pathsep.join(
        [str(Path(eagerly.__file__).absolute().parents[1]), *filter(None, [variables.pop("PYTHONPATH", "")])]
    )
    environment = {
        name: value for name, value in os.environ.items() if name not in ("FORCE_COLOR", "EAGERLY_CPU_FALLBACK")
    }
    environment |= {"PYTHONPATH": path, **{name: str(value) for name, value in variables.items()}}
    return subprocess.run([*map(str, command)], cwd=cwd, env=environment, capture_output=True, text=True, timeout=900)


def cli(*arguments, **options):
    return run(sys.executable, "-m", "eagerly", *arguments, **options)


def program(source, **options):
    """Runs source in a new interpreter, since a loaded backend stays. It has `eagerly` and `raises`."""
    prelude = "import eagerly\nfrom pytest import raises\n"
    done = run(sys.executable, "-X", "faulthandler", "-c", prelude + textwrap.dedent(source), **options)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stderr[-4000:]}"
    return done.stdout.strip()
