"""What the transforms and loaders share: how a `Data` is read and written."""

from collections import Counter

import numpy as np
import pytest
import torch
import torch_geometric.transforms as T
from scipy.sparse import csr_array
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch, Data

import graphsparse as gs
from graphsparse.pyg import AddLinkScores, LinkLoader, NodeLoader, SampleNeighbors, SplitLinks
from tests.containers import entries, from_dense, layout_of, to_dense
from tests.pyg.graphs import awkward_edges, listed, make, positions, read

SELECTORS = {
    "sample": lambda data: SampleNeighbors(2)(data),
    "split": lambda data: SplitLinks()(data)[2],
    "load": lambda data: next(iter(LinkLoader(data, [2, 2], batch_size=4))),
    "nodes": lambda data: next(iter(NodeLoader(data, [2, 2], batch_size=3))),
}
READERS = {
    **SELECTORS,
    "reweight": lambda data: SampleNeighbors(2, reweight=True).forward(data),
    "score": lambda data: AddLinkScores("jaccard", key="edge").forward(data),
}
each_selector = pytest.mark.parametrize("run", SELECTORS.values(), ids=SELECTORS)
each_reader = pytest.mark.parametrize("run", READERS.values(), ids=READERS)


def test_enclosing_subgraphs_become_the_batch_that_pyg_would_collate():
    dense, x = torch.rand(20, 20) * (torch.rand(20, 20) < 0.15), torch.randn(20, 3)
    pairs, y = torch.arange(10).view(2, 5), torch.rand(5)
    batch, graphs = gs.pyg.to_batch(gs.enclosing_subgraphs(dense.to_sparse(), pairs, 1), x, y), []
    for i, pair in enumerate(pairs.t()):
        alone = gs.enclosing_subgraphs(dense.to_sparse(), pair[:, None], 1)
        block, ids = dense[alone.n_id][:, alone.n_id], alone.n_id
        block[0, 1] = block[1, 0] = 0
        edges = {"edge_index": block.nonzero().t(), "edge_weight": block[block > 0]}
        graphs.append(Data(x[ids], y=y[[i]], z=alone.labels, n_id=ids, num_nodes=len(ids), **edges))
    for found, expected in zip(
        [batch, *batch.to_data_list()], [Batch.from_data_list(graphs), *graphs], strict=True
    ):
        torch.testing.assert_close(found.to_dict(), expected.to_dict())


@each_reader
def test_the_input_is_left_alone(run, form):
    data = make(form, awkward_edges())
    attributes = data.to_dict()
    before = [tensor.clone() for tensor in (*read(data), data.x, data.edge_attr)]
    run(data)
    assert data.to_dict().keys() == attributes.keys()
    assert all(data[key] is value for key, value in attributes.items())
    assert all(map(torch.equal, before, (*read(data), data.x, data.edge_attr)))


@each_selector
def test_the_graph_keeps_its_form_and_alignment(run, form):
    out = run(make(form, awkward_edges()))
    assert positions(out)
    if form == "edge_index":
        assert "adj_t" not in out
    else:
        assert "edge_index" not in out
        assert layout_of(out.adj_t) == form
    if form == "coo":
        edges = listed(read(out)[0])
        assert out.adj_t.is_coalesced() == (len(set(edges)) == len(edges))


@each_reader
@pytest.mark.parametrize("sparse_layout", [None, torch.sparse_csr, torch.sparse_coo])
def test_edge_index_and_adj_t_stay_the_same_graph(run, sparse_layout):
    both = T.ToSparseTensor(remove_edge_index=False, layout=sparse_layout)
    out = run(both(make("edge_index", awkward_edges())))
    positions(out, weighted=False)
    expected = torch.zeros(out.num_nodes, out.num_nodes)
    expected.index_put_(tuple(out.edge_index.flip(0)), out.edge_weight, accumulate=True)
    torch.testing.assert_close(to_dense(out.adj_t), expected)


