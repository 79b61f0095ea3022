"""The edges of one `edge_index` or `adj_t`, in stored order and grouped by link.

A *link* is a distinct (source, target) pair, and its *copies* are the stored edges that list it.
Links are numbered by target, then source, which is the order of `adj_t`.
"""

from typing import Any

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.autograd import row_ids
from .._graph.containers import Adjacency, unwrap
from .._graph.view import View, view
from .._kernels import Pattern, backend_of
from ._attributes import gather


class Listing:
    """Of a sorted `adj_t` it keeps only the checked pattern, which a mapped `Graph` shares."""

    def __init__(self, graph: View, edge_index: Tensor | None, adj_t: Adjacency = None) -> None:
        """`edge_index` is a private copy, or None if the pattern has the stored order."""
        self.pattern, self._edge_index, self._adj_t = graph.pattern, edge_index, adj_t
        self.layout = graph.layout
        self._order: Tensor | None = None if graph.order is None else graph.order.stored
        self.num_links = self.pattern.num_entries
        self.num_edges = self.num_links if self._order is None else len(self._order)
        self.has_copies = self.num_edges > self.num_links
        self._starts = graph.order.starts if graph.order is not None and self.has_copies else None

    @staticmethod
    def of_adj_t(adj_t: Adjacency, name: str) -> "Listing":
        graph = view(adj_t, name)
        if graph.order is None:
            return Listing(graph, None, adj_t)
        stored = unwrap(graph.adj, name)
        rows = row_ids(stored.rows, len(stored.col)) if stored.compressed else stored.rows
        return Listing(graph, torch.stack([stored.col.long(), rows.long()]), adj_t)

    @staticmethod
    def of_edge_index(edge_index: Tensor, shape: tuple[int, int]) -> "Listing":
        """`edge_index` is checked, and `shape` counts the sources and the targets."""
        ones = torch.ones(1, device=edge_index.device).expand(edge_index.size(1))
        adj_t = torch.sparse_coo_tensor(
            edge_index.flip(0), ones, shape[::-1], device=ones.device, check_invariants=False
        )
        return Listing(view(adj_t), edge_index)

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Other operations hold views of an `adj_t`'s pattern, so it must not move to shared memory.
        if self._adj_t is not None:
            return Listing.of_adj_t, (self._adj_t, "data.adj_t")
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"pattern": without_caches(self.pattern)}

    def edge_index(self, positions: Tensor | None = None) -> Tensor:
        """`[2, E]`: the stored edges at these positions, or all."""
        if self._edge_index is not None:
            return self._edge_index if positions is None else gather(self._edge_index, positions, 1)
        if positions is None:
            return self.links()
        return torch.stack(patterns.pairs_at(self.pattern, positions)[::-1])

    def links(self) -> Tensor:
        """`[2, L]`: each link's source and target."""
        return torch.stack(patterns.entries(self.pattern)[::-1])

    def find(self, source: Tensor, target: Tensor) -> Tensor:
        """The number of each pair's link, or -1."""
        return backend_of(self.pattern).find(self.pattern, target, source)

    def copies(self, links: Tensor) -> tuple[Tensor, Tensor | None]:
        """The stored positions of these links, link by link, and each one's index in `links`.

        That index is None if every link has one copy.
        """
        owner = None
        if self._starts is not None:
            links, owner = spans(self._starts[links], self._starts[links + 1])
        if self._order is None:
            return links, None
        return gather(self._order, links), owner

    def only_copies(self) -> Tensor | None:
        """Each link's stored position; None if that is its number, or if any link has several."""
        return None if self.has_copies else self._order

    def by_link(self) -> tuple[Tensor, Tensor]:
        """`copies` of all links."""
        links = torch.arange(self.num_links, device=self.pattern.device)
        positions, owner = self.copies(links)
        return positions, links if owner is None else owner

    def emptied_by(self, positions: Tensor) -> Tensor:
        """The sorted links all of whose copies are among these distinct stored positions."""
        links, counts = self.find(*self.edge_index(positions)).unique(return_counts=True)
        if self._starts is None:
            return links
        return links[self._starts[links + 1] - self._starts[links] == counts]

    def totals(self, values: Tensor) -> Tensor:
        """For each link, the sum of its copies' values."""
        if self._order is None:
            return values
        positions, link = self.by_link()
        return values.new_zeros(self.num_links).index_add_(0, link, values[positions])


def spans(starts: Tensor, stops: Tensor) -> tuple[Tensor, Tensor]:
    """All the ranges, one after another, and the index of each number's range."""
    counts = stops - starts
    owner = torch.repeat_interleave(counts)
    shift = stops - counts.cumsum(0)
    return torch.arange(len(owner), device=owner.device).add_(shift.index_select(0, owner)), owner


def without_caches(pattern: Pattern) -> Pattern:
    """What a worker is sent: the caches hold working memory."""
    return Pattern(pattern.rowptr, pattern.col, pattern.shape)
