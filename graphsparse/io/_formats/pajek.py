"""Pajek's networks: ``*Vertices``, and any number of sections of ``*Edges`` and ``*Arcs``."""

import re

import networkx as nx

from .._errors import Complaint
from .._files import check_size
from .._networkx import from_graphs
from .._options import Options
from .._table import Table


def read(content: bytes, options: Options) -> Table:
    lines = map(str.strip, options.decode(content).split("\n"))
    text = "\n".join(line for line in lines if line[:1] not in "%")
    vertices, *sections = re.split(r"(?im)\n(?=\*(?!vertices))", text)
    # A second number says how many of the vertices make up the first of two sides.
    size = re.search(r"(?im)^\*vertices[ \t]+(\d+)[ \t]*(\d*).*\n?", vertices)
    if size is None:
        raise Complaint("expected a Pajek file, with a line such as '*Vertices 3'")
    check_size(1024 * int(size[1]))  # Each gets a node in NetworkX.
    listed = {row[0]: row[:2][-1] for row in _rows(vertices[size.end() :])}
    labels = {str(number): str(number) for number in range(1, int(size[1]) + 1)}
    if len(listed) == len(labels):  # They may then be numbered in any way.
        labels = {}
    labels |= listed
    nodes = {label: label for label in labels.values()} | labels
    if len(set(labels.values())) != int(size[1]):
        cause = "lists more" if len(labels) > int(size[1]) else "two share a label"
        raise Complaint(f"the file declares {size[1]} vertices, but {cause}")

    graphs = []
    for (title, *_), *rows in map(_rows, sections):
        if title.lower() not in ("*edges", "*arcs"):
            raise Complaint(f"of Pajek's sections only *Edges and *Arcs are read, found {title!r}")
        graphs.append(graph := nx.MultiDiGraph() if title.lower() == "*arcs" else nx.MultiGraph())
        graph.add_nodes_from(listed.values())
        try:
            graph.add_edges_from((nodes[u], nodes[v], None, _data(rest)) for u, v, *rest in rows)
        except KeyError:
            cause = f"the file declares {size[1]} vertices, but an edge names another"
            raise Complaint(cause) from None
        except ValueError:
            cause = "expected two vertices and perhaps a number on every line of edges"
            raise Complaint(cause) from None
        for place, label in enumerate(labels.values()):
            graph.add_node(label, bipartite=int(place >= int(size[2])) if size[2] else None)
    return from_graphs(graphs, options, has_sides=0 < int(size[2] or 0) < len(labels))


def _rows(text: str) -> list[list[str]]:
    words = (re.findall(r'"([^"]*)"|(\S+)', line) for line in text.split("\n") if line)
    return [[quoted or bare for quoted, bare in row] for row in words]


def _data(words: list[str]) -> dict[str, float | str]:
    """Perhaps a weight, and then keys with their values."""
    if words and re.match(r"[-+.\d]", words[0]):
        return {"weight": float(words[0])} | _data(words[1:])
    return dict(zip(words[::2], words[1::2], strict=False))
