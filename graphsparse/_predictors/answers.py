"""A predictor's answers as tables of names, a block at a time."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from .._features.snapshot import NO_PAIRS
from .._lists.cost_estimate import warning_of_cost
from .._lists.overall import best_overall
from .._lists.reasons import Reasons
from .._lists.shared import shared_neighbors
from .._models.model import Scored
from .._models.scorer import ScorerModel
from ..distributed._ranks import Ranks
from ..io._errors import warn
from ..io._links import Array
from .fitted import Fitted
from .on_cpu import on_cpu
from .progress import Progress

Evidence: TypeAlias = Literal["why", "shared", None]
#: Given pairs go in blocks of this size, for any number of ranks.
_PAIRS = 1 << 14


class Question:
    """The options of one call. It checks them at once, and works only when asked."""

    def __init__(
        self,
        state: Fitted,
        nodes: Any = None,
        repeats: bool = False,
        reverse: bool = False,
        exclude: Any = None,
        evidence: Evidence = "why",
    ) -> None:
        if evidence not in get_args(Evidence):
            raise ValueError(f"evidence must be 'why', 'shared' or None, got {evidence!r}")
        self._state, self._graph, self._evidence = state, state.graph, evidence
        names, end = state.graph.nodes, int(bool(reverse))
        self._sources = np.arange(names.shape[end])
        if nodes is not None:
            self._sources = pd.unique(names.ids(names.listed(nodes, end), end, "nodes"))
        excluded = NO_PAIRS if exclude is None else state.graph.links_of(exclude, "exclude")
        self._lister = state.lister(excluded[:, state.graph.has_nodes(excluded)], repeats)
        self._flip = slice(None, None, -1 if reverse else 1)
        if reverse and not state.graph.links.undirected:
            self._lister = self._lister.reversed()

    def lists(self, k: int, ranks: Ranks, progress: Progress) -> Iterator[pd.DataFrame]:
        self._warn_of_cost()
        blocks = self._lister.blocks(self._sources, k)

        def listed(block: Array) -> Scored:
            found = self._lister.lists(np.sort(block), k)
            return found.take(np.argsort(pd.Index(block).get_indexer(found.pairs[0]), stable=True))

        return self._in_turns(blocks, listed, ranks, progress)

    def top(self, n: int, ranks: Ranks, progress: Progress) -> pd.DataFrame:
        self._warn_of_cost()
        sources = np.sort(self._sources) if n else self._sources[:0]
        found = best_overall(self._lister, n, sources, ranks, progress)
        return pd.concat(self._frames(found), ignore_index=True)

    def given(self, table: Any, ranks: Ranks, progress: Progress) -> Iterator[pd.DataFrame]:
        pairs = self._graph.pairs(table, "pairs")
        blocks = [pairs[:, start : start + _PAIRS] for start in range(0, pairs.shape[1], _PAIRS)]
        return self._in_turns(blocks, lambda x: Scored(x, self._lister.scores(x)), ranks, progress)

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
            pieces = self._frames(on_cpu(work)(blocks[block]) if blocks else Scored.joined([]))
            while (piece := on_cpu(next)(pieces, None)) is not None:
                yield piece

        for done, pieces in enumerate(ranks.in_turns(count := max(len(blocks), 1), frames), 1):
            yield from pieces
            progress(done / count)

    def _frames(self, found: Scored) -> Iterator[pd.DataFrame]:
        found, names = Scored(found.pairs[self._flip].copy(), found.scores), self._graph.nodes
        if self._evidence != "shared":
            frame = names.named(found.pairs).assign(score=found.scores)
            if self._evidence == "why":
                frame["why"] = pd.Series(self._reasons.of(found.pairs), dtype=str)
            yield frame
            return
        for some, rowptr, nodes in shared_neighbors(self._graph.snapshot, found):
            shared = names.sides[0][nodes].tolist()
            lists = pd.Series([shared[a:b] for a, b in pairwise(rowptr.tolist())], dtype=object)
            columns = {"score": some.scores, "num_shared": np.diff(rowptr)}
            yield names.named(some.pairs).assign(**columns, shared_neighbors=lists)

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self._graph.snapshot, self._graph.nodes.texts)
