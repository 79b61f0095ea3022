"""The model and the trainer that a config describes."""

import torch
from torch import nn

from .._graph.containers import Kind
from .._training.model import LinkModel
from .._training.task import Task
from .._training.trainer import Trainer
from ..nn import (
    DegreeEncoder,
    NCNCPredictor,
    NCNEncoder,
    NCNPredictor,
    ProductPredictor,
    SpectralEncoder,
    TwoHopPredictor,
)
from ._config import Config
from ._data import Data
from ._imports import build_module, build_sampler, parameters

_NCN_OPTIONS = {"propagation", "feature_dropout", "dropout", "last_dropout"}


def build_trainer(config: Config, data: Data, seed: int, device: torch.device) -> Trainer:
    """The new weights come from torch's global generator."""
    held, split = config.data, data.split(config.data, seed)
    num_features = 0 if data.x is None else data.x.size(1)
    model = build_model(config, data.edges.num_nodes, num_features, data.edges.kind)
    if data.x is not None and held.features is not None:
        model.fit_feature_scale(data.x)
    for encoder in model.encoders.values():
        if isinstance(encoder, SpectralEncoder) and encoder.num_nodes:
            encoder.fit(model.adj_t(Task(split, None, torch.device("cpu")).adj))
        elif isinstance(encoder, SpectralEncoder):
            encoder.fit(model.prepare(data.x))
    model.to(device)
    groups = [
        {"params": model.encoders.parameters(), "lr": config.encoder.lr},
        {"params": model.predictor.parameters(), "lr": config.predictor.lr},
    ]
    own = config.negatives
    return Trainer(
        model,
        model.predictor,
        split,
        data.x,
        negatives=build_sampler(own) if own.module else (own.uniform, own.hard),
        optimizer=torch.optim.Adam(groups, fused=True),
        missing=own.missing,
        non_links=torch.from_numpy(data.edges.non_links.pairs),
        repeats=held.repeats or (held.is_ogb and held.split is None),
        valid_at_test=held.valid_at_test,
        seed=seed,
        **config.model_dump(include={"loss", "lr_decay", "batch_size", "neighbors", "bfloat16"}),
    )


def build_model(
    config: Config, num_nodes: int, num_features: int, kind: Kind = "undirected"
) -> LinkModel:
    """Imports what the config names."""
    wanted = parameters("encoder", config.encoder)
    if not num_features and "in_channels" in wanted and "num_nodes" not in wanted:
        raise ValueError(
            f"{config.encoder.module} takes features, but {config.data.name} has none; "
            "set data.features (--features)"
        )
    own_nodes = num_nodes if "num_nodes" in wanted else None
    if own_nodes and config.neighbors is not None:
        raise ValueError(
            f"{config.encoder.module} takes num_nodes, so it cannot encode the subgraphs that "
            "neighbors asks for; for a vector of each node, set encoder.embedding"
        )
    encoders = _build_encoders(config, num_nodes, num_features)
    transposes = kind == "directed" and config.encoder.flow == "source_to_target"
    return LinkModel(encoders, _build_predictor(config, kind), num_features, own_nodes, transposes)


def _build_encoders(config: Config, num_nodes: int, num_features: int) -> dict[str, nn.Module]:
    width, settings = config.hidden_channels, config.encoder
    ours = SpectralEncoder if settings.spectral else NCNEncoder
    options = settings.model_dump(include={"dropout"} if settings.spectral else _NCN_OPTIONS)
    encoders: dict[str, nn.Module] = {}
    if settings.module is not None:
        sizes = {"in_channels": num_features, "hidden_channels": width, "num_nodes": num_nodes}
        encoders["own"] = build_module("encoder", settings, sizes)
    elif num_features:
        encoders["features"] = ours(num_features, width, **options)
    if settings.embedding:
        encoders["embedding"] = ours(None, width, num_nodes=num_nodes, **options)
    if settings.spectral and not encoders:
        raise ValueError(
            f"{config.data.name} has no features, so encoder.spectral needs encoder.embedding"
        )
    if settings.degrees or (settings.degrees is None and not encoders):
        encoders["degrees"] = DegreeEncoder(width)
    if not encoders:
        raise ValueError(
            f"{config.data.name} has no features, so set encoder.degrees or encoder.embedding"
        )
    return encoders


def _build_predictor(config: Config, kind: Kind) -> nn.Module:
    width, settings = config.hidden_channels, config.predictor
    options = settings.model_dump(include={"dropout", "edge_dropout", "deep_head", "linear_tail"})
    if settings.module is not None:
        return build_module("predictor", settings, {"hidden_channels": width})
    if settings.kind == "product":
        return ProductPredictor(width, dropout=settings.dropout, deep_head=settings.deep_head)
    if settings.kind == "ncn":
        return NCNPredictor(width, **options)
    if settings.kind == "ncnc":
        return NCNCPredictor(width, **options, **settings.completion.model_dump())
    return TwoHopPredictor(width, kind=kind, **options, **settings.two_hop.model_dump())
