"""The operations that follow relations, or see the graph as of a time."""

from ...interface.relations import Relational
from ..overlap import overlap_before
from . import counts, rows, sums


class NumbaRelational(Relational):
    follow = staticmethod(rows.follow)
    overlap_before = staticmethod(overlap_before)
    path_counts = staticmethod(counts.path_counts)
    path_ranks = staticmethod(sums.path_ranks)
    path_sums = staticmethod(sums.path_sums)
    row_sums = staticmethod(rows.row_sums)
