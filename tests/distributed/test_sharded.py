"""A ShardedGraph gives each rank what the whole graph would. As a script, this file is a rank."""

import os
import signal
import sys
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.sampler import NegativeSampling

import graphsparse as gs
from graphsparse.distributed import ShardedGraph, join_ranks
from graphsparse.pyg import LinkLoader, NodeLoader
from tests.processes import torchrun

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
N = 90
ONE_HOP = ["common_neighbors", "jaccard", "adamic_adar", "preferential_attachment"]
KINDS = {
    "plain": ("undirected", False),
    "weighted": ("undirected", True),
    "directed": ("directed", True),
    "bipartite": ("bipartite", False),
}


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def save_graphs(folder):
    """With a hub, isolated nodes and, but for the plain one, self-loops."""
    edges = torch.randint(N - 5, (2, 500), generator=seeded())
    edges[0, :60] = 3
    np.save(folder / "x.npy", torch.randn(N, 3, generator=seeded()).numpy())
    for name, (kind, weighted) in KINDS.items():
        own = edges[:, edges[0] != edges[1]] if name == "plain" else edges
        weight = torch.rand(own.size(1), generator=seeded()) + 0.1 if weighted else None
        size = (N, N + 7) if kind == "bipartite" else N
        gs.Graph.from_edges(own, size, kind, weight=weight).save(folder / name)


def same(ours, theirs):
    if isinstance(ours, Data | gs.Subgraph):
        ours, theirs = (x.to_dict() if isinstance(x, Data) else vars(x) for x in (ours, theirs))
    if isinstance(ours, dict):
        assert ours.keys() - {"num_nodes"} == theirs.keys() - {"num_nodes"}
        ours, theirs = list(ours.values()), [theirs.get(key, ours[key]) for key in ours]
    if isinstance(ours, list | tuple):
        for both in zip(ours, theirs, strict=True):
            same(*both)
    else:
        torch.testing.assert_close(ours, theirs)


