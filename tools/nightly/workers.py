"""Gives each framework a process of its own. They take turns, so neither disturbs the other's times."""

from __future__ import annotations

import multiprocessing
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from importlib import import_module
from typing import Any

from tools.bench.worker import wait_until_idle


def call(module: str, function: str, *arguments: object) -> Any:
    return getattr(import_module(f"{__package__}.{module}"), function)(*arguments)


class Worker:
    """Calls the functions of one module of this package in another process, which alone imports it."""

    def __init__(self, module: str) -> None:
        self.module = module
        self.pool: ProcessPoolExecutor | None = None

    def __call__(self, function: str, *arguments: object) -> Any:
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            result = self.pool.submit(call, self.module, function, *arguments).result()
        except BrokenExecutor:
            self.close()  # the next model gets a new process
            raise RuntimeError(f"the process for {self.module}.{function} crashed or ran out of memory") from None
        self.pool.submit(wait_until_idle).result()
        return result

    def close(self) -> None:
        if self.pool:
            self.pool.shutdown()
        self.pool = None
