"""Training steps that encode only a sampled part of the graph."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from .._sampling.neighbors import sample_neighbors
from .._sampling.subgraph import sample_subgraph
from .._structure.overlap import common_neighbors
from ..coo import with_values
from ..nn import NCNEncoder, NCNPredictor, ProductPredictor, TwoHopPredictor
from ..nn._stock import is_stock
from .model import OUR_ENCODERS, LinkModel
from .task import Task

#: A pair's common neighbours are sampled down to this many, and each higher-order set likewise.
_MOST_SHARED = 8
#: Far more than a batch has ends, so that few other nodes share a bucket with one.
_BUCKETS = 1 << 18


class SampledGraph(NamedTuple):
    """Nodes are numbered as in `n_id`. The values of `adj` make each row sum to its degree."""

    n_id: Tensor
    adj: Tensor


class MiniBatchModel(nn.Module):
    """Runs `model` on a subgraph around the pairs and the nodes that they share.

    Our own predictors still get their sets, counts and scores from the whole graph.
    """

    def __init__(self, model: LinkModel, task: Task, neighbors: Sequence[int]) -> None:
        super().__init__()
        self.model, self._task, self._neighbors = model, task, neighbors
        self._adj_t = model.adj_t(task.adj)

    def forward(self, x: Tensor | None, hidden: Tensor, pairs: Tensor) -> Tensor:
        """The logits of `pairs`, given the graph without the `hidden` links."""
        predictor: Any = self.model.predictor
        adj, sets, around = self._task.adj, [], None
        # A subclass with a `forward` of its own is called as any other predictor is.
        if type(predictor).forward is NCNPredictor.forward:
            seen, mutual = predictor._thinned(adj), self._task.mutual
            sets.append(
                common_neighbors(
                    seen, pairs, exclude=hidden, undirected=mutual, max_common=_MOST_SHARED
                )
            )
            if isinstance(predictor, TwoHopPredictor):
                around = predictor._read(seen, pairs, hidden, _MOST_SHARED)
                sets += around.overlaps
        named = [pairs.flatten(), *(own.col_indices() for own in sets)]
        seeds, local = torch.cat(named).unique(return_inverse=True)
        ends, *columns = local.split([len(ids) for ids in named])
        h, near = self._encode_around(x, seeds, hidden)
        pairs = ends.view(2, -1)
        if not sets:
            return self.model.score(h, _unweighted(near), pairs)
        common, *overlaps = (
            _csr(own.crow_indices(), col, own.values(), len(h))
            for own, col in zip(sets, columns, strict=True)
        )
        if around is not None:
            around = around._replace(overlaps=overlaps)
            return predictor._score_with(h, predictor._thinned(near), pairs, common, around)
        if type(predictor) is NCNPredictor:
            return predictor._ncn(h, near, pairs, common)
        return predictor(h, near, pairs, common)

    @torch.no_grad()
    def check_encoders(self, x: Tensor | None) -> None:
        """On the ends of one link, since a batch may reach every node and so hide a mismatch."""
        link = self._task.joined(self._task.links[:, :1])
        sample = self._sample(self._task.adj, link.unique(), link, [1])
        self.eval()._encode(x, sample, len(sample.n_id))
        self.train()

    def _encode_around(self, x: Tensor | None, seeds: Tensor, hidden: Tensor) -> tuple[Tensor, ...]:
        """The vectors of the nodes that the predictor reads, seeds first, and its subgraph."""
        adj, adj_t, hops = self._task.adj, self._adj_t, self._neighbors
        if _reads_only_sets(self.model.predictor):
            sample = self._sample(adj_t, seeds, hidden if adj_t is adj else hidden.flip(0), hops)
            return self._encode(x, sample, len(seeds)), sample.adj
        near = sample = self._sample(adj, seeds, hidden, hops)
        if adj_t is not adj:  # the predictor follows outgoing edges, and messages come by incoming
            sample = self._sample(adj_t, near.n_id, hidden.flip(0), hops)
        return self._encode(x, sample, len(near.n_id)), near.adj

    def _sample(
        self, adj: Tensor, seeds: Tensor, hidden: Tensor, hops: Sequence[int]
    ) -> SampledGraph:
        mutual, rowptr = self._task.mutual, adj.crow_indices()
        found = sample_subgraph(adj, seeds, hops, exclude=hidden, undirected=mutual)
        degrees = rowptr[found.n_id + 1] - rowptr[found.n_id]
        degrees -= _lost_degrees(found.n_id, hidden.flatten() if mutual else hidden[0])
        return SampledGraph(found.n_id, _with_degrees(found.adj, degrees))

    def _encode(self, x: Tensor | None, sample: SampledGraph, count: int) -> Tensor:
        """The vectors of the first `count` nodes."""
        n_id = sample.n_id
        if x is not None:
            is_dense = x.layout == torch.strided
            x = x.index_select(0, n_id) if is_dense else sample_neighbors(x, -1, rows=n_id)
        first, *rest = (
            _first_vectors(encoder, n_id if name == "embedding" else x, sample.adj, count)
            for name, encoder in self.model.encoders.items()
        )
        return sum(rest, first)


def _first_vectors(encoder: Any, x: Tensor | None, adj_t: Tensor, count: int) -> Tensor:
    if is_stock(encoder, NCNEncoder):
        rowptr, col, values = adj_t.crow_indices()[: count + 1], adj_t.col_indices(), adj_t.values()
        stop = int(rowptr[-1])
        return encoder._encode(x, adj_t, _csr(rowptr, col[:stop], values[:stop], len(adj_t)))
    h = encoder(x, adj_t if isinstance(encoder, OUR_ENCODERS) else _unweighted(adj_t))
    if len(h) != len(adj_t):
        raise ValueError(
            f"with neighbors, the encoder must give a vector for each node of a subgraph, but gave "
            f"{len(h)} for {len(adj_t)}; an embedding must look up its rows by ids in x"
        )
    return h[:count]


def _reads_only_sets(predictor: nn.Module) -> bool:
    """Whether it needs no vectors but those of the pairs and of the nodes that they share."""
    if type(predictor) is TwoHopPredictor:
        return predictor._compared == [0]
    return type(predictor) in (NCNPredictor, ProductPredictor)


def _unweighted(adj: Tensor) -> Tensor:
    return with_values(adj, torch.ones_like(adj.values()))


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
