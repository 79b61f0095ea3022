"""Rules of the form "this path of relations leads where that relation does", with their record.

Meilicke et al., "Anytime bottom-up rule learning for knowledge graph completion", 2019. A rule is
suggested by a path that joins the ends of a link, and then tested on the nodes that have links of
that relation.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch

from .._evaluation.order import Array, places
from .._kernels import backend_for
from .._kernels.interface.completion import LONGEST_RULE, MOST_RULES, RuleTable, StepGroups
from .._sampling.hashing import hash_uniform
from .steps import relation_of

#: Rules are found and tested from at most this many pairs of a node and one of its steps.
_SAMPLE = 24_000
#: Rules get a further step while the median node has fewer walks than this without it.
_WALKS = 20_000
#: A rule's confidence is that after this many further misses.
_DOUBT = 10


@dataclass(frozen=True, eq=False)
class Rules:
    """They speak of steps and never of nodes, so they hold in any graph with those relations."""

    step: Array  # int64 [K], ascending
    body: Array  # int32 [K, L], padded with -1
    counts: Array  # float64 [K, 4], as `test_rules` gives them
    support: Array  # int64 [K]: how many nodes suggested each

    def __post_init__(self) -> None:
        """The kernels trust the arrays, and they may come from a file."""
        count, longest = self.body.shape
        found = [(x.dtype.str[1:], x.shape) for x in (self.step, self.counts, self.support)]
        is_valid = (
            found == [("i8", (count,)), ("f8", (count, 4)), ("i8", (count,))]
            and self.body.dtype == np.int32
            and 0 < longest <= LONGEST_RULE
            and (np.diff(self.step, prepend=0) >= 0).all()
            and (places(self.step) < MOST_RULES).all()
            and (self.body[:, 0] >= 0).all()
            and (self.support > 0).all()
            and (np.isfinite(self.counts) & (self.counts >= 0)).all()
        )
        if not is_valid:
            raise ValueError("the rules are malformed")

    @staticmethod
    def of(graph: StepGroups) -> "Rules":
        backend, base = backend_for(torch.device("cpu")), len(graph.stepptr)
        groups, longest = _sample(graph), _longest(graph)
        codes = np.sort(backend.find_rules(graph, groups, longest), axis=1)
        group, place = np.nonzero(np.diff(codes, axis=1, prepend=0))
        powers = base ** np.arange(longest + 1)
        keys = graph.step[groups[group]] * powers[-1] + codes[group, place]
        keys, support = np.unique(keys, return_counts=True)
        step, codes = np.divmod(keys, powers[-1])
        best = np.lexsort((codes, -support, step))
        best = best[places(step[best]) < MOST_RULES]
        step, codes, support = step[best], codes[best], support[best]

        place = powers.searchsorted(codes, "right")[:, None] - 1 - np.arange(longest)
        body = np.where(place < 0, -1, codes[:, None] // powers[place] % base - 1).astype(np.int32)
        ones = np.ones(len(step), np.float32)
        untested = RuleTable(step.searchsorted(np.arange(base)), body, ones, ones, ones)
        return Rules(step, body, backend.test_rules(graph, untested, groups), support)

    @property
    def confidence(self) -> Array:
        return self._hits / (self.counts[:, 1] + _DOUBT)

    @property
    def clarity(self) -> Array:
        """How well each explains a link: of two good rules, the shorter."""
        return self.confidence * 0.8 ** (self.body >= 0).sum(axis=1)

    def table(self, graph: StepGroups) -> RuleTable:
        flow, precision = np.stack([self._hits, self.counts[:, 2]]) / (self.counts[:, 3] + 1)
        values = (x.astype(np.float32) for x in (self.confidence, flow, precision))
        return RuleTable(self.step.searchsorted(np.arange(len(graph.stepptr))), self.body, *values)

    @property
    def _hits(self) -> Array:
        """Fewer for a rule that few nodes suggested, since those were bound to confirm it."""
        return self.counts[:, 0] * (1 - 0.5 / self.support)


def _sample(graph: StepGroups) -> Array:
    """Groups by step. Rare steps and large groups get more than their share."""
    sizes, groups = np.diff(graph.start), np.flatnonzero(relation_of(graph.step) >= 0)
    luck = hash_uniform(groups, 0) / np.sqrt(sizes[groups])
    groups = groups[np.lexsort((luck, graph.step[groups]))]
    step = graph.step[groups]
    turn = places(step) / np.sqrt(np.bincount(graph.step, sizes)[step])
    return groups[np.sort(np.argsort(turn, kind="stable")[:_SAMPLE])]


def _longest(graph: StepGroups) -> int:
    size, rowptr = len(graph.rowptr) - 1, graph.start[graph.rowptr]
    matrix = sp.csr_array((np.ones(len(graph.col)), graph.col, rowptr), (size, size))
    longest, walks = 3, (matrix @ (matrix @ matrix.sum(axis=1)))
    while longest < LONGEST_RULE and walks.any() and np.median(walks[walks > 0]) < _WALKS:
        longest, walks = longest + 1, matrix @ walks
    while len(graph.stepptr) ** (longest + 1) >= 2**63:  # a step and a body make one int64
        longest -= 1
    return longest
