"""Batches that bring a pair's common neighbours and scores along; loaders on a mapped Graph."""

import pickle

import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import graphsparse as gs
from graphsparse.pyg import AddLinkScores, LinkLoader, NodeLoader
from graphsparse.scorers import Path
from tests.distributions import unbiased
from tests.pyg.graphs import awkward_edges, listed, make, mirrored, read
from tests.pyg.typed import KNOWS, RATED, RATES, shop


def on_all_nodes(batch, num_nodes):
    common = batch.common_neighbors
    torch.sparse_csr_tensor(
        common.crow_indices(),
        common.col_indices(),
        common.values(),
        common.shape,
        check_invariants=True,
    )
    return torch.zeros(len(common), num_nodes).index_add_(1, batch.n_id, common.to_dense())


@pytest.mark.parametrize("undirected", [True, False])
@pytest.mark.parametrize("disjoint", [False, True])
def test_common_neighbours_and_scores_are_those_of_the_whole_graph(form, undirected, disjoint):
    data, methods = make(form, awkward_edges()), ["jaccard", "l3"]
    options = {"is_undirected": undirected, "disjoint": disjoint, "neg_sampling": "binary"}
    batch = LinkLoader(data, [1], max_common=-1, scores=methods, **options)(range(100))
    data.edge_label_index = pairs = batch.n_id[batch.edge_label_index]
    senders = torch.zeros(30, 30).index_put_(tuple(read(data)[0].flip(0)), torch.tensor(1.0))
    senders = (senders.maximum(senders.T) if undirected else senders).fill_diagonal_(0)
    assert torch.equal(on_all_nodes(batch, 30), senders[pairs].prod(dim=0))
    expected = AddLinkScores(methods, is_undirected=undirected)(data).edge_label_score
    torch.testing.assert_close(batch.edge_label_score, expected)


def test_capped_common_neighbours_are_unbiased():
    edges = torch.cartesian_prod(torch.arange(2), torch.arange(2, 12)).t()
    pairs = torch.tensor([[0], [1]]).repeat(1, 2000)
    batch = LinkLoader(Data(edge_index=edges, num_nodes=12), [1], pairs, max_common=4)(range(2000))
    common = on_all_nodes(batch, 12)
    assert set((common > 0).sum(dim=1).tolist()) == {4}
    assert unbiased(common, [0, 0] + [1] * 10)


def test_common_neighbours_are_encoded_as_deeply_as_the_pairs():
    data, model = make("edge_index", awkward_edges(80, 300), 80), GraphSAGE(4, 4, 2)
    batch = LinkLoader(data, [-1, -1], max_common=-1)(range(10))
    hidden = mirrored(data.edge_index[:, :10])
    visible = data.edge_index[:, [edge not in hidden for edge in listed(data.edge_index)]]
    pooled = gs.spmm(batch.common_neighbors, model(batch.x, batch.edge_index))
    assert pooled.any()
    torch.testing.assert_close(pooled, on_all_nodes(batch, 80) @ model(data.x, visible))


def dense_of(edges, kept=slice(None), weights=None, shape=(30, 30)):
    values = torch.ones(edges.size(1)) if weights is None else weights
    dense = torch.zeros(shape).index_put_(tuple(edges[:, kept]), values[kept], accumulate=True)
    return dense.sign() if weights is None else dense


WALKS = gs.scorers.Walk(0, 0, 0, 0)


