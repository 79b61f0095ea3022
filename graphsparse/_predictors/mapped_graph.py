"""The graph of a predictor that leaves it in its file."""

from typing import Any

import torch

from .._features import mapped
from .._graph.containers import Bare, Kind
from .._graph.graph import Graph, around_pattern
from .._graph.patterns import loop_free
from .._graph.view import view
from ..io._columns import is_none
from ..io._graphs import SortedNames
from ..io._links import Links, distinct
from .graphs import NamedGraph


def stays_mapped(graph: Graph) -> bool:
    return isinstance(graph._held, Bare) and view(graph).pattern.num_entries > mapped.LARGE


def of_mapped(
    graph: Graph,
    kind: Kind | None,
    options: dict[str, Any],
    others: dict[str, Any],
    cap: int | None,
    device: torch.device | str,
) -> NamedGraph:
    links, origin, pattern = graph._links, graph._origin, view(graph).pattern
    why = f"a graph with over {mapped.LARGE:,} entries stays in its file, and only its pairs count"
    has = {"weight": graph.weighted, "time": links is not None and links.time is not None}
    has["relation"] = graph.num_relations > 0
    if used := [role for role in has if has[role] and not is_none(role, options[role])]:
        raise ValueError(
            f"{why}; set {' and '.join(used)} to 'none', or fit on Graph.load(path), in memory"
        )
    given = [x for x, value in (options | others).items() if value is not None and x not in has]
    given += [x for x in has if options[x] is not None and not is_none(x, options[x])]
    given += ["kind"] * (kind not in (None, graph.kind)) + ["device"] * (str(device) != "cpu")
    if given:
        raise ValueError(f"{why}, so {given[0]} does not apply")
    plain = around_pattern(pattern if graph.kind == "bipartite" else loop_free(pattern), graph.kind)
    snapshot = mapped.Mapped(plain, cap or 0)
    denied = snapshot.outline.pairs if origin is None else origin.non_links.numpy().T[::2]
    columns = (
        {} if origin is None else {x: origin.columns[x] for x in origin.columns if x not in has}
    )
    non_links = Links.pair(distinct(snapshot.key(denied)))
    return NamedGraph(SortedNames.of(graph), snapshot, non_links, columns, [])
