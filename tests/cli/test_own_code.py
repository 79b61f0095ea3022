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


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("predictor.module=own_parts:Dots", "cannot import own_parts:Dots"),
        ("predictor.module=no_such_parts.Dot", "No module named 'no_such_parts'"),
        ("predictor.module=own_parts:calls", "neither a class nor a function"),
        ("predictor.options.end=1", "predictor.options do not suit own_parts:Dot"),
        ("negatives.options.j=1", "negatives.options do not suit"),
    ],
)
def test_a_bad_name_or_option_is_one_line(cli, job, setting, message):
    assert message in cli(*job, "--set", setting, fails=True).error
    assert not Path("run").exists()
