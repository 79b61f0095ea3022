import inspect
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import networkx as nx
import pytest
import torch
import typer

import graphsparse as gs
from graphsparse.cli._commands import app
from graphsparse.distributed import choose_device
from graphsparse.runs._config import EdgeOptions, FeatureFileOptions


@pytest.mark.parametrize(
    ("words", "expected"),
    [(["--version"], f"graphsparse {gs.__version__}"), (["train", "--help"], "Train a model")],
)
def test_help_and_version_import_nothing_heavy(words, expected):
    command = [sys.executable, "-X", "importtime", "-m", "graphsparse", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert expected in done.stdout
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "pandas", "numba", "matplotlib"}


def test_demo_answers_a_question_with_relations(cli):
    assert "Cronus" in cli("demo", "--relations").out.split("whose grandchild is Athena?")[1]


@pytest.mark.slow
def test_the_demo_compiles_nothing(tmp_path):
    program = (
        "import sys; from graphsparse.cli import main\ntry: main()\nfinally: print(*sys.modules)"
    )
    env = {name: x for name, x in os.environ.items() if name != "GRAPHSPARSE_BACKEND"}
    out = subprocess.check_output([sys.executable, "-c", program, "demo"], env=env, text=True)
    assert " shares " in out
    assert "numba" not in out.split()


def test_demo_prints_a_score_and_missing_links_by_name(cli, novel, tmp_path):
    scores, links = cli("demo").out.split("The likeliest missing links")
    assert float(scores.split("ranker")[1].split()[0]) > 60
    assert scores.count("used") == 1
    rows = [line.replace(",", "").split() for line in links.splitlines() if "%" in line]
    assert len(rows) == 10
    for source, target, _, _, shared, *_ in rows:
        assert not novel.has_edge(source, target)
        assert shared in set(novel[source]) & set(novel[target])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["predict", "evaluate", "train"])
def test_every_option_of_the_readers_has_a_flag_and_a_key(cli, command):
    for reader, keys in (
        (gs.io.read_features, FeatureFileOptions),
        (gs.io.read_edges, EdgeOptions),
    ):
        parameters = inspect.signature(reader).parameters.values()
        options = {p.name: p.default for p in parameters if p.kind == p.KEYWORD_ONLY}
        # `like` takes a Python object, and `relation` is no key, since `train` refuses it.
        options = {key: x for key, x in options.items() if key not in ("like", "relation")}
        assert keys().model_dump() == options
    shown = cli(command, "--help").out
    assert all(f"--{name}" in shown for name in (*options, "relation"))


@pytest.mark.parametrize("command", [["predict"], ["evaluate"], ["train", "--edges"]])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"source,target\na,b\nc\n", "line 3"),
        (b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03K", "gzip"),
        (b"source,target\na,a\n", "no edges"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_is_one_line_and_leaves_nothing(cli, tmp_path, command, content, cause):
    if content is not None:
        (tmp_path / "[red]bad.csv").write_bytes(content)
    outcome = cli(*command, "[red]bad.csv", fails=True)
    assert "[red]bad.csv" in outcome.error
    assert cause in outcome.error
    assert not outcome.out
    assert not (tmp_path / "runs").exists()


def test_auto_takes_this_ranks_gpu_if_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto", 1) == torch.device("cpu")
    with pytest.raises(ValueError, match="torch finds 0 GPUs"):
        choose_device("cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    chosen = [str(choose_device(name, 1)) for name in ("auto", "cuda", "cuda:0", "cpu")]
    assert chosen == ["cuda:1", "cuda:1", "cuda:0", "cpu"]
    with pytest.raises(ValueError, match="must be auto, cpu, cuda or cuda:N, got 'gpu'"):
        choose_device("gpu")


@pytest.mark.parametrize("command", [[], ["demo"], ["predict"], ["evaluate"], ["train"]])
def test_help_shows_no_type_beside_a_flag_without_a_value(cli, command):
    shown = cli(*command, "--help").out
    assert "--help" in shown
    assert "bool" not in shown.lower()


def test_every_option_has_a_spelling_that_torchrun_passes_on():
    from torch.distributed.run import get_args_parser

    def is_passed_on(flag):
        try:
            args = get_args_parser().parse_args(["-m", "graphsparse", "predict", flag, "x"])
        except SystemExit:
            return False
        return args.training_script_args == ["predict", flag, "x"]

    for command in typer.main.get_command(app).commands.values():
        assert [p.opts for p in command.params if not any(map(is_passed_on, p.opts))] == []


def test_the_readers_messages_name_flags(cli, novel, features, quick):
    rows = [f"{u},{v},{row % 2}\n" for row, (u, v) in enumerate(novel.edges)]
    Path("g.csv").write_text("source,target,label\n" + "".join(rows))
    assert "127 known non-links" in cli("predict", "g.csv").err
    said = cli("predict", "g.csv", "--keep", "label=1", "--method", "jaccard").err
    assert "127 edges" in said
    assert "left out 127 rows by --keep" in said
    assert "warning" not in said
    job = "train", "--edges", "g.csv", "--features", features, "--feature-option", "node=who"
    assert "--feature-option node=VALUE must be one of" in cli(*job, *quick, fails=True).error


def test_a_format_and_a_part_are_chosen_by_flags(cli, edges, novel):
    with zipfile.ZipFile("both.zip", "w") as archive:
        archive.writestr("lists.txt", "\n".join(nx.generate_adjlist(novel)))
        archive.writestr("other.txt", "a b")
    assert "set --part to one of them" in cli("predict", "both.zip", fails=True).error
    found = cli("predict", "both.zip", "--part", "lists.txt", "--format", "ADJLIST")
    assert found.out == cli("predict", edges).out


@pytest.mark.slow
def test_compile_runs_the_usual_jobs_and_leaves_no_file_here(cli, tmp_path):
    assert cli("compile").err.strip() == "The usual kernels are compiled and cached."
    assert not list(tmp_path.iterdir())
