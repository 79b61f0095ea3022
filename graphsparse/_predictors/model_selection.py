"""Chooses a method by its lists, on links that none of the methods has seen."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple, cast

import numpy as np

from .._features.mapped import Mapped
from .._features.node_vectors import NodeVectors
from .._features.scoring import cap_for
from .._graph.progress import Progress
from .._graph.view import view
from .._lists.list_evaluation import K, ListResult, N, judge_choices, judge_lists, sample_sources
from .._lists.lister import Lister
from .._models.examples import collect, folds_of
from .._models.holdouts import FOLDS, cuts_in_time, holdouts, node_holdouts
from .._models.lessons import Lessons
from .._models.logistic import rising
from .._models.model import Model
from .._models.ranker import Ranker, RankerModel
from .._models.repeats import Repeats, RepeatsTrial
from .._models.scorer import ScorerModel
from ..io._errors import warn
from ..io._links import Array, Links
from ..scorers._scorer import Scorer
from .fitted import Fitted
from .graphs import NamedGraph
from .methods import RANKER, is_auto, methods_for
from .typed_fit import fit_typed, typed_report
from .typed_graph import TypedGraph

COLUMNS = f"recall@{K}", f"ndcg@{K}", f"precision@{N}", "in_candidates", "unseen_end"
#: A ranker needs this many links.
_FEWEST_LINKS = 200
#: The report's row for nodes that only have features. Their ranker learns from about so many links.
NEW_NODES, _OF_NEW_NODES = "new nodes by ranker", 10_000
#: Further folds are held out until this many links are.
_HELD_OUT = 100
#: Lists are made for at most this many sources.
_SOURCES = 3000
#: A scorer's own scores are those of the weights as given, unless they are this far from 1.
_EXTREME = 1e9


class Selection(NamedTuple):
    name: str
    model: Model
    report: dict[str, list[float]]


def fit_best(
    graph: NamedGraph | TypedGraph, method: Any, valid: Any, seed: int, progress: Progress
) -> Fitted:
    if isinstance(graph, TypedGraph):
        return fit_typed(graph, valid, seed, progress)
    is_mapped = isinstance(graph.snapshot, Mapped)
    links = graph.snapshot.outline if is_mapped else graph.links
    if links.weight is not None:
        unit = float(np.median(links.weight))
        if is_auto(method) or not 1 / _EXTREME < unit < _EXTREME:
            graph = replace(graph, snapshot=replace(graph.snapshot.merged, weight_unit=unit))
    tried = methods_for(method, graph.snapshot)
    (name, scorer), *others = tried.items()
    if scorer is not None and not others and valid is None:
        progress(1)
        return Fitted(graph, ScorerModel(scorer), [name])

    first = next(holdouts(links, 0), None)
    count = 0 if first is None else min(len(links.keys), 2 * len(first.seen.keys))
    if lacks_ranker := is_auto(method) and not is_mapped and count < _FEWEST_LINKS:
        del tried[RANKER]
    if links.time is not None and first is not None and first.later is None:
        warn("the times allow no cut with new links after it, so links are held out at random")
    if valid is None:
        name, model, report = _select(graph, tried, seed, progress.part(0, 0.95))
    else:
        name, model, report = _select_by(valid, graph, tried, seed, progress.part(0, 0.95))
    state = Fitted(graph, model, [name], report=report)
    if isinstance(model, RankerModel) and graph.snapshot.node_vectors and links.time is None:
        state = _with_new_nodes(state, model, seed)
    if not is_auto(method) and isinstance(model, ScorerModel):
        state = replace(state, model=ScorerModel(model.scorer))
    elif links.time is not None:
        repeats, own, rows = _select_for_repeats(links, seed)
        state = replace(state, chosen=[name, own], repeats=repeats, report=report | rows)
    if lacks_ranker:
        warn(
            f"too few links to train and validate a ranker: {len(links.keys)}, where it takes "
            f"{_FEWEST_LINKS}; using {name}, the best plain scorer"
        )
    progress(1)
    return state


def report_of(graph: NamedGraph | TypedGraph, method: Any, seed: int) -> dict[str, list[float]]:
    """For a predictor whose fit had nothing to choose, and so measured nothing."""
    if isinstance(graph, TypedGraph):
        return typed_report(graph, seed)
    return _select(graph, methods_for(method), seed, Progress(None)).report


def _select(
    graph: NamedGraph, methods: Mapping[str, Scorer | None], seed: int, progress: Progress
) -> Selection:
    """The best of the methods, among which None is the ranker. The first wins if none can."""
    whole, folds = graph.snapshot, folds_of(graph.snapshot, seed)
    judged = list(islice(folds, 1))
    is_future = any(x.fold is None for x, _ in judged)
    if not is_future and not isinstance(whole, Mapped):  # cuts in time overlap
        judged += islice(folds, -(-FOLDS * _HELD_OUT // max(len(whole.links.keys), 1)) - 1)
    if None in methods.values():
        lessons = Lessons(chain(judged, folds), seed, progress.part(0, 0.5))
    results: dict[str, list[ListResult]] = {name: [] for name in methods}
    for place, (holdout, snapshot) in enumerate(judged):
        hidden, steps = Links.pair(holdout.hidden), progress.part(0.5, 0.8)
        if holdout.sources is None:
            sources = sample_sources(hidden, whole.outline.shape[0], _SOURCES, seed)
        else:
            sources = holdout.sources[:: max(5, -(-len(holdout.sources) // _SOURCES))]
        sampled = snapshot.capped(whole.max_neighbors or cap_for(view(whole.graph)))
        for name, scorer in methods.items():
            if scorer is None:
                model = lessons.blind_to(place, snapshot, sources, steps)
                lister = Lister(snapshot, model, graph.non_links)
            else:
                lister = Lister(sampled, ScorerModel(scorer), graph.non_links)
            results[name].append(judge_lists(lister, hidden, sources))
    progress(0.9)

    name = _winner({name: _pooled(x.hits.recalls(K) for x in own) for name, own in results.items()})
    report = {name: _summary(own) for name, own in results.items()}
    if (scorer := methods[name]) is None:
        return Selection(name, lessons.final(progress.part(0.9, 1)), report)
    scores = _pooled(x.listed for x in results[name])
    is_hit = _pooled(x.is_hit for x in results[name])
    calibration = rising(scores[None], is_hit.astype(bool), not is_future)
    return Selection(name, ScorerModel(scorer, calibration, is_future), report)


def _select_by(
    valid: Any,
    graph: NamedGraph,
    methods: Mapping[str, Scorer | None],
    seed: int,
    progress: Progress,
) -> Selection:
    """As `_select`, but by a user's validation links."""
    whole, hidden = graph.snapshot, graph.links_of(valid, "valid")
    hidden = hidden[:, graph.has_nodes(hidden)]
    hidden = hidden[:, ~whole.holds(hidden) & whole.allows(hidden)]
    if hidden.size == 0:
        raise ValueError("valid has no new link between known nodes")
    sources = sample_sources(hidden, whole.outline.shape[0], _SOURCES, seed)
    if isinstance(whole, Mapped):  # where few sources have a validation link
        own = np.random.default_rng(seed).permutation(np.unique(hidden[0]))
        sources = np.sort(own[:_SOURCES])
    models: dict[str, Model] = {}
    for name, scorer in methods.items():
        if scorer is None:
            lessons = Lessons(folds_of(whole, seed), seed, progress.part(0, 0.7))
            models[name] = lessons.final(progress.part(0.7, 1))
        else:
            models[name] = ScorerModel(scorer)
    listers = {name: Lister(whole, model, graph.non_links) for name, model in models.items()}
    results = {name: judge_lists(lister, hidden, sources) for name, lister in listers.items()}
    name = _winner({name: result.hits.recalls(K) for name, result in results.items()})
    if methods[name] is not None:  # its chances are those of a hidden tenth, however many are valid
        models[name] = _select(graph, {name: methods[name]}, seed, Progress(None)).model
    return Selection(name, models[name], {name: _summary([x]) for name, x in results.items()})


