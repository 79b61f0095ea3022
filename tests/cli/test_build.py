"""A graph file is built, and then asked, from the command line."""

import pytest

from graphsparse._features import mapped


@pytest.mark.parametrize("is_large", [False, True])
def test_predict_takes_what_build_wrote(cli, edges, write_edges, is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(mapped, "LARGE", 10)
    assert "undirected, 77 x 77, 508 entries" in cli("build", edges, "--output", "g.pt").err
    pairs = write_edges([("Myriel", "Javert")], "pairs.csv")
    for words in (), ("--node", "Myriel"), ("--top", 4), ("--pairs", pairs):
        ours, theirs = (cli("predict", x, "--method", "jaccard", *words) for x in ("g.pt", edges))
        assert ours.rows == theirs.rows != []
    learned = cli("predict", "g.pt", "--node", "Myriel", "--top-k", 3)
    assert "auto uses" in learned.err
    assert [row["source"] for row in learned.rows] == ["Myriel"] * 3


def test_two_sides_and_several_files(cli, write_edges):
    files = write_edges([(1, 1), (1, 2)], "a.csv"), write_edges([(2, 2), (2, 3)], "b.csv")
    cli("build", *files, "--output", "g.pt", "--bipartite", "--memory", "300MB")
    found = cli("predict", "g.pt", "--method", "l3", "--node", 1, "--node", 3).rows
    assert [(row["source"], row["target"]) for row in found] == [("1", "3"), ("3", "1")]


def test_other_commands_read_it_and_errors_name_flags(cli, edges):
    cli("build", edges, "--output", "g.pt")
    assert "jaccard" in cli("evaluate", "g.pt", "--hard", 5).out
    assert "--source" in cli("build", edges, "--output", "g.pt", "--source", "x", fails=True).error
    assert "replace the input" in cli("build", edges, "--output", edges, fails=True).error
