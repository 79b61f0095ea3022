import pickle
from importlib import import_module
from pathlib import Path

import pytest

import graphsparse as gs
from graphsparse._moved import MOVED


def test_what_the_first_release_pickled_still_loads():
    saved = pickle.loads((Path(__file__).parent / "saved/results_v1.pickle").read_bytes())
    classes = gs.Candidates, gs.Overlap, gs.LinkSplit, gs.SplitAudit, gs.Subgraph, gs.PermIterator
    assert tuple(map(type, saved[:6])) == classes
    assert [batch.tolist() for batch in saved[5]] == [[0, 1], [2]]
    functions = gs.spmm, gs.coo.reshape, gs.sample_neighbors, gs.hard_negatives, gs.to_csr
    assert saved[6:-1] == [*functions, gs.has_edges, gs.metrics.mrr]
    assert saved[-1].method == "jaccard"


@pytest.mark.parametrize("old", MOVED)
def test_each_old_path_leads_somewhere(old):
    assert import_module(f"graphsparse.{old}").__name__ == f"graphsparse.{old}"
