import json
import os
import shutil
import statistics
from pathlib import Path

import pandas as pd
import pytest
import torch

from graphsparse._training import trainer
from graphsparse.runs import _train
from graphsparse.runs._run_folder import RunFolder

pytestmark = pytest.mark.slow
FILES = ["best.pt", "config.yaml", "curves.png", "last.pt", "results.json"]


def results(folder):
    return json.loads(Path(folder, "results.json").read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("kind", ["two_hop", "ncn", "ncnc", "product"])
def test_the_run_folder(cli, edges, quick, kind):
    cli(
        "train",
        "--edges",
        edges,
        "--runs",
        2,
        "--seed",
        5,
        "--set",
        f"predictor.kind={kind}",
        *quick,
    )
    assert sorted(os.listdir("runs/edges")) == FILES
    assert Path("runs/edges/curves.png").read_bytes().startswith(b"\x89PNG")
    found = results("runs/edges")
    runs = found["runs"]
    assert (found["version"], found["predictor"], found["metric"]) == (1, kind, "auc")
    assert [run["seed"] for run in runs] == [5, 6]
    tests = [run["test"] for run in runs]
    assert [found["test_mean"], found["test_std"]] == pytest.approx(
        [statistics.mean(tests), statistics.stdev(tests)]
    )
    for run in runs:
        assert run["best_epoch"] == 1 + run["select_by_epoch"].index(max(run["select_by_epoch"]))
        assert run["valid"] == run["valid_by_epoch"][run["best_epoch"] - 1]
        assert run["test"] == run["test_metrics"]["auc"]
    best = torch.load("runs/edges/best.pt", weights_only=True)
    assert (best["version"], best["valid"]) == (
        2,
        max(runs, key=lambda run: max(run["select_by_epoch"]))["valid"],
    )


@pytest.mark.parametrize("metric", ["ap", "recall@10"])
def test_a_metric_that_is_set_also_selects(cli, edges, quick, metric):
    cli("train", "--edges", edges, "--set", f"metric={metric}", *quick)
    found = results("runs/edges")
    (run,) = found["runs"]
    assert (found["metric"], found["select"]) == (metric, metric)
    assert run["valid"] == max(run["valid_by_epoch"])
    assert found["test_mean"] == run["test_metrics"][metric] > 0


@pytest.mark.parametrize("flags", [[], ["--directed"], ["--bipartite"]])
def test_the_lists_are_those_that_evaluate_judges(cli, write_edges, novel, quick, flags):
    # Ties go by name in evaluate and by first appearance in train, so here the two orders agree.
    ids = [{}, {}] if "--bipartite" in flags else [{}] * 2
    edges = write_edges(
        [[own.setdefault(x, len(own)) for x, own in zip(e, ids, strict=True)] for e in novel.edges]
    )
    cli("train", "--edges", edges, "--output", "run", *quick, *flags)
    shown = cli("evaluate", edges, "--model", "run", "--method", "all")
    assert "new to it" in shown.err
    (run,) = results("run")["runs"]
    assert "l3" in run["baselines"]
    for method, own in {"two_hop": run["test_metrics"], **run["baselines"]}.items():
        row = shown.out.split(f" {method} ")[1].split()[:3]
        assert row == [f"{100 * own[m]:.2f}" for m in ("recall@10", "ndcg@10", "precision@100")]


def test_it_says_when_a_scorer_beats_the_model(cli, edges, quick):
    frozen = "--set", "encoder.lr=0", "--set", "predictor.lr=0"
    said = cli("train", "--edges", edges, *quick, *frozen).err
    (run,) = results("runs/edges")["runs"]
    best = max(run["baselines"], key=lambda name: run["baselines"][name]["recall@10"])
    assert f"{best}, which needs no training, beats the model by recall@10" in said


def test_a_bipartite_model_lists_across_the_sides_from_either(cli, write_edges, quick):
    pairs = [
        (f"u{u}", f"i{i}") for u in range(30) for i in range(20) if (u + i) % 4 == 0 != u * i % 7
    ]
    cli("train", "--edges", write_edges(pairs), "--bipartite", "--output", "run", *quick)
    rows = cli("predict", "edges.csv", "--model", "run", "--top-k", 99).rows
    users, items = map(set, zip(*pairs, strict=True))
    scores = {(row["source"], row["target"]): float(row["score"]) for row in rows}
    assert scores.keys() == {(u, i) for u in users for i in items} - set(pairs)
    back = cli("predict", "edges.csv", "--model", "run", "--node", "i1", "--top-k", 99).rows
    assert [float(row["score"]) for row in back] == pytest.approx(
        sorted((score for (_, item), score in scores.items() if item == "i1"), reverse=True)
    )


def test_a_model_refuses_another_kind_of_graph(cli, edges, quick):
    cli("train", "--edges", edges, "--output", "run", *quick)
    outcome = cli("predict", edges, "--model", "run", "--directed", fails=True)
    assert "is for undirected graphs" in outcome.error


def test_bfloat16_is_used_only_where_the_device_has_it(cli, edges, quick, monkeypatch):
    job = "train", "--edges", edges, *quick, "--output"
    cli(*job, "plain")
    for has in False, True:
        monkeypatch.setattr(trainer, "has_bfloat16", lambda device, has=has: has)
        assert ("has no bfloat16" in cli(*job, has, "--set", "bfloat16=true").err) != has
        losses = [results(run)["runs"][0]["loss_by_epoch"] for run in ("plain", str(has))]
        assert (losses[0] == losses[1]) != has
        assert losses[0] == pytest.approx(losses[1], rel=0.2)


def test_the_baselines_share_the_split_of_evaluate(cli, edges, quick):
    cli("train", "--edges", edges, "--seed", 3, *quick)
    shown = cli("evaluate", edges, "--seed", 3).out.split("uniform")[1]
    for method, score in results("runs/edges")["baselines"].items():
        assert shown.split(f" {method} ")[1].split()[0] == f"{100 * score['test_mean']:.2f}"


def test_the_resolved_config_repeats_the_job(cli, edges, features, quick):
    cli("train", "--edges", edges, "--features", features, "--directed", "--output", "a", *quick)
    cli("train", "a/config.yaml", "--output", "b", "--device", "cpu")
    assert results("a") == results("b")


@pytest.mark.parametrize(
    ("name", "count"),
    [("best.pt", 1), ("last.pt", 1), ("last.pt", 3), ("last.pt", 4), ("last.pt", 5)],
)
def test_resuming_gives_the_uninterrupted_result(
    cli, edges, features, quick, monkeypatch, name, count
):
    """The job dies in the middle of writing that file for that time."""
    job = "train", "--edges", edges, "--features", features, "--runs", 2, *quick
    job += "--set", "predictor.kind=ncnc", "--set", "predictor.completion.max_residual=2"
    cli(*job, "--output", "whole")
    save, names = RunFolder.save, []

    def dying_save(folder, file, checkpoint):
        names.append(file)
        if names.count(name) == count:
            (folder.path / f".{file}.0.tmp").write_bytes(b"half")
            raise KeyboardInterrupt
        save(folder, file, checkpoint)

    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "save", dying_save)
        cli(*job, "--output", "cut", fails=True)
    said = cli("train", "--resume", "--output", "cut", "--device", "cpu").err
    assert ("Resuming" in said) == (count > 1)
    assert sorted(os.listdir("cut")) == FILES
    assert results("cut") == results("whole")
    for file in ("best.pt", "last.pt"):
        models = (
            torch.load(Path(run, file), weights_only=True)["model"] for run in ("cut", "whole")
        )
        torch.testing.assert_close(*models, atol=0, rtol=0)


