"""Lays all the edge types of a graph out for the sampling kernel, and maps its positions back.

In an untimed type a position is a link. In a timed one it is a stored edge, and each row is in
order of time.
"""

from contextlib import AbstractContextManager, nullcontext
from itertools import accumulate
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from .._graph import patterns
from .._kernels import Pattern, RemotePattern, backend_of, borrowed, column_dtype
from .._kernels.interface.sampling import Relations
from ._links import EdgeStore
from ._listing import without_caches
from ._stores import Stores, ends
from ._times import Clock


class Index:
    def __init__(self, stores: Stores, time_attr: str | None, weight_attr: str | None) -> None:
        self.links = [stores.links(key) for key in stores.edge_types]
        self.nodes = [stores.nodes(key) for key in stores.node_types]
        self.ends = [tuple(map(stores.node_types.index, ends(key))) for key in stores.edge_types]
        self.device = self.links[0].device
        if elsewhere := [links for links in self.links if links.device != self.device]:
            raise ValueError(
                f"the edges of {elsewhere[0].name} are on {elsewhere[0].device}, but those of "
                f"{self.links[0].name} are on {self.device}"
            )
        self.backend, self.weight_attr = backend_of(self.links[0].edges.pattern), weight_attr
        self.is_remote = any(isinstance(x.edges.pattern, RemotePattern) for x in self.links)
        if self.is_remote and (stores.is_typed or time_attr or weight_attr not in (None, "adj_t")):
            raise ValueError("a ShardedGraph has one edge type, no times, and just its own weights")
        self.clock = None if time_attr is None else Clock(stores, time_attr)
        # For a timed type, `_stored` has the edge at each position.
        parts, times, self._stored = zip(*map(self._rows, self.links), strict=True)
        self.is_timed = [stored is not None for stored in self._stored]
        self._firsts = [0, *accumulate(part.num_entries for part in parts)]
        self._times = None if self.clock is None else torch.cat(times).int()
        self._weights = None if weight_attr is None else self._read_weights(weight_attr)
        # None where the only type's own pattern serves, so that a mapped Graph is never copied.
        self._pattern = None if len(parts) == 1 and self.clock is None else self._joined(parts)
        # The kernel gives stored edges, or else links, which must then bring their copies.
        kinds = list(zip(self.links, self._stored, strict=True))
        self.has_copies = [stored is None and links.edges.has_copies for links, stored in kinds]
        names = [links.edges.only_copies() if stored is None else stored for links, stored in kinds]
        self._names, self._incident = names[0], None
        first_rows = [0, *accumulate(part.shape[0] for part in parts)]
        self._table = np.array(
            [
                (first_rows[r], target, source, self.is_timed[r])
                for r, (source, target) in enumerate(self.ends)
            ],
            np.int64,
        )
        self._node_ptr = np.cumsum([0, *(store.num_nodes for store in self.nodes)], dtype=np.int64)
        if len(parts) > 1:
            numbers = (torch.arange(len(part.col), device=self.device) for part in parts)
            self._names = torch.cat(
                [y if x is None else x for x, y in zip(names, numbers, strict=True)]
            )
            self._incident = self._relations_of_nodes(parts)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pattern": self._pattern and without_caches(self._pattern)}

    def relations(self) -> Relations:
        pattern = self._pattern or self.links[0].edges.pattern
        weights = None if self._weights is None else borrowed(self._weights)
        rest = self._times, weights, self._names, self._incident
        return Relations(pattern, self._table, self._node_ptr, *rest)

    def turn(self) -> AbstractContextManager[None]:
        """The context for any work that may ask the other ranks of a `ShardedGraph`."""
        return cast(Any, self.backend).turn() if self.is_remote else nullcontext()

    def has_edge_times(self, key: Any) -> bool:
        return self.clock is not None and not self.clock.is_of_nodes and key in self.clock.ranks

    def locate(self, r: int, pairs: Tensor, forwards: bool, backwards: bool) -> Tensor:
        """Without times: the sorted positions of `[2, B]` pairs, of their reverses, or of both."""
        found = self.backend.locate(self.links[r].edges.pattern, pairs, forwards, backwards)
        return found + self._firsts[r] if r else found

    def entries(self, r: int) -> tuple[Tensor, Tensor | None, Tensor, Tensor]:
        """The ends, relations, edge times (or 0) and ids of all that can be hidden in a type.

        In a graph with times those are its positions, and in another its stored edges.
        """
        links, stored, first = self.links[r], self._stored[r], self._firsts[r]
        ends, relations = links.edges.edge_index(stored), links.relations
        if stored is None and self.clock is not None:
            ends = links.edges.links()
        elif stored is not None and relations is not None:
            relations = relations[stored]
        ids = torch.arange(first, first + ends.size(1), device=self.device)
        if self._times is None or not self.has_edge_times(links.key):
            return ends, relations, torch.zeros_like(ids), ids
        return ends, relations, self._times[ids].long(), ids

    def _rows(self, links: EdgeStore) -> tuple[Pattern, Tensor | None, Tensor | None]:
        """A type's rows; if the graph has times, theirs; if the type has, their stored edges."""
        pattern, clock = links.edges.pattern, self.clock
        key = ends(links.key)[0] if clock is not None and clock.is_of_nodes else links.key
        if clock is None or key not in clock.ranks:
            return pattern, None if clock is None else torch.zeros_like(pattern.col), None
        links.check_copies_match("sampling in time")
        source, target = links.edges.edge_index()
        times = clock.ranks[key][source] if clock.is_of_nodes else clock.ranks[key]
        period = len(clock.distinct) + 1
        keys, stored = (target * period + times).sort(stable=True)
        rowptr = patterns.split_keys(keys, (pattern.shape[0], period))[0]
        col = source[stored].to(pattern.col.dtype)
        return Pattern(rowptr, col, pattern.shape), times[stored], stored

    def _relations_of_nodes(self, parts: tuple[Pattern, ...]) -> Pattern:
        nodes = [part.rowptr.diff().nonzero()[:, 0] for part in parts]
        firsts = self._node_ptr[self._table[:, 1]].tolist()
        keys = [(ids + firsts[r]) * len(parts) + r for r, ids in enumerate(nodes)]
        shape = int(self._node_ptr[-1]), len(parts)
        return patterns.from_keys(self.backend.distinct(torch.cat(keys)), shape)

    def _joined(self, parts: tuple[Pattern, ...]) -> Pattern:
        width = max(part.shape[1] for part in parts)
        shifted = [part.rowptr[1:] + self._firsts[r] for r, part in enumerate(parts)]
        rowptr = torch.cat([parts[0].rowptr[:1], *shifted])
        col = torch.cat([part.col.to(column_dtype(width)) for part in parts])
        return Pattern(rowptr, col, (len(rowptr) - 1, width))

    def _read_weights(self, key: str) -> Tensor:
        if self.is_remote:
            return torch.empty(0)  # which stands for those of the shards
        if not any(key in links.values for links in self.links):
            raise ValueError(f"weight_attr must name an edge attribute or 'adj_t', got {key!r}")
        parts = []
        for r, (links, stored) in enumerate(zip(self.links, self._stored, strict=True)):
            weights = None
            if key in links.values and stored is None:
                weights = links.link_weights(key)
            elif key in links.values:
                weights = links.edge_weights(key)
                weights = None if weights is None else weights[stored]
            size = self._firsts[r + 1] - self._firsts[r]
            ones = torch.ones(1, dtype=torch.float32, device=self.device).expand(size)
            parts.append(ones if weights is None else weights.to(self.device))
        return torch.cat(parts) if len(parts) > 1 else parts[0].contiguous()
