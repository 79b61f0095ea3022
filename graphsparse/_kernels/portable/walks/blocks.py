"""Walks from a block of sources, each a column of a dense float64 `[nodes, sources]` matrix."""

import torch
from torch import Tensor

from ...interface.walks import Network, Series, Steps
from ..product import spmm
from ..spans import chunk_size


def blocks(net: Network, count: int) -> list[slice]:
    """Never none, so that an empty batch still has results to join."""
    width = max(1, 4 * chunk_size(net.device) // max(net.size, 1))
    return [slice(start, start + width) for start in range(0, max(count, 1), width)]


class Block:
    """With `heads`, column i does without the edge from `sources[i]` to `heads[i]`."""

    def __init__(self, net: Network, sources: Tensor, heads: Tensor | None = None) -> None:
        self._into, self._degree = net.into, net.out.degree
        self._lanes = torch.arange(len(sources), device=net.device)
        self._ends = [sources] if heads is None else [sources, heads]
        self.start = self._unit(sources)
        # The ends' own rows stand apart, since subtracting an edge would leave rounding errors.
        self._own_rows = []
        if heads is not None:
            for tail, head in [(sources, heads), (heads, sources)][: 1 + net.mutual]:
                self._own_rows.append((tail, self._set(self._spread(self._unit(tail)), head, 0)))

    def step(self, x: Tensor) -> Tensor:
        result: Tensor | int = 0
        for tail, row in self._own_rows:
            result, x = result + row * x[tail, self._lanes], self._set(x.clone(), tail, 0)
        return result + self._spread(x)

    def series(self, series: Series, cut: Tensor | None = None) -> Tensor:
        x = self.start * series.coefficients[-1]
        for row, coefficient in zip(series.rows, series.coefficients[-2::-1], strict=True):
            x = self.step(x)
            if row >= 0:
                x = x * self._by_node(series.scales[row], None if cut is None else cut[..., row])
            x = x + coefficient * self.start
        return self.step(x)

    def pagerank(self, alpha: float, tol: float, cut: Tensor | None = None) -> Tensor:
        degree = self._by_node(self._degree, cut)
        left, kept, due = self.start, torch.zeros_like(self.start), self.start > 0
        while due.any():
            pushed = left * due
            kept = kept + alpha * pushed
            left = (
                left - pushed + self.step(torch.where(degree > 0, (1 - alpha) * pushed / degree, 0))
            )
            due = left > tol * degree
        # A restart at a dead end repeats the whole process, which only scales its result.
        lost = (kept * (degree == 0)).sum(0) * (1 - alpha) / alpha
        return (kept + alpha * left) / (1 - lost)

    def distances(self, limit: int) -> Tensor:
        """0 for a source itself, and beyond the limit."""
        found, level = torch.zeros_like(self.start, dtype=torch.int64), self.start
        for distance in range(1, limit + 1):
            new = (self.step(level) > 0) & (found == 0) & (self.start == 0)
            found, level = found.masked_fill_(new, distance), new.double()
            if distance % 4 == 0 and not new.any():
                break
        return found

    def _spread(self, x: Tensor) -> Tensor:
        return spmm(self._into.pattern, self._into.cached(_visible_weights), x, False)

    def _unit(self, nodes: Tensor) -> Tensor:
        return self._set(self._degree.new_zeros(len(self._degree), len(nodes)), nodes, 1)

    def _set(self, x: Tensor, nodes: Tensor, values: Tensor | float) -> Tensor:
        x[nodes, self._lanes] = values
        return x

    def _by_node(self, values: Tensor, at_ends: Tensor | None) -> Tensor:
        if at_ends is None:
            return values[:, None]
        table = values[:, None].repeat(1, len(self._lanes))
        for nodes, own in zip(self._ends, at_ends, strict=True):
            self._set(table, nodes, own)
        return table


def _visible_weights(steps: Steps) -> Tensor:
    weights = (
        steps.degree.new_ones(len(steps.pattern.col)) if steps.weights is None else steps.weights
    )
    return weights.index_fill(0, steps.hidden, 0) if len(steps.hidden) else weights
