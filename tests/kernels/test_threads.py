"""Calls large enough to be shared out: any thread count, several callers, forked workers."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.utils.data import DataLoader

import graphsparse as gs
from tests.graphs import random_pairs


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def skewed_edges():
    return (torch.rand(2, 100_000) ** 3 * 5000).long()


def flat(result):
    if isinstance(result, gs.Subgraph):
        return [*flat(result.adj), result.n_id, result.e_id]
    if isinstance(result, tuple):
        return [array for part in result for array in flat(part)]
    return [result] if result.layout == torch.strided else list(gs.to_edge_index(result))


def everything(adj, pairs):
    seeded = {"generator": torch.Generator().manual_seed(1)}
    x = torch.rand(5000, 70, **seeded).requires_grad_()
    product = gs.spmm(adj, x)
    results = (
        gs.common_neighbors(adj, pairs),
        gs.neighbor_overlap(adj, pairs, exclude=pairs, max_common=9, max_residual=4, **seeded),
        gs.common_neighbors(gs.remove_edges(adj, pairs), pairs),
        gs.sample_neighbors(adj, 8, reweight=True, **seeded),
        gs.sample_neighbors(adj, 8, weighted=True, reweight=True, **seeded),
        gs.sample_neighbors(adj, 8, weighted=True, replace=True, **seeded),
        gs.sample_subgraph(adj, pairs[0], [9, 9], exclude=pairs, **seeded),
        gs.link_scores(adj, pairs, ["jaccard", "adamic_adar"]),
        gs.top_k_links(adj, 5),
        gs.sample_negatives(adj, 10_000, **seeded),
        product,
        *torch.autograd.grad(product, x, x),
    )
    return flat(results)


def test_results_do_not_depend_on_threads_or_other_callers(threads):
    edges = skewed_edges()
    threads(1)
    expected = everything(gs.from_edge_index(edges, 5000, undirected=True), edges[:, :4000])
    threads(5)
    adj = gs.from_edge_index(edges, 5000, undirected=True)
    with ThreadPoolExecutor(3) as callers:
        for results in callers.map(everything, [adj] * 3, [edges[:, :4000]] * 3):
            assert [torch.equal(*x) for x in zip(results, expected, strict=True)] == [True] * len(
                expected
            )


@pytest.mark.parametrize("count", [1, 3])
def test_more_common_neighbours_than_a_thread_can_stash(threads, count):
    threads(count)
    dense = torch.rand(50, 400) < 0.7
    # So many columns that no row gets a bit set.
    adj, pairs = gs.from_edge_index(dense.nonzero().t(), (50, 10**5)), random_pairs(20_000, 50)
    result = gs.neighbor_overlap(adj, pairs)
    a, b = dense[pairs]
    for part, expected in zip(result, (a & b, a & ~b, b & ~a), strict=True):
        assert torch.equal(gs.to_edge_index(part)[0], expected.nonzero().t())


class Samples(torch.utils.data.Dataset):
    def __init__(self):
        self.edges = skewed_edges()

    def __len__(self):
        return 2

    def __getitem__(self, _):
        adj = gs.from_edge_index(self.edges, 5000)
        torch.set_num_threads(2)  # so that the worker uses its thread pool too
        sample = gs.sample_neighbors(adj, 16)
        torch.set_num_threads(1)
        return sample.col_indices()


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.slow
def test_workers_run_after_the_parent_and_draw_differently(threads, start):
    data = Samples()
    in_parent = data[0]
    options = {"num_workers": 2, "multiprocessing_context": start, "timeout": 300}
    first, second = DataLoader(data, batch_size=None, **options)
    assert first.shape == second.shape == in_parent.shape
    assert not torch.equal(first, second)
