from functools import partial

import networkx as nx
import pytest
import torch
from torch_geometric.nn import GraphSAGE

import graphsparse as gs
from graphsparse._training.job import EpochFinished, Job, RunFinished, RunStarted, StepFinished
from graphsparse._training.model import LinkModel
from graphsparse._training.trainer import Trainer


def trainer_of(graph, seed=0, model=None, **options):
    edges, generator = torch.tensor(list(graph.edges)).t(), torch.Generator().manual_seed(seed)
    model = model or LinkModel(
        {"degrees": gs.nn.DegreeEncoder(4)}, gs.nn.NCNPredictor(4, dropout=0.2)
    )
    split = gs.split_links(edges, len(graph), generator=generator)
    return Trainer(model, torch.optim.Adam(model.parameters(), 0.01), split, seed=seed, **options)


def new_job():
    """Its model draws random numbers when it is made, in training and in scoring."""

    def make_trainer(seed):
        predictor = gs.nn.NCNCPredictor(4, dropout=0.2, offset=0, max_residual=2)
        model = LinkModel({"degrees": gs.nn.DegreeEncoder(4)}, predictor)
        return trainer_of(nx.karate_club_graph(), seed, model, batch_size=28)

    return Job(make_trainer, epochs=2, runs=2, seed=4)


def pair_set(pairs):
    return set(map(tuple, pairs.t().tolist()))


def test_the_model_sees_neither_its_targets_nor_held_out_edges():
    trainer, calls = trainer_of(nx.karate_club_graph(), batch_size=14), []
    trainer.model.predictor.register_forward_pre_hook(lambda _, args: calls.append(args[1:]))
    trainer.train_epoch(1)
    trainer.score(trainer.split.test, trainer.split.test_neg)
    train = pair_set(trainer.split.train) | pair_set(trainer.split.train.flip(0))
    *steps, (scoring_graph, _) = calls
    assert pair_set(scoring_graph.to_dense().nonzero().t()) == train
    assert len(steps) == 4
    for adj, pairs in steps:
        links, negatives = pairs.chunk(2, dim=1)
        hidden = pair_set(links) | pair_set(links.flip(0))
        assert pair_set(adj.to_dense().nonzero().t()) == train - hidden
        assert hidden <= train
        assert not pair_set(negatives) & train


def test_divergence_is_named():
    trainer = trainer_of(nx.karate_club_graph())
    trainer.model.predictor.beta.data.fill_(torch.nan)
    with pytest.raises(ValueError, match="training diverged"):
        trainer.score(trainer.split.test, trainer.split.test_neg)


def test_each_link_may_have_its_own_negatives():
    trainer = trainer_of(nx.karate_club_graph())
    links, negatives = trainer.split.test[:, :3], torch.randint(34, (2, 3, 5))
    _, together = trainer.score(links, negatives)
    for i in range(3):
        torch.testing.assert_close(together[i], trainer.score(links, negatives[:, i])[1])


def test_a_users_encoder_predictor_and_sampler_are_trained():
    class Dot(torch.nn.Module):
        def forward(self, h, adj, pairs):
            seen.append(pairs)
            return (h[pairs[0]] * h[pairs[1]]).sum(dim=1)

    def negatives(adj, links):
        drawn.append(gs.sample_negatives(adj, 2 * links.size(1)))
        return drawn[-1]

    seen, drawn, model = [], [], LinkModel({"sage": GraphSAGE(34, 8, 2)}, Dot(), 34)
    options = {"x": torch.eye(34), "negatives": negatives, "batch_size": 14}
    trainer = trainer_of(nx.karate_club_graph(), model=model, **options)
    losses = [trainer.train_epoch(epoch) for epoch in range(1, 11)]
    assert losses[-1] < 0.95 * losses[0]
    assert [pairs[:, 14:].tolist() for pairs in seen] == [pairs.tolist() for pairs in drawn]


def test_a_job_reports_to_its_callback_and_touches_nothing_else(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events, state = [], torch.get_rng_state()
    records = new_job().run(events.append)
    assert torch.equal(torch.get_rng_state(), state)
    assert (*capsys.readouterr(), list(tmp_path.iterdir())) == ("", "", [])
    run = [RunStarted, *[StepFinished, StepFinished, EpochFinished] * 2, RunFinished]
    assert [(e.run, type(e)) for e in events] == [(i, kind) for i in (1, 2) for kind in run]
    assert [record.seed for record in records] == [4, 5]


def test_a_job_and_its_caller_draw_from_separate_streams():
    expected, draws = new_job().run(), []
    torch.manual_seed(9)
    assert new_job().run(lambda _: draws.append(torch.rand(()))) == expected
    torch.manual_seed(9)
    assert draws == [torch.rand(()) for _ in draws]


def test_a_job_goes_on_from_the_state_of_any_epoch():
    whole, states = new_job(), []
    whole.run(lambda event: isinstance(event, EpochFinished) and states.append(whole.state_dict()))
    scores = [valid for record in whole.records for valid in record.valid_by_epoch]
    best = states[scores.index(max(scores))]["model"]
    torch.testing.assert_close(whole.best_weights, best, atol=0, rtol=0)
    for state in states:
        job = new_job()
        job.load_state_dict(state)
        assert job.run() == whole.records


def test_an_unknown_metric_is_refused_before_training():
    with pytest.raises(ValueError, match="metric must be auc, ap, mrr or hits@K, got 'hits@0'"):
        Job(partial(trainer_of, nx.karate_club_graph()), epochs=1, metric="hits@0")
