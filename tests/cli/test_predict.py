import csv
import shutil
import stat
import sys
from collections import defaultdict
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import graphsparse as gs

#: Written by version 0.1.0. Never replace it: later versions must go on reading it.
OLD_RUN = Path(__file__).parent / "run_v1"
ALLOCATION = "--method=resource_allocation"


def by_source(rows):
    found = defaultdict(dict)
    for row in rows:
        found[row["source"]][row["target"]] = float(row["score"])
    return found


@pytest.mark.parametrize(
    ("options", "oracle"),
    [
        ([ALLOCATION], nx.resource_allocation_index),
        (["--method", "jaccard"], nx.jaccard_coefficient),
    ],
)
def test_a_heuristic_gives_networkxs_best_links(cli, edges, novel, options, oracle):
    rows = cli("predict", edges, "--top-k", 3, *options).rows
    found = by_source(rows)
    for u, distances in nx.all_pairs_shortest_path_length(novel, cutoff=2):
        pairs = [(u, v) for v, distance in distances.items() if distance == 2]
        scores = {v: score for _, v, score in oracle(novel, pairs)}
        assert list(found[u].values()) == pytest.approx(sorted(scores.values())[::-1][:3])
        assert found[u] == pytest.approx({v: scores[v] for v in found[u]})
    for row in rows:
        shared = set(nx.common_neighbors(novel, row["source"], row["target"]))
        assert set(row["shared_neighbors"].split(";")) == shared
        assert int(row["num_shared"]) == len(shared)


def test_it_says_what_it_read_and_drops_it(cli, write_edges):
    outcome = cli("predict", write_edges(["ab", "bc", "ba", "ab", "cc", "dd"]), ALLOCATION)
    assert "4 nodes, 2 edges; besides them, 2 repeats and 2 self-loops" in outcome.err
    assert "columns 'source' and 'target'" in outcome.err
    assert "warning" not in outcome.err
    assert outcome.out.splitlines()[1:] == ["a,c,0.5,1,b", "c,a,0.5,1,b"]


def test_it_warns_of_a_bipartite_file(cli, write_edges):
    said = cli("predict", write_edges(["ax", "bx", "by"])).err
    assert "no name in common" in said
    assert "set --bipartite" in said


def test_reading_flags_reach_the_reader(cli, tmp_path):
    (tmp_path / "odd.txt").write_bytes("title\n1:é:b\n2:c:b\n3:b:d\n".encode("cp1252"))
    flags = "--skip 1 --separator : --no-header --source 2 --target 3 --encoding cp1252 --directed"
    found = by_source(cli("predict", "odd.txt", ALLOCATION, *flags.split()).rows)
    assert found == {"é": {"d": 1}, "c": {"d": 1}}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Von;Nach\nann;bo\n", "set --header or --no-header or, if it is a title, set --skip"),
        ("a likes b\nb likes c\n", "set --source and --target"),
    ],
)
def test_an_ambiguous_file_names_the_flag(cli, text, advice):
    Path("~odd.csv").write_text(text)  # no user's home folder
    assert cli("predict", "~odd.csv", fails=True).error.endswith(advice)


def test_unused_weights_and_times_spoil_nothing(cli):
    Path("gaps.csv").write_text("from,to,weight,date\na,b,,01/02/2024\nb,c,1,01/03/2024\n")
    assert by_source(cli("predict", "gaps.csv", ALLOCATION).rows) == {
        "a": {"c": 0.5},
        "c": {"a": 0.5},
    }
    assert "is not a number" in cli("predict", "gaps.csv", "--weight", 3, fails=True).error
    assert "--dayfirst" in cli("evaluate", "gaps.csv", "--by-time", fails=True).error


NAMES = ["=SUM(A1)", "[red]x", "@a", "-2+3", "-5", 'a, "b"', "c;=d", "\x1b[31mé", ":smile:"]


def test_names_stay_text_in_the_csv(cli, write_edges):
    file = write_edges([("u", name) for name in NAMES] + [(name, "v") for name in NAMES])
    printed = cli("predict", file, ALLOCATION, "--top-k", 1)
    cli("predict", file, ALLOCATION, "--top-k", 1, "--output", "links.csv")
    assert Path("links.csv").read_bytes() == printed.out.encode()
    expected = ["'=SUM(A1)", "[red]x", "'@a", "'-2+3", *NAMES[4:]]
    rows = {row["source"]: row for row in printed.rows}
    assert set(rows) == {"u", *expected, "v"}
    assert set(next(csv.reader([rows["u"]["shared_neighbors"]], delimiter=";"))) == set(expected)


def test_distinct_names_stay_distinct_in_the_csv(cli, write_edges):
    names = ["=1+1", "'=1+1", "''=1+1", "-5", "'-5", "'tis"]
    rows = cli(
        "predict", write_edges([("u", name) for name in names]), ALLOCATION, "--top-k", 1
    ).rows
    assert {row["source"] for row in rows} == {"'=1+1", "''=1+1", "'''=1+1", *names[3:]}


