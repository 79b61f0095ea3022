"""Fits the ranker of a graph with relations, and measures it on links that it has not seen."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._features.typed_snapshot import TypedSnapshot, as_answers
from .._graph.progress import Progress
from .._lists.list_evaluation import K
from .._lists.lister import Lister
from .._lists.popular import Popularity
from .._lists.typed_evaluation import judge_answers, typed_columns
from .._models.holdouts import cuts_in_time
from .._models.typed_examples import batches, folds
from .._models.typed_model import TypedModel
from .._models.typed_ranker import TypedRanker
from ..io._links import Array, Links
from .fitted import Fitted
from .methods import POPULARITY, RANKER
from .typed_graph import TypedGraph

#: A ranker learns from about this many questions with a hidden answer.
_FINAL = 40_000
#: One that is only fitted to be measured learns from this many.
_TRIAL = 6000
#: It is measured by at most this many questions.
_JUDGED = 3000


def fit_typed(graph: TypedGraph, valid: Any, seed: int, progress: Progress) -> Fitted:
    triples = None if valid is None else graph.triples_of(valid)
    if triples is not None:
        triples = triples[(triples.pairs.min(axis=0) >= 0) & (np.asarray(triples.relation) >= 0)]
        if len(triples) == 0:
            raise ValueError("valid has no link between known nodes by a known relation")
    graph = replace(graph, snapshot=graph.snapshot.with_rules())
    model, report = _fit(graph.snapshot, triples, _FINAL, seed, progress.part(0, 0.95)), None
    if valid is not None:
        report = _judged(graph, graph.snapshot, model, graph.links_of(valid, "valid"), seed)
    progress(1)
    return Fitted(graph, model, [RANKER], report=report)


def typed_report(graph: TypedGraph, seed: int) -> dict[str, list[float]]:
    """Of a ranker that is fitted without the links that it is judged by."""
    triples = graph.snapshot.triples
    if (fold := next(folds(triples, None, seed + 1), None)) is None:
        return {RANKER: [np.nan] * len(typed_columns(K))}
    seen = graph.snapshot.of(triples[fold.seen])
    model = _fit(seen, None, _TRIAL, seed, Progress(None))
    return _judged(graph, seen, model, Links.pair(as_answers(triples[fold.hidden])), seed)


def _fit(
    whole: TypedSnapshot, valid: Links | None, wanted: int, seed: int, progress: Progress
) -> TypedModel:
    names = sorted(whole.evidence(whole.links.pairs[0, :1]).features)
    examples = batches(whole, valid, wanted, seed, progress.part(0, 0.7))
    is_future = next(cuts_in_time(whole.triples), None) is not None
    return TypedModel(TypedRanker.fit(examples, names, seed, progress.part(0.7, 1)), is_future)


def _judged(
    graph: TypedGraph, seen: TypedSnapshot, model: TypedModel, hidden: Array, seed: int
) -> dict[str, list[float]]:
    models = {RANKER: model, POPULARITY: Popularity()}
    listers = {name: Lister(seen, own, graph.non_links) for name, own in models.items()}
    new = hidden[:, ~seen.links.holds(hidden)]
    return judge_answers(listers, new, list(graph.schema.relations.texts), K, _JUDGED, seed)
