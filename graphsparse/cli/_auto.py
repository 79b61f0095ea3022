"""`LinkPredictor` on the command line: fitted to a file, or loaded from one."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from .._predictors.inputs import Columns
from .._predictors.predictor import LinkPredictor
from .._predictors.transfer import Transfer, with_columns
from .._training.data import LinkData
from ..io import EdgeList
from ._data import relaying
from ._terminal import Terminal, counted


@contextmanager
def fitting(terminal: Terminal) -> Iterator[Callable[[float], None]]:
    """A bar for `progress=`, while warnings become lines."""
    with relaying(terminal), terminal.bar("learning") as advance:
        warnings.filterwarnings("ignore", "every link joins two sides")  # `load_data` has said so
        yield lambda done: advance(int(100 * done), 100)


def fit_auto(data: LinkData, edges: EdgeList, seed: int, terminal: Terminal) -> LinkPredictor:
    """On `edges`, which are some or all of `data`."""
    with fitting(terminal) as progress:
        predictor = LinkPredictor(kind=data.kind, seed=seed)
        predictor.fit(edges, features=data.x, progress=progress)
    for line in comparison(predictor.report_):
        terminal.say(line)
    return predictor


def comparison(report: pd.DataFrame) -> Iterator[str]:
    """One line for new links and, with times, one for repeats."""
    metric, is_repeats = report.columns[0], report.index.str.startswith("repeats by ")
    for links, rows in ("links", report[~is_repeats]), ("repeats", report[is_repeats]):
        rows = rows.rename(lambda name: name.removeprefix("repeats by "))
        figures = rows[metric].dropna().sort_values(ascending=False, kind="stable")
        listed = ", ".join(f"{name} {figure:.1%}" for name, figure in figures.items())
        for used in rows.index[rows["used"]]:
            grounds = f"{metric} on hidden {links}: {listed}" if listed else "none could be hidden"
            yield f"auto uses {used} for {links}; {grounds}"


def save_predictor(
    predictor: LinkPredictor, path: Path, data: LinkData | None, reading: dict[str, Any]
) -> None:
    """With the headings of the columns that were named, so that --model finds them again."""
    if data is not None and data.file is not None:
        found = data.file.columns.items()
        named = {role: own for role, own in found if role in reading and isinstance(own, str)}
        predictor = with_columns(predictor, Columns(**named))
    predictor.save(path.resolve())


class SavedPredictor:
    """What --save or `LinkPredictor.save` wrote."""

    def __init__(self, path: Path) -> None:
        self.path, self.files, self.predictor = path, [path], LinkPredictor.load(path)
        state = self.predictor._fitted
        self.names, self._columns, self._links = state.names, state.columns, state.snapshot.links
        self.is_timed = self._links.time is not None
        self._has_features = state.snapshot.traits is not None

    def __str__(self) -> str:
        return (
            f"{self.path.name}: {self.predictor.method_}, fitted on "
            f"{counted(len(self._links.keys), f'{self.predictor.kind} edge')} among "
            f"{counted(len(self.names.texts), 'node')}"
            + ", with weights" * (self._links.weight is not None)
            + ", with times" * self.is_timed
            + ", with features" * self._has_features
        )

    def kind_flags(self, flags: dict[str, Any]) -> dict[str, Any]:
        """`flags` with the predictor's kind, which they may repeat but not contradict."""
        kind = self.predictor.kind
        own = {"directed": kind == "directed", "bipartite": kind == "bipartite"}
        for flag, value in own.items():
            if flags.get(flag, value) != value and (flag, kind) != ("directed", "bipartite"):
                raise ValueError(
                    f"--{'no-' * value}{flag} contradicts {self.path}, whose graph is {kind}"
                )
        return flags | own

    def reading(self, flags: dict[str, Any], splits_by_time: bool = False) -> dict[str, Any]:
        """How to read an edge file, so that it has what the predictor was fitted with."""
        named = {role: own for role, own in self._columns._asdict().items() if isinstance(own, str)}
        reading = named | self.kind_flags(flags)
        for role in "weight", "time":
            has_column = reading.get(role, "none").lower() != "none"
            if getattr(self._links, role) is not None and not has_column:
                raise ValueError(f"{self.path} was fitted with {role}s; pass --{role} COLUMN")
            is_wanted = getattr(self._links, role) is not None or (
                role == "time" and splits_by_time
            )
            if has_column and not is_wanted:
                raise ValueError(
                    f"--{role} contradicts {self.path}, which was fitted without {role}s"
                )
        return reading

    def transfer(self, edges: EdgeList, terminal: Terminal) -> Transfer:
        transfer = Transfer(self.predictor, edges)
        if self._has_features and (new := transfer.num_new_nodes):
            terminal.warn(f"{self.path.name} has no features for {counted(new, 'new node')}")
        return transfer

    def on(self, data: LinkData, terminal: Terminal) -> LinkPredictor:
        """With `data` in place of its own graph."""
        transfer = self.transfer(data.edge_list(timed=True), terminal)
        if lost := transfer.num_lost_links:
            terminal.warn(
                f"{data.title} is the graph to predict on, and lacks {counted(lost, 'edge')} that "
                f"{self.path.name} was fitted on"
            )
        return transfer.moved()