def test_a_job_of_the_first_format_resumes(cli):
    shutil.copytree(Path(__file__).parent / "run_v1", "old")
    assert "Resuming run 1 after epoch 2" in cli("train", "--resume", "--output", "old").err
    assert len(results("old")["runs"][0]["loss_by_epoch"]) == 3


@pytest.mark.parametrize("stored", ["run_v2", "run_v3"])
def test_a_job_of_a_later_format_resumes(cli, stored):
    shutil.copytree(Path(__file__).parent / stored, "old")
    assert "Resuming run 1 after epoch 2" in cli("train", "--resume", "--output", "old").err
    assert len(results("old")["runs"][0]["select_by_epoch"]) == 3


@pytest.mark.parametrize("stored", ["run_v2", "run_v3"])
def test_a_model_of_a_later_format_scores_as_it_did(cli, stored):
    folder = Path(__file__).parent / stored
    job = "predict", folder / "edges.csv", "--model", folder, "--pairs", folder / "links.csv"
    job += "--features", folder / "features.csv"
    expected = pd.read_csv(folder / "links.csv").score.tolist()
    assert [float(row["score"]) for row in cli(*job).rows] == pytest.approx(expected, rel=1e-4)


def test_the_command_that_began_a_job_of_the_first_format_resumes_it(cli, edges, quick):
    job = "train", "--edges", edges, "--output", "run", *quick
    cli(*job, "--set", "version=1")
    stored = Path("run/config.yaml")
    stored.write_text(stored.read_text().replace("version: 3", "version: 1"))
    before = results("run")
    assert (before["predictor"], before["select"]) == ("ncn", "auc")
    cli(*job, "--resume")
    assert results("run") == before


