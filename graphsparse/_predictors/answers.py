"""A predictor's answers as tables of names, a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from .._evaluation.order import best_of_each
from .._features.pairs import NO_PAIRS
from .._graph.progress import Progress
from .._lists.among import Among
from .._lists.cost_estimate import warning_of_cost
from .._lists.overall import best_overall
from .._lists.popular import OrPopular
from .._lists.shared import shared_neighbors
from .._models.model import Scored
from .._models.scorer import ScorerModel
from ..distributed._ranks import Ranks
from ..io import _links
from ..io._errors import warn
from ..io._links import Array, distinct
from .fitted import Fitted
from .graphs import NamedGraph
from .on_cpu import run_for
from .typed_graph import TypedGraph

Evidence: TypeAlias = Literal["why", "shared", None]
Unknown: TypeAlias = Literal["error", "popular"]
#: Given pairs go in blocks of this size, for any number of ranks.
_PAIRS = 1 << 14


class Answers:
    """Takes the options of `LinkPredictor.predict`, checks them at once, and works when asked."""

    def __init__(
        self,
        state: Fitted,
        nodes: Any = None,
        repeats: bool = False,
        *,
        relation: Any = None,
        reverse: bool = False,
        among: Any = None,
        exclude: Any = None,
        given: Any = None,
        unknown: Unknown = "error",
        evidence: Evidence = "why",
    ) -> None:
        if evidence not in get_args(Evidence):
            raise ValueError(f"evidence must be 'why', 'shared' or None, got {evidence!r}")
        if unknown not in get_args(Unknown):
            raise ValueError(f"unknown must be 'error' or 'popular', got {unknown!r}")
        if isinstance(nodes, Iterator):  # they are read more than once
            nodes = list(nodes)
        if given is not None:
            state = replace(state.portable(), graph=state.graph.extended(given))
        graph, self._reverse, self._unknown = state.graph, bool(reverse), NO_PAIRS[0]
        if unknown == "popular" and nodes is not None:
            graph, self._unknown = graph.with_unknown(nodes, relation, self._reverse)
            state = replace(state.portable(), graph=graph)
        if evidence == "shared" and isinstance(graph, TypedGraph):
            raise ValueError("evidence must be 'why' or None where links have relations")
        self._state, self._graph, self._evidence = state, graph, evidence
        self._sources = _sources(graph, nodes, relation, self._reverse)
        excluded = NO_PAIRS if exclude is None else graph.links_of(exclude, "exclude")
        self._lister = state.lister(excluded[:, graph.has_nodes(excluded)], repeats)
        if reverse and isinstance(graph, NamedGraph) and graph.kind != "undirected":
            self._lister = self._lister.reversed()
        if len(self._unknown):
            if isinstance(graph, TypedGraph):
                as_targets = distinct(self._unknown % graph.snapshot.size)
            else:
                as_targets = NO_PAIRS[0] if graph.kind == "bipartite" else self._unknown
            popular = OrPopular(self._lister.model, self._unknown, as_targets)
            self._lister = replace(self._lister, model=popular)
        if among is not None:
            allowed = distinct(graph.targets(among, self._reverse))
            self._lister = replace(self._lister, model=Among(self._lister.model, allowed, repeats))

    def lists(self, k: int, ranks: Ranks, progress: Progress) -> Iterator[pd.DataFrame]:
        self._warn_of_cost()
        blocks = self._lister.blocks(self._sources, k)

        def listed(block: Array) -> Scored:
            found = self._lister.lists(np.sort(block), k)
            if (block[1:] > block[:-1]).all():
                return found
            return found.take(np.argsort(pd.Index(block).get_indexer(found.pairs[0]), stable=True))

        return self._in_turns(blocks, listed, ranks, progress)

    def top(self, n: int, ranks: Ranks, progress: Progress) -> pd.DataFrame:
        self._warn_of_cost()
        sources = np.sort(self._sources) if n else self._sources[:0]
        found = best_overall(self._lister, n, sources, ranks, progress)
        return pd.concat(self._frames(found), ignore_index=True)

    def scores(self, table: Any, ranks: Ranks, progress: Progress) -> Iterator[pd.DataFrame]:
        pairs = self._graph.pairs(table, "pairs")
        blocks = [pairs[:, start : start + _PAIRS] for start in range(0, pairs.shape[1], _PAIRS)]
        return self._in_turns(blocks, lambda x: Scored(x, self._lister.scores(x)), ranks, progress)

    def relations(self, table: Any, k: int) -> pd.DataFrame:
        if not isinstance(self._graph, TypedGraph):
            raise ValueError("predict_relation needs a predictor that was fitted with relations")
        row, pairs = self._graph.relations_between(table)
        is_new = self._graph.snapshot.is_timed | ~self._graph.snapshot.holds(pairs)
        row, pairs = row[is_new], pairs[:, is_new]
        found = Scored(pairs, self._lister.scores(pairs))
        return next(self._frames(found.take(best_of_each(row, found.scores, k))))

    def _warn_of_cost(self) -> None:
        model, snapshot = self._state.model, self._lister.snapshot
        if isinstance(model, ScorerModel) and (
            warning := warning_of_cost(snapshot, model.scorer, self._sources)
        ):
            warn(f"{self._state.chosen[0]} {warning}")

    def _in_turns(
        self, blocks: list[Array], work: Callable[[Array], Scored], ranks: Ranks, progress: Progress
    ) -> Iterator[pd.DataFrame]:
        def frames(block: int) -> Iterator[pd.DataFrame]:
            found = run_for(self._graph, work, blocks[block]) if blocks else Scored.joined([])
            pieces = self._frames(found)
            while (piece := run_for(self._graph, next, pieces, None)) is not None:
                yield piece

        for done, pieces in enumerate(ranks.in_turns(count := max(len(blocks), 1), frames), 1):
            yield from pieces
            progress(done / count)

    def _frames(self, found: Scored) -> Iterator[pd.DataFrame]:
        graph, is_popular = self._graph, _links.among(found.pairs[0], self._unknown)
        if self._reverse and isinstance(graph, NamedGraph):
            found = Scored(found.pairs[::-1].copy(), found.scores)
        if self._evidence != "shared":
            columns = graph.named(found.pairs) | {"score": found.scores}
            is_symmetric = isinstance(graph, TypedGraph) and graph.snapshot.columns.undirected
            if self._reverse and is_symmetric:
                columns["source"], columns["target"] = columns["target"], columns["source"]
            if self._evidence == "why":
                why = pd.Series(self._reasons(found.pairs), dtype=str)
                if is_popular.any():
                    why = why.mask(is_popular, "popular")
                columns["why"] = why.array
            yield pd.DataFrame(columns, copy=False)
            return
        assert isinstance(graph, NamedGraph)
        for some, rowptr, nodes in shared_neighbors(graph.snapshot, found):
            shared = graph.nodes.sides[0][nodes].tolist()
            lists = pd.Series([shared[a:b] for a, b in pairwise(rowptr.tolist())], dtype=object)
            own = {"score": some.scores, "num_shared": np.diff(rowptr), "shared_neighbors": lists}
            yield pd.DataFrame(graph.named(some.pairs) | own)

    @cached_property
    def _reasons(self) -> Callable[[Array], Any]:
        return self._graph.reasons()


def _sources(graph: NamedGraph | TypedGraph, nodes: Any, relation: Any, reverse: bool) -> Array:
    """If the names would do for lists in the other direction, the error says so."""
    try:
        return graph.sources(nodes, relation, reverse)
    except ValueError as error:
        try:
            graph.sources(nodes, relation, not reverse)
        except ValueError:
            raise error from None
        advice = "targets, leave out" if reverse else "sources, pass"
        raise ValueError(f"{error}; to list its {advice} reverse=True") from None
