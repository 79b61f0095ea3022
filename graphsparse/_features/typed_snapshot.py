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
from .._kernels.interface.completion import EVIDENCE, Questions, RuleTable, StepGroups
from ..io._links import Array, Links, among, distinct
from .link_counts import LinkCounts
from .node_vectors import NodeVectors
from .pairs import NO_PAIRS, counts_from, is_among, ordered_keys
from .recency import ages, fading
from .roles import Roles, Types
from .rules import Rules
from .scoring import Features
from .snapshot import LIVE_ROWS, InMemory, in_units
from .step_index import StepIndex
from .steps import SIMILAR, both_ways, num_steps
from .structure import FeatureBudget

#: A node has a step to this many of those with the most similar features.
_SIMILAR = 10
#: The age, as in `Recency`, at which an event's strength has fallen to 1 / e.
_RECENT = 0.1
#: The similar nodes of a new one count as having this many answers beside their own.
_UNSEEN = 0.1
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
class TypedSnapshot(InMemory):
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
        size, steps = triples.shape[0], num_steps(len(ends))
        TypedSnapshot.check_size(size, len(ends))
        links = Links(Links.pair(as_answers(triples)), (size * steps, size), "bipartite")
        budget = FeatureBudget(False, False, False)
        return TypedSnapshot(links, budget, triples=triples, ends=ends, **others)

    @staticmethod
    def check_size(nodes: int, relations: int) -> None:
        if nodes * num_steps(relations) >= 2**31:
            raise ValueError(
                "the nodes times the relations must be under 2**30, "
                f"got {nodes:,} and {relations:,}"
            )

    def of(self, links: Links, learned: Rules | None = None) -> "TypedSnapshot":
        """Other triples among the same nodes."""
        same = {name: getattr(self, name) for name in ("sizes", "vectors", "weight_unit")}
        return self.of_triples(links, self.ends, learned=learned, **same)

    def with_rules(self) -> "TypedSnapshot":
        """It finds its own rules, and keeps them when it is stored or given other links."""
        bare = replace(self.merged, learned=None)
        return replace(bare, learned=bare.rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(TypedSnapshot, **{x.name: getattr(self, x.name) for x in fields(self)}), ()

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def merged(self) -> "TypedSnapshot":
        return self

    @cached_property
    def columns(self) -> Links:
        """No rows, but the triples' kind and columns."""
        return self.triples[:0]

    @cached_property
    def outline(self) -> Links:
        return Links(NO_PAIRS, (self.size * num_steps(len(self.ends)), self.size), "bipartite")

    @cached_property
    def can_change(self) -> bool:
        return len(self.triples) >= LIVE_ROWS and not self.triples.is_mirrored

    @property
    def is_timed(self) -> bool:
        return self.columns.time is not None

    @property
    def depth(self) -> int:
        """Short where each listed link is also asked about from its other end."""
        return 20 if self.columns.undirected else 50

    def amounts(self, rows: Links, age: Any) -> Array:
        """What each row adds to its link, as in `StepIndex`."""
        weight = in_units(rows, self.weight_unit or 1)
        weight = np.ones(len(rows)) if weight is None else weight
        return weight if rows.time is None else weight * (0.02 + fading(age, _RECENT))

    @property
    def steps(self) -> StepGroups:
        return self.index.graph

    @cached_property
    def index(self) -> StepIndex:
        triples, similar = self.triples, [NO_PAIRS]
        amounts = self.amounts(triples, 0 if triples.time is None else ages(triples.time))
        for first, vectors in zip(np.cumsum((0, *self.sizes)), self.vectors, strict=False):
            if vectors is not None:
                similar.append(np.array((vectors.alike >= 1 / _SIMILAR).nonzero()) + first)
        return StepIndex.of(triples, amounts, np.hstack(similar), num_steps(len(self.ends)))

    @cached_property
    def rules(self) -> Rules:
        return self.learned or Rules.of(self.steps)

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.steps, self._declared)

    @property
    def _declared(self) -> Types | None:
        if len(self.sizes) == 1:
            return None
        return Types(np.arange(len(self.sizes)).repeat(self.sizes), np.r_[0, 0, self.ends.ravel()])

    def prepare(self) -> None:
        """Its tables are built without other ranks."""

    def turned_pairs(self, pairs: Array) -> Array:
        """The same links, as answers to the questions at their other ends."""
        step, u = np.divmod(pairs[0], self.size)
        return np.stack([(step ^ self.steps.flip) * self.size + pairs[1], u])

    def key(self, pairs: Array) -> Array:
        return np.minimum(ordered_keys(pairs), ordered_keys(self.turned_pairs(pairs)))

    def holds(self, pairs: Array) -> Array:
        step, u = np.divmod(pairs[0], self.size)
        return among(self.index.key(u, step, pairs[1]), self.index.keys)

    def leaving(self, sources: Array) -> Array:
        owner, answers = self.index.ends(*np.divmod(sources, self.size)[::-1])
        return np.stack([sources[owner], answers])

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
        is_old = is_among(pairs, excluded) | self.holds(pairs)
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
        return self.index.spans(*np.divmod(questions, self.size)[::-1])[1]

    def answers_of_new(self, questions: Array) -> Array:
        """For a node that came with features alone, how many answers the similar nodes with links
        have on average. NaN for any other node."""
        found, (step, u) = np.full(len(questions), np.nan), np.divmod(questions, self.size)
        if len(new := np.flatnonzero(among(u, self.new_nodes))):
            new = new[~self.roles.has_any(u[new])]
            owner, similar = self.index.ends(u[new], np.full(len(new), SIMILAR))
            counts = self.index.spans(similar, step[new][owner])[1], self.roles.has_any(similar)
            answers, linked = (np.bincount(owner, x, len(new)) for x in counts)
            found[new] = (answers + _UNSEEN) / linked.clip(1)
        return found

    @cached_property
    def new_nodes(self) -> Array:
        """Those that only a table of features has named, ascending."""
        firsts, found = np.cumsum((0, *self.sizes)), [NO_PAIRS[0]]
        for first, vectors in zip(firsts, self.vectors, strict=False):
            if vectors is not None and vectors.is_new is not None:
                found.append(first + np.flatnonzero(vectors.is_new))
        return np.hstack(found)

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
        graph = self.steps
        sources, sizes = np.diff(graph.stepptr), np.diff(graph.start)
        targets = sources[np.arange(len(sources)) ^ graph.flip]
        links = np.bincount(graph.step, sizes, len(sources))
        # A step has as many loops as its reverse.
        looping = graph.back[graph.node.repeat(sizes) == graph.col]
        loops = np.bincount(graph.step[looping], minlength=len(sources))
        found = {"links": links, "targets": targets, "loops": loops / links.clip(1)}
        return found | {"fan_out": links / (sources + 1), "fan_in": links / (targets + 1)}

    @cached_property
    def _rule_table(self) -> RuleTable:
        return self.rules.table(self.steps)

    @cached_property
    def _counts(self) -> LinkCounts:
        return LinkCounts(self.triples, in_units(self.triples, self.weight_unit or 1))


def as_answers(triples: Links) -> Array:
    """The ascending keys of each link as an answer to the questions at both of its ends."""
    u, step, v = both_ways(triples)
    return distinct(step * triples.shape[0] + u << 32 | v)
