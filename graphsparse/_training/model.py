"""Encoders and a predictor as one module."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ..nn import DegreeEncoder, NCNEncoder

#: Below this share of non-zeros, features are faster as a sparse matrix.
_SPARSE_DENSITY = 0.2


class LinkModel(nn.Module):
    """Node vectors are the sum of what the encoders give, and the predictor scores pairs of them.

    Args:
        encoders: each is called as `encoder(x, adj)`. One named "embedding" gets node ids as `x`.
        predictor: called as `predictor(h, adj, pairs)`.
        num_features: the width of `x`.
    """

    feature_scale: Tensor

    def __init__(
        self, encoders: Mapping[str, nn.Module], predictor: nn.Module, num_features: int = 0
    ) -> None:
        super().__init__()
        if not encoders:
            raise ValueError("encoders must hold at least one module")
        self.encoders, self.predictor = nn.ModuleDict(encoders), predictor
        self.register_buffer("feature_scale", torch.ones(num_features))

    @property
    def num_features(self) -> int:
        return len(self.feature_scale)

    def fit_feature_scale(self, x: Tensor) -> None:
        """Brings users' columns, whatever their units, into [-1, 1]. Zeros stay zeros."""
        largest = x.abs().amax(dim=0)
        self.feature_scale.copy_(torch.where(largest > 0, largest, 1))

    def prepare(self, x: Tensor | None) -> Tensor | None:
        """Raw features in the form that `encode` takes."""
        if (found := 0 if x is None else x.size(1)) != self.num_features:
            raise ValueError(
                f"the model takes {self.num_features} features for each node, got {found}"
            )
        if x is None:
            return None
        x = x.to(self.feature_scale) / self.feature_scale
        # Other encoders may not take a sparse matrix.
        ours = all(isinstance(e, NCNEncoder | DegreeEncoder) for e in self.encoders.values())
        return x.to_sparse_csr() if ours and x.count_nonzero() < _SPARSE_DENSITY * x.numel() else x

    def encode(self, x: Tensor | None, adj: Tensor, n_id: Tensor | None = None) -> Tensor:
        """`n_id` gives each node's row of the embedding, if the graph is not the training one."""
        first, *rest = (
            encoder(n_id if name == "embedding" else x, adj)
            for name, encoder in self.encoders.items()
        )
        return sum(rest, first)

    def forward(self, x: Tensor | None, adj: Tensor, pairs: Tensor) -> Tensor:
        return self.predictor(self.encode(x, adj), adj, pairs)
