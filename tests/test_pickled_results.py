"""A pickle records private module paths, which no release promises. Public names still find all."""

import pickle
from pathlib import Path

import graphsparse as gs


class ByPublicName(pickle.Unpickler):
    def find_class(self, module, name):
        if module.partition(".")[0] != "graphsparse":
            return super().find_class(module, name)
        homes = gs.coo, gs.metrics, gs.pyg
        return getattr(next((home for home in homes if module.startswith(home.__name__)), gs), name)


def test_what_the_first_release_pickled_loads_by_public_names():
    with (Path(__file__).parent / "saved/results_v1.pickle").open("rb") as file:
        saved = ByPublicName(file).load()
    classes = gs.Candidates, gs.Overlap, gs.LinkSplit, gs.SplitAudit, gs.Subgraph, gs.PermIterator
    assert tuple(map(type, saved[:6])) == classes
    assert [batch.tolist() for batch in saved[5]] == [[0, 1], [2]]
    functions = gs.spmm, gs.coo.reshape, gs.sample_neighbors, gs.hard_negatives, gs.to_csr
    assert saved[6:-1] == [*functions, gs.has_edges, gs.metrics.mrr]
    assert saved[-1].method == "jaccard"
