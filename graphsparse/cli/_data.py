"""Loads the data that a config names, and says what it holds."""

import shlex
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

import graphsparse as gs

from .._training.data import LinkData
from ..io._errors import ReadError, ReadWarning
from ..runs._config import DataConfig
from ..runs._datasets import load_ogb, load_planetoid
from ._sides import doubt_about_sides
from ._terminal import Terminal, counted

#: The options that are set either way by a pair of flags.
_SWITCHES = ("header", "dayfirst")


def load_data(
    config: DataConfig,
    terminal: Terminal,
    features: Sequence[str] = (),
    *,
    weighted: bool = False,
    across: bool | None = False,
) -> LinkData:
    """Says what it found.

    Args:
        features: the columns that a trained model wants from the features file.
        weighted: the job can use weights, if the config names their column.
        across: the job pairs only sources with targets; if None, where it was read with sides.
    """
    if config.edges is not None:
        data = _from_file(config.edges, config, weighted, terminal)
        data = replace(data, across=data.num_sources is not None if across is None else across)
        if doubt := doubt_about_sides(data):
            terminal.warn(f"{config.name}: {doubt}")
        if config.by_time and data.time is not None and data.time.min() == data.time.max():
            terminal.warn(f"{config.name}: all times are equal, so no link is newer than another")
        if config.features is None:
            return data
        return _with_features(data, config.features, config, features, terminal)
    with redirect_stdout(sys.stderr):  # the loaders print their progress
        data = (load_ogb if config.is_ogb else load_planetoid)(config.name, config.root)
    edges = len(data.adjacency(data.edge_index).values()) // 2
    terminal.say(
        f"{config.name}: {data.num_nodes:,} nodes, {edges:,} {'training ' * config.is_ogb}edges, "
        f"{'no' if data.x is None else format(data.x.size(1), ',')} features"
    )
    return data


def split_data(data: LinkData, config: DataConfig, seed: int) -> gs.LinkSplit:
    if config.by_time and data.time is None:
        raise ValueError(f"{config.name} has no time column to split by; set --time")
    return data.split(seed, valid=config.valid, test=config.test, by_time=bool(config.by_time))


def _from_file(path: Path, config: DataConfig, weighted: bool, terminal: Terminal) -> LinkData:
    with relaying(terminal):
        edges = gs.io.read_edges(path, **config.edge_options())
    source, target = edges.columns["source"], edges.columns["target"]
    terminal.say(
        f"{path.name}: {counted(edges.num_nodes, 'node')}, "
        f"{counted(edges.num_edges, 'directed ' * edges.directed + 'edge')}; dropped "
        f"{counted(edges.num_repeats, 'repeat')} and {counted(edges.num_self_loops, 'self-loop')}"
        + f"; left out {counted(edges.num_omitted, 'row')} by --keep"
        * bool(edges.num_omitted)
    )
    weight = edges.weight if weighted else None
    terminal.say(
        f"Links run between columns {source!r} and {target!r}, "
        + ("without weights" if weight is None else f"with weights in {edges.columns['weight']!r}")
        + (f"; times are in column {edges.columns['time']!r}" if "time" in edges.columns else "")
    )
    if edges.num_edges == 0:
        raise ValueError(f"{path}: every row joins a node to itself, so there are no edges")
    kept = edges.edge_index[0] != edges.edge_index[1]
    if weight is not None and (count := int((weight[kept] <= 0).sum())):
        condition = shlex.quote(f"{edges.columns['weight']}>0")
        raise ValueError(
            f"{path}: weights must be positive, but are 0 or less in {counted(count, 'row')}; "
            f"pass --keep {condition}, or leave out --weight"
        )
    return LinkData(
        edges.edge_index[:, kept],
        edges.num_nodes,
        not edges.directed,
        edges.names,
        time=None if edges.time is None else edges.time[kept],
        num_sources=edges.num_sources,
        title=config.name,
        weight=None if weight is None else weight[kept],
        file=edges,
    )


def _with_features(
    data: LinkData, path: Path, config: DataConfig, wanted: Sequence[str], terminal: Terminal
) -> LinkData:
    with relaying(terminal, "--feature-option"):
        found = gs.io.encode_features(
            path,
            data.file.nodes,
            wanted=wanted,
            extend=False,
            **config.feature_options.model_dump(),
        )  # type: ignore[union-attr]
    x, names = found.filled(), found.names
    shown = ", ".join(map(repr, names[:5])) + ", ..." * (len(names) > 5)
    terminal.say(f"{path.name}: {counted(len(names), 'feature')} ({shown})")
    return replace(data, x=x, feature_names=names)


@contextmanager
def relaying(terminal: Terminal, flag: str | None = None) -> Iterator[None]:
    """Passes on warnings as lines. A reader's options are spelled as flags, or as `flag`'s."""
    spell = _as_flags if flag is None else partial(_as_assignments, flag)

    def show(warning: Warning | str, *_: object, **__: object) -> None:
        terminal.warn(warning.spelled(spell) if isinstance(warning, ReadWarning) else str(warning))

    with warnings.catch_warnings():
        warnings.simplefilter("always", ReadWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        try:
            yield
        except ReadError as error:
            raise ValueError(error.spelled(spell)) from None


def _as_flags(options: Sequence[str]) -> str:
    flags = (name.replace("_", "-") for name in options)
    return " and ".join(f"--{flag}" + f" or --no-{flag}" * (flag in _SWITCHES) for flag in flags)


def _as_assignments(flag: str, options: Sequence[str]) -> str:
    return " and ".join(f"{flag} {name}=VALUE" for name in options)
