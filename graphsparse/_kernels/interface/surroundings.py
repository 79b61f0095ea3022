"""The operations that lay out a source's surroundings once, and read several things from them."""

from typing import NamedTuple

import torch
from torch import Tensor

from .fallback import operation
from .walks import Steps

#: The rows of `short_walks`. Each sums over walks: 1, or 1 over what each inner node has of
#: log(degree), sqrt(degree) or degree.
WALKS = "shared", "adamic_adar", "flow2", "walks3", "l3", "flow3"
#: For each target that is wanted, the third step of `near_targets` follows about this many edges.
EDGES_PER_TARGET = 50
#: It takes its nodes by classes of flow: this many, each a quarter of an octave below the last.
CLASSES = 256
#: How many shared neighbours and how many paths `witnesses` names.
SHARED, PATHS = 3, 2


class Nearest(NamedTuple):
    """Up to two tables of each node's nearest nodes, padded with node 0 at weight 0."""

    nodes: Tensor  # int32 [N, tables, K]
    weights: Tensor  # float32, likewise

    @staticmethod
    def none() -> "Nearest":
        return Nearest(torch.empty(0, 0, 0, dtype=torch.int32), torch.empty(0, 0, 0).float())


class Around(NamedTuple):
    """A symmetric graph with no hidden edges. Nodes past the end of `nearest` have no nearest."""

    edges: Steps
    middle: Steps  # what a walk takes as its second of three steps: `edges`, or a reweighted sample
    nearest: Nearest


class Wanted(NamedTuple):
    """How many of a source's best targets are taken by each measure."""

    l3: int = 0
    flow3: int = 0  # over the fourth root of the target's number of edges
    flow2: int = 0
    nearest: int = 0  # by the links of the nodes in the first table


class Witnesses(NamedTuple):
    """Each pair's are int64, best first, and padded with -1. Ties go to the smaller id."""

    counts: Tensor  # [B], of shared neighbours
    shared: Tensor  # [B, SHARED]: those with the fewest edges
    #: `[B, PATHS, 2]`, only where none is shared: the source's neighbours with the most walks of
    #: two steps to the target, over the root of their degree, each with its rarest way there.
    paths: Tensor


class Surroundings:
    @operation
    def witnesses(self, edges: Steps, source: Tensor, target: Tensor) -> Witnesses:
        """On a symmetric graph without weights or hidden edges."""

    @operation
    def short_walks(self, around: Around, source: Tensor, target: Tensor) -> Tensor:
        """float64 `[len(WALKS) + 4, B]`. Pairs of one source should stand together.

        After WALKS come, for each table, the weight of the source's nearest that link to the
        target, and then, for each table, that of the target's nearest that link to the source.
        """

    @operation
    def near_targets(self, around: Around, sources: Tensor, wanted: Wanted) -> Tensor:
        """int64 `[B, some]`: distinct nodes that each source has no edge to, padded with -1.

        Ties in float32 go to the smaller id. The third step leaves from the nodes that get the most
        flow for each of their edges, class by class, until it has followed its share of edges.
        """

    @operation
    def nearest_nodes(self, around: Around, sources: Tensor, k: int) -> Nearest:
        """By the cosine of two rows, and by that in which a neighbour counts 1 over its degree.

        A list is in no particular order.
        """
