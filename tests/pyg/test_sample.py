from collections import Counter

import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from graphsparse.pyg import SampleNeighbors
from tests.pyg.graphs import awkward_edges, copies_of, listed, make, positions, read

STARS = 4000


def stars(form, weights):
    """Many nodes that each receive from 0, 1, 2 and 2 again, with these four weights."""
    targets = torch.arange(STARS).repeat_interleave(4)
    edges = torch.stack([torch.tensor([0, 1, 2, 2]).repeat(STARS), targets])
    data = make(form, edges, STARS)
    read(data)[1].copy_(torch.tensor(weights).repeat(STARS))
    return data


@pytest.mark.parametrize("count", [0, 1, 3, -1])
def test_each_node_keeps_that_many_senders_with_all_their_copies(form, count):
    data = make(form, awkward_edges())
    out = SampleNeighbors(count)(data)
    kept = set(listed(read(out)[0]))
    assert sorted(positions(out)) == copies_of(data, kept)
    degrees = Counter(target for _, target in set(listed(read(data)[0])))
    expected = {
        node: degree if count < 0 else min(degree, count) for node, degree in degrees.items()
    }
    assert Counter(target for _, target in kept) == Counter(expected)


def test_edge_index_keeps_its_order_and_gains_no_weights():
    data = make("edge_index", awkward_edges())
    del data.edge_weight
    out = SampleNeighbors(3)(data)
    assert "edge_weight" not in out
    assert positions(out, weighted=False) == sorted(positions(out, weighted=False))


@pytest.mark.parametrize(("weighted", "chances"), [(False, [1 / 3] * 3), (True, [0, 0.3, 0.7])])
def test_distribution(form, weighted, chances):
    out = SampleNeighbors(1, weighted=weighted)(stars(form, [0.0, 3.0, 2.0, 5.0]))
    shares = torch.bincount(out.edge_attr[:, 2] % 4, minlength=4) / STARS
    assert shares.tolist() == pytest.approx([*chances, chances[2]], abs=0.03)
    assert weighted == (shares[0] == 0)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_reweighting_is_unbiased_for_every_copy(form, replace, weighted):
    weights = [4.0, 3.0, 2.0, 5.0]
    out = SampleNeighbors(2, replace=replace, weighted=weighted, reweight=True)(
        stars(form, weights)
    )
    positions(out, weighted=False)
    means = torch.zeros(4).index_add(0, out.edge_attr[:, 2] % 4, read(out)[1]) / STARS
    assert means.tolist() == pytest.approx(weights, rel=0.06)


def test_draws_with_replacement_are_counted_in_the_weights():
    data = Data(edge_index=torch.tensor([[1, 2, 0], [0, 0, 1]]), num_nodes=3)
    out = SampleNeighbors(50, replace=True)(data)
    assert torch.equal(out.edge_index, data.edge_index)
    assert out.edge_weight[:2].sum() == out.edge_weight[2] == 50


@pytest.mark.parametrize(
    ("given", "expected"),
    [(torch.int64, torch.float32), (torch.float16, torch.float16), (torch.float64, torch.float64)],
)
def test_reweighted_dtype(given, expected):
    data = Data(edge_index=torch.tensor([[0, 1, 2], [0, 0, 0]]), num_nodes=3)
    data.edge_weight = torch.ones(3, 2, dtype=given)
    weights = SampleNeighbors(2, reweight=True)(data).edge_weight
    assert (weights.dtype, weights.tolist()) == (expected, [[1.5, 1.5]] * 2)


@pytest.mark.parametrize("num_nodes", [0, 3])
def test_no_edges(form, num_nodes):
    data = make(form, torch.empty(2, 0, dtype=torch.long), num_nodes)
    assert positions(SampleNeighbors(2, weighted=True, reweight=True)(data)) == []


def test_a_loaders_hop_counts_are_dropped():
    data = make("edge_index", awkward_edges())
    data.num_sampled_edges = [data.num_edges]
    assert "num_sampled_edges" not in SampleNeighbors(1)(data)


def test_seeds():
    data = make("edge_index", awkward_edges())
    first, second = (SampleNeighbors(2, generator=torch.Generator().manual_seed(1)) for _ in "ab")
    assert positions(first(data)) == positions(second(data)) != positions(first(data))


class Sampled(torch.utils.data.Dataset):
    def __init__(self, data, transform):
        self.data, self.transform = data, transform

    def __len__(self):
        return 2

    def __getitem__(self, _):
        return self.transform(self.data)


def test_workers_and_epochs_differ_despite_their_copies_of_the_generator():
    transform = SampleNeighbors(2, generator=torch.Generator().manual_seed(1))
    dataset = Sampled(make("edge_index", awkward_edges()), transform)
    loader = DataLoader(dataset, num_workers=2, multiprocessing_context="fork")
    assert len({tuple(positions(batch)) for _ in range(2) for batch in loader}) == 4


def test_bad_arguments(form):
    with pytest.raises(TypeError, match=r"num_neighbors must be an integer, got \[2\]"):
        SampleNeighbors([2])
    with pytest.raises(ValueError, match="holds -1 for the edge 2 -> 0"):
        SampleNeighbors(1, weighted=True)(stars(form, [1.0, 1.0, -1.0, 5.0]))
    vectors = Data(edge_index=torch.tensor([[0], [1]]), edge_weight=torch.ones(1, 2), num_nodes=2)
    with pytest.raises(ValueError, match="one real number for each edge"):
        SampleNeighbors(1, weighted=True)(vectors)


@pytest.mark.parametrize("option", ["replace", "weighted", "reweight"])
def test_weights_that_are_read_must_be_a_tensor(option):
    data = Data(edge_index=torch.tensor([[0], [1]]), edge_weight=[2.0], num_nodes=2)
    assert SampleNeighbors(1)(data).edge_weight == [2.0]
    with pytest.raises(TypeError, match=r"data\.edge_weight must be a tensor .* got list"):
        SampleNeighbors(1, **{option: True})(data)
