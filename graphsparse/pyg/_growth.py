"""Grows a sample from its seeds, by a sampler's checked options."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.sampler.base import NumNeighbors

from .._kernels.interface.sampling import Seeds
from .._sampling.plans import Fanouts, as_fanouts, draw_streams, make_plan
from ._attributes import gather
from ._index import Index
from ._samples import Sample, SampledEdges, from_output, stored_edges, to_output
from ._stores import Stores


class Growth:
    """Holds the plan of the hops, and the graph's `Index` that the kernel follows it on."""

    def __init__(
        self,
        stores: Stores,
        num_neighbors: Any,
        subgraph_type: str,
        temporal_strategy: str,
        time_attr: str | None,
        weight_attr: str | None,
        *,
        method: str,
        replace: bool,
        disjoint: bool,
    ) -> None:
        _check_choice(subgraph_type, "subgraph_type", "directional", "bidirectional", "induced")
        _check_choice(temporal_strategy, "temporal_strategy", "uniform", "last")
        self.plan = make_plan(
            _fanouts(stores, num_neighbors, replace),
            method,
            replace=replace,
            latest=temporal_strategy == "last",
            disjoint=disjoint or time_attr is not None,
            induced=subgraph_type == "induced",
        )
        weight_attr = weight_attr or stores.declared_weights()
        self.stores, self.index = stores, Index(stores, time_attr, weight_attr)
        self.is_mirrored = subgraph_type == "bidirectional"
        self.nothing = torch.empty(0, dtype=torch.long, device=self.index.device)
        plan, has_copies = self.plan, self.index.has_copies[0]
        switches = plan.replace, plan.labor, plan.disjoint, plan.induced, self.is_mirrored
        # The commonest case, for which one kernel call spares a small batch much of its time.
        self.is_plain = not (any(switches) or stores.is_typed or has_copies or weight_attr)
        for links in self.index.links if self.is_mirrored else ():
            links.check_copies_match("a bidirectional sample")

    def around_pairs(
        self, pairs: Tensor, hide: tuple[int, bool], generator: torch.Generator | None
    ) -> tuple[Sample, Tensor]:
        """If `is_plain`: `grow` from the pairs' nodes, and the pairs in the sample's numbering."""
        index, streams = self.index, draw_streams(self.plan, generator)
        nodes, counts, ends, ids, sizes, numbers = index.backend.expand_pairs(
            index.relations(), self.plan, pairs, hide, streams
        )
        edges = SampledEdges(ends, ids, sizes, is_sorted=True)
        return Sample([nodes], None, [counts], [edges]), numbers

    def grow(
        self,
        seeds: list[Tensor],
        generator: torch.Generator | None,
        groups: Tensor | None = None,
        hidden: Tensor | None = None,
        limits: Tensor | None = None,
        dropped: Tensor | None = None,
    ) -> Sample:
        """`seeds` go by node type. `hidden` are positions, all in the rows of seeds.

        `groups` has each seed's `batch`, and `limits` a row for each of those, as in `Seeds`.
        `dropped` are stored edges to leave out, where their link has other copies that stay.
        """
        index, plan = self.index, self.plan
        start = Seeds(
            seeds,
            draw_streams(plan, generator),
            self.nothing if hidden is None else hidden,
            not (plan.disjoint or plan.induced),  # or else a seed's row is read again
            limits if limits is None or groups is None else limits.index_select(0, groups),
        )
        nodes, trees, counts, edges = index.backend.expand(index.relations(), plan, start)
        if trees is not None and groups is not None:
            trees = [gather(groups, tree) for tree in trees]
        stored = [stored_edges(index, r, part, plan, dropped) for r, part in enumerate(edges)]
        sample = Sample(nodes, trees, None if plan.induced else counts, stored)
        if self.is_mirrored:
            return from_output(to_output(sample, index, None).to_bidirectional(), index)
        return sample


def _fanouts(stores: Stores, given: Any, replace: bool) -> list[Fanouts]:
    if isinstance(given, NumNeighbors) and not isinstance(given.values, dict):
        given = given.values
    if not isinstance(given, dict | NumNeighbors):
        return [as_fanouts(given, "num_neighbors", replace)] * len(stores.edge_types)
    default = None
    if isinstance(given, NumNeighbors):
        given, default = {key.to_tuple(): x for key, x in given.values.items()}, given.default
    by_type = {stores.edge_type(key, "num_neighbors"): hops for key, hops in given.items()}
    if default is None and (missing := [key for key in stores.edge_types if key not in by_type]):
        raise ValueError(f"num_neighbors lacks the edge types {missing}; give 0 to skip one")
    fanouts = [
        as_fanouts(by_type.get(key, default), f"num_neighbors[{key}]", replace)
        for key in stores.edge_types
    ]
    if len(hops := {len(row) for row in fanouts}) > 1:
        raise ValueError(
            "in num_neighbors, the number of hops must be the same across all edge types, "
            f"got {sorted(hops)}"
        )
    return fanouts


def _check_choice(value: Any, name: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, got {value!r}")
