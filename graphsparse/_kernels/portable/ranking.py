"""Boosted trees for many pairs at once, and the best of each row."""

import torch
from torch import Tensor


def tree_sums(
    table: Tensor, feature: Tensor, threshold: Tensor, left_leaves: Tensor, value: Tensor
) -> Tensor:
    sums = value.new_zeros(table.size(1))
    bits = torch.arange(value.size(1), device=table.device)[:, None]
    for tree in range(len(feature)):
        goes_right = table[feature[tree]] > threshold[tree, :, None]
        ruled_out = (left_leaves[tree] >> bits & 1).float() @ goes_right.float()
        sums += value[tree, ruled_out.argmin(0)]
    return sums


def best_in_rows(rowptr: Tensor, scores: Tensor, k: int) -> Tensor:
    row = torch.repeat_interleave(rowptr.diff())
    return best_first(row, scores)[torch.arange(len(row), device=row.device) - rowptr[row] < k]


def best_first(row: Tensor, scores: Tensor) -> Tensor:
    """The order that sorts entries by row, and then by falling score. Ties keep their order."""
    order = scores.argsort(descending=True, stable=True)
    return order[row[order].argsort(stable=True)]
