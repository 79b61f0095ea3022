"""Links with relations as steps, so that every question is (node, step, ?).

Relation r is followed forwards by step 2 r + 2 and backwards by the next. Steps 0 and 1 lead to
and from the nodes with the most similar features, which rules then use as any other link. An
undirected graph has only the even steps.
"""

import numpy as np

from ..io._links import Array, Links

SIMILAR = 0


def step_of(relation: Array, reverse: bool = False) -> Array:
    return 2 * relation + 2 + reverse


def num_steps(relations: int) -> int:
    return 2 * relations + 2


def relation_of(step: Array) -> Array:
    """-1 for the steps between similar nodes."""
    return step // 2 - 1


def both_ways(links: Links) -> tuple[Array, Array, Array]:
    """The start, the step and the end of every row, and then of every row's reverse."""
    (u, v), step = links.pairs, step_of(np.asarray(links.relation))
    return np.r_[u, v], np.r_[step, step + (not links.undirected)], np.r_[v, u]
