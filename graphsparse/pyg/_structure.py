"""What the whole graph says of a pair, which a sample would lose: scores and common neighbours.

A pair's own edge is left out of both. The other pairs' edges stay: to hide those too would, in
training, hide the whole graph.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import UNLIMITED, as_count, draw_seed
from .._graph.autograd import row_ids
from .._graph.containers import Declared, wrap
from .._graph.convert import from_edge_index
from .._graph.graph import Graph
from .._graph.view import view
from ..scorers import Local
from ..scorers._named import Method, as_scorers, is_list
from ..scorers._operations import link_scores
from ._links import Links
from ._pair_task import PairTask, Targets


class WholeGraph:
    """One edge type, unweighted, as the scores read it."""

    def __init__(self, links: Links, undirected: bool) -> None:
        self.links, self.undirected = links, undirected
        self._directed: Graph | None = None
        stored = links.values.get("adj_t")
        if links.is_bipartite:
            self.rows: Any = Graph(from_edge_index(links.edges.links(), links.shape), "bipartite")
        elif undirected and isinstance(stored, Declared) and stored.kind == "undirected":
            self.rows = stored  # which workers may share
        else:
            pairs = links.edges.links().flip(0)
            self.rows = from_edge_index(pairs, links.shape[0], undirected=undirected)

    def scores(self, pairs: Tensor, method: Method) -> Tensor:
        if self.undirected or self.links.is_bipartite:
            rows = self.rows.adj if getattr(self.rows, "weighted", False) else self.rows
            return link_scores(rows, pairs, method, leave_one_out=True)
        columns = []
        for scorer in as_scorers(method):
            if isinstance(scorer, Local):  # in `adj_t` a pair's own edge runs from v to u
                job: tuple = self.rows, pairs.flip(0), _with_ends_swapped(scorer)
            else:
                job = self._forwards(), pairs, scorer
            columns.append(link_scores(*job, undirected=False, leave_one_out=True))
        return torch.stack(columns, dim=1) if is_list(method) else columns[0]

    def _forwards(self) -> Graph:
        if self._directed is None:
            adj = from_edge_index(self.links.edges.links(), self.links.shape[0])
            self._directed = Graph(adj, "directed")
        return self._directed


class Common(NamedTuple):
    rowptr: Tensor
    seeds: tuple[int, Tensor, Tensor]  # as `Targets.extra`
    weights: Tensor

    def among(self, numbers: Tensor, num_nodes: int) -> Tensor:
        """Seeds are numbered in order of id, or of their listing, so the rows stay sorted."""
        shape = len(self.rowptr) - 1, num_nodes
        return wrap("csr", self.rowptr, numbers.clone(), self.weights, shape)


class PairStructure:
    """`LinkLoader`'s `max_common` and `scores`."""

    def __init__(self, task: PairTask, max_common: int | None, method: Method | None) -> None:
        name = "scores" if max_common is None else "max_common"
        if task.growth.index.clock is not None:
            raise ValueError(f"{name} reads the whole graph, which with time_attr holds the future")
        if task.is_triplet:
            raise ValueError(f"{name} needs edge_label_index; use binary negatives, not triplets")
        if max_common is not None and task.links.is_bipartite:
            raise ValueError(
                f"max_common needs pairs of one node type: the ends of {task.links.key} share no "
                "neighbours; use scores='l3'"
            )
        self.cap = None if max_common is None else as_count(max_common, "max_common", -1)
        if self.cap == 0:
            raise ValueError("max_common must be at least 1, or -1 for all, got 0")
        self.graph, self.method = WholeGraph(task.links, task.undirected), method

    def scores(self, targets: Targets) -> Tensor | None:
        return None if self.method is None else self.graph.scores(targets.pairs, self.method)

    def common(self, targets: Targets, generator: torch.Generator | None) -> Common | None:
        if self.cap is None:
            return None
        # With a self-loop, an end would be a common neighbour exactly if the pair is an edge.
        graph, pairs = view(self.graph.rows), targets.pairs
        pattern = patterns.loop_free(graph.pattern)
        caps = UNLIMITED if self.cap == -1 else self.cap, None, None
        ((rowptr, col, weights),) = graph.backend.overlap(
            pattern, pairs[0], pattern, pairs[1], caps, draw_seed(generator)
        )
        weights = torch.ones(len(col), device=col.device) if weights is None else weights
        seeds = targets.task.target, col, row_ids(rowptr, len(col))
        return Common(rowptr, seeds, weights.to(torch.get_default_dtype()))


def _with_ends_swapped(scorer: Local) -> Local:
    return Local(lambda total, d_v, d_u: scorer.formula(total, d_u, d_v), scorer.weight)
