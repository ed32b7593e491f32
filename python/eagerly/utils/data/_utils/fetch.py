"""Making batches from a dataset, which is the same in a worker as in the main process."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import eagerly
from eagerly import Tensor
from eagerly.utils.data._utils.collate import collate_tensor_fn, default_collate, default_collate_fn_map
from eagerly.utils.data.dataset import Subset, TensorDataset, samples_at
from eagerly.utils.data.sampler import in_batches


def _indexes_like(dataset: object, base: type[Any]) -> bool:
    """Whether the dataset is a `base` that gets its samples in the inherited way."""
    return isinstance(dataset, base) and all(
        getattr(type(dataset), name, None) is getattr(base, name, None) for name in ("__getitem__", "__getitems__")
    )


def _row_fetcher(dataset: Any, otherwise: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """For a TensorDataset, also within subsets: one index op per tensor in place of one per sample."""
    subsets = []
    while _indexes_like(dataset, Subset):
        subsets.append(dataset)
        dataset = dataset.dataset
    if not _indexes_like(dataset, TensorDataset) or not all(isinstance(tensor, Tensor) for tensor in dataset.tensors):
        return otherwise

    def fetch_rows(indices: Any) -> Any:
        if type(indices) is not list:
            return otherwise(indices)
        rows = indices
        for subset in subsets:
            rows = list(map(subset.indices.__getitem__, rows))
        # Bools, slices and the like mean something else one by one than together.
        if set(map(type, rows)) != {int}:
            return otherwise(indices)
        index = eagerly.tensor(rows, device="cpu")
        return [tensor[index] for tensor in dataset.tensors]

    return fetch_rows


class Recipe(NamedTuple):
    """What a loader's batches are made of. A worker gets a copy."""

    dataset: Any
    collate_fn: Callable[[Any], Any]
    is_stream: bool
    is_batched: bool
    batch_size: int | None
    drop_last: bool

    def fetcher(self) -> Callable[[Any], Any]:
        """The function from what the sampler gives to a batch."""
        dataset, collate = self.dataset, self.collate_fn
        if not self.is_batched:
            return lambda index: collate(dataset[index])

        def fetch_samples(indices: Any) -> Any:
            return collate(samples_at(dataset, indices))

        if collate is default_collate and default_collate_fn_map.get(Tensor) is collate_tensor_fn:
            return _row_fetcher(dataset, fetch_samples)
        return fetch_samples

    def samples(self) -> Iterator[Any]:
        """One pass over an IterableDataset, as arguments for `collate_fn`."""
        samples = iter(self.dataset)
        return samples if self.batch_size is None else in_batches(samples, self.batch_size, self.drop_last)
