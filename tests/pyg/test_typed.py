"""`HeteroData` in the loaders and the transforms."""

from collections import Counter

import pytest
import torch
import torch_geometric.transforms as T
from torch_geometric.data import Batch

import graphsparse as gs
from graphsparse.pyg import AddLinkScores, LinkLoader, NodeLoader, SampleNeighbors, SplitLinks
from tests.containers import to_dense
from tests.pyg.graphs import listed
from tests.pyg.typed import KNOWS, MARKS, RATED, RATES, shop

BOUGHT_BY = "item", "bought_by", "user"
each_reverse = pytest.mark.parametrize("reverse", [RATED, BOUGHT_BY])


def edges(data, key, name="edge_index"):
    """In the whole graph's ids."""
    ends = zip(key[::2], data[key][name], strict=True)
    return torch.stack([data[t].n_id[ids] if "n_id" in data[t] else ids for t, ids in ends])


def links(data, key, backwards=False):
    return set(listed(edges(data, key).flip(0) if backwards else edges(data, key)))


def positives(part, key=RATES):
    return part[key].edge_label_index[:, part[key].edge_label > 0]


@each_reverse
@pytest.mark.parametrize("undirected", [True, False])
def test_a_target_is_hidden_in_its_reverse_type_too(reverse, undirected):
    data = shop(reverse)
    for batch in LinkLoader(data, [-1, -1], RATES, batch_size=16, is_undirected=undirected):
        pairs = set(listed(edges(batch, RATES, "edge_label_index")))
        assert not pairs & (links(batch, RATES) | links(batch, reverse, backwards=True))
        users = {user for user, _ in pairs}
        expected = {pair for pair in links(data, RATES) - pairs if pair[0] in users}
        assert expected <= links(batch, reverse, backwards=True)
        for key in data.edge_types:
            assert torch.equal(edges(batch, key), data[key].edge_index[:, batch[key].e_id])
            assert torch.equal(batch[key].time, data[key].time[batch[key].e_id])
        assert torch.equal(batch["item"].x, data["item"].x[batch["item"].n_id])
        assert batch["tag"].num_nodes == len(batch["tag"].n_id)


def test_another_relation_is_hidden_only_if_it_is_named():
    data = shop(BOUGHT_BY).edge_subgraph({BOUGHT_BY: torch.arange(40)})
    for named, expected in (None, True), (BOUGHT_BY, False):
        batch = LinkLoader(data, [-1], RATES, rev_edge_types=named)(range(70))
        assert bool(links(batch, BOUGHT_BY)) == expected


def test_negatives_are_exactly_the_free_pairs_of_the_right_types():
    data = shop()
    free = {(u, v) for u in range(20) for v in range(14)} - links(data, RATES)
    for count in 30, len(free):
        batch = LinkLoader(data, [2], "rates", neg_sampling_ratio=count)([0])
        drawn = listed(edges(batch, RATES, "edge_label_index"))[1:]
        assert len(set(drawn) & free) == len(drawn) == count
    batch = LinkLoader(data, [2], RATES, neg_sampling=("triplet", 3))(range(70))
    users = batch["user"].n_id[batch["user"].src_index].repeat_interleave(3)
    items = batch["item"].n_id[batch["item"].dst_neg_index].flatten()
    assert set(listed(torch.stack([users, items]))) <= free


@pytest.mark.parametrize("options", [{}, {"time_attr": "time"}, {"weight_attr": "weight"}])
def test_types_without_nodes_edges_or_attributes(options):
    data, wishes = shop(), ("user", "wishes", "item")
    data["ghost"].num_nodes = 0
    data["ghost", "haunts", "user"].edge_index = torch.empty(2, 0, dtype=torch.long)
    data["ghost", "haunts", "user"].time = torch.empty(0, dtype=torch.long)
    del data[MARKS].time, data[MARKS].weight
    data[wishes].edge_label_index = pairs = data[RATES].edge_index[:, :9]
    times = torch.zeros(9) if "time_attr" in options else None
    batch = LinkLoader(data, [-1], (wishes, pairs), None, times, **options)(range(9))
    assert torch.equal(edges(batch, wishes, "edge_label_index"), pairs)
    assert links(batch, MARKS) == {(t, i) for t, i in links(data, MARKS) if i in pairs[1]}
    assert batch["ghost"].num_nodes == 0


def test_each_type_draws_its_own_number():
    data = shop()
    fanouts = dict.fromkeys(data.edge_types, (0,)) | {KNOWS: [1], RATED: [2]}
    batch = NodeLoader(data, fanouts, "user")(range(20))
    for key, count in (KNOWS, 1), (RATED, 2):
        drawn, degrees = (Counter(v for _, v in links(x, key)) for x in (batch, data))
        assert drawn == {v: min(degree, count) for v, degree in degrees.items()}


@pytest.mark.parametrize("sparse_layout", [torch.sparse_csr, torch.sparse_coo])
def test_rectangular_adj_t(sparse_layout):
    plain = shop()
    for store in plain.edge_stores:
        store.edge_index = store.edge_index.unique(dim=1)
        del store.time, store.weight
    pairs = RATES, plain[RATES].edge_index[:, :5]
    expected, batch = (
        LinkLoader(data, [-1, -1], pairs)(range(5))
        for data in (plain, T.ToSparseTensor(layout=sparse_layout)(plain.clone()))
    )
    for key in plain.edge_types:
        found = to_dense(batch[key].adj_t).nonzero().t().flip(0)
        assert torch.equal(found, expected[key].edge_index)


