"""A `Data` with `edge_type`, several target types at once, and negatives of the user's own."""

import pandas as pd
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NegativeSampling

from graphsparse.pyg import LinkLoader, SplitLinks
from tests.distributions import follows, uniform
from tests.pyg.graphs import awkward_edges, listed, make, read
from tests.pyg.typed import KNOWS, RATED, RATES, content, is_among, shop, without_edges


def triples(pairs, relations):
    return listed(torch.stack([pairs[0], relations, pairs[1]]))


def stored(data):
    edges = read(data)[0] if "edge_attr" in data else data.edge_index
    return triples(data.n_id[edges] if "n_id" in data else edges, data.edge_type)


def labelled(part, label):
    pairs = part.n_id[part.edge_label_index] if "n_id" in part else part.edge_label_index
    return triples(
        pairs[:, part.edge_label == label], part.edge_label_type[part.edge_label == label]
    )


def both_ways(links):
    return {*links, *((v, r, u) for u, r, v in links)}


def with_relations(form="edge_index"):
    data = make(form, awkward_edges(12, 60), 12)
    data.edge_type = torch.randint(3, (len(data.edge_attr),))
    return data


@pytest.fixture(scope="module")
def umls(data_dir):
    table = pd.read_csv(data_dir / "typed/UMLS/train.tsv.gz", sep="\t", header=None)
    ends = torch.from_numpy(pd.factorize(pd.concat([table[0], table[2]]))[0]).view(2, -1)
    return Data(
        edge_index=ends, edge_type=torch.from_numpy(pd.factorize(table[1])[0]), num_nodes=135
    )


@pytest.mark.parametrize("undirected", [True, False])
def test_a_split_keeps_every_triple(form, undirected):
    data, cover = with_relations(form), both_ways if undirected else set
    parts, links = SplitLinks(is_undirected=undirected)(data), set(stored(data))
    train, valid, test = (labelled(part, 1) for part in parts)
    assert sorted(train + valid + test) == sorted(x for x in links if x[0] != x[2])
    assert len(cover(train + valid + test)) == sum(len(cover(x)) for x in (train, valid, test))
    for part, gone in zip(parts, [valid + test, valid + test, test], strict=True):
        assert set(stored(part)) == links - set(gone)
        assert [r for _, r, _ in labelled(part, 0)] == [r for _, r, _ in labelled(part, 1)]
    drawn = [labelled(part, 0) for part in parts]
    assert len(cover([x for part in drawn for x in part])) == sum(map(len, drawn)) * (
        1 + undirected
    )
    assert not cover(drawn[0]) & set(train)
    assert not cover(drawn[1] + drawn[2]) & links


def test_umls_keeps_its_triples_as_relations_and_as_labels(umls):
    expected = sorted({x for x in stored(umls) if x[0] != x[2]})
    assert sorted(x for part in SplitLinks()(umls) for x in labelled(part, 1)) == expected
    as_labels = Data(edge_index=umls.edge_index, edge_label=umls.edge_type, num_nodes=135)
    for data, key in (as_labels, "edge_label"), (umls, "edge_type"):
        parts = SplitLinks(key=key, neg_sampling_ratio=0)(data)
        assert sorted(x for p in parts for x in triples(p[f"{key}_index"], p[key])) == expected


def test_a_symmetric_graph_has_one_target_for_each_link():
    data = with_relations()
    edges = torch.cat([data.edge_index, data.edge_index.flip(0)], dim=1)
    data = Data(edge_index=edges, edge_type=data.edge_type.repeat(2), num_nodes=12)
    parts = SplitLinks()(data)
    found = sorted(x for part in parts for x in labelled(part, 1))
    assert found == sorted({(u, r, v) for u, r, v in stored(data) if u < v})
    assert all(u < v for part in parts for u, _, v in labelled(part, 0))


@pytest.mark.parametrize("undirected", [True, False])
def test_an_inverse_relation_is_split_and_hidden_alike(undirected):
    typed = shop()
    data = typed.to_homogeneous()
    rates, rated = (typed.edge_types.index(key) for key in (RATES, RATED))
    _, _, test = SplitLinks(is_undirected=undirected)(data)
    batch = LinkLoader(data, [-1, -1], is_undirected=undirected)(range(20))
    for part in test, batch:
        part.edge_label = part.get("edge_label", torch.ones(20))
        inverses = {(v, rated, u) for u, r, v in labelled(part, 1) if r == rates}
        assert inverses
        assert not inverses & set(stored(part))


