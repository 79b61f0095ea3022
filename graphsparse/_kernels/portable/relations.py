"""Walks along relations, as lists of (pair, node, weight) that grow by one step at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ..interface import Caps, Pattern, Rows
from ..interface.relations import Batch, LinkRows, Metapath, Relational, TooManyPaths
from ..interface.walks import Ranked, Ranking
from .lookup import find
from .overlap import overlap
from .spans import chunks, count_from, owners, pointers
from .walks.lists import best_of


class _Walks(NamedTuple):
    """Walks with the same pair, last node and code are listed once, in that order."""

    pair: Tensor
    node: Tensor
    code: Tensor
    weight: Tensor

    @staticmethod
    def at(nodes: Tensor) -> "_Walks":
        pair, zeros = torch.arange(len(nodes), device=nodes.device), torch.zeros_like(nodes)
        return _Walks(pair, nodes, zeros, zeros.double() + 1)

    def take(self, index: Tensor | slice) -> "_Walks":
        return _Walks(*(column[index] for column in self))

    def merged(self, size: int) -> "_Walks":
        order = self.code.argsort(stable=True)
        keys, by_key = (self.pair * size + self.node)[order].sort(stable=True)
        walks = self.take(order[by_key])
        is_new = torch.ones_like(keys, dtype=torch.bool)
        is_new[1:] = (keys.diff() != 0) | (walks.code.diff() != 0)
        firsts = walks.take(is_new)
        return firsts._replace(weight=_sums(is_new.cumsum(0) - 1, walks.weight, len(firsts.pair)))

    def parts(self, work: Tensor) -> Iterator["_Walks"]:
        """Whole pairs, in runs of limited work."""
        ids, slot, sizes = self.pair.unique_consecutive(return_inverse=True, return_counts=True)
        starts = pointers(sizes).tolist()
        for run in chunks(_sums(slot, work, len(ids))):
            start, stop, _ = run.indices(len(ids))
            yield self.take(slice(starts[start], starts[stop]))


class PortableRelational(Relational):
    def follow(self, graph: LinkRows, rows: Tensor, before: Tensor | None) -> Rows:
        rowptr = graph.pattern.rowptr
        owner, at, weights = _visible(graph, rowptr[rows], rowptr[rows + 1], before)
        rowptr = pointers(torch.bincount(owner, minlength=len(rows)))
        return Rows(
            rowptr, graph.pattern.col[at].long(), None if graph.weights is None else weights
        )

    def row_sums(self, graph: LinkRows, rows: Tensor, before: Tensor | None) -> Tensor:
        start, stop = graph.pattern.rowptr[rows], graph.pattern.rowptr[rows + 1]
        sums = []
        for part in chunks(stop - start):
            times = None if before is None else before[part]
            owner, _, weights = _visible(graph, start[part], stop[part], times)
            sums.append(_sums(owner, weights, len(start[part])))
        return torch.cat(sums)

    def overlap_before(
        self, pattern: Pattern, times: Tensor, batch: Batch, caps: Caps, seed: int
    ) -> list[Rows]:
        graph = LinkRows(pattern, None, 1, 0, times[:0], times, None, None, times[:0])
        index, sides = torch.arange(len(batch.source), device=times.device), []
        for rows in batch.source, batch.target:
            rowptr, col, _ = self.follow(graph, rows, batch.before)
            sides.append(Pattern(rowptr, col.to(pattern.col.dtype), (len(rows), graph.size)))
        return overlap(sides[0], index, sides[1], index, caps, seed)

    def path_sums(self, graph: LinkRows, path: Metapath, batch: Batch) -> Tensor:
        sums = torch.zeros_like(batch.source, dtype=torch.float64)
        for walks in _along(graph, path, batch, _Walks.at(batch.source), 0):
            found = _scaled(graph, path, batch, walks.take(walks.node == batch.target[walks.pair]))
            sums[found.pair] = found.weight
        return sums

    def path_ranks(
        self, graph: LinkRows, path: Metapath, sources: Tensor, ranking: Ranking
    ) -> Ranked:
        batch, lists = Batch(sources, sources), []
        for walks in _along(graph, path, batch, _Walks.at(sources), 0):
            source, target = sources[walks.pair], walks.node - ranking.offset
            allowed = source != walks.node
            for pattern in ranking.blocked:
                allowed &= find(pattern, source, target) < 0
            walks = _scaled(graph, path, batch, walks.take(allowed))
            counts = torch.bincount(walks.pair, minlength=len(sources))
            found = Ranked(counts, walks.node - ranking.offset, walks.weight)
            lists.append(best_of(found, ranking.k or graph.size))
        sizes, targets, scores = zip(*lists, strict=True)
        return Ranked(torch.stack(sizes).sum(0), torch.cat(targets), torch.cat(scores))

    def path_counts(
        self, graph: LinkRows, batch: Batch, max_length: int, most: int
    ) -> tuple[Rows, Tensor]:
        found, codes = [], batch.source[:0]
        for walks in _everywhere(graph, batch, _Walks.at(batch.source), max_length):
            found.append(walks.take(walks.node == batch.target[walks.pair]))
            if len(codes := torch.cat([codes, found[-1].code]).unique()) > most:
                raise TooManyPaths
        walks = _Walks(*map(torch.cat, zip(*found, strict=True))).merged(graph.size)
        rowptr = pointers(torch.bincount(walks.pair, minlength=len(batch.source)))
        return Rows(rowptr, torch.searchsorted(codes, walks.code), walks.weight), codes


def _sums(owner: Tensor, values: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).index_add_(0, owner, values)


def _expanded(start: Tensor, stop: Tensor) -> tuple[Tensor, Tensor]:
    """The ranges end to end: each index's range, and the index."""
    rowptr = pointers(stop - start)
    owner = owners(stop - start, int(rowptr[-1])).long()
    return owner, count_from(start, rowptr, owner)


