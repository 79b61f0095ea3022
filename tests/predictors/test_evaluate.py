"""`evaluate`, `with_graph` and `from_function`, against dense rankings."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import graphsparse as gs
from tests.predictors.tables import KINDS, groups, karate, new_pairs, pairs_of, plain, scores_of


def test_the_predictors_row_is_what_the_metrics_say_of_its_lists(trained):
    predictor, edges, held_out, _ = trained
    mirrored = predictor.kind == "undirected"
    new = pd.DataFrame(sorted(pairs_of(held_out) - pairs_of(edges, mirrored)))
    table = predictor.evaluate(held_out, k=7)
    assert table.index[table.used].tolist() == [predictor.method_]
    assert {"l3", "katz"} < set(table.index)
    expected = {
        "recall@7": gs.metrics.recall_at_k(predictor.predict(7), new, 7, undirected=mirrored),
        "ndcg@7": gs.metrics.ndcg_at_k(predictor.predict(7), new, 7, undirected=mirrored),
        "precision@100": gs.metrics.precision_at_n(
            predictor.top(100), new, 100, undirected=mirrored
        ),
    }
    assert table.loc[predictor.method_, list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_the_mrr_is_filtered_and_ties_count_half(kind):
    edges = groups(kind, 48)
    held_out, known, rest = edges[:20], edges[20:40], edges[40:]
    predictor, mirrored = gs.LinkPredictor("l3", kind=kind).fit(rest), kind == "undirected"
    scores, true = scores_of(predictor), pairs_of(edges, mirrored)
    reciprocals = []
    for u, v in pairs_of(held_out, mirrored):
        wrong = np.array([x for pair, x in scores.items() if pair[0] == u and pair not in true])
        own = scores.get((u, v))
        reciprocals.append(1 / (1 + sum(wrong > own) + sum(wrong == own) / 2) if own else 0)
    found = predictor.evaluate(held_out, known=known).mrr["l3"]
    assert found == pytest.approx(np.mean(reciprocals), rel=0.01)
    assert found > 1.02 * predictor.evaluate(held_out).mrr["l3"]


def test_an_unknown_name_is_a_miss_and_a_known_link_is_no_question():
    predictor = plain().fit([("a", "b"), ("b", "c")])
    row = predictor.evaluate([("a", "c"), ("x", "y")]).iloc[0]
    assert (row["recall@10"], row.mrr, row.unseen_end) == (0.5, 0.5, 0.5)
    with pytest.warns(UserWarning, match="left out 1 rows"):
        assert predictor.evaluate([("a", "c"), ("b", "a")])["recall@10"].tolist() == [1]
    with pytest.raises(ValueError, match="no link that the predictor was not fitted on"):
        predictor.evaluate([("a", "b")])


def test_negatives_and_other_predictors_join_the_table(simple, tmp_path):
    predictor, edges, held_out, _ = simple
    negatives = new_pairs(pd.concat([edges, held_out]), "undirected")[::40]
    other = gs.LinkPredictor("cosine").fit(edges[::-1])
    options = {"negatives": negatives, "hard": 5, "plot": tmp_path / "a.svg"}
    table = predictor.evaluate(held_out, methods={"mine": other, "named": "cosine"}, **options)
    assert table.index.tolist() == [predictor.method_, "mine", "named"]
    assert table.loc["mine"].equals(table.loc["named"])
    scores = np.r_[other.score_pairs(held_out), other.score_pairs(negatives)]
    auc = roc_auc_score(np.arange(len(scores)) < len(held_out), scores)
    assert table["sampled auc"]["mine"] == pytest.approx(auc)
    assert table.attrs["hard"] == 5
    assert b"mine" in (tmp_path / "a.svg").read_bytes()
    with pytest.raises(ValueError, match="other nodes"):
        predictor.evaluate(held_out, methods={"small": plain().fit(karate())})


def test_what_was_learned_serves_a_graph_of_other_nodes(simple):
    edges = groups(seed=5).map("n{}".format)
    moved = simple.predictor.with_graph(edges[50:])
    assert moved.evaluate(edges[:50])["recall@10"].iloc[0] > 0.6
    assert 3 in set(simple.predictor.predict(1).source)
    refitted = simple.predictor.with_graph(edges[50:], refit=True)
    pd.testing.assert_frame_equal(refitted.top(9), clone(moved).fit(edges[50:]).top(9))


def test_the_same_graph_again_changes_nothing(trained):
    predictor, edges, *_ = trained
    pd.testing.assert_frame_equal(
        predictor.with_graph(edges[::-1]).predict(3), predictor.predict(3)
    )


@pytest.mark.parametrize("bipartite", [False, True])
def test_a_function_of_a_tables_ids_gets_lists_by_name(bipartite):
    edges = gs.io.read_edges(nx.to_pandas_edgelist(nx.les_miserables_graph()), bipartite=bipartite)
    table = torch.rand(edges.graph().shape, dtype=torch.float64)
    predictor = gs.LinkPredictor.from_function(lambda pairs: table[pairs[0], pairs[1]], edges)
    found = predictor.predict(2)
    u, v = edges.nodes.ids(found.source, 0), edges.nodes.ids(found.target, 1)
    free = table * (edges.graph().adj.to_dense() == 0)
    best = (free if bipartite else free.fill_diagonal_(0)).topk(2)
    assert found.score.tolist() == table[u, v].tolist() == best.values[u[::2]].flatten().tolist()
    with pytest.raises(ValueError, match="cannot be saved, fitted again or given other edges"):
        predictor.update([("a", "b")])
