"""The encoders and the predictor that a config describes, as one module."""

import torch
from torch import Tensor, nn

import graphsparse as gs

from ..cli._config import Config, PredictorConfig

#: Below this share of non-zeros, features are faster as a sparse matrix.
_SPARSE_DENSITY = 0.2


class LinkModel(nn.Module):
    """Node vectors are the sum of what the features, the embedding and the degrees give."""

    feature_scale: Tensor

    def __init__(self, config: Config, num_nodes: int, num_features: int) -> None:
        super().__init__()
        width, settings = config.hidden_channels, config.encoder
        options = settings.model_dump(exclude={"degrees", "embedding", "lr"})
        self.encoders = nn.ModuleDict()
        if num_features:
            self.encoders["features"] = gs.nn.NCNEncoder(num_features, width, **options)
        if settings.embedding:
            self.encoders["embedding"] = gs.nn.NCNEncoder(
                None, width, num_nodes=num_nodes, **options
            )
        if settings.degrees or (settings.degrees is None and not self.encoders):
            self.encoders["degrees"] = gs.nn.DegreeEncoder(width)
        if not self.encoders:
            raise ValueError(
                f"{config.data.name} has no features, so set encoder.degrees or encoder.embedding"
            )
        self.predictor = _predictor(width, config.predictor)
        self.register_buffer("feature_scale", torch.ones(num_features))

    def fit_feature_scale(self, x: Tensor) -> None:
        """Brings users' columns, whatever their units, into [-1, 1]. Zeros stay zeros."""
        largest = x.abs().amax(dim=0)
        self.feature_scale.copy_(torch.where(largest > 0, largest, 1))

    def prepare(self, x: Tensor | None) -> Tensor | None:
        """Raw features in the form that `encode` takes."""
        if x is None:
            return None
        x = x.to(self.feature_scale) / self.feature_scale
        return x.to_sparse_csr() if x.count_nonzero() < _SPARSE_DENSITY * x.numel() else x

    def encode(self, x: Tensor | None, adj: Tensor, n_id: Tensor | None = None) -> Tensor:
        """`n_id` gives each node's row of the embedding, if the graph is not the training one."""
        first, *rest = (
            encoder(n_id if name == "embedding" else x, adj)
            for name, encoder in self.encoders.items()
        )
        return sum(rest, first)

    def forward(self, x: Tensor | None, adj: Tensor, pairs: Tensor) -> Tensor:
        return self.predictor(self.encode(x, adj), adj, pairs)


def _predictor(width: int, config: PredictorConfig) -> nn.Module:
    if config.kind == "product":
        return gs.nn.ProductPredictor(width, dropout=config.dropout, deep_head=config.deep_head)
    options = config.model_dump(exclude={"kind", "lr", "completion"})
    if config.kind == "ncn":
        return gs.nn.NCNPredictor(width, **options)
    return gs.nn.NCNCPredictor(width, **options, **config.completion.model_dump())
