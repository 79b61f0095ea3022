"""The best k of a stream of (score, id), as a heap with the worst at its root.

Of two equal scores, the one with the smaller id is the better.
"""

from ..runtime.jit import Array, primitive


@primitive
def _is_worse(score: float, item: int, other_score: float, other_item: int) -> bool:
    return score < other_score or (score == other_score and item > other_item)


@primitive
def _replace_root(scores: Array, items: Array, size: int, score: float, item: int) -> None:
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += _is_worse(scores[child + 1], items[child + 1], scores[child], items[child])
        if not _is_worse(scores[child], items[child], score, item):
            break
        scores[at], items[at], at = scores[child], items[child], child
    scores[at], items[at] = score, item


@primitive
def offer(scores: Array, items: Array, size: int, k: int, score: float, item: int) -> int:
    """Adds the item if it is among the best k >= 1 so far, and returns the heap's new size."""
    if size == k:
        if _is_worse(scores[0], items[0], score, item):
            _replace_root(scores, items, size, score, item)
        return size
    at = size
    while at > 0:
        parent = (at - 1) >> 1
        if not _is_worse(score, item, scores[parent], items[parent]):
            break
        scores[at], items[at], at = scores[parent], items[parent], parent
    scores[at], items[at] = score, item
    return size + 1


@primitive
def sort_best_first(scores: Array, items: Array, size: int) -> None:
    for last in range(size - 1, 0, -1):
        score, item = scores[last], items[last]
        scores[last], items[last] = scores[0], items[0]
        _replace_root(scores, items, last, score, item)
