"""`predict --method auto`, and saved predictors. No test pins what the ranker learns."""

import csv
import io
import random
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import graphsparse as gs
from graphsparse.cli._models import _grounds
from tests.cli.test_kinds import allocation, check_lists, write_rows
from tests.cli.test_predict import NAMES, OLD_RUN, by_source

AUTO = "--method", "auto"


def frame(outcome):
    return pd.read_csv(io.StringIO(outcome.out), dtype={"source": str, "target": str})


def same(outcome, expected):
    assert len(expected)
    expected = expected.astype({"source": str, "target": str})
    pd.testing.assert_frame_equal(frame(outcome), expected, check_dtype=False, rtol=1e-6)


@pytest.fixture(scope="module")
def fitted():
    edges = pd.DataFrame(nx.les_miserables_graph().edges)
    return gs.LinkPredictor(seed=3).fit(edges)


@pytest.fixture
def events(cli):
    """Too few pairs for a ranker, which keeps a fit quick. Each comes again and again."""
    rng, pairs = random.Random(0), list(nx.karate_club_graph().edges)
    rows = [(*(f"n{x}" for x in rng.choice(pairs)), rng.randint(1, 5), t) for t in range(150)]
    write_rows(rows, "from,to,strength,when")
    return pd.read_csv("g.csv")


def test_it_gives_what_python_gives_and_saves_it(cli, edges, fitted):
    outcome = cli("predict", edges, *AUTO, "--seed", 3, "--top-k", 4, "--save", "p")
    same(outcome, fitted.predict(4))
    (line,) = (line for line in outcome.err.splitlines() if line.startswith("auto uses"))
    assert line.startswith(f"auto uses {fitted.method_} for links; recall@10 on hidden links: ")
    assert all(f"{name} {x:.1%}" in line for name, x in fitted.report_["recall@10"].items())
    assert "warning" not in outcome.err
    for file in [edges], []:
        again = cli("predict", *file, "--model", "p", "--top-k", 4)
        assert again.out == outcome.out
        assert "254 undirected edges among 77 nodes" in again.err
        assert "warning" not in again.err
    pd.testing.assert_frame_equal(gs.LinkPredictor.load("p").predict(), fitted.predict())


def test_it_says_why_a_leading_method_is_not_used():
    rows = {
        "ranker": (0.30, 0.2, True),
        "katz": (0.31, 0.2, False),
        "new nodes by ranker": (0.9, 0.8, True),
        "repeats by ranker": (0.6, 0.5, True),
        "repeats by recency": (0.7, 0.4, False),
    }
    report = pd.DataFrame.from_dict(rows, "index", columns=["recall@10", "ndcg@10", "used"])
    assert list(_grounds(report)) == [
        "auto uses ranker for links; recall@10 on hidden links: katz 31.0%, ranker 30.0%; the lead "
        "of katz is within two standard errors, so it may be luck, and the ranker is kept",
        "auto uses ranker for repeats; recall@10 on hidden repeats: recency 70.0%, ranker 60.0%; "
        "for repeats, ndcg@10 decides",
    ]
    (line,) = _grounds(report[:2].assign(used=[False, True]))
    assert line.endswith("katz 31.0%, ranker 30.0%")


def test_advice_to_reverse_names_the_flag(cli, write_edges):
    gs.LinkPredictor("l3", kind="bipartite").fit(write_edges([("a", "x"), ("b", "y")])).save("p")
    outcome = cli("predict", "--model", "p", "--node", "a", "--reverse", fails=True)
    assert outcome.error.endswith("to list its targets, leave out --reverse")


