import copy
import gc
import pickle
import weakref

import pytest
import torch

import graphsparse as gs
from graphsparse._graph.view import view
from tests.containers import build, entries, require_torch_sparse, row_lists
from tests.graphs import adjacency

BOTH = torch.tensor([[0], [1]])


def csr(rowptr, col, shape=(2, 3), values=None):
    rowptr, col = torch.tensor(rowptr), torch.tensor(col)
    values = torch.ones(len(col) if values is None else values)
    return torch.sparse_csr_tensor(rowptr, col, values, shape, check_invariants=False)


@pytest.mark.parametrize(
    ("rowptr", "col", "error", "message"),
    [
        ([0, 1, 2], [0, 3], IndexError, "column of adj's entry 1 is 3, but adj has 3 columns"),
        ([0, 1, 2], [-1, 0], IndexError, "entry 0 is -1, but ids cannot be negative"),
        ([0, 1, 2], [0, 2**32], IndexError, "is 4294967296"),
        ([0, 1, 9], [0, 1], ValueError, "from 0 to its 2 entries, got 0 to 9"),
        ([1, 1, 2], [0, 1], ValueError, "got 1 to 2"),
        ([0, 10**12, 2], [0, 1], ValueError, "must not decrease"),
        ([0, -5, 2], [0, 1], ValueError, "got 0 then -5 at row 0"),
        ([0, 2], [0, 1], ValueError, "3 row pointers"),
    ],
)
def test_malformed_csr(rowptr, col, error, message):
    with pytest.raises(error, match=message):
        gs.common_neighbors(csr(rowptr, col), BOTH)


@pytest.mark.parametrize(("row", "col"), [(2, 0), (-1, 0), (10**12, 0), (0, 3)])
@pytest.mark.parametrize("kind", ["coo", "SparseTensor"])
def test_ids_out_of_range(kind, row, col):
    ids = torch.tensor([[0, row], [0, col]])
    if kind == "coo":
        adj = torch.sparse_coo_tensor(ids, torch.ones(2), (2, 3), check_invariants=False)
    else:
        options = {"sparse_sizes": (2, 3), "is_sorted": True, "trust_data": True}
        adj = require_torch_sparse().SparseTensor(row=ids[0], col=ids[1], **options)
    with pytest.raises(IndexError, match="of adj's entry 1 is"):
        gs.common_neighbors(adj, BOTH)


def test_too_few_values():
    with pytest.raises(ValueError, match=r"has 2 entries, but values of shape \[1\]"):
        gs.sample_neighbors(csr([0, 1, 2], [0, 1], values=1), 1)


@pytest.mark.parametrize(
    ("adj", "error", "message"),
    [
        (BOTH, TypeError, "use from_edge_index"),
        (torch.eye(2).to_sparse_csc(), TypeError, "to_csr converts CSC"),
        (None, TypeError, "got NoneType"),
        (torch.ones(2, 2, 2).to_sparse(), ValueError, "2 sparse dimensions"),
        (torch.ones(2, 2).to_sparse(1), ValueError, "2 sparse dimensions"),
        (torch.ones(2, 2, 2).to_sparse_csr(), ValueError, "2 sparse dimensions"),
        (build("coo", [0], [0], (2**31, 2)), ValueError, r"under 2\*\*31 rows"),
    ],
    ids=range(7),
)
def test_not_an_adjacency(adj, error, message):
    with pytest.raises(error, match=message):
        gs.common_neighbors(adj, BOTH)


def test_torchs_own_unsorted_product():
    a = (torch.rand(30, 30) < 0.15).float()
    product = a.to_sparse_csr() @ a.to_sparse_csr()
    assert torch.equal(gs.intersection(product, product).to_dense(), (a @ a > 0).float())


def test_a_graph_is_checked_once_and_our_results_never(layout, monkeypatch):
    adj = adjacency(layout, [{1}, {0, 1}])
    pattern = view(adj).pattern
    monkeypatch.setattr("graphsparse._graph.view._check", None)
    assert view(adj).pattern is pattern
    assert gs.has_edges(gs.remove_edges(adj, BOTH), BOTH).tolist() == [False]


@pytest.mark.parametrize("inherited", [False, True])
def test_an_edit_in_place_is_noticed(layout, inherited):
    adj = adjacency(layout, [{0}, {1}], 3)
    adj = gs.remove_edges(adj, BOTH, undirected=False) if inherited else adj
    assert row_lists(gs.common_neighbors(adj, BOTH)) == [[]]
    entries(adj)[1].fill_(2)
    assert row_lists(gs.common_neighbors(adj, BOTH)) == [[2]]
    entries(adj)[1].fill_(7)
    with pytest.raises(IndexError):
        gs.common_neighbors(adj, BOTH)


