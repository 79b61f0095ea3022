"""GML. Names are the labels if each node has its own, and otherwise the ids."""

import re

import networkx as nx

from .._errors import parsing
from .._networkx import from_graphs
from .._options import Options
from .._table import Table


def read(content: bytes, options: Options) -> Table:
    # Few programs declare repeated edges, and NetworkX refuses them undeclared.
    text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", options.decode(content), count=1)
    # It would also read 5e-05 as 5, followed by a key "e".
    text = re.sub(r'"[^"]*"|(?<=\s)([+-]?\d+)(?=[eE][+-]?\d)', _with_point, text)
    with parsing("GML"):
        graph = nx.parse_gml(text, label=None)
    labels = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    if len(set(labels.values()) - {""}) < len(graph):
        labels = {node: str(node) for node in graph}
    return from_graphs([nx.relabel_nodes(graph, labels)], options)


def _with_point(found: re.Match[str]) -> str:
    return f"{found[1]}.0" if found[1] else found[0]
