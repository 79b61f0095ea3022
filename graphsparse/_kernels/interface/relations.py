"""The operations that follow relations, or see the graph as of a time.

A *step* is a relation with a direction: `2 r` follows r forwards and `2 r + 1` backwards. In an
undirected graph the step is r itself. Times are int64 that sort as the user's times do.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from .arrays import Pattern, Rows
from .fallback import operation
from .one_hop import Caps
from .walks import Ranked, Ranking


class LinkRows(NamedTuple):
    """A graph whose rows list the nodes that one step leads to from one node.

    A node's rows are adjacent, and in order of step.
    """

    pattern: Pattern  # its last row is empty
    #: `[nodes, steps]`, whose positions number the rows. None if every node has a row for each.
    groups: Pattern | None
    num_steps: int
    flip: int  # XORed onto a step, it gives the reverse: 1, or 0 if undirected
    steps: Tensor  # int32: each position's step
    times: Tensor | None  # when each position's link first appeared
    weights: Tensor | None  # float64: each position's weight, of all times together
    #: With times and weights: pointers from the positions into the events' times and weights.
    events: tuple[Tensor, Tensor, Tensor] | None
    hidden: Tensor  # positions never to take, in any order and perhaps repeated

    @property
    def size(self) -> int:
        return self.pattern.shape[1]

    def rows_of(self, nodes: Tensor, steps: Tensor | int, find: Callable[..., Tensor]) -> Tensor:
        """The row of each node's step, by a back end's `find`."""
        if self.groups is None:
            return nodes if self.num_steps == 1 else nodes * self.num_steps + steps
        wanted = torch.full_like(nodes, steps) if isinstance(steps, int) else steps
        return find(self.groups, nodes, wanted).remainder_(self.pattern.shape[0])


class Metapath(NamedTuple):
    """`D_0^-e0 A_1 D_1^-e1 ... A_k D_k^-ek`.

    A degree is that of the step which leaves the node; at the last node, of the step back.
    """

    steps: tuple[int, ...]
    exponents: tuple[float, ...]

    def degree_steps(self, flip: int) -> tuple[int, ...]:
        return *self.steps, self.steps[-1] ^ flip


class Batch(NamedTuple):
    """Pairs, and what each of them may not see."""

    source: Tensor
    target: Tensor
    before: Tensor | None = None  # a pair sees the events that are earlier than this
    cut: Tensor | None = None  # [3, B]: a link to do without; the relation -1 stands for all


class TooManyPaths(ValueError):
    """More sequences of steps join the pairs than the caller allows."""


class Relational:
    @operation
    def follow(self, graph: LinkRows, rows: Tensor, before: Tensor | None) -> Rows:
        """What can be seen of each row, with float64 weights if the graph has any."""

    @operation
    def row_sums(self, graph: LinkRows, rows: Tensor, before: Tensor | None) -> Tensor:
        """float64 [B]: the degrees of the rows that `follow` would give."""

    @operation
    def overlap_before(
        self, pattern: Pattern, times: Tensor, batch: Batch, caps: Caps, seed: int
    ) -> list[Rows]:
        """`overlap` of two rows of one pattern, whose positions have these times."""

    @operation
    def path_sums(self, graph: LinkRows, path: Metapath, batch: Batch) -> Tensor:
        """float64 [B]: the entries of the product."""

    @operation
    def path_ranks(
        self, graph: LinkRows, path: Metapath, sources: Tensor, ranking: Ranking
    ) -> Ranked:
        """Each source's best targets by `path_sums`."""

    @operation
    def path_counts(
        self, graph: LinkRows, batch: Batch, max_length: int, most: int
    ) -> tuple[Rows, Tensor]:
        """The float64 weight of each pair's walks by sequence of steps, and the columns' codes.

        A code has the digits `step + 1` in base `num_steps + 1`, and the codes ascend. Raises
        TooManyPaths if there are over `most`. `max_length` is at most 4.
        """
