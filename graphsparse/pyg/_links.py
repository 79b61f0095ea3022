"""Reads the edges of a `Data`, and builds a `Data` that holds some of them.

A *link* is a distinct (source, target) pair, and its *copies* are the stored edges that list it.
The operations choose links; each chosen link brings all its copies and their attributes. Links are
numbered by target, then source, which is the order of `adj_t`.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from .._graph.arguments import as_pairs, as_shape
from .._graph.autograd import row_ids
from .._graph.containers import Adjacency, stored_values, unwrap, wrap
from .._graph.view import view
from ._attributes import Attributes, classify, take


class Listing:
    """The edges of one container, in stored order and grouped by link."""

    def __init__(self, edge_index: Tensor, num_nodes: int) -> None:
        self.edge_index = edge_index
        keys, self._order = (edge_index[1] * num_nodes + edge_index[0]).sort(stable=True)
        self.keys, counts = keys.unique_consecutive(return_counts=True)
        self._starts = None
        if len(self.keys) < len(keys):
            self._starts = torch.nn.functional.pad(counts.cumsum(0), (1, 0))

    def copies(self, links: Tensor) -> tuple[Tensor, Tensor]:
        """The stored positions of these links, link by link, and each one's index in `links`."""
        if self._starts is None:
            return self._order[links], torch.arange(len(links), device=links.device)
        starts = self._starts[links]
        counts = self._starts[links + 1] - starts
        owner = torch.repeat_interleave(counts)
        shift = starts - (counts.cumsum(0) - counts)
        return self._order[torch.arange(len(owner), device=links.device) + shift[owner]], owner

    def firsts(self) -> Tensor:
        """The stored position of each link's first copy."""
        return self._order if self._starts is None else self._order[self._starts[:-1]]

    def totals(self, values: Tensor) -> Tensor:
        """For each link, the sum of its copies' values."""
        positions, link = self.copies(torch.arange(len(self.keys), device=values.device))
        return values.new_zeros(len(self.keys)).index_add_(0, link, values[positions])


