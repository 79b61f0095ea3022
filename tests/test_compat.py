import inspect
import os
import runpy
from types import SimpleNamespace

import pytest
import scipy.io
import scipy.stats
import torch

import graphsparse as gs
from graphsparse import compat
from tests.containers import (
    build,
    entries,
    from_dense,
    layout_of,
    require_torch_sparse,
    row_lists,
    shape_of,
    to_dense,
)
from tests.graphs import adjacency


@pytest.fixture(scope="module")
def reference(data_dir):
    """NCN's own utils.py, which lies beside the folder of real graphs."""
    path = data_dir.parent / "reference/ncn_utils.py"
    if not path.exists():
        stop = pytest.fail if os.environ.get("GRAPHSPARSE_REQUIRE_DATA") else pytest.skip
        stop(f"needs {path}")
    require_torch_sparse()
    return SimpleNamespace(**runpy.run_path(path))


def assert_same(ours, theirs):
    for a, b in zip(*(x if isinstance(x, tuple) else (x,) for x in (ours, theirs)), strict=True):
        assert shape_of(a) == shape_of(b)
        assert all(map(torch.equal, a.coo(), b.coo()))


def test_names_and_parameters_match(reference):
    names = set(compat.__all__) - {"sparse_tensor_multiply"}  # OCN's addition
    assert len(names) == 10
    for name in names:
        ours, theirs = (
            [
                (p.name, p.default)
                for p in inspect.signature(getattr(module, name)).parameters.values()
            ]
            for module in (compat, reference)
        )
        assert ours[: len(theirs)] == theirs


@pytest.mark.parametrize("name", ["USAir", "PB", "Yeast", "Power", "BlogCatalog"])
def test_sets_equal_the_reference_on_real_graphs(reference, data_dir, name):
    adj = gs.to_sparse_tensor(scipy.io.loadmat(data_dir / f"graphs/{name}.mat")["net"])
    edges = gs.to_edge_index(adj)[0]
    pairs = edges[:, torch.randint(edges.size(1), (500,))]
    pairs = torch.cat([pairs, torch.randint(adj.size(0), (2, 500))], dim=1)
    a, b, elements = adj[pairs[0]], adj[pairs[1]], reference.spm2elem(adj)
    calls = [
        ("adjoverlap", adj, adj, pairs),
        ("adjoverlap", adj, gs.remove_edges(adj, pairs), pairs, False, True),
        ("spmoverlap_", a, b),
        ("spmnotoverlap_", a, b),
        ("spmoverlap_notoverlap_", a, b),
        ("elem2spm", elements[torch.randperm(len(elements))], adj.sizes()),
    ]
    for function, *args in calls:
        assert_same(getattr(compat, function)(*args), getattr(reference, function)(*args))
    assert torch.equal(compat.spm2elem(adj), elements)


@pytest.mark.parametrize(
    "name", ["sparsesample", "sparsesample2", "sparsesample_reweight", "adjoverlap"]
)
@pytest.mark.parametrize("length", [3, 4])
def test_samplers_share_the_references_distribution(reference, name, length):
    trials = 4000
    row, col = torch.arange(trials).repeat_interleave(length), torch.arange(length).repeat(trials)
    adj = build("SparseTensor", row, col, (trials, length), torch.rand(len(row)))
    args = (
        (adj, adj, row[::length].expand(2, -1), False, False, 3)
        if name == "adjoverlap"
        else (adj, 3)
    )
    samples = [to_dense(getattr(module, name)(*args)) for module in (compat, reference)]
    outcome = torch.cat(samples).round(decimals=4).unique(dim=0, return_inverse=True)[1]
    table = [half.bincount(minlength=outcome.max() + 1).tolist() for half in outcome.chunk(2)]
    assert scipy.stats.chi2_contingency(table).pvalue > 1e-6


