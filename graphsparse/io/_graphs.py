"""The formats made for graphs, each as a table of edges."""

import io
import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._errors import Complaint, parsing
from graphsparse.io._frames import from_frame
from graphsparse.io._rows import Rows
from graphsparse.io._table import Table


def parse_xml(content: bytes, form: str) -> list[nx.Graph]:
    read, name = (nx.read_graphml, "GraphML") if form == "graphml" else (nx.read_gexf, "GEXF")
    with parsing(name):
        return [read(io.BytesIO(content))]


def parse_gml(text: str) -> list[nx.Graph]:
    with parsing("GML"):
        # Few programs declare repeated edges, and NetworkX refuses them undeclared.
        declared = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
        graph = nx.parse_gml(declared, label=None)
    labels = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    if len(set(labels.values()) - {""}) == len(graph):
        graph = nx.relabel_nodes(graph, labels)
    return [graph]


def parse_pajek(text: str) -> list[nx.Graph]:
    """NetworkX takes every line after ``*Edges`` for an edge, so it gets one section at a time."""
    text = "\n".join(line for line in map(str.strip, text.split("\n")) if line[:1] not in "%")
    vertices, *sections = re.split(r"(?im)\n(?=\*(?!vertices))", text)
    for title in (section.split()[0] for section in sections):
        if title.lower() not in ("*edges", "*arcs"):
            raise Complaint(f"of Pajek's sections only *Edges and *Arcs are read, found {title!r}")
    size = re.search(r"(?im)^\*vertices\s+(\d+).*", vertices)
    if size is None:
        raise Complaint("expected a Pajek file, with a line such as '*Vertices 3'")
    listed = vertices[size.end() :]  # Vertices without labels need no lines.
    head = f"*Vertices {size[1] if listed else 0}{listed}\n"
    with parsing("Pajek"):
        graphs = [nx.parse_pajek(head + section) for section in sections]
    for graph, section in zip(graphs, sections, strict=True):
        lines = section.split("\n")[1:]
        weighted = sum(bool(re.match(r"\S+\s+\S+\s+[-+.\d]", line)) for line in lines)
        if (len(lines), weighted) != (
            len(graph.edges),
            len(nx.get_edge_attributes(graph, "weight")),
        ):
            raise Complaint("expected two vertices and perhaps a number on every line of edges")
        if listed and len(graph) != int(size[1]):
            cause = "two share a label" if len(graph) < int(size[1]) else "an edge names another"
            raise Complaint(f"the file declares {size[1]} vertices, but {cause}")
    return graphs


def from_graphs(graphs: list[nx.Graph], *, directed: bool, bipartite: bool) -> Table:
    """The edges of graphs on the same nodes. `directed` takes an undirected edge both ways."""
    names = {node: str(node) for graph in graphs for node in graph}
    if len(set(names.values())) < len(names):
        name = Counter(names.values()).most_common(1)[0][0]
        raise Complaint(f"two different nodes are both spelled {name[:80]!r}")
    if not any(graph.edges for graph in graphs):
        raise Complaint("the graph has no edges")
    right = _right_side(graphs) if bipartite else set()
    edges = []
    for graph in graphs:
        defaults = graph.graph.get("edge_default", {})
        for u, v, data in graph.edges(data=True):
            u, v = (v, u) if u in right else (u, v)
            edges.append((names[u], names[v], defaults | data))
            if directed and not (bipartite or graph.is_directed() or u == v):
                edges.append((names[v], names[u], defaults | data))
    ends = pd.DataFrame([edge[:2] for edge in edges], columns=["source", "target"])
    unweighted = {"weight": 1} if any("weight" in data for *_, data in edges) else {}
    attributes = pd.DataFrame([unweighted | data for *_, data in edges])
    cells = from_frame(pd.concat([ends, attributes], axis=1)).cells
    nodes = pa.array(names.values(), pa.large_string())
    is_right = np.array([node in right for node in names])
    sides = (nodes.filter(~is_right), nodes.filter(is_right))
    return Table.numbered(cells, "edge", is_graph=True, nodes=sides)


def _right_side(graphs: list[nx.Graph]) -> set[Hashable]:
    """The targets of a bipartite graph. None are needed where each edge has a direction."""
    graph = nx.compose_all(map(nx.Graph, graphs))
    sides = dict(graph.nodes(data="bipartite"))
    if not all(side in (0, 1) for side in sides.values()):
        if all(part.is_directed() for part in graphs):
            return set()
        sides = {}
        for node in graph:  # The first node of each component is a source.
            if node not in sides:
                steps = nx.single_source_shortest_path_length(graph, node)
                sides |= {other: distance % 2 for other, distance in steps.items()}
    for u, v in graph.edges:
        if sides[u] == sides[v]:
            cause = f"the graph is not bipartite: the edge {u!r}, {v!r} stays on one side"
            raise Complaint(cause, "leave out {bipartite}")
    return {node for node, side in sides.items() if side}


def from_lists(rows: Rows, form: str) -> Table:
    """Each row is a node and then its neighbours; in SIF, the kind of link stands between."""
    lead = 2 if form == "sif" else 1
    starts = rows.cells.offsets.to_numpy()[:-1]
    nodes = rows.cells.values.take(starts)
    neighbors = pc.list_slice(rows.cells, lead)
    filled = pc.not_equal(neighbors.flatten(), "")
    owners = pc.list_parent_indices(neighbors).filter(filled).to_numpy()
    cells = {"source": nodes.take(owners), "target": neighbors.flatten().filter(filled)}
    if form == "sif":
        if len(short := np.flatnonzero(pc.list_value_length(rows.cells).to_numpy() == 2)):
            cause = "expected a node, the kind of link and another node, found 2 columns"
            raise Complaint(
                cause, "for an edge list, set {format} to 'table'", f"line {rows.places[short[0]]}"
            )
        cells["interaction"] = rows.cells.values.take(starts[owners] + 1)
    table = Table.numbered(pa.table(cells), "line", is_graph=True, nodes=(nodes, nodes[:0]))
    return replace(table, places=rows.places[owners])


def unpack_attributes(text: str) -> str:
    """Put its weight, or nothing, for the dictionary that NetworkX writes after each edge."""
    dictionary = r"(?m)(?<=[^ \t,;|\n])([ \t,;|])\{(?:'.*)?\}[ ]*$"
    lines = [line for line in text[: 2**16].split("\n")[:100] if line[:1] not in "#%"]
    if not lines or not all(re.search(dictionary, line) for line in lines[:-1] or lines):
        return text
    weight = re.compile(r"'weight': (?:np\.\w+\()?([^,)}]+)")
    if not weight.search(text):
        return re.sub(dictionary, "", text)
    return re.sub(dictionary, lambda found: found[1] + [*weight.findall(found[0]), "1"][0], text)
