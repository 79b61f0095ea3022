"""The commands: each turns its options into a config and calls the module that does it."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from .. import __version__
from ._help import PlainCommand, PlainGroup
from ._options import (
    AllowImport,
    ByTime,
    Device,
    Edges,
    FeatureOptions,
    Features,
    Model,
    OptionalEdges,
    given,
    parse_assignments,
    with_reading_options,
)
from ._requests import SCORERS, EvaluateRequest, PredictRequest
from ._terminal import Terminal

app = Typer(
    cls=PlainGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

_METHODS = ", ".join(SCORERS)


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
    """Predict a graph's missing links, by heuristics, a learned ranker or a neural model."""


@app.command(cls=PlainCommand)
def demo(
    relations: Annotated[
        bool, Option("--relations", help="Ask a graph with relations one question instead.")
    ] = False,
) -> None:
    """Learn from the characters of Les Misérables, and show the likeliest missing links."""
    from ._demo import ask_a_family, run_demo

    (ask_a_family if relations else run_demo)(Terminal())


@app.command("compile", cls=PlainCommand)
def compile_kernels() -> None:
    """Compile the usual kernels now, as when building an image, so that first calls are quick."""
    from ._compile import run_compile

    run_compile(Terminal())


@app.command(cls=PlainCommand)
@with_reading_options
def build(
    edges: Annotated[list[Path], Argument(help="Files or folders of CSV or Parquet, of any size.")],
    output: Annotated[Path, Option(help="The file to write, such as graph.pt.")],
    memory: Annotated[str, Option(help="How much to use, such as 500MB.")] = "2GB",
    *,
    reading: dict[str, Any],
) -> None:
    """Turn tables of edges into a graph file, which predict reads without loading it."""
    from ._build import run_build

    run_build(edges, output, memory, reading)


@app.command(cls=PlainCommand)
@with_reading_options
def predict(
    edges: OptionalEdges = None,
    method: Annotated[
        str | None,
        Option(help=f"By default auto, which learns from the graph; or one of {_METHODS}."),
    ] = None,
    model: Model = None,
    allow_import: AllowImport = False,
    top_k: Annotated[
        int | None, Option(min=1, help="The number of links for each node; by default 10.")
    ] = None,
    top: Annotated[
        int | None, Option(min=1, help="List this many best links of the whole graph instead.")
    ] = None,
    pairs: Annotated[
        Path | None, Option(help="Score the pairs in this edge file instead, in its order.")
    ] = None,
    pairs_option: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="How to read --pairs, as in source=user. Repeatable."),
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
    ask: Annotated[
        list[str] | None,
        Option(metavar="RELATION", help="With --relation, list this relation only. Repeatable."),
    ] = None,
    reverse: Annotated[
        bool, Option("--reverse", help="List each target's sources, such as an item's users.")
    ] = False,
    among: Annotated[
        Path | None, Option(help="List only the names in this file, which has one in each line.")
    ] = None,
    exclude: Annotated[Path | None, Option(help="Never list the links in this edge file.")] = None,
    given: Annotated[
        Path | None,
        Option(help="Count the links in this edge file too, without learning or saving."),
    ] = None,
    popular: Annotated[
        bool, Option("--popular", help="Give an unknown --node the most popular targets.")
    ] = False,
    explain: Annotated[
        bool, Option("--explain", help="With --pairs, write each pair's evidence and its shares.")
    ] = False,
    repeats: Annotated[
        bool, Option("--repeats", help="With times, list earlier partners too.")
    ] = False,
    output: Annotated[
        Path | None, Option(help="Write to this file: CSV, or by its ending .tsv or .parquet.")
    ] = None,
    save: Annotated[
        Path | None, Option(help="Write the predictor to this file, for --model.")
    ] = None,
    seed: Annotated[
        int | None,
        Option(min=0, max=2**62, help="Chooses the edges that auto hides; by default 0."),
    ] = None,
    features: Features = None,
    feature_option: FeatureOptions = None,
    max_neighbors: Annotated[
        int | None,
        Option(min=1, help="Follow a sample of this many edges out of a larger node."),
    ] = None,
    candidates: Annotated[
        int | None,
        Option(min=1, help="A neural model ranks at least this many links for each node."),
    ] = None,
    device: Device = "auto",
    *,
    reading: dict[str, Any],
) -> None:
    """List each node's likeliest new links: a table on a terminal, otherwise CSV."""
    request = PredictRequest(**locals())

    from ._predict import run_predict

    run_predict(request)


