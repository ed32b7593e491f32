"""A DataLoader's worker processes: their order, seeds, failures and lifetimes."""

import gc
import multiprocessing
import os
import random
import select
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import eagerly
from eagerly.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset, get_worker_info

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
FORK = multiprocessing.get_context("fork")


class Computed(Dataset):
    def __init__(self, length, sample=int):
        self.length, self.sample = length, sample

    def __getitem__(self, index):
        return self.sample(index)

    def __len__(self):
        return self.length


class Streamed(IterableDataset):
    def __init__(self, samples):
        self.samples = samples

    def __iter__(self):
        return iter(self.samples())


def unbatched(dataset, **options):
    options = {"num_workers": 2, "collate_fn": lambda sample: sample, **options}
    return DataLoader(dataset, None, multiprocessing_context="fork", **options)


def raiser(error):
    def sample(index):
        if index == 1:
            raise error
        return index

    return sample


@pytest.fixture(autouse=True)
def no_worker_is_left():
    earlier = set(multiprocessing.active_children())
    yield
    if set(multiprocessing.active_children()) - earlier:
        gc.collect()  # a caught exception's frames can hold an iterator
    assert not set(multiprocessing.active_children()) - earlier


@pytest.mark.parametrize("persistent", [False, True])
def test_workers_give_the_batches_of_the_main_process(persistent):
    dataset = TensorDataset(eagerly.arange(23))

    def epochs(**options):
        eagerly.manual_seed(3)
        loader = DataLoader(dataset, 4, shuffle=True, **options)
        return [[rows.tolist() for (rows,) in loader] for _ in range(2)]

    first, second = epochs()
    assert first != second
    assert epochs(num_workers=2, persistent_workers=persistent) == [first, second]


@pytest.mark.parametrize("size", [0, 5, 20_000, 1_100_000])
def test_tensors_and_arrays_of_any_size_arrive_whole_and_writable(size):
    values = eagerly.arange(size) % 7
    dtypes = [eagerly.bool, eagerly.uint8, eagerly.bfloat16, eagerly.float32]
    fixed = eagerly.frombuffer(bytes(size + 1), dtype=eagerly.uint8)
    tensors = [*map(values.to, dtypes), values.expand(2, size).t(), values.sum(), fixed]
    ((*received, array, text),) = unbatched([[*tensors, values.numpy(), "x" * size]], num_workers=1)
    for got, sent in zip(received, tensors, strict=True):
        assert got.dtype == sent.dtype and eagerly.equal(got, sent)
        assert not got.zero_().any()
    assert np.array_equal(array, values.numpy()) and array.flags.writeable and text == "x" * size


def test_kept_batches_hold_no_descriptor_and_dropped_ones_no_memory():
    def mappings():
        with open("/proc/self/maps") as maps:
            return maps.read().count("eagerly-batch")

    gc.collect()
    descriptors = len(os.listdir("/proc/self/fd"))
    batches = list(unbatched(Computed(6, lambda index: eagerly.full((1 << 18,), float(index)))))
    assert [batch[-1].item() for batch in batches] == list(range(6))
    assert mappings() == 6 and len(os.listdir("/proc/self/fd")) == descriptors
    del batches
    assert mappings() == 0


def test_long_requests_and_replies_do_not_block_each_other():
    loader = DataLoader(range(120_000), 3000, num_workers=1, prefetch_factor=40, collate_fn=list)
    assert [index for batch in loader for index in batch] == list(range(120_000))


def test_out_of_order_batches_pass_a_slow_one():
    released = FORK.Event()
    batches = iter(unbatched(Computed(5, lambda index: index or released.wait() - 1), in_order=False))
    assert [next(batches) for _ in range(3)] == [1, 3, 4]
    released.set()
    assert list(batches) == [0, 2]


def test_no_more_is_requested_than_the_prefetch_factor_allows():
    indices = iter(range(100))
    batches = iter(unbatched(Computed(100), sampler=indices, prefetch_factor=3))
    next(batches)
    assert next(indices) == 2 * 3 + 1


def test_streams_take_turns_until_each_has_ended():
    dataset = Streamed(lambda: range(7) if get_worker_info().id else range(10, 13))
    loader = DataLoader(dataset, 2, num_workers=2, persistent_workers=True, multiprocessing_context="fork")
    next(iter(loader))
    for _ in range(2):
        assert [batch.tolist() for batch in loader] == [[10, 11], [0, 1], [12], [2, 3], [4, 5], [6]]


def test_persistent_workers_stay_and_forget_a_broken_off_epoch():
    loader = unbatched(Computed(6, lambda index: (index, os.getpid())), persistent_workers=True)
    first = next(iter(loader))
    epoch = list(loader)
    assert [index for index, _ in epoch] == list(range(6)) and epoch[0] == first


def test_each_worker_is_initialised_and_knows_itself():
    def describe(index):
        info = get_worker_info()
        return info.id, info.num_workers, info.dataset.mark, info.seed == eagerly.initial_seed()

    def initialise(worker_id):
        get_worker_info().dataset.mark = worker_id + 10

    assert list(unbatched(Computed(2, describe), worker_init_fn=initialise)) == [(0, 2, 10, True), (1, 2, 11, True)]
    assert get_worker_info() is None


