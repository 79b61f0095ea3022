"""SEAL's subgraphs as a PyG `Batch`."""

import torch
from torch import Tensor
from torch_geometric.data import Batch

from .._graph.autograd import row_ids
from .._graph.convert import to_edge_index
from .._sampling.enclosing import Enclosing


def to_batch(subgraphs: Enclosing, x: Tensor | None = None, y: Tensor | None = None) -> Batch:
    """The result of `enclosing_subgraphs` as a `Batch` with a graph for each pair.

    It takes a few passes over all the subgraphs at once, and comes apart as any `Batch` does.

    Args:
        subgraphs: those of B pairs.
        x: `[N, ...]` features of the whole graph's nodes.
        y: `[B, ...]` labels of the pairs.

    Returns:
        A batch with `edge_index`, in which an entry (u, v) is an edge from u to v; its values as
        `edge_weight`, if it has any; the nodes' labels as `z`; `n_id`; and `x` and `y` if given.

    >>> import graphsparse as gs
    >>> edges = torch.tensor([[0, 0, 1], [1, 2, 2]])
    >>> triangle = gs.from_edge_index(edges, 3, undirected=True)
    >>> to_batch(gs.enclosing_subgraphs(triangle, edges, 1))[2]
    Data(edge_index=[2, 4], edge_weight=[4], z=[3], n_id=[3], num_nodes=3)
    """
    if not isinstance(subgraphs, Enclosing):
        raise TypeError(
            f"subgraphs must come from enclosing_subgraphs, got {type(subgraphs).__name__}"
        )
    n_id, ptr, count = subgraphs.n_id, subgraphs.ptr, len(subgraphs.ptr) - 1
    if y is not None and y.shape[:1] != (count,):
        raise ValueError(f"y must have a row for each of the {count} pairs, got {list(y.shape)}")
    edge_index, weights = to_edge_index(subgraphs.adj)
    edge_ptr = torch.searchsorted(edge_index[0].contiguous(), ptr)
    sliced = {
        "edge_index": (edge_index, edge_ptr),
        "edge_weight": (weights, edge_ptr),
        "z": (subgraphs.labels, ptr),
        "n_id": (n_id, ptr),
        "x": (None if x is None else x[n_id.to(x.device)], ptr),
        "y": (y, torch.arange(count + 1)),
    }
    sliced = {key: pair for key, pair in sliced.items() if pair[0] is not None}
    out = Batch(**{key: values for key, (values, _) in sliced.items()})
    out.num_nodes, out.batch, out.ptr = len(n_id), row_ids(ptr, len(n_id)), ptr
    # What `Batch.from_data_list` records, and `to_data_list` reads.
    out._num_graphs, out._num_nodes = count, ptr.diff().tolist()
    out._slice_dict = {key: starts.cpu() for key, (_, starts) in sliced.items()}
    out._inc_dict = dict.fromkeys(sliced, torch.zeros(count, dtype=torch.long))
    out._inc_dict["edge_index"] = ptr[:-1].cpu()
    return out
