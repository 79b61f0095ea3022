"""Directed, bipartite and weighted graphs, and the methods of several steps."""

import random
from collections import defaultdict
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

import graphsparse as gs
from graphsparse._lists import cost_estimate
from graphsparse.scorers._named import NAMED
from tests.cli.test_evaluate import figures
from tests.cli.test_predict import ALLOCATION, by_source


def l3(matrix):
    scaled = matrix / np.sqrt(np.maximum(matrix.sum(1), 1e-30))
    return scaled @ scaled @ matrix


def allocation(matrix):
    return matrix / np.maximum(matrix.sum(1), 1e-30) @ matrix


def write_rows(rows, header="source,target,strength"):
    Path("g.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return "g.csv"


def check_lists(found, graph, scores, sources=None):
    """`found` holds every non-neighbour that has a score, best first."""
    nodes = list(graph)
    expected = defaultdict(dict)
    for i, j in zip(*scores.nonzero(), strict=True):
        u, v = nodes[i], nodes[j]
        if u != v and not graph.has_edge(u, v) and u in (sources or nodes):
            expected[u][v] = scores[i, j]
    assert found == {u: pytest.approx(links, rel=1e-5) for u, links in expected.items()}
    assert all([*links.values()] == sorted(links.values())[::-1] for links in found.values())


@pytest.fixture
def women():
    """Who went to which event, with the women first in each edge."""
    return nx.davis_southern_women_graph()


def test_every_named_score_is_offered(cli, edges):
    for command in ("predict", "evaluate"):
        assert all(name in cli(command, "--help").out for name in NAMED)
    tables = cli("evaluate", edges, "--method", "all", "--hard", 5).out
    assert all(figures(tables, name)[0] > 60 for name in NAMED)
    chosen = cli("evaluate", edges, "--method", "katz", "--method", "l3", "--hard", 5).out
    assert figures(chosen, "l3") == figures(tables, "l3")
    assert "jaccard" not in chosen
    for name in NAMED:
        assert len(cli("predict", edges, "--method", name, "--node", "Javert").rows) == 10


def test_directed_links_follow_the_edges(cli, write_edges):
    graph = nx.relabel_nodes(nx.gnm_random_graph(15, 40, 0, directed=True), "n{}".format)
    rows = cli("predict", write_edges(graph.edges), ALLOCATION, "--directed", "--top-k", 99).rows
    check_lists(by_source(rows), graph, allocation(nx.to_numpy_array(graph)))
    for row in rows:
        between = set(graph.successors(row["source"])) & set(graph.predecessors(row["target"]))
        assert set(row["shared_neighbors"].split(";")) == between


@pytest.mark.parametrize("listed", ["once", "both ways", "in parts"])
def test_weights_count_when_they_are_named(cli, edges, novel, listed):
    rows = list(novel.edges(data="weight"))
    if listed == "both ways":
        rows += [(v, u, w) for u, v, w in rows]
    if listed == "in parts":
        rows = [(u, v, w / 4) for u, v, w in rows] + [(v, u, w * 3 / 4) for u, v, w in rows]
    outcome = cli("predict", write_rows(rows), ALLOCATION, "--weight", "strength", "--top-k", 99)
    assert "with weights in 'strength'" in outcome.err
    check_lists(by_source(outcome.rows), novel, allocation(nx.to_numpy_array(novel)))
    assert cli("predict", "g.csv", ALLOCATION).out == cli("predict", edges, ALLOCATION).out


def test_a_negative_weight_is_a_known_non_link_and_a_zero_is_refused(cli):
    rows = [("a", "b", 2), ("b", "c", 3), ("b", "d", 5), ("a", "d", -1)]
    outcome = cli("predict", write_rows(rows), ALLOCATION, "--weight", 3, "--node", "a")
    assert by_source(outcome.rows) == {"a": {"c": 0.6}}
    assert "1 known non-link" in outcome.err
    job = "predict", write_rows([*rows, ("c", "d", 0)]), "--weight", 3
    assert "weights must be positive" in cli(*job, fails=True).error


def test_bipartite_links_cross_the_sides(cli, write_edges, women):
    job = "predict", write_edges(women.edges), "--bipartite", "--method=l3", "--top-k", 99
    outcome, scores = cli(*job), l3(nx.to_numpy_array(women))
    assert "warning" not in outcome.err
    check_lists(by_source(outcome.rows), women, scores, women.graph["top"])
    chosen = cli(*job, "--node", "E1", "--node", "Flora Price").rows
    check_lists(by_source(chosen), women, scores, ["E1", "Flora Price"])
    assert "even number of steps" in cli(*job, "--method", "jaccard", fails=True).error


def test_equal_names_on_the_two_sides_stay_apart(cli, write_edges):
    job = "predict", write_edges([(1, 1), (2, 1), (2, 2)]), "--bipartite", "--method=l3"
    assert cli(*job).out.splitlines()[1:] == ["1,2,0.5,0,"]
    assert cli(*job, "--node", 2).rows == []


def test_a_model_reranks_links_across_the_sides(cli, write_edges, women, quick):
    file = write_edges(women.edges)
    cli("train", "--edges", file, "--bipartite", "--output", "run", *quick)
    rows = cli("predict", file, "--top-k", 99, "--model", "run").rows
    across = {(u, v) for u in women.graph["top"] for v in women.graph["bottom"]}
    assert {(row["source"], row["target"]) for row in rows} == across - set(women.edges)


def test_sides_that_the_columns_mix_are_noticed(cli, write_edges, women):
    mixed = [edge[:: (-1) ** row] for row, edge in enumerate(women.edges)]
    assert "its columns mix the sides" in cli("predict", write_edges(mixed), ALLOCATION).err
    assert "read as two nodes" in cli("predict", write_edges(mixed), "--bipartite").err
    assert "warning" not in cli("predict", write_edges([*mixed, ("E8", "E9")]), ALLOCATION).err


@pytest.mark.parametrize("flag", ["--bipartite", "--directed", "--weight=strength"])
def test_evaluate_scores_the_graph_as_declared(cli, novel, women, splits, flag):
    is_bipartite = flag == "--bipartite"
    graph = women if is_bipartite else novel
    file = write_rows(graph.edges(data="weight", default=1))
    tables = cli("evaluate", file, flag, "--hard", 3).out
    (split,), names = splits, gs.io.read_edges(file, bipartite=is_bipartite).names
    offset = np.array([[0], [len(women.graph["top"]) * is_bipartite]])
    train, test, negatives = (
        tuple(pairs.numpy() + offset) for pairs in (split.train, split.test, split.test_neg)
    )
    whole = nx.to_numpy_array(graph, names, weight="weight" if "weight" in flag else None)
    seen = np.zeros_like(whole)
    seen[train] = whole[train]
    seen = seen if flag == "--directed" else seen + seen.T
    method, scores = ("l3", l3(seen)) if is_bipartite else ("resource_allocation", allocation(seen))
    scores = np.concatenate([scores[test], scores[negatives]]).round(6)
    auc = roc_auc_score(np.arange(len(scores)) < len(test[0]), scores)
    assert figures(tables, method)[0] == pytest.approx(100 * auc, abs=0.006)
    assert split.size == ((18, 14) if is_bipartite else 77)
    assert f"hard negatives, by {method.replace('_', ' ')}" in tables


def test_a_hub_is_announced_and_can_be_capped(cli, write_edges, monkeypatch):
    monkeypatch.setattr(cost_estimate, "_MANY_WALKS", 1e4)
    monkeypatch.setattr(cost_estimate, "_SUGGESTED_CAP", 10)
    job = "predict", write_edges(("hub", f"n{leaf}") for leaf in range(200)), ALLOCATION
    job += "--top-k", 50
    said = cli(*job).err
    assert "resource_allocation has about 41,000 walks" in said
    assert "--max-neighbors 10 samples their edges, which leaves 2,200" in said
    capped = cli(*job, "--max-neighbors", 10)
    assert "walks" not in capped.err
    assert max(map(len, by_source(capped.rows).values())) == 10
    assert {row["score"] for row in capped.rows} == {"0.1"}  # 1 / 200, for a twentieth of the edges
    assert cli(*job, "--max-neighbors", 10).out == capped.out
    assert "walks" not in cli(*job, "--node", "n1").err
    refused = cli(*job, "--method", "pagerank", "--max-neighbors", 10, fails=True)
    assert "does not apply" in refused.error


@pytest.mark.parametrize("name", ["hi-iii.txt", "biosnap.tsv"])
def test_l3_has_the_recall_of_a_dense_l3(cli, write_edges, data_dir, name):
    read = gs.io.read_edges(data_dir / "files" / name)
    pairs = sorted(
        {tuple(sorted(pair)) for pair in read.edge_index.t().tolist() if len({*pair}) > 1}
    )
    random.Random(0).shuffle(pairs)
    held_out, seen = np.array(pairs[: len(pairs) // 10]), pairs[len(pairs) // 10 :]
    held_out = np.concatenate([held_out, held_out[:, ::-1]])

    def recalled(*options):
        rows = cli("predict", write_edges(seen), *options).rows
        listed = {(int(row["source"]), int(row["target"])) for row in rows}
        return np.array([(u, v) in listed for u, v in held_out.tolist()])

    found, usual = recalled("--method", "l3"), recalled(ALLOCATION)
    matrix = sp.coo_array((np.ones(len(seen)), np.transpose(seen)), (read.num_nodes,) * 2)
    matrix = (matrix + matrix.T).tocsr()
    scaled = sp.diags_array(np.maximum(matrix.sum(1), 1) ** -0.5) @ matrix
    sure, possible = [], []
    for sources, targets in (block.T for block in np.array_split(held_out, 10)):
        own, each = matrix[sources].toarray(), np.arange(len(sources))
        scores = (own @ scaled @ scaled) * (own == 0)
        scores[each, sources] = 0
        score = scores[each, targets, None]
        # A link that ties for the tenth place may be listed or not.
        sure += [*((scores >= score * (1 - 1e-6)).sum(1) <= 10)]
        possible += [*(((scores > score * (1 + 1e-6)).sum(1) < 10) & (score[:, 0] > 0))]
    assert (np.array(sure) <= found).all()
    assert (found <= np.array(possible)).all()
    assert found.mean() > 3 * usual.mean()
