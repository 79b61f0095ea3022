"""What a researcher can change: the loss, the metric, when to stop, and the graph to score on."""

import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.nn.functional import cross_entropy, logsigmoid
from torch_geometric.nn import SAGEConv

import graphsparse as gs
from tests.training.test_trainer import Dot, split_of


class Lookup(torch.nn.Embedding):
    def forward(self, x, adj_t):
        return self.weight


def hinge(pos, neg):
    return (1 - pos.mean() + neg.mean()).relu()


@pytest.mark.parametrize(
    ("loss", "oracle"),
    [
        ("bpr", lambda pos, neg: -logsigmoid(pos[:, None] - neg).sum(1).mean()),
        (
            "softmax",
            lambda pos, neg: cross_entropy(torch.cat([pos[:, None], neg], 1), 0 * pos.long()),
        ),
        (hinge, hinge),
    ],
)
def test_each_link_is_compared_with_its_own_negatives(loss, oracle):
    def corrupt(graph, links):
        targets = (links[1, :, None] + torch.arange(1, 4)) % 34
        return torch.stack([links[0].repeat_interleave(3), targets.flatten()])

    split, table = split_of("directed"), Lookup(34, 3)
    pos, neg = (Dot()(table.weight, None, p) for p in (split.train, corrupt(None, split.train)))
    expected = oracle(pos, neg.view(-1, 3)).item()
    trainer = gs.Trainer(table, Dot(), split, loss=loss, negatives=corrupt, batch_size=999)
    assert trainer.fit(1)["loss_by_epoch"] == [pytest.approx(expected, rel=1e-4)]


@pytest.mark.parametrize("loss", ["bpr", "softmax"])
@pytest.mark.parametrize("negatives", ["mixed", lambda graph, links: links[:, :5] * 0])
def test_a_ranking_loss_falls_with_any_number_of_negatives(loss, negatives):
    table = Lookup(34, 8)
    options = {"negatives": negatives, "optimizer": torch.optim.Adam(table.parameters(), 0.1)}
    trainer = gs.Trainer(table, Dot(), split_of("undirected"), loss=loss, batch_size=14, **options)
    losses = trainer.fit(8, metric="auc")["loss_by_epoch"]
    assert losses[-1] < 0.7 * losses[0]


def test_patience_stops_and_a_metric_may_be_negative():
    values = iter(
        [-5, 0, -3, 7, -4, -3, -1]
    )  # each better epoch is also measured on the test links
    trainer = gs.Trainer(Lookup(34, 3), Dot(), split_of("undirected"))
    result = trainer.fit(30, 2, metric=lambda pos, neg: next(values))
    assert result["valid_by_epoch"] == [-5, -3, -4, -3]
    assert (result["best_epoch"], result["valid"], result["test"]) == (2, -3, 7)


def test_a_users_metric_gets_the_logits_of_links_and_negatives():
    def auc(pos, neg):
        return roc_auc_score([1] * len(pos) + [0] * len(neg), torch.cat([pos, neg]))

    result = gs.Trainer(Lookup(34, 3), Dot(), split_of("undirected")).fit(
        2, metric=auc, select="auc"
    )
    assert result["valid_by_epoch"] == pytest.approx(result["select_by_epoch"])
    assert result["test"] == pytest.approx(result["test_metrics"]["auc"])


def test_the_rates_fall_over_the_second_half_if_asked():
    table, rates = Lookup(34, 3), []
    optimizer = torch.optim.SGD(table.parameters(), 0.01)
    optimizer.register_step_pre_hook(lambda *_: rates.append(optimizer.param_groups[0]["lr"]))
    options = {"optimizer": optimizer, "lr_decay": True, "batch_size": 28}
    gs.Trainer(table, Dot(), split_of("undirected"), **options).fit(2)
    assert rates == pytest.approx([0.01, 0.01, 0.01, 0.005])


def test_messages_follow_the_edges_of_a_directed_graph():
    split, conv, x = split_of("directed"), SAGEConv(5, 4), torch.rand(34, 5)
    trainer = gs.Trainer(conv, Dot(), split, x)
    expected = Dot()(conv(x, split.train), None, split.test)
    torch.testing.assert_close(trainer.score_pairs(split.test), expected)
    found = trainer.predict(3)
    torch.testing.assert_close(
        found.scores, Dot()(conv(x, split.train), None, found.pairs).sigmoid()
    )


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_pairs_are_scored_on_another_graph(kind):
    split, conv = split_of(kind), SAGEConv(5, 4)
    trainer = gs.Trainer(conv, Dot(), split, torch.rand(35 if kind == "bipartite" else 34, 5))
    edges, x = torch.tensor([[0, 1, 2, 0], [1, 2, 3, 3]]), torch.rand(7, 5)
    size, shift = ((3, 4), torch.tensor([[0], [3]])) if kind == "bipartite" else (7, 0)
    joint = edges + shift
    messages = joint if kind == "directed" else torch.cat([joint, joint.flip(0)], dim=1)
    adj = gs.from_edge_index(edges, size).to_sparse_coo()
    expected = Dot()(conv(x, messages), None, joint)
    torch.testing.assert_close(trainer.score_pairs(edges, adj=adj, x=x), expected)
    with pytest.raises(ValueError, match="a row for each of 7 nodes"):
        trainer.score_pairs(edges, adj=adj)


def test_a_torch_without_onednn_trains_in_float32(monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    with pytest.warns(UserWarning, match="has no bfloat16"):
        gs.Trainer(Lookup(34, 3), Dot(), split_of("undirected"), bfloat16=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hinge"}, "loss must be 'bce', 'bpr', 'softmax' or a function"),
        ({"loss": "bpr", "missing": 0.1}, "missing applies only to the loss 'bce'"),
        ({"loss": lambda pos, neg: pos}, "a tensor of one number, got the shape"),
        ({"negatives": (0, 3)}, r"negatives\[0\]"),
        ({"metric": lambda pos, neg: torch.nan}, "gave NaN"),
        ({"patience": 0}, "patience"),
    ],
)
def test_bad_input_is_named(options, message):
    of_fit = {name: options.pop(name) for name in ("metric", "patience") if name in options}
    with pytest.raises(ValueError, match=message):
        gs.Trainer(Lookup(34, 3), Dot(), split_of("undirected"), **options).fit(1, **of_fit)
