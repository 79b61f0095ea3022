"""The whole path, from an edge file to predicted links, on a graph that ships with NetworkX."""

import tempfile
from pathlib import Path

import networkx
import torch

from .._predictors.lists import Recommender
from .._predictors.reranking import SavedModel
from .._training.job import train
from .._training.ranks import Ranks
from ._config import Config, DataConfig
from ._data import load_graph
from ._terminal import Terminal


def run_demo(terminal: Terminal) -> None:
    terminal.say("Which characters of Les Misérables appear together? The first run compiles.")
    cpu = torch.device("cpu")
    with tempfile.TemporaryDirectory() as folder:
        file, run = Path(folder, "les_miserables.csv"), Path(folder, "run")
        rows = [("source", "target"), *networkx.les_miserables_graph().edges]
        file.write_text("".join(f"{u},{v}\n" for u, v in rows), encoding="utf-8")
        config = Config(data=DataConfig(edges=file), epochs=10)
        train(config, run, Ranks(cpu), terminal)
        graph = load_graph(config.data, Terminal(quiet=True))
        recommender = Recommender(graph, cpu, 10, model=SavedModel(run))
    distinct = {frozenset(link[:2]): link for link in recommender.links()}
    best = sorted(distinct.values(), key=lambda link: -link.score)[:10]
    recommender.show("The likeliest missing links", best, terminal)
    terminal.say("On your own graph: graphsparse predict FILE, or graphsparse train --edges FILE")
