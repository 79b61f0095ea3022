"""From a table of edges to the links that it is missing."""

import copy
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, get_args

import pandas as pd
import torch
from torch import Tensor

from .._evaluation.order import Array
from .._graph.arguments import as_count
from .._graph.containers import Kind
from .._models.function import FunctionModel
from ..distributed._ranks import ALONE, Ranks
from ..io import EdgeList
from ..io._errors import warn
from ..scorers._named import Method, as_scorers
from . import answers, comparison, graphs, predictor_file
from .answers import Evidence
from .fitted import Fitted
from .methods import methods_for
from .model_selection import COLUMNS, fit_best, select
from .on_cpu import on_cpu
from .progress import Progress

__all__ = ["LinkPredictor"]

_Path = str | os.PathLike[str]
_Report = Callable[[float], None] | None
#: Changes take turns. Each replaces a predictor's state whole, so readers need no lock.
_CHANGING = threading.RLock()


class LinkPredictor:
    """Finds the links that a graph is missing, by name.

    With "auto", it hides a tenth of the edges (the newest, if they have times), trains a ranker on
    exact multi-hop features of the rest, and compares its lists with those of the single scorers.
    It uses what wins. A score is then the chance that the pair is a link if a tenth of all links
    are missing; with times, that it has an event among the coming tenth.

    Args:
        method: "auto"; a scorer or its name, whose own scores are used; or a list of those, of
            which the best on held-out edges is used.
        kind: "undirected", "directed" or "bipartite", as for `Graph`. By default it is what the
            input says, and else undirected.
        seed: the same seed gives the same lists, for any number of threads and any order of rows.
        max_neighbors: a scorer's walks leave a larger node by a sample of this many edges.
        device: where scorers run. The ranker runs on the CPU.

    >>> edges = pd.DataFrame({"from": ["ann", "ann", "cy"], "to": ["bo", "cy", "di"]})
    >>> LinkPredictor("resource_allocation").fit(edges).predict(nodes=["ann"])
      source target  score        why
    0    ann     di    0.5  shares cy
    """

    def __init__(
        self,
        method: Method = "auto",
        *,
        kind: Kind | None = None,
        seed: int = 0,
        max_neighbors: int | None = None,
        device: torch.device | str = "cpu",
    ) -> None:
        if kind is not None and kind not in get_args(Kind):
            raise ValueError(f"kind must be one of {', '.join(get_args(Kind))}, got {kind!r}")
        methods_for(method)
        as_count(seed, "seed")
        if max_neighbors is not None:
            as_count(max_neighbors, "max_neighbors", 1)
        self.method, self._kind, self.seed = method, kind, seed
        self.max_neighbors, self.device = max_neighbors, device
        self._state: Fitted | None = None

    def __repr__(self) -> str:
        return f"LinkPredictor({self.method!r}, kind={self.kind!r}, seed={self.seed})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, as scikit-learn's `clone` wants them.

        Args:
            deep: has no effect.

        Returns:
            Each by its name.
        """
        names = "method", "seed", "max_neighbors", "device"
        return {"kind": self._kind, **{name: getattr(self, name) for name in names}}

    def set_params(self, **params: Any) -> Self:
        """Changes the constructor's arguments, for the next `fit`.

        Args:
            params: any of them.

        Returns:
            The predictor itself.
        """
        vars(self).update(vars(type(self)(**self.get_params() | params)), _state=self._state)
        return self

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
        progress: _Report = None,
        **reading: Any,
    ) -> Self:
        """Learns from a graph. Self-loops are ignored, and known non-links are never listed.

        Args:
            edges: anything that `io.read_edges` takes: a table, a file, a NetworkX graph, a PyG
                `Data`, a matrix, or a `Graph`, whose kind holds and whose names are its ids.
            source, target: the columns of the two ends, where their headings do not tell.
            weight: the column or attribute of positive weights, which are summed over repeats.
            time: the column or attribute of times, as numbers or dates. Each row is then an event.
                By default a column that is headed as one; False for none.
            features: a DataFrame indexed by name, a path, or a matrix by id; by default a `Data`'s
                `x`. For a bipartite graph, also `{"source": ..., "target": ...}`.
            nodes: further names, which have no edge yet; by side in the same way.
            progress: called with the share of the work that is done.
            reading: further options of `io.read_edges`, such as `keep`.

        Returns:
            The predictor itself.
        """
        table = graphs.read(edges, self._kind, source, target, weight, time, reading)
        graph = graphs.prepared(table, features, nodes, self.max_neighbors, self.device)
        if (doubt := table.doubt_about_sides()) is not None:
            warn(doubt)
        self._state = fit_best(graph, self.method, int(self.seed), Progress(progress))
        return self

    @classmethod
    @on_cpu
    def from_function(
        cls,
        score: Callable[[Tensor], Tensor],
        edges: EdgeList,
        *,
        features: Any = None,
        name: str = "model",
        candidates: int = 0,
        candidates_by: Method | None = None,
        max_neighbors: int | None = None,
    ) -> Self:
        """Gives a model of your own, such as a trained network, lists by name and `evaluate`.

        The result cannot be saved or given other edges, since the function knows one graph.

        Args:
            score: from pairs `[2, B]`, in the ids of `edges.graph()`, to their scores `[B]`.
            edges: the graph that `score` was given.
            features: a matrix by those ids. Nodes with similar rows become candidates too.
            name: what `method_` and `evaluate` call the model.
            candidates: the least number of pairs that it ranks for each source.
            candidates_by: a scorer whose best are the candidates, in place of the ranker's.
            max_neighbors: as for the constructor, in finding candidates.

        Returns:
            A fitted predictor.
        """
        predictor = cls(kind=edges.kind, max_neighbors=max_neighbors)
        plain = edges.without("weight", "time", "relation")
        graph = graphs.prepared(
            plain, graphs.by_ids_of(edges, features), None, max_neighbors, "cpu"
        )
        proposer = None if candidates_by is None else as_scorers(candidates_by)[0]
        own = graphs.in_ids_of(edges.nodes, graph.nodes, score)
        model = FunctionModel(own, as_count(candidates, "candidates"), proposer)
        predictor._state = Fitted(graph, model, [name])
        return predictor

    @on_cpu
    def update(self, edges: Any) -> Self:
        """Takes further edges or events, and new names among them, without learning anew.

        Args:
            edges: as in `fit`, with the same columns.

        Returns:
            The predictor itself.
        """
        with _CHANGING:
            state = self._portable
            self._state = replace(state, graph=graphs.extended(state.graph, edges))
        return self

    @on_cpu
    def with_graph(
        self, edges: Any, *, features: Any = None, refit: bool = False, progress: _Report = None
    ) -> Self:
        """What was learned, on another graph of the same kind. This predictor stays as it is.

        Args:
            edges: the whole other graph, as in `fit` and with the same columns.
            features: the other graph's. By default, nodes keep theirs by name.
            refit: learn anew from the other graph, with the same method and seed.
            progress: as in `fit`.

        Returns:
            A new predictor.
        """
        state, other = self._portable, copy.copy(self)
        graph = graphs.replaced(state.graph, edges, features)
        other._state = replace(state, graph=graph)
        if refit:
            other._state = fit_best(graph, self.method, int(self.seed), Progress(progress))
        return other

    def predict(
        self, top_k: int = 10, nodes: Any = None, repeats: bool = False, **options: Any
    ) -> pd.DataFrame:
        """Each source's likeliest new links. A longer list continues a shorter one.

        Args:
            top_k: the longest list.
            nodes: the sources' names; by default all, in the order of their names.
            repeats: with times, list the pairs that have been linked before as well.
            options: `reverse`, `exclude`, `evidence` and `progress`, as in `stream`.

        Returns:
            The columns source, target, score and why, with each source's best first.
        """
        return pd.concat(self.stream(top_k, nodes, repeats, **options), ignore_index=True)

    @on_cpu
    def stream(
        self,
        top_k: int = 10,
        nodes: Any = None,
        repeats: bool = False,
        *,
        reverse: bool = False,
        exclude: Any = None,
        evidence: Evidence = "why",
        ranks: Ranks = ALONE,
        progress: _Report = None,
    ) -> Iterator[pd.DataFrame]:
        """`predict` in pieces of bounded size, which `io.write_links` can write as they come.

        Args:
            top_k, nodes, repeats: as in `predict`.
            reverse: `nodes` are targets, and each gets a list of sources.
            exclude: a table of pairs never to list. The lists stay full.
            evidence: "why"; "shared", for the columns num_shared and shared_neighbors; or None.
            ranks: processes that share the work. All must run through the pieces, and the leader
                alone gets them.
            progress: as in `fit`.

        Returns:
            The pieces, of which the first may be empty.
        """
        question = answers.Question(self._fitted, nodes, repeats, reverse, exclude, evidence)
        return question.lists(as_count(top_k, "top_k"), ranks, Progress(progress))

    @on_cpu
    def top(
        self,
        n: int,
        nodes: Any = None,
        *,
        repeats: bool = False,
        reverse: bool = False,
        exclude: Any = None,
        evidence: Evidence = "why",
        ranks: Ranks = ALONE,
        progress: _Report = None,
    ) -> pd.DataFrame:
        """The likeliest distinct new links of the whole graph.

        Args:
            n: how many.
            nodes, repeats, reverse, exclude, evidence, progress: as in `stream`.
            ranks: processes that share the work. Each gets the result.

        Returns:
            The columns of `predict`, best first.
        """
        question = answers.Question(self._fitted, nodes, repeats, reverse, exclude, evidence)
        return question.top(as_count(n, "n"), ranks, Progress(progress))

    @on_cpu
    def score_pairs(self, pairs: Any) -> Array:
        """The score of any pairs. With "auto" and without times, a known link scores 1.

        Args:
            pairs: a table of names, or `[2, B]` ids. A node's id is its name if the names are
                whole numbers, and otherwise its place in order of appearance, or in a NetworkX
                graph.

        Returns:
            float64 `[B]`.
        """
        state = self._fitted
        return state.lister().scores(state.graph.pairs(pairs, "pairs"))

    @on_cpu
    def stream_pairs(
        self,
        pairs: Any,
        *,
        evidence: Evidence = "why",
        ranks: Ranks = ALONE,
        progress: _Report = None,
    ) -> Iterator[pd.DataFrame]:
        """`score_pairs` with names and evidence, in pieces as `stream` gives them.

        Args:
            pairs: as in `score_pairs`.
            evidence, ranks, progress: as in `stream`.

        Returns:
            The pieces, with the pairs in their order.
        """
        question = answers.Question(self._fitted, evidence=evidence)
        return question.given(pairs, ranks, Progress(progress))

    @on_cpu
    def evaluate(
        self,
        held_out: Any,
        k: int = 10,
        *,
        known: Any = None,
        methods: Sequence[Method] | Mapping[str, "Method | LinkPredictor"] | None = None,
        negatives: Any = None,
        per_link: bool = False,
        hard: int = 0,
        max_sources: int | None = None,
        plot: _Path | None = None,
        progress: _Report = None,
    ) -> pd.DataFrame:
        """Compares this predictor with others on links of your own, against all non-edges.

        Args:
            held_out: a table of links that `fit` was not given. One with an unknown name is a miss.
            k: the length of a list.
            known: further true links, such as validation ones, which are neither hit nor miss.
            methods: the scorers to compare with; by default those that `fit` tries. A dict names
                its rows, and may hold predictors that were fitted on the same nodes.
            negatives: a table of non-links. It adds columns such as `sampled auc`.
            per_link: `negatives` has the same number of rows for each held-out link, in order.
            hard: rank each link against this many hard negatives too, in columns such as
                `hard mrr`. The result's `attrs["hard"]` is the number that the graph allowed.
            max_sources: list for a uniform sample of this many, by `seed`.
            plot: a .png, .svg or .pdf file, for precision against the length of lists.
            progress: as in `fit`.

        Returns:
            The columns of `report_`, and the filtered `mrr`, in which a link that is not among a
            method's candidates counts as 0.
        """
        state = self._fitted
        compared: Any = self.method if methods is None else methods
        if isinstance(compared, Mapping):
            compared = {name: getattr(x, "_fitted", x) for name, x in compared.items()}
        listers = comparison.listers(state, compared)
        trial = comparison.Trial(state.graph, listers, held_out, known, int(self.seed))
        steps = Progress(progress)
        parts = [trial.by_lists(k, max_sources, plot, steps.part(0, 0.7 if hard else 1))]
        if negatives is not None:
            parts.append(trial.by_negatives(negatives, per_link))
        if as_count(hard, "hard"):
            parts.append(trial.by_hard_negatives(hard, steps.part(0.7, 1)))
        table = pd.concat(parts, axis=1).rename_axis("method")
        table["used"], table.attrs = table.index == state.chosen[0], parts[-1].attrs
        return table

    @property
    def kind(self) -> Kind | None:
        """That of the fitted graph or, before `fit`, the one that was asked for."""
        return self._kind if self._state is None else self._state.graph.links.kind

    @property
    def method_(self) -> str:
        """What is in use for new links: "ranker", or the name of a scorer."""
        return self._fitted.chosen[0]

    @property
    def edges_(self) -> EdgeList:
        """The graph that it predicts on: each distinct link or, with times, each event."""
        return self._fitted.graph.edge_list()

    @property
    @on_cpu
    def report_(self) -> pd.DataFrame:
        """Each method that was tried, by its lists on held-out links.

        Besides the metrics, `in_candidates` is the share of those links that a method had among
        its candidates, and `unseen_end` the share with an end that has no other link.
        """
        state = self._portable
        if (report := state.report) is None:  # a single scorer is only measured if asked
            tried = methods_for(self.method)
            report = select(state.graph, tried, int(self.seed), Progress(None)).report
            with _CHANGING:
                self._state = replace(self._fitted, report=report)
        table = pd.DataFrame.from_dict(report, "index", columns=COLUMNS).rename_axis("method")
        return table.assign(used=table.index.isin(state.chosen))

    def save(self, path: _Path) -> None:
        """Writes the graph and all that was learned to one versioned file. Atomic; no pickle.

        Args:
            path: the file to write or replace.
        """
        predictor_file.save(path, self._portable, self.method, int(self.seed))

    @classmethod
    def load(cls, path: _Path) -> Self:
        """Reads what `save` wrote. It runs no code from the file.

        Args:
            path: the file.

        Returns:
            The fitted predictor.
        """
        state, method, seed = predictor_file.load(path)
        cap = state.graph.snapshot.max_neighbors or None
        predictor = cls(method, kind=state.graph.links.kind, seed=seed, max_neighbors=cap)
        predictor._state = state
        return predictor

    @property
    def _fitted(self) -> Fitted:
        if self._state is None:
            raise ValueError("this LinkPredictor is not fitted yet; call fit(edges) first")
        return self._state

    @property
    def _portable(self) -> Fitted:
        if isinstance(self._fitted.model, FunctionModel):
            raise ValueError(
                f"{self.method_} is a function of one graph, so it cannot be saved, fitted again "
                "or given other edges; evaluate measures it"
            )
        return self._fitted
