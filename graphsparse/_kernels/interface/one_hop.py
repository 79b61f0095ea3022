"""The operations that read no further than a node's own row."""

from torch import Tensor

from .arrays import Pattern, Rows
from .fallback import operation

#: Limits on the common set and on the two residual ones; None for a set that is not wanted.
Caps = tuple[int | None, int | None, int | None]


class OneHop:
    @operation
    def in_range(self, ids: Tensor, bound: int) -> bool:
        """Whether 0 <= id < bound for every id."""

    @operation
    def equal(self, a: Tensor, b: Tensor) -> bool:
        """Whether two vectors of integers, of one length and any widths, hold the same numbers."""

    @operation
    def adopt(self, rowptr: Tensor, col: Tensor, shape: tuple[int, int]) -> Pattern | None:
        """A copy of unchecked arrays (`rowptr` of the right length); None if it is no Pattern."""

    @operation
    def find(self, pattern: Pattern, row: Tensor, col: Tensor) -> Tensor:
        """The position of each (row, col), or -1."""

    @operation
    def distinct(self, keys: Tensor) -> Tensor:
        """The distinct keys, sorted."""

    @operation
    def relabel(self, known: Tensor, ids: Tensor, bound: int) -> tuple[Tensor, Tensor]:
        """Numbers ids from [0, bound) in order of first appearance, after those in `known`.

        Returns each id's number (for a known id, its first index in `known`) and, ascending, the
        index in `ids` at which each new one first appears.
        """

    @operation
    def delete(
        self, pattern: Pattern, hidden: Tensor, values: Tensor | None
    ) -> tuple[Pattern, Rows]:
        """The graph less the hidden positions, twice, sharing no memory. Gradients flow."""

    @operation
    def transpose(self, pattern: Pattern, order: bool) -> tuple[Pattern, Tensor | None]:
        """The transpose and, if `order`, the position that each of its entries came from."""

    @operation
    def take_rows(self, pattern: Pattern, rows: Tensor, hidden: Tensor) -> Pattern:
        """The given rows less the hidden positions."""

    @operation
    def overlap(
        self,
        left: Pattern,
        source: Tensor,
        right: Pattern,
        target: Tensor,
        caps: Caps,
        seed: int,
    ) -> list[Rows]:
        """For a = left[source[i]] and b = right[target[i]]: a & b, a - b and b - a.

        A set whose cap is None is left out. A row of n > cap entries keeps a uniform sample of
        cap entries that hold n / cap; other rows hold 1. Values are float32.
        """

    @operation
    def common_sums(
        self, pattern: Pattern, source: Tensor, target: Tensor, weights: Tensor
    ) -> Tensor:
        """float64 [1 + W, B]: how many columns two rows share, then sums of `weights` over them.

        `weights` is float64 [W, columns]; W may be 0.
        """

    @operation
    def spmm(self, pattern: Pattern, values: Tensor | None, x: Tensor, transpose: bool) -> Tensor:
        """A @ x or A.T @ x for a 2-d x, without gradient; all float32 or all float64."""