@app.command(cls=PlainCommand)
def update(
    model: Annotated[Path, Argument(help="A predictor that predict --save wrote.")],
    add: Annotated[Path | None, Option(help="Add the links in this edge file.")] = None,
    features: Annotated[
        Path | None, Option(help="Take these nodes' features. A new name adds a node.")
    ] = None,
    side: Annotated[
        str | None, Option(help="On a bipartite graph, whose features: source or target.")
    ] = None,
    remove: Annotated[Path | None, Option(help="Forget the links in this edge file.")] = None,
    remove_node: Annotated[
        list[str] | None, Option(metavar="NAME", help="Forget this node and its links. Repeatable.")
    ] = None,
    save: Annotated[Path | None, Option(help="Write to this file, and not over MODEL.")] = None,
) -> None:
    """Change the graph of a saved predictor, without learning anew."""
    from ._update import run_update

    run_update(model, add, features, side, remove, remove_node, save)


@app.command(cls=PlainCommand)
@with_reading_options
def evaluate(
    edges: Edges,
    method: Annotated[
        list[str] | None,
        Option(
            help=f"{_METHODS}; or all of those. By default the first six, or on a bipartite "
            "graph the next three. auto joins them. Repeatable."
        ),
    ] = None,
    model: Model = None,
    allow_import: AllowImport = False,
    seed: Annotated[
        int | None,
        Option(
            min=0, max=2**62, help="Chooses the held-out edges; by default 0, or a run folder's."
        ),
    ] = None,
    hard: Annotated[int, Option(min=1, help="The number of hard negatives for each link.")] = 100,
    by_time: ByTime = None,
    plot: Annotated[
        Path | None, Option(help="Draw precision against list length, as .png, .svg or .pdf.")
    ] = None,
    features: Features = None,
    feature_option: FeatureOptions = None,
    device: Device = "auto",
    *,
    reading: dict[str, Any],
) -> None:
    """Compare methods on held-out edges: by their lists, and against sampled negatives."""
    request = EvaluateRequest(**locals())

    from ._evaluate import run_evaluate

    run_evaluate(request, Terminal())


@app.command(cls=PlainCommand)
@with_reading_options
def train(
    config: Annotated[
        Path | None,
        Argument(help="A YAML config, or a shipped one such as cora_ncn. Options override it."),
    ] = None,
    edges: Annotated[Path | None, Option(help="Train on this edge list.")] = None,
    features: Features = None,
    feature_option: FeatureOptions = None,
    root: Annotated[Path | None, Option(help="The folder for Planetoid or OGB data.")] = None,
    output: Annotated[Path | None, Option(help="The run folder; by default runs/NAME.")] = None,
    runs: Annotated[int | None, Option(help="The number of runs, each with the next seed.")] = None,
    seed: Annotated[int | None, Option(help="The first run's seed.")] = None,
    epochs: Annotated[int | None, Option(help="The number of epochs in a run.")] = None,
    by_time: ByTime = None,
    split: Annotated[
        Path | None, Option(help="Take the held-out links and their negatives from this file.")
    ] = None,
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
    if "relation" in reading:
        raise ValueError("--relation applies to predict and evaluate; train learns pairs")
    if is_unnamed := config is None and edges is None and resume:
        if output is None:
            raise ValueError("pass the run folder to resume as --output DIR")
        config = output / "config.yaml"
    if (named_after := config or edges) is None:
        raise ValueError("pass a config file, or --edges FILE")
    data: dict[str, Any] = {"edges": edges, "features": features, "root": root, "split": split}
    data["by_time"] = by_time
    data |= {f"feature_options.{k}": v for k, v in parse_assignments(feature_option or ()).items()}
    overrides = {f"data.{key}": value for key, value in given(data | reading).items()}
    if edges is not None:
        overrides["data.dataset"] = None
    overrides |= given({"runs": runs, "seed": seed, "epochs": epochs})
    output = output or Path("runs", named_after.stem)

    from ..runs import load_config
    from ._train import run_train

    settings = load_config(config, overrides | parse_assignments(assignments or ()))
    if is_unnamed and (named := [*settings.imports, *filter(None, [settings.negatives.module])]):
        raise ValueError(
            f"{config} names {' and '.join(named)}, and importing runs code; if you trust that, "
            "pass this config by name"
        )
    run_train(settings, output, device, resume=resume, overwrite=overwrite)
