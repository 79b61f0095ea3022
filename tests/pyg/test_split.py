from itertools import pairwise

import pytest
import torch
import torch_geometric.transforms as T
from torch_geometric.data import Data
from torch_geometric.datasets import Planetoid
from torch_geometric.utils import erdos_renyi_graph

import graphsparse as gs
from graphsparse.pyg import SplitLinks
from tests.pyg.graphs import awkward_edges, copies_of, listed, make, mirrored, positions, read


def positives(part):
    return part.edge_label_index[:, part.edge_label > 0]


def negatives(part):
    return part.edge_label_index[:, part.edge_label == 0]


def complete(num_nodes):
    return Data(edge_index=torch.triu_indices(num_nodes, num_nodes, 1), num_nodes=num_nodes)


@pytest.mark.parametrize("undirected", [True, False])
@pytest.mark.parametrize("disjoint", [0, 0.3])
def test_the_parts(form, undirected, disjoint):
    data = make(form, awkward_edges())
    parts = SplitLinks(10, 20, undirected, disjoint_train_ratio=disjoint)(data)
    cover = mirrored if undirected else lambda pairs: set(listed(pairs))
    edges = cover(read(data)[0])
    train, valid, test = (cover(positives(part)) for part in parts)
    loops = {(u, u) for u in range(30)}

    assert [positives(part).size(1) for part in parts[1:]] == [10, 20]
    assert set(listed(torch.cat([positives(p) for p in parts], 1))) <= set(listed(read(data)[0]))
    assert len(train | valid | test) == sum(positives(p).size(1) for p in parts) * (1 + undirected)
    assert disjoint or train | valid | test == edges - loops
    hidden = [valid | test | (train if disjoint else set()), valid | test, test]
    for part, gone in zip(parts, hidden, strict=True):
        assert sorted(positions(part)) == copies_of(data, edges - gone)
        assert negatives(part).shape == positives(part).shape

    drawn = torch.cat([negatives(part) for part in parts], dim=1)
    assert len(cover(drawn) - loops) == drawn.size(1) * (1 + undirected)
    assert not cover(negatives(parts[0])) & (edges - valid - test)
    assert not (cover(negatives(parts[1])) | cover(negatives(parts[2]))) & edges


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"split_labels": True},
        {"split_labels": True, "add_negative_train_samples": False},
        {"neg_sampling_ratio": 0},
        {"neg_sampling_ratio": 2.5, "disjoint_train_ratio": 0.25},
        {"num_val": 0, "num_test": 7, "key": "target"},
        {"key": "edge_type"},
        {"key": "edge_type", "add_negative_train_samples": False},
    ],
)
@pytest.mark.parametrize("undirected", [True, False])
def test_names_shapes_and_labels_are_those_of_random_link_split(options, undirected):
    edges = erdos_renyi_graph(60, 0.1)
    data = Data(x=torch.randn(60, 3), edge_index=edges)
    data["edge_type" if "edge_type" in options.values() else "kind"] = torch.full_like(edges[0], 4)
    ours = SplitLinks(is_undirected=undirected, **options)(data)
    theirs = T.RandomLinkSplit(is_undirected=undirected, **options)(data)
    for part, reference in zip(ours, theirs, strict=True):
        assert sorted(part.keys()) == sorted(reference.keys())
        for key, value in reference.items():
            assert (part[key].shape, part[key].dtype) == (value.shape, value.dtype)
            assert "index" in key or torch.equal(part[key], value)


def test_training_negatives_do_not_reveal_the_held_out_edges():
    # The only pairs that are not training edges are the held-out ones and 0-1.
    data = complete(5)
    data.edge_index = data.edge_index[:, 1:]
    split = SplitLinks(1, 1, neg_sampling_ratio=3 / 7)
    train, valid, test = split(data)
    held_out = set(listed(positives(valid))) | set(listed(positives(test)))
    assert set(listed(negatives(train))) == held_out | {(0, 1)}


