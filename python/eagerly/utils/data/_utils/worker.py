"""What a dataset can learn about the worker that it is in."""

from __future__ import annotations

from typing import Any, NamedTuple


class WorkerInfo(NamedTuple):
    id: int
    num_workers: int
    seed: int
    dataset: Any  # this worker's own copy


_worker_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """None outside a worker."""
    return _worker_info
