"""The orders in which a loader visits a dataset."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain, islice
from typing import Any, Generic, TypeVar

import eagerly
from eagerly import Generator

_T_co = TypeVar("_T_co", covariant=True)

# Draws with replacement are made so many at a time, since programs ask for practically endless numbers of them.
_DRAWS = 4096


def _require_count(name: str, value: object) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{name} must be a positive int, got {value!r}")


def _require_bool(name: str, value: object, error: type[Exception] = ValueError) -> None:
    if not isinstance(value, bool):
        raise error(f"{name} must be a bool, got {value!r}")


def permutation(count: int, generator: Generator | None) -> list[int]:
    order: list[int] = eagerly.randperm(count, generator=generator, device="cpu").tolist()
    return order


def draw_seed(generator: Generator | None) -> int:
    return int(eagerly.randint(2**62, (), generator=generator, device="cpu"))


def in_batches(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    remaining = iter(items)
    while len(batch := list(islice(remaining, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch


def count_batches(items: int, size: int, drop_last: bool) -> int:
    return items // size if drop_last else -(-items // size)


class Sampler(Generic[_T_co]):
    """An iterable of a dataset's keys. A subclass has `__iter__`, and `__len__` if the loader is to have one."""

    def __init__(self, data_source: Sized | None = None) -> None:
        """Takes `data_source` only because subclasses written for older PyTorch pass it."""

    def __iter__(self) -> Iterator[_T_co]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


class SequentialSampler(Sampler[int]):
    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """Without replacement, it goes through as many permutations as `num_samples` needs."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._num_samples = num_samples
        _require_bool("replacement", replacement, TypeError)
        _require_count("num_samples (by default the dataset's length)", self.num_samples)

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def _runs(self) -> Iterator[list[int]]:
        size, left = len(self.data_source), self.num_samples
        if size == 0 and left > 0:
            raise ValueError(f"cannot draw {left} samples from an empty dataset")
        # With a stream of its own, the order does not depend on what the program draws between batches.
        generator = self.generator or Generator().manual_seed(draw_seed(None))
        while left > 0:
            if self.replacement:
                run = eagerly.randint(size, (min(left, _DRAWS),), generator=generator, device="cpu").tolist()
            else:
                run = permutation(size, generator)[:left]
            left -= len(run)
            yield run

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self._runs())

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """Each of `indices` once, shuffled."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        for position in permutation(len(self.indices), self.generator):
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Draws each index in proportion to its weight."""

    def __init__(
        self, weights: Sequence[float], num_samples: int, replacement: bool = True, generator: Generator | None = None
    ) -> None:
        _require_count("num_samples", num_samples)
        _require_bool("replacement", replacement)
        self.weights = eagerly.as_tensor(weights, dtype=eagerly.float64, device="cpu")
        if self.weights.ndim != 1:
            raise ValueError(f"weights must have one dimension, got the shape {tuple(self.weights.shape)}")
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        yield from eagerly.multinomial(
            self.weights, self.num_samples, self.replacement, generator=self.generator
        ).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Groups another sampler's indices into lists."""

    def __init__(self, sampler: Sampler[int] | Iterable[int], batch_size: int, drop_last: bool) -> None:
        _require_count("batch_size", batch_size)
        _require_bool("drop_last", drop_last)
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return in_batches(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return count_batches(len(self.sampler), self.batch_size, self.drop_last)  # type: ignore[arg-type]
