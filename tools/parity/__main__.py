"""Compares Eagerly with PyTorch on the samples of PyTorch's OpInfo database."""

import argparse
import fnmatch
import gc
import os
import sys
import warnings

from tools.parity import processor, report, verdicts, workers

DTYPES = ("float32", "float64", "int64", "bool", "bfloat16")
ALL_DTYPES = (*DTYPES, "float16", "int32", "int16", "int8", "uint8")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/run parity", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="entries or globs, with their variants (default: all)")
    parser.add_argument(
        "-v", "--verbose", action="count", default=0, help="show each kind of difference; -vv, each one"
    )
    parser.add_argument("--dtypes", nargs="+", choices=ALL_DTYPES, default=DTYPES, metavar="DTYPE")
    parser.add_argument("--extended", action="store_true", help="use reference_inputs, which add extreme values; slow")
    parser.add_argument("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 8), help="processes to use")
    parser.add_argument("--timeout", type=float, default=900, help="seconds that one entry may take")
    parser.add_argument("--markdown", action="store_true", help="print a table")
    parser.add_argument(
        "--check",
        action="store_true",
        help=f"fail if an entry is wrong or crashes, or fewer than {verdicts.REQUIRED_MATCHES} match",
    )
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error(f"--jobs must be at least 1, got {options.jobs}")
    return options


def main() -> None:
    options = parse_options()
    # The samples are small, and threads do not survive a fork.
    os.environ["OMP_NUM_THREADS"] = "1"
    processor.pin_instructions()
    gc.disable()
    from tools.parity import database, trial

    gc.freeze()
    gc.enable()
    warnings.simplefilter("ignore")
    chosen: dict[str, None] = {}
    for pattern in options.names or ["*"]:
        found = [
            name
            for name, entry in database.ENTRIES.items()
            if any(fnmatch.fnmatchcase(known, pattern) for known in (name, entry.name, name.split("functional.")[-1]))
        ]
        if not found:
            print(f"no entry is named {pattern}", file=sys.stderr)
        chosen |= dict.fromkeys(found)
    if not chosen:
        sys.exit(2)

    outcomes = []
    progress = sys.stderr.isatty()
    for outcome in workers.run_all(
        lambda name: trial.run_entry(name, options.dtypes, options.extended), chosen, options.jobs, options.timeout
    ):
        outcomes.append(outcome)
        if progress:
            print(f"{len(outcomes)} of {len(chosen)}", end="\r", file=sys.stderr)
    gc.unfreeze()
    print(report.as_markdown(outcomes) if options.markdown else report.as_text(outcomes, options.verbose))
    if options.check and (reasons := verdicts.failures(outcomes)):
        sys.exit(f"parity failed: {'; '.join(reasons)}")


if __name__ == "__main__":
    main()