@pytest.mark.parametrize("shift", [-1, 0, 5])
@pytest.mark.parametrize("negatives", ["binary", ("triplet", 2)])
def test_timed_pairs_bring_only_their_past(shift, negatives):
    data = make("edge_index", awkward_edges())
    data.time = torch.randint(40, (208,))
    options = {"max_common": -1, "scores": [WALKS, "preferential_attachment"], "time_attr": "time"}
    batch = LinkLoader(data, [1], None, None, data.time + shift, neg_sampling=negatives, **options)(
        range(40)
    )
    if negatives != "binary":
        targets = torch.cat([batch.dst_pos_index, batch.dst_neg_index.t().flatten()])
        batch.edge_label_index = torch.stack([batch.src_index.repeat(3), targets])
    common = on_all_nodes(batch, 30)
    assert common.any()
    assert len(common) == len(batch.edge_label_score) == batch.edge_label_index.size(1)
    for i, (u, v) in enumerate(listed(batch.n_id[batch.edge_label_index])):
        past = dense_of(data.edge_index, data.time < data.time[i % 40])
        past = past.maximum(past.T).fill_diagonal_(0)
        assert torch.equal(common[i], past[u] * past[v])
        expected = past.matrix_power(3)[u, v], past[u].sum() * past[v].sum()
        assert batch.edge_label_score[i].tolist() == list(expected)
    rows, nodes = batch.common_neighbors.to_sparse_coo().indices()
    assert torch.equal(batch.batch[nodes], rows % 40)


def test_pairs_among_timed_nodes_bring_the_nodes_of_their_time_and_not_their_edge():
    data = make("edge_index", awkward_edges())
    data.born, times = torch.randint(10, (30,)), torch.randint(5, 10, (208,))
    batch = LinkLoader(data, [1], None, None, times, time_attr="born", scores=WALKS)(range(40))
    for i, (u, v) in enumerate(listed(data.edge_index[:, :40])):
        past = dense_of(data.edge_index, (data.born[data.edge_index] <= times[i]).all(dim=0))
        past = past.maximum(past.T).fill_diagonal_(0)
        past[u, v] = past[v, u] = 0
        assert batch.edge_label_score[i] == past.matrix_power(3)[u, v]


@pytest.mark.parametrize("declared", [False, True])
def test_scores_use_the_weights(declared):
    dense = (torch.randint(4, (30, 30)) * (torch.rand(30, 30) < 0.3)).triu(1).float()
    dense, pairs = dense + dense.T, torch.randint(30, (2, 40))
    data, options = gs.Graph(dense.to_sparse_csr(), weighted=True), {}
    if not declared:
        edges, options = torch.ones(30, 30).nonzero().t(), {"weight_attr": "w"}
        data = Data(edge_index=edges, w=dense.flatten(), num_nodes=30)
    batch = LinkLoader(data, [2], pairs, scores=["common_neighbors", WALKS], **options)(range(40))
    for scores, (u, v) in zip(batch.edge_label_score.tolist(), listed(pairs), strict=True):
        rest = dense.clone()
        rest[u, v] = rest[v, u] = 0
        assert scores == [rest.matrix_power(k)[u, v] for k in (2, 3)]


@pytest.mark.parametrize("undirected", [True, False])
@pytest.mark.parametrize("symmetric", [True, False])
def test_paths_leave_out_just_their_own_link(undirected, symmetric):
    edges = awkward_edges(12, 60)
    relations = torch.randint(2, (edges.size(1),))
    if symmetric:
        edges, relations = torch.cat([edges, edges.flip(0)], dim=1), relations.repeat(2)
    data = Data(edge_index=edges, edge_type=relations, num_nodes=12)
    paths, options = [Path(0, ~0, 1), Path(1), Path(~0)], {"is_undirected": undirected}
    batch = LinkLoader(data, [1], max_common=-1, via=(0, ~1), scores=paths, **options)(range(90))
    for i, (u, v) in enumerate(listed(edges[:, :90])):
        a, b = (dense_of(edges, relations == r, shape=(12, 12)).fill_diagonal_(0) for r in (0, 1))
        (a, b)[relations[i]][u, v] = 0
        if undirected:
            (a, b)[relations[i]][v, u] = 0
        assert batch.edge_label_score[i].tolist() == [(a @ a.T @ b)[u, v], b[u, v], a[v, u]]
        assert torch.equal(on_all_nodes(batch, 12)[i], a[u] * b[v])
    added = AddLinkScores(paths, key="edge", **options)(data).edge_score
    assert torch.equal(added[:90], batch.edge_label_score)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("disjoint", [True, False])
