"""Transforms and a loader for PyTorch Geometric's `Data`, in PyG's conventions.

Messages flow from `edge_index[0]` to `edge_index[1]`, and `adj_t` is the transpose: its row `v`
lists the nodes that send to `v`. The stored copies of an edge are sampled, hidden and split as one.
"""

from ._loader import LinkLoader
from ._sample import SampleNeighbors
from ._scores import AddLinkScores
from ._split import SplitLinks

__all__ = ["AddLinkScores", "LinkLoader", "SampleNeighbors", "SplitLinks"]