def _visible(
    graph: LinkRows, start: Tensor, stop: Tensor, before: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """The entries that can be seen in each range: their range, position and weight."""
    owner, at = _expanded(start, stop)
    seen = ~torch.isin(at, graph.hidden)
    if before is not None and graph.times is not None:
        seen &= graph.times[at] < before[owner]
    owner, at = owner[seen], at[seen]
    if before is None or graph.events is None:
        weights = torch.ones_like(at).double() if graph.weights is None else graph.weights[at]
        return owner, at, weights
    eventptr, times, weights = graph.events
    entry, event = _expanded(eventptr[at], eventptr[at + 1])
    return owner, at, _sums(entry, weights[event] * (times[event] < before[owner[entry]]), len(at))


def _span(graph: LinkRows, nodes: Tensor, step: int | None) -> tuple[Tensor, Tensor]:
    """The positions of the nodes' links by one step, or by all."""
    if step is not None:
        last = (first := graph.rows_of(nodes, step, find)) + 1
    elif graph.groups is None:
        first, last = nodes * graph.num_steps, (nodes + 1) * graph.num_steps
    else:
        first, last = graph.groups.rowptr[nodes], graph.groups.rowptr[nodes + 1]
    return graph.pattern.rowptr[first], graph.pattern.rowptr[last]


def _next_links(
    graph: LinkRows, batch: Batch, walks: _Walks, step: int | None
) -> tuple[Tensor, Tensor, Tensor]:
    """The links that the walks can take next: their walk, position and weight."""
    before = None if batch.before is None else batch.before[walks.pair]
    walk, at, weights = _visible(graph, *_span(graph, walks.node, step), before)
    if batch.cut is None:
        return walk, at, weights
    tail, relation, head = batch.cut[:, walks.pair[walk]]
    node, other, steps = walks.node[walk], graph.pattern.col[at], graph.steps[at]
    along, against = (node == tail) & (other == head), (node == head) & (other == tail)
    joins = against.where(steps % 2 == 1, along) if graph.flip else along | against
    kept = ~(joins & ((relation < 0) | (relation == steps >> graph.flip)))
    return walk[kept], at[kept], weights[kept]


def _stepped(graph: LinkRows, batch: Batch, walks: _Walks, step: int | None) -> Iterator[_Walks]:
    start, stop = _span(graph, walks.node, step)
    for part in walks.parts(stop - start):
        walk, at, weights = _next_links(graph, batch, part, step)
        pair, _, code, weight = part.take(walk)
        if step is None:
            code = code * (graph.num_steps + 1) + graph.steps[at] + 1
        yield _Walks(pair, graph.pattern.col[at].long(), code, weight * weights).merged(graph.size)


def _scaled(graph: LinkRows, path: Metapath, batch: Batch, walks: _Walks, at: int = -1) -> _Walks:
    if path.exponents[at] == 0:
        return walks
    step, degrees = path.degree_steps(graph.flip)[at], []
    start, stop = _span(graph, walks.node, step)
    for part in walks.parts(stop - start):
        walk, _, weights = _next_links(graph, batch, part, step)
        degrees.append(_sums(walk, weights, len(part.pair)))
    scales = (torch.cat(degrees) ** -path.exponents[at]).nan_to_num(0.0, 0.0)
    return walks._replace(weight=walks.weight * scales)


def _along(
    graph: LinkRows, path: Metapath, batch: Batch, walks: _Walks, place: int
) -> Iterator[_Walks]:
    """The whole walks, some pairs at a time, without the scale of their last node."""
    if place == len(path.steps):
        yield walks
        return
    walks = _scaled(graph, path, batch, walks, place)
    for longer in _stepped(graph, batch, walks, path.steps[place]):
        yield from _along(graph, path, batch, longer, place + 1)


def _everywhere(graph: LinkRows, batch: Batch, walks: _Walks, steps: int) -> Iterator[_Walks]:
    """The walks that take 1 to `steps` more steps of any kind."""
    for longer in _stepped(graph, batch, walks, None) if steps else ():
        yield longer
        yield from _everywhere(graph, batch, longer, steps - 1)
