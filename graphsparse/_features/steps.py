"""Links with relations as steps, so that every question is (node, step, ?).

Relation r is followed forwards by step 2 r + 2 and backwards by the next. Steps 0 and 1 lead to
and from the nodes with the most similar features, which rules then use as any other link. An
undirected graph has only the even steps.
"""

import numpy as np

from .._kernels.interface.completion import Steps
from ..io._links import Array, Links

SIMILAR = 0


def step_of(relation: Array, reverse: bool = False) -> Array:
    return 2 * relation + 2 + reverse


def relation_of(step: Array) -> Array:
    """-1 for the steps between similar nodes."""
    return step // 2 - 1


def both_ways(links: Links) -> tuple[Array, Array, Array]:
    """The start, the step and the end of every row, and then of every row's reverse."""
    (u, v), step = links.pairs, step_of(np.asarray(links.relation))
    return np.r_[u, v], np.r_[step, step + (not links.undirected)], np.r_[v, u]


def as_steps(links: Links, strength: Array, similar: Array, num_steps: int) -> Steps:
    """A link's strength is the logarithm of the sum over its rows, so 1 for a single 1."""
    size, flip = links.shape[0], int(not links.undirected)
    alike = Links(similar, links.shape, links.kind, relation=np.full(similar.shape[1], -1))
    u, step, v = map(np.hstack, zip(both_ways(links), both_ways(alike), strict=True))
    keys, link = np.unique((u * num_steps + step) * size + v, return_inverse=True)
    sums = np.bincount(link, np.r_[strength, strength, np.ones(2 * len(alike))], len(keys))
    groups, start = np.unique(keys // size, return_index=True)
    (node, step), col = np.divmod(groups, num_steps), keys % size
    by_step = np.lexsort((-np.diff(start, append=len(keys)), step))
    rowptr = node.searchsorted(np.arange(size + 1))
    back = groups.searchsorted(col * num_steps + (keys // size % num_steps ^ flip))
    stepptr = step[by_step].searchsorted(np.arange(num_steps + 1))
    ids = [x.astype(np.int32) for x in (rowptr, node, step, np.append(start, len(keys)), col, back)]
    strengths = np.log2(1 + sums).astype(np.float32)
    return Steps._make([*ids, strengths, stepptr.astype(np.int32), by_step.astype(np.int32), flip])