def test_parquet_holds_the_names_as_they_are(cli, write_edges):
    file = write_edges([("u", name) for name in NAMES] + [(name, "v") for name in NAMES])
    cli("predict", file, ALLOCATION, "--top-k", 1, "--output", "links.PARQUET")
    found = pd.read_parquet("links.PARQUET")
    assert set(found["source"]) == {"u", *NAMES, "v"}
    *cells, shared = found.set_index("source").loc["u"]
    assert (cells, set(shared)) == (["v", len(NAMES) / 2, len(NAMES)], set(NAMES))


@pytest.mark.parametrize("ending", ["csv.gz", "csv.bz2", "csv.xz", "tsv", "tsv.gz"])
def test_the_output_is_what_its_name_says(cli, edges, ending):
    for name in ("plain.csv", f"links.{ending}"):
        cli("predict", edges, ALLOCATION, "--output", name)
    found = pd.read_csv(f"links.{ending}", sep="\t" if "tsv" in ending else ",")
    pd.testing.assert_frame_equal(found, pd.read_csv("plain.csv"))


def test_a_name_that_promises_another_format_is_refused(cli, edges):
    assert "are written as .csv" in cli("predict", edges, "--output", "a.xlsx", fails=True).error
    assert not Path("a.xlsx").exists()


@pytest.mark.parametrize("name", ["links.csv", "links.csv.gz", "links.parquet"])
def test_the_old_output_survives_a_full_disk_and_passes_on_its_mode(cli, edges, full_disk, name):
    output = Path(name)
    output.touch(0o600)
    cli("predict", edges, ALLOCATION, "--output", name)
    before = output.read_bytes()
    assert before
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    with full_disk(2000):
        outcome = cli("predict", edges, ALLOCATION, "--top-k", 50, "--output", name, fails=True)
    assert outcome.error == f"error: {output}: File too large"
    assert output.read_bytes() == before


