"""The first table of evaluate, and what was learned beside the scorers."""

import json
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure

import graphsparse as gs
from graphsparse._lists.list_evaluation import sample_sources
from graphsparse._predictors import predictor
from graphsparse.cli import _evaluate
from tests.cli.test_evaluate import figures
from tests.cli.test_kinds import allocation, l3, write_rows
from tests.predictors.tables import pairs_of

QUICK = "--method", "jaccard", "--hard", 3


@pytest.fixture
def learned_from(monkeypatch):
    """The links that each fit is given."""
    seen, fit_best = [], predictor.fit_best

    def recording(graph, *rest):
        seen.append(graph.edge_list())
        return fit_best(graph, *rest)

    monkeypatch.setattr(predictor, "fit_best", recording)
    return seen


@pytest.mark.parametrize(
    ("flag", "most"),
    [("--no-directed", 99), ("--no-directed", 25), ("--directed", 99), ("--bipartite", 99)],
)
def test_the_figures_and_curves_are_those_of_a_dense_ranking(cli, splits, monkeypatch, flag, most):
    across, rng, drawn = flag == "--bipartite", np.random.default_rng(0), []
    graph = (
        nx.bipartite.gnmk_random_graph(30, 40, 400, 0)
        if across
        else nx.gnm_random_graph(50, 500, 0)
    )
    file = write_rows((u, v, rng.integers(1, 10**6)) for u, v in graph.edges)  # so no scores tie
    monkeypatch.setattr(_evaluate, "_SOURCES", most)
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.extend(figure.axes))
    method, formula = ("l3", l3) if across else ("resource_allocation", allocation)
    job = "evaluate", file, flag, "--weight", 3, "--method", method, "--hard", 3
    shown = cli(*job, "--plot", "a.png").out
    (split,), read = splits, gs.io.read_edges(file, weight=3, bipartite=across)
    offset, size = (read.num_sources or 0), read.num_nodes

    def dense(pairs, values=1):
        matrix = np.zeros((size, size))
        matrix[pairs[0], pairs[1]] = values
        return matrix if flag == "--directed" else matrix + matrix.T

    train, valid, test = (
        dense(part.numpy() + np.array([[0], [offset]]))
        for part in (split.train, split.valid, split.test)
    )
    scores = formula(train * dense(read.edge_index.numpy(), read.weight.numpy()))
    scores *= (train + valid + np.eye(size)) == 0
    sources = sample_sources(split.test.numpy(), offset or size, most, 0)
    sources = read.nodes.ids(read.nodes.sorted().sides[0][sources]).tolist()
    assert ("a sample of 25 of the 50 sources" in shown) == (len(sources) == 25) == (most == 25)
    hits, wanted = [], []
    for u in (u for u in sources if test[u].any()):
        best = np.argsort(-scores[u])[:10]
        hits.append(test[u, best] * (scores[u, best] > 0))
        wanted.append(int(test[u].sum()))
    hits, gains = np.array(hits), 1 / np.log2(np.arange(2, 12))
    ndcg = np.mean(hits @ gains / [gains[:count].sum() for count in wanted])
    key = tuple if flag == "--directed" else frozenset
    pairs = {
        key((u, v)): (scores[u, v], test[u, v]) for u in sources for v in scores[u].nonzero()[0]
    }
    right = np.cumsum([is_hit for _, is_hit in sorted(pairs.values())[::-1]])
    expected = 100 * np.mean(hits.sum(1) / wanted), 100 * ndcg, right[99]
    assert figures(shown, method, table=0) == pytest.approx(expected, abs=0.006)
    own, overall = (dict(axes.lines[0].get_xydata()) for axes in drawn)
    assert [own[k] for k in (1, 10)] == pytest.approx([hits[:, 0].mean(), hits.mean()])
    assert [overall[n] for n in (10, 200)] == pytest.approx([right[9] / 10, right[199] / 200])


