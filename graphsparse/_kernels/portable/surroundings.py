"""The surroundings of a block of sources, as dense columns with an entry for every node."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ..interface.surroundings import (
    CLASSES,
    EDGES_PER_TARGET,
    PATHS,
    SHARED,
    WALKS,
    Around,
    Nearest,
    Wanted,
    Witnesses,
)
from ..interface.walks import Steps

#: A block of sources has about this many entries, one for each source and node.
_ENTRIES = 1 << 20


def short_walks(around: Around, source: Tensor, target: Tensor) -> Tensor:
    edges, degree = around.edges.cached(_matrix), around.edges.degree[:, None].clamp(min=1e-300)
    out = degree.new_zeros(len(WALKS) + 4, len(source))
    sources, column = source.unique(return_inverse=True)
    tables = [_table(around, t) for t in range(around.nearest.nodes.size(1))]
    for first, units in _blocks(around.edges, sources):
        own, (count, half, flow) = _two_steps(around, units)
        parts = [own, (own / degree.log()).where(degree > 1, 0), own / degree]
        parts += [count, half / degree.sqrt(), flow / degree, *(x.t() @ units for x in tables)]
        at = ((column >= first) & (column < first + units.size(1))).nonzero()[:, 0]
        for i, part in enumerate(parts):
            out[i, at] = (edges @ part)[target[at], column[at] - first]
        for t, table in enumerate(tables):
            out[len(WALKS) + 2 + t, at] = (table @ own)[target[at], column[at] - first]
    return out


def near_targets(around: Around, sources: Tensor, wanted: Wanted) -> Tensor:
    middle, degree = around.middle.cached(_matrix), around.edges.degree[:, None].clamp(min=1e-300)
    lengths, sampled = (steps.cached(_lengths) for steps in (around.edges, around.middle))
    out = sources.new_full((len(sources), min(sum(wanted), len(degree))), -1)
    for first, units in _blocks(around.edges, sources):
        own, (_, half, flow) = _two_steps(around, units)
        share = (flow / (degree * (degree * units).sum(0))).float()
        below = (share.new_ones(1).view(torch.int32) - share.view(torch.int32)).clamp(min=0)
        classes = (below >> 21).clamp(max=CLASSES - 1).long()
        is_open = (share > 0) & (units == 0)
        work = flow.new_zeros(CLASSES, units.size(1)).scatter_add_(0, classes, sampled * is_open)
        is_taken = work.cumsum(0) - work < EDGES_PER_TARGET * max(wanted.l3, wanted.flow3)
        is_open &= is_taken.gather(0, classes)
        measures = [
            middle @ (is_open * half / degree.sqrt()),
            middle @ (is_open * flow / degree) / lengths.clamp(min=1).float().sqrt().sqrt(),
            flow,
        ]
        if around.nearest.nodes.size(1):
            measures.append(around.edges.cached(_matrix) @ (_table(around, 0).t() @ units))
        is_chosen = torch.zeros_like(is_open)
        for measure, k in zip(measures, wanted, strict=False):
            scores, nodes = _best(measure * (own + units == 0), k)
            is_chosen |= torch.zeros_like(is_open).scatter_(0, nodes, scores > 0)
        marks, nodes = _best(is_chosen, out.size(1))
        out[first : first + units.size(1)] = nodes.where(marks > 0, -1).T
    return out


def nearest_nodes(around: Around, sources: Tensor, k: int) -> Nearest:
    degree, shape = around.edges.degree[:, None].clamp(min=1e-100), (len(sources), 2, k)
    found = Nearest(*(sources.new_zeros(shape, dtype=x) for x in (torch.int32, torch.float32)))
    for first, units in _blocks(around.edges, sources):
        count, _, flow = _two_steps(around, units)[1]
        scale = (1 - units) / (degree * (degree * units).sum(0)).sqrt()
        for t, shared in enumerate((count, flow)):
            weights, nodes = _best(shared * scale, k)
            at = slice(first, first + units.size(1)), t, slice(len(nodes))
            found.nodes[at], found.weights[at] = (nodes * (weights > 0)).T, weights.T
    return found


def witnesses(edges: Steps, source: Tensor, target: Tensor) -> Witnesses:
    matrix, degree, count = edges.cached(_matrix), edges.degree[:, None].clamp(min=1), len(source)
    shapes = (count,), (count, SHARED), (count, PATHS, 2)
    found = Witnesses(*(source.new_full(shape, -1) for shape in shapes))

    def best(columns: Tensor, k: int) -> Tensor:
        scores, nodes = columns.sort(dim=0, descending=True, stable=True)
        return nodes[:k].where(scores[:k] > 0, -1).T

    for (first, u), (_, v) in zip(_blocks(edges, source), _blocks(edges, target), strict=True):
        ours, theirs, at = matrix @ u, matrix @ v, slice(first, first + u.size(1))
        found.counts[at] = (ours * theirs).sum(0)
        found.shared[at, : len(degree)] = best(ours * theirs / degree, SHARED)
        walks = ours * (matrix @ theirs) * (found.counts[at] == 0)
        for i, near in enumerate(best(walks / degree.sqrt(), PATHS).T):
            units = torch.zeros_like(u).scatter_(0, near[None].clamp(min=0), 1) * (near >= 0)
            far = best((matrix @ units) * theirs / degree, 1)[:, 0]
            found.paths[at, i] = torch.stack([near, far], dim=1)
    return found


def _blocks(edges: Steps, sources: Tensor) -> Iterator[tuple[int, Tensor]]:
    """Where each block starts, and a column for each of its sources, with a 1 at that node."""
    degree = edges.degree
    for first in range(0, len(sources), size := max(_ENTRIES // max(len(degree), 1), 1)):
        block = sources[None, first : first + size]
        yield first, degree.new_zeros(len(degree), block.size(1)).scatter_(0, block, 1)


def _two_steps(around: Around, units: Tensor) -> tuple[Tensor, list[Tensor]]:
    own, middle = around.edges.cached(_matrix) @ units, around.middle.cached(_matrix)
    degree = around.edges.degree[:, None].clamp(min=1e-300)
    return own, [middle @ (own / scale) for scale in (1, degree.sqrt(), degree)]


def _best(columns: Tensor, k: int) -> tuple[Tensor, Tensor]:
    scores, nodes = columns.float().sort(dim=0, descending=True, stable=True)
    return scores[:k], nodes[:k]


def _lengths(steps: Steps) -> Tensor:
    return steps.pattern.rowptr.diff().double()[:, None]


def _matrix(steps: Steps) -> Tensor:
    rowptr, col = steps.pattern.rowptr, steps.pattern.col.long()
    weights = steps.degree.new_ones(len(col)) if steps.weights is None else steps.weights
    return _sparse(torch.repeat_interleave(rowptr.diff()), col, weights, len(steps.degree))


def _table(around: Around, t: int) -> Tensor:
    nodes, weights = (x[:, t] for x in around.nearest)
    rows = torch.arange(len(nodes), device=nodes.device).repeat_interleave(nodes.size(1))
    return _sparse(rows, nodes.flatten().long(), weights.flatten(), len(around.edges.degree))


def _sparse(rows: Tensor, cols: Tensor, values: Tensor, size: int) -> Tensor:
    indices = torch.stack([rows, cols])
    return torch.sparse_coo_tensor(indices, values.double(), (size, size), check_invariants=False)
