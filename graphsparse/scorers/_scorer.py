"""What a scorer must provide, and what it is asked."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from .._graph.network import network, own_weights
from .._graph.view import View
from .._kernels.interface.walks import Network, Ranked, Ranking


@dataclass(frozen=True)
class Query:
    """The graph and the options of one call."""

    graph: View
    exclude: Tensor | None = None
    undirected: bool = True
    leave_one_out: bool = False
    cap: int = 0  # see `Series`
    seed: int = 0
    precise: bool = False

    @cached_property
    def network(self) -> Network:
        return network(self.graph, self.exclude, self.undirected)

    def each_pair(
        self,
        source: Tensor,
        target: Tensor,
        score: Callable[[Tensor, Tensor, Tensor | None], Tensor],
    ) -> Tensor:
        """`score(u, v, lost)` on the network's nodes. `lost` is None, or their `own_weights`.

        Only the pairs that have an edge to leave out are cut, since the others can share work.
        """
        target = target + self.network.split
        if not self.leave_one_out:
            return score(source, target, None)
        lost = own_weights(self.network, source, target)
        cut, scores = lost.any(0), lost.new_empty(len(source))
        scores[cut] = score(source[cut], target[cut], lost[:, cut])
        scores[~cut] = score(source[~cut], target[~cut], None)
        return scores


class Scorer(ABC):
    """A scorer is a frozen dataclass with the two abstract methods."""

    @abstractmethod
    def _score(self, query: Query, source: Tensor, target: Tensor) -> Tensor:
        """float64 `[B]`."""

    @abstractmethod
    def _rank(self, query: Query, sources: Tensor, ranking: Ranking) -> Ranked:
        """The best targets among those that the scorer reaches, with the scores of `_score`."""

    def _crosses_sides(self) -> bool:
        """Whether it can score a pair from the two sides of a bipartite graph."""
        return True


def as_number(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """A real number strictly between the bounds."""
    value = value.item() if isinstance(value, Tensor) and value.numel() == 1 else value
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not low < float(value) < high:
        rule = (
            "finite"
            if low == -math.inf
            else f"over {low:g}" + f" and under {high:g}" * (high < math.inf)
        )
        raise ValueError(f"{name} must be {rule}, got {value}")
    return float(value)


def finite(values: Tensor) -> Tensor:
    """A term that would divide by zero is 0."""
    return torch.nan_to_num(values, 0.0, 0.0, 0.0)
