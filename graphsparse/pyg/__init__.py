"""Transforms, loaders and a sampler for PyTorch Geometric's data, in PyG's conventions.

Messages flow from `edge_index[0]` to `edge_index[1]`, and `adj_t` is the transpose: its row `v`
lists the nodes that send to `v`. The stored copies of an edge are sampled, hidden and split as one,
unless their times part them.
"""

from ._enclosing import to_batch
from ._link_loader import LinkLoader
from ._node_loader import NodeLoader
from ._sample import SampleNeighbors
from ._sampler import Sampler
from ._scores import AddLinkScores
from ._split import SplitLinks

__all__ = [
    "AddLinkScores",
    "LinkLoader",
    "NodeLoader",
    "SampleNeighbors",
    "Sampler",
    "SplitLinks",
    "to_batch",
]
