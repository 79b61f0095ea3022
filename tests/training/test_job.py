import networkx as nx
import pytest
import torch

import graphsparse as gs
from graphsparse._training.job import EpochFinished, Job, RunFinished, RunStarted, StepFinished
from graphsparse._training.learner import Learner, Regimen
from graphsparse._training.model import LinkModel
from graphsparse._training.negatives import Negatives
from graphsparse._training.task import Task


def make_learner(seed):
    """Its model draws random numbers when it is made, in training and in scoring."""
    edges = torch.tensor(list(nx.karate_club_graph().edges)).t()
    split = gs.split_links(edges, 34, generator=torch.Generator().manual_seed(seed))
    predictor = gs.nn.NCNCPredictor(4, dropout=0.2, offset=0, max_residual=2)
    model = LinkModel({"degrees": gs.nn.DegreeEncoder(4)}, predictor)
    task, optimizer = (
        Task(split, None, torch.device("cpu")),
        torch.optim.Adam(model.parameters(), 0.01),
    )
    regimen = Regimen(batch_size=28, decay_over=2)
    return Learner(model, optimizer, task, Negatives(task, 1, 2, seed), regimen, seed)


def new_job():
    return Job(make_learner, epochs=2, select="recall@10", runs=2, seed=4)


def test_a_job_reports_to_its_callback_and_touches_nothing_else(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events, state = [], torch.get_rng_state()
    records = new_job().run(events.append)
    assert torch.equal(torch.get_rng_state(), state)
    assert (*capsys.readouterr(), list(tmp_path.iterdir())) == ("", "", [])
    run = [RunStarted, *[StepFinished, StepFinished, EpochFinished] * 2, RunFinished]
    assert [(e.run, type(e)) for e in events] == [(i, kind) for i in (1, 2) for kind in run]
    assert [record.seed for record in records] == [4, 5]


def test_a_job_and_its_caller_draw_from_separate_streams():
    expected, draws = new_job().run(), []
    torch.manual_seed(9)
    assert new_job().run(lambda _: draws.append(torch.rand(()))) == expected
    torch.manual_seed(9)
    assert draws == [torch.rand(()) for _ in draws]


def test_a_job_goes_on_from_the_state_of_any_epoch():
    whole, states = new_job(), []
    whole.run(lambda event: isinstance(event, EpochFinished) and states.append(whole.state_dict()))
    for state in states:
        job = new_job()
        job.load_state_dict(state)
        assert job.run() == whole.records


def test_the_rates_fall_over_the_second_half():
    job, rates = new_job(), []
    job.run(
        lambda e: (
            type(e) is StepFinished and rates.append(job.learner.optimizer.param_groups[0]["lr"])
        )
    )
    assert rates == pytest.approx([0.01, 0.01, 0.01, 0.005] * 2)