@pytest.mark.parametrize("undirected", [True, False])
@pytest.mark.parametrize("timed", [False, True])
def test_only_the_link_of_its_own_relation_is_hidden(form, undirected, timed):
    data = with_relations(form)
    links, options = stored(data), {"is_undirected": undirected}
    if timed:
        data.time = torch.zeros(len(links))
        options |= {"time_attr": "time", "edge_label_time": data.time}
    pairs = read(data)[0]
    for given in [
        {},
        {"edge_label_index": pairs, "edge_label_type": data.edge_type},
        {"edge_label_index": torch.stack([pairs[0], data.edge_type, pairs[1]])},
    ]:
        loader = LinkLoader(data, [-1], **given, **options)
        for chosen in [[i] for i in range(15)] if timed else [range(25), range(40, 45)]:
            batch, hidden = loader(chosen), {links[i] for i in chosen}
            seeds = {node for u, _, v in hidden for node in (u, v)}
            visible = set(links) - (both_ways(hidden) if undirected else hidden)
            assert set(stored(batch)) == {link for link in visible if link[2] in seeds}
            assert batch.edge_label_type.tolist() == [links[i][1] for i in chosen]


def test_a_hidden_link_uses_up_no_draw_and_bare_pairs_hide_every_relation():
    edges = torch.tensor([[1, 2, 2], [0, 0, 0]])
    data = Data(edge_index=edges, edge_type=torch.tensor([0, 0, 1]), num_nodes=3)
    assert {LinkLoader(data, [1])([0, 1]).e_id.item() for _ in range(10)} == {2}
    assert LinkLoader(data, [-1], edges)([1]).e_id.tolist() == [0]


def test_a_loader_finds_the_relations_of_a_splits_pairs():
    train, _, _ = SplitLinks(add_negative_train_samples=False)(with_relations())
    batch = LinkLoader(train, [2], train.edge_label_index)([3, 1])
    assert torch.equal(batch.edge_label_type, train.edge_label_type[[3, 1]])


def test_negatives_stay_within_their_relation():
    edges = torch.tensor([[0, 1, 1, 0, 5], [2, 3, 4, 3, 6]])
    data = Data(edge_index=edges, edge_type=torch.tensor([0, 0, 0, 1, 1]), num_nodes=9)
    batch = LinkLoader(data, [1], neg_sampling="binary")([0] * 2000)
    assert follows(labelled(batch, 0), uniform([(0, 0, 3), (0, 0, 4), (1, 0, 2)]))
    batch = LinkLoader(data, [1], neg_sampling="triplet")([3, 1] * 50)
    assert batch.n_id[batch.dst_neg_index].tolist() == [6, 2] * 50
    assert batch.edge_label_type.tolist() == [1, 0] * 50
    # Other nodes serve only once the relation's own are used up.
    batch = LinkLoader(data, [1], neg_sampling=("triplet", 7))([3])
    assert sorted(batch.n_id[batch.dst_neg_index[0]].tolist()) == [1, 2, 4, 5, 6, 7, 8]


def test_a_relations_nodes_are_those_that_it_has_had_by_then():
    edges, time = torch.tensor([[0, 1, 4, 4], [2, 3, 5, 6]]), torch.tensor([1, 2, 3, 9])
    data = Data(edge_index=edges, edge_type=torch.zeros(4).long(), time=time, num_nodes=8)
    batch = LinkLoader(data, [1], time_attr="time", neg_sampling="triplet")([1] * 50)
    assert set(batch.n_id[batch.dst_neg_index].tolist()) == {2}


def ends_of(batch, key, local):
    return torch.stack([batch[t].n_id[ids] for t, ids in zip(key[::2], local, strict=True)])


