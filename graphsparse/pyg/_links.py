"""Reads the edges of one store, and writes some of them to a copy of the data.

The operations choose links; each chosen link brings all its copies and their attributes.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from .._graph.arguments import as_integers, as_pairs, check_range
from .._graph.containers import Adjacency, held_by, stored_values, wrap
from .._graph.links import pointers
from ._attributes import Store, storage, store_name
from ._collated import reslice
from ._listing import Listing


class EdgeStore(Store):
    """The checked edges of one type. Edge attributes follow `edge_index`, or else `adj_t`.

    `shape` counts the sources and the targets.
    """

    def __init__(self, data: Any, key: Any, shape: tuple[int, int], edge_keys: Any) -> None:
        self.edge_keys = edge_keys
        self.key, self.shape, values, name = key, shape, storage(data, key), store_name(key)
        self.is_bipartite = key is not None and key[0] != key[-1]
        self.in_adj_t = None
        if "adj_t" in values:
            self.in_adj_t = Listing.of_adj_t(values.adj_t, f"{name}.adj_t")
            if (found := self.in_adj_t.pattern.shape) != shape[::-1]:
                raise ValueError(
                    f"{name}.adj_t must be {shape[1]} x {shape[0]}, as "
                    f"{' and '.join(dict.fromkeys(self._limits()[::-1])).format(*shape[::-1])}, "
                    f"got {found[0]} x {found[1]}"
                )
        if self.in_adj_t is not None and "edge_index" not in values:
            self.edges = self.in_adj_t
        else:
            edge_index = values.get("edge_index", torch.empty(2, 0, dtype=torch.long))
            checked = as_pairs(edge_index, f"{name}.edge_index", shape, None, self._limits())
            self.edges = Listing.of_edge_index(torch.stack(checked), shape)
        ours, theirs = self.edges.pattern, (self.in_adj_t or self.edges).pattern
        if ours is not theirs and not (
            torch.equal(ours.rowptr, theirs.rowptr) and torch.equal(ours.col, theirs.col)
        ):
            raise ValueError(
                f"{name}.adj_t must be the transpose of {name}.edge_index, but they hold different "
                "edges; delete one of them"
            )
        self.device = ours.device
        super().__init__(data, key, shape[0] if key is None else -1, self.edges.num_edges)

    @cached_property
    def relations(self) -> Tensor | None:
        """Each stored edge's `edge_type`, if this is a `Data` that has whole numbers there."""
        ids = self.values.get("edge_type")
        if self.key is not None or not isinstance(ids, Tensor) or ids.is_floating_point():
            return None
        if ids.dim() != 1 or "edge_type" not in self.attributes().edge:
            return None
        return as_relations(ids.to(self.device).long(), "data.edge_type", len(ids), self.device)

    @property
    def num_relations(self) -> int:
        return 0 if self.relations is None else len(self.relations.bincount(minlength=1))

    def pairs(self, pairs: Any, name: str) -> Tensor:
        """Checked int64 `[2, B]` node ids, on the graph's device."""
        return torch.stack(as_pairs(pairs, name, self.shape, self.device, self._limits()))

    def adj_t(self, values: Tensor | None = None) -> Tensor:
        """A COO matrix whose entry `i` is link `i`, with its target as the row."""
        rowptr, col = self.edges.pattern.rowptr, self.edges.pattern.col.long()
        return wrap("coo", rowptr, col, values, self.shape[::-1])

    def edge_weights(self, key: str) -> Tensor | None:
        """An edge attribute, or the values of "adj_t", checked as weights; None if it has none."""
        weights = self._weights(key)
        if weights is None or key != "adj_t" or self.in_adj_t is self.edges:
            return weights
        return weights[self._matching[0]]

    def link_weights(self, key: str) -> Tensor | None:
        """Those weights, summed over each link's copies."""
        listing = (key == "adj_t" and self.in_adj_t) or self.edges
        if (weights := self._weights(key)) is None:
            return None
        return listing.totals(weights.double() if listing.has_copies else weights)

    def keep(self, out: Any, positions: Tensor, scale: Tensor | None, sort: bool) -> None:
        """Leaves `out` the edges at these positions, given by link, their weights times `scale`.

        `edge_index` keeps its order, unless `sort` puts it in the order of `adj_t`.
        """
        store = self.of(out)
        if "adj_t" in store:
            store["adj_t"] = self.part_of_adj_t(
                positions, self.edges.edge_index(positions), self.shape, scale
            )
        if "edge_index" in store and not sort:
            positions, order = positions.sort()
            scale = None if scale is None else scale[order]
        if "edge_index" in store:
            store["edge_index"] = self.take("edge_index", positions)
        self.write_attributes(store, self.attributes().edge, positions, scale)
        if self.key is None and not isinstance(store.get("x"), Tensor):
            store["num_nodes"] = self.shape[0]  # or PyG would guess it from the edges that are left
        reslice(out, self.key, ["edge_index", *self.attributes().edge], positions)

    def write_attributes(
        self, store: dict[str, Any], keys: list[str], positions: Tensor, scale: Tensor | None
    ) -> None:
        for key in keys:
            store[key] = self.take(key, positions)
        if scale is not None and ("edge_index" in store or "edge_weight" in keys):
            store["edge_weight"] = _scaled(store.get("edge_weight"), scale)
        store.pop("num_sampled_edges", None)  # a loader's counts, which no longer hold
        if "num_edges" in store:
            store["num_edges"] = len(positions)

    def part_of_adj_t(
        self, positions: Tensor | None, ends: Tensor, shape: tuple[int, int], scale: Tensor | None
    ) -> Adjacency:
        """The `adj_t` of stored edges whose `ends` are sorted by target, then source.

        Without `positions` it holds no values.
        """
        adj_t, values = held_by(self.values["adj_t"]), None
        if positions is not None:
            if self.in_adj_t is not self.edges:
                positions, owner = self._entries(positions)
                ends, scale = ends[:, owner], None if scale is None else scale[owner]
            values = stored_values(adj_t)
            values = None if values is None else values.index_select(0, positions)
        values = values if scale is None else _scaled(values, scale)
        (col, row), layout = ends, (self.in_adj_t or self.edges).layout
        rowptr = pointers(torch.bincount(row, minlength=shape[1]))
        adj_t = wrap(layout, rowptr, col.contiguous(), values, shape[::-1])
        # Copies stay apart, since edge attributes have a row for each.
        if layout == "coo" and bool(((row.diff() == 0) & (col.diff() == 0)).any()):
            adj_t._coalesced_(False)
        return adj_t

    def check_copies_match(self, purpose: str) -> None:
        """Needed by any `purpose` that treats the copies of a link differently."""
        if self.in_adj_t not in (None, self.edges) and not self._matching[1]:
            raise ValueError(
                f"{self.name}.adj_t merges edges that {self.name}.edge_index repeats, and "
                f"{purpose} must tell them apart; delete adj_t"
            )

    def _weights(self, key: str) -> Tensor | None:
        name, weights, listing = f"{self.name}.{key}", self.values[key], self.edges
        if key == "adj_t":
            weights, listing = stored_values(held_by(weights)), self.in_adj_t or self.edges
        if weights is None:
            return None
        if not isinstance(weights, Tensor):
            raise TypeError(f"{name} must be a tensor of weights, got {type(weights).__name__}")
        if weights.shape != (listing.num_edges,) or weights.is_complex():
            raise ValueError(
                f"weighted sampling needs one real number for each edge, but {name} holds "
                f"{weights.dtype} values of shape {list(weights.shape)}"
            )
        weights = weights.detach() if weights.dtype == torch.float32 else weights.detach().double()
        lowest, highest = weights.aminmax() if len(weights) else (0, 0)
        if not (lowest >= 0 and highest < torch.inf):
            bad = (~(weights.isfinite() & (weights >= 0))).nonzero()[0]
            source, target = listing.edge_index(bad)[:, 0].tolist()
            raise ValueError(
                "weighted sampling needs finite weights that are not negative, but "
                f"{name} holds {float(weights[bad]):g} for the edge {source} -> {target}"
            )
        return weights

    def _entries(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """The entries of `adj_t` for these edges of `edge_index`, and each one's index in those."""
        table, is_one_to_one = self._matching
        found = table[positions]
        if is_one_to_one:
            return found, torch.arange(len(found), device=found.device)
        firsts = (found >= 0).nonzero()[:, 0]
        entries, owner = (self.in_adj_t or self.edges).copies(found[firsts])
        return entries, firsts if owner is None else firsts[owner]

    @cached_property
    def _matching(self) -> tuple[Tensor, bool]:
        """Each edge's entry of `adj_t`; or, if they differ in copies, each first copy's link."""
        (positions, link), (entries, other) = (
            listing.by_link() for listing in (self.edges, self.in_adj_t or self.edges)
        )
        if not (is_one_to_one := torch.equal(link, other)):
            entries = link.where(link.diff(prepend=link.new_full((1,), -1)) > 0, -1)
        return torch.empty_like(positions).scatter_(0, positions, entries), is_one_to_one

    def _limits(self) -> tuple[str, str]:
        source, target = (None, None) if self.key is None else self.key[::2]
        return f"{store_name(source)} has {{}} nodes", f"{store_name(target)} has {{}} nodes"


def as_relations(relations: Any, name: str, count: int, device: torch.device) -> Tensor:
    """A checked copy of the relations of `count` links."""
    relations = as_integers(relations, name, device)
    if relations.shape != (count,):
        raise ValueError(f"{name} must have shape [{count}], got {list(relations.shape)}")
    check_range(relations, 2**31, name + "[{}]", "relations are numbered from 0 without gaps")
    return relations.clone()


def _scaled(weights: Tensor | None, scale: Tensor) -> Tensor:
    if weights is None:
        return scale.to(torch.get_default_dtype())
    weights = torch.as_tensor(weights)
    dtype = torch.result_type(weights, 1.0)
    return (weights * scale.view(-1, *[1] * (weights.dim() - 1))).to(dtype)
