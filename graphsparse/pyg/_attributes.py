"""Tells the node, edge and pair attributes of one store apart, and selects from them.

PyG's own test goes by length alone. It takes `edge_label` for an edge attribute whenever there are
as many labelled pairs as edges, which is the rule in a training split.
"""

from collections.abc import Sequence
from operator import is_
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data.storage import E_KEYS, BaseStorage
from torch_geometric.typing import TensorFrame

from .._graph.containers import is_sparse_tensor
from .._kernels import backend_for
from .._kernels.interface.arrays import RemoteRows
from .._sampling.neighbors import sample_neighbors

_STRUCTURE = ("edge_index", "adj_t", "num_sampled_nodes", "num_sampled_edges")


class Attributes(NamedTuple):
    node: list[str]
    edge: list[str]
    pair: list[str]  # such as `edge_label_index`, with `edge_label` and `edge_label_*`


class Store:
    """One node or edge type of a `HeteroData`, or, with the key None, all of a `Data`."""

    #: Attributes that the caller named as the edges', even if there are as many nodes.
    edge_keys: Sequence[str | None] = ()

    def __init__(self, data: Any, key: Any, num_nodes: int = -1, num_edges: int = -1) -> None:
        self.data, self.key, self.name = data, key, store_name(key)
        self.num_nodes, self.num_edges = num_nodes, num_edges
        self._storage = storage(data, key)
        self.values = self.of(data)
        self._seen: dict[str, Any] | None = None
        self._dims: dict[str, Any] = {}
        self.attributes()

    def of(self, data: Any) -> dict[str, Any]:
        """This store's attributes in a fresh copy of the data, to be written in place.

        The storage's own methods cost a small batch more than its features do.
        """
        return storage(data, self.key)._mapping

    def attributes(self) -> Attributes:
        """Classified anew only after an attribute was set or deleted."""
        now, seen = self.values, self._seen
        if (
            seen is None
            or list(now) != list(seen)
            or not all(map(is_, now.values(), seen.values()))
        ):
            self._attributes, self._seen = self._classify(now), dict(now)
        return self._attributes

    def take(self, key: str, index: Tensor) -> Any:
        """An attribute at these nodes or edges, in its own type."""
        value, dim = self.values[key], self._dims[key]
        if type(value) is Tensor and value.layout == torch.strided and value.device == index.device:
            return gather(value, index, dim)
        if isinstance(value, list | tuple):
            return type(value)(value[i] for i in index.tolist())
        if isinstance(value, TensorFrame):
            return value[index.to(value.device)]
        if is_sparse_tensor(value) or getattr(value, "layout", None) == torch.sparse_csr:
            return sample_neighbors(value, -1, rows=index, generator=torch.Generator())
        if isinstance(value, np.ndarray):
            return np.take(value, index.cpu().numpy(), axis=dim)
        return value.index_select(dim, index.to(value.device))

    def _classify(self, values: dict[str, Any]) -> Attributes:
        typed = () if self.key is None else (self._storage,)
        self._dims = {key: self.data.__cat_dim__(key, x, *typed) for key, x in values.items()}
        lengths = {k: _length(x, self._dims[k]) for k, x in values.items() if k not in _STRUCTURE}
        stems = [key.removesuffix("_index") for key in lengths if _lists_pairs(values, key)]
        if self.num_edges < 0:  # in a node store, `[n, 2]` is never a list of pairs
            return Attributes([k for k in lengths if lengths[k] == self.num_nodes], [], [])
        found, num_nodes, num_edges = Attributes([], [], []), self.num_nodes, self.num_edges
        named = {*E_KEYS, *self.edge_keys}
        for key, n in lengths.items():
            if any(f"{key}_".startswith(f"{s}_") and n == lengths[f"{s}_index"] for s in stems):
                found.pair.append(key)
            elif n == num_edges and (n != num_nodes or "edge" in key or key in named):
                found.edge.append(key)
            elif key in E_KEYS and n is None and getattr(values[key], "ndim", 0) > 0:
                raise TypeError(
                    f"{self.name}.{key} must be a tensor, a NumPy array or a list, to stay aligned "
                    f"with the edges, got {type(values[key]).__name__}"
                )
            elif key in E_KEYS and n is not None:
                hint = "; ToSparseTensor merges repeated edges, so call data.coalesce() before it"
                raise ValueError(
                    f"{self.name}.{key} must have one entry for each of the {num_edges} edges, "
                    f"got {n}{'' if 'edge_index' in values else hint}"
                )
            elif n == num_nodes:
                found.node.append(key)
        return found


def gather(values: Tensor, index: Tensor, dim: int = 0) -> Tensor:
    return backend_for(index.device).gather(values, index, dim)


def put(store: dict[str, Any], **values: Any) -> None:
    """As in PyG, None deletes an attribute."""
    for key, value in values.items():
        if value is None:
            store.pop(key, None)
        else:
            store[key] = value


def storage(data: Any, key: Any) -> BaseStorage:
    if key is None:
        return data._store
    return (data._edge_store_dict if type(key) is tuple else data._node_store_dict)[key]


def store_name(key: Any) -> str:
    return "data" if key is None else f"data[{repr(key).strip('()')}]"


def _lists_pairs(values: dict[str, Any], key: str) -> bool:
    stem, value = key.removesuffix("_index"), values[key]
    if stem == key or not isinstance(value, Tensor) or value.shape[:-1] != (2,):
        return False
    # Without labels or scores, a name such as `original_edge_index` describes the edges.
    return not stem.endswith("edge") or stem in values or f"{stem}_score" in values


def _length(value: Any, dim: Any) -> int | None:
    if isinstance(value, list | tuple | TensorFrame):
        return len(value)
    if is_sparse_tensor(value):
        shape = value.sizes()
    elif isinstance(value, Tensor | np.ndarray | RemoteRows) and len(value.shape):
        shape = value.shape
    else:
        return None
    return shape[dim] if isinstance(dim, int) else None