def test_names_stay_text_in_the_table(cli, write_edges, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = cli(
        "predict", write_edges([("u", name) for name in NAMES]), ALLOCATION, "--top-k", 1
    ).out
    assert "shared neighbours" in shown
    assert "\x1b[31m" not in shown
    assert all(name.replace("\x1b", r"\x1b") in shown for name in NAMES)


def test_a_model_reranks_the_candidates_of_the_predictor(cli, write_edges, quick):
    file = write_edges(nx.powerlaw_cluster_graph(400, 2, 0.5, seed=0).edges)
    cli("train", "--edges", file, "--output", "run", *quick)
    predictor = gs.LinkPredictor("l3").fit(file)
    names = predictor.edges_.nodes.texts
    pairs = predictor._fitted.graph.snapshot.candidates(np.arange(400), 10)
    Path("pairs.csv").write_text("a,b\n" + "".join(f"{u},{v}\n" for u, v in names[pairs].T))
    every = by_source(cli("predict", file, "--model", "run", "--pairs", "pairs.csv").rows)
    for source, best in by_source(
        cli("predict", file, "--model", "run", "--top-k", 3).rows
    ).items():
        assert list(best.values()) == sorted(every[source].values(), reverse=True)[:3]


def test_a_model_of_the_first_version_reranks_a_scorers_best(cli, write_edges, quick):
    edges = write_edges(nx.barabasi_albert_graph(400, 3, seed=0).edges)  # too large for all pairs
    cli("train", "--edges", edges, "--set", "version=1", "--output", "run", *quick)
    candidates = by_source(cli("predict", edges, ALLOCATION, "--top-k", 10).rows)
    model = "--model", "run", "--candidates", 10
    ranked, best = (by_source(cli("predict", edges, *model, "--top-k", k).rows) for k in (10, 2))
    for source, scores in ranked.items():
        assert scores.keys() == candidates[source].keys()
        assert list(scores.values()) == sorted(scores.values(), reverse=True)
        assert list(best[source].items()) == list(scores.items())[:2]
    assert any(list(ranked[source]) != list(candidates[source]) for source in ranked)


def test_features_match_a_models_by_name(cli, edges, features, quick):
    table = pd.read_csv(features).assign(kind=lambda rows: rows.name.str[0].isin([*"MJ"]))
    table["kind"] = table.kind.map({True: "main", False: "minor"})
    table.to_csv(features, index=False)
    said = cli("train", "--edges", edges, "--features", features, "--output", "run", *quick).err
    assert "5 features ('length', 'vowels', 'nothing', 'kind=main', 'kind=minor')" in said
    job = "predict", edges, "--model", "run"
    expected = cli(*job).out
    table.assign(extra=1).iloc[:, ::-1].to_csv(features, index=False)
    assert cli(*job).out == expected
    table.drop(columns="vowels").to_csv(features, index=False)
    assert "needs the features ['vowels']" in cli(*job, fails=True).error


def test_a_model_without_names_counts_its_features(cli, features):
    pd.read_csv(OLD_RUN / "features.csv").drop(columns="b").to_csv(features, index=False)
    job = "predict", OLD_RUN / "edges.csv", "--model", OLD_RUN, "--features", features
    assert "takes 2 features for each node, got 1" in cli(*job, fails=True).error


def test_an_embedding_follows_names_and_not_ids(cli, edges, novel, write_edges, quick):
    cli("train", "--edges", edges, "--output", "run", "--set", "encoder.embedding=true", *quick)
    options = "--model", "run", "--top-k", 100, "--node", "Javert"
    first, second = (
        by_source(cli("predict", file, *options).rows)
        for file in (edges, write_edges(list(novel.edges)[::-1], "reversed.csv"))
    )
    assert list(first) == ["Javert"]
    assert first["Javert"] == pytest.approx(second["Javert"])
    stranger = write_edges([("Javert", "Hugo")], "new.csv")
    assert "1 are new, such as 'Hugo'" in cli("predict", stranger, *options, fails=True).error


def test_an_embedding_tells_the_sides_of_a_bipartite_graph_apart(cli, novel, write_edges, quick):
    """User 1 and item 1 must score as they do under names that differ."""
    numbered = list(nx.convert_node_labels_to_integers(novel).edges)
    scores = []
    for mark in ("", "item"):
        file = write_edges([(u, f"{mark}{v}") for u, v in numbered], f"sides{mark}.csv")
        cli("train", "--edges", file, "--bipartite", "--set", "encoder.embedding=true", *quick)
        copy = shutil.copy(file, "copy.csv")
        rows = cli("predict", copy, "--model", f"runs/sides{mark}").rows
        scores.append([row["score"] for row in rows])
    assert scores[0] == scores[1] != []


def test_a_model_reads_its_own_files_as_training_did(cli, edges, novel, features, quick):
    Path("wide.csv").write_text("".join(f"x,y,{u},{v}\n" for u, v in novel.edges))
    features.write_text(features.read_text(), encoding="utf-16")
    flags = "--source", 3, "--target", 4, "--no-header", "--feature-option", "encoding=utf-16"
    cli("train", "--edges", "wide.csv", "--features", features, "--output", "run", *flags, *quick)
    expected = cli("predict", edges, "--model", "run").out
    assert cli("predict", "wide.csv", "--model", "run", "--features", features).out == expected
    outcome = cli("predict", edges, "--model", "run", "--output", "run/best.pt", fails=True)
    assert "would replace the input" in outcome.error


def test_a_model_of_the_first_format_predicts_as_it_did(cli):
    options = "--model", OLD_RUN, "--features", OLD_RUN / "features.csv", "--top-k", 1
    found = by_source(cli("predict", OLD_RUN / "edges.csv", *options).rows)
    expected = by_source(csv.DictReader((OLD_RUN / "links.csv").read_text().splitlines()))
    assert found == {source: pytest.approx(links) for source, links in expected.items()}


def test_a_checkpoint_that_cannot_be_read_is_refused(cli, edges, tmp_path):
    def complaint():
        return cli("predict", edges, "--model", tmp_path, fails=True).error

    assert "holds the best.pt" in complaint()
    (tmp_path / "best.pt").write_bytes((OLD_RUN / "best.pt").read_bytes()[:999])
    assert "damaged" in complaint()
    torch.save({"format": "graphsparse.model", "version": 1, "code": Path()}, "best.pt")
    assert "not a graphsparse checkpoint" in complaint()
    torch.save({"format": "graphsparse.model", "version": 3}, "best.pt")
    assert "format version 3" in complaint()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method kats --output links.csv", "method must be one of"),
        ("--method kats", "method must be one of"),
        ("--method jaccard --model run", "either --method or --model"),
        ("--candidates 5", "--candidates applies only to a model"),
        ("--feature-option skip=1", "but no features (--features)"),
        ("--node Hugo", "'Hugo', which is no known node"),
        ("--node JAVERT", "did you mean 'Javert'"),
        ("--only cossette", "did you mean 'Cosette'"),
        ("--output edges.csv", "would replace the input"),
        ("--output .", "is a folder"),
        ("--output nowhere/links.csv", "there is no folder"),
    ],
)
def test_bad_options_write_nothing(cli, edges, tmp_path, options, message):
    before = edges.read_bytes()
    outcome = cli("predict", edges, *options.split(), fails=True)
    assert message in outcome.error
    assert (outcome.out, list(tmp_path.iterdir()), edges.read_bytes()) == ("", [edges], before)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("wiki-Vote.txt", "7,115 nodes, 100,762 edges"),
        ("foodweb-baydry.konect", "128 nodes, 2,106 edges"),
        ("out.opsahl-ucsocial", "1,899 nodes, 13,838 edges"),
        ("chesapeake.mtx", "39 nodes, 170 edges"),
        ("hi-iii.txt", "5,604 nodes, 23,000 edges"),
        ("biosnap.tsv", "7,341 nodes, 15,138 edges"),
    ],
)
def test_published_files(cli, data_dir, name, counts):
    outcome = cli("predict", data_dir / "files" / name, ALLOCATION, "--top-k", 1)
    assert counts in outcome.err
    assert ("bipartite" in outcome.err) == (name == "biosnap.tsv")
    assert outcome.rows
