"""Events: the future stays unread, repeats are predicted, and new events come in."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch

import graphsparse as gs
from graphsparse._features.contacts import Contacts
from graphsparse._models.holdouts import holdouts
from graphsparse._models.ranker import Ranker
from tests.predictors.tables import KINDS, events, karate, pairs_of, plain, scores_of


def snapshot_of(edges, kind):
    nodes = {"source": range(72), "target": range(72)}
    predictor = plain(kind).fit(edges, weight="w", time="t", nodes=nodes)
    return predictor._fitted.graph.snapshot


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_at_a_cut_depends_on_later_events(kind):
    edges = events(kind, 1500)
    other = pd.concat([edges[:1350], events(kind, 1500, seed=1)[1350:]])
    results = []
    for whole in snapshot_of(edges, kind), snapshot_of(other, kind):
        holdout = next(holdouts(whole.links, 0))
        assert len(holdout.seen) == 1350
        assert holdout.seen.time.max() < holdout.later.time.min()
        past, contacts, sources = whole.of(holdout.seen), Contacts(whole.links), np.arange(72)
        pairs, known = past.candidates(sources, 5), holdout.seen.pairs
        results.append(
            [
                pairs,
                past.features(pairs)[0],
                *contacts.partners(sources, np.full(72, 1350)),
                *contacts.features(known, np.full(1350, 1350)).values(),
            ]
        )
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_the_rankers_on_trial_learn_nothing_from_the_events_that_judge_them(timed, monkeypatch):
    taught, fit = [], Ranker.fit
    monkeypatch.setattr(Ranker, "fit", lambda x, *rest: taught.append(x) or fit(x, *rest))
    changed, lessons = timed.edges.copy(), []
    changed.loc[changed.t >= changed.t.quantile(0.91), "b"] = 71
    for edges in timed.edges, changed.assign(a=changed.a.clip(upper=70)):
        gs.LinkPredictor().fit(edges, **timed.options)
        firsts = {tuple(examples.names): examples for examples in reversed(taught)}
        lessons.append([firsts[names] for names in sorted(firsts)])
        taught.clear()
    assert len(lessons[0]) == 2  # one for new links, and one for repeats
    for ours, theirs in zip(*lessons, strict=True):
        np.testing.assert_array_equal(ours.features, theirs.features)
        np.testing.assert_array_equal(ours.is_link, theirs.is_link)


def test_repeats_are_listed_if_asked_for(timed):
    predictor, edges, later, _ = timed
    found, known = predictor.predict(5, repeats=True), pairs_of(edges, both_ways=True)
    is_known = [pair in known for pair in zip(found.source, found.target, strict=True)]
    assert (found.why == "linked before").tolist() == is_known
    assert found.groupby("source").score.is_monotonic_decreasing.all()
    np.testing.assert_allclose(predictor.score_pairs(found), found.score, rtol=1e-5)
    again = pd.DataFrame(sorted(pairs_of(later, both_ways=True) & known))
    assert gs.metrics.recall_at_k(predictor.predict(5), again, 5) == 0
    assert gs.metrics.recall_at_k(predictor.predict(10, repeats=True), again, 10) > 0.6
    assert predictor.report_.used.sum() == 2


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:too few links")
def test_one_time_allows_no_cut_but_two_do():
    with pytest.warns(UserWarning, match="held out at random"):
        once = gs.LinkPredictor().fit(karate().assign(t=5), time="t")
    twice = gs.LinkPredictor().fit(karate().assign(t=np.arange(78) % 2), time="t")
    assert ["repeats by recency" in p.report_.index for p in (once, twice)] == [False, True]
    for predictor in once, twice:
        assert predictor.predict(repeats=True).score.between(0, 1).all()


def test_events_one_at_a_time_are_as_good_as_all_at_once(timed):
    new = pd.DataFrame({"a": [900, 900], "b": [3, 901], "w": 1, "t": 10**6})
    later = pd.concat([timed.held_out[:6], new], ignore_index=True)
    at_once, singly = copy.copy(timed.predictor).update(later), copy.copy(timed.predictor)
    for i in range(len(later)):
        singly.update(later[i : i + 1]).update(later[:0]).predict(1, nodes=0)
    found = singly.predict(3, repeats=True)
    pd.testing.assert_frame_equal(found, at_once.predict(3, repeats=True), check_exact=True)
    assert (901, 900) in pairs_of(found[found.why == "linked before"])
    assert 900 not in set(timed.predictor.predict(1).source)


def test_an_update_adds_names_and_links_but_learns_nothing(trained):
    predictor = copy.copy(trained.predictor)
    best = predictor.top(1).set_axis(["a", "b", "score", "why"], axis=1)
    new = pd.DataFrame({"a": [500, 500, 3], "b": [1, 2, 600]})
    predictor.update(pd.concat([best[["a", "b"]], new]).assign(w=1, t=10**6))
    found = predictor.predict()
    assert not pairs_of(found) & (pairs_of(best) | pairs_of(new))
    assert (found[found.source == 500].target < 12).sum() >= 4  # the group of 1 and 2
    pd.testing.assert_frame_equal(predictor.report_, trained.predictor.report_)


@pytest.mark.parametrize("kind", KINDS)
def test_a_scorer_after_an_update_is_as_if_fitted_on_everything(kind):
    edges, options = events(kind, 120), {"weight": "w", "time": "t"}
    predictor = plain(kind).fit(edges[60:], **options).update(edges[:60])
    expected = scores_of(plain(kind).fit(edges, **options))
    assert scores_of(predictor) == pytest.approx(expected, abs=1e-4)


def test_an_update_needs_weights_if_the_fit_had_them_and_a_failed_one_changes_nothing():
    adj = gs.from_edge_index(torch.tensor([[0], [1]]), 2)
    predictor = plain().fit(gs.Graph(adj, "directed", weighted=True))
    with pytest.raises(ValueError, match="had a weight for each row"):
        predictor.update(gs.Graph(adj, "directed"))
    with pytest.raises(ValueError, match="weight"):
        predictor.update(karate())
    predictor.update(pd.DataFrame({"a": [1, 1], "b": [2, 3], "weight": [1, 3]}))
    assert scores_of(predictor) == {(0, 2): 0.25, (0, 3): 0.75}