@each_selector
def test_attributes_of_every_kind(run):
    data = make("edge_index", awkward_edges())
    ids = range(data.num_edges)
    data.names, data.kind = [f"e{i}" for i in ids], np.array([f"k{i}" for i in ids])
    data.stamp, data.path_index = np.arange(len(ids)), torch.tensor([ids] * 3)
    data.title, data.y, data["num_edges"] = "graph", torch.tensor([7]), len(ids)
    out = run(data)
    kept = positions(out)
    assert out.names == [f"e{i}" for i in kept]
    assert out.kind.tolist() == [f"k{i}" for i in kept]
    assert out.stamp.tolist() == kept
    assert out.path_index.tolist() == [kept] * 3
    assert (out.title, out.y.tolist(), out.num_edges) == ("graph", [7], len(kept))


@each_selector
def test_as_many_edges_as_nodes(run):
    data = make("edge_index", torch.stack([torch.arange(30), torch.arange(30) % 4]))
    data.y = torch.arange(30)
    out = run(data)
    assert 0 < len(positions(out)) < 30
    assert torch.equal(out.y, out.n_id if "n_id" in out else data.y)


@pytest.mark.parametrize("key", ["rating", "target_edge"])
def test_as_many_labelled_pairs_as_edges(form, key):
    data = make(form, awkward_edges())
    count = len(data.edge_attr)
    labelled = {f"{key}_index": torch.randint(30, (2, count)), key: torch.rand(count)}
    labelled[f"{key}_score"] = torch.rand(count, 2)
    out = SampleNeighbors(1)(data.update(labelled))
    assert len(positions(out)) < count
    assert all(out[name] is value for name, value in labelled.items())


def test_a_second_edge_index_follows_the_edges_unless_it_is_scored():
    data = make("edge_index", awkward_edges())
    data.original_edge_index = data.neg_edge_index = data.edge_index + 0
    data.neg_edge_score = torch.rand(data.num_edges)
    out = SampleNeighbors(1)(data)
    assert torch.equal(out.original_edge_index, out.edge_index)
    assert out.neg_edge_index is data.neg_edge_index
    assert out.neg_edge_score is data.neg_edge_score


def test_sparse_features(layout):
    data = make("edge_index", awkward_edges())
    dense = data.x.relu()
    data.x, data.num_nodes = from_dense(layout, dense), 30
    batch = SELECTORS["load"](data)
    assert torch.equal(to_dense(batch.x), dense[batch.n_id])


@each_selector
def test_gradients_reach_the_weights(run, form):
    data = make(form, awkward_edges())
    weights = read(data)[1].clone().requires_grad_()
    if form == "edge_index":
        data.edge_weight = weights
    else:
        edges, weights = gs.to_edge_index(data.adj_t)
        adj_t = gs.from_edge_index(edges, 30, edge_weight=weights.requires_grad_())
        convert = {"csr": gs.to_csr, "coo": gs.to_coo, "SparseTensor": gs.to_sparse_tensor}[form]
        data = Data(x=data.x, adj_t=convert(adj_t))
    kept = read(run(data))[1]
    kept.sum().backward()
    assert 0 < len(kept) == weights.grad.sum() < len(weights)
    assert weights[weights.grad > 0].sum() == kept.sum()


def test_a_sparse_tensor_without_values_stays_so():
    pytest.importorskip("torch_sparse")
    data = T.ToSparseTensor()(Data(edge_index=awkward_edges(), num_nodes=30))
    assert all(not run(data).adj_t.has_value() for run in SELECTORS.values())
    assert entries(READERS["reweight"](data).adj_t)[2].max() > 1


@each_selector
@pytest.mark.parametrize(
    "convert", [torch.Tensor.int, lambda e: EdgeIndex(e, sparse_size=(30, 30))]
)
def test_other_kinds_of_edge_index(run, convert):
    data = make("edge_index", awkward_edges())
    data.edge_index = convert(data.edge_index)
    out = run(data)
    edges = out.n_id[out.edge_index] if "n_id" in out else out.edge_index
    assert edges.tolist() == out.edge_attr[:, :2].t().tolist()


@pytest.mark.filterwarnings("ignore:Unable to accurately infer")
def test_no_node_vanishes_with_its_edges():
    assert SampleNeighbors(0)(Data(edge_index=torch.tensor([[0], [9]]))).num_nodes == 10


@each_reader
def test_inference_mode(run, form):
    with torch.inference_mode():
        assert positions(run(make(form, awkward_edges())), weighted=False)


