"""Runs jobs in forked processes, so that a crash or a hang costs one job and not the run."""

import multiprocessing
import signal
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection, wait

from tools.parity.verdicts import Finding, Outcome, Verdict

Job = Callable[[str], Outcome]


def _crashed(name: str, cause: str) -> Outcome:
    return Outcome(name, [Finding(Verdict.CRASHED, cause)])


def _serve(job: Job, connection: Connection) -> None:
    while True:
        name = connection.recv()
        try:
            outcome = job(name)
        except Exception:
            outcome = _crashed(name, f"the tool itself failed:\n{traceback.format_exc(limit=-4)}")
        connection.send(outcome)


class _Worker:
    def __init__(self, job: Job) -> None:
        self.connection, far_end = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(target=_serve, args=(job, far_end), daemon=True)
        self._process.start()
        far_end.close()

    def start(self, name: str, timeout: float) -> None:
        self.name, self.deadline = name, time.monotonic() + timeout
        self.connection.send(name)

    def finish(self) -> Outcome:
        if not self.connection.poll():
            return _crashed(self.name, "ran out of time")
        try:
            outcome: Outcome = self.connection.recv()
        except (EOFError, OSError):
            self._process.join()
            code = self._process.exitcode or 0
            return _crashed(self.name, f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with {code}")
        return outcome

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.connection.close()


def run_all(job: Job, names: Iterable[str], jobs: int, timeout: float) -> Iterator[Outcome]:
    """One outcome for each name, in the order in which they finish."""
    waiting = list(names)[::-1]
    busy: list[_Worker] = []
    idle: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                busy.append(idle.pop() if idle else _Worker(job))
                busy[-1].start(waiting.pop(), timeout)
            patience = min(worker.deadline for worker in busy) - time.monotonic()
            ready = wait([worker.connection for worker in busy], max(patience, 0))
            for worker in [w for w in busy if w.connection in ready or w.deadline <= time.monotonic()]:
                outcome = worker.finish()
                busy.remove(worker)
                if outcome.verdict is Verdict.CRASHED:
                    worker.stop()
                else:
                    idle.append(worker)
                yield outcome
    finally:
        for worker in busy + idle:
            worker.stop()
