"""Compares six models on Eagerly with `transformers` on PyTorch, and exits with status 1 if one misses."""

from __future__ import annotations

import argparse
import os
import sys
import traceback
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from .cases import CASES
from .workers import Worker


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/run nightly", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help=f"any of {', '.join(CASES)} (default: all)")
    add("--tiny", action="store_true", help="small configurations with random weights, and no download")
    add("--same-relu-sides", action="store_true", help="where a ReLU's input is all but 0, PyTorch takes our side")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for each framework (default: all cores)")
    add("--out", type=Path, default=Path("build/nightly"), help="the report's folder (default: %(default)s)")
    options = parser.parse_args()
    if unknown := [name for name in options.models if name not in CASES]:
        parser.error(f"unknown model {unknown[0]!r}; choose from {', '.join(CASES)}")
    if options.threads < 1:
        parser.error("--threads must be at least 1")
    if not find_spec("torch") or not find_spec("transformers"):
        parser.error("PyTorch or transformers is not installed; 'tools/run nightly' installs them")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the report's folder: {error}")
    return options


def main() -> int:
    options = parse_options()
    from . import report  # after the check that their packages are installed
    from .trial import Result, check

    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(options.threads))
    results: list[Result] = []
    with closing(Worker("ours")) as ours, closing(Worker("reference")) as reference:
        setting = ours("versions") | reference("versions") | {"threads": str(options.threads)}
        setting["ReLU sides"] = "shared near zero" if options.same_relu_sides else "independent"
        for name in dict.fromkeys(options.models or CASES):
            print(f"Checking {name}", file=sys.stderr, flush=True)
            try:
                results += check(CASES[name], options.tiny, ours, reference, options.same_relu_sides)
            except Exception:  # the other models still get their verdicts
                results.append(Result(name, faults=[traceback.format_exc().strip()]))
            report.write(options.out, setting, results)
    print(report.markdown(setting, results))
    print(f"Wrote report.md and report.json in {options.out}", file=sys.stderr)
    return int(not all(result.passes for result in results))


if __name__ == "__main__":
    sys.exit(main())
