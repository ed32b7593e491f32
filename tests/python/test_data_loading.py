"""Samplers that draw at random, the quick path for a TensorDataset, and what importing `utils` costs."""

import copy
from collections import Counter

import pytest

import eagerly
from eagerly.utils import data
from eagerly.utils.data._utils.collate import default_collate_fn_map


def seeded(seed=0):
    return eagerly.Generator().manual_seed(seed)


def general_collate(batch):
    return data.default_collate(batch)


ROWS = data.TensorDataset(eagerly.arange(24.0).view(4, 6).t(), eagerly.arange(6), eagerly.ones(6, 0, dtype=bool))


@pytest.mark.parametrize(
    "dataset",
    [ROWS, data.Subset(data.Subset(ROWS, [5, 3, 1, 0, -2]), range(1, 5)), data.Subset(ROWS, eagerly.arange(4))],
)
@pytest.mark.parametrize("indices", [[0], [3, 1, 1, -1], (2, 0), eagerly.tensor([1, 2]), [True, True]])
def test_a_tensor_dataset_gives_the_batches_of_the_general_path(dataset, indices):
    (quick,) = data.DataLoader(dataset, batch_sampler=[indices])
    (general,) = data.DataLoader(dataset, batch_sampler=[indices], collate_fn=general_collate)
    assert type(quick) is type(general)
    for got, expected in zip(quick, general, strict=True):
        assert got.dtype == expected.dtype and got.is_contiguous() and eagerly.equal(got, expected)


def test_a_batch_of_a_tensor_dataset_is_one_op_with_the_right_gradient():
    x = eagerly.zeros(4, requires_grad=True)
    ((batch,),) = data.DataLoader(data.Subset(data.TensorDataset(x), [2, 2, 0]), batch_size=3)
    assert batch.grad_fn.name() == x[eagerly.tensor([0])].grad_fn.name()
    batch.sum().backward()
    assert x.grad.tolist() == [1, 0, 2, 0]


def test_a_batch_is_a_copy_and_an_index_out_of_range_raises():
    x = eagerly.ones(2)
    next(iter(data.DataLoader(data.TensorDataset(x), 2)))[0].zero_()
    assert x.tolist() == [1, 1]
    with pytest.raises(IndexError):
        list(data.DataLoader(data.TensorDataset(x), sampler=[2]))


@pytest.mark.parametrize(
    ("base", "arguments"),
    [(data.TensorDataset, [eagerly.ones(2)]), (data.Subset, [ROWS, [0, 1]]), (data.StackDataset, [range(2)])],
)
def test_a_subclass_keeps_its_own_getitem(base, arguments):
    class Doubling(base):
        def __getitem__(self, index):
            return 2 * index

    assert [batch.tolist() for batch in data.DataLoader(Doubling(*arguments), 2)] == [[0, 2]]


def test_a_rule_added_for_tensors_applies_to_a_tensor_dataset(monkeypatch):
    monkeypatch.setitem(default_collate_fn_map, eagerly.Tensor, lambda batch, collate_fn_map: len(batch))
    assert list(data.DataLoader(ROWS, 4)) == [[4, 4, 4], [2, 2, 2]]


def test_shuffling_follows_the_seed_and_not_the_draws_between_batches():
    def order(between):
        eagerly.manual_seed(5)
        return [(index, between())[0] for index in data.RandomSampler(range(20), num_samples=50)]

    indices = order(int)
    assert indices == order(lambda: eagerly.rand(1))
    assert sorted(indices[:20]) == sorted(indices[20:40]) == list(range(20)) and len(set(indices[40:])) == 10
    assert indices[:20] != indices[20:40]


@pytest.mark.parametrize(
    ("sampler", "shares"),
    [
        (data.RandomSampler(range(3), True, 9000, seeded()), [1 / 3] * 3),
        (data.WeightedRandomSampler([1, 0, 3], 9000, generator=seeded()), [0.25, 0, 0.75]),
    ],
)
def test_draws_with_replacement_have_their_shares(sampler, shares):
    counts = Counter(sampler)
    assert sum(counts.values()) == len(sampler) == 9000
    for index, share in enumerate(shares):
        assert abs(counts[index] - 9000 * share) <= 5 * (9000 * share * (1 - share)) ** 0.5


def test_draws_without_replacement_take_each_index_once():
    assert sorted(data.SubsetRandomSampler([7, 3, 9])) == [3, 7, 9]
    assert sorted(data.WeightedRandomSampler([1, 0, 5, 2], 3, replacement=False)) == [0, 2, 3]


def test_a_practically_endless_sampler_starts_at_once():
    assert next(iter(data.RandomSampler(range(1), replacement=True, num_samples=10**15))) == 0


def test_drawing_from_an_empty_dataset_raises():
    with pytest.raises(ValueError, match="empty"):
        list(data.RandomSampler([], num_samples=2))


def test_a_random_split_is_a_repeatable_partition():
    parts, again = ([list(part) for part in data.random_split(range(30), [20, 10], seeded())] for _ in range(2))
    assert parts == again and parts[0] != list(range(20))
    assert sorted(parts[0] + parts[1]) == list(range(30))


def test_ranks_share_one_permutation_for_each_epoch():
    def shares(epoch):
        samplers = [data.DistributedSampler(range(12), 3, rank) for rank in range(3)]
        for sampler in samplers:
            sampler.set_epoch(epoch)
        return [index for sampler in samplers for index in sampler]

    assert sorted(shares(0)) == sorted(shares(1)) == list(range(12))
    assert shares(0) == shares(0) != shares(1)


def test_pinning_without_a_device_for_it_warns_and_goes_on():
    with pytest.warns(UserWarning, match="pin_memory"):
        assert [batch.item() for batch in data.DataLoader([4], pin_memory=True)] == [4]


def test_a_loader_can_be_copied():
    assert [batch.tolist() for batch in copy.deepcopy(data.DataLoader([1, 2, 3], 2))] == [[1, 2], [3]]


def test_only_workers_load_multiprocessing_and_numpy(run_python):
    loaded = run_python(
        """
        import sys
        eagerly.utils.checkpoint
        assert "eagerly.utils.data" not in sys.modules
        list(eagerly.utils.data.DataLoader([(eagerly.ones(2), 1.5)] * 3, 2, shuffle=True))
        print(*sys.modules)
        """
    )
    assert not {"multiprocessing", "numpy"} & set(loaded.split())