def test_negatives_point_as_the_positives_do():
    upwards = erdos_renyi_graph(60, 0.1).sort(dim=0).values
    for edges, rising in [(upwards, True), (upwards.flip(0), False)]:
        for part in SplitLinks()(Data(edge_index=edges, num_nodes=60)):
            assert set(torch.lt(*part.edge_label_index).tolist()) == {rising}


def test_every_class_of_a_pair_is_a_target_in_its_part(form):
    data = make(form, awkward_edges())
    edges, data.edge_label = read(data)[0], torch.randint(3, (len(data.edge_attr),))
    found, pairs = [], []
    for part in SplitLinks()(data):
        found += listed(
            torch.cat([positives(part), part.edge_label[None, part.edge_label > 0] - 1])
        )
        pairs.append(mirrored(positives(part)))
    triples = set(listed(torch.cat([edges, data.edge_label[None]])))
    assert sorted(found) == sorted((u, v, c) for u, v, c in triples if u != v)
    assert len(set.union(*pairs)) == sum(map(len, pairs))


def test_a_class_of_minus_one_does_not_become_a_negative():
    data = make("edge_index", awkward_edges())
    data.edge_label = torch.arange(data.num_edges) % 2 * 2 - 1
    with pytest.raises(ValueError, match=r"int64 classes from 0 up, .* got -1"):
        SplitLinks()(data)
    assert set(SplitLinks(neg_sampling_ratio=0)(data)[0].edge_label.tolist()) == {-1, 1}


def test_by_time():
    order = torch.randperm(10)
    edges = torch.stack([order, order + 1])
    # Edge i-(i+1) appears at time i; the oldest is repeated, reversed, at the very end.
    data = Data(edge_index=torch.cat([edges, torch.tensor([[1], [0]])], dim=1), num_nodes=30)
    data.time = torch.cat([order, torch.tensor([99])])
    parts = SplitLinks(2, 3, disjoint_train_ratio=2, time_attr="time")(data)
    assert [sorted(positives(p)[0].tolist()) for p in parts] == [[3, 4], [5, 6], [7, 8, 9]]
    assert sorted(parts[0].time.tolist()) == [0, 1, 2]
    assert [part.time.max() for part in parts[1:]] == [4, 6]
    for part in parts:
        assert part.edge_label_time.tolist() == positives(part)[0].tolist() * 2

    data.time = data.time.float().index_fill(0, torch.tensor(4), torch.nan)
    with pytest.raises(ValueError, match=r"data.time\[4\] is NaN"):
        SplitLinks(time_attr="time")(data)


def test_a_later_copy_stays_out_of_training_with_as_many_edges_as_nodes():
    edges, times = torch.tensor([[0, 1, 2, 3, 0], [1, 2, 3, 4, 1]]), torch.tensor([1, 2, 3, 4, 99])
    parts = SplitLinks(1, 1, time_attr="time")(Data(edge_index=edges, time=times, num_nodes=5))
    assert [part.time.tolist() for part in parts] == [[1, 2], [1, 2], [1, 2, 3]]
    assert [part.edge_label_time.tolist() for part in parts] == [[1, 2, 1, 2], [3, 3], [4, 4]]


def test_no_part_holds_an_edge_from_after_its_first_target(form):
    data = make(form, awkward_edges())
    data.time = data.edge_label = torch.randperm(len(data.edge_attr))
    parts = SplitLinks(time_attr="time", split_labels=True, neg_sampling_ratio=0)(data)
    for part in parts:
        earliest = {}
        for pair, time in zip(
            listed(part.pos_edge_label_index), part.pos_edge_label_time, strict=True
        ):
            assert (
                earliest.setdefault(frozenset(pair), time)
                == data.time[copies_of(data, {pair, pair[::-1]})].min()
            )
        assert torch.equal(part.pos_edge_label, part.pos_edge_label_time)
    for part, later in pairwise(parts):
        assert part.pos_edge_label_time.max() < later.pos_edge_label_time.min()
    for part, later in zip(parts, [parts[1], parts[1], parts[2]], strict=True):
        cut = later.pos_edge_label_time.min()
        assert sorted(positions(part)) == (data.time < cut).nonzero()[:, 0].tolist()


