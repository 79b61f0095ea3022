import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch

import graphsparse as gs

GRAPH = nx.relabel_nodes(nx.karate_club_graph(), lambda node: 3 * node + 5)


@pytest.fixture
def arrays():
    rng = np.random.default_rng(0)
    links, others = rng.permutation(list(GRAPH.edges)), np.array(list(nx.non_edges(GRAPH)))
    return {
        "train": links[18:].T,
        "valid": links[:8].T,
        "test": links[8:18].T,
        "valid_neg": rng.choice(others, (8, 6)),
        "test_neg": rng.choice(others, (10, 6)),
    }


@pytest.fixture
def job(write_edges, quick):
    return (
        "train",
        "--edges",
        write_edges(GRAPH.edges),
        "--set",
        "metric=mrr",
        *quick,
        "--overwrite",
    )


def result():
    return json.loads(Path("runs/edges/results.json").read_text())


def test_an_archive_hearts_folder_and_a_saved_split_give_one_result(cli, job, arrays):
    np.savez("split.npz", **arrays)
    cli(*job, "--split", "split.npz")
    expected, seen = result(), nx.Graph(arrays["train"].T.tolist())
    seen.add_nodes_from(GRAPH)
    shared = np.vectorize(lambda u, v: len(list(nx.common_neighbors(seen, u, v))))
    right, wrong = shared(*arrays["test"])[:, None], shared(*np.moveaxis(arrays["test_neg"], 2, 0))
    rank = 1 + ((wrong > right).sum(1) + (wrong >= right).sum(1)) / 2
    assert expected["baselines"]["common_neighbors"]["test_mean"] == pytest.approx(
        (1 / rank).mean()
    )

    Path("heart").mkdir()
    for part in "train", "valid", "test":
        np.savetxt(f"heart/{part}_pos.txt", arrays[part].T, "%d", "\t")
    for part in "valid", "test":
        np.save(f"heart/heart_{part}_samples.npy", arrays[f"{part}_neg"])
    cli(*job, "--split", "heart")
    assert result() == expected

    ids = np.vectorize(gs.io.read_edges("edges.csv").names.index)
    parts = {name: torch.from_numpy(ids(own.astype(str))) for name, own in arrays.items()}
    parts |= {name: parts[name].movedim(2, 0) for name in ("valid_neg", "test_neg")}
    gs.LinkSplit(**parts, size=34, undirected=True).save("split.pt")
    cli(*job, "--split", "split.pt")
    assert result() == expected


def test_a_changed_split_does_not_resume(cli, job, arrays):
    np.savez("split.npz", **arrays)
    cli(*job, "--split", "split.npz")
    np.savez("split.npz", **arrays | {"test_neg": arrays["test_neg"][::-1]})
    assert "has changed" in cli("train", "--resume", "--output", "runs/edges", fails=True).error


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"valid": None}, "has no array valid"),
        ({"test": np.array([[5], [6]])}, "test holds 6, which is no known node"),
        ({"test": np.array([[5], [8]])}, "test_neg is for 10 links, but there are 1"),
        ({"test": np.ones((3, 3), int)}, "must have shape"),
        ({"test": np.ones((2, 3))}, "not float64"),
        ({"test": np.array([[{}], [{}]])}, "save names with .astype(str)"),
    ],
)
def test_a_bad_archive_is_named(cli, job, arrays, change, message):
    np.savez("split.npz", **{k: v for k, v in (arrays | change).items() if v is not None})
    assert message in cli(*job, "--split", "split.npz", fails=True).error


def test_a_saved_split_of_another_graph_is_refused(cli, job):
    gs.split_links(torch.randint(50, (2, 99)), 50).save("split.pt")
    assert "splits a graph of size 50" in cli(*job, "--split", "split.pt", fails=True).error


def test_a_saved_split_with_other_numbers_is_refused(cli, job):
    gs.split_links(33 - gs.io.read_edges("edges.csv").edge_index, 34).save("split.pt")
    assert "links are not in edges.csv" in cli(*job, "--split", "split.pt", fails=True).error


def test_a_file_that_is_no_archive_is_named(cli, job):
    Path("split.npz").write_text("train")
    assert "not a zip file" in cli(*job, "--split", "split.npz", fails=True).error


def test_a_leaky_split_is_refused_unless_pairs_repeat(cli, job, arrays):
    np.savez("split.npz", **arrays | {"train": np.hstack([arrays["train"], arrays["valid"]])})
    assert "8 are in both train and valid" in cli(*job, "--split", "split.npz", fails=True).error
    assert "68 training" in cli(*job, "--split", "split.npz", "--set", "data.repeats=true").err


def test_evaluate_holds_out_the_fixed_split_of_the_run(cli, job, arrays):
    np.savez("split.npz", **arrays)
    cli(*job, "--split", "split.npz")
    words = "evaluate", "edges.csv", "--model", "runs/edges", "--hard", 5
    found = cli(*words)
    assert "new to it" in found.err
    recall = float(found.out.split(" two_hop ")[1].split()[0])
    assert recall == pytest.approx(100 * result()["test_metrics"]["recall@10"], abs=0.006)
    assert "has seen them" in cli(*words, "--seed", 1).out
