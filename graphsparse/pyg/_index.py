"""Lays all the edge types of a graph out for the sampling kernel, and maps its positions back.

In an untimed type a position is a link. In a timed one it is a stored edge, and each row is in
order of time.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._graph import patterns
from .._kernels import Pattern, backend_for, borrowed, column_dtype
from .._kernels.interface.sampling import Relations
from ._links import Links
from ._listing import spans, without_caches
from ._stores import Stores, ends
from ._times import Clock


class _Timeline(NamedTuple):
    """One timed type."""

    stored: Tensor  # the edge at each position
    events: Tensor  # sorted: each edge's link * `period` + its own time
    positions: Tensor  # of the events
    period: int  # 1 if the times are the nodes', so that a link's copies are one event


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
        self.backend = backend_for(self.device)
        self.clock = None if time_attr is None else Clock(stores, time_attr)
        self.timelines: list[_Timeline | None] = []
        parts, times = zip(*map(self._rows, self.links), strict=True)
        self._firsts = [0, *accumulate(len(part.col) for part in parts)]
        self._times = None if self.clock is None else torch.cat(times)
        self._weights = None if weight_attr is None else self._read_weights(weight_attr)
        # None where the only type's own pattern serves, so that a mapped Graph is never copied.
        self._pattern = None if len(parts) == 1 and self.clock is None else self._joined(parts)
        # The kernel gives stored edges, or else links, which must then bring their copies.
        kinds = list(zip(self.links, self.timelines, strict=True))
        self.has_copies = [line is None and links.edges.has_copies for links, line in kinds]
        self._names = [
            links.edges.only_copies() if line is None else line.stored for links, line in kinds
        ]
        first_rows = [0, *accumulate(part.shape[0] for part in parts)]
        self._table = np.array(
            [
                (first_rows[r], target, source, self.timelines[r] is not None)
                for r, (source, target) in enumerate(self.ends)
            ],
            np.int64,
        )
        self._node_ptr = np.cumsum([0, *(store.num_nodes for store in self.nodes)], dtype=np.int64)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pattern": self._pattern and without_caches(self._pattern)}

    def relations(self) -> Relations:
        pattern = self._pattern or self.links[0].edges.pattern
        weights = None if self._weights is None else borrowed(self._weights)
        return Relations(pattern, self._table, self._node_ptr, self._times, weights, self._names)

    def locate(
        self, r: int, pairs: Tensor, forwards: bool, backwards: bool, since: Tensor | None
    ) -> Tensor:
        """The sorted positions of `[2, B]` pairs, or of their reverses, or of both.

        Of a link whose edges have times, only those at its first time of the rank `since` or more.
        """
        edges, timeline, backend = self.links[r].edges, self.timelines[r], self.backend
        if timeline is None or since is None or edges.num_edges == 0:
            found = backend.locate(edges.pattern, pairs, forwards, backwards)
            return found + self._firsts[r] if r else found
        ways = [pairs] * forwards + [pairs.flip(0)] * backwards
        events, wanted = timeline.events, edges.find(*torch.cat(ways, dim=1)) * timeline.period
        beyond = wanted + timeline.period
        if timeline.period > 1:
            wanted += since.repeat(len(ways))
        start = torch.searchsorted(events, wanted)
        event = events[start.clamp(max=len(events) - 1)]
        stop = torch.searchsorted(events, event, right=True).where(event < beyond, start)
        return backend.distinct(timeline.positions[spans(start, stop)[0]] + self._firsts[r])

    def _rows(self, links: Links) -> tuple[Pattern, Tensor | None]:
        """A type's rows and, if the graph has any, their times."""
        pattern, clock = links.edges.pattern, self.clock
        key = ends(links.key)[0] if clock is not None and clock.is_of_nodes else links.key
        if clock is None or key not in clock.ranks:
            self.timelines.append(None)
            return pattern, None if clock is None else pattern.rowptr.new_zeros(len(pattern.col))
        links.check_copies_match("sampling in time")
        source, target = links.edges.edge_index()
        times = clock.ranks[key][source] if clock.is_of_nodes else clock.ranks[key]
        period = len(clock.distinct) + 1
        keys, stored = (target * period + times).sort(stable=True)
        rowptr = patterns.split_keys(keys, (pattern.shape[0], period))[0]
        times, events = times[stored], links.edges.link_ids()[stored]
        if not clock.is_of_nodes:
            events = events * period + times
        self.timelines.append(_Timeline(stored, *events.sort(), 1 if clock.is_of_nodes else period))
        return Pattern(rowptr, source[stored].to(pattern.col.dtype), pattern.shape), times

    def _joined(self, parts: tuple[Pattern, ...]) -> Pattern:
        width = max(part.shape[1] for part in parts)
        shifted = [part.rowptr[1:] + self._firsts[r] for r, part in enumerate(parts)]
        rowptr = torch.cat([parts[0].rowptr[:1], *shifted])
        col = torch.cat([part.col.to(column_dtype(width)) for part in parts])
        return Pattern(rowptr, col, (len(rowptr) - 1, width))

    def _read_weights(self, key: str) -> Tensor:
        if not any(key in links.values for links in self.links):
            raise ValueError(f"weight_attr must name an edge attribute or 'adj_t', got {key!r}")
        parts = []
        for r, (links, timeline) in enumerate(zip(self.links, self.timelines, strict=True)):
            weights = None
            if key in links.values and timeline is None:
                weights = links.link_weights(key)
            elif key in links.values and timeline is not None:
                weights = links.edge_weights(key)
                weights = None if weights is None else weights[timeline.stored]
            size = self._firsts[r + 1] - self._firsts[r]
            ones = torch.ones(1, dtype=torch.float32, device=self.device).expand(size)
            parts.append(ones if weights is None else weights.to(self.device))
        return torch.cat(parts) if len(parts) > 1 else parts[0].contiguous()
