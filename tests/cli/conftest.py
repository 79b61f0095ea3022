import csv
import sys
from typing import NamedTuple

import networkx as nx
import pytest

import graphsparse as gs
from graphsparse.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def error(self):
        """The message of a failed command, which must be its last line."""
        assert self.status == 1
        last = self.err.splitlines()[-1]
        assert last.startswith("error: ")
        return last

    @property
    def rows(self):
        return list(csv.DictReader(self.out.splitlines()))


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, in an empty folder. It checks the exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def run(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["graphsparse", *map(str, words)])
        with pytest.raises(SystemExit) as exit:
            main()
        outcome = Outcome(exit.value.code or 0, *capsys.readouterr())
        assert bool(outcome.status) == fails, outcome.err
        return outcome

    return run


@pytest.fixture
def write_edges(tmp_path):
    def write(edges, name="edges.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("source", "target"), *edges])
        return tmp_path / name

    return write


@pytest.fixture
def novel():
    return nx.les_miserables_graph()


@pytest.fixture
def edges(write_edges, novel):
    return write_edges(novel.edges)


@pytest.fixture
def features(tmp_path, novel):
    rows = [f"{name},{1000 * len(name)},{name.count('a')},0\n" for name in sorted(novel)]
    (tmp_path / "features.csv").write_text("name,length,vowels,nothing\n" + "".join(rows))
    return tmp_path / "features.csv"


@pytest.fixture
def splits(monkeypatch):
    made, split = [], gs.io.EdgeList.split
    monkeypatch.setattr(
        gs.io.EdgeList, "split", lambda *a, **k: made.append(split(*a, **k)) or made[-1]
    )
    return made


@pytest.fixture
def quick():
    """Options for a job of a few steps."""
    return "--epochs", 3, "--set", "hidden_channels=8", "--set", "batch_size=50", "--device", "cpu"