def test_a_run_folder_is_never_overwritten_unasked(cli, edges, quick):
    job = "train", "--edges", edges, "--output", "run", *quick
    cli(*job)
    Path("run/notes.txt").write_text("mine")
    before = contents("run")
    assert "--overwrite" in cli(*job, fails=True).error
    assert "with seed=0, not 1" in cli(*job, "--resume", "--seed", 1, fails=True).error
    assert "always 1" in cli(*job, "--overwrite", "--set", "metric=hits@99", fails=True).error
    edges.write_text(edges.read_text() + "Javert,Hugo\n")
    assert "data has changed" in cli(*job, "--resume", fails=True).error
    assert contents("run") == before
    os.remove("run/last.pt")
    assert "has no last.pt" in cli(*job, "--resume", fails=True).error
    cli(*job, "--overwrite")
    assert contents("run")["results.json"] != before["results.json"]
    assert contents("run")["notes.txt"] == b"mine"


@pytest.mark.parametrize("flags", [[], ["--resume"], ["--overwrite"]])
def test_a_second_job_is_refused_while_the_first_has_the_folder(
    cli, edges, quick, monkeypatch, flags
):
    job, save, refusals = ("train", "--edges", edges, "--output", "run", *quick), RunFolder.save, []

    def save_beside_a_rival(*arguments):
        monkeypatch.setattr(RunFolder, "save", save)
        save(*arguments)
        before = contents("run")
        refusals.append(cli(*job, *flags, fails=True).error)
        assert contents("run") == before

    monkeypatch.setattr(RunFolder, "save", save_beside_a_rival)
    cli(*job)
    assert ("another job is writing" if flags else "is not empty") in refusals[0]
    assert sorted(os.listdir("run")) == FILES


def test_of_two_jobs_that_found_the_folder_empty_the_slower_is_refused(
    cli, edges, quick, monkeypatch
):
    job, load = ("train", "--edges", edges, "--output", "run", *quick), _train.read_edges

    def load_slowly(*arguments, **options):
        monkeypatch.setattr(_train, "read_edges", load)
        cli(*job, "--seed", 7)
        return load(*arguments, **options)

    monkeypatch.setattr(_train, "read_edges", load_slowly)
    assert "is not empty" in cli(*job, fails=True).error
    assert results("run")["runs"][0]["seed"] == 7


