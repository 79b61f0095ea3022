"""Rough nanoseconds for the ways to compute a walk. They choose a method, never a result."""

from typing import Any, NamedTuple

import numpy as np

from ...interface.walks import Network, Series
from ..runtime.jit import primitive
from ..vector.blocks import LANES
from .hops import growth

#: Adding an entry to a sum, in units of reading one.
SPREAD = 2.5


class Costs(NamedTuple):
    growth: float
    entries: float  # the most that one step reads
    sweep: float  # one source's share of a step in lanes; infinite if they cannot be used
    sparse_steps: int  # how many steps an average source takes before lanes are cheaper


def lane_type(net: Network, series: Series) -> Any:
    """Single precision doubles the speed. Weights may exceed its range, and two-step scores keep
    the ties that exact sums have."""
    single = len(series.rows) > 1 and net.out.weights is None and not series.precise
    return np.float32 if single else np.float64


def costs_of(net: Network, series: Series | None = None) -> Costs:
    share = 0.5 if net.split else 1.0
    entries, nodes = share * len(net.out.pattern.col), share * net.size
    factor = net.out.pattern.cached(growth)
    if series is None or series.cap or series.signed:
        return Costs(factor, entries, np.inf, 0)
    width = LANES * np.dtype(lane_type(net, series)).itemsize
    # A node's lanes come from the second-level cache, from the third, or from memory.
    per_entry = 1.0 if nodes * width < 2**20 else 2.0 if nodes * width < 2**24 else 5.0
    sweep = (per_entry * entries + 20 * nodes) * width / 64 / LANES
    steps, walks = 1, entries / max(nodes, 1) * factor
    while steps < len(series.rows) and SPREAD * min(walks, entries) < sweep:
        steps, walks = steps + 1, walks * factor
    return Costs(factor, entries, sweep, steps)


@primitive
def walk_cost(costs: Costs, degree: float, steps: int, last: float) -> float:
    """Of `steps` sparse steps from a node, if an entry of the last one costs `last`."""
    total, walks = 0.0, float(degree)
    for step in range(steps):
        total += min(walks, costs.entries) * (last if step == steps - 1 else SPREAD)
        walks *= costs.growth
    return total


@primitive
def lanes_cost(costs: Costs, degree: float, steps: int) -> float:
    """Of `steps` steps from a node, of which the later ones run in lanes."""
    if steps <= costs.sparse_steps:
        return np.inf
    sweeps = (steps - costs.sparse_steps) * costs.sweep
    return walk_cost(costs, degree, costs.sparse_steps, SPREAD) + sweeps
