import sys
from functools import partial

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, roc_auc_score

from graphsparse.metrics import average_precision, hits_at_k, mrr, roc_auc

METRICS = [partial(hits_at_k, k=1), mrr, roc_auc, average_precision]


@pytest.fixture(scope="module")
def evaluator():
    sys.modules.setdefault("outdated", None)  # Otherwise ogb asks the network for a newer version.
    return pytest.importorskip("ogb.linkproppred").Evaluator


@pytest.fixture(params=[1, 3, 40, 10**6], ids="{} levels".format)
def draw(request):
    """Random scores; the fewer the levels, the more ties."""
    return lambda *shape: torch.randint(request.param, shape) / request.param


@pytest.mark.parametrize("k", [1, 20, 70])
def test_hits_with_shared_negatives_match_ogb(evaluator, draw, k):
    pos, neg = draw(200), draw(70)
    ogb = evaluator("ogbl-ddi")
    ogb.K = k
    assert hits_at_k(pos, neg, k) == ogb.eval({"y_pred_pos": pos, "y_pred_neg": neg})[f"hits@{k}"]


def test_ranks_match_ogb(evaluator, draw):
    pos, neg = draw(200), draw(200, 15)
    ogb = evaluator("ogbl-citation2")
    own = ogb.eval({"y_pred_pos": pos, "y_pred_neg": neg})
    assert mrr(pos, neg) == pytest.approx(own["mrr_list"].mean().item())
    for k in (1, 3, 10):
        assert hits_at_k(pos, neg, k) == pytest.approx(own[f"hits@{k}_list"].mean().item())
    shared = ogb.eval({"y_pred_pos": pos, "y_pred_neg": neg[0].expand(200, -1)})
    assert mrr(pos, neg[0]) == pytest.approx(shared["mrr_list"].mean().item())


@pytest.mark.parametrize("shape", [(70,), (50, 4)])
def test_areas_match_scikit_learn(draw, shape):
    pos, neg = draw(50), draw(*shape)
    labels, scores = [1] * 50 + [0] * neg.numel(), torch.cat([pos, neg.flatten()]).numpy()
    assert roc_auc(pos, neg) == pytest.approx(roc_auc_score(labels, scores), abs=1e-12)
    expected = average_precision_score(labels, scores)
    assert average_precision(pos, neg) == pytest.approx(expected, abs=1e-12)


def test_equal_scores_earn_nothing_even_when_all_pairs_would_not_fit_in_memory():
    n = 10**6
    results = [metric(torch.ones(n), torch.ones(n)) for metric in METRICS]
    assert results == pytest.approx([0, 1 / (1 + n / 2), 0.5, 0.5])


@pytest.mark.parametrize(
    "convert",
    [
        list,
        np.array,
        partial(torch.tensor, dtype=torch.int32),
        partial(torch.tensor, dtype=torch.bfloat16),
        partial(torch.tensor, dtype=torch.float32, requires_grad=True),
        lambda scores: torch.tensor(scores, dtype=torch.float64) * 1e-12 + 1,
        lambda scores: torch.tensor(scores) + 2**60,
        lambda scores: [{9: np.inf, 1: -np.inf}.get(score, score) for score in scores],
    ],
)
def test_only_the_order_of_scores_matters(convert):
    pos, neg = convert([9, 5]), convert([7, 1, 5])
    results = [metric(pos, neg) for metric in METRICS]
    assert results == pytest.approx([0.5, 0.7, 0.75, 0.75])
    assert all(type(result) is float for result in results)
    assert pos[0] > pos[1]
    assert neg[0] > neg[2] > neg[1]


@pytest.mark.parametrize("neg", [[5, 6], [[5, 6]]])
def test_hits_warn_with_too_few_negatives(neg):
    with pytest.warns(UserWarning, match="fewer than k=3 negatives, and neg has 2"):
        assert hits_at_k([0], neg, 3) == 1


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("pos", "neg", "error", "message"),
    [
        ([1, np.nan], [0], ValueError, r"pos\[1\] is NaN"),
        ([1], [[0, np.nan]], ValueError, r"neg\[0, 1\] is NaN"),
        ([], [0], ValueError, "pos must hold at least one score"),
        ([1], [], ValueError, "neg must hold at least one score"),
        ([[1], [2]], [0], ValueError, r"pos must have shape \[B\], got \[2, 1\]"),
        ([1, 2], [[0, 0]], ValueError, r"neg must have shape \[M\] or \[2, M\], got \[1, 2\]"),
        ([1], 0, ValueError, "neg must have shape"),
        (["1"], [0], TypeError, "pos must hold real numbers"),
    ],
)
def test_bad_scores(metric, pos, neg, error, message):
    with pytest.raises(error, match=message):
        metric(pos, neg)


@pytest.mark.parametrize(("k", "error"), [(0, ValueError), (1.5, TypeError)])
def test_bad_k(k, error):
    with pytest.raises(error, match=f"k must be .*, got {k}"):
        hits_at_k([1], [0], k)
