"""Turns a list of edges, with their relations, times and weights, into the parts of a Graph."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._kernels import Pattern
from . import patterns
from .arguments import (
    MAX_RELATIONS,
    as_count,
    as_edges,
    as_integers,
    as_times,
    check_per_edge,
    check_range,
)
from .containers import wrap
from .links import Links, pattern_of, pointers, segment_sums
from .view import trust


class EdgeColumns(NamedTuple):
    """Checked columns, in the order in which they sort."""

    source: Tensor
    target: Tensor
    relation: Tensor | None
    time: Tensor | None
    weight: Tensor | None

    @staticmethod
    def checked(
        edge_index: Any, shape: tuple[int, int], edge_type: Any, time: Any, weight: Any
    ) -> "EdgeColumns":
        source, target = as_edges(edge_index, shape)
        for name, column in ("edge_type", edge_type), ("time", time), ("weight", weight):
            if column is not None:
                check_per_edge(column, name, source)
                if column.dim() != 1 or column.is_complex():
                    raise ValueError(
                        f"{name} must hold one real number for each edge, "
                        f"got {column.dtype} of shape {list(column.shape)}"
                    )
        if weight is not None and len(bad := (~(weight.isfinite() & (weight > 0))).nonzero()):
            at = int(bad[0])
            raise ValueError(f"weight[{at}] is {weight[at]:g}, but must be finite and positive")
        relation = None if edge_type is None else as_integers(edge_type, "edge_type")
        time = None if time is None else as_times(time, "time")
        return EdgeColumns(source, target, relation, time, weight)

    def take(self, index: Tensor) -> "EdgeColumns":
        return EdgeColumns._make(None if column is None else column[index] for column in self)

    def flipped(self) -> "EdgeColumns":
        return self._replace(source=self.target, target=self.source)

    def in_order(self, num_columns: int) -> "EdgeColumns":
        order = torch.arange(len(self.source), device=self.source.device)
        for key in self.weight, self.time, self.relation, self.source * num_columns + self.target:
            if key is not None:
                order = order[key.detach()[order].argsort(stable=True)]
        return self.take(order)

    def is_mirrored(self, num_nodes: int) -> bool:
        """Whether it has each edge both ways and alike, which is how PyG lists undirected ones."""
        columns = zip(self.in_order(num_nodes), self.flipped().in_order(num_nodes), strict=True)
        return all(torch.equal(a, b) for a, b in columns if a is not None and b is not None)

    def both_ways(self, num_nodes: int) -> "EdgeColumns":
        if self.weight is not None and self.is_mirrored(num_nodes):
            return self
        columns = zip(self, self.flipped().take(self.source != self.target), strict=True)
        return EdgeColumns._make(
            None if a is None or b is None else torch.cat([a, b]) for a, b in columns
        )


def count_relations(relation: Tensor | None, given: int | None) -> int:
    if relation is None:
        if given is not None:
            raise ValueError("num_relations needs edge_type")
        return 1
    seen = int(relation.max()) + 1 if len(relation) else 1
    count = seen if given is None else as_count(given, "num_relations", 1)
    if count > MAX_RELATIONS:
        raise ValueError(f"a graph has at most 2**29 relations, got {count}; number them from 0")
    check_range(relation, max(count, 0), "edge_type[{}]", f"num_relations is {count}")
    return count


def assemble(
    edges: EdgeColumns, shape: tuple[int, int], num_relations: int
) -> tuple[Tensor, Pattern, Links | None]:
    """The matrix of the union of all links, its pattern, and what it cannot hold."""
    source, target, relation, time, weight = edges.in_order(shape[1])
    keys, repeats = (source * shape[1] + target).unique_consecutive(return_counts=True)
    rowptr, col = patterns.split_keys(keys, shape)
    values = None
    if weight is not None:
        dtype = weight.dtype if weight.is_floating_point() else torch.float64
        values = segment_sums(weight.double(), pointers(repeats))
        values = values.to(torch.promote_types(dtype, torch.float32))
    adj, pattern = wrap("csr", rowptr, col, values, shape), patterns.from_keys(keys, shape)
    trust(adj, pattern)
    if relation is None and time is None:
        return adj, pattern, None

    entry = torch.repeat_interleave(repeats)
    link_keys = entry if relation is None else entry * num_relations + relation
    link_keys, repeats = link_keys.unique_consecutive(return_counts=True)
    eventptr = pointers(repeats)
    if weight is not None:
        weight = weight.detach().double()
        weight = segment_sums(weight, eventptr) if time is None else weight
    relations = pattern_of(
        *patterns.split_keys(link_keys, (len(keys), num_relations)), num_relations
    )
    events = None if time is None else eventptr, time, weight
    return adj, pattern, Links(pattern, relations, relation is not None, *events)
