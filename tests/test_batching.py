import itertools
from collections import Counter

import pytest
import torch
from scipy.stats import chisquare

from graphsparse import PermIterator


def one_pass(size, bs, training=True, seed=0, **options):
    generator = torch.Generator().manual_seed(seed)
    iterator = PermIterator("cpu", size, bs, training, generator=generator, **options)
    batches = [batch.tolist() for batch in iterator]
    assert len(batches) == len(iterator)
    return batches


@pytest.mark.parametrize(
    ("size", "training", "drop_last", "lengths"),
    [
        (8, False, None, [4, 4]),
        (9, False, None, [4, 4, 1]),
        (9, False, True, [4, 4]),
        (0, False, None, []),
        (8, True, None, [4, 4]),
        (9, True, None, [4, 4]),
        (9, True, False, [4, 4, 1]),
        (3, True, None, [3]),
        (3, True, True, [3]),
        (0, True, None, []),
    ],
)
def test_batch_lengths(size, training, drop_last, lengths):
    batches = one_pass(size, 4, training, drop_last=drop_last)
    assert [len(batch) for batch in batches] == lengths
    items = [*itertools.chain(*batches)]
    assert len(set(items) & set(range(size))) == len(items)
    assert training or items == list(range(len(items)))


def test_every_pass_draws_a_uniform_permutation():
    iterator = PermIterator("cpu", 3, 3)
    orders = Counter(tuple(next(iter(iterator)).tolist()) for _ in range(1200))
    assert len(orders) == 6
    assert chisquare(list(orders.values())).pvalue > 1e-3


@pytest.mark.parametrize("training", [True, False])
def test_passes_share_neither_cursor_nor_memory(training):
    iterator = PermIterator("cpu", 12, 4, training)
    for batch in iterator:
        batch.zero_()
    for batches in zip(*zip(iterator, iterator, strict=True), strict=True):
        assert sorted(torch.cat(batches).tolist()) == list(range(12))


def test_seeds_decide_the_order():
    assert one_pass(50, 10, seed=1) == one_pass(50, 10, seed=1) != one_pass(50, 10, seed=2)
    iterator = PermIterator("cpu", 50, 50)
    torch.manual_seed(3)
    first = iter(iterator)
    torch.manual_seed(3)
    assert torch.equal(next(iter(iterator)), next(first))


@pytest.mark.parametrize("training", [True, False])
def test_batches_are_int64_on_the_device(training):
    (batch,) = PermIterator("meta", 4, 4, training, generator=torch.Generator())
    assert (batch.device.type, batch.dtype) == ("meta", torch.int64)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("drop_last", [True, False])
def test_ranks_partition_each_global_batch(training, drop_last):
    for size, bs, world_size in itertools.product(range(12), [1, 3, 4, 7], [2, 3, 4]):
        if training and bs < world_size:
            continue
        whole = one_pass(size, bs, training, drop_last=drop_last)
        ranks = [
            one_pass(size, bs, training, drop_last=drop_last, rank=rank, world_size=world_size)
            for rank in range(world_size)
        ]
        steps = list(itertools.zip_longest(*ranks, fillvalue=[]))
        assert [[*itertools.chain(*slices)] for slices in steps] == whole
        assert all(max(map(len, slices)) - min(map(len, slices)) <= 1 for slices in steps)
        if training:
            assert {len(batches) for batches in ranks} == {len(whole)}
        else:
            assert all(itertools.chain(*ranks))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"size": -1}, ValueError, "size must be at least 0, got -1"),
        ({"bs": 0}, ValueError, "bs must be at least 1, got 0"),
        ({"bs": 2.5}, TypeError, "bs must be an integer, got 2.5"),
        ({"rank": -1}, ValueError, "rank must be at least 0"),
        ({"rank": 1}, ValueError, r"rank must be less than world_size \(1\), got 1"),
        ({"world_size": 0}, ValueError, "world_size must be at least 1"),
        ({"world_size": 2}, ValueError, "needs a generator"),
        ({"world_size": 5, "generator": torch.Generator()}, ValueError, "bs is the global batch"),
        ({"generator": 7}, TypeError, "generator must be a torch.Generator, got int"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        PermIterator(**{"device": "cpu", "size": 8, "bs": 4, **options})