def test_the_best_links_chosen_nodes_and_given_pairs(cli, fitted, write_edges):
    fitted.save("p.pt")
    job = "predict", "--model", "p.pt"
    for n in 7, 900:
        same(cli(*job, "--top", n), fitted.top(n))
    same(cli(*job, "--node", "Javert"), fitted.predict(nodes="Javert"))
    pairs = [("Javert", "Eponine"), ("Valjean", "Cosette"), ("Marius",) * 2, ("Eponine", "Javert")]
    found = frame(cli(*job, "--pairs", write_edges(pairs, "pairs.csv")))
    assert list(zip(found.source, found.target, strict=True)) == pairs
    assert list(found.score) == pytest.approx(fitted.score_pairs(pd.DataFrame(pairs)))
    assert list(found.why[1:]) == ["linked before", "the same node", found.why[0]]


@pytest.mark.parametrize(
    ("flags", "kind", "columns"),
    [
        ("", "undirected", {}),
        ("--directed --weight strength", "directed", {"weight": "strength"}),
        ("--bipartite", "bipartite", {}),
        ("--time when --weight 3", "undirected", {"time": "when", "weight": "strength"}),
    ],
)
def test_a_file_counts_as_its_flags_say_and_never_twice(cli, events, flags, kind, columns):
    with pytest.warns(UserWarning, match="too few"):
        expected = gs.LinkPredictor(kind=kind).fit(events, **columns)
    repeats = ["--repeats"] * ("time" in columns)
    outcome = cli("predict", "g.csv", *AUTO, *flags.split(), *repeats, "--save", "p")
    same(outcome, expected.predict(repeats=bool(repeats)))
    (warning,) = (line for line in outcome.err.splitlines() if "warning" in line.lower())
    assert warning.startswith("warning: ")
    assert warning.endswith(f"using {expected.method_}, the best plain scorer")
    assert ("for repeats; recall@10" in outcome.err) == ("linked before" in outcome.out)
    assert ("linked before" in outcome.out) == bool(repeats)
    for again in [], flags.split():
        assert cli("predict", "g.csv", "--model", "p", *again, *repeats).out == outcome.out


def test_the_file_takes_the_place_of_a_saved_graph(cli):
    graph = nx.karate_club_graph()
    gs.LinkPredictor("resource_allocation").fit(graph, weight="weight").save("p")  # by integers
    graph.remove_node(11)
    graph.add_edge(0, "new", weight=2)
    graph = nx.relabel_nodes(graph, str)
    file = write_rows(list(graph.edges(data="weight"))[::-1])
    outcome = cli("predict", file, "--model", "p", "--top-k", 99, "--save", "q")
    check_lists(by_source(outcome.rows), graph, allocation(nx.to_numpy_array(graph)))
    assert "lacks 1 edge that p was fitted on" in outcome.err
    assert cli("predict", "--model", "q", "--top-k", 99).out == outcome.out
    assert {row["source"] for row in cli("predict", "--model", "p", "--node", 11).rows} == {"11"}


def test_a_timed_predictor_asks_for_times_and_takes_new_events(cli, events):
    timed = gs.io.read_edges(events[:100], weight="none", time="when")
    gs.LinkPredictor("jaccard").fit(timed).save("p")
    events.rename(columns={"when": "tick"}).to_csv("g.csv", index=False)
    assert "--time" in cli("predict", "g.csv", "--model", "p", fails=True).error
    cli("predict", "g.csv", "--model", "p", "--time", "tick", "--save", "q")
    assert gs.LinkPredictor.load("q").edges_.time.tolist() == list(events.when)


def test_saved_features_follow_their_names(cli, edges, novel, features, write_edges):
    job = "--pairs", write_edges(list(nx.non_edges(novel))[::20], "pairs.csv")
    outcome = cli("predict", edges, *AUTO, "--features", features, "--save", "p", *job)
    assert cli("predict", edges, "--model", "p", *job).out == outcome.out
    file = write_edges([("Hugo", "Javert"), *list(novel.edges)[::-1]], "other.csv")
    assert "no features for 1 new node" in cli("predict", file, "--model", "p", "--save", "q").err
    before, after = (
        dict(zip(own.names, own.features.tolist(), strict=True))
        for own in (gs.LinkPredictor.load(name).edges_ for name in "pq")
    )
    assert after == before | {"Hugo": [0, 0, 0]}


