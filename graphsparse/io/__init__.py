"""Read a graph, and its node features, from the files that users have."""

from graphsparse.io._edges import EdgeList, read_edges
from graphsparse.io._features import read_features

__all__ = ["EdgeList", "read_edges", "read_features"]