def test_new_values_are_always_read(layout):
    adj = build(layout, [0, 0], [1, 0], (1, 2), torch.ones(2))
    gs.sample_neighbors(adj, 2)
    entries(adj)[2].numpy()[:] = 5
    assert entries(gs.sample_neighbors(adj, 2))[2].tolist() == [5, 5]


def test_an_edit_of_a_result_behind_torchs_back_is_stale_but_safe(layout):
    adj = gs.remove_edges(adjacency(layout, [{0, 2}, {2}], 3), BOTH, undirected=False)
    entries(adj)[1].numpy()[:] = 10**15
    assert row_lists(gs.common_neighbors(adj, BOTH)) == [[2]]
    assert row_lists(gs.remove_edges(adj, BOTH, undirected=False)) == [[0, 2], [2]]


@pytest.mark.parametrize("convert", [lambda adj: adj, gs.to_csr])
@pytest.mark.parametrize("columns", [[0, 1, 2], [1, 0, 2]])
@pytest.mark.parametrize("dtype", [torch.int64, torch.int32])
def test_an_edit_of_the_tensors_that_a_matrix_was_built_from_is_noticed(convert, columns, dtype):
    rowptr, col = torch.tensor([0, 2, 3], dtype=dtype), torch.tensor(columns, dtype=dtype)
    adj = convert(torch.sparse_csr_tensor(rowptr, col, torch.ones(3), (2, 3)))
    for edit in lambda: None, lambda: col[2:].fill_(1), lambda: rowptr[1:2].fill_(0):
        edit()
        first, second = row_lists(adj)
        assert row_lists(gs.common_neighbors(adj, BOTH)) == [sorted({*first} & {*second})]


def test_an_edit_of_the_indices_or_weights_that_a_coo_tensor_was_built_from_is_noticed():
    indices, weights = torch.tensor([[0, 1], [1, 2]]), torch.tensor([2.0, 3])
    graph = gs.Graph(torch.sparse_coo_tensor(indices, weights, (3, 3)), "directed", weighted=True)
    for edit, expected in (weights.clone, 6), (weights.square_, 36), (indices[0].zero_, 0):
        edit()
        assert gs.link_scores(graph, 2 * BOTH, "common_neighbors").item() == expected


@pytest.mark.parametrize("layout", ["csr", "coo"])
@pytest.mark.parametrize("ours", [False, True])
def test_an_edit_in_inference_mode_is_noticed(layout, ours):
    with torch.inference_mode():
        adj = adjacency(layout, [{0}, {1}], 3)
        adj = gs.remove_edges(adj, BOTH, undirected=False) if ours else adj
        assert row_lists(gs.common_neighbors(adj, BOTH)) == [[]]
        entries(adj)[1].fill_(2)
        assert row_lists(gs.common_neighbors(adj, BOTH)) == [[2]]


@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_csr_result_can_be_deep_copied_and_still_saved(requires_grad, tmp_path):
    weight = torch.tensor([3.0], requires_grad=requires_grad)
    adj = gs.from_edge_index(BOTH, 2, edge_weight=weight)
    twin = copy.deepcopy(copy.deepcopy({"adj": adj}))["adj"]
    torch.save(twin, tmp_path / "adj.pt")
    for same in twin, torch.load(tmp_path / "adj.pt", weights_only=True):
        assert (same.to_dense().tolist(), same.requires_grad) == ([[0, 3], [0, 0]], requires_grad)
    assert twin.values().data_ptr() != adj.values().data_ptr()


def test_the_cache_dies_with_the_graph_and_is_never_copied(layout):
    adj = adjacency(layout, [{0, 1, 2}, {0}, {0}])
    if layout == "SparseTensor":
        size = len(pickle.dumps(adj))
    gs.top_k_links(adj, 1)
    gs.link_scores(adj, BOTH, "adamic_adar")
    if layout == "SparseTensor":
        assert abs(len(pickle.dumps(adj)) - size) < 20
        assert view(copy.deepcopy(adj)).pattern is not view(adj).pattern
    pattern = weakref.ref(view(adj).pattern)
    gc.disable()  # reference counts alone must free it
    try:
        del adj
        assert pattern() is None
    finally:
        gc.enable()


def test_inference_mode_then_training(layout):
    weight = torch.ones(3, requires_grad=True)
    outside = build(layout, [0, 0, 1], [2, 1, 2], (3, 3), weight)
    with torch.inference_mode():
        inside = adjacency(layout, [{1, 2}, {2}, set()], messy=True)
        for adj in (inside, outside):
            assert row_lists(gs.common_neighbors(gs.remove_edges(adj, BOTH), BOTH)) == [[2]]
            assert gs.link_scores(adj, BOTH, "resource_allocation").tolist() == [0.5]
    x = torch.ones(3, 1, requires_grad=True)
    (gs.spmm(inside, x) + gs.spmm(outside, x)).sum().backward()
    assert weight.grad.tolist() == [1, 1, 1]
