"""The operations that draw at random."""

from torch import Tensor

from ...interface.sampling import Plan, Reached, Relations, Sampling, Seeds
from . import hops, rows


class PortableSampling(Sampling):
    sample = staticmethod(rows.sample)

    def expand(self, graph: Relations, plan: Plan, seeds: Seeds) -> Reached:
        if hops.covers(graph, plan):
            return hops.expand(graph, plan, seeds)
        return super().expand(graph, plan, seeds)

    def gather(self, values: Tensor, index: Tensor) -> Tensor:
        return values.index_select(0, index)
