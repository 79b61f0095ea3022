"""Builds the `Data` or `HeteroData` of a sample."""

import copy
import weakref
from typing import Any

import numpy as np
import torch

from ._attributes import Store, put
from ._index import Index
from ._links import EdgeStore
from ._samples import Sample, SampledEdges


def check_features(store: Store) -> None:
    if (x := store.values.get("x")) is not None and "x" not in store.attributes().node:
        raise ValueError(
            f"{store.name}.x must be a tensor, a NumPy array or a list with one row for each of "
            f"the {store.num_nodes} nodes, got {type(x).__name__} of shape "
            f"{list(getattr(x, 'shape', []))}"
        )


def assemble(index: Index, sample: Sample) -> Any:
    """The data on the sample's nodes and edges, without its labelled pairs."""
    out = _shallow_copy(index.links[0].data)
    for t, (nodes, n_id) in enumerate(zip(index.nodes, sample.nodes, strict=True)):
        store, keys = nodes.of(out), nodes.attributes().node
        for key in keys:
            store[key] = nodes.take(key, n_id)
        _to_tensors(store, keys)
        if "num_nodes" in store or not isinstance(store.get("x"), torch.Tensor):
            store["num_nodes"] = n_id.size(0)  # or PyG would guess it from the edges
        if "n_id" not in store:  # the data's own ids point further back, to a larger graph
            store["n_id"] = n_id
        if sample.batch is not None:
            store["batch"] = sample.batch[t]
        put(store, num_sampled_nodes=sample.counts and sample.counts[t])
    sizes = [n_id.size(0) for n_id in sample.nodes]
    for links, (source, target), edges in zip(index.links, index.ends, sample.edges, strict=True):
        _write_edges(links, links.of(out), edges, (sizes[source], sizes[target]))
    return out


def _shallow_copy(data: Any) -> Any:
    """`copy.copy`, whose way through each edge type costs more than sampling one does."""
    if not (stores := vars(data).get("_edge_store_dict")):
        return copy.copy(data)
    shell = object.__new__(type(data))
    vars(shell).update(vars(data), _edge_store_dict={})
    out = copy.copy(shell)
    parent, copies = weakref.ref(out), out._edge_store_dict
    for key, store in stores.items():
        copies[key] = fresh = object.__new__(type(store))
        vars(fresh).update(vars(store), _mapping=store._mapping.copy(), _parent=parent)
        vars(fresh).pop("_cached_attr", None)
    return out


def _write_edges(
    links: EdgeStore, store: dict[str, Any], edges: SampledEdges, shape: tuple[int, int]
) -> None:
    edge_index, ids, counts, scale, is_sorted = edges
    _, keys, pair_keys = links.attributes()
    if links.in_adj_t is not None:
        if not is_sorted:
            order = (edge_index[1] * shape[0] + edge_index[0]).argsort(stable=True)
            edge_index = edge_index[:, order]
            ids, scale = (None if x is None else x[order] for x in (ids, scale))
        store["adj_t"] = links.part_of_adj_t(ids, edge_index, shape, scale)
    if "edge_index" in store:
        store["edge_index"] = edge_index
    for key in pair_keys if ids is not None else pair_keys + keys:
        del store[key]
    if ids is not None:
        links.write_attributes(store, keys, ids, scale)
        _to_tensors(store, keys)
        if "e_id" not in store:
            store["e_id"] = ids
    put(store, num_sampled_edges=counts)


def _to_tensors(store: dict[str, Any], keys: list[str]) -> None:
    """As in PyG's loaders, so that features can stay in a memory-mapped array."""
    for key in keys:
        if isinstance(value := store[key], np.ndarray) and value.dtype.kind in "biufc":
            store[key] = torch.from_numpy(value)
