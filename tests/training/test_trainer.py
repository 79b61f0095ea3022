import copy
from dataclasses import replace

import networkx as nx
import pytest
import torch
from torch.nn.functional import softplus
from torch_geometric.nn import GraphSAGE

import graphsparse as gs

KARATE = torch.tensor(list(nx.karate_club_graph().edges)).t()


@pytest.fixture
def split():
    return gs.split_links(KARATE, 34, generator=torch.Generator().manual_seed(0))


class Dot(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = []

    def forward(self, h, adj, pairs):
        if self.training:
            self.calls.append((adj, pairs))
        return (h[pairs[0]] * h[pairs[1]]).sum(dim=1)


def pair_set(pairs, both_ways=False):
    return set(
        map(tuple, (torch.cat([pairs, pairs.flip(0)], 1) if both_ways else pairs).t().tolist())
    )


def split_of(kind):
    if kind == "bipartite":
        edges = (torch.rand(20, 15) < 0.3).nonzero().t()
        return gs.split_links(edges, (20, 15), undirected=False)
    edges = torch.cat([KARATE, KARATE[:, ::3].flip(0)], dim=1)
    return gs.split_links(edges, 34, undirected=kind == "undirected")


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_the_model_sees_neither_its_targets_nor_held_out_edges(kind):
    split, predictor, mutual = split_of(kind), Dot(), kind != "directed"
    gs.Trainer(gs.nn.DegreeEncoder(4), predictor, split, batch_size=14).fit(1, metric="auc")
    train = pair_set(split.train + torch.tensor([[0], [20 * (kind == "bipartite")]]), mutual)
    assert len(predictor.calls) == split.train.size(1) // 14
    for adj, pairs in predictor.calls:
        hidden, negatives = pair_set(pairs[:, :14], mutual), pairs[:, 14:]
        assert hidden <= train
        assert pair_set(adj.to_dense().nonzero().t()) == train - hidden
        assert not pair_set(negatives) & train
        assert kind != "bipartite" or negatives[0].max() < 20 <= negatives[1].min()


def test_links_come_in_either_order_as_negatives_do(split):
    gs.Trainer(gs.nn.DegreeEncoder(4), dot := Dot(), split, batch_size=56).fit(1)
    links = dot.calls[0][1][:, :56]
    assert 14 < (links[0] < links[1]).sum() < 42


@pytest.mark.parametrize("neighbors", [None, [3, 3]])
def test_a_users_encoder_predictor_and_sampler_are_trained(split, neighbors):
    def negatives(graph, links):
        drawn.append(gs.sample_negatives(graph, 2 * links.size(1)))
        return drawn[-1]

    drawn, dot, encoder = [], Dot(), GraphSAGE(34, 8, 2)
    optimizer = torch.optim.Adam(encoder.parameters(), 0.02)
    options = {"negatives": negatives, "optimizer": optimizer, "neighbors": neighbors}
    result = gs.Trainer(encoder, dot, split, torch.eye(34), batch_size=14, **options).fit(10)
    assert result["loss_by_epoch"][-1] < 0.95 * result["loss_by_epoch"][0]
    assert optimizer.param_groups[0]["lr"] == 0.02
    if neighbors is None:
        assert [pairs[:, 14:].tolist() for _, pairs in dot.calls] == [p.tolist() for p in drawn]
    assert all((adj.values() == 1).all() for adj, _ in dot.calls)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_loss(split, missing):
    class Table(torch.nn.Embedding):
        def forward(self, x, adj):
            return super().forward(x)

    table, wrong, weights = Table(34, 3), split.test_neg, torch.rand(split.test_neg.size(1))
    right, p = (Dot()(table.weight, None, pairs).detach() for pairs in (split.train, wrong))
    expected = softplus(-right).sum() - (weights * (-(1 - missing) * p.sigmoid()).log1p()).sum()
    options = {"negatives": lambda *_: (wrong, weights), "missing": missing, "batch_size": 56}
    result = gs.Trainer(table, Dot(), split, torch.arange(34), **options).fit(1)
    assert result["loss_by_epoch"] == [pytest.approx(float(expected) / 56, rel=1e-4)]


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_the_modules_are_left_at_the_best_epoch_and_the_result_is_theirs(kind):
    split, seen = split_of(kind), []
    encoder, predictor = gs.nn.DegreeEncoder(8), gs.nn.TwoHopPredictor(8, kind=kind)
    trainer, state = gs.Trainer(encoder, predictor, split, batch_size=20), torch.get_rng_state()
    result = trainer.fit(4, callback=lambda _: seen.append(copy.deepcopy(predictor.state_dict())))
    assert torch.equal(torch.get_rng_state(), state)
    curve = result["valid_by_epoch"]
    assert result["best_epoch"] == 1 + curve.index(max(curve))
    torch.testing.assert_close(predictor.state_dict(), seen[result["best_epoch"] - 1])

    scores = map(trainer.score_pairs, (split.test, split.test_neg))
    assert result["test_metrics"]["auc"] == pytest.approx(gs.metrics.roc_auc(*scores))
    found, mutual = trainer.predict(16), kind == "undirected"
    torch.testing.assert_close(found.scores, trainer.score_pairs(found.pairs).sigmoid())
    assert not pair_set(found.pairs) & pair_set(split.train, mutual)
    valid = gs.from_edge_index(split.valid, split.size, undirected=mutual)
    others = found.pairs[:, ~gs.has_edges(valid, found.pairs)]
    assert result["test"] == gs.metrics.recall_at_k(others, split.test, 10, undirected=mutual)


def test_each_link_may_have_its_own_negatives(split):
    valid, test = (torch.randint(34, (2, part.size(1), 5)) for part in (split.valid, split.test))
    trainer = gs.Trainer(
        gs.nn.DegreeEncoder(4), Dot(), replace(split, valid_neg=valid, test_neg=test)
    )
    result = trainer.fit(1, metric="mrr")
    own = torch.stack([trainer.score_pairs(test[:, i]) for i in range(test.size(1))])
    assert result["test"] == pytest.approx(gs.metrics.mrr(trainer.score_pairs(split.test), own))


def test_a_second_fit_starts_at_the_full_rate(split):
    trainer = gs.Trainer(gs.nn.DegreeEncoder(4), Dot(), split, batch_size=56)
    rates, (group,) = [], trainer._learner.optimizer.param_groups
    for _ in range(2):
        trainer.fit(4, callback=lambda _: rates.append(group["lr"]))
    assert rates == pytest.approx([0.003, 0.003, 0.003, 0.0015] * 2)


def test_divergence_is_named(split):
    predictor = gs.nn.NCNPredictor(4)
    predictor.beta.data.fill_(torch.nan)
    with pytest.raises(ValueError, match="training diverged"):
        gs.Trainer(gs.nn.DegreeEncoder(4), predictor, split).fit(1)


def test_a_leaky_split_is_refused_unless_pairs_repeat(split):
    leaky = replace(split, train=torch.cat([split.train, split.test[:, :3].flip(0)], dim=1))
    with pytest.raises(ValueError, match="of its links, 3 are in both train and test;"):
        gs.Trainer(gs.nn.DegreeEncoder(4), Dot(), leaky)
    assert gs.Trainer(gs.nn.DegreeEncoder(4), Dot(), leaky, repeats=True).split is leaky


@pytest.mark.parametrize("base", [gs.nn.NCNPredictor, gs.nn.TwoHopPredictor])
def test_mini_batches_go_through_a_subclasss_forward(split, base):
    modes = []

    class Own(base):
        def forward(self, h, adj, pairs):
            modes.append(self.training)
            return super().forward(h, adj, pairs)

    gs.Trainer(gs.nn.DegreeEncoder(4), Own(4), split, batch_size=14, neighbors=[3]).fit(1)
    assert sum(modes) == split.train.size(1) // 14


@pytest.mark.parametrize("neighbors", [None, [3]])
def test_an_embedding_takes_the_users_ids(split, neighbors):
    encoder = gs.nn.NCNEncoder(None, 4, num_nodes=3)
    before, ids = encoder.weight.detach().clone(), torch.arange(34) % 2
    gs.Trainer(encoder, Dot(), split, ids, neighbors=neighbors).fit(1)
    assert (encoder.weight != before).any(1).tolist() == [True, True, False]


class Table(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(34, 4))

    def forward(self, x, adj):
        return self.weight


class Wide(Dot):
    def forward(self, h, adj, pairs):
        return h[pairs[0]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"encoder": len}, "encoder must be a torch module"),
        ({"split": 7}, "int"),
        ({"x": torch.eye(3)}, "a row for each of 34 nodes"),
        ({"negatives": "hard"}, "negatives must be 'mixed', 'uniform', two counts or a function"),
        ({"negatives": lambda graph, links: links + 34}, r"negatives\[0, 0\]"),
        ({"negatives": lambda graph, links: (links, torch.ones(1))}, "weights of shape"),
        ({"negatives": lambda graph, links: (links, links[0].numpy())}, "must be a tensor"),
        ({"negatives": lambda graph, links: (links, -1.0 - links[0])}, "must be 0 or more"),
        ({"x": torch.eye(34).log()}, r"x\[0, 1\] is -inf"),
        ({"optimizer": torch.optim.Adam}, "an instance of a torch optimizer"),
        ({"neighbors": [-2]}, "neighbors"),
        ({"neighbors": []}, "at least one hop"),
        ({"encoder": Table(), "neighbors": [-1] * 5}, "a vector for each node of a subgraph"),
        ({"missing": 1}, "missing must be at least 0 and less than 1"),
        ({"predictor": Wide()}, "one logit for each"),
        ({"predictor": gs.nn.TwoHopPredictor(4, kind="directed")}, "kind='undirected'"),
        ({"metric": "hits@0"}, "metric must be recall@10, .* got 'hits@0'"),
    ],
)
def test_bad_input_is_named(split, change, message):
    arguments = {"encoder": gs.nn.DegreeEncoder(4), "predictor": Dot(), "split": split} | change
    metric = arguments.pop("metric", "auc")
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        gs.Trainer(**arguments).fit(1, metric=metric)
