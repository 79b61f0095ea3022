"""An encoder that starts from principal axes, and so has little left to learn."""

from typing import Self

import torch
from torch import Tensor, nn

from .._graph.arguments import as_count
from .._graph.containers import Adjacency
from .._graph.convert import to_csr
from .._graph.product import spmm
from ._encoders import embedded, num_inputs
from ._layers import Dropout, as_probability


class SpectralEncoder(nn.Module):
    """Features, or each node's links, along their leading singular vectors; then a learned map.

    A weight for each feature or node can learn the training links by heart. Here the axes are
    fixed, and the map starts as the identity. Call `fit` once before training; the axes are in the
    `state_dict`. With features it ignores the graph, so give a `TwoHopPredictor` some `smoothing`.

    Args:
        in_channels: the number of features, or None to encode the rows of `adj_t`.
        hidden_channels: the number of axes.
        num_nodes: the size of the graph, if there are no features.
        dropout: before the learned map.

    >>> x = torch.rand(3, 5)
    >>> SpectralEncoder(5, 2).fit(x)(x, None).shape
    torch.Size([3, 2])
    """

    axes: Tensor
    shift: Tensor

    def __init__(
        self,
        in_channels: int | None,
        hidden_channels: int,
        *,
        num_nodes: int | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        width, inputs = (
            as_count(hidden_channels, "hidden_channels", 1),
            num_inputs(in_channels, num_nodes),
        )
        self.num_nodes = num_nodes
        self.register_buffer("axes", torch.zeros(inputs, width))
        self.register_buffer("shift", torch.zeros(width))
        self.dropout = Dropout(as_probability(dropout, "dropout"))
        self.weight = nn.Parameter(torch.eye(width))

    @torch.no_grad()
    def fit(self, x: Tensor | Adjacency) -> Self:
        """Finds the axes. Columns of counts that are mostly 0 are weighted by rarity, as words are
        in latent semantic analysis (Deerwester et al., 1990); other features are standardised.

        Args:
            x: the features, which are made dense for this call; or the training graph.

        Returns:
            The encoder itself.
        """
        if self.num_nodes is None:
            rows, scale, centre = _weighted(self._checked(x).to_dense().to(self.axes))
        else:
            rows = self._checked(to_csr(x)).to(self.axes).to_sparse_coo()
        rank = min(self.axes.size(1), *rows.shape)
        _, values, axes = torch.svd_lowrank(rows, min(rank + 16, *rows.shape), niter=4)
        if self.num_nodes is None:
            axes = scale[:, None] * axes[:, :rank]
            shift = -centre @ axes
            vectors = x.to_dense().to(axes) @ axes + shift
        else:  # so that the products of two rows add up to their entry, apart from the signs
            axes = axes[:, :rank] * torch.where(values > 1e-4, values.rsqrt(), 0)[:rank]
            shift, vectors = axes.new_zeros(rank), rows @ axes
        size = 4 * vectors.square().mean().sqrt().clamp(min=1e-30)
        self.axes.zero_()[:, :rank], self.shift.zero_()[:rank] = axes / size, shift / size
        return self

    def forward(self, x: Tensor | None, adj_t: Adjacency) -> Tensor:
        """Encodes every node.

        Args:
            x: `[N, in_channels]`, dense or sparse. Without features, None for all nodes in order,
                or their ids `[N]`.
            adj_t: `[N, N]`, which is read only without features.

        Returns:
            `[N, hidden_channels]`.
        """
        if not self.axes.any():
            raise ValueError("this SpectralEncoder has no axes; call fit, on input that varies")
        if self.num_nodes is not None:
            h = spmm(adj_t, embedded(self.axes, x))
        elif (x := self._checked(x)).layout == torch.strided:
            h = x.to(self.axes.dtype) @ self.axes
        else:
            h = spmm(x, self.axes)
        return self.dropout(h + self.shift) @ self.weight

    def _checked(self, x: object) -> Tensor:
        if not isinstance(x, Tensor) or x.shape[1:] != self.axes.shape[:1]:
            found = list(x.shape) if isinstance(x, Tensor) else type(x).__name__
            raise ValueError(f"x must be a tensor of shape [N, {len(self.axes)}], got {found}")
        return x


def _weighted(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The rows to take the axes of, and the factor and the centre of each column."""
    used = x.count_nonzero(dim=0)
    if x.min() >= 0 and used.sum() < 0.5 * x.numel():
        scale = (((1 + len(x)) / (1 + used)).log() + 1).to(x)
        return nn.functional.normalize(x * scale), scale, torch.zeros_like(scale)
    centre, spread = x.mean(dim=0), x.std(dim=0, correction=0)
    scale = torch.where(spread > 0, 1 / spread, 0)
    return (x - centre) * scale, scale, centre
