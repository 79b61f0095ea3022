"""Two ranks with gloo on loopback. Run as a script, this file is a rank that records its steps."""

import json
import os
import signal
import sys
from pathlib import Path

import networkx as nx
import pytest
import torch

from tests.processes import torchrun

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface"),
]


def record_steps(kill_at, *words):
    from graphsparse._training.model import LinkModel
    from graphsparse.cli import main

    rank, forward, steps = os.environ["RANK"], LinkModel.forward, []

    def recording(model, x, adj, pairs):
        if rank == "1" and len(steps) == int(kill_at):
            os.kill(os.getpid(), signal.SIGKILL)
        steps.append(
            {
                "weights": torch.nn.utils.parameters_to_vector(model.parameters()).detach(),
                "graph": adj.to_dense().nonzero(),
                "pairs": pairs,
                "random": torch.get_rng_state(),
            }
        )
        return forward(model, x, adj, pairs)

    LinkModel.forward, sys.argv[1:] = recording, words
    try:
        main()
    finally:
        torch.save(steps, f"steps{rank}.pt")


def test_training_survives_a_killed_rank_and_keeps_the_ranks_together(cli, write_edges):
    file = write_edges(nx.powerlaw_cluster_graph(400, 4, 0.8, seed=0).edges)
    job = "train", "--edges", file, "--epochs", 6, "--set", "batch_size=101", "--device", "cpu"
    job += "--set", "negatives.hard=0"
    assert torchrun(__file__, 25, *job, "--output", "two").returncode != 0  # 10 steps an epoch
    assert not Path("two/results.json").exists()
    resumed = torchrun(__file__, -1, *job, "--output", "two", "--resume")
    assert resumed.returncode == 0, resumed.stderr.decode()
    assert resumed.stderr.count(b"Resuming run 1 after epoch 2") == 1
    assert resumed.stdout.count(b"Held-out") == 1

    first, second = (torch.load(f"steps{rank}.pt") for rank in range(2))
    assert len(first) == 40
    assert not torch.equal(first[0]["weights"], first[-1]["weights"])
    for a, b in zip(first, second, strict=True):
        assert torch.equal(a["weights"], b["weights"])
        assert torch.equal(a["graph"], b["graph"])
        assert not torch.equal(a["random"], b["random"])
        shares = [step["pairs"].chunk(2, dim=1) for step in (a, b)]
        links, negatives = (
            set(map(tuple, torch.cat(both, dim=1).t().tolist()))
            for both in zip(*shares, strict=True)
        )
        assert len(links) == 101
        assert len(negatives) > 95
        assert not links & set(map(tuple, a["graph"].tolist()))

    cli(*job, "--output", "one")
    one, two = (json.loads(Path(run, "results.json").read_text()) for run in ("one", "two"))
    assert two["test_mean"] == pytest.approx(one["test_mean"], abs=0.02)
    assert two["test_mean"] > 0.8
    losses = (run["runs"][0]["loss_by_epoch"] for run in (one, two))
    assert next(losses) == pytest.approx(next(losses), rel=0.15)


OWN_LOOP = """
import os, networkx, torch, graphsparse as gs
torch.distributed.init_process_group("gloo")
torch.manual_seed(0)
edges = torch.tensor(list(networkx.powerlaw_cluster_graph(400, 4, 0.8, 0).edges)).t()
split = gs.split_links(edges, 400)
x, rank = torch.rand(400, 20), int(os.environ["RANK"])
torch.manual_seed(rank)

class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.spectral, self.norm = gs.nn.SpectralEncoder(20, 2).fit(x), torch.nn.BatchNorm1d(2)
        self.degrees, self.up = gs.nn.DegreeEncoder(16), torch.nn.Linear(2, 16)

    def forward(self, x, adj_t):
        return self.degrees(x, adj_t) + self.up(self.norm(self.spectral(x, adj_t)))

encoder, predictor, refusals = Encoder(), gs.nn.TwoHopPredictor(16), []
for own in (gs.split_links(edges, 400), x), (split, torch.rand(400, 20)):
    try:
        gs.Trainer(encoder, predictor, *own)
    except ValueError as error:
        refusals.append(str(error))
trainer = gs.Trainer(encoder, predictor, split, x, neighbors=[4, 2], batch_size=101, seed=rank)
result = trainer.fit(5) | {"refusals": refusals}
state = encoder.state_dict(), predictor.state_dict(), *trainer.predict(3)
torch.save([result, *state], f"own{rank}.pt")
torch.distributed.barrier()
os._exit(0)
"""


def test_ranks_with_different_seeds_train_one_model_in_mini_batches(cli):
    Path("loop.py").write_text(OWN_LOOP)
    done = torchrun("loop.py")
    assert done.returncode == 0, done.stderr.decode()
    first, second = (torch.load(f"own{rank}.pt") for rank in range(2))
    assert first[0] == second[0]
    torch.testing.assert_close(first[1:], second[1:], atol=0, rtol=0)
    assert first[0]["test_metrics"]["auc"] > 0.75
    assert ["different splits or x" in message for message in first[0]["refusals"]] == [True] * 2


def test_prediction_writes_the_bytes_of_one_process(cli, write_edges, quick):
    """Three blocks of sources, so that one rank sits out the last round; sampled sets."""
    file = write_edges(nx.powerlaw_cluster_graph(1100, 2, 0.5, seed=0).edges)
    sampled = "--set", "predictor.kind=ncnc", "--set", "predictor.completion.max_residual=2"
    cli("train", "--edges", file, *quick, *sampled, "--set", "batch_size=500", "--output", "run")
    job = "predict", file, "--model", "run", "--candidates", 12, "--device", "cpu"
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        cli(*job, "--output", "one.csv")
    finally:
        torch.set_num_threads(threads)
    done = torchrun("-m", "graphsparse", *job, "--output", "two.csv")
    assert done.returncode == 0, done.stderr.decode()
    assert (done.stdout, done.stderr.count(b"1,100 nodes")) == (b"", 1)
    assert Path("two.csv").read_bytes() == Path("one.csv").read_bytes()
    assert Path("one.csv").read_bytes().count(b"\n") > 10_000


def test_ranks_fit_one_predictor_and_share_the_search_for_the_best(cli, write_edges):
    """Three blocks of sources, and lists that must grow."""
    file = write_edges(nx.powerlaw_cluster_graph(1100, 2, 0.5, seed=0).edges)
    job = "predict", file, "--method", "auto", "--top", 2000, "--device", "cpu"
    one = cli(*job)
    done = torchrun("-m", "graphsparse", *job, "--save", "p")
    assert done.returncode == 0, done.stderr.decode()
    assert done.stdout == one.out.encode()
    assert (len(one.rows), done.stderr.count(b"auto uses")) == (2000, 1)
    assert cli("predict", "--model", "p", "--top", 2000).out == one.out


if __name__ == "__main__":
    record_steps(*sys.argv[1:])
