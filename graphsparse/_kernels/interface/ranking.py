"""The operations that turn candidates' features into lists."""

from torch import Tensor

from .fallback import operation


class Rankings:
    @operation
    def tree_sums(
        self, table: Tensor, feature: Tensor, threshold: Tensor, left_leaves: Tensor, value: Tensor
    ) -> Tensor:
        """float64 `[B]`: over T trees, the sum of the leaves that the columns of `table` end in.

        `table` is float32 `[F, B]`. Split s of tree t rules out the leaves whose bits are set in
        `left_leaves[t, s]` if `table[feature[t, s]] > threshold[t, s]`. A column ends in the
        lowest leaf that remains, which is worth `value[t, leaf]`.
        """

    @operation
    def best_in_rows(self, rowptr: Tensor, scores: Tensor, k: int) -> Tensor:
        """The positions of each row's `k >= 1` best float64 scores, best first, ties in order."""
