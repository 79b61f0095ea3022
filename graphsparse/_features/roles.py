"""Which nodes can stand at the ends of a relation. A node's *roles* are the steps that leave it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from .._kernels.interface.completion import StepGroups
from ..io._links import Array, among, distinct
from .steps import SIMILAR, relation_of

#: Two roles go together if this share of the nodes with the rarer one have both.
_TOGETHER = 0.1


class Types(NamedTuple):
    of_node: Array
    of_step: Array  # the type that each step leaves


class Roles:
    """Where a graph declares no types, nodes are of one type if a chain of roles joins them."""

    def __init__(self, graph: StepGroups, declared: Types | None) -> None:
        self._graph, self._flip, self._declared = graph, graph.flip, declared
        shape = len(graph.rowptr) - 1, len(graph.stepptr) - 1
        is_link = 1.0 * (relation_of(graph.step) >= 0)
        self._held = sp.csr_array((is_link, graph.step, graph.rowptr), shape, copy=True)
        self._held.eliminate_zeros()
        self.counts = np.diff(graph.stepptr)

    def after(
        self, graph: StepGroups, declared: Types | None, changed: Array, ids: Array | None
    ) -> "Roles":
        """Those of a later graph, in which some nodes have changed and the old ones have `ids`."""
        other, changed = Roles(graph, declared), distinct(changed)
        known = changed if ids is None else ids.searchsorted(changed[among(changed, ids)])
        old, new = self._held[known], other._held[changed]
        other._both = sp.csr_array(self._both + (new.T @ new - old.T @ old)).sorted_indices()
        return other

    def has_any(self, nodes: Array) -> Array:
        return self._held.indptr[nodes + 1] > self._held.indptr[nodes]

    def can_end(self, step: Array, nodes: Array) -> Array:
        of_node, of_step = self._types
        return (of_node[nodes] == of_step[step ^ self._flip]) | (of_node[nodes] < 0)

    def suited(self, nodes: Array, steps: Array) -> tuple[Array, Array]:
        """The places in both of each node and each step that it makes sense to ask it about."""
        if self._declared is not None:
            of_node, of_step = self._declared
            kinds = sp.eye_array(of_node.max() + 1, format="csr")
            return (kinds[of_node[nodes]] @ kinds[of_step[steps]].T).sorted_indices().nonzero()
        both = self._both.tocoo()
        rarer = np.minimum(self.counts[both.row], self.counts[both.col])
        together = sp.csc_array((both.data >= _TOGETHER * rarer, both.coords), both.shape)
        held = self._held[nodes]  # a node without a link takes the roles of the similar ones
        if (is_bare := held.sum(axis=1) == 0).any():
            held = held + sp.diags_array(1.0 * is_bare) @ self._alike[nodes] @ self._held
        return (held @ together[:, steps]).sorted_indices().nonzero()

    def fit(self, nodes: Array, steps: Array) -> Array:
        """`[2, B]`: over a node's other roles, the highest and the mean share that has the step."""
        held = self._held[nodes].tocoo()
        owner, role = (x[held.col != steps[held.row]] for x in held.coords)
        both = self._both[role, steps[owner]] if len(role) else 0
        share, best = both / (self.counts[role] + 2), np.zeros(len(nodes))
        np.maximum.at(best, owner, share)
        sums, counts = (np.bincount(owner, x, len(nodes)) for x in (share, None))
        return np.stack([best, sums / counts.clip(1)])

    def likelihood(self, nodes: Array) -> Array:
        """`[nodes, steps]`: a rough chance, from its roles, that a node has each step."""
        held = self._held[nodes]
        sums = (held @ sp.diags_array(1 / self.counts.clip(1)) @ self._both).toarray()
        return np.maximum(sums / held.sum(axis=1).clip(1)[:, None], held.toarray())

    @cached_property
    def _alike(self) -> sp.csr_array:
        graph = self._graph
        is_similar = (graph.step == SIMILAR).repeat(sizes := np.diff(graph.start))
        alike = graph.node.repeat(sizes)[is_similar], graph.col[is_similar]
        return sp.csr_array((np.ones(len(alike[0])), alike), (self._held.shape[0],) * 2)

    @cached_property
    def _both(self) -> sp.csr_array:
        return sp.csr_array(self._held.T @ self._held).sorted_indices()

    @cached_property
    def _types(self) -> Types:
        """A node without a link is of type -1, which may stand anywhere."""
        if self._declared is not None:
            return self._declared
        of_step, of_node = connected_components(self._both)[1], np.full(self._held.shape[0], -1)
        nodes = np.flatnonzero(np.diff(self._held.indptr))
        of_node[nodes] = of_step[self._held.indices[self._held.indptr[nodes]]]
        return Types(of_node, of_step)
