"""--top and --pairs, with a scorer and with a neural model."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from graphsparse._lists import lister, overall
from graphsparse._predictors import answers
from tests.cli.test_kinds import allocation, l3
from tests.cli.test_predict import by_source


@pytest.fixture(params=["undirected", "directed", "bipartite"])
def case(request, novel, write_edges):
    """A command, and the score of every pair that it could be asked for."""
    graph, formula, flags = novel, allocation, [f"--{request.param}"]
    if request.param == "undirected":
        flags = []
    elif request.param == "directed":
        graph = nx.DiGraph(list(novel.edges) + [(v, u) for u, v in list(novel.edges)[::3]])
    else:
        graph, formula = nx.davis_southern_women_graph(), l3
    matrix, nodes = formula(nx.to_numpy_array(graph, weight=None)), list(graph)
    sources, targets = (graph.graph.get(side, nodes) for side in ("top", "bottom"))
    scores = {(u, v): matrix[nodes.index(u), nodes.index(v)] for u in sources for v in targets}
    method = "l3" if formula is l3 else "resource_allocation"
    return ("predict", write_edges(graph.edges), "--method", method, *flags), graph, scores


@pytest.mark.parametrize("n", [1, 60, 10**9])
def test_top_gives_the_best_distinct_links(cli, case, monkeypatch, n):
    monkeypatch.setattr(overall, "_FIRST_LOOK", 2)
    monkeypatch.setattr(lister, "_SOURCES", 16)
    monkeypatch.setattr(answers, "_PAIRS", 50)
    job, graph, scores = case
    key = tuple if graph.is_directed() else frozenset
    new = {key((u, v)): x for (u, v), x in scores.items() if x and u != v and v not in graph[u]}
    rows = cli(*job, "--top", n).rows
    found = {key((row["source"], row["target"])): float(row["score"]) for row in rows}
    assert len(found) == len(rows)
    assert list(found.values()) == pytest.approx(sorted(new.values())[::-1][:n], rel=1e-5)
    assert found == pytest.approx({pair: new[pair] for pair in found}, rel=1e-5)


def test_pairs_are_scored_in_their_order_whatever_their_labels(cli, case, monkeypatch):
    monkeypatch.setattr(answers, "_PAIRS", 50)
    job, graph, scores = case
    every = list(scores)
    pairs = [every[i] for i in np.random.default_rng(0).integers(len(every), size=180)]
    rows = [f"{i % 2};{v};{u}\n" for i, (u, v) in enumerate(pairs)]
    Path("pairs.csv").write_text("label;b;a\n" + "".join(rows))
    options = "--pairs-option", "source=a", "--pairs-option", "target=b"
    outcome = cli(*job, "--pairs", "pairs.csv", *options)
    assert "warning" not in outcome.err
    assert [(row["source"], row["target"]) for row in outcome.rows] == pairs
    found = [float(row["score"]) for row in outcome.rows]
    assert found == pytest.approx([scores[pair] for pair in pairs], rel=1e-5)
    for row, (u, v) in zip(outcome.rows, pairs, strict=True):
        assert int(row["num_shared"]) == sum(graph.has_edge(w, v) for w in graph[u])


def test_pairs_tell_equal_names_on_the_two_sides_apart(cli, write_edges):
    job = "predict", write_edges([(1, 1), (2, 1), (2, 2)]), "--bipartite", "--method=l3", "--pairs"
    assert cli(*job, write_edges([(1, 2)], "pairs.csv")).out.splitlines()[1:] == ["1,2,0.5,0,"]


def test_a_model_answers_both_as_its_lists_do(cli, edges, write_edges, quick):
    cli("train", "--edges", edges, "--output", "run", *quick)
    job = "predict", edges, "--model", "run"
    listed = cli(*job, "--top-k", 99).rows
    pairs = write_edges([(row["source"], row["target"]) for row in listed], "pairs.csv")
    assert cli(*job, "--pairs", pairs).rows == listed
    scores = {frozenset((row["source"], row["target"])): float(row["score"]) for row in listed}
    best = [float(row["score"]) for row in cli(*job, "--top", 30).rows]
    assert best == sorted(scores.values())[::-1][:30]
    assert list(by_source(cli(*job, "--top", 3, "--node", "Javert").rows)) == ["Javert"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pairs pairs.csv", "'cosete', which is no known node; did you mean 'Cosette'"),
        ("--pairs pairs.csv --pairs-option source=x", "--pairs-option source=VALUE must be one of"),
        ("--pairs pairs.csv --pairs-option sorce=x", "sorce"),
        ("--pairs pairs.csv --output pairs.csv", "would replace the input"),
        ("--pairs pairs.csv --top 3", "--top does not go with --pairs"),
        ("--pairs pairs.csv --node Javert", "--node does not go with --pairs"),
        ("--pairs-option skip=1", "applies only with --pairs"),
        ("--top 3 --top-k 3", "pass one"),
    ],
)
def test_bad_questions_get_no_answer(cli, edges, write_edges, options, message):
    write_edges([("Javert", "Marius"), ("Javert", "cosete")], "pairs.csv")
    outcome = cli("predict", edges, *options.split(), fails=True)
    assert message in outcome.error
    assert not outcome.out
