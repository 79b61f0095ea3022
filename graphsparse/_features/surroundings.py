"""The short walks of a symmetric graph, and the links of the nodes that resemble an end."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from .._evaluation.order import Array
from .._kernels import Pattern, backend_for
from .._kernels.editions import Editions
from .._kernels.interface.surroundings import WALKS, Around, Nearest, Wanted
from .._kernels.interface.walks import Network, Steps
from .._sampling.hashing import hash_uniform
from ..distributed._sharing import num_sharing, shared
from .changes import Changes
from .scoring import Asked, Features

#: Each node keeps at most this many nearest nodes, and fewer where all would exceed the total.
_MOST, _FEWEST, _TOTAL = 50, 10, 4_000_000


def number_of_nearest(nodes: int) -> int:
    return min(_MOST, max(_TOTAL // max(nodes, 1), _FEWEST))


@dataclass(frozen=True, eq=False)
class Tables:
    """Of each node's nearest nodes."""

    names: tuple[str, ...]
    nearest: Nearest
    totals: Array  # [nodes, tables], of the weights

    @staticmethod
    def of(names: tuple[str, ...], nearest: Nearest) -> "Tables":
        return Tables(names, nearest, nearest.weights.numpy().sum(2, np.float64))

    def with_rows(self, nodes: Array, rows: "Tables") -> "Tables":
        new = *(x.numpy() for x in rows.nearest), rows.totals
        *both, totals = (x.with_rows(nodes, y) for x, y in zip(self._editions, new, strict=True))
        return Tables(self.names, Nearest(*map(torch.from_numpy, both)), totals)

    @cached_property
    def _editions(self) -> list[Editions]:
        return [*(Editions(x.numpy()) for x in self.nearest), Editions(self.totals)]


NO_TABLES = Tables.of((), Nearest.none())


@dataclass(frozen=True, eq=False)
class Surroundings:
    net: Network
    middle: Steps  # see `Around`
    tables: Tables = NO_TABLES
    is_symmetric: bool = True  # whether a walk counts the same from either end

    @staticmethod
    def of(net: Network, cap: int) -> "Surroundings":
        return Surroundings(net, thinned(net.out, cap))

    @staticmethod
    def of_two_steps(net: Network, tables: Tables = NO_TABLES) -> "Surroundings":
        """It counts no walk of three."""
        return Surroundings(
            net, _part_of(net.out, np.zeros(len(net.out.pattern.col), bool)), tables
        )

    def after(self, changes: Changes, weight: Array | None = None) -> "Surroundings":
        middle = changes.steps(self.middle, "both", self.net.split, weight)
        return replace(self, net=changes.network(self.net, "both", weight), middle=middle)

    @property
    def _around(self) -> Around:
        return Around(self.net.out, self.middle, self.tables.nearest)

    def nearest_by_links(self, nodes: Array) -> Tables:
        """By the squared cosine of two rows, and by the cosine that favours rare neighbours."""
        ids, k = torch.from_numpy(nodes), number_of_nearest(self.net.size)
        search, around = backend_for(ids.device).nearest_nodes, self._around
        parts = ids.tensor_split(num_sharing())  # no node's result depends on the others
        first, *rest = shared(lambda own: search(around, own, k), parts)
        found = Nearest(*map(torch.cat, zip(first, *rest, strict=True))) if rest else first
        found.weights[:, 0].square_()
        return Tables.of(("like", "rare"), found)

    def candidates(self, sources: Array, wanted: Wanted) -> Array:
        ids = torch.from_numpy(sources)
        targets = backend_for(ids.device).near_targets(self._around, ids, wanted).numpy()
        is_found = targets >= 0
        return np.stack([sources.repeat(is_found.sum(1)), targets[is_found] - self.net.split])

    def features(self, asked: Asked) -> Features:
        """WALKS, and three for each table and end."""
        sums = self.sums(asked.given[0], asked.given[1] + self.net.split)
        ends = asked.pairs[0], asked.pairs[1] + self.net.split
        found = dict(zip(WALKS, sums, strict=False))
        for t, name in enumerate(self.tables.names):
            own = sums[len(WALKS) + t :: 2]
            if asked.is_turned is not None:
                own = np.where(asked.is_turned, own[::-1], own)
            for side, linked, nodes in zip("uv", own, ends, strict=True):
                total = self.tables.totals[nodes, t]
                found[f"{name}_{side}"], found[f"{name}_{side}_total"] = linked, total
                found[f"{name}_{side}_share"] = linked / np.maximum(total, 1e-30)
        return found

    def sums(self, u: Array, v: Array) -> Array:
        """Those of `short_walks`. Pairs that share an end are computed together, from there."""
        if (u[1:] >= u[:-1]).all():
            ends = torch.from_numpy(np.stack([u, v]))
            return backend_for(ends.device).short_walks(self._around, *ends).numpy()
        is_turned = np.zeros(len(u), bool)
        if self.is_symmetric:
            mentions = np.bincount(np.r_[u, v])
            is_turned = mentions[v] > mentions[u]
        u, v = np.where(is_turned, [v, u], [u, v])
        order, sums = np.argsort(u), np.empty((len(WALKS) + 4, len(u)))
        sums[:, order] = self.sums(u[order], v[order])
        by_table = sums[len(WALKS) :]
        by_table[:] = np.where(is_turned, np.roll(by_table, 2, axis=0), by_table)
        return sums


def thinned(edges: Steps, cap: int) -> Steps:
    """A reweighted sample with about `cap` edges at a larger node, or all if that is 0.

    An edge is kept both ways or not at all, so that walks count the same from either end.
    """
    rowptr, v = edges.pattern.rowptr.numpy(), edges.pattern.col.numpy().astype(np.int64)
    if cap == 0 or (lengths := np.diff(rowptr)).max(initial=0) <= cap:
        return edges
    u = np.arange(len(lengths)).repeat(lengths)
    stride = np.maximum(np.maximum(lengths[u], lengths[v]) / cap, 1)
    is_kept = hash_uniform(np.minimum(u, v) << 32 | np.maximum(u, v), 0) * stride < 1
    return _part_of(edges, is_kept, stride)


def _part_of(edges: Steps, is_kept: Array, factor: Array | float = 1.0) -> Steps:
    pattern, kept = edges.pattern, torch.from_numpy(is_kept)
    rowptr = torch.from_numpy(np.append(0, is_kept.cumsum()))[pattern.rowptr]
    weights = factor * (np.ones(len(kept)) if edges.weights is None else edges.weights.numpy())
    pattern = Pattern(rowptr, pattern.col[kept], pattern.shape)
    return Steps(pattern, torch.from_numpy(weights[is_kept]), edges.hidden, edges.degree)