def test_several_types_share_a_batch_and_are_all_hidden():
    data, labels = shop(), {"rates": torch.rand(70), KNOWS: torch.rand(40)}
    seen = {RATES: [], KNOWS: []}
    for batch in LinkLoader(data, [-1, -1], [RATES, KNOWS], labels, batch_size=16, shuffle=True):
        rest, wanted = data, {}
        for key, ids in seen.items():
            store = batch[key]
            wanted[key] = pairs = data[key].edge_index[:, store.input_id]
            assert torch.equal(ends_of(batch, key, store.edge_label_index), pairs)
            assert torch.equal(store.edge_label, labels.get(key, labels["rates"])[store.input_id])
            ids += store.input_id.tolist()
        for key, pairs in [
            *wanted.items(),
            (RATED, wanted[RATES].flip(0)),
            (KNOWS, wanted[KNOWS].flip(0)),
        ]:
            rest = without_edges(rest, key, is_among(rest[key].edge_index, pairs))
        whole = LinkLoader(rest, [-1, -1], wanted, hide_targets=False)
        assert content(batch) == content(whole(range(len(whole.dataset))))
    assert [sorted(ids) for ids in seen.values()] == [list(range(70)), list(range(40))]


def test_several_timed_types_with_negatives_of_their_own():
    data, options = shop(), {"num_neighbors": [-1, -1], "time_attr": "time"}
    together = LinkLoader(data, edge_label_index=["rates", "knows"], **options)([5, 72, 9])
    for key, at, group in (RATES, [5, 9], 1), (KNOWS, [0, 1, 2], 2):
        alone = LinkLoader(data, edge_label_index=key, **options)(at)
        assert content(together, group) == content(alone, group)
    negatives = {RATES: ("triplet", 2), KNOWS: "binary"}
    batch = LinkLoader(data, edge_label_index=[RATES, KNOWS], neg_sampling=negatives, **options)(
        [5, 72, 9]
    )
    assert batch["item"].batch[batch[RATES].dst_neg_index].tolist() == [[0, 0], [1, 1]]
    assert batch[KNOWS].edge_label.tolist() == [1, 0]


def test_pairs_of_a_new_type_but_not_of_a_misspelt_one():
    data, pairs = HeteroData(paper={"num_nodes": 5}), torch.tensor([[4], [2]])
    batch = LinkLoader(data, [2], (("paper", "paper"), pairs))([0])
    assert torch.equal(batch["paper"].n_id[batch["paper", "paper"].edge_label_index], pairs)
    assert data.edge_types == []
    with pytest.raises(ValueError, match="must name one of the edge types"):
        LinkLoader(shop(), [2], (("user", "ratse", "item"), pairs))


class LastNodes(NegativeSampling):
    def sample(self, num_samples, endpoint, num_nodes=None):
        return torch.full((num_samples,), num_nodes - (1 if endpoint == "dst" else 2))


def test_negatives_of_the_users_own():
    data = with_relations()
    batch = LinkLoader(data, [2], neg_sampling=LastNodes("binary", 2))([0])
    assert listed(batch.n_id[batch.edge_label_index])[1:] == [(10, 11)] * 2
    batch = LinkLoader(data, [2], neg_sampling=LastNodes("triplet", 2))([0])
    assert batch.n_id[batch.dst_neg_index].tolist() == [[11, 11]]

    data.time = torch.arange(data.num_edges)
    loader = LinkLoader(
        data, [2], time_attr="time", neg_sampling=lambda links, t: torch.stack([links[1], t % 12])
    )
    batch, relations = loader([3, 14]), data.edge_type[[3, 14]].tolist()
    assert labelled(batch, 0) == [(r, r, v) for r, v in zip(relations, [3, 2], strict=True)]
    assert batch.edge_label_time.tolist() == [3, 14] * 2
    with pytest.raises(IndexError, match=r"neg_sampling\(\.\.\.\)\[0, 0\] is .* has 12 nodes"):
        LinkLoader(data, [2], neg_sampling=lambda links: links[::2] + 12)([0])


def test_the_negatives_of_a_split_stay_negatives_beside_a_loaders():
    train, _, _ = SplitLinks()(make("edge_index", awkward_edges()))
    loader = LinkLoader(train, [2], train.edge_label_index, train.edge_label, neg_sampling="binary")
    assert loader([0, -1]).edge_label.tolist() == [1, 0, 0, 0]
