"""The operations that torch's sparse COO tensors lack, in plain torch.

Each function gives the result of its dense counterpart without forming a dense tensor, forwards
or backwards. Like a torch view, a result may share its indices or values with the input.
"""

from ._elementwise import broadcast_add, broadcast_div, broadcast_mul, broadcast_sub, with_values
from ._indexing import getitem
from ._lookup import gather, keep
from ._maxima import amax, softmax
from ._products import expand_rows, row_product
from ._reductions import dense_sum, mean
from ._shaping import flatten, permute, reshape, squeeze
from ._tiling import broadcast_to, repeat

__all__ = [
    "amax",
    "broadcast_add",
    "broadcast_div",
    "broadcast_mul",
    "broadcast_sub",
    "broadcast_to",
    "dense_sum",
    "expand_rows",
    "flatten",
    "gather",
    "getitem",
    "keep",
    "mean",
    "permute",
    "repeat",
    "reshape",
    "row_product",
    "softmax",
    "squeeze",
    "with_values",
]
