"""Finds the edges that would show a batch's pairs."""

from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._sampling.batch_negatives import KnownLinks
from ._growth import Growth
from ._keys import LinkKeys


class Hiding(NamedTuple):
    """A sampler's options that only pairs need."""

    is_on: bool
    undirected: bool
    rev_edge_types: Any


class Events(NamedTuple):
    """All that can show a pair, sorted by link and then by time."""

    known: KnownLinks
    stamps: Tensor  # the index of each one's link in `known`, times `_PERIOD`, plus its time
    ids: Tensor  # as in `Index.entries`


_PERIOD = 2**31


class Copies:
    """The stored copies of one edge type's links: forwards, backwards, and in reverse types."""

    def __init__(self, growth: Growth, hiding: Hiding, edge_type: Any, num_relations: int) -> None:
        stores, self.index, links = growth.stores, growth.index, growth.stores.links(edge_type)
        reverses = stores.reverses(edge_type, hiding.rev_edge_types)
        if growth.is_mirrored:  # or the reverse of a drawn edge could be a target
            opposites = stores.opposites(edge_type)
            reverses += opposites if len(opposites) == 1 else stores.reverses(edge_type, None)
        self.reverses = reverses
        self.keys = LinkKeys(links, hiding.undirected or growth.is_mirrored, num_relations)
        # Each edge type that can show a pair, and whether it does so backwards.
        shown = dict.fromkeys(reverses, True) | {edge_type: False}
        self._shown = sorted((stores.edge_types.index(key), way) for key, way in shown.items())
        has_times = {key: self.index.has_edge_times(key) for key in shown}
        self.has_times = any(has_times.values())
        for key in shown if self.has_times else ():
            if not has_times[key] and stores.links(key).num_edges:
                raise ValueError(
                    f"{stores.links(key).name} holds the links of a type with times, but has none "
                    "of its own, so it would show the future; give it the same times"
                )

    def positions(self, pairs: Tensor) -> Tensor:
        """In a graph without times, the sorted positions of all that joins these pairs."""
        both = self.keys.undirected
        found = [
            self.index.locate(r, pairs, both or not way, both or way) for r, way in self._shown
        ]
        return torch.cat(found) if len(found) > 1 else found[0]

    def spans(self, keys: Tensor, since: Tensor | None, until: Tensor | None) -> Tensor:
        """`[P, 2]`: where `events` has these links, if they have times then in these ranges."""
        link, is_known = self.events.known.find(keys)
        start, stop = link * _PERIOD, (link + 1) * _PERIOD
        if self.has_times and since is not None and until is not None:
            start, stop = start + since, start + until
        bounds = torch.stack([start, stop.where(is_known, start)], dim=1)
        return torch.searchsorted(self.events.stamps, bounds)

    @cached_property
    def events(self) -> Events:
        columns = []
        for r, backwards in self._shown:
            ends, relations, times, ids = self.index.entries(r)
            source, target = ends.flip(0) if backwards else ends
            keys = self.keys.of(source, target, relations if len(self.keys.family) else None)
            columns.append((keys, times, ids))
        keys, times, ids = map(torch.cat, zip(*columns, strict=True))
        known = KnownLinks.of(keys, times if self.has_times else None)
        stamps, order = (known.find(keys)[0] * _PERIOD + times).sort(stable=True)
        return Events(known, stamps, ids[order])
