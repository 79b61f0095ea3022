"""Tells a `Data`'s node, edge and pair attributes apart, and selects from them.

PyG's own test goes by length alone. It takes `edge_label` for an edge attribute whenever there are
as many labelled pairs as edges, which is the rule in a training split.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.data.storage import E_KEYS
from torch_geometric.typing import TensorFrame

from .._graph.containers import is_sparse_tensor
from .._sampling.neighbors import sample_neighbors

_STRUCTURE = ("edge_index", "adj_t", "num_sampled_nodes", "num_sampled_edges")


class Attributes(NamedTuple):
    node: list[str]
    edge: list[str]
    pair: list[str]  # such as `edge_label_index`, with `edge_label` and `edge_label_*`


def classify(data: Data, num_nodes: int, num_edges: int) -> Attributes:
    lengths = {key: _length(data, key) for key in data.to_dict() if key not in _STRUCTURE}
    stems = [key.removesuffix("_index") for key in lengths if _lists_pairs(data, key)]
    found = Attributes([], [], [])
    for key, length in lengths.items():
        if any(f"{key}_".startswith(f"{s}_") and length == lengths[f"{s}_index"] for s in stems):
            found.pair.append(key)
        elif length == num_edges and (length != num_nodes or "edge" in key or key in E_KEYS):
            found.edge.append(key)
        elif key in E_KEYS and length is None and getattr(data[key], "ndim", 0) > 0:
            raise TypeError(
                f"data.{key} must be a tensor, a NumPy array or a list, to stay aligned with the "
                f"edges, got {type(data[key]).__name__}"
            )
        elif key in E_KEYS and length is not None:
            hint = "; ToSparseTensor merges repeated edges, so call data.coalesce() before it"
            raise ValueError(
                f"data.{key} must have one entry for each of the {num_edges} edges, "
                f"got {length}{'' if 'edge_index' in data else hint}"
            )
        elif length == num_nodes:
            found.node.append(key)
    return found


def take(data: Data, key: str, index: Tensor) -> Any:
    """`data[key]` at these nodes or edges, in its own type."""
    value = data[key]
    if isinstance(value, list | tuple):
        return type(value)(value[i] for i in index.tolist())
    if isinstance(value, TensorFrame):
        return value[index.to(value.device)]
    if is_sparse_tensor(value) or getattr(value, "layout", None) == torch.sparse_csr:
        return sample_neighbors(value, -1, rows=index, generator=torch.Generator())
    dim = data.__cat_dim__(key, value)
    if isinstance(value, np.ndarray):
        return np.take(value, index.cpu().numpy(), axis=dim)
    return value.index_select(dim, index.to(value.device))


def _lists_pairs(data: Data, key: str) -> bool:
    stem, value = key.removesuffix("_index"), data[key]
    if stem == key or not isinstance(value, Tensor) or value.shape[:-1] != (2,):
        return False
    # Without labels or scores, a name such as `original_edge_index` describes the edges.
    return not stem.endswith("edge") or stem in data or f"{stem}_score" in data


def _length(data: Data, key: str) -> int | None:
    value = data[key]
    if isinstance(value, list | tuple | TensorFrame):
        return len(value)
    if is_sparse_tensor(value):
        shape = value.sizes()
    elif isinstance(value, Tensor | np.ndarray) and value.ndim:
        shape = value.shape
    else:
        return None
    dim = data.__cat_dim__(key, value)
    return shape[dim] if isinstance(dim, int) else None
