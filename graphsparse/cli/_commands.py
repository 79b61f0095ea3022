"""The commands: each turns its options into a config and calls the module that does it."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from .. import __version__
from ._help import PlainCommand, PlainGroup
from ._options import (
    ByTime,
    Device,
    Edges,
    FeatureOptions,
    Features,
    given,
    with_reading_options,
)
from ._terminal import Terminal

app = Typer(
    cls=PlainGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

#: Spelled out, because help must not wait for torch. A test holds it to the scorers' names.
_METHODS = (
    "resource_allocation, adamic_adar, common_neighbors, jaccard, cosine, preferential_attachment, "
    "l3, rp3beta, katz, pagerank or distance"
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"graphsparse {__version__}")
        raise Exit


@app.callback()
def _program(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Predict a graph's missing links, with heuristics or with Neural Common Neighbor models."""


@app.command(cls=PlainCommand)
def demo() -> None:
    """Train on the characters of Les Misérables, and show the likeliest missing links."""
    from ._demo import run_demo

    run_demo(Terminal())


@app.command(cls=PlainCommand)
@with_reading_options
def predict(
    edges: Edges,
    top_k: Annotated[int, Option(min=1, help="The number of links for each node.")] = 10,
    method: Annotated[
        str | None,
        Option(help=f"{_METHODS}. By default the first, or with --bipartite l3."),
    ] = None,
    max_neighbors: Annotated[
        int | None,
        Option(min=1, help="Follow a sample of this many edges out of a larger node."),
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="RUN_DIR", help="Re-rank with the model that train left here.")
    ] = None,
    candidates: Annotated[
        int | None,
        Option(
            min=1, help="The number of links for each node that a model re-ranks; by default 100."
        ),
    ] = None,
    node: Annotated[
        list[str] | None,
        Option(
            "--node",
            "--only",
            metavar="NAME",
            help="Predict for this node only. Repeatable. Under torchrun, write --only.",
        ),
    ] = None,
    output: Annotated[
        Path | None, Option(help="Write to this file: CSV, or by its ending .tsv or .parquet.")
    ] = None,
    features: Features = None,
    feature_option: FeatureOptions = None,
    device: Device = "auto",
    *,
    reading: dict[str, Any],
) -> None:
    """List each node's likeliest new links: a table on a terminal, otherwise CSV."""
    if model is not None and method is not None:
        raise ValueError("pass either --method or --model, not both")
    if model is None and (idle := given({"--features": features, "--candidates": candidates})):
        raise ValueError(f"{min(idle)} applies only to a model; pass --model too")

    from .._predictors.effort import sums_walks
    from .._predictors.lists import CANDIDATES, Recommender
    from .._training.scoring import usual_method
    from ._config import DataConfig
    from ._config_file import parse_assignments, validate
    from ._data import load_data
    from ._launch import join_ranks
    from ._methods import checked_method
    from ._models import SavedModel
    from ._predict import announce_effort, check_output, deliver, find_nodes
    from ._run_folder import FILES

    if method is not None:
        checked_method(method, bool(reading.get("bipartite")))
        if max_neighbors and not sums_walks(method):
            raise ValueError(f"--max-neighbors does not apply to {method}, which sums no walks")
    with join_ranks(device) as ranks:
        terminal = Terminal(quiet=not ranks.is_leader)
        saved = None if model is None else SavedModel(model)
        settings = {} if saved is None else saved.data_settings(edges, features)
        carried = settings.get("feature_options", {})
        settings["feature_options"] = carried | parse_assignments(feature_option or ())
        config = validate(DataConfig, {**settings, **reading, "edges": edges})
        run_files = [] if model is None else [model / name for name in FILES]
        ranks.from_leader(lambda: check_output(output, edges, config.features, *run_files))
        data = load_data(
            config,
            terminal,
            () if saved is None else saved.features,
            weighted="weight" in reading,
            across=bool(config.bipartite),
        )
        graph = data.graph(ranks.device)
        method = method or usual_method(graph)
        recommender = Recommender(
            graph,
            top_k,
            method=method,
            reranker=None if saved is None else saved.reranker(data, ranks.device),
            candidates=candidates or CANDIDATES,
            sources=find_nodes(data, node) if node else None,
            max_neighbors=max_neighbors,
        )
        announce_effort(recommender, terminal)
        ranked_by = method if saved is None else saved.config.predictor.kind
        deliver(recommender, data.names, ranked_by, output, ranks, terminal)


@app.command(cls=PlainCommand)
@with_reading_options
def evaluate(
    edges: Edges,
    method: Annotated[
        list[str] | None,
        Option(
            help=f"{_METHODS}; or all. Repeatable. By default the first six, "
            "or with --bipartite the next three."
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**62, help="Chooses the held-out edges.")] = 0,
    hard: Annotated[int, Option(min=1, help="The number of hard negatives for each link.")] = 100,
    by_time: ByTime = False,
    device: Device = "auto",
    *,
    reading: dict[str, Any],
) -> None:
    """Compare the heuristics on held-out edges, with uniform and with hard negatives."""
    from ._config import DataConfig
    from ._config_file import validate
    from ._evaluate import compare_heuristics
    from ._launch import choose_device

    config = validate(DataConfig, {**reading, "edges": edges, "by_time": by_time})
    compare_heuristics(config, method or (), seed, hard, choose_device(device), Terminal())


@app.command(cls=PlainCommand)
@with_reading_options
def train(
    config: Annotated[Path | None, Argument(help="A YAML config. Options override it.")] = None,
    edges: Annotated[Path | None, Option(help="Train on this edge list.")] = None,
    features: Features = None,
    feature_option: FeatureOptions = None,
    root: Annotated[Path | None, Option(help="The folder for Planetoid or OGB data.")] = None,
    output: Annotated[Path | None, Option(help="The run folder; by default runs/NAME.")] = None,
    runs: Annotated[int | None, Option(help="The number of runs, each with the next seed.")] = None,
    seed: Annotated[int | None, Option(help="The first run's seed.")] = None,
    epochs: Annotated[int | None, Option(help="The number of epochs in a run.")] = None,
    by_time: ByTime = False,
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="Any key, as in predictor.kind=ncnc. Repeatable."
        ),
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Continue after the last finished epoch.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run folder's job.")] = False,
    device: Device = "auto",
    *,
    reading: dict[str, Any],
) -> None:
    """Train a model, select it on validation edges, and compare it with the heuristics."""
    from ._config_file import load_config, parse_assignments

    if config is None and edges is None and resume:
        if output is None:
            raise ValueError("pass the run folder to resume as --output DIR")
        config = output / "config.yaml"
    if (named_after := config or edges) is None:
        raise ValueError("pass a config file, or --edges FILE")
    data: dict[str, Any] = {"edges": edges, "features": features, "root": root}
    data["by_time"] = by_time or None
    data |= {f"feature_options.{k}": v for k, v in parse_assignments(feature_option or ()).items()}
    overrides = {f"data.{key}": value for key, value in given(data | reading).items()}
    if edges is not None:
        overrides["data.dataset"] = None
    overrides |= given({"runs": runs, "seed": seed, "epochs": epochs})
    settings = load_config(config, overrides | parse_assignments(assignments or ()))
    output = output or Path("runs", named_after.stem)

    from . import _train
    from ._launch import join_ranks

    with join_ranks(device) as ranks:
        terminal = Terminal(quiet=not ranks.is_leader)
        _train.train(settings, output, ranks, terminal, resume=resume, overwrite=overwrite)
        terminal.say(f"Wrote {output}")
