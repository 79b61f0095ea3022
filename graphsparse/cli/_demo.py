"""The whole path, from an edge file to predicted links, on a graph that ships with NetworkX."""

import tempfile
from pathlib import Path

import networkx

from .._predictors.lists import Recommender
from .._training.ranks import ALONE
from ._config import Config, DataConfig
from ._data import load_data
from ._models import SavedModel
from ._predict import show_links
from ._terminal import Terminal
from ._train import train


def run_demo(terminal: Terminal) -> None:
    terminal.say("Which characters of Les Misérables appear together? The first run compiles.")
    with tempfile.TemporaryDirectory() as folder:
        file, run = Path(folder, "les_miserables.csv"), Path(folder, "run")
        rows = [("source", "target"), *networkx.les_miserables_graph().edges]
        file.write_text("".join(f"{u},{v}\n" for u, v in rows), encoding="utf-8")
        config = Config(data=DataConfig(edges=file), epochs=10)
        train(config, run, ALONE, terminal)
        data, saved = load_data(config.data, Terminal(quiet=True)), SavedModel(run)
    reranker = saved.reranker(data, ALONE.device)
    recommender = Recommender(data.graph(ALONE.device), 10, reranker=reranker)
    distinct = {frozenset(link[:2]): link for link in recommender.links()}
    best = sorted(distinct.values(), key=lambda link: -link.score)[:10]
    show_links("The likeliest missing links", best, data.names, terminal)
    terminal.say("On your own graph: graphsparse predict FILE, or graphsparse train --edges FILE")