def calls(whole, pairs):
    """Each takes a graph and a generator."""
    edges = gs.to_edge_index(whole.adj)[0]
    pairs = torch.cat([pairs, edges[:, pairs[0] * 3]], dim=1)
    hiding, nodes = [{}, {"exclude": pairs[:, ::2]}], pairs[0]
    yield lambda graph, generator: gs.has_edges(adj=graph, pairs=pairs)
    for count in len(nodes), 100 * len(nodes) // 4:
        yield partial(gs.sample_negatives, num_samples=count)
    for pool in (
        {},
        {"among": torch.arange(N // 9, N)},
        {"weights": torch.rand(whole.shape[1], generator=seeded())},
    ):
        yield partial(gs.corrupt_targets, sources=nodes, k=4, **pool)
    if whole.kind == "bipartite":
        return
    for hidden in hiding:
        yield partial(gs.common_neighbors, pairs=pairs, **hidden)
        yield partial(gs.neighbor_overlap, pairs=pairs, max_residual=3, **hidden)
        for alone in False, True:
            yield partial(
                gs.link_scores, pairs=pairs, method=ONE_HOP, leave_one_out=alone, **hidden
            )
    modes = {}, {"replace": True}, {"method": "labor"}, {"induced": True}, {"disjoint": True}
    for hidden, mode, hops in product(hiding, modes, ([4, 2], [0.5, -1], [])):
        yield partial(gs.sample_subgraph, seeds=nodes, num_neighbors=hops, **hidden, **mode)


def loaders(name, pairs):
    links = {"num_neighbors": [3, 2], "edge_label_index": pairs, "batch_size": 4, "shuffle": True}
    yield partial(NodeLoader, num_neighbors=[3, 2], input_nodes=pairs[0], batch_size=4)
    yield partial(LinkLoader, **links, neg_sampling_ratio=2.0)
    yield partial(LinkLoader, **links, neg_sampling=NegativeSampling("triplet", 2))
    yield partial(LinkLoader, num_neighbors=[2], batch_size=300, subgraph_type="induced")
    if name == "plain":
        yield partial(LinkLoader, **links, max_common=2, scores=["jaccard", "adamic_adar"])


def compare(folder, rank):
    """The batches are uneven, and the second rank's is empty."""
    pairs = torch.randint(N, (2, [13, 0, 5][rank]), generator=seeded(rank))
    x = torch.from_numpy(np.load(f"{folder}/x.npy"))
    for name in KINDS:
        whole = gs.Graph.load(f"{folder}/{name}")
        sharded = ShardedGraph.load(f"{folder}/{name}", x=f"{folder}/x.npy")
        same(sharded.x[pairs[1]], x[pairs[1]])
        for call in calls(whole, pairs):
            same(*(call(graph, generator=seeded(rank)) for graph in (sharded, whole)))
        for loader in loaders(name, pairs) if name != "bipartite" else ():
            data = Data(x=sharded.x, adj_t=sharded) if name == "directed" else sharded
            ours = loader(data, generator=seeded(rank))
            found, expected = (
                list(ours),
                list(loader(Data(x=x, adj_t=whole), generator=seeded(rank))),
            )
            assert len(found) == len(ours) >= len(expected)
            same(found[: len(expected)], expected)
            assert all(len(batch.n_id) == 0 for batch in found[len(expected) :])
    return sharded, pairs


def be_a_rank(folder, dies):
    with join_ranks("cpu") as ranks:
        if dies:
            sharded = ShardedGraph.load(f"{folder}/plain")
            if ranks.rank == 1:
                os.kill(os.getpid(), signal.SIGKILL)
            with pytest.raises(RuntimeError):
                gs.sample_negatives(sharded, 5)
            print("noticed")
            return
        sharded, pairs = compare(folder, ranks.rank)
        if ranks.rank == 0:
            with pytest.raises(IndexError, match="pairs"):
                gs.has_edges(sharded, pairs + 1000)
        else:
            assert len(gs.has_edges(sharded, pairs)) == pairs.size(1)

        plain = ShardedGraph.load(f"{folder}/plain")
        shares = ranks.gather((plain.rows, plain.own_edges()))
        if ranks.is_leader:
            rows, edges = zip(*shares, strict=True)
            assert [row for own in rows for row in own] == list(range(N))
            assert max(map(len, rows)) < N / 2
            adj = gs.Graph.load(f"{folder}/plain").adj
            assert 2 * sum(own.size(1) for own in edges) == len(adj.values())
            same(gs.from_edge_index(torch.cat(edges, 1), N, undirected=True), adj)
        with pytest.raises(ValueError, match="do not all have the same"):
            ShardedGraph.load(f"{folder}/{'plain' if ranks.rank else 'directed'}")
        print("agreed")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    save_graphs(folder := tmp_path_factory.mktemp("graphs"))
    return folder


def test_one_process_alone(folder):
    compare(folder, 0)


@pytest.mark.slow
def test_three_ranks_with_uneven_and_empty_batches_and_one_bad_call(folder):
    done = torchrun(__file__, folder, 0, ranks=3)
    assert done.stdout.count(b"agreed") == 3, done.stderr.decode()


@pytest.mark.slow
def test_a_dead_rank_is_an_error_for_the_others(folder):
    done = torchrun("--monitor-interval", 10, __file__, folder, 1)
    assert done.returncode != 0
    assert b"noticed" in done.stdout, done.stderr.decode()


def test_what_needs_the_whole_graph_is_refused(folder):
    sharded, pairs = ShardedGraph.load(folder / "plain"), torch.tensor([[0], [1]])
    for call in (
        lambda: gs.link_scores(sharded, pairs, "l3"),
        lambda: gs.top_k_links(sharded, 3),
        lambda: gs.remove_edges(sharded, pairs),
        lambda: gs.random_walks(sharded, pairs[0], 3),
        lambda: gs.sample_neighbors(sharded, 3),
        lambda: gs.spmm(sharded, torch.ones(N, 1)),
        lambda: gs.to_csr(sharded),
    ):
        with pytest.raises(TypeError, match="each rank"):
            call()
    with pytest.raises(ValueError, match="num_workers"):
        NodeLoader(sharded, [2], num_workers=1)
    with pytest.raises(ValueError, match="a row for each of the 90 nodes"):
        ShardedGraph.load(folder / "plain", x=torch.ones(3, 2))


if __name__ == "__main__":
    be_a_rank(sys.argv[1], int(sys.argv[2]))
