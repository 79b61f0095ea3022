"""The operations that follow several edges."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from ..editions import Array
from .arrays import Pattern, Rows
from .fallback import operation

T = TypeVar("T")


class Patch(NamedTuple):
    """Rows that take the place of a pattern's. Only a back end that `reads_patches` gets one."""

    rows: Array  # ascending
    bounds: Array  # [rows, 2]: where each lies in `col` and `weights`
    degrees: Array
    col: Array
    weights: Array
    #: The longer arrays of which those two are the start. The next patch takes them to append to.
    room: list[tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Steps:
    """The edges at each node, in one direction."""

    pattern: Pattern  # square, without self-loops
    weights: Tensor | None  # float64 and positive, one for each position
    hidden: Tensor  # sorted positions that no walk takes
    degree: Tensor  # float64: each row's visible entries, or the sum of their weights
    #: The same edges before any were hidden or patched, and the rows in which these differ.
    origin: "tuple[Steps, Tensor] | None" = None
    patch: Patch | None = None  # never beside hidden edges
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def whole(self) -> "Steps":
        return self.origin[0] if self.origin else self

    def cached(self, build: Callable[["Steps"], T]) -> T:
        if build not in self._derived:
            self._derived[build] = build(self)
        return self._derived[build]

    def to(self, device: torch.device | str) -> "Steps":
        weights = None if self.weights is None else self.weights.to(device)
        return Steps(
            self.pattern.to(device), weights, self.hidden.to(device), self.degree.to(device)
        )


@dataclass(frozen=True, eq=False)
class Network:
    """A graph as walks see it. A bipartite one is undirected, with its rows before its columns."""

    out: Steps
    into: Steps  # the very same object if the graph is symmetric
    mutual: bool  # whether cutting the edge (u, v) cuts (v, u) too
    split: int = 0  # the number of rows, if bipartite

    @property
    def size(self) -> int:
        return self.out.pattern.shape[0]

    @property
    def device(self) -> torch.device:
        return self.out.pattern.device

    def reversed(self) -> "Network":
        return replace(self, out=self.into, into=self.out)

    def to(self, device: torch.device | str) -> "Network":
        out = self.out.to(device)
        return replace(self, out=out, into=out if self.into is self.out else self.into.to(device))


class Series(NamedTuple):
    """The matrix `sum(coefficients[l - 1] * A S_1 A ... S_(l-1) A)`, with diagonal S.

    If more than the last coefficient is non-zero, all S are the same.
    """

    coefficients: tuple[float, ...]
    scales: Tensor  # float64 [some, nodes], finite
    rows: tuple[int, ...]  # for each S its row of `scales`, or -1 for the identity
    signed: bool = False  # whether a scale may be negative
    cap: int = 0  # if positive, a step may follow a reweighted sample of this many edges of a node
    seed: int = 0
    precise: bool = False  # in float64 throughout, so that a batch cannot move a float32 result


class Ranking(NamedTuple):
    """Which targets are wanted, among the nodes that a source reaches. Never the source itself."""

    k: int | None  # the best k, by float32 score and then smaller id; or all, in any order
    blocked: list[Pattern]  # at most three; a source's row in any of them is left out
    offset: int = 0  # the node that is target 0; earlier ones are no targets
    #: For `walk_ranks`: its `ends` are degrees, and a sum is divided by the size of the union.
    over_union: bool = False


class Ranked(NamedTuple):
    counts: Tensor  # for each source
    targets: Tensor
    scores: Tensor  # float64


class Walks:
    """Pairs are (source, target) nodes. With `cut`, each is computed without its own edge."""

    reads_patches = False

    @operation
    def walk_sums(
        self, net: Network, source: Tensor, target: Tensor, series: Series, cut: Tensor | None
    ) -> Tensor:
        """float64 [B]. `cut` is [2, B, len(series.scales)]: the scales of each pair's ends then."""

    @operation
    def walk_ranks(
        self,
        net: Network,
        sources: Tensor,
        series: Series,
        ends: tuple[Tensor, Tensor | None],
        ranking: Ranking,
    ) -> Ranked:
        """Each source's best targets by the series times `ends`.

        `ends` holds a factor for each source, and perhaps one for each node.
        """

    @operation
    def best_of(self, found: Ranked, k: int) -> Ranked:
        """The best k of each source's targets."""

    @operation
    def pagerank(
        self,
        net: Network,
        source: Tensor,
        target: Tensor,
        alpha: float,
        tol: float,
        cut: Tensor | None,
    ) -> Tensor:
        """float64 [B], leaving at most `tol` times its out-degree unspread at any node.

        A dead end restarts the walk. `cut` is [2, B]: the out-degrees of each pair's ends then.
        """

    @operation
    def pagerank_ranks(
        self, net: Network, sources: Tensor, alpha: float, tol: float, ranking: Ranking
    ) -> Ranked:
        """Each source's best targets by `pagerank`."""

    @operation
    def distances(
        self, net: Network, source: Tensor, target: Tensor, limit: int, cut: bool
    ) -> Tensor:
        """int64 [B]: the number of steps on a shortest path, or 0 if that is over `limit`."""

    @operation
    def distance_ranks(self, net: Network, sources: Tensor, limit: int, ranking: Ranking) -> Ranked:
        """Each source's best targets by 1 / distance."""

    @operation
    def distance_counts(
        self, net: Network, source: Tensor, target: Tensor, hops: int, cut: bool
    ) -> Tensor:
        """int64 [B, hops + 1, hops + 1]: the other nodes, by distance from source and to target."""

    @operation
    def walk_overlap(
        self,
        net: Network,
        source: Tensor,
        target: Tensor,
        steps: tuple[int, int],
        cut: bool,
        cap: int,
        seed: int,
    ) -> Rows:
        """Row i holds A^a[source[i], w] * A^b[w, target[i]] as float32, capped as in `overlap`."""