def batch_of_graphs(form):
    graphs = [make(form, awkward_edges(n, 60), n) for n in (12, 30, 20)]
    return graphs, Batch.from_data_list(graphs)


@pytest.mark.parametrize("reweight", [False, True])
@pytest.mark.parametrize("form", ["edge_index", "SparseTensor"], indirect=True)
def test_a_sampled_batch_comes_apart_into_its_graphs(form, reweight):
    graphs, batch = batch_of_graphs(form)
    if form == "edge_index":
        batch = Batch.from_data_list(graphs, exclude_keys=["edge_weight"])
    out = SampleNeighbors(2, reweight=reweight)(batch)
    for thin, whole in zip(out.to_data_list(), graphs, strict=True):
        assert positions(thin, weighted=False)
        degrees = [Counter(v for _, v in set(listed(read(g)[0]))) for g in (thin, whole)]
        assert degrees[0] == {v: min(2, count) for v, count in degrees[1].items()}
        assert not reweight or len(read(thin)[1]) == len(thin.edge_attr)
    assert [len(g.edge_attr) for g in batch.to_data_list()] == [len(g.edge_attr) for g in graphs]


def test_a_scored_batch_comes_apart_and_a_split_one_joins_no_graphs():
    graphs, batch = batch_of_graphs("edge_index")
    score = AddLinkScores("jaccard", key="edge")
    for together, alone in zip(score(batch).to_data_list(), map(score, graphs), strict=True):
        assert torch.equal(together.edge_score, alone.edge_score)
    with pytest.raises(ValueError, match="a Batch of 3 graphs, which negatives would join"):
        SplitLinks()(batch)
    assert all(map(positions, SplitLinks(neg_sampling_ratio=0)(batch)[0].to_data_list()))


EDGES = torch.tensor([[0, 0, 1], [1, 1, 2]])


@each_reader
@pytest.mark.parametrize(
    ("attributes", "error", "message"),
    [
        ({"edge_index": EDGES.t()}, ValueError, r"data.edge_index must have shape \[2, B\]"),
        ({"edge_index": EDGES.float()}, TypeError, "data.edge_index must be an integer"),
        ({"edge_index": EDGES + 2}, IndexError, r"edge_index\[1, 2\] is 4, but data has 4 nodes"),
        ({"edge_index": EDGES, "edge_attr": torch.ones(4)}, ValueError, "the 3 edges, got 4$"),
        ({"edge_index": EDGES, "edge_attr": csr_array((3, 2))}, TypeError, "got csr_array"),
        ({"edge_index": EDGES, "adj": torch.eye(4)}, ValueError, "data.adj is not supported"),
        ({"edge_index": EDGES, "adj_t": torch.eye(4).to_sparse()}, ValueError, "different edges"),
        ({"adj_t": torch.ones(4, 5).to_sparse()}, ValueError, "must be 4 x 4, .* got 4 x 5"),
        ({"adj_t": torch.eye(4)}, TypeError, "data.adj_t must be a SparseTensor"),
    ],
)
def test_bad_data(run, attributes, error, message):
    with pytest.raises(error, match=message):
        run(Data(num_nodes=4, **attributes))


def test_data_without_edges_can_be_loaded_but_not_transformed():
    data = Data(x=torch.randn(4, 2))
    batch = LinkLoader(data, [2], EDGES, neg_sampling="binary")([0, 2])
    assert torch.equal(batch.x[batch.edge_label_index[:, :2]], data.x[EDGES[:, ::2]])
    assert NodeLoader(data, [2])([3]).n_id.tolist() == [3]
    with pytest.raises(ValueError, match="must have edge_index or adj_t"):
        SplitLinks()(data)


@each_reader
def test_attributes_that_to_sparse_tensor_left_unaligned(run):
    data = T.ToSparseTensor(layout=torch.sparse_csr)(make("edge_index", EDGES))
    with pytest.raises(ValueError, match="each of the 2 edges, got 3; ToSparseTensor merges"):
        run(data)


@each_reader
def test_not_data(run):
    with pytest.raises(TypeError, match="must be a torch_geometric Data, got Tensor"):
        run(EDGES)
