"""What each sanitizer runs, and the environment that its runtime needs."""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).absolute().parents[2]


@dataclass(frozen=True)
class Sanitizer:
    name: str
    library: str
    tests: tuple[str, ...]  # for pytest
    options: Mapping[str, str]  # by variable
    python_options: Mapping[str, str]  # further ones
    variables: Mapping[str, str]

    @property
    def build(self) -> Path:
        return ROOT / f"build-{self.name}"

    def variables_for_cpp(self) -> dict[str, str]:
        return self._variables({})

    def variables_for_python(self, reports: Path) -> dict[str, str]:
        further = {
            name: _joined(self.python_options.get(name), f'log_path="{reports / "report"}"') for name in self.options
        }
        # The runtime wraps `throw`, which it finds only in a library that is loaded from the start.
        libraries = [self._linked(self.library), self._linked("libstdc++")]
        return self._variables(further) | {
            "LD_PRELOAD": _joined(*libraries, os.environ.get("LD_PRELOAD")),
            "PYTHONMALLOC": "malloc",
            "PYTHONPATH": _joined(str(self.build / "package"), os.environ.get("PYTHONPATH")),
        }

    def _variables(self, further: Mapping[str, str]) -> dict[str, str]:
        """The caller's own options come last, and so win."""
        options = {name: _joined(own, further.get(name), os.environ.get(name)) for name, own in self.options.items()}
        return {**self.variables, **options}

    def _linked(self, library: str) -> str:
        core = self.build / "package" / "eagerly" / "libeagerly.so"
        found = re.search(rf"{re.escape(library)}\.so\S* => (/\S+)", subprocess.check_output(["ldd", core], text=True))
        if found is None:
            raise SystemExit(f"{core} does not link {library}; delete {self.build} and try again")
        return found[1]


def _joined(*parts: str | None) -> str:
    return ":".join(filter(None, parts))


@cache
def fixed_addresses() -> tuple[str, ...]:
    """A prefix for commands, if it is allowed here. GCC 12's runtimes fail under the wider randomisation of Linux 6."""
    prefix = ("setarch", "--addr-no-randomize")
    try:
        subprocess.run([*prefix, "true"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ()
    return prefix


_ADDRESS = Sanitizer(
    name="address",
    library="libasan",
    tests=("tests",),
    options={
        # With handle_abort, a failed assertion of libstdc++ is a report too.
        "ASAN_OPTIONS": "allocator_may_return_null=1:handle_abort=1:abort_on_error=1",
        "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    },
    # Python does not free all that it has at exit, and Oclgrind puts its own library first. Without frame pointers,
    # the deeper frames of an allocation's stack are noise, and storing each new one can take most of the time.
    python_options={"ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0:malloc_context_size=2"},
    variables={},
)

_THREAD = Sanitizer(
    name="thread",
    library="libtsan",
    tests=("tests/autograd/test_threads_and_fork.py",),
    options={"TSAN_OPTIONS": "halt_on_error=1:allocator_may_return_null=1"},
    python_options={},
    # libgomp is not instrumented, so the end of every parallel loop would look like a race.
    variables={"OMP_THREAD_LIMIT": "1", "GTEST_FILTER": "-IteratorTest.*Thread*"},
)

SANITIZERS = {sanitizer.name: sanitizer for sanitizer in (_ADDRESS, _THREAD)}
