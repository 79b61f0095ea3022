"""One set of examples teaches both the ranker that is judged and the ranker that is used."""

from collections.abc import Callable, Iterable

import numpy as np

from .._features.snapshot import Snapshot
from ..io._links import Array, Links, among
from .examples import Examples, collect, folds_of
from .holdouts import Holdout
from .ranker import Ranker, RankerModel

#: A ranker learns from about this many hidden links.
_LINKS = 30_000
#: This many are enough for one that is only compared with the scorers.
_TRIAL = 4000
#: A judged ranker is used as it is if it learned from this share of the links.
_NEARLY_ALL = 0.8

_Advance = Callable[[float], None]


class Lessons:
    def __init__(
        self, folds: Iterable[tuple[Holdout, Snapshot]], seed: int, advance: _Advance
    ) -> None:
        self._examples, self._keys, self._places = collect(folds, _LINKS, seed, advance)
        self._seed, self._links = seed, int(self._examples.is_link.sum())
        self._final: RankerModel | None = None

    def blind_to(
        self, place: int, seen: Snapshot, sources: Array, advance: _Advance
    ) -> RankerModel:
        """A ranker that has seen no label of the ascending sources in the fold at that place.

        What one source did later tells of the others too. So after a cut in time, and where too
        few examples are left, it learns from the seen links alone.
        """
        u, v = Links.pair(self._keys)
        is_judged = among(u, sources) | (among(v, sources) & seen.outline.undirected)
        is_free = ~is_judged | (self._places != place)
        links = np.count_nonzero(self._examples.is_link & is_free)
        if self._examples.is_future or links < min(_TRIAL, self._links / 2):
            seed = self._seed + 1
            return self._fit(
                collect(folds_of(seen, seed), _TRIAL, seed, lambda _: None)[0], advance
            )
        model = self._fit(self._examples.take(is_free), advance)
        if links >= _NEARLY_ALL * self._links > _TRIAL:
            self._final = model
        return model

    def final(self, advance: _Advance) -> RankerModel:
        return self._final or self._fit(self._examples, advance)

    def _fit(self, examples: Examples, advance: _Advance) -> RankerModel:
        return RankerModel(Ranker.fit(examples, self._seed, advance), examples.is_future)
