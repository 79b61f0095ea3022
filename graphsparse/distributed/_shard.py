"""One rank's rows of a graph, and its answers to the others' questions. Ids are the graph's."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._graph import patterns
from .._graph.autograd import row_ids
from .._graph.links import segment_sums
from .._kernels import Pattern, backend_for
from .._kernels.interface.sampling import Plan, Relations, Seeds
from ._hops import Hop

#: The whole graph is read this many entries at a time.
_CHUNK = 1 << 22
#: A node counts as this many entries, for its pointers and its features.
_PER_NODE = 4


class DegreeRule(NamedTuple):
    """How a degree is counted."""

    weighted: bool
    has_loops: bool  # whether (u, u) is one, as it is not in a bipartite graph


@dataclass(frozen=True, eq=False)
class Shard:
    """Some consecutive rows. An empty one follows them, which stands for any of another rank.

    Attributes:
        row_starts, entry_starts: for each rank, its first row and its first position.
        sums: in a weighted graph, each row's `degrees`.
    """

    pattern: Pattern
    values: Tensor | None
    sums: Tensor | None
    has_loops: bool
    row_starts: Tensor
    entry_starts: Tensor
    rank: int

    @staticmethod
    def of(
        whole: Pattern, values: Tensor | None, rank: int, size: int, rule: DegreeRule
    ) -> "Shard":
        """Copies the share of `rank` among `size` ranks, so that the whole can be unmapped."""
        rowptr, count = whole.rowptr.numpy(), whole.shape[0]
        total = int(rowptr[-1]) + _PER_NODE * count

        def work_before(row: int) -> int:
            return (int(rowptr[row]) + _PER_NODE * row) * size

        cuts = [bisect_left(range(count), total * i, key=work_before) for i in range(size + 1)]
        starts = torch.tensor(cuts)
        pointers = whole.rowptr[starts[rank] : starts[rank + 1] + 1]
        own = slice(int(pointers[0]), int(pointers[-1]))
        rows = pointers - own.start, _copy(whole.col[own]), whole.shape[1]
        values = None if values is None else values[own].clone()
        return Shard._of(*rows, values, starts, whole.rowptr[starts], rank, rule)

    def transposed(self, whole: Pattern, values: Tensor | None, rule: DegreeRule) -> "Shard":
        """The same rows of the transpose, with values just for the degrees."""
        first, last = self.row_starts[self.rank : self.rank + 2].tolist()
        keys, kept, before = [], [], torch.zeros_like(self.row_starts)
        for start, stop in pairwise([*range(0, whole.num_entries, _CHUNK), whole.num_entries]):
            col = whole.col[start:stop].long()
            owners = torch.searchsorted(self.row_starts, col, right=True)
            before += torch.bincount(owners, minlength=len(before)).cumsum(0)
            kept.append(start + (owners == self.rank + 1).nonzero()[:, 0])
            keys.append(
                (col[kept[-1] - start] - first) * whole.shape[0] + patterns.rows_at(whole, kept[-1])
            )
        ordered, order = torch.cat([before[:0], *keys]).sort()
        own = patterns.from_keys(ordered, (last - first, whole.shape[0]))
        weights = None if values is None else values[torch.cat([before[:0], *kept])[order]]
        rows = own.rowptr, own.col, whole.shape[0]
        return Shard._of(*rows, weights, self.row_starts, before, self.rank, rule)

    @staticmethod
    def _of(
        rowptr: Tensor,
        col: Tensor,
        width: int,
        values: Tensor | None,
        row_starts: Tensor,
        entry_starts: Tensor,
        rank: int,
        rule: DegreeRule,
    ) -> "Shard":
        pattern = Pattern(_copy(torch.cat([rowptr, rowptr[-1:]])), col, (len(rowptr), width))
        weights = values.double() if rule.weighted and values is not None else None
        sums = None if weights is None else segment_sums(weights, rowptr)
        if weights is not None and sums is not None and rule.has_loops:
            rows = torch.arange(len(sums))
            at = backend_for(col.device).find(pattern, rows, rows + row_starts[rank])
            sums[at >= 0] -= weights[at[at >= 0]]
        return Shard(pattern, values, sums, rule.has_loops, row_starts, entry_starts, rank)

    def own_rows(self, rows: Tensor) -> Tensor:
        return rows - self.row_starts[self.rank]

    def own_positions(self, positions: Tensor) -> Tensor:
        return positions - self.entry_starts[self.rank]

    def find(self, row: Tensor, col: Tensor) -> list[Tensor]:
        at = backend_for(row.device).find(self.pattern, self.own_rows(row), col)
        return [at.where(at < 0, at + self.entry_starts[self.rank])]

    def pairs_at(self, positions: Tensor) -> list[Tensor]:
        at = self.own_positions(positions)
        row = patterns.rows_at(self.pattern, at) + self.row_starts[self.rank]
        return [torch.stack([row, self.pattern.col[at].long()], dim=1)]

    def values_at(self, positions: Tensor) -> list[Tensor]:
        return [] if self.values is None else [self.values[self.own_positions(positions)]]

    def degrees(self, rows: Tensor) -> list[Tensor]:
        """As scorers count them: by weight, and without a self-loop."""
        if self.sums is not None:
            return [self.sums[self.own_rows(rows)]]
        lengths = patterns.degrees(self.pattern, self.own_rows(rows)).double()
        return [lengths - (self.find(rows, rows)[0] >= 0).double() if self.has_loops else lengths]

    def take_rows(self, rows: Tensor, hidden: Tensor) -> list[Tensor]:
        own = self.own_rows(rows), self.own_positions(hidden)
        taken = backend_for(rows.device).take_rows(self.pattern, *own)
        return [taken.rowptr.diff(), taken.col]

    def draw(self, rows: Tensor, places: Tensor, hidden: Tensor, options: Tensor) -> list[Tensor]:
        """One hop from rows that have these ascending places in a frontier, which key their draws.

        `options` holds a `Hop`. Each drawn entry comes with its row's place, its column, its
        position and its factor.
        """
        hop = Hop(*options.tolist())
        frontier = torch.full((int(places[-1]) + 1,), self.pattern.shape[0] - 1)
        frontier[places] = self.own_rows(rows)
        weights = self.values if hop.weighted else None
        if weights is not None and weights.dtype not in (torch.float32, torch.float64):
            weights = weights.double()
        # The columns are the first type of node, and these rows are a second.
        types = np.array([[0, 1, 0, 0]]), np.cumsum([0, *self.pattern.shape[::-1]])
        quota = np.array([[hop.count]]), np.array([[hop.share_bits]]).view(np.float64)
        seeds = Seeds([rows[:0], frontier], torch.tensor([hop.stream]), self.own_positions(hidden))
        graph = Relations(self.pattern, *types, None, weights)
        plan = Plan(*quota, bool(hop.replace), bool(hop.labor))
        (nodes, _), _, _, (edges,) = backend_for(rows.device).expand(graph, plan, seeds)
        col = nodes.to(self.pattern.col.dtype).index_select(0, edges.ends[0])
        found = [edges.ends[1].int(), col, edges.positions + self.entry_starts[self.rank]]
        return found if edges.factors is None else [*found, edges.factors]

    def edge_index(self) -> Tensor:
        row = row_ids(self.pattern.rowptr, self.pattern.num_entries) + self.row_starts[self.rank]
        return torch.stack([row, self.pattern.col.long()])


def _copy(ids: Tensor) -> Tensor:
    """NumPy asks for huge pages, which makes reading at random quicker."""
    return torch.from_numpy(ids.numpy().copy())
