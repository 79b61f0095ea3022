import networkx as nx
import numpy as np
import pytest

from graphsparse._features.snapshot import InMemory
from graphsparse._features.structure import FeatureBudget
from graphsparse._models.examples import folds_of
from graphsparse._models.lessons import Lessons
from graphsparse.io._links import Links


@pytest.mark.parametrize("sources", [np.arange(200), np.arange(0, 200, 3)])
def test_a_judged_ranker_does_not_depend_on_the_links_that_judge_it(sources):
    pairs = np.array(nx.watts_strogatz_graph(200, 8, 0.1, seed=0).edges).T
    links = Links(pairs, (200, 200), "undirected").tidied()
    folds = list(folds_of(InMemory(links, FeatureBudget.of(links)), 0))
    lessons, (holdout, seen) = Lessons(folds, 0, print), folds[0]
    before = lessons.blind_to(0, seen, sources, print).scores(seen, pairs)

    is_judged = np.isin(Links.pair(lessons._keys), sources).any(0) & (lessons._places == 0)
    hidden = holdout.hidden[np.isin(Links.pair(holdout.hidden), sources).any(0)]
    assert set(lessons._keys[is_judged & lessons._examples.is_link]) == set(hidden)
    lessons._examples.is_link[is_judged] ^= True
    assert (lessons.blind_to(0, seen, sources, print).scores(seen, pairs) == before).all()
    assert (lessons.final(print).scores(seen, pairs) != before).any()
