"""PyG's splits, relations, weights and times reach the models, and the targets never do."""

from functools import cache

import pandas as pd
import pytest
import torch
from torch import nn
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GCN, GraphSAGE, RGCNConv, SAGEConv, to_hetero
from torch_geometric.transforms import RandomLinkSplit, ToUndirected

import graphsparse as gs
from graphsparse._training.losses import as_loss
from graphsparse.pyg import SplitLinks

N, BUYS = 60, ("user", "buys", "item")


def seeded():
    return torch.Generator().manual_seed(0)


@cache
def triples():
    """Six groups of ten. Relation 0 stays within a group, and relation 1 leads to the next."""
    u, r, v = torch.cartesian_prod(torch.arange(N), torch.arange(2), torch.arange(N)).t()
    fits = ((u // 10 + r) % 6 == v // 10) & (u != v)
    return torch.stack([u, r, v])[:, fits & (torch.rand(len(u), generator=seeded()) < 0.6)]


def with_reverses():
    u, r, v = triples()
    edges = torch.stack([torch.cat([u, v]), torch.cat([v, u])])
    return Data(edge_index=edges, edge_type=torch.cat([r, r + 2]), num_nodes=N)


def shop():
    data, (u, r, v) = HeteroData(), triples()
    data["user"].x = torch.eye(6).repeat_interleave(10, 0)
    data["item"].x = torch.eye(7)[:6].repeat_interleave(10, 0)
    data[BUYS].edge_index = torch.stack([u, v])[:, r == 0]
    data["user", "views", "item"].edge_index = torch.stack([u, v])
    return ToUndirected()(data)


def weighted():
    edges = triples()[::2, triples()[1] == 0]
    data = ToUndirected()(Data(x=torch.eye(N), edge_index=edges))
    data.edge_weight, data.time = data.edge_index.sum(0) + 1.0, data.edge_index.prod(0) % 97
    return data


class RGCN(nn.Module):
    def __init__(self, relations=4):
        super().__init__()
        self.embedding, self.conv = nn.Embedding(N, 32), RGCNConv(32, 32, relations)

    def forward(self, x, edge_index, edge_type):
        self.seen = torch.stack([edge_index[0], edge_type, edge_index[1]])
        return self.conv(self.embedding.weight, edge_index, edge_type)


class Sage(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = SAGEConv((-1, -1), 16)

    def forward(self, x, edge_index):
        return self.conv(x, edge_index)


def hetero_trainer(parts, predictor=None, **options):
    torch.manual_seed(0)
    encoder = to_hetero(Sage(), parts[0].metadata())
    return gs.Trainer(encoder, predictor or gs.nn.ProductPredictor(16), parts, **options)


def rows(links):
    return set(map(tuple, links.t().tolist()))


def steps_of(trainer):
    """For each step of an epoch, what the encoder got and the links that were learned from."""
    model, steps = trainer._learner.model, []

    def note(_, args, kwargs):
        if model.training:
            steps.append([args[1], kwargs])

    def loss(pos, neg, weights):
        steps[-1].append(len(pos))
        return pos.sum() * 0

    model.encoders["own"].register_forward_pre_hook(note, with_kwargs=True)
    model.register_forward_hook(lambda _, args, out: steps[-1].append(args[2]))
    trainer._learner.loss = loss
    trainer._learner.train_epoch(1, 1, lambda: None)
    return [(edges, given, pairs[:, :count]) for edges, given, pairs, count in steps]


@pytest.mark.parametrize("source", ["LinkSplit", "Data"])
def test_an_rgcn_learns_and_is_judged_by_filtered_ranks(source, tmp_path):
    torch.manual_seed(0)
    split = gs.split_links(triples(), N, generator=seeded())
    if source == "Data":
        split = SplitLinks(is_undirected=False, generator=seeded())(with_reverses())
    encoder, predictor = RGCN(), gs.nn.DistMultPredictor(32, 4)
    optimizer = torch.optim.Adam([*encoder.parameters(), *predictor.parameters()], 0.02)
    trainer = gs.Trainer(encoder, predictor, split, optimizer=optimizer, valid_at_test=False)
    result = trainer.fit(12, metric="mrr")
    assert result["test"] > 1.5 * result["baselines"]["popularity"]["mrr"]
    assert result["test_metrics"]["recall@10"] > 0.5

    own, ranks = trainer.split, []
    known = rows(torch.cat([own.train, own.valid, own.test], dim=1))
    known |= {(v, (r + 2) % 4, u) for u, r, v in known if source == "Data"}
    every = torch.cartesian_prod(
        torch.arange(N), torch.arange(2 + 2 * (source == "Data")), torch.arange(N)
    )
    score = dict(
        zip(map(tuple, every.tolist()), trainer.score_pairs(every.t()).tolist(), strict=True)
    )
    for u, r, v in own.test.t().tolist():
        for rivals in [(u, r, w) for w in range(N)], [(w, r, v) for w in range(N)]:
            ranks.append(1 + sum(score[x] > score[u, r, v] for x in rivals if x not in known))
    assert result["test"] == pytest.approx(sum(1 / rank for rank in ranks) / len(ranks), abs=2e-3)

    lists = trainer.predict(3, torch.tensor([5]), relation=1)
    new = [x for x in score if x[:2] == (5, 1) and x not in rows(own.train) and x[2] != 5]
    assert (
        list(map(tuple, lists.pairs.t().tolist())) == sorted(new, key=score.get, reverse=True)[:3]
    )
    trainer.save(tmp_path / "model.pt")
    loaded = gs.Trainer.load(tmp_path / "model.pt", RGCN())
    torch.testing.assert_close(loaded.score_pairs(own.test), trainer.score_pairs(own.test))


def test_a_link_is_hidden_with_its_mirror_and_its_reverse_and_nothing_else_is():
    parts = SplitLinks(is_undirected=False, generator=seeded())(with_reverses())
    whole = rows(torch.stack([parts[0].edge_index[0], parts[0].edge_type, parts[0].edge_index[1]]))
    for edges, given, links in steps_of(gs.Trainer(RGCN(), gs.nn.DistMultPredictor(32, 4), parts)):
        hidden = {
            (a, s, b)
            for u, r, v in rows(links)
            for a, b in [(u, v), (v, u)]
            for s in (r % 2, r % 2 + 2)
        }
        assert rows(torch.stack([edges[0], given["edge_type"], edges[1]])) == whole - hidden


def test_a_mirror_is_hidden_even_if_two_relations_share_it():
    u, _, v = triples()[:, triples()[1] == 1]
    edge_index = torch.stack([torch.cat([u, u, v]), torch.cat([v, v, u])])
    data = Data(edge_index=edge_index, edge_type=torch.arange(3).repeat_interleave(len(u)))
    data.num_nodes = N
    parts = SplitLinks(is_undirected=False, generator=seeded())(data)
    for edges, _, links in steps_of(gs.Trainer(RGCN(), gs.nn.DistMultPredictor(32, 4), parts)):
        assert not rows(edges) & (rows(links[::2]) | rows(links[::2].flip(0)))


@pytest.mark.parametrize("loss", ["bce", "bpr", "softmax", lambda pos, neg: (neg - pos).mean()])
def test_a_rank_without_links_adds_nothing_to_the_loss(loss):
    none = torch.zeros(0)
    assert as_loss(loss, 0)(none, none, none) == 0


@pytest.mark.parametrize("transform", [SplitLinks, RandomLinkSplit])
@pytest.mark.parametrize("disjoint", [0, 0.3])
def test_a_to_hetero_model_trains_with_just_its_targets_hidden(transform, disjoint, tmp_path):
    torch.manual_seed(0)
    types = {"edge_types": BUYS, "rev_edge_types": ("item", "rev_buys", "user")}
    parts = transform(num_val=0.1, num_test=0.2, disjoint_train_ratio=disjoint, **types)(shop())
    for edges, _, pairs in steps_of(hetero_trainer(parts)):
        targets = rows(pairs - torch.tensor([[0], [N]]))
        assert rows(edges[BUYS]) == rows(parts[0][BUYS].edge_index) - targets
        assert rows(edges["item", "rev_buys", "user"].flip(0)) == rows(edges[BUYS])
        assert rows(edges["user", "views", "item"]) == rows(shop()["views"].edge_index)
    trainer = hetero_trainer(parts)
    assert trainer.fit(8)["test"] > 0.8
    assert trainer.predict(2).pairs.max() < N
    trainer.save(tmp_path / "model.pt")
    loaded = gs.Trainer.load(tmp_path / "model.pt", to_hetero(Sage(), parts[0].metadata()))
    pairs = trainer.split.test
    torch.testing.assert_close(loaded.score_pairs(pairs), trainer.score_pairs(pairs, adj=parts[1]))


def test_several_edge_types_are_relations_whose_answers_have_the_right_type():
    parts = SplitLinks(edge_types=[BUYS, ("user", "views", "item")], generator=seeded())(shop())
    trainer = hetero_trainer(parts, gs.nn.DistMultPredictor(16, 4))
    result = trainer.fit(8, metric="hits@10")
    assert result["test"] > 0.6
    assert trainer.predict(5, torch.arange(N), relation=0).pairs[2].min() >= N


class Timed(nn.Module):
    def __init__(self):
        super().__init__()
        self.gcn = GCN(N, 16, 1)

    def forward(self, x, edge_index, edge_weight=None, *, time):
        return self.gcn(torch.eye(N), edge_index, edge_weight)


@pytest.mark.parametrize("source", ["Data", "EdgeList"])
def test_weights_and_times_stay_with_their_edges(source):
    split = SplitLinks(generator=seeded())(data := weighted())
    if source == "EdgeList":
        own = {"weight": data.edge_weight, "time": data.time}
        split = gs.io.EdgeList.from_edge_index(data.edge_index, N, **own)
    trainer = gs.Trainer(Timed(), gs.nn.NCNPredictor(16), split)
    held = rows(torch.cat([trainer.split.valid, trainer.split.test], dim=1))
    for edges, given, pairs in steps_of(trainer):
        assert rows(edges) == rows(edges.flip(0))
        assert not rows(edges) & (rows(pairs) | held)
        assert torch.equal(given["edge_weight"], edges.sum(0) + 1.0)
        assert torch.equal(given["time"], edges.prod(0) % 97)


@pytest.mark.parametrize("joins", [None, False, True])
@pytest.mark.parametrize("source", ["LinkSplit", "Data", "table"])
def test_validation_links_can_join_the_graph_for_the_test(source, joins):
    edges = weighted().edge_index
    splits = {
        "LinkSplit": gs.split_links(edges, N, generator=seeded()),
        "Data": SplitLinks(generator=seeded())(weighted()),
        "table": pd.DataFrame({"source": edges[0], "target": edges[1]}),
    }
    modules = gs.nn.DegreeEncoder(8), gs.nn.NCNPredictor(8)
    trainer = gs.Trainer(*modules, splits[source], valid_at_test=joins)
    result, split = trainer.fit(1, metric="auc"), trainer.split
    known = [split.train, *[split.valid] * (source == "Data" if joins is None else joins)]
    adj = gs.from_edge_index(torch.cat(known, dim=1), N, undirected=True)
    scores = (trainer.score_pairs(pairs, adj=adj) for pairs in (split.test, split.test_neg))
    assert result["test"] == pytest.approx(gs.metrics.roc_auc(*scores))


@pytest.mark.parametrize("transform", [SplitLinks, RandomLinkSplit])
@pytest.mark.parametrize("train_negatives", [False, True])
@pytest.mark.parametrize("disjoint", [0, 0.3])
def test_links_of_every_class_are_learned_from(transform, train_negatives, disjoint):
    """Only a part with negatives has its classes raised, so in another 0 is a class of links."""
    data = Data(x=torch.eye(N), edge_index=weighted().edge_index)
    data.edge_label = data.edge_index.sum(0) % 3
    options = {"add_negative_train_samples": train_negatives, "disjoint_train_ratio": disjoint}
    parts = transform(is_undirected=True, **options)(data)
    expected = parts[0].edge_label_index
    expected = expected[:, : expected.size(1) // 2] if train_negatives else expected
    trainer = gs.Trainer(GraphSAGE(N, 8, 1), gs.nn.ProductPredictor(8), parts, batch_size=1000)
    ((_, _, learned),) = steps_of(trainer)
    assert rows(learned.sort(dim=0).values) == rows(expected.sort(dim=0).values)


def test_a_plain_data_trains_in_mini_batches_and_the_rest_is_refused_clearly():
    plain = SplitLinks()(Data(x=torch.eye(N), edge_index=weighted().edge_index))
    head = gs.nn.NCNPredictor(32)
    assert gs.Trainer(GraphSAGE(N, 32, 1), head, plain, neighbors=[3]).fit(1)["best_epoch"] == 1
    typed = gs.split_links(triples(), N)
    for call, message in [
        (lambda: gs.Trainer(RGCN(), head, plain).fit(1), "asks for edge_type"),
        (lambda: gs.Trainer(RGCN(), head, typed, neighbors=[3]), "LinkLoader"),
        (lambda: gs.Trainer(RGCN(), head, typed).predict(), "needs a relation"),
        (lambda: gs.Trainer(RGCN(), head, typed).score_pairs(typed.test[::2]), r"must be \[3, B\]"),
        (lambda: gs.Trainer(RGCN(), head, [weighted()] * 3), "no edge_label_index"),
        (lambda: gs.Trainer(RGCN(), head, SplitLinks(neg_sampling_ratio=0)(weighted())), "negat"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
