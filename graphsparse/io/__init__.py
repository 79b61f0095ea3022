"""Every way in: edges, pairs and node features, from the files and tables that users have."""

from ._edge_list import EdgeList
from ._edges import read_edges
from ._errors import ReadError, ReadWarning
from ._features import NodeFeatures, encode_features, read_features
from ._graphs import open_graph
from ._large.build import build_graph
from ._link_files import link_format, write_links
from ._node_names import NodeNames
from ._pairs import read_pairs

__all__ = [
    "EdgeList",
    "NodeFeatures",
    "NodeNames",
    "ReadError",
    "ReadWarning",
    "build_graph",
    "encode_features",
    "link_format",
    "open_graph",
    "read_edges",
    "read_features",
    "read_pairs",
    "write_links",
]
