"""Methods side by side on a user's held-out links."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._features.pairs import NO_PAIRS
from .._graph.arguments import as_count
from .._graph.progress import Progress
from .._lists.hard_evaluation import judge_against_hard
from .._lists.list_evaluation import N, judge_lists, sample_sources
from .._lists.lister import Lister
from .._lists.pair_evaluation import judge_pairs, usual_metrics
from .._lists.plot import LONGEST, draw_precision, picture_format
from .._lists.popular import Popularity
from .._lists.typed_evaluation import judge_answers, typed_columns
from .._models.scorer import ScorerModel
from .._storage.atomic import atomic_write
from ..io._errors import warn
from .fitted import Fitted
from .graphs import NamedGraph
from .methods import POPULARITY, is_auto, methods_for
from .typed_graph import TypedGraph


def listers(state: Fitted, methods: Any) -> dict[str, Lister]:
    """By the name of their row. The predictor's own comes first, unless `methods` places it."""
    graph, own = state.graph, state.chosen[0]
    if isinstance(graph, TypedGraph):
        if not methods or (not isinstance(methods, Mapping) and is_auto(methods)):
            methods = {POPULARITY: Fitted(graph, Popularity(), [POPULARITY])} if methods else {}
        if not isinstance(methods, Mapping) or set(map(type, methods.values())) - {Fitted}:
            raise ValueError("with relations, methods must be a dict of predictors")
    elif not isinstance(methods, Mapping):
        methods = methods_for(methods, graph.snapshot) if methods else {}
        methods = {name: state if name == own else x for name, x in methods.items() if x}
    found = {} if own in methods else {own: state.lister()}
    for name, method in methods.items():
        if not isinstance(method, Fitted):
            (scorer,) = methods_for([method], graph.snapshot, learned=False).values()
            method = Fitted(graph, ScorerModel(scorer), [name])  # type: ignore[arg-type]
        elif not np.array_equal(method.graph.texts, graph.texts):
            raise ValueError(f"{name} has other nodes; compare its with_graph(edges) instead")
        found[name] = method.lister()
    return found


class Trial:
    def __init__(
        self,
        graph: NamedGraph | TypedGraph,
        listers: dict[str, Lister],
        held_out: Any,
        known: Any,
        seed: int,
    ) -> None:
        self._graph, self._seed, links = graph, seed, graph.links
        self._rows = graph.links_of(held_out, "held_out")
        is_old = links.holds(self._rows)
        self._is_new = ~is_old & links.can_link(self._rows)
        if not self._is_new.any():
            raise ValueError("held_out has no link that the predictor was not fitted on")
        if is_old.any() and not graph.snapshot.is_timed:  # with times, they are ordinary repeats
            count = is_old.sum() // (2 if isinstance(graph, TypedGraph) else 1)
            warn(f"left out {count:,} rows of held_out that the predictor was fitted on")
        self._held_out = self._rows[:, self._is_new]
        known = NO_PAIRS if known is None else graph.links_of(known, "known")
        is_other = ~np.isin(links.key(known), links.key(self._held_out))
        self._known = known[:, is_other & graph.has_nodes(known)]
        self._listers = {
            name: replace(lister, excluded=np.hstack([lister.excluded, self._known]))
            for name, lister in listers.items()
        }

    def by_lists(
        self, k: int, most: int | None, plot: str | os.PathLike[str] | None, progress: Progress
    ) -> pd.DataFrame:
        k, form = as_count(k, "k", 1), None if plot is None else picture_format(plot)
        most = None if most is None else as_count(most, "max_sources", 1)
        if isinstance(self._graph, TypedGraph):
            if plot is not None:
                raise ValueError("plot needs a predictor without relations")
            relations = list(self._graph.schema.relations.texts)
            rows = judge_answers(self._listers, self._held_out, relations, k, most, self._seed)
            return pd.DataFrame.from_dict(rows, "index", columns=typed_columns(k))
        ends = self._held_out if self._graph.links.undirected else self._held_out[0]
        count = max(self._graph.links.shape[0], int(ends.max()) + 1)
        sources, found = sample_sources(self._held_out, count, most or count, self._seed), {}
        for name, lister in self._listers.items():
            found[name] = judge_lists(lister, self._held_out, sources, k, LONGEST if form else N)
            progress(len(found) / len(self._listers))
        if plot is not None and form is not None:
            title = f"{self._held_out.shape[1]:,} held-out links against all non-edges"
            with atomic_write(plot) as file:
                file.write(draw_precision(title, found, form))
        return _table({name: x.metrics | {"mrr": x.mrr} | x.reach for name, x in found.items()})

    def by_negatives(self, table: Any, per_link: bool) -> pd.DataFrame:
        negatives, rows = self._graph.pairs(table, "negatives"), self._scorable()
        if isinstance(self._graph, TypedGraph):  # the rest are the same links from their targets
            rows = rows[: len(rows) // 2]
        if per_link:
            if negatives.shape[1] % len(rows):
                raise ValueError(
                    f"with per_link, negatives must have the same number of rows for each of "
                    f"{len(rows):,} links, got {negatives.shape[1]:,} in all"
                )
            negatives = negatives.reshape(2, len(rows), -1)[:, rows]
        arguments = self._rows[:, rows.nonzero()[0]], negatives, usual_metrics(negatives.shape[-1])
        found = {name: judge_pairs(lister, *arguments) for name, lister in self._listers.items()}
        return _table(found).add_prefix("sampled ")

    def by_hard_negatives(self, count: int, progress: Progress) -> pd.DataFrame:
        if isinstance(self._graph, TypedGraph):
            raise ValueError(
                "hard needs a predictor without relations; mrr ranks against all nodes"
            )
        links = self._rows[:, self._scorable()], self._known
        found = judge_against_hard(
            self._graph.snapshot, self._listers, *links, count, self._seed, progress
        )
        if found.negatives == 0:
            warn("most sources are linked to every node, so there are no hard negatives")
        elif found.left_out:
            warn(f"left out {found.left_out:,} rankings with under {found.negatives} non-edges")
        table = _table(found.metrics).add_prefix("hard ")
        table.attrs["hard"] = found.negatives
        return table

    def _scorable(self) -> Any:
        """The rows that can be ranked against negatives."""
        if not (rows := self._is_new & self._graph.has_nodes(self._rows)).any():
            raise ValueError("every link of held_out has an unknown end, so none can be scored")
        return rows


def _table(rows: dict[str, dict[str, float]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), list(rows))
