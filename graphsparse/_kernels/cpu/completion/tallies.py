"""One thread's table of evidence, with a column for each node that a question has reached.

The question is (source, step, ?). Its *answers* are the known ones. An *attribute* of a node is a
step with its end, such as "born in Lyon", and so the group that leads back from that end. A *peer*
is another node that has answers by this step.
"""

from typing import NamedTuple

import numpy as np

from ...interface.completion import EVIDENCE, StepGroups
from ..runtime.jit import Array, primitive

# The first twelve rows are BEST, SUM and FLOW for rules of 1, 2, 3 and more steps.
(
    RULE_BEST,  # the highest confidence among the rules whose paths end here
    RULE_SECOND,  # the next highest
    RULE_SUM,  # over those paths, weighted by confidence
    RULE_FLOW,  # likewise, and by each path's chance
    RULE_STRENGTH,  # likewise, and by each path's strength
    PEER_BEST,  # the highest share of the peers with one of the source's attributes that lead here
    PEER_SUM,  # over those shares, weighted by the attribute's rarity
    PEER_CUBES,  # weighted by the share itself
    PEER_TRUSTED,  # weighted by how well the attribute's step finds peers that agree
    PEER_SIMILARITY,  # as a peer, how many rare attributes it shares with the source
    KNN,  # the vote of the most similar peers
    KNN_BEST,  # the similarity of the best that leads here
    KNN_TRUSTED,  # the vote of those most similar in trusted attributes
    LIKE,  # over its attributes, the share of their holders that are answers
    NEAR,  # random walks from the source by any steps
    NEAR2,  # those of two steps
    NEAR3,  # and of three
    NEAR_VOTE,  # the vote of the nearest peers
    AROUND,  # random walks from the answers
    STRENGTH,  # of its link from the source by this step
    NUM_TALLIED,  # the rows from here on are worked out for candidates only
) = range(EVIDENCE.index("rule_best"), EVIDENCE.index("strength") + 2)
#: A thread's table does not hold those rows, and has three of working space in their place.
NOW, NEXT, TRUSTED_SIMILARITY = range(NUM_TALLIED, NUM_TALLIED + 3)
#: A question reaches at most this many nodes. The rest share a column that nothing reads.
_REACHED = 1 << 16


class Tallies(NamedTuple):
    table: Array  # float32 [rows, columns]; column 0 stays zero
    nodes: Array  # each column's node, after the number of columns in use
    column: Array  # each node's, or 0
    out: Array  # each node's group by the question's step, plus 1; or 0
    into: Array  # likewise by the reverse step
    is_taken: Array  # for each node: it is a candidate already, or cannot be one
    held: Array  # for each attribute, how many of the answers hold it
    listed: Array  # the entries of some other array that are not zero
    scores: Array  # a heap
    items: Array
    fit: Array  # for each step, the share of the nodes with it that are some node's answer

    @staticmethod
    def empty(graph: StepGroups, depth: int) -> "Tallies":
        size = len(graph.rowptr)
        width, heap = min(size, _REACHED) + 2, max(depth, 64)
        return Tallies(
            np.zeros((NUM_TALLIED + 3, width), np.float32),
            np.zeros(width, np.int32),
            np.zeros(size, np.int32),
            np.zeros(size, np.int32),
            np.zeros(size, np.int32),
            np.zeros(size, bool),
            np.zeros(len(graph.step), np.int32),
            np.empty(_REACHED + 2, np.int32),
            np.empty(heap, np.float32),
            np.empty(heap, np.int32),
            np.empty(len(graph.stepptr), np.float32),
        )


@primitive
def column_of(tallies: Tallies, node: int) -> np.uint64:
    at = tallies.column[np.uint64(node)]
    if at == 0:
        at = tallies.nodes[0] + 1
        if at < len(tallies.nodes) - 1:
            tallies.nodes[0], tallies.nodes[at], tallies.column[np.uint64(node)] = at, node, at
    return np.uint64(at)


@primitive
def clear(tallies: Tallies) -> None:
    count, tallies.nodes[0] = tallies.nodes[0] + 1, 0
    for at in range(1, count):
        tallies.column[tallies.nodes[at]] = 0
    for row in range(len(tallies.table)):
        for at in range(count):
            tallies.table[row, at] = 0
        tallies.table[row, -1] = 0


@primitive
def size_of(graph: StepGroups, group: int) -> int:
    """0 for the group -1."""
    return graph.start[group + 1] - graph.start[group] if group >= 0 else 0


@primitive
def degree_of(graph: StepGroups, node: int) -> int:
    return graph.start[graph.rowptr[node + 1]] - graph.start[graph.rowptr[node]]


@primitive
def _spread(start: int, count: int, most: int) -> range:
    stride = 1 if count <= most else (count + most - 1) // most
    return range(np.int64(start), np.int64(start + count), np.int64(stride))


@primitive
def links_in(graph: StepGroups, group: int, most: int) -> range:
    """All, or at most `most` that are evenly spaced."""
    return _spread(graph.start[group], size_of(graph, group), most)


@primitive
def links_from(graph: StepGroups, node: int, most: int) -> range:
    return _spread(graph.start[graph.rowptr[node]], degree_of(graph, node), most)
