"""The operations that draw at random."""

from torch import Tensor

from ...interface.sampling import AroundPairs, Plan, Reached, Relations, Sampling, Seeds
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

    def expand_pairs(
        self, graph: Relations, plan: Plan, pairs: Tensor, hide: tuple[int, bool], streams: Tensor
    ) -> AroundPairs:
        seeds, numbers = self.number(pairs)
        hidden = self.locate(graph.pattern, pairs[:, : hide[0]], True, hide[1])
        (nodes,), _, (counts,), (edges,) = self.expand(graph, plan, Seeds([seeds], streams, hidden))
        return AroundPairs(nodes, counts, edges.ends, edges.positions, edges.counts, numbers)
