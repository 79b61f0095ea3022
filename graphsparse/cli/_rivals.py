"""What evaluate compares with the scorers, and whether it can have seen the held-out links."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

import graphsparse as gs

from .._predictors.learned_lists import LearnedLister
from .._predictors.list_trial import K
from .._predictors.lists import Lister
from .._training.data import LinkData
from ..runs import Run
from ..runs._config import DataConfig
from ..runs._run_folder import RunFolder
from ._auto import SavedPredictor, fit_auto, fitting
from ._data import split_data
from ._requests import AUTO
from ._terminal import Terminal


@dataclass(frozen=True)
class Trial:
    """Gives each rival's name and lister. All see the training `rows`, whose `graph` this is."""

    data: LinkData
    config: DataConfig
    split: gs.LinkSplit
    rows: Tensor
    graph: gs.Graph
    sources: Tensor
    terminal: Terminal

    def auto(self, seed: int) -> tuple[str, Lister]:
        if self.data.time is not None and not self.config.by_time:
            self.terminal.warn("auto goes without the times, unless --by-time holds out the newest")
        edges = self.data.edge_list(self.rows, timed=bool(self.config.by_time))
        return AUTO, LearnedLister(
            fit_auto(self.data, edges, seed, self.terminal)._fitted, K, self.sources
        )

    def predictor(self, saved: SavedPredictor) -> tuple[str, Lister]:
        """As it is, if it knows none of the held-out links."""
        name, edges = saved.path.name, self.data.edge_list(self.rows, timed=saved.is_timed)
        transfer = saved.transfer(edges, self.terminal)
        if not (known := transfer.num_known(self.split.test.numpy())):
            self.terminal.say(f"{name} knows none of the held-out links, and is used as it is")
            return f"{name} (as saved)", LearnedLister(transfer.moved()._fitted, K, self.sources)
        self.terminal.say(
            f"{name} was fitted on {known:,} of the {self.split.test.size(1):,} held-out links, so "
            "its method is fitted again on the training edges alone"
        )
        with fitting(self.terminal) as progress:
            return f"{name} (refitted)", LearnedLister(
                transfer.refitted(progress)._fitted, K, self.sources
            )

    def model(self, saved: Run) -> tuple[str, Lister]:
        """Too slow to train again, so its row says what it may have seen."""
        name, seen = saved.config.predictor.name, self._seen_by(saved)
        if seen is None:
            name += " (may have seen them)"
            self.terminal.warn(
                f"{saved.folder} does not show that it was trained on this very data and split; if "
                "it was trained on some of the held-out links, its figures are too high"
            )
        elif seen:
            name += " (has seen them)"
            self.terminal.warn(
                f"{saved.folder} was trained or selected on {seen:,} of the "
                f"{self.split.test.size(1):,} held-out links, so its figures are too high; without "
                "--seed, --by-time and --directed, its own test links are held out"
            )
        else:
            self.terminal.say(f"The held-out links are test links of {saved.folder}, new to it")
        return name, saved._lister(self.data, self.graph, K, self.rows, sources=self.sources)

    def _seen_by(self, saved: Run) -> int | None:
        """How many test links its run trained or validated on, if that run had this data."""
        trained = saved.config.data
        had_times = trained.edge_options()["time"] != "none"
        data = replace(self.data, undirected=not trained.directed, across=saved.kind == "bipartite")
        data = data if had_times else replace(data, time=None)
        if RunFolder(saved.folder).fingerprint() != data.fingerprint(trained.split is not None):
            return None
        own = split_data(data, trained, saved.seed)
        seen = gs.from_edge_index(
            torch.cat([own.train, own.valid], dim=1) + data.shift,
            data.num_nodes,
            undirected=data.undirected or self.data.undirected,
        )
        return int(gs.has_edges(seen, self.split.test + self.data.shift).sum())