@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
@pytest.mark.parametrize(("years", "disjoint"), [(2, 0), (3, 0), (3, 0.3), (7, 0.3)])
def test_simultaneous_links_do_not_give_each_other_away(years, disjoint, dtype):
    # Triangles that share no node, each made in one year. The oldest link recurs in every year.
    u = torch.arange(126)
    edges = torch.cat([torch.stack([u, u // 3 * 3 + (u + 1) % 3]), u[:2, None].repeat(1, years)], 1)
    time = torch.cat([u // 3 % years, u[:years]]).to(dtype)
    data = Data(edge_index=edges, time=time, num_nodes=126)
    parts = SplitLinks(disjoint_train_ratio=disjoint, time_attr="time")(data)
    for part in parts[0 if disjoint else 1 :]:
        assert part.time.max() < part.edge_label_time.min()
    targets = sum(positives(part).size(1) for part in parts)
    assert targets == 126 - (int((parts[0].edge_index[0] > 0).sum()) + 1 if disjoint else 0)


def test_a_complete_graph():
    parts = SplitLinks(neg_sampling_ratio=0)(complete(5))
    assert [part.edge_label.tolist() for part in parts] == [[1] * 7, [1], [1] * 2]
    with pytest.raises(ValueError, match="asked for 3 negatives, but the graph has only 0"):
        SplitLinks(add_negative_train_samples=False)(complete(5))


def test_seeds():
    data = make("edge_index", awkward_edges())

    def split(seed, **options):
        torch.manual_seed(seed)
        return [part.edge_label_index.tolist() for part in SplitLinks(**options)(data)]

    assert split(1) == split(1) != split(2)
    first, second = (split(seed, generator=torch.Generator().manual_seed(7)) for seed in (1, 2))
    assert first == second


def test_cora(planetoid_root):
    parts = Planetoid(planetoid_root, "Cora", transform=SplitLinks(0.05, 0.1))[0]
    assert [len(part.edge_label) for part in parts] == [2 * 4488, 2 * 263, 2 * 527]
    assert all(part.is_undirected() for part in parts)
    audit = gs.audit_split(
        parts[0].edge_index,
        *map(positives, parts[1:]),
        valid_neg=negatives(parts[1]),
        test_neg=negatives(parts[2]),
    )
    assert audit.ok


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"num_val": 1.5}, ValueError, "num_val must be a fraction between 0 and 1"),
        ({"num_test": -1}, ValueError, "num_test must be finite and at least 0, got -1"),
        ({"neg_sampling_ratio": "1"}, TypeError, "neg_sampling_ratio must be a number"),
        ({"num_val": 5, "num_test": 5}, ValueError, "leave none of the 10 pairs"),
        ({"disjoint_train_ratio": 1.0}, ValueError, "takes 7 of the 7 training pairs"),
        ({"disjoint_train_ratio": 0.01}, ValueError, "takes 0 of the 7 training pairs"),
        ({"time_attr": "time"}, ValueError, "time_attr must name a tensor .* got 'time'"),
        ({"key": "edge"}, ValueError, "key must not be 'edge'"),
        ({"key": "x"}, ValueError, "key must name a tensor .* got 'x'"),
        ({"key": "edge_weight"}, TypeError, "must hold int64 classes"),
        ({"generator": 0}, TypeError, "generator must be a torch.Generator"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        SplitLinks(**options)(make("edge_index", complete(5).edge_index))


def test_a_part_is_not_split_again():
    train, _, _ = SplitLinks()(make("edge_index", awkward_edges()))
    with pytest.raises(ValueError, match="data has edge_label_index already"):
        SplitLinks()(train)


def test_times_that_are_no_tensor_are_refused_by_their_type():
    data = make("edge_index", complete(5).edge_index)
    data.time = torch.arange(data.num_edges).numpy().astype("datetime64[D]")
    with pytest.raises(ValueError, match="'time', which is of type ndarray"):
        SplitLinks(time_attr="time")(data)
