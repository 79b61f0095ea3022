"""Splits and shuffles whose memory does not follow the graph."""

import numpy as np
import pytest
import torch

import graphsparse as gs
from graphsparse._evaluation import graph_split
from graphsparse._graph.containers import Bare
from graphsparse._sampling import batching
from graphsparse._sampling.shuffling import Shuffled
from graphsparse.pyg import LinkLoader, NodeLoader, _loader


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def rows_of(graph):
    links = gs.io.read_edges(graph).links
    columns = (x for x in (links.time, links.relation, links.weight) if x is not None)
    return sorted(zip(*links.pairs.tolist(), *(x.tolist() for x in columns), strict=True))


@pytest.mark.parametrize("columns", ["", "weight", "edge_type weight", "time edge_type weight"])
@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_a_split_writes_the_graph_without_its_pairs(kind, columns, tmp_path, monkeypatch):
    monkeypatch.setattr(graph_split, "_READ", 37)
    edges = torch.randint(40, (2, 400), generator=seeded())
    own = {
        "time": torch.arange(400) // 3,
        "edge_type": torch.arange(400) % 3,
        "weight": edges[0] + 1.0,
    }
    graph = gs.Graph.from_edges(edges, 40, kind, **{x: own[x] for x in columns.split()})
    split = gs.split_graph(graph, tmp_path / "train.pt", valid=20, test=30, generator=seeded())
    held, negatives = (
        torch.cat(x, 1) for x in ([split.valid, split.test], [split.valid_neg, split.test_neg])
    )
    assert (split.valid.size(1), split.test_neg.size(1)) == (20, 30)
    assert gs.has_edges(graph, held).all()
    assert not gs.has_edges(graph, negatives).any()
    pairs, rows = [tuple(pair) for pair in held.t().tolist()], rows_of(graph)
    assert len(set(pairs)) == 50
    expected = [row for row in rows if row[:2] not in pairs]
    if "time" in columns:
        firsts = [min(row[2] for row in rows if row[:2] == pair) for pair in pairs]
        assert firsts == sorted(firsts)
        expected = [row for row in expected if row[2] < firsts[0]]
        is_loop = [u == v and kind != "bipartite" for u, v, *_ in rows]
        others = {row[:2] for row, loop in zip(rows, is_loop, strict=True) if not loop} - set(pairs)
        assert others <= {row[:2] for row in rows if row[2] <= firsts[0]}
    assert rows_of(split.train) == rows_of(gs.Graph.load(tmp_path / "train.pt")) == expected


@pytest.mark.parametrize("dtype", [torch.int64, torch.float64])
@pytest.mark.parametrize(("old", "trained"), [(4, [0] * 4), (0, [1] * 7)])
def test_training_ends_before_the_held_out_time_if_it_can(old, trained, dtype, tmp_path):
    path, time = torch.stack([torch.arange(10), torch.arange(1, 11)]), torch.arange(10) >= old
    graph = gs.Graph.from_edges(path, 11, time=time.to(dtype))
    split = gs.split_graph(graph, tmp_path / "g", valid=1, test=2)
    assert [row[2] for row in rows_of(split.train)] == trained
    assert torch.cat([split.valid, split.test], 1).min() >= old


def test_a_split_keeps_names_is_uniform_and_refuses_too_many(tmp_path):
    graph = gs.io.build_graph([(f"n{i}", f"n{i + 1}") for i in range(10)], tmp_path / "whole")
    splits = [
        gs.split_graph(graph, tmp_path / "g", valid=3, test=0, generator=seeded(i))
        for i in range(60)
    ]
    assert list(splits[0].train.names) == list(graph.names)
    counts = torch.cat([x.valid for x in splits], 1).unique(dim=1, return_counts=True)[1]
    assert len(counts) == 10
    assert counts.min() > 6
    with pytest.raises(ValueError, match="exceed the 10 pairs"):
        gs.split_graph(graph, tmp_path / "g", valid=6, test=5)


@pytest.mark.parametrize("size", [1, 2, 5, 4096, 70_001])
def test_a_long_shuffle_is_a_permutation(size):
    batches = list(Shuffled(size, seeded()).batches(100))
    assert all(len(batch) == 100 for batch in batches[:-1])
    order = torch.cat(batches)
    assert torch.equal(order.sort().values, torch.arange(size))
    if size > 1000:
        assert abs(np.corrcoef(order, np.arange(size))[0, 1]) < 0.05
        assert abs(np.corrcoef(order[1:], order[:-1])[0, 1]) < 0.05
        assert not torch.equal(order, torch.cat(list(Shuffled(size, seeded(1)).batches(100))))


def test_iterators_and_loaders_use_it_and_leave_a_mapped_graph_as_it_is(tmp_path, monkeypatch):
    for module in batching, _loader:
        monkeypatch.setattr(module, "MANY", 10)
    monkeypatch.delattr(torch, "randperm")
    gs.Graph.from_edges(torch.randint(50, (2, 99), generator=seeded()), 50).save(tmp_path / "g")
    graph = gs.Graph.load(tmp_path / "g", mmap=True)
    nodes = torch.cat([x.input_id for x in NodeLoader(graph, [2], batch_size=8, shuffle=True)])
    for order in nodes, torch.cat(list(gs.PermIterator("cpu", 50, 8, drop_last=False))):
        assert order.tolist() != sorted(order.tolist()) == list(range(50))
    options = {"neg_sampling_ratio": 1.0, "scores": "jaccard", "shuffle": True}
    assert len(next(iter(LinkLoader(graph, [2], batch_size=8, **options))).edge_label) == 16
    assert isinstance(graph._held, Bare)


def test_the_file_takes_four_bytes_for_each_entry(tmp_path):
    graph = gs.Graph.from_edges(torch.randint(1000, (2, 100_000), generator=seeded()), 1000)
    graph.save(tmp_path / "g")
    assert (tmp_path / "g").stat().st_size < 4.1 * len(graph.adj.values())
