"""Compares methods by their lists, on links that none of them has seen."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from .._evaluation.list_metrics import Judged, firsts
from ..scorers._scorer import Scorer
from .evidence.snapshot import DEPTH, Snapshot
from .examples import collect
from .holdouts import FOLDS, Holdout, holdouts
from .logistic import Labels, Logistic
from .models import ByRanker, ByScorer, Model
from .observed import Array, Observed, among, best_of_each
from .progress import Progress
from .ranker import Ranker

RANKER, K, N = "ranker", 10, 100
COLUMNS = f"recall@{K}", f"ndcg@{K}", f"precision@{N}", "in_candidates", "unseen_end"
#: A ranker needs this many links. It learns from about this many: for a contest, and for use.
FEWEST_LINKS, _TRIAL, _FINAL = 200, 4000, 30_000
#: Further folds are held out until this many links are. Lists are made for this many sources.
_HELD_OUT, _SOURCES = 100, 3000


class Showing(NamedTuple):
    """How one method did on one holdout."""

    recalls: Array  # for each source with a held-out link
    ndcgs: Array
    precision: float
    in_candidates: float
    unseen_end: float
    scores: Array  # of the pairs in its lists
    is_hit: Array


class Verdict(NamedTuple):
    name: str
    model: Model
    report: dict[str, list[float]]


def fit_ranker(whole: Snapshot, links: int, seed: int, progress: Progress) -> ByRanker:
    examples = collect(whole, links, seed, progress.part(0, 0.7))
    return ByRanker(Ranker.fit(examples, seed, progress.part(0.7, 1)), examples.is_future)


def decide(
    whole: Snapshot, entrants: Mapping[str, Scorer | None], seed: int, progress: Progress
) -> Verdict:
    """The best of the entrants, among which None is the ranker. The first wins if none can."""
    showings: dict[str, list[Showing]] = {name: [] for name in entrants}
    rounds, is_future = -(-FOLDS * _HELD_OUT // max(len(whole.links.keys), 1)), False
    for holdout in islice(holdouts(whole.links, 3 * seed), rounds):
        snapshot, is_future = whole.of(holdout.seen), holdout.fold is None
        share = _SOURCES / whole.links.shape[0]
        is_source = np.random.default_rng(seed).random(whole.links.shape[0]) < share
        is_source[holdout.hidden[0] >> 32] = True
        for name, scorer in entrants.items():
            if scorer is None:
                model: Model = fit_ranker(snapshot, _TRIAL, 3 * seed + 1, progress.part(0, 0.25))
            else:
                model = ByScorer(scorer)
            showings[name].append(_showing(model, snapshot, holdout, np.flatnonzero(is_source)))
        if is_future:  # earlier cuts overlap with this one
            break
    progress(0.4)

    name = winner({name: _pooled(own, lambda s: s.recalls) for name, own in showings.items()})
    report = {name: summary(own) for name, own in showings.items()}
    if (scorer := entrants[name]) is None:
        return Verdict(name, fit_ranker(whole, _FINAL, 3 * seed + 2, progress.part(0.4, 1)), report)
    scores, is_hit = (_pooled(showings[name], f) for f in (lambda s: s.scores, lambda s: s.is_hit))
    calibration = rising(scores[None], is_hit.astype(bool), not is_future)
    return Verdict(name, ByScorer(scorer, calibration, is_future), report)


def winner(results: Mapping[str, Array]) -> str:
    """By the mean of paired results. A ranker in first place stays unless it is two standard
    errors behind: the best of several scorers often leads by luck, and scores far fewer pairs."""
    first, *_ = results
    if len(results[first]) < 2:
        return first
    best = max(results, key=lambda name: results[name].mean())
    lead = results[best] - results[first]
    is_luck = lead.mean() <= 2 * lead.std(ddof=1) / np.sqrt(len(lead))
    return first if first.endswith(RANKER) and is_luck else best


def summary(showings: list[Showing]) -> list[float]:
    """In the order of COLUMNS."""
    if not showings:
        return [np.nan] * len(COLUMNS)
    return [float(np.hstack([s[i] for s in showings]).mean()) for i in range(len(COLUMNS))]


def rising(features: Array, is_hit: Array, has_ceiling: bool) -> Logistic:
    """A calibration that keeps the order of the first feature, even if that foretold nothing."""
    if len(is_hit) == 0:
        features, is_hit = np.ones((len(features), 1)), np.zeros(1, bool)
    labels = Labels(is_hit, np.zeros(len(is_hit)))
    fitted = Logistic.fit(features, labels, has_ceiling, 1)
    if fitted.weights[0] <= 1e-3:
        fitted = Logistic.fit(features, labels, has_ceiling, 1e9)
        fitted.weights[0] = 1e-3
    return fitted


def _pooled(showings: list[Showing], part: Callable[[Showing], Array]) -> Array:
    return np.hstack([np.zeros(0), *map(part, showings)])


def _showing(model: Model, snapshot: Snapshot, holdout: Holdout, sources: Array) -> Showing:
    links = snapshot.links
    if isinstance(model, ByRanker):
        pairs = snapshot.candidates(sources, K)
        scores = model.scores(snapshot, pairs)
    else:
        pairs, scores = model.lists(snapshot, sources, DEPTH, snapshot.cap)
    held, is_hit = links.leaving(sources, holdout.hidden), among(links.key(pairs), holdout.hidden)

    listed = best_of_each(pairs[0], scores, K)
    judged = Judged.of(pairs[:, listed], held, False)
    best = np.argsort(-scores, kind="stable")[: 2 * N]
    best = best[firsts(links.key(pairs[:, best]))][:N]
    shares = is_hit[best].sum() / N, is_hit.sum() / held.shape[1], _unseen(links, held).mean()
    return Showing(judged.recalls(K), judged.ndcgs(K), *shares, scores[listed], is_hit[listed])


def _unseen(links: Observed, pairs: Array) -> Array:
    seen = links.pairs if links.kind == "bipartite" else [links.pairs] * 2
    return ~np.isin(pairs[0], seen[0]) | ~np.isin(pairs[1], seen[1])
