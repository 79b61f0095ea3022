"""The part of the graph that a step of mini-batch training works on."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

import graphsparse as gs

from ..nn import NCNPredictor, TwoHopPredictor
from ..nn._two_hop import Surroundings

#: A pair's common neighbours are sampled down to this many, and each higher-order set likewise.
_MOST_SHARED = 8


class Neighborhood(NamedTuple):
    """Nodes are numbered as in `n_id`. The values of `adj` make each row sum to its degree."""

    n_id: Tensor
    adj: Tensor
    pairs: Tensor
    #: From the whole graph, for the predictors that can take it.
    around: Surroundings | None


def neighborhood(
    adj: Tensor,
    pairs: Tensor,
    hidden: Tensor,
    mutual: bool,
    neighbors: Sequence[int],
    predictor: nn.Module,
) -> Neighborhood:
    """Samples around the pairs and the nodes that they share, without the `hidden` links."""
    around, options = None, {"exclude": hidden, "undirected": mutual}
    if isinstance(predictor, TwoHopPredictor):
        around = predictor._surroundings(adj, pairs, hidden, _MOST_SHARED)
    elif isinstance(predictor, NCNPredictor):
        common = gs.common_neighbors(adj, pairs, max_common=_MOST_SHARED, **options)
        around = Surroundings(torch.empty(pairs.size(1), 0), [common])
    sets = [] if around is None else around.sets
    named = [pairs.flatten(), *(own.col_indices() for own in sets)]
    seeds, local = torch.cat(named).unique(return_inverse=True)
    ends, *columns = local.split([len(ids) for ids in named])

    sample = gs.sample_subgraph(adj, seeds, neighbors, **options)
    size, lengths = len(sample.n_id), sample.adj.crow_indices().diff()
    lost = _lost_degrees(sample.n_id, hidden.flatten() if mutual else hidden[0])
    degrees = adj.crow_indices()[sample.n_id + 1] - adj.crow_indices()[sample.n_id] - lost
    degrees = degrees.maximum(lengths)  # a hidden self-loop was counted twice
    # A node of the last hop has no sampled row. A loop stands in for it, and gives its degree.
    is_leaf = (lengths == 0) & (degrees > 0)
    rowptr = torch.cat([lengths.new_zeros(1), (lengths + is_leaf).cumsum(0)])
    row = torch.repeat_interleave(rowptr.diff())
    col = row.masked_scatter(~is_leaf[row], sample.adj.col_indices())
    values = (degrees / lengths.clamp(min=1))[row]
    if around is not None:
        sets = [
            _csr(s.crow_indices(), c, s.values(), size) for s, c in zip(sets, columns, strict=True)
        ]
        around = around._replace(sets=sets)
    return Neighborhood(sample.n_id, _csr(rowptr, col, values, size), ends.view(2, -1), around)


def _lost_degrees(nodes: Tensor, ends: Tensor) -> Tensor:
    ends = ends.sort().values
    return torch.searchsorted(ends, nodes, right=True) - torch.searchsorted(ends, nodes)


def _csr(rowptr: Tensor, col: Tensor, values: Tensor, width: int) -> Tensor:
    return torch.sparse_csr_tensor(
        rowptr, col, values, (len(rowptr) - 1, width), check_invariants=False
    )
