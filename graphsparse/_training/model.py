"""Encoders and a predictor as one module."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from .._graph.convert import from_edge_index, to_edge_index
from ..nn import DegreeEncoder, NCNEncoder, SpectralEncoder
from .calls import encode_messages, joined_features, parameters_of, takes_matrix
from .messages import Messages
from .task import Seen, matrix_of

#: How many pairs are scored at a time outside training.
SCORING_BATCH = 1 << 15
#: Below this share of non-zeros, features are faster as a sparse matrix.
_SPARSE_DENSITY = 0.2
#: These take sparse features, and read a sampled graph's values as the weights they are.
OUR_ENCODERS = NCNEncoder, DegreeEncoder, SpectralEncoder


class LinkModel(nn.Module):
    """Node vectors are the sum of what the encoders give, and the predictor scores pairs of them.

    Args:
        encoders: each is called as `encoder(x, adj_t)`. One named "embedding" gets node ids as `x`.
        predictor: called as `predictor(h, adj, pairs)`.
        num_features: the width of `x`; None if the encoders get `x` as it is.
        own_nodes: if the encoder named "own" is made for certain nodes, their number.
        transposes: whether `adj_t` is the transpose of `adj`, so that messages follow the edges of
            a directed graph. Otherwise the encoders get `adj` itself.
    """

    feature_scale: Tensor

    def __init__(
        self,
        encoders: Mapping[str, nn.Module],
        predictor: nn.Module,
        num_features: int | None = 0,
        own_nodes: int | None = None,
        transposes: bool = False,
    ) -> None:
        super().__init__()
        self.encoders, self.predictor = nn.ModuleDict(encoders), predictor
        self.num_features, self.own_nodes, self.transposes = num_features, own_nodes, transposes
        self.register_buffer("feature_scale", torch.ones(num_features or 0))

    @property
    def is_ours(self) -> bool:
        parts = *self.encoders.values(), self.predictor
        return all(type(part).__module__.startswith("graphsparse.") for part in parts)

    def fit_feature_scale(self, x: Tensor) -> None:
        """Brings users' columns, whatever their units, into [-1, 1]. Zeros stay zeros."""
        largest = x.abs().amax(dim=0)
        self.feature_scale.copy_(torch.where(largest > 0, largest, 1))

    def prepare(self, x: Any) -> Any:
        """Raw features in the form that `encode` takes."""
        if isinstance(x, dict):
            return {key: self.prepare(own) for key, own in x.items()}
        if self.num_features is None:
            like = self.feature_scale
            return x if x is None else x.to(like if x.is_floating_point() else like.device)
        if (found := 0 if x is None else x.size(1)) != self.num_features:
            raise ValueError(
                f"the model takes {self.num_features} features for each node, got {found}"
            )
        if x is None:
            return None
        x = x.to(self.feature_scale) / self.feature_scale
        ours = all(isinstance(encoder, OUR_ENCODERS) for encoder in self.encoders.values())
        return x.to_sparse_csr() if ours and x.count_nonzero() < _SPARSE_DENSITY * x.numel() else x

    def adj_t(self, adj: Tensor) -> Tensor:
        """The encoders' graph, in which row `v` lists the nodes that `v` hears from."""
        return from_edge_index(to_edge_index(adj)[0].flip(0), len(adj)) if self.transposes else adj

    def encode(self, x: Any, seen: Seen, n_id: Tensor | None = None) -> Tensor:
        """`n_id` gives each node's row of the embedding, if the graph is not the training one."""
        own = self.encoders["own"] if "own" in self.encoders else None  # noqa: SIM401
        if isinstance(seen, Messages) and own is not None and not takes_matrix(own):
            return encode_messages(own, x, seen, self.feature_scale.dtype)
        adj_t, x = self.adj_t(matrix_of(seen)), joined_features(x)
        first, *rest = (
            _as_trained(encoder, x, adj_t, n_id, self.own_nodes)
            if name == "own" and self.own_nodes and n_id is not None
            else encoder(n_id if name == "embedding" else x, adj_t)
            for name, encoder in self.encoders.items()
        )
        return sum(rest, first)

    def score(self, h: Tensor, seen: Seen, pairs: Tensor) -> Tensor:
        """The relations of `[3, B]` links go to a predictor that has the parameter `edge_type`."""
        relations = {}
        if len(pairs) == 3:
            if "edge_type" in parameters_of(self.predictor):
                relations["edge_type"] = pairs[1]
            pairs = pairs[::2].contiguous()
        logits = self.predictor(h, matrix_of(seen), pairs, **relations)
        if logits.shape not in (pairs.shape[1:], (pairs.size(1), 1)):
            raise ValueError(
                f"the predictor must give one logit for each of {pairs.size(1)} pairs, "
                f"got the shape {list(logits.shape)}"
            )
        return logits.flatten()

    def forward(self, x: Any, seen: Seen, pairs: Tensor) -> Tensor:
        return self.score(self.encode(x, seen), seen, pairs)


def _as_trained(
    encoder: nn.Module, x: Tensor | None, adj: Tensor, n_id: Tensor, num_nodes: int
) -> Tensor:
    """Encodes the nodes under the numbers that they had in training. Absent ones are blank."""
    adj = from_edge_index(n_id[to_edge_index(adj)[0]], num_nodes)
    x = None if x is None else x.new_zeros(num_nodes, x.size(1)).index_copy_(0, n_id, x)
    return encoder(x, adj)[n_id]
