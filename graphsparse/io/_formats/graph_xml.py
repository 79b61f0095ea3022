"""GraphML and GEXF. Graphs within nodes are part of the graph, and each edge has its direction.

NetworkX's readers drop the first, and refuse mixed directions and most of GEXF's times.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import networkx as nx

from .._errors import Complaint, parsing
from .._files import choose_part
from .._networkx import from_graphs
from .._options import Options
from .._table import Table

_Attributes = dict[str, Any]


def read_graphml(content: bytes, options: Options) -> Table:
    with parsing("GraphML"):
        root = fromstring(content)
        keys = {key.get("id"): key for key in root.iterfind("{*}key[@attr.name]")}
        if root.find(".//{*}hyperedge") is not None:
            raise Complaint("the graph has hyperedges, which are not read")

        def attributes(item: Element, kind: str) -> _Attributes:
            given = {data.get("key"): data.text for data in item.iterfind("{*}data")}
            return {
                key.attrib["attr.name"]: _typed(text, key.get("attr.type"))
                for name, key in keys.items()
                if name in given or key.get("for", "all") in (kind, "all")
                if (text := given.get(name) or key.findtext("{*}default"))
            }

        return _table(root, attributes, options)


def read_gexf(content: bytes, options: Options) -> Table:
    with parsing("GEXF"):
        root = fromstring(content)
        keys = {
            kind: root.findall(f".//{{*}}attributes[@class='{kind}']/{{*}}attribute")
            for kind in ("node", "edge")
        }

        def attributes(item: Element, kind: str) -> _Attributes:
            values = item.iterfind("{*}attvalues/{*}attvalue")
            given = {value.get("for", value.get("id")): value.get("value") for value in values}
            own = {
                name: _typed(text, "double" if name == "weight" else None)
                for name, text in item.attrib.items()
                if name not in ("source", "target", "type")
            }
            return own | {
                key.get("title", ""): _typed(text, key.get("type"))
                for key in keys[kind]
                if (text := given.get(key.get("id")) or key.findtext("{*}default"))
            }

        return _table(root, attributes, options)


def _table(
    root: Element, attributes: Callable[[Element, str], _Attributes], options: Options
) -> Table:
    tops = root.findall("{*}graph")
    names = [top.get("id", "") for top in tops]
    if len(set(names) - {""}) < len(tops):
        names = [str(place + 1) for place in range(len(tops))]
    top = tops[names.index(choose_part(names, options.part, "graph"))]
    graphs = [nx.MultiGraph(), nx.MultiDiGraph()]
    nodes = [(node.attrib["id"], attributes(node, "node")) for node in top.iterfind(".//{*}node")]
    for graph in graphs:
        graph.add_nodes_from(nodes)
    for level in [top, *top.iterfind(".//{*}graph")]:
        usual = level.get("edgedefault", level.get("defaultedgetype"))
        for edge in [*level.iterfind("{*}edge"), *level.iterfind("{*}edges/{*}edge")]:
            is_directed = edge.get("directed", edge.get("type", usual)) in ("directed", "true", "1")
            ends = edge.attrib["source"], edge.attrib["target"]
            graphs[is_directed].add_edges_from([(*ends, None, attributes(edge, "edge"))])
    return from_graphs(graphs, options)


def _typed(text: str, kind: str | None) -> Any:
    if kind == "boolean":
        return text.strip().lower() in ("true", "1")
    with suppress(ValueError):  # As text, it is refused if and where it is used.
        if kind in ("int", "integer", "long"):
            return int(text)
        if kind in ("float", "double"):
            return float(text)
    return text
