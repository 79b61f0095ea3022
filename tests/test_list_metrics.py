import math

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.metrics import LinkPredNDCG, LinkPredRecall

import graphsparse as gs
from graphsparse.metrics import ndcg_at_k, precision_at_n, recall_at_k

METRICS = recall_at_k, ndcg_at_k, precision_at_n


@pytest.fixture
def lists():
    """Eight targets for each of 30 sources, with falling scores."""
    scores, targets = torch.rand(30, 40).topk(8)
    pairs = torch.stack([torch.arange(30).repeat_interleave(8), targets.flatten()])
    return gs.Candidates(pairs, scores.flatten())


@pytest.fixture
def held_out():
    return (torch.rand(30, 40) < torch.rand(30, 1) ** 3).nonzero().t()


@pytest.mark.parametrize("k", [1, 3, 8])
@pytest.mark.parametrize(
    ("ours", "pygs"), [(recall_at_k, LinkPredRecall), (ndcg_at_k, LinkPredNDCG)]
)
def test_they_equal_pygs(lists, held_out, ours, pygs, k):
    metric = pygs(k)
    metric.update(lists.pairs[1].view(30, 8)[:, :k], held_out)
    assert 0 < len(held_out[0].unique()) < 30
    assert ours(lists, held_out, k) == pytest.approx(float(metric.compute()))
    assert ours(lists.pairs, held_out, k) == ours(lists, held_out, k)


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("n", [1, 50, 1000])
def test_precision_counts_the_best_distinct_pairs(lists, held_out, n, undirected):
    key = frozenset if undirected else tuple
    ranked = lists.pairs.t()[lists.scores.argsort(descending=True)].tolist()
    best = list(dict.fromkeys(map(key, ranked)))[:n]
    expected = len(set(best) & set(map(key, held_out.t().tolist()))) / n
    assert precision_at_n(lists, held_out, n, undirected=undirected) == expected


@pytest.mark.parametrize("metric", METRICS)
def test_names_in_any_order_give_what_ids_give(lists, held_out, metric):
    found, held = (
        pd.DataFrame(pairs.t().numpy(), columns=["source", "target"]).map("n{}".format)
        for pairs in (lists.pairs, held_out)
    )
    found = found.assign(score=lists.scores.numpy()).sample(frac=1, random_state=0)
    blank = pd.DataFrame([[None, None]], columns=held.columns)
    for frame in held[["target", "source"]], pd.concat([held, blank, held]).add_prefix("the "):
        assert metric(found, frame, 5) == pytest.approx(metric(lists, held_out, 5))


@pytest.mark.parametrize("metric", METRICS[:2])
def test_an_undirected_link_counts_for_both_ends(lists, held_out, metric):
    both = torch.cat([held_out, held_out.flip(0)], 1)
    assert metric(lists, held_out, 4, undirected=True) == metric(lists, both, 4)


def test_repeats_short_lists_and_missing_lists():
    predicted, held_out = [[0, 0, 0], [1, 1, 2]], [[0, 0, 5], [2, 3, 6]]
    assert recall_at_k(predicted, held_out, 2) == recall_at_k(predicted, held_out, 10**30) == 0.25
    gain = 1 / math.log2(3)
    assert ndcg_at_k(predicted, held_out, 2) == pytest.approx(gain / (1 + gain) / 2)
    assert [metric([[], []], held_out, 3) for metric in METRICS] == [0, 0, 0]


PAIR, NAMED = [[0], [1]], pd.DataFrame({"source": ["0"], "target": ["1"]})


@pytest.mark.parametrize("metric", METRICS)
def test_held_out_links_are_read_as_any_table_is(metric):
    tables = (
        NAMED.astype(int),
        pd.DataFrame({"id": [7], "source": [0], "target": [1]}),
        pd.DataFrame({"to": [1.0], "from": [0.0]}),
        pd.DataFrame({"source": [0, 5], "target": [1, 6], "label": [1, 0]}),
    )
    assert [metric(NAMED, table, 1) for table in tables] == [1] * 4


@pytest.mark.parametrize(
    ("predicted", "held_out", "error", "message"),
    [
        (PAIR, [[], []], ValueError, "at least one link"),
        ([[0, 1]], PAIR, ValueError, r"predicted must have shape \[2, K\], got \[1, 2\]"),
        (PAIR, [[0.0], [1.0]], TypeError, "held_out must hold integer ids"),
        (PAIR, [[0], [-1]], IndexError, "got -1"),
        (NAMED, PAIR, TypeError, "both be DataFrames"),
        (NAMED.assign(score=np.nan), NAMED, ValueError, "NaN"),
        (NAMED, NAMED[["source"]], ValueError, "no two columns of nodes"),
        (NAMED, NAMED.assign(target=None), ValueError, "row 1: column 'target' is empty"),
    ],
)
def test_bad_input_is_named(predicted, held_out, error, message):
    for metric in METRICS:
        with pytest.raises(error, match=message):
            metric(predicted, held_out, 1)
