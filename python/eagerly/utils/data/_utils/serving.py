"""The life of a worker process: it answers each request with one reply, in order."""

from __future__ import annotations

import os
import pickle
import random
import signal
import socket
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy  # loaded before a fork, so that the workers need not each load it

import eagerly
from eagerly.utils.data._utils import worker
from eagerly.utils.data._utils.channel import Channel, Parcel
from eagerly.utils.data._utils.fetch import Recipe
from eagerly.utils.data._utils.parcel import Luggage, pack, unpack

# How long a worker may go on with its batch once the loader is gone.
GRACE_SECONDS = 1.0


class Exhausted:
    """The reply when the worker's stream has ended."""


class _Text(str):
    """Keeps its line breaks in a KeyError, which shows the repr of its argument."""

    def __repr__(self) -> str:
        return self[:]


class Failure(NamedTuple):
    """The reply when making a batch raised."""

    text: str
    kinds: list[bytes]  # the exception's type and its bases, each pickled, since some may not load

    @classmethod
    def of(cls, error: Exception, worker_id: int) -> Failure:
        kinds = []
        for kind in type(error).__mro__:
            if issubclass(kind, Exception) and kind is not Exception:
                with suppress(Exception):
                    kinds.append(pickle.dumps(kind))
        trace = "".join(traceback.format_exception(error)).rstrip()
        return cls(f"Caught {type(error).__name__} in DataLoader worker process {worker_id}.\n{trace}", kinds)

    def exception(self) -> Exception:
        """Of the most specific type that can be made from a message."""
        for kind in self.kinds:
            with suppress(Exception):
                error: Exception = pickle.loads(kind)(_Text(self.text))
                if self.text in str(error):
                    return error
        return RuntimeError(self.text)


def _listen(channel: Channel, requests: SimpleQueue[Parcel | None], dismissed: threading.Event) -> None:
    """On a thread, so that the loader can always send, and so that even a stuck worker ends with it."""
    try:
        while (request := channel.receive()) is not None:
            requests.put(request)
    except Exception:
        traceback.print_exc()
    dismissed.set()
    requests.put(None)
    time.sleep(GRACE_SECONDS)
    os._exit(0)


def _become_worker(info: worker.WorkerInfo) -> None:
    worker._worker_info = info
    eagerly.set_num_threads(1)
    if eagerly._C.is_profiling():  # a forked profile would grow for as long as the worker lives, and never be read
        eagerly._C.stop_profile()
    eagerly.manual_seed(info.seed)
    random.seed(info.seed)
    # NumPy's generator is the same as Python's, and the same seed would give the same numbers.
    numpy.random.seed(numpy.random.SeedSequence(info.seed).generate_state(4))


def _answerer(recipe: Recipe) -> Callable[[Any], Any]:
    """A request to a stream is the number of the epoch, and any other is what the sampler gave."""
    if not recipe.is_stream:
        return recipe.fetcher()
    current_epoch = None
    batches: Iterator[Any] = iter(())

    def next_batch(epoch: int) -> Any:
        nonlocal current_epoch, batches
        if epoch != current_epoch:
            current_epoch, batches = epoch, iter(())
            batches = map(recipe.collate_fn, recipe.samples())
        if (batch := next(batches, Exhausted)) is Exhausted:
            batches = iter(())
        return batch

    return next_batch


def serve(end: socket.socket, job: Any, worker_id: int, num_workers: int, seed: int) -> None:
    # Ctrl-C reaches the whole process group, and it is the main process that decides what follows.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    channel, dismissed = Channel(end), threading.Event()
    requests: SimpleQueue[Parcel | None] = SimpleQueue()
    threading.Thread(target=_listen, args=(channel, requests, dismissed), daemon=True).start()

    recipe, worker_init_fn = job.value if isinstance(job, Luggage) else job
    answer: Callable[[Any], Any]
    try:
        _become_worker(worker.WorkerInfo(worker_id, num_workers, seed, recipe.dataset))
        if worker_init_fn is not None:
            worker_init_fn(worker_id)
        answer = _answerer(recipe)
    except Exception as error:
        failure = Failure.of(error, worker_id)
        answer = lambda request: failure  # noqa: E731

    while (request := requests.get()) is not None and not dismissed.is_set():
        try:
            channel.send(pack(answer(unpack(*request))))
        except Exception as error:
            channel.send(pack(Failure.of(error, worker_id)))
