"""Running a function in several processes, which stand or fall together."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

_SECONDS_TO_TERMINATE = 5


def _signal_name(exit_code: int | None) -> str | None:
    if exit_code is None or exit_code >= 0:
        return None
    return next((known.name for known in signal.Signals if known == -exit_code), str(-exit_code))


def describe_exit(exit_code: int | None) -> str:
    name = _signal_name(exit_code)
    return f"terminated with signal {name}" if name else f"terminated with exit code {exit_code}"


class ProcessException(Exception):
    def __init__(self, msg: str, error_index: int, error_pid: int) -> None:
        super().__init__(msg)
        self.msg, self.error_index, self.error_pid = msg, error_index, error_pid

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(vars(self).values())


class ProcessRaisedException(ProcessException):
    """The function raised. The message has its traceback."""


class ProcessExitedException(ProcessException):
    """The process was killed, or exited with a status other than 0."""

    def __init__(
        self, msg: str, error_index: int, error_pid: int, exit_code: int, signal_name: str | None = None
    ) -> None:
        super().__init__(msg, error_index, error_pid)
        self.exit_code, self.signal_name = exit_code, signal_name


def _run(fn: Callable[..., object], index: int, args: tuple[Any, ...], report: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        fn(index, *args)
    except KeyboardInterrupt:
        pass  # the parent got the same Ctrl-C
    except Exception:
        report.send(traceback.format_exc())
        sys.exit(1)


def _end_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


class ProcessContext:
    def __init__(self, processes: list[Any], reports: list[Connection]) -> None:
        self.processes, self._reports = processes, reports

    def pids(self) -> list[int]:
        return [process.pid for process in self.processes]

    def _join_all(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self.processes:
            process.join(max(deadline - time.monotonic(), 0))

    def _stop(self, grace_period: float) -> None:
        self._join_all(grace_period)
        for process in self.processes:
            process.terminate()
        self._join_all(_SECONDS_TO_TERMINATE)
        for process in self.processes:
            process.kill()
            process.join()

    def _failure(self) -> ProcessException | None:
        for index, (process, report) in enumerate(zip(self.processes, self._reports, strict=True)):
            code = process.exitcode  # read first, since a process reports before it exits
            if not report.closed and report.poll():
                with report, suppress(EOFError, OSError):
                    message = f"process {index} terminated with the following error:\n{report.recv()}"
                    return ProcessRaisedException(message, index, process.pid)
            if code:
                message = f"process {index} {describe_exit(code)}"
                return ProcessExitedException(message, index, process.pid, code, _signal_name(code))
        return None

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Waits for news of a process, and returns whether all have ended.

        If one has failed, the rest get `grace_period` seconds and are then stopped, and this raises.
        """
        running = [process.sentinel for process in self.processes if process.exitcode is None]
        if running and not any(process.exitcode for process in self.processes):
            ready = wait([*running, *(report for report in self._reports if not report.closed)], timeout)
            for process in self.processes:
                if process.sentinel in ready:
                    process.join()
        has_ended = all(process.exitcode is not None for process in self.processes)
        if failure := self._failure():
            self._stop(grace_period or 0)
            raise failure
        return has_ended


SpawnContext = ProcessContext


def start_processes(
    fn: Callable[..., object],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Calls `fn(index, *args)` in each of `nprocs` processes. Without `join`, it returns a context to join later."""
    context: Any = multiprocessing.get_context(start_method)
    group = ProcessContext([], [])
    try:
        for index in range(nprocs):
            report, writer = context.Pipe(duplex=False)
            with writer:
                process = context.Process(target=_run, args=(fn, index, args, writer), daemon=daemon)
                process.start()
            group.processes.append(process)
            group._reports.append(report)
    except BaseException:
        group._stop(0)
        raise
    if not join:
        return group
    while not group.join():
        pass
    return None


spawn = start_processes