@each_reverse
@pytest.mark.parametrize("named", [False, True])
def test_a_split_cuts_the_reverse_type_alike(reverse, named):
    data = shop(reverse)
    parts = SplitLinks(5, 10, edge_types=RATES, rev_edge_types=reverse if named else None)(data)
    train, valid, test = (set(listed(positives(part))) for part in parts)
    assert (len(valid), len(test), train | valid | test) == (5, 10, links(data, RATES))
    for part, visible in zip(parts, [train, train, train | valid], strict=True):
        assert links(part, RATES) == links(part, reverse, backwards=True) == visible
        assert sorted(part[RATES].time.tolist()) == sorted(part[reverse].time.tolist())
        assert part[KNOWS].edge_index is data[KNOWS].edge_index
        assert (part[RATES].edge_label_index.amax(dim=1) < torch.tensor([20, 14])).all()
    held_out = [p[RATES].edge_label_index[:, p[RATES].edge_label == 0] for p in parts[1:]]
    assert len(set(listed(torch.cat(held_out, dim=1))) - links(data, RATES)) == 15


def test_a_split_has_the_attributes_of_random_link_split():
    data, options = shop().coalesce(), {"edge_types": [RATES], "rev_edge_types": [RATED]}
    parts = SplitLinks(**options)(data), T.RandomLinkSplit(**options)(data)
    for ours, reference in zip(*parts, strict=True):
        for key in data.edge_types:
            shapes = [{k: x.shape for k, x in part[key].items()} for part in (ours, reference)]
            assert shapes[0] == shapes[1]


def test_one_cut_in_time_holds_for_every_type():
    data = shop()
    parts = SplitLinks(edge_types=[RATES, KNOWS], time_attr="time")(data)
    times = [torch.cat([part[key].edge_label_time for key in (RATES, KNOWS)]) for part in parts]
    assert times[0].max() <= times[1].min() <= times[1].max() <= times[2].min()
    for part, cut in zip(parts, [times[1].min(), times[1].min(), times[2].min()], strict=True):
        for key in data.edge_types:
            assert part[key].time.max() <= cut
            assert (part[key].time < cut).sum() == (data[key].time < cut).sum()


def test_sample_neighbors_by_type():
    data = shop()
    thin = SampleNeighbors(1)(data)
    for key in data.edge_types:
        assert sorted(v for _, v in links(thin, key)) == sorted({v for _, v in links(data, key)})
    thin = SampleNeighbors(2, reweight=True, edge_types=RATES, rev_edge_types=RATED)(data)
    assert links(thin, RATES) == links(thin, RATED, backwards=True) < links(data, RATES)
    assert sorted(thin[RATES].edge_weight.tolist()) == sorted(thin[RATED].edge_weight.tolist())
    assert thin[MARKS].edge_index is data[MARKS].edge_index


def test_a_sampled_batch_comes_apart():
    graphs = [shop(), shop()]
    for data in graphs:
        data["tag"].x = torch.ones(5, 1)  # PyG cannot take apart a store of num_nodes alone
    out = SampleNeighbors(1, reweight=True)(Batch.from_data_list(graphs))
    for thin, data in zip(out.to_data_list(), graphs, strict=True):
        for key in data.edge_types:
            assert links(thin, key) <= links(data, key)
            assert len(links(thin, key)) == len({v for _, v in links(data, key)})
            assert len(thin[key].edge_weight) == len(thin[key].time) == thin[key].num_edges


def test_scores_between_two_types():
    data = shop()
    data[RATES].edge_label_index = pairs = data[RATES].edge_index[:, :8]
    expected = []
    for u, v in listed(pairs):
        dense = torch.zeros(20, 14).index_put_(tuple(data[RATES].edge_index), torch.tensor(1.0))
        dense[u, v] = 0
        expected.append((dense @ dense.T @ dense)[u, v])
    walks = gs.scorers.Walk(0, 0, 0, 0)
    assert AddLinkScores(walks)(data)[RATES].edge_label_score.tolist() == expected
    batch = LinkLoader(data, [2], (RATES, pairs), scores=walks)(range(8))
    assert batch[RATES].edge_label_score.tolist() == expected


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda data: SplitLinks()(data), "edge_types must say which"),
        (lambda data: SplitLinks(edge_types=[RATES, RATED])(data), "and its reverse"),
        (lambda data: SplitLinks(edge_types=RATES, rev_edge_types=KNOWS)(data), "run opposite"),
        (lambda data: SampleNeighbors(1, edge_types="likes")(data), "one of the edge types"),
        (lambda data: AddLinkScores("l3")(data), "must have edge_label_index"),
        (lambda data: LinkLoader(data, [2]), "edge_label_index must name one of"),
        (lambda data: LinkLoader(data, {RATES: [2]}, RATES), r"num_neighbors lacks .*knows"),
        (
            lambda data: LinkLoader(data, [2], RATES, max_common=4, via=(RATES, KNOWS)),
            "do not lead along",
        ),
        (lambda data: NodeLoader(data, [2]), "input_nodes must name one of"),
    ],
)
def test_bad_arguments(run, message):
    data = shop()
    with pytest.raises(ValueError, match=message):
        run(data)
    assert data.metadata() == shop().metadata()
