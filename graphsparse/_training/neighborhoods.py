"""The part of the graph that a step of mini-batch training works on."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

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
    #: These two are from the whole graph, for the predictors that can take them.
    common: Tensor | None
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
    sets, around = [], None
    if isinstance(predictor, NCNPredictor):
        sets.append(
            gs.common_neighbors(
                adj, pairs, exclude=hidden, undirected=mutual, max_common=_MOST_SHARED
            )
        )
    if isinstance(predictor, TwoHopPredictor):
        around = predictor._read(adj, pairs, hidden, _MOST_SHARED)
        sets += around.overlaps
    named = [pairs.flatten(), *(own.col_indices() for own in sets)]
    seeds, local = torch.cat(named).unique(return_inverse=True)
    ends, *columns = local.split([len(ids) for ids in named])

    sample = gs.sample_subgraph(adj, seeds, neighbors, exclude=hidden, undirected=mutual)
    n_id, rowptr = sample.n_id, adj.crow_indices()
    lost = _lost_degrees(n_id, hidden.flatten() if mutual else hidden[0])
    sets = [
        _csr(s.crow_indices(), c, s.values(), len(n_id)) for s, c in zip(sets, columns, strict=True)
    ]
    return Neighborhood(
        n_id,
        _with_degrees(sample.adj, rowptr[n_id + 1] - rowptr[n_id] - lost),
        ends.view(2, -1),
        sets[0] if sets else None,
        None if around is None else around._replace(overlaps=sets[1:]),
    )


def _with_degrees(sample: Tensor, degrees: Tensor) -> Tensor:
    """A node of the last hop has no sampled row, so a loop stands in for it."""
    lengths = sample.crow_indices().diff()
    degrees = degrees.maximum(lengths)  # a hidden self-loop was counted twice
    is_leaf = (lengths == 0) & (degrees > 0)
    lengths = lengths + is_leaf
    row = torch.repeat_interleave(lengths)
    col = row.masked_scatter(~is_leaf[row], sample.col_indices())
    return _csr(pad(lengths.cumsum(0), (1, 0)), col, (degrees / lengths)[row], len(lengths))


def _lost_degrees(nodes: Tensor, ends: Tensor) -> Tensor:
    ends = ends.sort().values
    return torch.searchsorted(ends, nodes, right=True) - torch.searchsorted(ends, nodes)


def _csr(rowptr: Tensor, col: Tensor, values: Tensor, width: int) -> Tensor:
    return torch.sparse_csr_tensor(
        rowptr, col, values, (len(rowptr) - 1, width), check_invariants=False
    )
