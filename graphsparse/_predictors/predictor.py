"""From a table of edges to the links that it is missing."""

import copy
import html
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, get_args

import pandas as pd
import torch
from torch import Tensor

from .._graph.arguments import as_count
from .._graph.containers import Kind
from .._graph.progress import Progress, Report
from .._lists.list_evaluation import K
from .._lists.typed_evaluation import typed_columns
from .._models.function import FunctionModel
from ..distributed._ranks import ALONE, Ranks
from ..distributed._sharing import sharing
from ..io import EdgeList
from ..scorers._named import Method, as_scorers
from . import comparison, graphs, predictor_file
from .asking import Asking
from .explanations import importances
from .fitted import Fitted
from .methods import is_auto, methods_for
from .model_selection import COLUMNS, fit_best, report_of
from .on_cpu import on_cpu, run_for
from .reading import read_graph
from .typed_graph import TypedGraph

__all__ = ["LinkPredictor"]

_Path = str | os.PathLike[str]
#: Changes take turns. Each replaces a predictor's state whole, so readers need no lock.
_CHANGING = threading.RLock()


class LinkPredictor(Asking):
    """Finds the links that a graph is missing, by name.

    With "auto", it hides a tenth of the edges (the newest, if they have times), trains a ranker on
    exact multi-hop features of the rest, and compares its lists with those of the single scorers.
    It uses what wins. A score is then the chance that the pair is a link if a tenth of all links
    are missing; with times, that it has an event among the coming tenth.

    Args:
        method: "auto"; a scorer or its name, whose own scores are used; or a list of those, of
            which the best on held-out edges is used.
        kind: "undirected", "directed" or "bipartite", as for `Graph`. By default it is what the
            input says, and else undirected or, with relations, directed.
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
        self._state = None

    def __repr__(self) -> str:
        return f"LinkPredictor({self.method!r}, kind={self.kind!r}, seed={self.seed})"

    def _repr_html_(self) -> str | None:
        if self._state is None or isinstance(self._state.model, FunctionModel):
            return None
        table = self.report_.to_html(float_format="{:.3f}".format)
        return f"<p><code>{html.escape(repr(self))}</code>, on held-out links:</p>{table}"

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
        relation: Any = None,
        valid: Any = None,
        features: Any = None,
        nodes: Any = None,
        ranks: Ranks = ALONE,
        progress: Report = None,
        **reading: Any,
    ) -> Self:
        """Learns from a graph. Self-loops are ignored, and known non-links are never listed.

        Args:
            edges: anything that `io.read_edges` takes: a table, a file, a NetworkX graph, a PyG
                `Data`, a matrix, or a `Graph`, whose kind holds, or its file. Also a
                `HeteroData`, or a dict of tables by edge type, as in `("user", "buys", "item")`.
            source, target: the columns of the two ends, where their headings do not tell.
            weight: the column or attribute of positive weights, which are summed over repeats.
            time: the column or attribute of times, as numbers or dates. Each row is then an event.
                By default a column that is headed as one; False for none.
            relation: the column or attribute of each link's relation. By default, that of a `Data`,
                a `Graph` or an `EdgeList` that has one; False for none.
            valid: a table of links by which methods are compared. They do not join the graph.
            features: a DataFrame indexed by name, a path, or a matrix by id; by default a `Data`'s
                `x`. For a bipartite graph, also `{"source": ..., "target": ...}`; with node
                types, a dict by type.
            nodes: further names, which have no edge yet; by side or type in the same way.
            ranks: processes that share the work. All make this call, and each gets the predictor
                that one process would.
            progress: True for a bar, or a function to call with the share that is done.
            reading: further options of `io.read_edges`, such as `keep`.

        Returns:
            The predictor itself.
        """
        reading |= {"source": source, "target": target, "weight": weight, "time": time}
        reading |= {"relation": relation}
        own = is_auto(self.method), self.max_neighbors, self.device
        graph = read_graph(edges, self._kind, reading, features, nodes, *own)
        with sharing(ranks):
            self._state = self._fitted_on(graph, valid, progress)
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
        graph = graphs.NamedGraph.of(
            plain, graphs.by_ids_of(edges, features), None, max_neighbors, "cpu"
        )
        proposer = None if candidates_by is None else as_scorers(candidates_by)[0]
        own = graphs.in_ids_of(edges.nodes, graph.nodes, score)
        model = FunctionModel(own, as_count(candidates, "candidates"), proposer)
        predictor._state = Fitted(graph, model, [name])
        return predictor

    @on_cpu
    def update(self, edges: Any = None, *, features: Any = None) -> Self:
        """Takes further edges or events, and new names among them, without learning anew.

        Other threads may go on asking, and a failed update changes nothing.

        Args:
            edges: as in `fit`, with the same columns.
            features: those of some nodes, as in `fit`. A new name adds a node that has no edge yet.

        Returns:
            The predictor itself.
        """
        if edges is None and features is None:
            raise TypeError("update needs edges or features")
        with _CHANGING:
            graph = (state := self._fitted.portable()).graph
            graph = graph if edges is None else graph.extended(edges)
            graph = graph if features is None else graph.with_features(features)
            self._state = replace(state, graph=graph)
        return self

    @on_cpu
    def remove(self, edges: Any = None, *, nodes: Any = None) -> Self:
        """Forgets links or nodes, without learning anew. An unknown name is an error.

        Args:
            edges: a table of links. With times, all their events go. They can then be listed.
            nodes: names, or a dict of them by side or type. Their links and features go too, so
                neither a list nor a saved file holds them.

        Returns:
            The predictor itself.
        """
        if edges is None and nodes is None:
            raise TypeError("remove needs edges or nodes")
        with _CHANGING:
            graph = (state := self._fitted.portable()).graph
            graph = graph if edges is None else graph.without_edges(edges)
            graph = graph if nodes is None else graph.without_nodes(nodes)
            if graph.snapshot.size_in_rows == 0:
                raise ValueError("that would remove every link")
            self._state = replace(state, graph=graph)
        return self

    @on_cpu
    def with_graph(
        self, edges: Any, *, features: Any = None, refit: bool = False, progress: Report = None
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
        state, other = self._fitted.portable(), copy.copy(self)
        graph = state.graph.replaced(edges, features)
        other._state = replace(state, graph=graph)
        if refit:
            other._state = self._fitted_on(graph, None, progress)
        return other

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
        progress: Report = None,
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
        return self._kind if self._state is None else self._state.graph.kind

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
        its candidates, and `unseen_end` the share with an end that has no other link. With
        relations, a row for each follows, and the filtered `mrr` counts both ends of a link.
        """
        state = self._fitted.portable()
        if (report := state.report) is None:
            report = report_of(state.graph, self.method, int(self.seed))
            with _CHANGING:
                self._state = replace(self._fitted, report=report)
        columns = typed_columns(K) if isinstance(state.graph, TypedGraph) else COLUMNS
        table = pd.DataFrame.from_dict(report, "index", columns=columns).rename_axis("method")
        return table.assign(used=table.index.isin(state.chosen))

    @property
    @on_cpu
    def feature_importances_(self) -> pd.Series:
        """By kind of evidence, its share in moving the scores of some nodes' lists."""
        return importances(self._fitted, int(self.seed))

    @property
    def rules_(self) -> pd.DataFrame:
        """With relations, up to 20 rules for each, the strongest first.

        A rule says that a path of certain relations leads where one relation does. `cases` such
        paths were looked at, and `right` of them ended at a link. `confidence` is that share,
        lowered where the cases are few.
        """
        if not isinstance(graph := self._fitted.graph, TypedGraph):
            raise AttributeError("rules_ needs a predictor that was fitted with relations")
        table = graph.rule_texts().table()
        return table.assign(relation=graph.schema.relations.sides[0][table["relation"]])

    def save(self, path: _Path) -> None:
        """Writes the graph and all that was learned to one versioned file. Atomic; no pickle.

        Args:
            path: the file to write or replace.
        """
        with _CHANGING:  # so that it answers as the loaded one will
            graph: Any = (state := self._fitted.portable()).graph
            graph = replace(graph, snapshot=graph.snapshot.merged)
            self._state = state = replace(state, graph=graph)
        predictor_file.save(path, state, self.method, int(self.seed))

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
        predictor = cls(method, kind=state.graph.kind, seed=seed, max_neighbors=cap)
        predictor._state = state
        return predictor

    def _fitted_on(self, graph: Any, valid: Any, progress: Report) -> Fitted:
        own = self.method, valid, int(self.seed), Progress(progress)
        return run_for(graph, fit_best, graph, *own)