def test_seeds_differ_by_library_worker_and_epoch_and_repeat_with_the_generator():
    dataset = Computed(2, lambda index: (eagerly.rand(()).item(), random.random(), np.random.random()))

    def draws():
        loader = unbatched(dataset, generator=eagerly.Generator().manual_seed(1))
        return [value for _ in range(2) for sample in loader for value in sample]

    first = draws()
    assert len(set(first)) == 12 and draws() == first


class NeedsTwo(OSError):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


def local_error():
    class Local(ValueError):
        pass

    return Local("bad sample")


@pytest.mark.parametrize(
    ("error", "kind"),
    [(KeyError("bad sample"), KeyError), (NeedsTwo("bad", "sample"), OSError), (local_error(), ValueError)],
)
def test_an_error_comes_in_its_turn_with_its_traceback(error, kind):
    batches = iter(unbatched(Computed(3, raiser(error))))
    assert next(batches) == 0
    with pytest.raises(kind, match=r"(?s)worker process 1.\nTraceback.*in sample\n.*bad sample"):
        next(batches)
    assert list(batches) == [2]


def test_an_error_of_the_sampler_follows_the_batches_before_it():
    batches = iter(unbatched(Computed(3), sampler=map(raiser(KeyError("order")), range(3))))
    assert next(batches) == 0
    with pytest.raises(KeyError, match="order"):
        next(batches)


def test_an_error_of_worker_init_fn_is_raised():
    with pytest.raises(ZeroDivisionError, match="worker process 0"):
        list(unbatched(Computed(3), worker_init_fn=lambda worker_id: 1 / worker_id))


class Unloadable:
    def __reduce__(self):
        return int, ("no number",)


@pytest.mark.parametrize(
    ("sample", "kind", "message"),
    [
        (lambda index: (x for x in ()), TypeError, "pickle"),
        (lambda index: Unloadable(), ValueError, "no number"),
        (lambda index: eagerly.ones(1, requires_grad=True) * 2, RuntimeError, "detach"),
        (lambda index: os.kill(os.getpid(), signal.SIGKILL), RuntimeError, "exited unexpectedly.*SIGKILL"),
        (lambda index: sys.exit(3), RuntimeError, "exited unexpectedly.*code 3"),
    ],
)
def test_a_batch_that_cannot_come_is_an_error(sample, kind, message):
    with pytest.raises(kind, match=message):
        list(unbatched(Computed(4, sample)))


def test_a_death_is_noticed_while_another_worker_is_stuck():
    batches = iter(unbatched(Computed(2, lambda index: os._exit(1) if index else time.sleep(600))))
    with pytest.raises(RuntimeError, match=r"worker 1 .* exited unexpectedly"):
        next(batches)
    with pytest.raises(RuntimeError, match="lost its workers"):
        next(batches)


def test_persistent_workers_are_replaced_after_a_death():
    loader = unbatched(Computed(2, lambda index: os.getpid()), persistent_workers=True)
    pids = list(loader)
    os.kill(pids[0], signal.SIGKILL)
    with pytest.raises(RuntimeError, match="SIGKILL"):
        list(loader)
    assert len(set(loader) - set(pids)) == 2


def test_a_timeout_raises_and_loses_nothing():
    released = FORK.Event()
    loader = unbatched(Computed(1, lambda index: released.wait()), timeout=0.05)
    batches = iter(loader)
    with pytest.raises(RuntimeError, match=r"timed out after 0\.05"):
        next(batches)
    released.set()
    batches._timeout = 0
    assert list(batches) == [True]


@pytest.mark.parametrize("persistent", [False, True])
def test_dropping_the_iterator_or_the_loader_ends_the_workers(persistent):
    loader = unbatched(Computed(100, lambda index: os.getpid()), persistent_workers=persistent)
    pid = next(iter(loader))
    assert os.path.exists(f"/proc/{pid}") == persistent
    del loader
    assert not os.path.exists(f"/proc/{pid}")


def test_stuck_workers_end_when_their_parent_is_killed():
    def parent():
        batches = iter(unbatched(Computed(9, lambda index: index and time.sleep(600))))
        next(batches)
        os.kill(os.getpid(), signal.SIGKILL)

    # The pipe ends once every process that has inherited it is gone.
    reader, writer = os.pipe()
    process = FORK.Process(target=parent)
    process.start()
    os.close(writer)
    assert select.select([reader], [], [], 120)[0]
    os.close(reader)
    process.join()
    assert process.exitcode == -signal.SIGKILL


def test_a_worker_that_dies_while_it_is_spawned_is_an_error_even_with_a_large_dataset(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "from eagerly.utils.data import DataLoader\n"
        "list(DataLoader(list(range(100_000)), num_workers=1, multiprocessing_context='spawn'))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert "__main__" in done.stderr and "exited unexpectedly" in done.stderr.splitlines()[-1]
