"""`LinkLoader`'s `max_common` and `scores`."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._graph.arguments import as_count
from .._graph.autograd import row_ids
from .._graph.containers import wrap
from .._graph.convert import to_csr
from ..scorers._named import Method
from ._pair_task import PairTask, Targets
from ._whole_graph import WholeGraph


class Common(NamedTuple):
    """The common neighbours of a batch's pairs."""

    matrix: Tensor  # CSR, over the whole graph's nodes
    seeds: list[tuple[int, Tensor, Tensor]]  # as `Targets.extra`
    places: list[Any]  # where each group of seeds lies among the matrix's entries

    def among(self, numbers: list[Tensor], nodes: list[Tensor]) -> Tensor:
        """The matrix over a sample's `nodes`, in which the seeds have these `numbers`.

        Seeds are numbered in order of id, or of their listing, so the rows stay sorted.
        """
        col, width = torch.empty_like(self.matrix.col_indices(), dtype=torch.long), 0
        for (t, *_), at, local in zip(self.seeds, self.places, numbers, strict=True):
            col[at], width = local + width, width + len(nodes[t])
        rowptr = self.matrix.crow_indices().long()
        return wrap("csr", rowptr, col, self.matrix.values(), (len(rowptr) - 1, width))


class PairStructure:
    def __init__(
        self, task: PairTask, max_common: int | None, via: Any, method: Method | None
    ) -> None:
        self.cap = None if max_common is None else as_count(max_common, "max_common", -1)
        if self.cap == 0:
            raise ValueError("max_common must be at least 1, or -1 for all, got 0")
        if via is not None and self.cap is None:
            raise ValueError("via chooses the common neighbours, so it needs max_common")
        growth, copies, self.via, self.method = task.growth, task.copies, via, method
        self.graph = WholeGraph(
            growth.stores,
            task.links.key,
            task.undirected,
            copies.reverses,
            len(copies.keys.family),
            growth.index.weight_attr,
            growth.index.clock,
        )

    def scores(self, targets: Targets) -> Tensor | None:
        if self.method is None:
            return None
        relations, before = map(targets.per_pair, (targets.inputs.relations, targets.inputs.before))
        leave_out = not targets.task.copies.has_times  # or else `before` does that
        return self.graph.scores(targets.pairs, self.method, relations, before, leave_out)

    def common(self, targets: Targets, generator: torch.Generator | None) -> Common | None:
        if self.cap is None:
            return None
        options = {"max_common": None if self.cap == -1 else self.cap, "generator": generator}
        before = targets.per_pair(targets.inputs.before)
        matrix = to_csr(self.graph.common(targets.pairs, self.via, before=before, **options))
        col = matrix.col_indices().long()
        owners, ptr = row_ids(matrix.crow_indices().long(), len(col)), self.graph.node_ptr
        if self.via is None and not targets.task.links.is_bipartite:
            return Common(matrix, [(targets.task.target, col, owners)], [slice(None)])
        places = [(col >= ptr[t]) & (col < ptr[t + 1]) for t in range(len(ptr) - 1)]
        seeds = [(t, col[at] - ptr[t], owners[at]) for t, at in enumerate(places)]
        return Common(matrix, seeds, places)
