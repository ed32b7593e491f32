"""The `eagerly` command."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Sequence

import eagerly
from eagerly import _C, _C_ops


def _info() -> int:
    ops = _C_ops.op_info()
    primitives = sorted(name for name, op in ops.items() if op["primitive"])
    rows = {
        "version": eagerly.__version__,
        "devices": ", ".join(_C.device_types()),
        "threads": eagerly.get_num_threads(),
        "ops": len(ops),
        "primitives": f"{len(primitives)}: {', '.join(primitives)}",
    }
    for label, value in rows.items():
        print(textwrap.fill(str(value), 100, initial_indent=label.ljust(12), subsequent_indent=" " * 12))
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="eagerly", description="Tools of the Eagerly tensor runtime.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("info", help="show the version, devices, threads, ops and primitives").set_defaults(run=_info)
    status: int = parser.parse_args(argv).run()
    return status
