"""A fitted `LinkPredictor` as a lister, so that its work can be streamed and shared."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

import graphsparse as gs

from .fitted import Fitted
from .lists import Link, Lister
from .observed import Array
from .reasons import Reasons


class LearnedLister(Lister):
    """Its `sources` are ascending rows. With `repeats`, earlier partners are listed too."""

    gives_reasons = True

    def __init__(
        self,
        state: Fitted,
        top_k: int,
        sources: Tensor | None = None,
        repeats: bool = False,
    ) -> None:
        self._state, self._repeats = state, repeats
        super().__init__(self._state.names.shape, state.snapshot.links.kind, top_k, sources)
        self._shift = np.array([[0], [self.offset]])

    def lists(self, sources: Tensor, k: int, key: int) -> gs.Candidates:
        found = self._state.lists(sources.numpy(), k, self._repeats)
        pairs, scores = map(np.hstack, zip(*found, strict=True))
        return gs.Candidates(torch.from_numpy(pairs + self._shift), torch.from_numpy(scores))

    def scores(self, pairs: Tensor, key: int) -> Tensor:
        return torch.from_numpy(self._state.scores(self.by_side(pairs)))

    def described(self, pairs: Tensor, scores: Tensor) -> Iterator[list[Link]]:
        why, is_pair = np.full(len(scores), "the same node", object), (pairs[0] != pairs[1]).numpy()
        why[is_pair] = self._reasons.of(self.by_side(pairs)[:, is_pair])
        rows = zip(*pairs.tolist(), scores.tolist(), why, strict=True)
        yield [Link(u, v, score, [], text) for u, v, score, text in rows]

    def by_side(self, pairs: Tensor) -> Array:
        return pairs.numpy() - self._shift

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self._state.snapshot, self._state.names.texts)
