"""Encoders: from a graph, and perhaps node features, to node vectors."""

import torch
from torch import Tensor, nn

from .._graph.arguments import as_count, as_integers, check_range
from .._graph.containers import Adjacency
from .._graph.edges import dropout_edges
from .._graph.product import spmm
from .._graph.view import view
from ._layers import Dropout, as_probability, layer


class NCNEncoder(nn.Module):
    """NCN's encoder: a linear map or an embedding, then one step of propagation without weights.

    Wang, Yang and Zhang (2024), arXiv 2302.00890.

    Args:
        in_channels: the number of features, or None to learn a vector for each node.
        hidden_channels: the width of the result.
        num_nodes: the number of those vectors.
        propagation: "gcn" is `D^-1/2 (A + I) D^-1/2` times a learned factor; "sum" is `A + I`.
        feature_dropout, dropout, last_dropout: on the features, before the step, and after it.

    >>> adj_t = torch.ones(3, 3).triu(1).to_sparse_csr()
    >>> NCNEncoder(5, 8)(torch.rand(3, 5), adj_t).shape
    torch.Size([3, 8])
    """

    def __init__(
        self,
        in_channels: int | None,
        hidden_channels: int,
        *,
        num_nodes: int | None = None,
        propagation: str = "gcn",
        feature_dropout: float = 0.0,
        dropout: float = 0.0,
        last_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        width = as_count(hidden_channels, "hidden_channels", 1)
        inputs = num_inputs(in_channels, num_nodes)
        if propagation not in ("gcn", "sum"):
            raise ValueError(f"propagation must be gcn or sum, got {propagation!r}")
        self.feature_dropout = Dropout(as_probability(feature_dropout, "feature_dropout"))
        self.dropout = Dropout(as_probability(dropout, "dropout"))
        self.last_dropout = Dropout(as_probability(last_dropout, "last_dropout"))

        self.bias: nn.Parameter | None = None
        if in_channels is None:
            weight = nn.init.orthogonal_(torch.empty(inputs, width))
        else:  # nn.Linear's start, but a row for each feature, as the sparse product reads it
            linear = nn.Linear(inputs, width)
            weight, self.bias = linear.weight.detach().t().contiguous(), linear.bias
        self.weight = nn.Parameter(weight)
        self.factor = nn.Parameter(torch.randn(())) if propagation == "gcn" else None

    def forward(self, x: Tensor | Adjacency | None, adj_t: Adjacency) -> Tensor:
        """Encodes every node.

        Args:
            x: `[N, in_channels]`, dense or sparse; sparse features cost time for their stored
                entries only. With an embedding, None for all nodes in order, or their ids `[N]`.
            adj_t: `[N, N]`. Row `u` lists the nodes that `u` hears from; its values weight them.

        Returns:
            `[N, hidden_channels]`.
        """
        return self._encode(x, adj_t)

    def _encode(
        self, x: Tensor | Adjacency | None, adj_t: Adjacency, first: Tensor | None = None
    ) -> Tensor:
        """Given the `first` rows of `adj_t`, it encodes only their nodes."""
        h = self.dropout(
            embedded(self.weight, x) if self.bias is None else self._project(x) + self.bias
        )
        if (size := _num_nodes(adj_t)) != len(h):
            raise ValueError(f"adj_t has {size} nodes, but x stands for {len(h)}")

        def step(h: Tensor) -> Tensor:
            return spmm(adj_t, h) + h if first is None else spmm(first, h) + h[: len(first)]

        if self.factor is None:
            return self.last_dropout(step(h))
        norm = (spmm(adj_t, h.new_ones(size, 1)) + 1).rsqrt()
        h = step(h * norm)
        return self.last_dropout(h * (norm[: len(h)] * self.factor))

    def _project(self, x: Tensor | Adjacency | None) -> Tensor:
        if x is None:
            raise TypeError(f"x must hold {len(self.weight)} features for each node, got None")
        dense = isinstance(x, Tensor) and x.layout == torch.strided
        shape = x.shape if dense else view(x, "x").shape
        if shape[1:] != self.weight.shape[:1]:
            raise ValueError(f"x must have shape [N, {len(self.weight)}], got {list(shape)}")
        if dense:
            return self.feature_dropout(x.to(self.weight.dtype)) @ self.weight
        if self.training and self.feature_dropout.p:
            x = dropout_edges(x, self.feature_dropout.p)
        return spmm(x, self.weight)


class DegreeEncoder(nn.Module):
    """Node vectors from degrees alone, for a graph without features.

    An MLP reads each node's degree and the mean degrees one and two steps away. With these
    vectors, NCN can learn any weighting of common neighbours by degree, resource allocation among
    them. No parameter belongs to a node, so a trained model applies to new nodes and new graphs.

    Args:
        hidden_channels: the width of the result.
        dropout: in the hidden layer.

    >>> DegreeEncoder(8)(None, torch.ones(3, 3).triu(1).to_sparse_csr()).shape
    torch.Size([3, 8])
    """

    def __init__(self, hidden_channels: int, *, dropout: float = 0.0) -> None:
        super().__init__()
        width = as_count(hidden_channels, "hidden_channels", 1)
        self.hidden = layer(6, width, as_probability(dropout, "dropout"))
        self.out = nn.Linear(width, width)

    def forward(self, x: object, adj_t: Adjacency) -> Tensor:
        """Encodes every node, in time linear in the graph.

        Args:
            x: ignored.
            adj_t: `[N, N]`. A degree is the sum of a row.

        Returns:
            `[N, hidden_channels]`.
        """
        degree = spmm(adj_t, self.out.weight.new_ones(_num_nodes(adj_t), 1))
        own = torch.cat([degree.log1p() / 2, 2 * (degree + 1).rsqrt()], dim=1)
        near = spmm(adj_t, own) / degree.clamp(min=1)
        far = spmm(adj_t, near) / degree.clamp(min=1)
        return self.out(self.hidden(torch.cat([own, near, far], dim=1) - 1))


def num_inputs(in_channels: int | None, num_nodes: int | None) -> int:
    if (in_channels is None) == (num_nodes is None):
        raise ValueError(
            "give either in_channels, for features, or num_nodes, for an embedding; "
            f"got {in_channels} and {num_nodes}"
        )
    if in_channels is None:
        return as_count(num_nodes, "num_nodes", 1)
    return as_count(in_channels, "in_channels", 1)


def embedded(table: Tensor, ids: Tensor | None) -> Tensor:
    if ids is None:
        return table
    ids = as_integers(ids, "x", table.device)
    if ids.dim() != 1:
        raise ValueError(f"x must be None or node ids of shape [N], got {list(ids.shape)}")
    check_range(ids, len(table), "x[{}]", f"the embedding has {len(table)} rows")
    return table.index_select(0, ids)


def _num_nodes(adj_t: Adjacency) -> int:
    m, n = view(adj_t, "adj_t").shape
    if m != n:
        raise ValueError(f"adj_t must be square, got {[m, n]}")
    return n