@pytest.mark.parametrize("via", [None, (KNOWS, RATES)])
def test_paths_and_common_neighbours_across_types(symmetric, disjoint, via):
    data = shop()
    if symmetric:
        data[KNOWS].edge_index = torch.cat(
            [data[KNOWS].edge_index[:, :20], data[KNOWS].edge_index[:, :20].flip(0)], 1
        )
    rates, knows, rated = (data.edge_types.index(key) for key in (RATES, KNOWS, RATED))
    paths = [Path(rates, rated, rates), Path(~knows, rates), Path(~rated)]
    options = {"max_common": -1, "via": via, "scores": paths, "disjoint": disjoint}
    batch = LinkLoader(data, [1], RATES, neg_sampling="binary", **options)(range(30))
    nodes = torch.cat([batch["user"].n_id, batch["item"].n_id + 20, batch["tag"].n_id + 34])
    common = torch.zeros(60, 39).index_add_(1, nodes, batch[RATES].common_neighbors.to_dense())
    friends = dense_of(data[KNOWS].edge_index, shape=(20, 20)).fill_diagonal_(0)
    for i, (u, v) in enumerate(listed(batch[RATES].edge_label_index)):
        u, v, a = (
            batch["user"].n_id[u],
            batch["item"].n_id[v],
            dense_of(data[RATES].edge_index, shape=(20, 14)),
        )
        a[u, v] = 0
        expected = [(a @ a.T @ a)[u, v], (friends.T @ a)[u, v], 0]
        assert batch[RATES].edge_label_score[i].tolist() == expected
        near = friends[u] if via else friends.maximum(friends.T)[u]
        assert common[i].tolist() == (near * a[:, v]).tolist() + [0] * 19


def test_a_batch_can_be_copied():
    batch = LinkLoader(make("edge_index", awkward_edges()), [2], max_common=2)(range(50))
    for twin in batch.clone(), pickle.loads(pickle.dumps(batch)):
        assert torch.equal(on_all_nodes(twin, 30), on_all_nodes(batch, 30))


@pytest.fixture
def mapped(tmp_path):
    adj = gs.from_edge_index(torch.randint(2000, (2, 30_000)), 2000, undirected=True)
    gs.Graph(adj).save(tmp_path / "graph.pt")
    return gs.Graph.load(tmp_path / "graph.pt", mmap=True), adj


def described(batch):
    tensors = batch.n_id, batch.e_id, batch.edge_label_index, batch.edge_label_score
    return [x.tolist() for x in (*tensors, read(batch)[0], batch.common_neighbors.col_indices())]


STRUCTURE = {"neg_sampling": "binary", "max_common": 2, "scores": "jaccard"}


def test_a_mapped_graph_gives_the_batches_of_its_matrix(mapped):
    batches, x = [], torch.randn(2000, 2)
    for data in mapped[0], Data(x=x, adj_t=mapped[0]), Data(x=x, adj_t=mapped[1]):
        torch.manual_seed(1)
        batches.append(described(LinkLoader(data, [3, 3], **STRUCTURE)([5, 40_000, 77])))
    assert batches[0] == batches[1] == batches[2]


@pytest.mark.slow
def test_a_worker_is_sent_the_path_and_none_of_the_edges(mapped):
    def run(context):
        options = {"num_workers": 1, "multiprocessing_context": context, "sampler": range(6)}
        generator = torch.Generator().manual_seed(1)
        loader = LinkLoader(
            mapped[0], [3], batch_size=3, generator=generator, **options, **STRUCTURE
        )
        assert len(pickle.dumps(loader.collate_fn)) < 20_000  # the columns alone take 240,000
        return [described(batch) for batch in loader]

    assert run("spawn") == run("fork")


def test_only_an_undirected_graph_stands_for_data(mapped):
    assert NodeLoader(mapped[0], [2])([7]).n_id[0] == 7
    with pytest.raises(ValueError, match=r"store it as data\.adj_t"):
        NodeLoader(gs.Graph(mapped[1], "directed"), [2])
