"""The back end for any device: vectorised torch, with every tensor made where its input is.

The host waits for the device only to learn a size or a verdict, never once for each row or step.
"""

from .lookup import distinct, find, in_range, relabel, sort_rows
from .overlap import overlap
from .product import spmm
from .sampling import sample
from .scores import common_sums
from .structure import adopt, delete, take_rows

__all__ = [
    "adopt",
    "common_sums",
    "delete",
    "distinct",
    "find",
    "in_range",
    "overlap",
    "relabel",
    "sample",
    "sort_rows",
    "spmm",
    "take_rows",
]
