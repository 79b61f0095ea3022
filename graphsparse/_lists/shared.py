"""All the common neighbours of listed pairs, in pieces of bounded size."""

from collections.abc import Iterator

import numpy as np
import torch

from .._evaluation.order import Array
from .._features.snapshot import Snapshot
from .._models.model import Scored
from .._structure.overlap import common_neighbors

#: A piece has about this many shared neighbours at most.
_ENTRIES = 1 << 20


def shared_neighbors(snapshot: Snapshot, found: Scored) -> Iterator[tuple[Scored, Array, Array]]:
    """Some of the pairs, and in CSR form the nodes on a path of two steps between their ends."""
    if snapshot.outline.kind == "bipartite":
        yield found, np.zeros(len(found.scores) + 1, np.int64), np.zeros(0, np.int64)
        return
    out, into = snapshot.graph.adj, snapshot.turned.graph.adj
    pairs = torch.from_numpy(found.pairs).to(out.device)
    most = _degrees(out, pairs[0]).minimum(_degrees(into, pairs[1])).cumsum(0).numpy(force=True)
    for piece in np.split(np.arange(len(most)), np.flatnonzero(np.diff(most // _ENTRIES)) + 1):
        some = found.take(piece)
        ends = torch.from_numpy(some.pairs).to(out.device)
        common = common_neighbors(out, ends, other=None if into is out else into)
        yield some, common.crow_indices().numpy(force=True), common.col_indices().numpy(force=True)


def _degrees(adj: torch.Tensor, nodes: torch.Tensor) -> torch.Tensor:
    return adj.crow_indices()[nodes + 1] - adj.crow_indices()[nodes]