def test_auto_learns_from_the_training_edges_and_joins_every_table(
    cli, edges, splits, learned_from
):
    shown = cli("evaluate", edges, "--method", "auto", "--hard", 3, "--plot", "a.PNG").out
    train = gs.io.read_edges(edges).nodes.named(splits[0].train.numpy())
    learned = learned_from[0].nodes.named(learned_from[0].links.pairs)
    assert pairs_of(learned, both_ways=True) == pairs_of(train, both_ways=True)
    assert shown.count(" auto ") == shown.count(" jaccard ") == 3
    assert (
        figures(shown, "auto", table=0)[0] > figures(shown, "preferential_attachment", table=0)[0]
    )
    assert figures(shown, "auto")[0] > 70
    assert Path("a.PNG").read_bytes().startswith(b"\x89PNG")


def test_auto_gets_times_only_from_before_the_held_out_links(cli, splits, learned_from):
    pairs = list(nx.karate_club_graph().edges)
    rows = [(*pair, t) for t, pair in enumerate(pairs + pairs[:9])]
    job = "evaluate", write_rows(rows, "source,target,time"), "--method", "auto", *QUICK
    cli(*job)
    assert learned_from[0].time.tolist() == list(range(splits[0].train.size(1)))
    learned_from.clear()
    cli(*job, "--time", "time", "--no-by-time")
    assert learned_from[0].time is None


@pytest.mark.parametrize("across", [False, True])
def test_a_saved_predictor_never_scores_links_that_it_knows(
    cli, write_edges, splits, learned_from, across
):
    graph = nx.davis_southern_women_graph() if across else nx.karate_club_graph()
    file, kind = write_edges(graph.edges), "bipartite" if across else "undirected"
    gs.LinkPredictor(["l3"], kind=kind).fit(file).save("p")
    outcome = cli("evaluate", file, "--model", "p", "--method", "l3", "--hard", 3)
    count = splits[0].test.size(1)
    assert f"fitted on {count} of the {count} held-out links" in outcome.err
    assert len(learned_from[-2]) == splits[0].train.size(1)
    for table in range(3):
        assert figures(outcome.out, "p (refitted)", table) == figures(outcome.out, "l3", table)

    gs.LinkPredictor("l3", kind=kind).fit(write_edges(["ax", "xy", "ya"], "other.csv")).save("q")
    learned_from.clear()
    shown = cli("evaluate", file, "--model", "q", "--method", "l3", "--hard", 3).out
    assert figures(shown, "q (as saved)", 0) == figures(shown, "l3", 0)
    assert len(learned_from) == 1  # the scorer that it is compared with


@pytest.mark.parametrize("flags", [[], ["--bipartite"]])
def test_a_neural_run_is_judged_on_its_own_test_links_or_marked(cli, edges, quick, flags):
    cli(
        "train",
        "--edges",
        edges,
        *flags,
        "--output",
        "run",
        "--seed",
        4,
        "--set",
        "data.test=0.3",
        *quick,
    )
    job = "--model", "run", "--method", "l3", "--hard", 3
    outcome = cli("evaluate", shutil.copy(edges, "copy.csv"), *job)
    assert "76 held-out links" in outcome.out
    assert "are test links of run" in outcome.err
    assert "seen them" not in outcome.out
    if not flags:
        auc = json.loads(Path("run/results.json").read_text())["test_mean"]
        assert figures(outcome.out, "two_hop")[0] == pytest.approx(100 * auc, abs=0.05)
    other = cli("evaluate", edges, *job, "--seed", 5)
    assert other.out.count("two_hop (has seen them)") == 3
    assert "its figures are too high" in other.err
    edges.write_text(edges.read_text() + "Javert,Hugo\n")
    assert "two_hop (may have seen them)" in cli("evaluate", edges, *job).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--plot a.txt", "must end in .png"),
        ("--plot nowhere/a.png", "there is no folder"),
        ("--features edges.csv", "applies only to a model or to --method auto"),
        ("--method auto --method kats", "must be one of auto"),
    ],
)
def test_bad_options_print_no_table(cli, edges, options, message):
    outcome = cli("evaluate", edges, *options.split(), fails=True)
    assert message in outcome.error
    assert not outcome.out
