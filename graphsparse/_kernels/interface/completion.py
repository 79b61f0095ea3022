"""The operations that answer questions: which nodes does this step lead to from this node?

A step is a relation, followed forwards or backwards. The operations run on the CPU, on NumPy
arrays. Their work for one question is bounded, whatever the degrees around it.
"""

from typing import NamedTuple

from ..editions import Array
from .fallback import operation

#: No rule has more steps than this.
LONGEST_RULE = 6
#: No step has more rules than this.
MOST_RULES = 3000
#: The rows of the table that `evidence` gives. `cpu/completion/tallies.py` says what each means.
EVIDENCE = (
    *(f"rules{n}_{kind}" for n in (1, 2, 3, 4) for kind in ("best", "sum", "flow")),
    *("rule_best", "rule_second", "rule_sum", "rule_flow", "rule_strength"),
    *("peer_best", "peer_sum", "peer_cubes", "peer_trusted", "peer_similarity"),
    *("knn", "knn_best", "knn_trusted", "like", "near", "near2", "near3", "near_vote", "around"),
    *("strength", "like_best", "like_sum", "like_mean", "like_cosine", "like_rare"),
    *("near_neighbors", "near_sources", "similar_sources", "fit_best", "fit_mean", "fit_least"),
    *("sources", "targets", "degree"),
)


class StepGroups(NamedTuple):
    """Links in both directions. A *group* holds those that leave one node by one step.

    Groups ascend by node and then by step. All arrays but `strength` are int32.
    """

    rowptr: Array  # each node's first group
    node: Array  # of each group
    step: Array  # of each group
    start: Array  # each group's first link
    col: Array  # each link's end
    back: Array  # the group that holds each link's reverse
    strength: Array  # float32, of each link: 1, unless it has a weight or a time
    stepptr: Array  # where each step begins in `by_step`
    by_step: Array  # the groups by step, and then the largest first
    flip: int  # `step ^ flip` is a step's reverse


class RuleTable(NamedTuple):
    """A rule says that a path of certain steps, its body, leads where one step does."""

    ptr: Array  # each step's first rule
    body: Array  # int32 [K, L], padded with -1
    confidence: Array  # float32: the share of its paths that end at an answer
    flow: Array  # float32: answers for each random walk that follows it to the end
    precision: Array  # float32: the share of those walks that end at an answer


class Questions(NamedTuple):
    """Ascending by step. All arrays are int64."""

    node: Array
    step: Array
    ptr: Array  # each question's first target
    targets: Array  # the nodes that are asked about in particular


class Completion:
    @operation
    def find_rules(self, graph: StepGroups, groups: Array, longest: int) -> Array:
        """For each group, codes of some paths that end where it does, padded with 0.

        A code's digits are the path's steps plus 1, in the base `len(graph.stepptr)`.
        """

    @operation
    def test_rules(self, graph: StepGroups, rules: RuleTable, groups: Array) -> Array:
        """float64 `[K, 4]`: from the nodes of the groups, which ascend by step, each rule's paths
        that end in the group, all its paths, and the chance of a random walk along each kind."""

    @operation
    def best_paths(self, graph: StepGroups, rules: RuleTable, questions: Questions) -> Array:
        """int64 `[B, 1 + L]`: each target's most confident rule or -1, and its path's nodes."""

    @operation
    def evidence(
        self, graph: StepGroups, rules: RuleTable, questions: Questions, depth: int, repeats: bool
    ) -> tuple[Array, Array, Array, Array]:
        """Each question's candidates, with what speaks for them.

        Its *first* candidates are the best few by each of several kinds of evidence, and include
        known answers only with `repeats`. The best `depth` by each follow, and then its targets.

        Returns:
            The numbers of first candidates and of all, the nodes, and float32 `[EVIDENCE, nodes]`.
        """
