"""All the common neighbours of listed pairs, in pieces of bounded size."""

from collections.abc import Iterator

import numpy as np
import torch

from .._evaluation.order import Array
from .._features.snapshot import Snapshot
from .._graph.patterns import degrees, transposed
from .._graph.view import view
from .._models.model import Scored
from .._structure.overlap import common_neighbors

#: A piece has about this many shared neighbours at most.
_ENTRIES = 1 << 20


def shared_neighbors(snapshot: Snapshot, found: Scored) -> Iterator[tuple[Scored, Array, Array]]:
    """Some of the pairs, and in CSR form the nodes on a path of two steps between their ends."""
    if snapshot.outline.kind == "bipartite":
        yield found, np.zeros(len(found.scores) + 1, np.int64), np.zeros(0, np.int64)
        return
    graph, pairs = snapshot.graph, torch.from_numpy(found.pairs).to(snapshot.graph.device)
    out = view(graph).pattern
    into = out.cached(transposed) if graph.kind == "directed" else out
    most = degrees(out, pairs[0]).minimum(degrees(into, pairs[1])).cumsum(0).numpy(force=True)
    for piece in np.split(np.arange(len(most)), np.flatnonzero(np.diff(most // _ENTRIES)) + 1):
        common = common_neighbors(graph, pairs[:, piece])
        own = common.crow_indices(), common.col_indices()
        yield found.take(piece), own[0].numpy(force=True), own[1].numpy(force=True)
