"""NetworkX graphs, and so the file formats that are made for graphs, as a table of edges."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa

from ._errors import Complaint
from ._frames import to_arrow
from ._options import Options
from ._spelling import as_index, spell
from ._table import Table


def from_graphs(graphs: list[nx.Graph], options: Options, has_sides: bool = False) -> Table:
    """The edges of graphs on the same nodes. As directed, an undirected edge goes both ways."""
    if not (graphs := [graph for graph in graphs if graph.edges]):
        raise Complaint("the graph has no edges")
    nodes = list(dict.fromkeys(node for graph in graphs for node in graph))
    name, times = Counter(map(spell, nodes)).most_common(1)[0]
    if times > 1:
        raise Complaint(f"two different nodes are both spelled {name[:80]!r}")
    marks = {node: side for graph in graphs for node, side in graph.nodes(data="bipartite")}
    is_marked = set(marks.values()) == {0, 1}
    if (bipartite := options.bipartite) is None:
        ends = (edge for graph in graphs for edge in graph.edges())
        bipartite = has_sides or (is_marked and all(marks[u] != marks[v] for u, v in ends))
    if (directed := options.directed) is None:
        directed = all(graph.is_directed() for graph in graphs)
    right = _right_side(graphs, marks if is_marked else {}) if bipartite else set()

    place, edges = {node: i for i, node in enumerate(nodes)}, []
    for graph in graphs:
        defaults = graph.graph.get("edge_default", {})
        for u, v, data in graph.edges(data=True):
            u, v = (v, u) if u in right else (u, v)
            edges.append((place[u], place[v], defaults | data))
            if directed and not (bipartite or graph.is_directed() or u == v):
                edges.append((place[v], place[u], defaults | data))
    unweighted = {"weight": 1} if any("weight" in data for *_, data in edges) else {}
    attributes = pd.DataFrame([unweighted | data for *_, data in edges], dtype=object)
    originals: dict[str, Any] = {}
    names = to_arrow(as_index(nodes), originals)
    columns = [names.take([edge[end] for edge in edges]) for end in (0, 1)]
    columns += [to_arrow(cells, {}, options.decimal) for _, cells in attributes.items()]
    cells = pa.table(columns, ["source", "target", *map(str, attributes)])
    is_right = np.array([node in right for node in nodes])
    sides = (names.filter(~is_right), names.filter(is_right)) if right else (names,)
    table = Table.numbered(cells, "edge", is_graph=True, nodes=sides, originals=originals)
    return replace(table, directed=directed, bipartite=bipartite)


def _right_side(graphs: list[nx.Graph], sides: dict[Hashable, int]) -> set[Hashable]:
    """The targets of a bipartite graph. None are needed where each edge has a direction."""
    graph = nx.compose_all(map(nx.Graph, graphs))
    if not sides and all(part.is_directed() for part in graphs):
        return set()
    for node in graph:  # The first node of each component is a source.
        if node not in sides:
            steps = nx.single_source_shortest_path_length(graph, node)
            sides |= {other: distance % 2 for other, distance in steps.items()}
    for u, v in graph.edges:
        if sides[u] == sides[v]:
            cause = f"the graph is not bipartite: the edge {u!r}, {v!r} stays on one side"
            raise Complaint(cause, "turn off {bipartite}")
    return {node for node, side in sides.items() if side}
