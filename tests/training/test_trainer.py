import networkx as nx
import pytest
import torch

from graphsparse._training.ranks import Ranks
from graphsparse._training.trainer import Trainer
from graphsparse.cli._config_file import load_config
from graphsparse.cli._data import Graph


def trainer_of(graph, **settings):
    config = load_config(None, {"data.edges": "a", "hidden_channels": 4, **settings})
    data = Graph(torch.tensor(list(graph.edges)).t(), len(graph))
    return Trainer(config, data, 0, Ranks(torch.device("cpu")))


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