def _with_new_nodes(state: Fitted, model: RankerModel, seed: int) -> Fitted:
    """With a ranker for the nodes that only have features, and its row of the report."""
    whole, vectors = state.graph.snapshot, cast(NodeVectors, state.graph.snapshot.node_vectors)
    hidden = node_holdouts(whole.links, vectors.is_known, seed)
    if len(first := list(islice(hidden, 2))) < 2:
        return state
    folds = ((holdout, whole.of(holdout.seen)) for holdout in chain(first[1:], hidden))
    examples = collect(folds, _OF_NEW_NODES, seed, lambda _: None)[0]
    model = replace(model, cold=Ranker.fit(examples, seed, lambda _: None))

    seen = replace(whole.merged, links=first[0].seen, node_vectors=vectors.new_after((0, 0)))
    pairs = Links.pair(first[0].hidden)
    sources = np.flatnonzero(seen.is_cold(np.arange(whole.links.shape[0]), 0))
    if not np.isin(pairs if whole.links.undirected else pairs[0], sources).any():
        sources = np.unique(pairs[0])  # only the targets are new
    lister = Lister(seen, model, state.graph.non_links)
    sources = sources[np.isin(sources, pairs if whole.links.undirected else pairs[0])][:_SOURCES]
    report = (state.report or {}) | {NEW_NODES: _summary([judge_lists(lister, pairs, sources)])}
    return replace(state, model=model, chosen=[*state.chosen, NEW_NODES], report=report)


def _select_for_repeats(links: Links, seed: int) -> tuple[Repeats, str, dict[str, list[float]]]:
    """The model, its name, and the report's rows, in which each held-out event is one list."""
    if (cut := next(cuts_in_time(links), None)) is None:
        return Repeats.unfitted(), "", {}
    trial = RepeatsTrial(links, cut, seed)
    results = {f"repeats by {name}": judge_choices(*x) for name, x in trial.choices().items()}
    name = _winner({name: result.hits.ndcgs(K) for name, result in results.items()})
    report = {name: _summary([result]) for name, result in results.items()}
    return trial.fitted(with_ranker=name.endswith(RANKER)), name, report


def _winner(results: Mapping[str, Array]) -> str:
    """By the mean of paired results. A ranker in first place stays unless it is two standard
    errors behind: the best of several scorers often leads by luck, and scores far fewer pairs."""
    first, *_ = results
    if len(results[first]) < 2:
        return first
    best = max(results, key=lambda name: results[name].mean())
    lead = results[best] - results[first]
    is_luck = lead.mean() <= 2 * lead.std(ddof=1) / np.sqrt(len(lead))
    return first if first.endswith(RANKER) and is_luck else best


def _summary(results: list[ListResult]) -> list[float]:
    """In the order of COLUMNS. Recall and NDCG are means over the sources of all folds."""
    if not results:
        return [np.nan] * len(COLUMNS)
    rows = np.array([[(x.metrics | x.reach)[column] for column in COLUMNS] for x in results])
    by_source = np.average(rows[:, :2], 0, [len(x.hits.wanted) for x in results])
    return [*by_source.tolist(), *rows[:, 2:].mean(0).tolist()]


def _pooled(parts: Any) -> Array:
    return np.hstack([np.zeros(0), *parts])
