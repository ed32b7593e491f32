"""The process in which one library is measured. It answers each JSON line on its input with one on its output."""

from __future__ import annotations

import importlib
import json
import os
import sys
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np

from .programs import BUILDERS


def chain(p: Any, q: Any) -> Any:
    p.grad = q.grad = None
    x = p
    for _ in range(100):
        x = (x * q + 0.1).tanh()
    x.sum().backward()
    return q.grad


def operands(lib: Any, n: int) -> dict[str, Any]:
    """The names that a statement may use."""
    random = np.random.default_rng(0)
    a, b = random.uniform(-1, 1, (2, n, n)).astype(np.float32)
    arrays = {"a": a, "b": b, "v": b[0], "rows": random.permutation(n), "mask": a > b}
    # Each library allocates its own copy, with its own alignment.
    convert = np.array if lib is np else lib.tensor
    names = {name: convert(array) for name, array in arrays.items()} | {"lib": lib, "n": n}
    if lib is not np:
        p, q = (lib.tensor(array, requires_grad=True) for array in (a, b))
        names |= {"p": p, "q": q, "F": lib.nn.functional, "chain": chain}
    return names


def set_up(names: dict[str, Any], source: str) -> None:
    """Adds the operands that a case's `setup` makes."""
    lib, random = names["lib"], np.random.default_rng(1)
    leaves: list[Any] = []

    def constant(*shape: int) -> Any:
        return lib.tensor(np.asarray(random.uniform(-1, 1, shape), np.float32))

    def leaf(*shape: int) -> Any:
        leaves.append(constant(*shape).requires_grad_())
        return leaves[-1]

    def positions(high: int, *shape: int) -> Any:
        return lib.tensor(random.integers(0, high, shape))

    names |= {"constant": constant, "leaf": leaf, "positions": positions, "leaves": leaves, "programs": BUILDERS}
    exec(source, names)


def wait_until_idle() -> None:
    """Thread pools spin for a while after their work, and would take cores from the next library's turn."""
    for _ in range(200):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return
    raise RuntimeError("the threads never go to sleep; unset OMP_WAIT_POLICY and GOMP_SPINCOUNT")


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class Library:
    def __init__(self, name: str, threads: int) -> None:
        self.lib: Any = importlib.import_module(name)
        if self.lib is not np:
            self.lib.set_num_threads(threads)
        self.timer = timeit.Timer()

    def version(self) -> str:
        return str(self.lib.__version__)

    def prepare(self, statement: str, setup: str, n: int, turn_seconds: float) -> dict[str, Any]:
        """Warms a statement up. Returns a digest of its result, and how many runs fill a turn."""
        names = operands(self.lib, n)
        set_up(names, setup)
        result = eval(statement, names)
        values = np.asarray(result.detach().numpy() if hasattr(result, "detach") else result, dtype=np.float64)
        digest = float(np.abs(values).ravel() @ np.linspace(1, 2, values.size))
        # timeit turns the collector off, but programs run with it.
        self.timer = timeit.Timer(statement, "import gc; gc.enable()", globals=names)
        self.timer.timeit(3)
        runs = 1
        while (seconds := self.timer.timeit(runs)) < turn_seconds / 2:
            runs *= 2
        wait_until_idle()
        return {"shape": values.shape, "digest": digest, "runs": max(1, round(runs * turn_seconds / seconds))}

    def turn(self, runs: int) -> float:
        """The seconds that one run of the prepared statement takes."""
        self.timer.timeit(1 + runs // 10)  # wakes the threads and refills the caches
        seconds = self.timer.timeit(runs) / runs
        wait_until_idle()
        return seconds

    def memory_growth(self, ops: int) -> int:
        """By how many bytes the resident set grows over `ops` small ops, after a hundredth as many to warm up."""
        ten_ops = (
            "p.grad = None; ((p * 2.0 + a).tanh()[1:] @ b).sum().backward(); lib.cat([a - b, a.reshape(5, 5).t()])"
        )
        timer = timeit.Timer(ten_ops, globals=operands(self.lib, 5))  # with no collector, so that cycles count as leaks
        timer.timeit(ops // 1000)
        before = resident_bytes()
        timer.timeit(ops // 10)
        return resident_bytes() - before


def main() -> None:
    library = Library(sys.argv[1], int(sys.argv[2]))
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(library, method)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