class Links:
    """The checked edges of a `Data`. Edge attributes follow `edge_index`, or else `adj_t`."""

    def __init__(self, data: Any, reader: str) -> None:
        _check_kind(data, reader)
        self.data = data
        self.num_nodes = n = as_shape(data.num_nodes, "data.num_nodes")[0]
        self.in_adj_t = Listing(_edges_of(data.adj_t, n), n) if "adj_t" in data else None
        if self.in_adj_t is not None and "edge_index" not in data:
            self.edges = self.in_adj_t
        else:
            self.edges = Listing(self.pairs(data.edge_index, "data.edge_index", anywhere=True), n)
        if self.in_adj_t is not None and not torch.equal(self.in_adj_t.keys, self.edges.keys):
            raise ValueError(
                "data.adj_t must be the transpose of data.edge_index, but they hold different "
                "edges; delete one of them"
            )
        self.attributes()

    def attributes(self) -> Attributes:
        return classify(self.data, self.num_nodes, self.edges.edge_index.size(1))

    def pairs(self, pairs: Any, name: str, anywhere: bool = False) -> Tensor:
        """Checked int64 `[2, B]` node ids, on the graph's device unless `anywhere`."""
        device = None if anywhere else self.edges.keys.device
        limits = ("data has {} nodes",) * 2
        return torch.stack(as_pairs(pairs, name, (self.num_nodes,) * 2, device, limits))

    def links(self) -> Tensor:
        """`[2, L]`: each link's source and target."""
        keys, n = self.edges.keys, max(self.num_nodes, 1)
        target = keys // n
        return torch.stack([keys - target * n, target])

    def link_ids(self, pairs: Tensor) -> Tensor:
        """The number of each (source, target) pair, which must be a link."""
        return torch.searchsorted(self.edges.keys, pairs[1] * self.num_nodes + pairs[0])

    def adj_t(self, values: Tensor | None = None) -> Tensor:
        """A COO matrix whose entry `i` is link `i`, with its target as the row."""
        indices = self.links().flip(0)
        if values is None:
            values = torch.ones(indices.size(1), device=indices.device)
        size = self.num_nodes, self.num_nodes
        return torch.sparse_coo_tensor(
            indices, values, size, is_coalesced=True, check_invariants=False
        )

    def keep(self, links: Tensor, scale: Tensor | None = None, sort: bool = False) -> Data:
        """The data with only these links, given in rising order, and their weights times `scale`.

        `edge_index` keeps its order, unless `sort` puts it in the order of `adj_t`.
        """
        positions, owner = self.edges.copies(links)
        if "edge_index" in self.data and not sort:
            positions, order = positions.sort()
            owner = owner[order]
        out = self._with_edge_attributes(self.attributes(), positions, self.num_nodes)
        if "edge_index" in out:
            out.edge_index = take(self.data, "edge_index", positions)
        if scale is not None and ("edge_index" in out or "edge_weight" in out):
            out.edge_weight = _scaled(out.edge_weight, scale[owner])
        if "adj_t" in out:
            out.adj_t = self._part_of_adj_t(links, self.links()[:, links], self.num_nodes, scale)
        return out

    def subgraph(self, n_id: Tensor, links: Tensor, ends: Tensor) -> tuple[Data, Tensor]:
        """The data on these nodes and links, without its labelled pairs; and each edge's target.

        `ends` is `[2, len(links)]`: the links in the new numbering, by target and then source.
        """
        attributes, (positions, owner) = self.attributes(), self.edges.copies(links)
        out = self._with_edge_attributes(attributes, positions, len(n_id))
        for key in attributes.node:
            out[key] = take(self.data, key, n_id)
        for key in attributes.node + attributes.edge:
            # As in PyG's loaders, so that features can stay in a memory-mapped array.
            if isinstance(out[key], np.ndarray) and out[key].dtype.kind in "biufc":
                out[key] = torch.from_numpy(out[key])
        for key in attributes.pair:
            del out[key]
        edge_index = ends[:, owner]
        if "edge_index" in out:
            out.edge_index = edge_index
        if "adj_t" in out:
            out.adj_t = self._part_of_adj_t(links, ends, len(n_id))
        for key, ids in ("n_id", n_id), ("e_id", positions):
            if key not in out:  # the data's own ids point further back, to a larger graph
                out[key] = ids
        return out, edge_index[1]

    def _with_edge_attributes(
        self, attributes: Attributes, positions: Tensor, num_nodes: int
    ) -> Data:
        out = copy.copy(self.data)
        for key in attributes.edge:
            out[key] = take(self.data, key, positions)
        del out["num_sampled_edges"]  # a loader's counts, which no longer hold
        if "num_edges" in out:
            out["num_edges"] = len(positions)
        if "num_nodes" in out or not isinstance(out.x, Tensor):
            out.num_nodes = num_nodes  # or PyG would guess it from the edges that are left
        return out

    def _part_of_adj_t(
        self, links: Tensor, ends: Tensor, num_nodes: int, scale: Tensor | None = None
    ) -> Adjacency:
        positions, owner = (self.in_adj_t or self.edges).copies(links)
        col, row = ends[:, owner]
        values = stored_values(self.data.adj_t)
        values = None if values is None else values[positions]
        values = values if scale is None else _scaled(values, scale[owner])
        layout, shape = unwrap(self.data.adj_t, "data.adj_t").layout, (num_nodes, num_nodes)
        rowptr = torch.searchsorted(row, torch.arange(num_nodes + 1, device=row.device))
        adj_t = wrap(layout, rowptr, col, values, shape)
        # Copies stay apart, since edge attributes have a row for each.
        if layout == "coo" and bool(((row.diff() == 0) & (col.diff() == 0)).any()):
            adj_t._coalesced_(False)
        return adj_t


def _check_kind(data: Any, reader: str) -> None:
    if isinstance(data, HeteroData):
        raise TypeError(
            f"HeteroData is not supported by {reader}; pass a Data, such as data.to_homogeneous()"
        )
    if not isinstance(data, Data):
        raise TypeError(f"data must be a torch_geometric Data, got {type(data).__name__}")
    if "adj" in data:
        raise ValueError(
            f"data.adj is not supported by {reader}; store the graph as edge_index or adj_t alone"
        )
    if "edge_index" not in data and "adj_t" not in data:
        raise ValueError(f"data must have edge_index or adj_t, got {sorted(data.keys())}")


def _edges_of(adj_t: Adjacency, num_nodes: int) -> Tensor:
    """The stored entries as an `edge_index`. The converters would merge the copies."""
    shape = view(adj_t, "data.adj_t").shape
    if shape != (num_nodes, num_nodes):
        raise ValueError(
            f"data.adj_t must be {num_nodes} x {num_nodes}, as data has {num_nodes} nodes, "
            f"got {shape[0]} x {shape[1]}"
        )
    stored = unwrap(adj_t, "data.adj_t")
    rows = row_ids(stored.rows, len(stored.col)) if stored.compressed else stored.rows
    return torch.stack([stored.col.long(), rows.long()])


def _scaled(weights: Tensor | None, scale: Tensor) -> Tensor:
    if weights is None:
        return scale.to(torch.get_default_dtype())
    dtype = torch.result_type(weights, 1.0)
    return (weights * scale.view(-1, *[1] * (weights.dim() - 1))).to(dtype)
