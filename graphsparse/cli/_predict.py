"""The predict command: each node's links, the graph's best, or given pairs, by any method."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from torch import Tensor

from .._graph.containers import Kind
from .._predictors.effort import count_walks, sums_walks
from .._predictors.learned_lists import LearnedLister
from .._predictors.lists import Link, Lister, Recommender
from .._predictors.overall import best_overall
from .._training.data import LinkData
from .._training.ranks import Ranks
from .._training.scoring import usual_method
from ..runs import Run
from ..runs._config import DataConfig, PairsOptions
from ..runs._config_file import validate
from ._asked import find_nodes, read_pairs
from ._auto import SavedPredictor, fit_auto, save_predictor
from ._data import load_data
from ._delivery import Answer, deliver
from ._inputs import Saved, data_config, load_saved
from ._launch import join_ranks
from ._link_files import check_outputs
from ._methods import checked_method
from ._options import parse_assignments
from ._requests import AUTO, PredictRequest
from ._terminal import Terminal

_TOP_K = 10
#: Given pairs, and the best of the graph, go in blocks of this size for any number of ranks.
_PAIRS = 1 << 14
#: From this many walks on, the user is told what is coming.
_MANY_WALKS = 1e9
_SUGGESTED_CAP = 1000


class _Nodes(NamedTuple):
    names: Sequence[str]
    num_sources: int | None
    kind: Kind


def run_predict(request: PredictRequest) -> None:
    with join_ranks(request.device) as ranks:
        saved = load_saved(request)
        _Prediction(request, saved, ranks, Terminal(quiet=not ranks.is_leader)).run()


class _Prediction:
    """Whatever the flags or the files can be refused for comes out before anything is fitted."""

    def __init__(
        self, request: PredictRequest, saved: Saved, ranks: Ranks, terminal: Terminal
    ) -> None:
        self.request, self.saved, self.ranks, self.terminal = request, saved, ranks, terminal
        self.is_learned = request.method == AUTO or isinstance(saved, SavedPredictor)

    def run(self) -> None:
        request, terminal = self.request, self.terminal
        self._check_flags()
        assignments = parse_assignments(request.pairs_option or ())
        options = validate(PairsOptions, assignments, "--pairs-option: ")
        data, nodes = self._load()
        sources = pairs = None
        if request.node:
            sources = find_nodes(nodes.names, request.node, nodes.kind == "bipartite")
        if request.pairs is not None:
            pairs = read_pairs(request.pairs, options, *nodes, terminal)
        if data is None or self.is_learned:
            lister, method = self._learned(data, nodes, sources)
        else:
            lister, method = self._recommender(data, sources)
        deliver(self._answer(lister, method, nodes, pairs), request.output, self.ranks, terminal)
        if request.method is None and self.saved is None:
            terminal.say(
                f"Scored by {method}; --method auto learns from the graph, and often finds more"
            )

    def _check_flags(self) -> None:
        request, method = self.request, self.request.method
        if isinstance(self.saved, SavedPredictor):
            request.refuse("does not apply to a saved predictor", "candidates", "max_neighbors")
            request.refuse(
                "does not apply to a saved predictor, which holds the features it was fitted with",
                "features",
                "feature_option",
            )
        elif method == AUTO:
            request.refuse("does not apply to auto, which samples hubs itself", "max_neighbors")
        else:
            request.refuse("applies only to --method auto or a saved predictor", "save", "repeats")
            if method and not sums_walks(
                checked_method(method, request.reading.get("bipartite", False))
            ):
                request.refuse(f"does not apply to {method}, which sums no walks", "max_neighbors")

    def _load(self) -> tuple[LinkData | None, _Nodes]:
        request, saved = self.request, self.saved
        self.config = None if request.edges is None else data_config(request, saved, request.edges)
        self.ranks.from_leader(partial(self._check_outputs, self.config))
        if isinstance(saved, SavedPredictor):
            self.terminal.say(str(saved))
        if self.config is not None:
            data = load_data(
                self.config,
                self.terminal,
                saved.features if isinstance(saved, Run) else (),
                weighted=self.is_learned or "weight" in request.reading,
                across=None if self.is_learned else bool(self.config.bipartite),
            )
            return data, _Nodes(data.names, data.num_sources, data.kind)
        if not isinstance(saved, SavedPredictor):
            raise ValueError("pass an edge file; only a saved predictor, as --model, has its own")
        if idle := saved.kind_flags(request.reading).keys() - {"directed", "bipartite"}:
            raise ValueError(f"--{min(idle)} says how to read an edge file, but none was passed")
        return None, _Nodes(saved.names.texts.tolist(), saved.names.shape[0], saved.predictor.kind)

    def _check_outputs(self, config: DataConfig | None) -> None:
        request, held = self.request, () if self.saved is None else self.saved.files
        inputs = request.edges, request.pairs, None if config is None else config.features
        check_outputs({"--output": request.output, "--save": request.save}, *inputs, *held)

    def _learned(
        self, data: LinkData | None, nodes: _Nodes, sources: Tensor | None
    ) -> tuple[Lister, str]:
        request, saved, terminal = self.request, self.saved, self.terminal
        last = 0 if sources is None else int(sources[-1])
        if nodes.kind == "bipartite" and last >= (nodes.num_sources or 0):
            raise ValueError(
                f"--node {nodes.names[last]!r} is a target, and auto lists links for sources; to "
                "turn the graph around, fit with --source and --target swapped"
            )
        if isinstance(saved, SavedPredictor):
            if not saved.is_timed:
                request.refuse(f"needs times, but {saved.path} was fitted without", "repeats")
            predictor = saved.predictor if data is None else saved.on(data, terminal)
        else:
            assert data is not None  # `_load` has refused the rest
            if data.time is None:
                request.refuse("needs times; pass --time COLUMN", "repeats")
            # Every rank fits, and gets the same: the others would only wait for the leader.
            predictor = fit_auto(data, data.edge_list(timed=True), request.seed or 0, terminal)
        if request.save is not None:
            named = {} if self.config is None else self.config.model_dump(exclude_none=True)
            self.ranks.from_leader(partial(save_predictor, predictor, request.save, data, named))
            terminal.say(f"Wrote {request.save}")
        lister = LearnedLister(predictor._fitted, request.top_k or _TOP_K, sources, request.repeats)
        return lister, predictor.method_

    def _recommender(self, data: LinkData, sources: Tensor | None) -> tuple[Lister, str]:
        request, saved, graph = self.request, self.saved, data.graph(self.ranks.device)
        k, cap = request.top_k or _TOP_K, request.max_neighbors
        if isinstance(saved, Run):
            name = saved.config.predictor.name
            recommender: Recommender = saved._lister(
                data, graph, k, sources=sources, candidates=request.candidates, max_neighbors=cap
            )
        else:
            name = request.method or usual_method(graph)
            recommender = Recommender(graph, k, method=name, sources=sources, max_neighbors=cap)
        if request.pairs is None:
            _announce_effort(recommender, self.terminal)
        return recommender, name

    def _answer(self, lister: Lister, method: str, nodes: _Nodes, given: Tensor | None) -> Answer:
        def answer(title: str, pairs: Tensor, scores: Tensor | None) -> Answer:
            def pieces(block: int) -> Iterator[list[Link]]:
                some = slice(block * _PAIRS, (block + 1) * _PAIRS)
                own = lister.scores(pairs[:, some], block) if scores is None else scores[some]
                return lister.described(pairs[:, some], own)

            return Answer(title, nodes.names, why, -(-pairs.size(1) // _PAIRS), pieces)

        why = lister.gives_reasons
        if given is not None:
            return answer(f"The given pairs, by {method}", given, None)
        if self.request.top is not None:
            with self.terminal.bar("searching") as advance:
                best = best_overall(lister, self.request.top, self.ranks, callback=advance)
            return answer(f"The likeliest links of the graph, by {method}", *best)
        title = f"The likeliest {'next' if self.request.repeats else 'new'} links, by {method}"
        return Answer(title, nodes.names, why, lister.num_blocks, lister.pieces)


def _announce_effort(recommender: Recommender, terminal: Terminal) -> None:
    """Says so if the lists will take long, and what would shorten that."""
    method, cap = recommender.method, recommender.max_neighbors
    count = partial(count_walks, recommender.graph, method, recommender.sources)
    if (walks := count(cap)) < _MANY_WALKS:
        return
    advice = "--node NAME predicts for chosen nodes only"
    if sums_walks(method) and 2 * (fewer := count(_SUGGESTED_CAP)) < walks:
        advice = (
            f"most pass through hubs; --max-neighbors {_SUGGESTED_CAP} samples their edges, which "
            f"leaves {_rounded(fewer)} and makes the scores estimates"
        )
    terminal.warn(f"{method} has about {_rounded(walks)} walks to follow; {advice}")


def _rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
