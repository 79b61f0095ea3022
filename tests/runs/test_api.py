"""Jobs as Python calls."""

import json

import networkx as nx
import pytest
import torch

from graphsparse import runs


@pytest.fixture
def train(tmp_path):
    """Its model draws random numbers when it is made, in training and in scoring."""
    nx.write_edgelist(nx.karate_club_graph(), tmp_path / "edges.txt", data=False)
    settings = {"data.edges": tmp_path / "edges.txt", "hidden_channels": 4, "batch_size": 28}
    settings |= {"predictor.kind": "ncnc", "predictor.completion.max_residual": 2}
    config = runs.load_config(None, settings | {"epochs": 2, "runs": 2, "seed": 4})
    return lambda name, **options: runs.train(config, tmp_path / name, **options)


def test_a_job_reports_to_its_callback_and_touches_nothing_else(train, capsys, tmp_path):
    events, state = [], torch.get_rng_state()
    results = train("run", callback=events.append)
    assert torch.equal(torch.get_rng_state(), state)
    assert capsys.readouterr() == ("", "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["edges.txt", "run"]
    stages = ["start", *["step", "step", "epoch"] * 2, "end"]
    assert [e.stage for e in events[:2]] == ["edges", "features"]
    assert [(e.run, e.stage) for e in events[2:]] == [
        (i, stage) for i in (1, 2) for stage in stages
    ]
    assert [run["seed"] for run in results["runs"]] == [4, 5]
    assert results.items() < json.loads((tmp_path / "run/results.json").read_text()).items()


def test_a_job_and_its_caller_draw_from_separate_streams(train):
    expected, draws = train("a"), []
    torch.manual_seed(9)
    assert train("b", callback=lambda _: draws.append(torch.rand(()))) == expected
    torch.manual_seed(9)
    assert draws == [torch.rand(()) for _ in draws]


def test_a_job_goes_on_from_any_epoch(train):
    def stop(event):
        if event.stage == "epoch":
            raise KeyboardInterrupt

    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            train("cut", resume=True, callback=stop)
    assert train("cut", resume=True, callback=stop) == train("whole")
