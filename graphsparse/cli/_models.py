"""What predict and evaluate score with: a saved predictor, a run's model, or a new fit."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from .. import Graph, LinkPredictor, runs
from ..io import EdgeList, encode_features, read_edges
from ._data import describe, describe_features, relaying
from ._options import reader_options
from ._requests import Request
from ._terminal import Terminal, counted

Saved = LinkPredictor | runs.Run | None


def load_saved(request: Request, terminal: Terminal) -> Saved:
    if (path := request.model) is None:
        return None
    if not path.exists():
        raise ValueError(f"--model {path}: there is no such predictor or run folder")
    if path.is_dir():
        return runs.Run.load(path, request.allow_import)
    try:
        saved = LinkPredictor.load(path)
    except ValueError:
        if path.suffix != ".pt":
            raise
        return runs.Run.load(path, request.allow_import)
    own = saved.edges_
    parts = {"weights": own.links.weight, "times": own.links.time, "features": own.features}
    parts["relations"] = own.links.relation
    count = len(own) if own.relations else own.num_edges
    terminal.say(
        f"{path.name}: {saved.method_}, fitted on {counted(count, f'{own.kind} edge')} "
        f"among {counted(own.num_nodes, 'node')}"
        + "".join(f", with {name}" for name, values in parts.items() if values is not None)
    )
    flags = request.reading
    for flag in "directed", "bipartite":
        is_idle = (flag, own.kind) == ("directed", "bipartite")
        if flags.get(flag, own.kind == flag) != (own.kind == flag) and not is_idle:
            name = flag if flags[flag] else f"no-{flag}"
            raise ValueError(f"--{name} contradicts {path}, whose graph is {own.kind}")
    return saved


def has_relations(saved: Saved) -> bool:
    return isinstance(saved, LinkPredictor) and bool(saved.edges_.relations)


def input_files(request: Request, saved: Saved) -> list[Path | None]:
    files = [request.edges, request.features, request.model]
    return (
        [*files, *saved.files, saved.config.data.features] if isinstance(saved, runs.Run) else files
    )


def read_graph(request: Request, saved: Saved, terminal: Terminal, *, timed: bool) -> EdgeList:
    """Flags override what carries over from `saved`. Weights count only if they are named.

    Args:
        timed: the job can use times, even if `saved` was fitted without.
    """
    assert request.edges is not None
    options: dict[str, Any] = {"weight": False} if timed else {"weight": False, "time": False}
    if isinstance(saved, runs.Run):
        options = saved.edge_options(request.edges) | options
    elif saved is not None:
        own = saved.edges_
        options |= {role: None for role in own.columns if role in ("weight", "time")}
        options |= {"directed": own.directed, "bipartite": own.kind == "bipartite"}
        for role in ("weight",) if timed else ("weight", "time"):
            if request.reading.get(role, "none").lower() != "none" and role not in own.columns:
                raise ValueError(
                    f"--{role} contradicts {request.model}, which was fitted without {role}s"
                )
        options["like"] = own.columns
    is_typed = request.reading.get("relation", "none").lower() != "none"
    if saved is None and is_typed:
        options["directed"] = True
    elif is_typed and not has_relations(saved):
        raise ValueError(f"--relation contradicts {request.model}, which was fitted without")
    edges = read_edges(request.edges, **options | request.reading)
    edges = edges if is_typed or has_relations(saved) else edges.without("relation")
    describe(edges, request.edges.name, terminal)
    return edges


def read_features(request: Request, edges: EdgeList, terminal: Terminal) -> Any:
    """Of the nodes that `edges` has, or None."""
    if request.features is None:
        return None
    options = reader_options(request.feature_option, "--feature-option", "node")
    with relaying(terminal, "--feature-option"):
        found = encode_features(request.features, edges.nodes, extend=False, sparse=True, **options)
    describe_features(found.names, request.features, terminal)
    return found


def with_run(
    run: runs.Run, request: Request, edges: EdgeList, terminal: Terminal, **options: Any
) -> LinkPredictor:
    reading = reader_options(request.feature_option, "--feature-option", "node")
    with relaying(terminal, "--feature-option"):
        return run.predictor(edges, request.features, feature_options=reading, **options)


def fit_auto(
    edges: EdgeList | Graph,
    features: Any,
    terminal: Terminal,
    seed: int,
    max_neighbors: int | None = None,
    **options: Any,
) -> LinkPredictor:
    predictor = LinkPredictor(seed=seed, max_neighbors=max_neighbors)
    with terminal.bar("learning") as progress:
        predictor.fit(edges, features=features, progress=progress, **options)
    for line in () if hasattr(predictor, "rules_") else _grounds(predictor.report_):
        terminal.say(line)
    return predictor


def _grounds(report: pd.DataFrame) -> Iterator[str]:
    """One line for new links and, with times, one for repeats."""
    report = report.drop("new nodes by ranker", errors="ignore")  # which is no rival of the others
    metric, is_repeats = report.columns[0], report.index.str.startswith("repeats by ")
    for links, rows in ("links", report[~is_repeats]), ("repeats", report[is_repeats]):
        rows = rows.rename(lambda name: name.removeprefix("repeats by "))
        figures = rows[metric].dropna().sort_values(ascending=False, kind="stable")
        listed = ", ".join(f"{name} {figure:.1%}" for name, figure in figures.items())
        for used in rows.index[rows["used"]]:
            grounds = f"{metric} on hidden {links}: {listed}" if listed else "none could be hidden"
            if listed and figures[used] < figures.iloc[0]:
                grounds += (
                    f"; for repeats, {report.columns[1]} decides"
                    if links == "repeats"
                    else f"; the lead of {figures.index[0]} is within two standard errors, so it "
                    "may be luck, and the ranker is kept"
                )
            yield f"auto uses {used} for {links}; {grounds}"
