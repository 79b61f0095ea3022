"""Scores that add up walks of a few steps."""

from abc import abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from .._graph.arguments import as_count, as_number
from .._graph.network import degrees_less, of_degrees
from .._kernels.interface.walks import Ranked, Ranking, Series
from ._scorer import Query, Scorer, finite

_MOST_STEPS = 32


@dataclass(frozen=True)
class _Powers:
    """`degree ** -exponent` for each exponent, and 0 for a node without edges."""

    exponents: tuple[float, ...]

    def __call__(self, degree: Tensor) -> Tensor:
        rows = [finite(degree**-exponent) for exponent in self.exponents]
        return torch.stack(rows) if rows else degree.new_empty(0, *degree.shape)


class SumOfWalks(Scorer):
    """`sum(c[l - 1] * D^-e0 A D^-e1 ... A D^-el)`; with several terms, the inner e are equal."""

    @abstractmethod
    def _terms(self, bipartite: bool) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The k coefficients and the k + 1 exponents."""

    def _score(self, query: Query, source: Tensor, target: Tensor) -> Tensor:
        net, (series, inner, first, last) = query.network, self._parts(query)

        def score(u: Tensor, v: Tensor, lost: Tensor | None) -> Tensor:
            cut = None
            if lost is not None:
                cut = inner(degrees_less(net.out, torch.stack([u, v]), lost)).permute(1, 2, 0)
                cut = cut.contiguous()
            sums = query.graph.backend.walk_sums(net, u, v, series, cut)
            for steps, nodes, exponent in (net.out, u, first), (net.into, v, last):
                if exponent:
                    degrees = degrees_less(steps, nodes, None if lost is None else lost[0])
                    sums *= _Powers((exponent,))(degrees)[0]
            return sums

        return query.each_pair(source, target, score)

    def _score_before(self, query: Query, source: Tensor, target: Tensor) -> Tensor:
        coefficients, exponents = self._terms(query.graph.kind == "bipartite")
        batch, scores = query.batch(source, target), torch.zeros_like(source, dtype=torch.float64)
        for steps, coefficient in enumerate(coefficients, 1):
            if coefficient:
                scores += coefficient * query.sums_before(
                    batch, (*exponents[:steps], exponents[-1])
                )
        return scores

    def _rank(self, query: Query, sources: Tensor, ranking: Ranking) -> Ranked:
        net, (series, _, first, last) = query.network, self._parts(query)
        by_source = _Powers((first,))(net.out.degree[sources])[0]
        by_target = of_degrees(net.into, _Powers((last,)), keep=True)[0] if last else None
        return query.graph.backend.walk_ranks(net, sources, series, (by_source, by_target), ranking)

    def _parts(self, query: Query) -> tuple[Series, _Powers, float, float]:
        coefficients, (first, *inner, last) = self._terms(query.graph.kind == "bipartite")
        powers = _Powers(tuple(sorted(set(inner) - {0})))
        scales = of_degrees(query.network.out, powers, keep=True)
        rows = tuple(powers.exponents.index(exponent) if exponent else -1 for exponent in inner)
        series = Series(coefficients, scales, rows, False, query.cap, query.seed, query.precise)
        return series, powers, first, last


@dataclass(frozen=True, init=False, repr=False)
class Walk(SumOfWalks):
    """The walks of k steps from u to v: `[D^-e0 A D^-e1 A ... A D^-ek](u, v)`.

    On a directed graph D is the out-degree, but the in-degree at the last node. On a bipartite one
    the steps alternate between A and its transpose, so k must be odd. L3 is from Kovács et al.,
    "Network-based prediction of protein interactions", 2019, and RP3β from Paudel et al.,
    "Updatable, accurate, diverse, and scalable recommendations", 2016.

    Args:
        exponents: one for each of the k + 1 nodes of a walk, for k from 2 to 5.

    >>> import graphsparse as gs
    >>> path = gs.from_edge_index(torch.tensor([[0, 1, 2], [1, 2, 3]]), 4, undirected=True)
    >>> gs.link_scores(path, torch.tensor([[0], [3]]), Walk(0, 0.5, 0.5, 0))
    tensor([0.5000])
    """

    exponents: tuple[float, ...]

    def __init__(self, *exponents: float) -> None:
        if not 3 <= len(exponents) <= 6:
            raise ValueError(
                "Walk takes 3 to 6 exponents, one for each node on a walk of 2 to 5 steps, "
                f"got {len(exponents)}"
            )
        numbers = (as_number(x, f"exponents[{i}]") for i, x in enumerate(exponents))
        object.__setattr__(self, "exponents", tuple(numbers))

    def __repr__(self) -> str:
        return f"Walk({', '.join(f'{exponent:g}' for exponent in self.exponents)})"

    def _terms(self, bipartite: bool) -> tuple[tuple[float, ...], tuple[float, ...]]:
        return (*[0.0] * (len(self.exponents) - 2), 1.0), self.exponents

    def _crosses_sides(self) -> bool:
        return len(self.exponents) % 2 == 0


@dataclass(frozen=True)
class Katz(SumOfWalks):
    """The sum of `beta^l A^l(u, v)` for l from 1 to `steps`.

    Katz, "A new status index derived from sociometric analysis", 1953.

    Args:
        beta: what each step multiplies a walk's weight by.
        steps: the longest walk, at most 32.

    >>> import graphsparse as gs
    >>> path = gs.from_edge_index(torch.tensor([[0, 1], [1, 2]]), 3, undirected=True)
    >>> gs.link_scores(path, torch.tensor([[0], [2]]), Katz(0.5))
    tensor([0.2500])
    """

    beta: float = 0.005
    steps: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "beta", as_number(self.beta, "beta", 0))
        object.__setattr__(self, "steps", as_count(self.steps, "steps", 1))
        if self.steps > _MOST_STEPS:
            raise ValueError(f"steps must be at most {_MOST_STEPS}, got {self.steps}")

    def _terms(self, bipartite: bool) -> tuple[tuple[float, ...], tuple[float, ...]]:
        coefficients = damped_terms(self.beta, self.steps, bipartite)
        return coefficients, (0.0,) * (len(coefficients) + 1)


def damped_terms(damping: float, steps: int, bipartite: bool) -> tuple[float, ...]:
    """Only walks of odd length end on the other side of a bipartite graph."""
    lengths = range(1, steps + 1 - (bipartite and steps % 2 == 0))
    return tuple(0.0 if bipartite and length % 2 == 0 else damping**length for length in lengths)