def test_a_file_that_declares_its_sides_is_bipartite(cli, write_edges):
    Path("out.g").write_text("% bip unweighted\n1 1\n2 1\n2 2\n")
    assert [(r["source"], r["target"]) for r in cli("predict", "out.g", *AUTO).rows] == [("1", "2")]
    file = write_edges(["ax", "bx", "by"])
    assert "kind=" not in (said := cli("predict", file, *AUTO).err)
    assert "--bipartite" in said
    rows = cli("predict", file, "--bipartite", "--node", "y").rows
    assert [(row["source"], row["target"]) for row in rows] == [("y", "a")]


@pytest.mark.filterwarnings("ignore:the two columns", "ignore:.*may be a missing value")
def test_names_stay_text_in_every_column(cli, write_edges, monkeypatch):
    names = [*NAMES, "007", "NA"]
    file = write_edges([(f"{end}{i}", name) for i, name in enumerate(names) for end in "uv"])
    gs.LinkPredictor("common_neighbors").fit(gs.io.read_edges(file)).save("p")
    expected = [
        f"shares {names[int(i)]}" for _ in "uv" for i in sorted(map(str, range(len(names))))
    ]
    for name in "a.csv", "a.tsv", "a.parquet":
        cli("predict", "--model", "p", "--output", name)
    assert list(pd.read_parquet("a.parquet").why) == expected
    for name, dialect in ("a.csv", "excel"), ("a.tsv", "excel-tab"):
        with open(name, newline="", encoding="utf-8") as text:
            assert [row["why"] for row in csv.DictReader(text, dialect=dialect)] == expected
    pairs = write_edges([("=SUM(A1)", "007")], "pairs.csv")
    (row,) = cli("predict", "--model", "p", "--pairs", pairs).rows
    assert (row["source"], row["target"]) == ("'=SUM(A1)", "007")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = cli("predict", "--model", "p").out
    assert all(why.replace("\x1b", r"\x1b") in shown for why in expected)


def test_auto_is_the_default(cli, edges, fitted):
    same(cli("predict", edges, "--seed", 3), fitted.predict())


def test_a_checkpoint_serves_as_its_folder_does(cli):
    job = "predict", OLD_RUN / "edges.csv", "--features", OLD_RUN / "features.csv", "--model"
    assert cli(*job, OLD_RUN / "best.pt").out == cli(*job, OLD_RUN).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "pass an edge file"),
        ("edges.csv --method l3 --seed 0", "--seed applies only to --method auto"),
        ("edges.csv --method auto --repeats", "pass --time COLUMN"),
        ("edges.csv --method auto --save edges.csv", "would replace the input"),
        ("edges.csv --method auto --save q --output ./q", "both name q"),
        ("edges.csv --method auto --save nowhere/q", "there is no folder"),
        ("edges.csv --method auto --node javert", "did you mean 'Javert'"),
        ("edges.csv --model p --directed", "--directed contradicts p, whose graph is undirected"),
        ("--model p --bipartite", "--bipartite contradicts p"),
        ("edges.csv --model p --weight 3", "fitted without weights"),
        ("edges.csv --model p --time 3", "fitted without times"),
        ("--model p --repeats", "needs times"),
        ("--model p --source 2", "none was passed"),
        ("--model p --features edges.csv", "holds its own"),
        ("--model p --candidates 5", "does not apply to a saved predictor"),
        ("--model p --output p", "would replace the input"),
        ("--model edges.csv", "not a saved LinkPredictor"),
        ("--model q", "there is no such"),
    ],
)
def test_bad_options_are_refused_before_any_fit(
    cli, edges, tmp_path, monkeypatch, options, message
):
    gs.LinkPredictor("jaccard").fit(edges).save("p")
    monkeypatch.delattr(gs.LinkPredictor, "fit")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = cli("predict", *options.split(), fails=True)
    assert message in outcome.error
    assert (outcome.out, {path: path.read_bytes() for path in tmp_path.iterdir()}) == ("", before)
