import copy
import inspect
import io

import pytest
import torch
from torch_geometric.nn import GraphSAGE

import graphsparse as gs
from graphsparse._training.model_file import _arguments
from tests.training.test_trainer import Dot, split_of

NCN = {"dropout": 0.1, "edge_dropout": 0.2, "deep_head": True, "linear_tail": True}
#: For each of our modules, a value for every argument that is not its default.
ARGUMENTS = {
    "DegreeEncoder": {"dropout": 0.1},
    "NCNEncoder": {"in_channels": None, "num_nodes": 34, "propagation": "sum"}
    | {"feature_dropout": 0.1, "dropout": 0.2, "last_dropout": 0.3},
    "SpectralEncoder": {"in_channels": 5, "num_nodes": None, "dropout": 0.1},
    "ProductPredictor": {"dropout": 0.1, "deep_head": True},
    "DistMultPredictor": {"num_relations": 3},
    "NCNPredictor": NCN,
    "NCNCPredictor": NCN
    | {"scale": 2.0, "offset": 1.0, "pt": 0.3, "alpha": 0.5, "max_residual": 2, "chunk_size": 7},
    "TwoHopPredictor": NCN | {"kind": "directed", "steps": 4, "overlap": False, "smoothing": 2},
}


@pytest.mark.parametrize("name", gs.nn.__all__)
def test_every_argument_of_our_modules_is_read_back(name):
    kind, given = getattr(gs.nn, name), {"hidden_channels": 6, **ARGUMENTS[name]}
    assert _arguments(kind(**given)) == given
    parameters = inspect.signature(kind).parameters.values()
    usual = {p.name: given[p.name] if p.default is p.empty else p.default for p in parameters}
    usual |= {"in_channels": 5} if "in_channels" in usual else {}
    assert _arguments(kind(**usual)) == usual


def same_answers(first, second):
    pairs = first.split.test
    torch.testing.assert_close(first.score_pairs(pairs), second.score_pairs(pairs), atol=0, rtol=0)
    torch.testing.assert_close(tuple(first.predict(3)), tuple(second.predict(3)), atol=0, rtol=0)


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_our_modules_are_rebuilt(tmp_path, kind, dtype):
    x = torch.rand(35 if kind == "bipartite" else 34, 5).to_sparse_csr()
    encoder, predictor = gs.nn.NCNEncoder(5, 4), gs.nn.TwoHopPredictor(4, kind=kind)
    trainer = gs.Trainer(encoder.to(dtype), predictor.to(dtype), split_of(kind), x, neighbors=[3])
    trainer.fit(1)
    trainer.save(tmp_path / "model.pt")
    state = torch.get_rng_state()
    loaded = gs.Trainer.load(tmp_path / "model.pt")
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.load(tmp_path / "model.pt", weights_only=True)["format"] == "graphsparse.model"
    same_answers(trainer, loaded)
    assert len(loaded.fit(1)["loss_by_epoch"]) == 1


def test_a_users_modules_and_functions_are_passed_in(tmp_path):
    def loss(pos, neg):
        return (neg.mean() - pos.mean()).exp()

    path, split = tmp_path / "model.pt", split_of("directed")
    trainer = gs.Trainer(GraphSAGE(5, 4, 2), Dot(), split, torch.rand(34, 5), loss=loss)
    trainer.fit(1)
    trainer.save(path)
    with pytest.raises(ValueError, match="GraphSAGE of your own, so build one and pass it as enc"):
        gs.Trainer.load(path)
    with pytest.raises(ValueError, match="the saved weights do not fit"):
        gs.Trainer.load(path, GraphSAGE(5, 4, 3), Dot())
    same_answers(trainer, loaded := gs.Trainer.load(path, GraphSAGE(5, 4, 2), Dot()))
    with pytest.raises(ValueError, match=r"pass them to Trainer\.load"):
        loaded.fit(1)
    assert gs.Trainer.load(path, GraphSAGE(5, 4, 2), Dot(), loss=loss).fit(1)["best_epoch"] == 1


def through_torch(trainer):
    torch.save(trainer, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("clone", [through_torch, copy.deepcopy])
@pytest.mark.parametrize("neighbors", [None, [3]])
def test_a_copy_of_a_trainer_with_features_trains_on_alike(clone, neighbors):
    modules = gs.nn.NCNEncoder(5, 4, dropout=0.2), gs.nn.NCNCPredictor(4, max_residual=2)
    trainer = gs.Trainer(*modules, split_of("undirected"), torch.rand(34, 5), neighbors=neighbors)
    trainer.fit(1)
    twin = clone(trainer)
    assert twin.fit(2) == trainer.fit(2)
    same_answers(trainer, twin)
