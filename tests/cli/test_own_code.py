"""A config may name code to import. What a job has stored may not, unasked."""

import sys
from pathlib import Path

import pytest

CODE = """
import torch
import graphsparse as gs

calls = []

class Dot(torch.nn.Module):
    def __init__(self, hidden_channels, start):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.full((hidden_channels,), start))

    def forward(self, h, adj, pairs):
        return (h[pairs[0]] * h[pairs[1]]) @ self.weight

class Table(torch.nn.Module):
    def __init__(self, num_nodes, hidden_channels):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(num_nodes, hidden_channels))

    def forward(self, x, adj):
        return self.weight + gs.spmm(adj, self.weight) / 9

def corrupt(graph, links, k):
    calls.append(k)
    targets = gs.corrupt_targets(graph, links[0], k)
    return torch.stack([links[0].repeat_interleave(k), targets.flatten()])
"""
CONFIG = """
data: {edges: edges.csv, features: features.csv}
encoder: {module: torch_geometric.nn.GraphSAGE, options: {num_layers: 2}}
predictor: {module: "own_parts:Dot", options: {start: 1e-1}}
negatives: {module: own_parts.corrupt, options: {k: 2}}
"""


@pytest.fixture
def job(cli, edges, features, quick, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("own_parts.py").write_text(CODE)
    Path("job.yaml").write_text(CONFIG)
    yield "train", "job.yaml", "--output", "run", *quick
    sys.modules.pop("own_parts", None)


def test_named_parts_are_trained_but_never_imported_unasked(cli, edges, job):
    assert "Training Dot" in cli(*job, "--set", "neighbors=4,4").err
    assert sys.modules.pop("own_parts").calls == [2] * 9
    for command in "predict", "evaluate":
        for model in "run", "run/best.pt":
            assert "--allow-import" in cli(command, edges, "--model", model, fails=True).error
    assert (
        "pass this config by name" in cli("train", "--resume", "--output", "run", fails=True).error
    )
    assert "own_parts" not in sys.modules
    assert len(cli("predict", edges, "--model", "run", "--allow-import").rows) == 770
    assert "Resuming" in cli("train", "run/config.yaml", "--resume", "--output", "run").err


def test_an_encoder_made_for_its_nodes_finds_them_by_name(cli, job, edges, write_edges, novel):
    Path("job.yaml").write_text("data: {edges: edges.csv}\nencoder: {module: own_parts.Table}")
    assert "set encoder.embedding" in cli(*job, "--set", "neighbors=4", fails=True).error
    cli(*job)
    options = "--model", "run", "--allow-import"
    first, second = (
        {(row["source"], row["target"]): float(row["score"]) for row in found.rows}
        for file in (edges, write_edges([*novel.edges][::-1], "turned.csv"))
        if (found := cli("predict", file, *options))
    )
    assert len(shared := first.keys() & second.keys()) > 0.9 * len(first)
    assert [first[pair] for pair in shared] == pytest.approx([second[p] for p in shared], abs=1e-4)
    more = write_edges([*novel.edges, ("Valjean", "Nobody")], "more.csv")
    assert "1 are new, such as 'Nobody'" in cli("predict", more, *options, fails=True).error


def test_a_named_two_hop_predictor_must_suit_the_graph(cli, edges):
    named = "--set", "predictor.module=graphsparse.nn.TwoHopPredictor"
    assert (
        "kind='directed'" in cli("train", "--edges", edges, "--directed", *named, fails=True).error
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("predictor.module=own_parts:Dots", "cannot import own_parts:Dots"),
        ("predictor.module=no_such_parts.Dot", "No module named 'no_such_parts'"),
        ("predictor.module=own_parts:calls", "neither a class nor a function"),
        ("predictor.options.end=1", "predictor.options do not suit own_parts:Dot"),
        ("negatives.options.j=1", "negatives.options do not suit"),
        ("data.features=null", "GraphSAGE takes features, but edges.csv has none"),
    ],
)
def test_a_bad_name_or_option_is_one_line(cli, job, setting, message):
    assert message in cli(*job, "--set", setting, fails=True).error
    assert not Path("run").exists()
