"""The operations that draw at random."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .arrays import Pattern, Rows
from .fallback import operation

#: The most edges of a sampled subgraph, whose nodes are numbered in 32 bits.
MAX_EDGES = 2**30


def check_sample_size(num_edges: int) -> None:
    if num_edges > MAX_EDGES:
        raise ValueError(
            "a sampled subgraph holds at most 2**30 edges, and this one would have more; take "
            "fewer seeds, neighbours or hops"
        )


class Draw(NamedTuple):
    """How `Backend.sample` draws from each row.

    An entry's *factor* is the number of times it was drawn. With `reweight` that is divided by
    its expectation (in the weighted mode without replacement, by 1 - exp(-weight * t), where t
    is the smallest key Exp(1) / weight that was not kept).
    """

    count: int  # type: ignore[assignment]
    replace: bool = False
    keep_short: bool = False  # with replacement, too, rows of at most `count` stay whole
    reweight: bool = False
    weights: Tensor | None = None  # float64, positive and finite, one for each position
    hidden: Tensor | None = None  # sorted positions never to draw; not together with `weights`
    factor_dtype: torch.dtype | None = None  # float32 or float64; None for no factors
    positions: bool = True  # whether the caller needs them


class Relations(NamedTuple):
    """A graph with T types of node and R types of edge, whose rows lie one type after another.

    Ids count within their type. The rows of a *timed* relation are in order of time, not of
    column, and may repeat a column, so only `Backend.expand` may read such a pattern.
    """

    pattern: Pattern
    table: np.ndarray  # int64 [R, 4]: first row, type of the rows, type of the columns, is timed
    node_ptr: np.ndarray  # int64 [T + 1]: the running total of the types' nodes
    times: Tensor | None = None  # int32, one for each position
    weights: Tensor | None = None  # float32 or float64, unchecked; 0 is never drawn
    names: Tensor | None = None  # int64, to give in place of each position
    incident: Pattern | None = None  # if R > 1: the relations in which each node has entries


class Plan(NamedTuple):
    """How `Backend.expand` draws, in each of H hops."""

    counts: np.ndarray  # int64 [H, R]
    shares: np.ndarray  # float64 [H, R]; unless 0, the share of a row that replaces the count
    replace: bool = False  # an entry's factor is the number of its draws
    labor: bool = False  # an entry's factor is one over its chance
    latest: bool = False  # timed rows give their last entries
    disjoint: bool = False  # each seed grows a tree that shares no node with another
    induced: bool = False  # the edges are all those among the nodes reached
    compressed: bool = False  # for one relation: give row pointers in place of row ids


class Seeds(NamedTuple):
    """Where one call of `Backend.expand` starts. Trees are numbered through all the types.

    A tree's `limits` are the first time that it does not see, and the start and the stop of the
    part of `hidden` that holds for it. Only each such part need then be sorted.
    """

    nodes: Sequence[Tensor]  # for each type
    streams: Tensor  # a random word for each hop
    hidden: Tensor  # sorted positions never to draw
    hidden_early: bool = False  # a promise that only the first hop can meet those
    limits: Tensor | None = None  # int64 [trees, 3], in a graph with times


class Edges(NamedTuple):
    """One relation's sample in the new numbering, by row and, unless timed, then by column."""

    ends: Tensor  # [2, E]: columns, then rows; only the columns, [E], if compressed
    rowptr: Tensor | None
    positions: Tensor  # or their `names`
    factors: Tensor | None  # float64
    counts: list[int]  # for each hop; one count if induced


class Reached(NamedTuple):
    """Each type's nodes, seeds first and then as they were met; and each relation's edges."""

    nodes: list[Tensor]
    trees: list[Tensor] | None  # if disjoint
    counts: list[list[int]]  # for each type: the seeds, then the new nodes of each hop
    edges: list[Edges]


class AroundPairs(NamedTuple):
    """`Reached` for one type of node and one of edge."""

    nodes: Tensor
    node_counts: list[int]
    ends: Tensor
    positions: Tensor
    edge_counts: list[int]
    pairs: Tensor  # in the new numbering


class Linked(NamedTuple):
    """Which (source, target) pairs are no negatives: the stored ones, `others`, and self-loops."""

    pattern: Pattern
    transposed: bool  # its rows are the targets
    undirected: bool
    bipartite: bool  # (i, i) is no self-loop
    others: Tensor | None  # sorted keys, source * targets + target


class BadWeight(ValueError):
    """Its argument is the position of a weight that is negative, infinite or NaN."""


class Sampling:
    @operation
    def sample(
        self, pattern: Pattern, rows: Tensor, draw: Draw, seed: int
    ) -> tuple[Rows, Tensor | None]:
        """A sample of each given row, with factors as its values, and the positions drawn."""

    @operation
    def expand(self, graph: Relations, plan: Plan, seeds: Seeds) -> Reached:
        """Samples the seeds' rows, then the rows of the nodes that reached, once for each hop."""

    @operation
    def expand_pairs(
        self, graph: Relations, plan: Plan, pairs: Tensor, hide: tuple[int, bool], streams: Tensor
    ) -> AroundPairs:
        """`number`, `locate` and `expand` in one call, for a plan with no switch but its fan-outs.

        The graph has one type of node and one of edge, and neither times nor weights. `hide` says
        how many of the first pairs to hide, and whether their reverses too.
        """

    @operation
    def enclose(
        self, pattern: Pattern, pairs: Tensor, hops: int, cap: int, one_way: bool, seed: int
    ) -> tuple[Rows, Tensor, Tensor, Tensor]:
        """The subgraphs of a symmetric pattern within `hops` of `[2, B]` pairs of distinct nodes.

        Each hop adds at most `cap` nodes. A subgraph lacks (u, v) and, unless `one_way`, (v, u).
        Returns the block-diagonal rows, with positions as their values; the nodes; where each
        pair's nodes start; and the double-radius labels.
        """

    @operation
    def walk(
        self,
        pattern: Pattern,
        starts: Tensor,
        length: int,
        weights: Tensor | None,
        biases: tuple[float, float, float],
        seed: int,
    ) -> Tensor:
        """`[B, length + 1]` walks, which stay where they find no way on.

        `weights` are float64, finite and not negative. `biases`, the largest of which is 1, favour
        a step to the node before, to one of its neighbours, and to any other node.
        """

    @operation
    def unlinked(
        self, linked: Linked, words: Tensor, count: int, front: Tensor | None
    ) -> Tensor | None:
        """The first `count` distinct negatives among random words, or None if there are fewer.

        A word stands for the key that is its remainder by the number of cells. The result is
        `[2, P + count]`, after the `[2, P]` pairs of `front`.
        """

    @operation
    def locate(self, pattern: Pattern, pairs: Tensor, forwards: bool, backwards: bool) -> Tensor:
        """The sorted, distinct positions of `[2, B]` (column, row) pairs, or of their reverses."""

    @operation
    def number(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The distinct ids, sorted, and in the shape of `ids` each one's index among them."""

    @operation
    def gather(self, values: Tensor, index: Tensor, dim: int) -> Tensor:
        """`values.index_select(dim, index)` for a dense tensor, with its gradient."""
