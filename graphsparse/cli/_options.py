"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

_EDGES = "A table of edges, a graph file or a matrix, compressed or not."
Edges = Annotated[Path, Argument(help=_EDGES)]
OptionalEdges = Annotated[
    Path | None, Argument(help=f"{_EDGES} By default, the graph in a saved predictor.")
]
Model = Annotated[
    Path | None,
    Option(metavar="PATH", help="A predictor that --save wrote, or the run folder of train."),
]
AllowImport = Annotated[
    bool, Option("--allow-import", help="Import the code that the run folder's model names.")
]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N; auto takes a GPU if there is one.")]
Features = Annotated[
    Path | None, Option(help="A table with a node's name and its features in each row.")
]
FeatureOptions = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="How to read --features, as in node=name. Repeatable."),
]
ByTime = Annotated[
    bool | None,
    Option(help="Hold out the newest edges and not random ones; by default, if they have times."),
]

#: The options of `read_edges`: name, type, help.
_READING: tuple[tuple[str, Any, str], ...] = (
    ("source", str, "The column of first endpoints: a name, or a position from 1."),
    ("target", str, "The column of second endpoints."),
    ("weight", str, "The column of weights, which then count in the heuristics and in auto."),
    ("time", str, "The column of times, if its heading does not tell; or none."),
    ("relation", str, "The column of relations. Each relation then gets its own lists."),
    ("keep", str, "The rows to read, as in label=1 or 'rating>0', or all."),
    ("directed", bool, "Tell an edge from its reverse, and follow edges forwards only."),
    ("bipartite", bool, "Sources and targets are different nodes, and links run between them."),
    (
        "format",
        str,
        "table, excel, parquet, adjlist, sif, graphml, gexf, gml, pajek, mtx, mat, npz or matrix.",
    ),
    ("part", str, "The sheet, the matrix or the zipped file to read."),
    ("separator", str, "One character, punctuation such as ::, tab or space."),
    ("header", bool, "Whether the first row names the columns."),
    ("encoding", str, "The text's encoding, if it is not UTF-8."),
    ("comment", str, "The characters that start a comment line, if not # and %."),
    ("skip", int, "The number of lines to ignore at the top."),
    ("decimal", str, "The decimal mark, a point or a comma."),
    ("dayfirst", bool, "Whether 01/02/2024 is in February."),
)
_OF_FORMATS = "format", "part", "separator", "header", "encoding", "comment", "skip", "decimal"


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives `command` a flag for each option of the edge reader, in place of its `reading`.

    `reading` then receives the flags that the user passed.
    """

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name, _, _ in _READING}
        command(**arguments, reading=given(flags))

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, Option(help=text, rich_help_panel="Reading the edges")
            ],
        )
        for name, kind, text in _READING
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return run


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def parse_assignments(assignments: Iterable[str]) -> dict[str, str | None]:
    """`KEY=VALUE` words from the command line."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise ValueError(f"expected KEY=VALUE, got {assignment!r}")
        settings[key.strip()] = None if value == "null" else value
    return settings


def reader_options(assignments: list[str] | None, flag: str, *own: str) -> dict[str, Any]:
    """`NAME=VALUE` words as the options of a table's format, or as the reader's `own` ones."""
    from pydantic import TypeAdapter, ValidationError

    kinds = {name: kind for name, kind, _ in _READING if name in _OF_FORMATS}
    kinds |= dict.fromkeys(own, str)
    options = {}
    for name, value in given(parse_assignments(assignments or ())).items():
        if name not in kinds:
            raise ValueError(f"{flag} takes {', '.join(kinds)}, got {name!r}")
        try:
            options[name] = TypeAdapter(kinds[name]).validate_python(value)
        except ValidationError as error:
            raise ValueError(f"{flag} {name}={value}: {error.errors()[0]['msg']}") from None
    return options
