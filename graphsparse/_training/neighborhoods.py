"""The part of the graph that a step of mini-batch training works on."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

import graphsparse as gs

from ..nn import NCNPredictor, ProductPredictor, TwoHopPredictor
from ..nn._two_hop import Surroundings

#: A pair's common neighbours are sampled down to this many, and each higher-order set likewise.
_MOST_SHARED = 8
#: Far more than a batch has ends, so that few other nodes share a bucket with one.
_BUCKETS = 1 << 18


class Neighborhood(NamedTuple):
    """Nodes are numbered as in `n_id`. The values of `adj` make each row sum to its degree."""

    n_id: Tensor
    adj: Tensor
    pairs: Tensor
    #: The predictor reads the vectors of this many nodes, which come first.
    read: int
    #: These two are from the whole graph, for the predictors that can take them.
    common: Tensor | None
    around: Surroundings | None

    def first_rows(self) -> Tensor:
        """Of `adj`, for the nodes that are read."""
        rowptr, col, values = self.adj.crow_indices(), self.adj.col_indices(), self.adj.values()
        stop = int(rowptr[self.read])
        return _csr(rowptr[: self.read + 1], col[:stop], values[:stop], len(self.n_id))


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
    if takes_sets(predictor):
        sets.append(
            gs.common_neighbors(
                adj, pairs, exclude=hidden, undirected=mutual, max_common=_MOST_SHARED
            )
        )
    if sets and isinstance(predictor, TwoHopPredictor):
        around = predictor._read(adj, pairs, hidden, _MOST_SHARED)
        sets += around.overlaps
    named = [pairs.flatten(), *(own.col_indices() for own in sets)]
    seeds, local = torch.cat(named).unique(return_inverse=True)
    ends, *columns = local.split([len(ids) for ids in named])

    sample = gs.sample_subgraph(adj, seeds, neighbors, exclude=hidden, undirected=mutual)
    n_id, rowptr = sample.n_id, adj.crow_indices()
    lost = _lost_degrees(n_id, hidden.flatten() if mutual else hidden[0])
    read = len(seeds if _reads_only_sets(predictor) else n_id)
    sets = [_csr(s.crow_indices(), c, s.values(), read) for s, c in zip(sets, columns, strict=True)]
    return Neighborhood(
        n_id,
        _with_degrees(sample.adj, rowptr[n_id + 1] - rowptr[n_id] - lost),
        ends.view(2, -1),
        read,
        sets[0] if sets else None,
        None if around is None else around._replace(overlaps=sets[1:]),
    )


def takes_sets(predictor: nn.Module) -> bool:
    """A subclass with a `forward` of its own is called as any other predictor is."""
    return type(predictor).forward is NCNPredictor.forward


def _reads_only_sets(predictor: nn.Module) -> bool:
    """Whether it needs no vectors but those of the pairs and of the nodes that they share."""
    if type(predictor) is TwoHopPredictor:
        return predictor._compared == [0]
    return type(predictor) in (NCNPredictor, ProductPredictor)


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
    """Few nodes lose any, so their low bits rule most out before the search."""
    ends, may_lose = ends.sort().values, nodes.new_zeros(_BUCKETS, dtype=torch.bool)
    some = may_lose.index_fill_(0, ends % _BUCKETS, True)[nodes % _BUCKETS].nonzero()[:, 0]
    lost = torch.searchsorted(ends, nodes[some], right=True) - torch.searchsorted(ends, nodes[some])
    return torch.zeros_like(nodes).index_copy_(0, some, lost)


def _csr(rowptr: Tensor, col: Tensor, values: Tensor, width: int) -> Tensor:
    return torch.sparse_csr_tensor(
        rowptr, col, values, (len(rowptr) - 1, width), check_invariants=False
    )