def test_sampler_values(layout):
    adj = build(layout, [0, 0, 2, 2, 2, 2], [0, 1, 0, 1, 2, 3], (3, 4), torch.full((6,), 9.0))
    assert entries(compat.sparsesample(adj, 3))[2].eq(1).all()
    assert to_dense(compat.sparsesample2(adj, 3)).sum(1).tolist() == [2, 0, 3]
    assert to_dense(compat.sparsesample_reweight(adj, 3)).sum(1).tolist() == pytest.approx(
        [2, 0, 4]
    )


def test_an_empty_matrix_and_repeated_entries(layout):
    empty, repeated = build(layout, [], [], (1, 3)), build(layout, [0, 0, 0], [1, 1, 2], (1, 3))
    assert [row_lists(x) for x in compat.spmnotoverlap_(empty, repeated)] == [[[]], [[1, 2]]]
    parts = compat.spmoverlap_notoverlap_(repeated, adjacency(layout, [{1}], 3))
    assert [row_lists(x) for x in parts] == [[[1]], [[2]], [[]]]


def test_spm2elem_refuses_a_column_that_would_spill(layout):
    with pytest.raises(ValueError, match="column 4294967297"):
        compat.spm2elem(adjacency(layout, [{2**32 + 1}], 2**33))


def test_results_are_the_callers_to_change():
    adj, pairs = adjacency("SparseTensor", [{0, 1}, {1}]), torch.tensor([[0], [1]])
    for _ in range(2):
        results = compat.adjoverlap(adj, adj, pairs), compat.sparsesample2(adj, 5)
        assert [to_dense(x).tolist() for x in results] == [[[0, 1]], [[1, 1], [0, 1]]]
        for result in results:
            result.storage.value().mul_(7)
            result.storage.col().zero_()
            result.fill_value_(3.0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.int64])
@pytest.mark.parametrize(("n", "count"), [(0, 0), (5, 0), (12, 60), (150, 600)])
def test_the_square_is_the_dense_product(layout, dtype, n, count):
    """Repeats, unsorted rows, and sums that cancel; multiplied densely for 12 nodes only."""
    row, col = torch.randint(max(n, 1), (2, count))
    adj = build(layout, row, col, (n, n), torch.randint(-1, 2, (count,)).to(dtype))
    dense = to_dense(adj).double()
    expected = dense @ dense
    square = compat.sparse_tensor_multiply(spadj=adj, block_size=4)
    row, col, values = entries(square)
    assert (layout_of(square), shape_of(square), values.dtype) == (layout, (n, n), dtype)
    assert torch.stack([row, col], dim=1).tolist() == expected.nonzero().tolist()
    assert values.tolist() == expected[row, col].tolist()


def test_the_square_of_a_pattern_counts_walks(layout):
    row, col = [0, 0, 1, 2], [1, 2, 3, 3]
    for values in None, torch.ones(4, dtype=torch.bool):
        square = compat.sparse_tensor_multiply(build(layout, row, col, (4, 4), values))
        assert [x.tolist() for x in entries(square)] == [[0], [3], [2]]


def test_the_square_of_a_large_graph_and_its_gradient_stay_sparse(layout):
    n = 300_000  # a dense matrix would take 360 GB
    values = torch.tensor([2.0, 3.0], requires_grad=True)
    adj = gs.from_edge_index(torch.tensor([[0, 7], [7, n - 1]]), n, edge_weight=values)
    convert = {"SparseTensor": gs.to_sparse_tensor, "csr": gs.to_csr, "coo": gs.to_coo}[layout]
    edges, product = gs.to_edge_index(compat.sparse_tensor_multiply(convert(adj)))
    product.sum().backward()
    assert (edges.tolist(), product.tolist()) == ([[0], [n - 1]], [6])
    assert values.grad.tolist() == [3, 2]


def test_only_a_square_matrix_of_numbers_is_squared(layout):
    with pytest.raises(ValueError, match=r"spadj must have shape \[N, N\], got \[2, 3\]"):
        compat.sparse_tensor_multiply(from_dense(layout, torch.ones(2, 3)))
    with pytest.raises(ValueError, match=r"got \[2, 2, 3\]"):
        compat.sparse_tensor_multiply(build(layout, [0], [1], (2, 2), torch.ones(1, 3)))
