"""A saved predictor is changed and asked from the command line."""

import pytest


@pytest.fixture
def model(cli, edges, features):
    cli("predict", edges, "--features", features, "--save", "p.npz", "--top", 1)
    return "p.npz"


def test_update_changes_the_saved_graph(cli, model, write_edges, tmp_path):
    best = cli("predict", "--model", model, "--node", "Myriel").rows[0]["target"]
    added = write_edges([("Myriel", best), ("Hugo", "Javert")], "added.csv")
    (tmp_path / "new.csv").write_text("name,length,vowels,nothing\nDumas,5000,1,0\n")
    done = cli("update", model, "--add", added, "--features", "new.csv", "--remove-node", "Cosette")
    assert "78 nodes" in done.err
    rows = cli("predict", "--model", model).rows
    pairs = {(row["source"], row["target"]) for row in rows}
    assert ("Myriel", best) not in pairs
    assert {"Hugo", "Dumas"} <= {source for source, _ in pairs}
    assert "Cosette" not in str(rows)


def test_a_failed_update_leaves_the_file(cli, model, tmp_path):
    before = (tmp_path / model).read_bytes()
    assert (
        "did you mean 'Cosette'"
        in cli("update", model, "--remove-node", "Cosete", fails=True).error
    )
    assert "pass --add" in cli("update", model, fails=True).error
    assert (tmp_path / model).read_bytes() == before


def test_visitors_unknown_names_and_evidence(cli, model, write_edges):
    ask = "predict", "--model", model
    visit = write_edges([("guest", "Marius"), ("guest", "Enjolras")], "visit.csv")
    assert "Marius" in cli(*ask, "--node", "guest", "--given", visit).rows[0]["why"]
    assert cli(*ask, "--node", "guest", "--popular").rows[0]["target"] == "Valjean"
    rows = cli(*ask, "--pairs", write_edges([("Fantine", "Cosette")], "q.csv"), "--explain").rows
    assert sum(float(row["share"]) for row in rows) == pytest.approx(1)