def test_a_full_disk_is_one_line_and_the_job_resumes(cli, edges, quick, full_disk):
    job = "train", "--edges", edges, *quick, "--output"
    cli(*job, "whole")
    with full_disk(Path("whole/best.pt").stat().st_size + 1000):
        outcome = cli(*job, "cut", fails=True)
    assert outcome.error == f"error: {Path('cut/last.pt')}: File too large"
    cli(*job, "cut", "--resume")
    assert results("cut") == results("whole")


def test_moved_data_is_remembered(cli, edges, features, quick):
    cli("train", "--edges", edges, "--features", features, "--output", "run", *quick)
    expected = cli("predict", edges, "--model", "run").out
    moved = "--edges", edges.rename("e.csv"), "--features", features.rename("f.csv")
    cli("train", *moved, "--output", "run", "--resume", *quick)
    cli("train", "--output", "run", "--resume")
    assert cli("predict", "e.csv", "--model", "run").out == expected


def test_a_job_whose_best_model_is_lost_does_not_resume(cli, edges, quick):
    job = "train", "--edges", edges, "--output", "run", "--resume", *quick
    cli(*job)
    Path("run/best.pt").write_bytes(b"half")
    assert "best.pt is not a graphsparse checkpoint" in cli(*job, fails=True).error
    os.remove("run/best.pt")
    assert "its best.pt is gone" in cli(*job, fails=True).error


def test_each_part_of_the_model_learns_at_its_own_rate(cli, edges, quick):
    """Adam's first step moves a weight by the learning rate, whatever its gradient."""

    def after_one_step(encoder, predictor):
        rates = "--set", f"encoder.lr={encoder}", "--set", f"predictor.lr={predictor}"
        one_step = "--epochs", 1, "--set", "batch_size=100"
        cli("train", "--edges", edges, *quick, *one_step, *rates, "--overwrite")
        return torch.load("runs/edges/last.pt", weights_only=True)["model"]

    start, moved = after_one_step(0, 0), after_one_step(0.02, 0.007)
    for part, rate in (("encoders.", 0.02), ("predictor.", 0.007)):
        steps = [(moved[name] - start[name]).abs().max() for name in start if name.startswith(part)]
        assert float(max(steps)) == pytest.approx(rate, rel=1e-3)


def test_a_files_name_stays_text_in_the_picture_and_the_table(cli, write_edges, novel, quick):
    name = "[red]$x^$=SUM(A1).csv"  # not even valid as a formula of matplotlib's
    assert name in cli("train", "--edges", write_edges(novel.edges, name), *quick).out


def test_the_features_file_has_options_of_its_own(cli, edges, features, quick):
    features.write_text(features.read_text(), encoding="utf-16")
    job = "train", "--edges", edges, "--features", features, *quick
    assert "--feature-option" in cli(*job, fails=True).error
    assert "3 features" in cli(*job, "--feature-option", "encoding=utf-16").err


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("epoch=3", "unknown key epoch"),
        ("epochs", "expected KEY=VALUE"),
        ("encoder.degrees=false", "has no features"),
    ],
)
def test_bad_settings(cli, edges, setting, message):
    assert message in cli("train", "--edges", edges, "--set", setting, fails=True).error
    assert not os.path.exists("runs")


def test_planetoid(cli, planetoid_root, quick):
    config = Path(__file__).parents[2] / "configs/cora_ncn.yaml"
    said = cli("train", config, "--root", planetoid_root, *quick, "--set", "batch_size=2000").err
    assert "2,708 nodes, 5,278 edges, 1,433 features" in said
    found = results("runs/cora_ncn")
    assert found["metric"] == "hits@100"
    assert found["baselines"]["common_neighbors"]["test_mean"] == pytest.approx(0.3392, abs=0.03)


def test_equal_times_get_a_warning(cli, novel, quick):
    Path("edges.csv").write_text("u,v,time\n" + "".join(f"{u},{v},7\n" for u, v in novel.edges))
    assert "all times are equal" in cli("train", "--edges", "edges.csv", "--by-time", *quick).err
