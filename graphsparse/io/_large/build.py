"""From tables of any size to a saved Graph."""

import os
from typing import Any

from ..._graph.containers import Kind
from ..._graph.graph import Graph, check_kind
from ..._graph.graph_writer import GraphWriter
from ..._graph.progress import Progress, Report
from ..._storage.scratch import scratch_beside
from .._columns import given_columns
from .._errors import Complaint, reading
from .._headings import USUAL_NAMES
from .._layout import options_for
from .parsed import Parsed
from .pieces import Pieces

_LEAST_MEMORY = 200_000_000
#: DuckDB's memory limit is this share of the budget, because it overshoots its limit.
_FOR_SORTING = 0.7
#: A piece has a row for this many bytes of memory, and at most so many rows.
_PER_ROW, _MOST_ROWS = 2000, 1 << 20


def build_graph(
    edges: Any,
    path: str | os.PathLike[str],
    *,
    kind: Kind | None = None,
    memory: str | int = "2GB",
    keep: str | None = None,
    dayfirst: bool | None = None,
    progress: Report = None,
    **options: Any,
) -> Graph:
    """Turns tables of any size into a saved `Graph` with their names, relations, times and weights.

    It reads by the rules of `read_edges`, and chooses the columns by the first rows. Ids follow the
    sorted names. Repeats are merged, unless they have times, and self-loops go, but for those of a
    directed relation. Known non-links are kept apart, and a predictor never lists them.

    Its temporary files lie beside `path`. A failure leaves `path` as it was, and what a killed
    process leaves behind is removed by the next call in that folder.

    Args:
        edges: a file, a folder, or a list of files with the same columns. Parquet and delimited
            text may have any size. Whatever else `read_edges` takes is read whole.
        path: the file to write or replace.
        kind: by default what the input says, and else undirected or, with relations, directed.
        memory: how much to use beyond Python and its libraries: bytes, or text such as "500MB".
        keep, dayfirst: as in `read_edges`.
        progress: True for a bar, or a function to call with the share that is done.
        options: the others of `read_edges`, such as `source` and `separator`.

    Returns:
        The graph, mapped from the file.
    """
    from .sorting import sorter  # DuckDB is slow to import

    budget, steps, path = _as_bytes(memory), Progress(progress), os.path.expanduser(path)
    rows = min(budget // _PER_ROW, _MOST_ROWS)
    asked = {role: options.pop(role, None) for role in USUAL_NAMES}
    if kind is not None:
        check_kind(kind, (0, 0), "edges")
        sides = {"directed": kind == "directed", "bipartite": kind == "bipartite"}
        if wrong := [x for x in sides if options.get(x) not in (None, sides[x])]:
            raise ValueError(f"{wrong[0]}={options[wrong[0]]} contradicts kind={kind!r}")
        options |= sides
    named = list(given_columns(asked).values())
    pieces = Pieces(edges, options_for(asked, None, **options), named, rows)
    with scratch_beside(path) as folder, reading(edges) as notes:
        if os.path.exists(path) and any(x.samefile(path) for x in pieces.paths() if x.exists()):
            raise ValueError(f"{path} would replace the input; choose another file")
        parsed = Parsed(pieces, asked, keep, dayfirst, folder)
        parsed.write(notes, steps.part(0, 0.2))
        with sorter(parsed, int(budget * _FOR_SORTING), rows) as links:
            writer = GraphWriter(links.number_names(), folder)
            steps(0.41)
            links.join()
            steps(0.7)
            origin = {"sides": links.sides, "relations": links.relations, "dated": parsed.dated}
            origin |= {"columns": parsed.columns, "non_links": links.non_links()}
            for piece in links.links(steps.part(0.8, 0.95)):
                writer.add(piece)
        if writer.is_empty:
            raise Complaint("there is no link between two nodes, only self-loops")
        graph = writer.finish(path, origin)
    steps(1)
    return graph


def _as_bytes(memory: str | int) -> int:
    from pydantic import ByteSize, TypeAdapter, ValidationError  # slow to import

    try:
        size = int(TypeAdapter(ByteSize).validate_python(memory))
    except ValidationError:
        raise ValueError(f"memory must be a size such as '2GB', got {memory!r}") from None
    if size < _LEAST_MEMORY:
        raise ValueError(f"memory must be at least 200MB, got {memory!r}")
    return size
