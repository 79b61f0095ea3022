"""Ranks divide a fit and its lists, and get those of one process. As a script, this is a rank."""

import sys

import pandas as pd
import pytest

import graphsparse as gs
from graphsparse._features import snapshot
from graphsparse._lists import list_evaluation
from graphsparse._models import examples, typed_examples
from graphsparse.distributed import join_ranks
from tests.predictors.tables import groups
from tests.processes import torchrun

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface"),
]


def be_a_rank():
    snapshot._BLOCK, list_evaluation._BLOCK, examples._PART, typed_examples.BLOCK = 50, 50, 500, 16
    done = []

    def counting(function):
        return lambda *args: done.append(1) or function(*args)

    snapshot.Snapshot.features = counting(snapshot.Snapshot.features)
    typed_examples._batch = counting(typed_examples._batch)
    table = groups("undirected", 300, 20, 0.4)
    with join_ranks("cpu") as ranks:
        for options in {}, {"time": "t"}, {"relation": "r"}:
            rows = table.assign(t=table.index * 7919 % 1000, r=table.a % 2 + 5)
            options |= {"source": "a", "target": "b"}
            expected, alone = gs.LinkPredictor().fit(rows, **options), len(done)
            found = gs.LinkPredictor().fit(rows, ranks=ranks, **options)
            assert len(done) - alone < 0.75 * alone, (options, alone, len(done))
            lists = found.predict(3, ranks=ranks)
            pd.testing.assert_frame_equal(lists, expected.predict(3), check_exact=True)
            done.clear()
        print("agreed")


def test_two_ranks_share_the_work_and_agree_with_one():
    done = torchrun(__file__)
    assert done.stdout.count(b"agreed") == 2, done.stderr.decode()


def test_the_example_trains_ncn_on_two_ranks():
    done = torchrun("examples/sharded_ncn.py")
    assert done.returncode == 0, done.stderr.decode()
    assert float(done.stdout.split()[-1]) > 0.85


if __name__ == "__main__":
    be_a_rank()
