"""The operations that draw at random."""

from ...interface.sampling import Plan, Reached, Relations, Sampling, Seeds
from . import batches, hops, rows


class PortableSampling(Sampling):
    sample = staticmethod(rows.sample)
    gather = staticmethod(batches.gather)
    locate = staticmethod(batches.locate)
    number = staticmethod(batches.number)
    unlinked = staticmethod(batches.unlinked)

    def expand(self, graph: Relations, plan: Plan, seeds: Seeds) -> Reached:
        if hops.covers(graph, plan):
            return hops.expand(graph, plan, seeds)
        return super().expand(graph, plan, seeds)
