"""Notices in-place edits of a tensor, through a counter that torch keeps private."""

from typing import TypeVar

from torch import Tensor

from .remembered import Remembered

T = TypeVar("T")
_ours = Remembered[bool]()


def mark_ours(matrix: T, ours: bool = True) -> T:
    """Notes that no tensor of the caller's shares memory with a sparse one."""
    _ours[matrix] = ours
    return matrix


def is_watched(container: object) -> bool:
    """Whether torch counts every edit that it makes to a container's arrays.

    It counts none in inference mode. A sparse tensor also has a counter of its own, apart from
    those of the tensors that it was built from.
    """
    if not isinstance(container, Tensor):
        return True
    return bool(_ours.get(container)) and not container.is_inference()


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
