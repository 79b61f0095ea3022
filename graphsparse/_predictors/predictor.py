"""From a table of edges to the links that it is missing."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
import torch

from .._graph.arguments import as_count, as_pairs
from .._graph.containers import Kind
from .._graph.graph import Graph
from .._graph.sides import has_two_sides
from .._graph.view import view
from ..scorers._named import Method
from . import predictor_file
from .caller import on_cpu, warn
from .contest import COLUMNS, FEWEST_LINKS, decide
from .entrants import entrants, is_auto, without_ranker
from .evidence.snapshot import Snapshot
from .evidence.structure import Reach
from .fitted import Fitted
from .holdouts import holdouts
from .inputs import Columns, ends_of, further, given
from .learned_lists import LearnedLister
from .models import ByScorer
from .names import Names, as_index
from .node_inputs import listed, with_features, with_nodes
from .observed import Array
from .overall import best_overall
from .progress import Progress
from .reasons import Reasons
from .repeats import fit_repeats

__all__ = ["LinkPredictor"]


class LinkPredictor:
    """Finds the links that a graph is missing, by name.

    With "auto", it hides a tenth of the edges (the newest, if they have times), trains a ranker on
    exact multi-hop features of the rest, and compares its lists with those of the single scorers.
    It uses what wins. A score is then the chance that the pair is a link if a tenth of all links
    are missing; with times, that it has an event among the coming tenth.

    Args:
        method: "auto"; a scorer or its name, whose own scores are used; or a list of those, of
            which the best on held-out edges is used.
        kind: "undirected", "directed" or "bipartite", as for `Graph`.
        seed: the same seed gives the same lists, for any number of threads.

    >>> edges = pd.DataFrame({"from": ["ann", "ann", "cy"], "to": ["bo", "cy", "di"]})
    >>> LinkPredictor("resource_allocation").fit(edges).predict(nodes=["ann"])
      source target  score        why
    0    ann     di    0.5  shares cy
    """

    def __init__(
        self, method: Method = "auto", *, kind: Kind = "undirected", seed: int = 0
    ) -> None:
        if kind not in get_args(Kind):
            raise ValueError(f"kind must be one of {', '.join(get_args(Kind))}, got {kind!r}")
        entrants(method)
        self.method, self.kind, self.seed = method, kind, as_count(seed, "seed")
        self._state: Fitted | None = None

    def __repr__(self) -> str:
        return f"LinkPredictor({self.method!r}, kind={self.kind!r}, seed={self.seed})"

    @on_cpu
    def fit(
        self,
        edges: Any,
        *,
        source: Any = None,
        target: Any = None,
        weight: Any = None,
        time: Any = None,
        features: Any = None,
        nodes: Any = None,
        progress: Callable[[float], None] | None = None,
    ) -> Self:
        """Learns from a graph. Self-loops are ignored.

        Args:
            edges: a DataFrame, a path, a NetworkX graph, a PyG `Data`, an `EdgeList`, or a `Graph`,
                whose kind holds and whose names are its ids. A file's names are text; for further
                options of reading, pass what `io.read_edges` returns.
            source, target: the columns of the two ends; by default the first two.
            weight: the column or attribute of positive weights, which are summed over repeats.
            time: the column or attribute of times, as numbers or dates. Each row is then an event.
            features: a DataFrame indexed by name, a path, or a matrix by id; by default a `Data`'s
                `x`. For a bipartite graph, also `{"source": ..., "target": ...}`.
            nodes: further names, which have no edge yet; by side in the same way.
            progress: called with the share of the work that is done.

        Returns:
            The predictor itself.
        """
        kind = edges.kind if isinstance(edges, Graph) else self.kind
        columns = Columns(source, target, weight, time)
        rows = given(edges, columns, kind)
        if len(rows.ends[0]) == 0:
            raise ValueError("edges holds no link between two nodes")
        names = with_nodes(rows.numbered(None, kind), nodes)
        names, traits = with_features(names, rows.features if features is None else features)
        if len(links := rows.observed(names, kind)) == 0:
            raise ValueError("edges holds no link between two nodes, only self-loops")
        snapshot = Snapshot(links, traits, Reach.of(links))
        state = self._choose(names, columns, snapshot, Progress(progress))
        labels = Columns._make(label if isinstance(label, str) else None for label in rows.labels)
        self._state = replace(state, labels=labels)
        self.kind = kind
        return self

    def _choose(
        self, names: Names, columns: Columns, snapshot: Snapshot, progress: Progress
    ) -> Fitted:
        links, tried = snapshot.links, entrants(self.method, view(snapshot.graph))
        if links.kind != "bipartite" and has_two_sides(
            torch.from_numpy(links.pairs), links.shape[0]
        ):
            warn("every link joins two sides; if new links must too, pass kind='bipartite'")
        (name, scorer), *others = tried.items()
        if scorer is not None and not others:
            progress(1)
            return Fitted(names, columns, snapshot, [name], ByScorer(scorer))

        first = next(holdouts(links, 0), None)
        is_small = first is None or min(len(links.keys), 2 * len(first.seen.keys)) < FEWEST_LINKS
        if is_small and is_auto(self.method):
            tried = without_ranker(tried, links.undirected)
        if links.time is not None and first is not None and first.later is None:
            warn("the times allow no cut with new links after it, so links are held out at random")
        name, model, report = decide(snapshot, tried, self.seed, progress.part(0, 0.95))
        state = Fitted(names, columns, snapshot, [name], model, report=report)
        if not is_auto(self.method) and isinstance(model, ByScorer):
            state = replace(state, model=ByScorer(model.scorer))
        elif links.time is not None:
            repeats, own, rows = fit_repeats(links, self.seed)
            state = replace(state, chosen=[name, own], repeats=repeats, report=report | rows)
        if is_small and is_auto(self.method):
            warn(
                f"too few links to train and validate a ranker: {len(links.keys)}, where it takes "
                f"{FEWEST_LINKS}; using {name}, the best plain scorer"
            )
        progress(1)
        return state

    @on_cpu
    def update(self, edges: Any) -> Self:
        """Takes further edges or events, and new names among them, without learning anew.

        Args:
            edges: as in `fit`, with the same columns.

        Returns:
            The predictor itself.
        """
        state = self._fitted
        links, traits = state.snapshot.links, state.snapshot.traits
        rows = further(edges, state.later_columns, links.kind).spelled_like(state.names)
        for role in "weight", "time":
            if getattr(links, role) is not None and getattr(rows, role) is None:
                raise ValueError(f"the predictor was fitted with a {role} for each edge; add one")
        names = rows.numbered(state.names, links.kind)
        later = rows.observed(names, links.kind)
        merged = (
            links.followed_by(later).tidied() if len(later) else replace(links, shape=later.shape)
        )
        traits = None if traits is None else traits.grown(links.shape, merged.shape)
        snapshot = Snapshot(merged, traits, state.snapshot.reach)
        self._state = replace(state, names=names, snapshot=snapshot)
        return self

    @on_cpu
    def predict(self, top_k: int = 10, nodes: Any = None, repeats: bool = False) -> pd.DataFrame:
        """Each source's likeliest new links.

        Args:
            top_k: the longest list.
            nodes: the sources' names; by default all.
            repeats: with times, list the pairs that have been linked before as well.

        Returns:
            The columns source, target, score and why, with each source's best first.
        """
        state, k = self._fitted, as_count(top_k, "top_k")
        if repeats and state.snapshot.links.time is None:
            raise ValueError("repeats=True needs events; pass time= to fit")
        sources = self._sources(nodes)
        pairs, scores = map(np.hstack, zip(*state.lists(np.sort(sources), k, repeats), strict=True))
        order = np.argsort(pd.Index(sources).get_indexer(pairs[0]), kind="stable")
        return self._frame(pairs[:, order], scores[order])

    @on_cpu
    def top(self, n: int, nodes: Any = None) -> pd.DataFrame:
        """The likeliest distinct new links of the whole graph.

        Args:
            n: how many.
            nodes: the sources' names; by default all.

        Returns:
            The columns of `predict`, best first.
        """
        if as_count(n, "n") == 0:
            return self.predict(0, nodes)
        lister = LearnedLister(self._fitted, n, torch.from_numpy(np.sort(self._sources(nodes))))
        pairs, scores = best_overall(lister, int(n))
        return self._frame(lister.by_side(pairs), scores.numpy())

    @on_cpu
    def score_pairs(self, pairs: Any) -> Array:
        """The score of any pairs. With "auto" and without times, a known link scores 1.

        Args:
            pairs: a DataFrame of names, or `[2, B]` ids. A node's id is its name if the names are
                integers, and otherwise its place in order of appearance, or in a NetworkX graph.

        Returns:
            float64 `[B]`.
        """
        return self._fitted.scores(self._pairs(pairs))

    @property
    def method_(self) -> str:
        """What is in use for new links: "ranker", or the name of a scorer."""
        return self._fitted.chosen[0]

    @property
    @on_cpu
    def report_(self) -> pd.DataFrame:
        """Each method that was tried, by its lists on held-out links.

        Besides the metrics, `in_candidates` is the share of those links that a method had among
        its candidates, and `unseen_end` the share with an end that has no other link.
        """
        state = self._fitted
        if (report := state.report) is None:  # a single scorer is only measured if asked
            report = decide(state.snapshot, entrants(self.method), self.seed, Progress(None)).report
            self._state = replace(state, report=report)
        table = pd.DataFrame.from_dict(report, "index", columns=COLUMNS).rename_axis("method")
        return table.assign(used=table.index.isin(state.chosen))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the graph and all that was learned to one versioned file. Atomic; no pickle.

        Args:
            path: the file to write or replace.
        """
        predictor_file.save(path, self._fitted, self.method, self.seed)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads what `save` wrote. It runs no code from the file.

        Args:
            path: the file.

        Returns:
            The fitted predictor.
        """
        state, method, seed = predictor_file.load(path)
        predictor = cls(method, kind=state.snapshot.links.kind, seed=seed)
        predictor._state = state
        return predictor

    @property
    def _fitted(self) -> Fitted:
        if self._state is None:
            raise ValueError("this LinkPredictor is not fitted yet; call fit(edges) first")
        return self._state

    def _sources(self, nodes: Iterable[Any] | None) -> Array:
        names = self._fitted.names
        if nodes is None:
            return np.arange(names.shape[0])
        return names.ids(listed(nodes, names.sides[0]).unique(), 0, "nodes")

    def _pairs(self, pairs: Any) -> Array:
        names, columns = self._fitted.names, Columns(*self._fitted.later_columns[:2])
        if not isinstance(pairs, pd.DataFrame):
            pairs = torch.tensor(pairs) if isinstance(pairs, np.ndarray) else pairs
            ends = as_pairs(pairs, "pairs", (2**63 - 1,) * 2, getattr(pairs, "device", None))
            numbers = (end.numpy(force=True) for end in ends)
            return np.stack([names.ids_of_numbers(x, i, "pairs") for i, x in enumerate(numbers)])
        named = ends_of(pairs, columns.suited_to(pairs), "pairs")
        return np.stack([names.ids(as_index(end), i, "pairs") for i, end in enumerate(named)])

    def _frame(self, pairs: Array, scores: Array) -> pd.DataFrame:
        names, snapshot = self._fitted.names, self._fitted.snapshot
        ends = {"source": names.sides[0][pairs[0]], "target": names.sides[-1][pairs[1]]}
        why = pd.Series(Reasons(snapshot, names.texts).of(pairs), dtype=str)
        return pd.DataFrame({**ends, "score": scores, "why": why})
