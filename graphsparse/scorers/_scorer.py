"""What a scorer must provide, and what it is asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import torch
from torch import Tensor

from .._graph.containers import Declared
from .._graph.link_rows import batch_of, link_rows
from .._graph.network import network, own_weights
from .._graph.view import View, view
from .._kernels import Rows
from .._kernels.interface.relations import Batch, LinkRows, Metapath
from .._kernels.interface.walks import Network, Ranked, Ranking


@dataclass(frozen=True)
class Query:
    """The graph and the options of one call."""

    graph: View
    exclude: Tensor | None = None
    undirected: bool = True
    leave_one_out: bool = False
    cap: int = 0  # see `Series`
    seed: int = 0
    precise: bool = False
    before: Tensor | None = None  # from `as_before`
    relation: Tensor | None = None  # of the link that each pair leaves out, if not of all
    #: The graph's network after some edits, for all scorers but `Path`. Lists then leave out no
    #: edge unless they are told to.
    patched: Network | None = None

    @cached_property
    def network(self) -> Network:
        return self.patched or network(self.graph, self.exclude, self.undirected)

    @cached_property
    def by_relation(self) -> LinkRows:
        return link_rows(self.graph, self.exclude)

    @cached_property
    def by_time(self) -> LinkRows:
        """The union of all relations, as the relation 0."""
        return link_rows(self.graph, self.exclude, merged=True)

    def batch(self, source: Tensor, target: Tensor) -> Batch:
        return batch_of(self.graph, source, target, self.before, self.leave_one_out, self.relation)

    def sums_before(self, batch: Batch, exponents: Sequence[float]) -> Tensor:
        """The walks over `by_time` with a node for each exponent, as `Walk` weighs them."""
        sides = 2 if self.graph.kind == "bipartite" else 1
        path = Metapath(tuple(i % sides for i in range(len(exponents) - 1)), tuple(exponents))
        return self.graph.backend.path_sums(self.by_time, path, batch)

    def as_of(self, time: Tensor) -> "Query":
        """The same question to a copy of the graph as of one time."""
        graph, index = self.graph, self.by_time
        rows = torch.arange(graph.shape[0], device=graph.device) * index.num_steps
        rowptr, col, weights = graph.backend.follow(index, rows, time.repeat(len(rows)))
        adj = graph.wrap(Rows(rowptr, col - graph.split, weights))
        copy = view(cast(Declared, graph.declared)._around(adj))
        return replace(self, graph=copy, exclude=None, before=None)

    def each_pair(
        self,
        source: Tensor,
        target: Tensor,
        score: Callable[[Tensor, Tensor, Tensor | None], Tensor],
    ) -> Tensor:
        """`score(u, v, lost)` on the network's nodes. `lost` is None, or their `own_weights`.

        Only the pairs that have an edge to leave out are cut, since the others can share work.
        """
        target = target + self.network.split
        if not self.leave_one_out:
            return score(source, target, None)
        lost = own_weights(self.network, source, target)
        cut, scores = lost.any(0), lost.new_empty(len(source))
        scores[cut] = score(source[cut], target[cut], lost[:, cut])
        scores[~cut] = score(source[~cut], target[~cut], None)
        return scores


class Scorer(ABC):
    """A scorer is a frozen dataclass with the two abstract methods."""

    @abstractmethod
    def _score(self, query: Query, source: Tensor, target: Tensor) -> Tensor:
        """float64 `[B]`."""

    @abstractmethod
    def _rank(self, query: Query, sources: Tensor, ranking: Ranking) -> Ranked:
        """The best targets among those that the scorer reaches, with the scores of `_score`."""

    def _score_before(self, query: Query, source: Tensor, target: Tensor) -> Tensor:
        """`_score` with `query.before`. A copy for each time suits a score that reads much."""
        times, order = cast(Tensor, query.before).sort()
        times, counts = times.unique_consecutive(return_counts=True)
        scores = torch.zeros_like(source, dtype=torch.float64)
        for time, own in zip(times, order.split(counts.tolist()), strict=False):
            scores[own] = self._score(query.as_of(time), source[own], target[own])
        return scores

    def _crosses_sides(self) -> bool:
        """Whether it can score a pair from the two sides of a bipartite graph."""
        return True


def finite(values: Tensor) -> Tensor:
    """A term that would divide by zero is 0."""
    return torch.nan_to_num(values, 0.0, 0.0, 0.0)
