"""Notices in-place edits of a tensor, through a counter that torch keeps private."""

from torch import Tensor


def edit_count(tensor: Tensor) -> object:
    """A value that is equal in two calls only if torch saw no edit between them.

    Torch counts none on inference tensors. Should it drop the counter, no two values are equal,
    so nothing is taken from a cache.
    """
    if tensor.is_inference():
        return 0
    count = getattr(tensor, "_version", None)
    return object() if count is None else count


def stamp(tensor: Tensor) -> tuple:
    """Also tells one dense tensor's memory from another's."""
    return tensor.data_ptr(), tensor.shape, edit_count(tensor)
