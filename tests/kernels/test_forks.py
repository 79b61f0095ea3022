"""A forked child inherits none of OpenMP's threads, and GNU's runtime would wait for them."""

import os

import pytest

from tests.processes import run

pytestmark = pytest.mark.slow
CODE = """
import os, pickle, signal, tempfile, traceback
import torch

def in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(400)  # ends a child that hangs
        try:
            print(work(), torch.get_num_threads(), flush=True)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

def operations():
    import graphsparse as gs
    adj, seeded = gs.from_edge_index(edges, 5000, undirected=True), torch.Generator().manual_seed(0)
    negatives = gs.sample_negatives(adj, 100_000, generator=seeded)
    return gs.common_neighbors(adj, edges).col_indices().numpy().sum() + negatives.numpy().sum()

torch.set_num_threads(2)
edges = (torch.rand(2, 100_000) * 5000).long()
in_child(operations)  # which imports graphsparse only after the fork
print(operations(), 2, flush=True)
in_child(operations)

import graphsparse as gs
from tests.predictors.tables import groups
with tempfile.TemporaryDirectory() as folder:
    fit = lambda: gs.LinkPredictor().fit(groups(), features=[[i // 12, i] for i in range(96)])
    (fitted := fit()).save(path := folder + "/saved")
    assert fitted.method_ == "ranker" and fitted._fitted.model.ranker.trees
    lists = fitted.predict()
    others = fit, lambda: fitted, lambda: gs.LinkPredictor.load(path)
    in_child(lambda: all(other().predict().equals(lists) for other in others))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_operations_and_the_ranker_work_in_a_child_of_a_parent_that_used_two_threads():
    words = run(CODE)
    assert words == [words[0], "2"] * 3 + ["True", "2"]
