"""The operations that draw at random."""

from typing import NamedTuple

import torch
from torch import Tensor

from .arrays import Pattern, Rows
from .fallback import operation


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


class Sampling:
    @operation
    def sample(
        self, pattern: Pattern, rows: Tensor, draw: Draw, seed: int
    ) -> tuple[Rows, Tensor | None]:
        """A sample of each given row, with factors as its values, and the positions drawn."""
