"""A sample in PyG's terms: stored edges, where the kernel gives positions."""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from .._kernels.interface.sampling import Edges, Plan, check_sample_size
from ._attributes import gather
from ._index import Index


class SampledEdges(NamedTuple):
    edge_index: Tensor
    ids: Tensor | None  # their stored positions; None for mirrored edges of a `HeteroData`
    counts: list[int] | None  # for each hop
    scale: Tensor | None = None  # one over each one's chance
    is_sorted: bool = False  # by target, then source


class Sample(NamedTuple):
    """Each list goes by the data's node types or edge types."""

    nodes: list[Tensor]
    batch: list[Tensor] | None
    counts: list[list[int]] | None
    edges: list[SampledEdges]


def stored_edges(
    index: Index, r: int, edges: Edges, plan: Plan, dropped: Tensor | None
) -> SampledEdges:
    """One edge for each draw and each copy that is not `dropped`."""
    drawn = SampledEdges(
        edges.ends,
        edges.positions,
        None if plan.induced else edges.counts,
        edges.factors if plan.labor else None,
        not index.is_timed[r],
    )
    positions = edges.positions
    if plan.replace and edges.factors is not None:
        check_sample_size(int(edges.factors.sum()))
        owner = torch.repeat_interleave(edges.factors.long())
        drawn = _repeated(drawn, owner, positions := gather(positions, owner))
    if index.has_copies[r]:
        ids, copies = index.links[r].edges.copies(positions)
        kept = slice(None) if dropped is None else ~torch.isin(ids, dropped)
        drawn = _repeated(drawn, cast(Tensor, copies)[kept], ids[kept])
    return drawn


def to_output(sample: Sample, index: Index, metadata: Any) -> SamplerOutput | HeteroSamplerOutput:
    edges, has_counts = sample.edges, sample.counts is not None
    of_nodes: dict[str, Any] = {
        "node": sample.nodes,
        "batch": sample.batch,
        "num_sampled_nodes": sample.counts,
    }
    of_edges: dict[str, Any] = {
        "row": [part.edge_index[0] for part in edges],
        "col": [part.edge_index[1] for part in edges],
        "edge": [part.ids for part in edges],
        "num_sampled_edges": [part.counts for part in edges] if has_counts else None,
    }
    if index.links[0].key is None:
        fields = {name: values and values[0] for name, values in (of_nodes | of_edges).items()}
        return SamplerOutput(**fields, metadata=metadata)
    typed: dict[str, Any] = {}
    for stores, named in (index.nodes, of_nodes), (index.links, of_edges):
        keys = [store.key for store in stores]
        typed |= {name: x and dict(zip(keys, x, strict=True)) for name, x in named.items()}
    return HeteroSamplerOutput(**typed, metadata=metadata)


def from_output(out: SamplerOutput | HeteroSamplerOutput, index: Index) -> Sample:
    def listed(values: Any, stores: list[Any]) -> Any:
        if values is None or isinstance(out, SamplerOutput):
            return values if values is None else [values]
        return [values[store.key] for store in stores]

    nodes, batch, counts = (
        listed(values, index.nodes) for values in (out.node, out.batch, out.num_sampled_nodes)
    )
    rows, cols, ids, hops = (
        listed(values, index.links) or [None] * len(index.links)
        for values in (out.row, out.col, out.edge, out.num_sampled_edges)
    )
    edges = [
        SampledEdges(torch.stack([row, col]), *rest)
        for row, col, *rest in zip(rows, cols, ids, hops, strict=True)
    ]
    return Sample(nodes, batch, counts, edges)


def _repeated(edges: SampledEdges, owner: Tensor, ids: Tensor) -> SampledEdges:
    """The edges at these ascending indices, with new `ids`."""
    counts = edges.counts
    if counts is not None:
        bounds = torch.searchsorted(owner, owner.new_tensor([0, *accumulate(counts)]))
        counts = [stop - start for start, stop in pairwise(bounds.tolist())]
    return edges._replace(
        edge_index=gather(edges.edge_index, owner, 1),
        ids=ids,
        counts=counts,
        scale=None if edges.scale is None else edges.scale.index_select(0, owner),
    )
