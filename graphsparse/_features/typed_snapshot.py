"""One state of a graph with relations, seen as a bipartite graph from questions to their answers.

The question (node, step, ?) is the source `step * nodes + node`. So lists, their evaluation and
the best links overall need to know nothing of relations.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from .._evaluation.order import places
from .._kernels import backend_for
from .._kernels.interface.completion import EVIDENCE, Questions, RuleTable, Steps
from ..io._links import Array, Links, among, distinct
from .link_counts import LinkCounts
from .node_vectors import NodeVectors
from .recency import ages, fading
from .roles import Roles, Types
from .rules import Rules
from .scoring import Features
from .snapshot import NO_PAIRS, Snapshot, counts_from, in_units, ordered_keys
from .steps import as_steps, both_ways, step_of
from .structure import FeatureBudget

#: A node has a step to this many of those with the most similar features.
_SIMILAR = 10
#: The age, as in `Recency`, at which an event's strength has fallen to 1 / e.
_RECENT = 0.1
#: These also come as a share of their highest value among the question's first candidates.
_COMPARED = (
    *("rule_best", "rule_sum", "rule_flow", "rules2_sum", "rules3_sum", "rules2_flow"),
    *("rules3_flow", "peer_best", "peer_sum", "peer_cubes", "peer_trusted", "knn", "knn_trusted"),
    *("like", "like_best", "like_sum", "like_cosine", "like_mean", "near", "near_vote", "around"),
    *("sources", "rule_strength", "link_recent1", "pair_recent1", "answer_recent1"),
)


class Evidence(NamedTuple):
    """The candidates of some questions. Each question has at least one first candidate."""

    pairs: Array  # [2, B], by question
    is_first: Array  # these do not depend on what was asked, and come first
    features: Features  # none is negative


@dataclass(frozen=True, eq=False, kw_only=True)
class TypedSnapshot(Snapshot):
    """`links` are the questions with their known answers.

    Attributes:
        triples: the links with their relations, with the nodes numbered type after type.
        sizes: the number of nodes of each type.
        ends: `[R, 2]`, the types of each relation's source and target.
        vectors: the features of each type.
        learned: the rules to use; without them, this graph's own are found.
    """

    triples: Links
    sizes: tuple[int, ...]
    ends: Array
    vectors: tuple[NodeVectors | None, ...]
    learned: Rules | None = None

    @staticmethod
    def of_triples(triples: Links, ends: Array, **others: Any) -> "TypedSnapshot":
        size, steps = triples.shape[0], int(step_of(np.array(len(ends))))
        if size * steps >= 2**31:
            raise ValueError(
                f"the nodes times the relations must be under 2**30, got {size:,} and {len(ends):,}"
            )
        links = Links(Links.pair(as_answers(triples)), (size * steps, size), "bipartite")
        budget = FeatureBudget(False, False, False)
        return TypedSnapshot(links, budget, triples=triples, ends=ends, **others)

    def of(self, links: Links, learned: Rules | None = None) -> "TypedSnapshot":
        """Other triples among the same nodes."""
        same = {name: getattr(self, name) for name in ("sizes", "vectors", "weight_unit")}
        return self.of_triples(links, self.ends, learned=learned, **same)

    def with_rules(self) -> "TypedSnapshot":
        """It keeps the rules that it has found when it is stored or given other links."""
        return replace(self, learned=self.rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(TypedSnapshot, **{x.name: getattr(self, x.name) for x in fields(self)}), ()

    @property
    def size(self) -> int:
        return self.triples.shape[0]

    @property
    def is_timed(self) -> bool:
        return self.triples.time is not None

    @property
    def depth(self) -> int:
        """Short where each listed link is also asked about from its other end."""
        return 20 if self.triples.undirected else 50

    @property
    def _weight(self) -> Array | None:
        return in_units(self.triples, self.weight_unit or 1)

    @cached_property
    def steps(self) -> Steps:
        strength = np.ones(len(self.triples)) if self._weight is None else self._weight
        if self.triples.time is not None:
            strength = strength * (0.02 + fading(ages(self.triples.time), _RECENT))
        similar = [NO_PAIRS]
        for first, vectors in zip(np.cumsum((0, *self.sizes)), self.vectors, strict=False):
            if vectors is not None:
                similar.append(np.array((vectors.alike >= 1 / _SIMILAR).nonzero()) + first)
        return as_steps(
            self.triples, strength, np.hstack(similar), self.links.shape[0] // self.size
        )

    @cached_property
    def rules(self) -> Rules:
        return self.learned or Rules.of(self.steps)

    @cached_property
    def roles(self) -> Roles:
        of_node = np.arange(len(self.sizes)).repeat(self.sizes)
        declared = Types(of_node, np.r_[0, 0, self.ends.ravel()])
        return Roles(self.steps, declared if len(self.sizes) > 1 else None)

    def turned_pairs(self, pairs: Array) -> Array:
        """The same links, as answers to the questions at their other ends."""
        step, u = np.divmod(pairs[0], self.size)
        return np.stack([(step ^ self.steps.flip) * self.size + pairs[1], u])

    def key(self, pairs: Array) -> Array:
        return np.minimum(ordered_keys(pairs), ordered_keys(self.turned_pairs(pairs)))

    def holds(self, pairs: Array) -> Array:
        return self.links.holds(pairs)

    def leaving(self, sources: Array) -> Array:
        return self.links.leaving(sources, self.links.keys)

    def is_unseen(self, pairs: Array) -> Array:
        ends = np.stack([pairs[0] % self.size, pairs[1]])
        return (pairs[0] >= self.links.shape[0]) | ~np.isin(ends, self.triples.pairs).all(axis=0)

    def allows(self, pairs: Array) -> Array:
        """The answer is of the right type, and is the source only if the relation has loops."""
        step, u = np.divmod(pairs[0], self.size)
        has_loops = self._of_steps["loops"][step] > 0
        return self.roles.can_end(step, pairs[1]) & ((u != pairs[1]) | has_loops)

    def popularity(self, pairs: Array) -> Array:
        """The share of the step's sources that have each answer."""
        sources = np.diff(self.steps.stepptr)[pairs[0] // self.size]
        return self.num_answers(self.turned_pairs(pairs)[0]) / sources.clip(1)

    def popular_pairs(self, sources: Array, k: int, excluded: Array) -> Array:
        barred = counts_from(excluded, sources)
        pairs = self._commonest(sources, k + 1 + self.num_answers(sources) + barred)
        is_old = among(ordered_keys(pairs), ordered_keys(excluded)) | self.holds(pairs)
        return pairs[:, ~is_old & self.allows(pairs)]

    def _commonest(self, questions: Array, counts: Array) -> Array:
        """So many nodes of the right type for each question, the step's commonest answers first."""
        steps, graph, found = questions // self.size, self.steps, [NO_PAIRS]
        for step in distinct(steps):
            first, last = graph.stepptr[step ^ graph.flip :][:2]
            nodes = graph.node[graph.by_step[first:last]]
            if len(nodes) < counts[steps == step].max():
                others = np.flatnonzero(self.roles.can_end(step, np.arange(self.size)))
                nodes = np.r_[nodes, np.setdiff1d(others, nodes, assume_unique=True)]
            owners = questions[steps == step].repeat(counts[steps == step].clip(0, len(nodes)))
            found.append(np.stack([owners, nodes[places(owners)]]))
        return np.hstack(found)

    def evidence(self, questions: Array, depth: int = 0, asked: Array = NO_PAIRS) -> Evidence:
        """For ascending questions: see the kernel `evidence`. `asked` are sorted pairs of those."""
        firsts, sizes, v, table = backend_for(torch.device("cpu")).evidence(
            self.steps, self._rule_table, self._asking(questions, asked), depth, self.is_timed
        )
        pairs = np.stack([questions.repeat(sizes), v])
        is_first = places(pairs[0]) < firsts.repeat(sizes)
        step, u = np.divmod(pairs[0], self.size)
        found = dict(zip(EVIDENCE, table, strict=True)) | self._counts.features(u, step, v)
        found |= {"is_source": u == v, "is_allowed": self.allows(pairs)}
        found["answer_share"] = found["sources"] / (found["degree"] + 1)
        found["alone_share"] = (found["answer_alone"] + 0.5) / (found["sources"] + 1)
        for name in found.keys() & _COMPARED:
            highest = np.maximum.reduceat(found[name] * is_first, sizes.cumsum() - sizes)
            found[f"{name}_compared"] = (found[name] / (highest + 1e-20).repeat(sizes)).clip(0, 2)
        found |= {name: x.repeat(sizes) for name, x in self._of_questions(questions).items()}
        return Evidence(pairs, is_first, found)

    def best_paths(self, pairs: Array) -> Array:
        """`[B, 1 + L]`, as the kernel gives them, for pairs in any order."""
        keys, which = np.unique(ordered_keys(pairs), return_inverse=True)
        asking = self._asking(distinct(pairs[0]), Links.pair(keys))
        rules = self._rule_table._replace(confidence=self.rules.clarity.astype(np.float32))
        return backend_for(torch.device("cpu")).best_paths(self.steps, rules, asking)[which]

    def num_answers(self, questions: Array) -> Array:
        return counts_from(self.links.pairs, questions)

    def _asking(self, questions: Array, pairs: Array) -> Questions:
        step, node = np.divmod(questions, self.size)
        ptr = np.append(pairs[0].searchsorted(questions), pairs.shape[1])
        return Questions(node, step, ptr, pairs[1].copy())

    def _of_questions(self, questions: Array) -> Features:
        (step, u), graph = np.divmod(questions, self.size), self.steps
        found = {f"step_{name}": values[step] for name, values in self._of_steps.items()}
        found["source_fit_best"], found["source_fit_mean"] = self.roles.fit(u, step)
        found["source_degree"] = graph.start[graph.rowptr[u + 1]] - graph.start[graph.rowptr[u]]
        return found | {"source_answers": self.num_answers(questions)}

    @cached_property
    def _of_steps(self) -> Features:
        sources = np.diff(self.steps.stepptr)
        targets = sources[np.arange(len(sources)) ^ self.steps.flip]
        step, u = np.divmod(self.links.pairs[0], self.size)
        links, loops = (
            np.bincount(step, x, len(sources)) for x in (None, u == self.links.pairs[1])
        )
        found = {"links": links, "targets": targets, "loops": loops / links.clip(1)}
        return found | {"fan_out": links / (sources + 1), "fan_in": links / (targets + 1)}

    @cached_property
    def _rule_table(self) -> RuleTable:
        return self.rules.table(self.steps)

    @cached_property
    def _counts(self) -> LinkCounts:
        return LinkCounts(self.triples, self._weight)


def as_answers(triples: Links) -> Array:
    """The ascending keys of each link as an answer to the questions at both of its ends."""
    u, step, v = both_ways(triples)
    return distinct(step * triples.shape[0] + u << 32 | v)
