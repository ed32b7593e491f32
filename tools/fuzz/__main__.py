"""Feeds mutated input to the ops, the spec parser or the checkpoint readers, and reports each crash, hang and fault."""

import argparse
import gc
import importlib
import math
import os
import secrets
import sys
import tempfile
from functools import partial
from pathlib import Path

from tools.fuzz.campaign import Campaign
from tools.fuzz.cases import Fuzzer

FUZZERS = ("ops", "specs", "checkpoints")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/run fuzz", description=__doc__)
    parser.add_argument("fuzzer", nargs="?", choices=FUZZERS, help="default: each in turn")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=float, default=60, help="of CPU time, for each fuzzer (default: 60)")
    length.add_argument("--cases", type=int, help="run this many instead")
    parser.add_argument("--first", type=int, help="start at this case, and do not insist on reaching every subject")
    parser.add_argument("--timeout", type=float, default=10, help="CPU seconds that make a case a hang (default: 10)")
    options = parser.parse_args()
    for name in ("seconds", "cases", "timeout"):
        if (value := getattr(options, name)) is not None and not 0 < value < math.inf:
            parser.error(f"--{name} must be positive and finite, got {value}")
    if options.first is not None and options.first < 0:
        parser.error(f"--first must not be negative, got {options.first}")
    return options


def passes(name: str, fuzzer: Fuzzer, options: argparse.Namespace) -> bool:
    campaign = Campaign(name, fuzzer, options.seed, options.timeout, partial(print, flush=True))
    numbers = range(options.first or 0, sys.maxsize)[: options.cases]
    campaign.run(numbers, options.seconds if options.cases is None else math.inf)
    print(campaign.summary(), flush=True)
    if refusing := sorted(campaign.reached - campaign.accepting):
        print(f"{name}: no case was accepted by {', '.join(refusing):.500}", flush=True)
    unreached = campaign.unreached() if options.first is None else []
    if unreached:
        print(f"{name}: never reached {', '.join(unreached):.500}; a longer run is needed", flush=True)
    return not campaign.findings and not unreached


def main() -> None:
    options = parse_options()
    os.environ["OMP_NUM_THREADS"] = "1"  # threads do not survive a fork
    results = []
    for name in [options.fuzzer] if options.fuzzer else FUZZERS:
        with tempfile.TemporaryDirectory(prefix="eagerly-fuzz-") as scratch:
            fuzzer = importlib.import_module(f"tools.fuzz.{name}").make_fuzzer(Path(scratch))
            gc.freeze()  # or each child's collections would copy all pages
            results.append(passes(name, fuzzer, options))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
