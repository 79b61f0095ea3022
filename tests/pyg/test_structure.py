"""Batches that bring a pair's common neighbours and scores along; loaders on a mapped Graph."""

import pickle

import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import graphsparse as gs
from graphsparse.pyg import AddLinkScores, LinkLoader, NodeLoader
from tests.distributions import unbiased
from tests.pyg.graphs import awkward_edges, listed, make, mirrored, read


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


def test_the_future_is_not_brought_along():
    data = make("edge_index", awkward_edges())
    data.time = torch.arange(208)
    with pytest.raises(ValueError, match="with time_attr holds the future"):
        LinkLoader(data, [2], None, None, data.time, time_attr="time", scores="jaccard")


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
