"""What a back end provides. It trusts its arguments: the layers above have checked them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack, to_dlpack

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Pattern:
    """CSR indices that no caller can reach: in range, each row sorted and free of repeats.

    A *position* is an index into `col`.
    """

    rowptr: Tensor  # int64
    col: Tensor  # of `column_dtype(shape[1])`
    shape: tuple[int, int]
    _derived: dict[Any, Any] = field(default_factory=dict, repr=False)

    def cached(self, build: Callable[["Pattern"], T]) -> T:
        """`build(self)`, computed once and kept for as long as the pattern lives."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return self._derived[build]


def column_dtype(num_columns: int) -> torch.dtype:
    """Narrow ids halve the memory that kernels read and double what one vector holds."""
    return torch.int32 if num_columns < 2**31 else torch.int64


def borrowed(tensor: Tensor) -> Tensor:
    """An alias of a caller's tensor, for kernels to read.

    `.numpy()` on the tensor itself would forbid resizing it for good, and so `adj += other`.
    """
    return from_dlpack(to_dlpack(tensor)) if tensor.is_cpu else tensor


class Rows(NamedTuple):
    """Fresh CSR arrays for a result: int64 indices, each row sorted and free of repeats."""

    rowptr: Tensor
    col: Tensor
    values: Tensor | None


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


class Backend(Protocol):
    """Ids and positions are contiguous int64 vectors; `hidden` ones are sorted and distinct."""

    def in_range(self, ids: Tensor, bound: int) -> bool:
        """Whether 0 <= id < bound for every id."""

    def adopt(self, rowptr: Tensor, col: Tensor, shape: tuple[int, int]) -> Pattern | None:
        """A copy of unchecked arrays (`rowptr` of the right length); None if it is no Pattern."""

    def find(self, pattern: Pattern, row: Tensor, col: Tensor) -> Tensor:
        """The position of each (row, col), or -1."""

    def distinct(self, keys: Tensor) -> Tensor:
        """The distinct keys, sorted."""

    def relabel(self, known: Tensor, ids: Tensor, bound: int) -> tuple[Tensor, Tensor]:
        """Numbers ids from [0, bound) in order of first appearance, after those in `known`.

        Returns each id's number (for a known id, its first index in `known`) and, ascending, the
        index in `ids` at which each new one first appears.
        """

    def sort_rows(self, rowptr: Tensor, col: Tensor) -> tuple[Tensor, Tensor]:
        """`col` with each row sorted, and where each entry came from. No row has repeats."""

    def delete(
        self, pattern: Pattern, hidden: Tensor, values: Tensor | None
    ) -> tuple[Pattern, Rows]:
        """The graph less the hidden positions, twice, sharing no memory. Gradients flow."""

    def take_rows(self, pattern: Pattern, rows: Tensor, hidden: Tensor) -> Pattern:
        """The given rows less the hidden positions."""

    def overlap(
        self,
        left: Pattern,
        source: Tensor,
        right: Pattern,
        target: Tensor,
        caps: tuple[int | None, int | None, int | None],
        seed: int,
    ) -> list[Rows]:
        """For a = left[source[i]] and b = right[target[i]]: a & b, a - b and b - a.

        A set whose cap is None is left out. A row of n > cap entries keeps a uniform sample of
        cap entries that hold n / cap; other rows hold 1. Values are float32.
        """

    def common_sums(
        self, pattern: Pattern, source: Tensor, target: Tensor, weights: Tensor
    ) -> Tensor:
        """float64 [1 + W, B]: how many columns two rows share, then sums of `weights` over them.

        `weights` is float64 [W, columns]; W may be 0.
        """

    def sample(
        self, pattern: Pattern, rows: Tensor, draw: Draw, seed: int
    ) -> tuple[Rows, Tensor | None]:
        """A sample of each given row, with factors as its values, and the positions drawn."""

    def spmm(self, pattern: Pattern, values: Tensor | None, x: Tensor, transpose: bool) -> Tensor:
        """A @ x or A.T @ x for a 2-d x, without gradient; all float32 or all float64."""
