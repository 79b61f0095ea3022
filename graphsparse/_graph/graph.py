"""An adjacency that says what it means."""

import os
from typing import Any, Self, get_args

import torch

from .._kernels import backend_for
from . import graph_file
from .containers import Adjacency, Declared, Kind
from .eager import eager
from .network import network
from .view import forget, view

__all__ = ["Graph", "clear_caches"]


class Graph(Declared):
    """Says once what a matrix means. Every operation takes it in place of an adjacency.

    It supplies their `undirected=` and `bipartite=`; nothing is guessed from its shape. It holds
    `adj` itself, not a copy, and the three arguments are its attributes.

    Args:
        adj: a SparseTensor, or a torch tensor in CSR or COO layout.
        kind: "undirected" needs a symmetric matrix. In a "directed" one, row u lists what u points
            to, and walks follow the edges. In a "bipartite" one, a pair is (row, column).
        weighted: the stored values, finite and positive, are the entries of A in every walk, and
            a degree is their sum. Otherwise each edge counts 1.

    >>> import graphsparse as gs
    >>> chain = Graph(gs.from_edge_index(torch.tensor([[0, 1], [1, 2]]), 3), "directed")
    >>> gs.top_k_links(chain, 1).pairs.tolist()
    [[0], [2]]
    """

    @eager
    def __init__(
        self, adj: Adjacency, kind: Kind = "undirected", *, weighted: bool = False
    ) -> None:
        if kind not in get_args(Kind):
            raise ValueError(f"kind must be one of {', '.join(get_args(Kind))}, got {kind!r}")
        super().__init__(adj.adj if isinstance(adj, Declared) else adj, kind, bool(weighted))
        graph = view(self)
        if kind == "directed" and graph.shape[0] != graph.shape[1]:
            raise ValueError(
                f"a directed Graph must be square, but adj has shape {list(graph.shape)}; if rows "
                "and columns are different nodes, pass kind='bipartite'"
            )
        if weighted:
            network(graph)  # checks the weights

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return view(self).shape

    @property
    def device(self) -> torch.device:
        """Where the matrix is."""
        return view(self).device

    def to(self, device: torch.device | str) -> Self:
        """The same graph on another device.

        Args:
            device: where to put the matrix.

        Returns:
            A Graph of the same kind.
        """
        return self._around(self.adj.to(device))

    @eager
    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a versioned file that `torch.load(weights_only=True)` reads. Atomic.

        Args:
            path: the file to write or replace.
        """
        graph_file.save(view(self), path)

    @classmethod
    @eager
    def load(cls, path: str | os.PathLike[str], mmap: bool = False) -> Self:
        """Reads what `save` wrote.

        Args:
            path: the file.
            mmap: leave the edges in the file, so that all processes of a machine share one copy.
                Indices are then int32 where they fit, and a worker is sent the path.

        Returns:
            A Graph around a torch CSR tensor on the CPU.
        """
        graph = object.__new__(cls)
        declared, mapping = graph_file.load(path, mmap)
        vars(graph).update(vars(declared), _mapping=mapping)
        return graph

    def __reduce__(self) -> tuple[Any, ...]:
        mapping = vars(self).get("_mapping")
        if mapping is not None and mapping.holds(self.adj):
            return type(self).load, (mapping.path, True)
        graph, adj = view(self), self.adj
        if graph.layout == "csr" and graph.order is not None:  # torch unpickles only sorted rows
            adj = graph.without(graph.pattern.rowptr[:0], graph.values()).adj
        return _restored, (type(self), adj, self.kind, self.weighted)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self._around(self.adj.clone())  # torch's own deep copy refuses a CSR tensor

    def __repr__(self) -> str:
        pattern = view(self).pattern
        size = f"{pattern.shape[0]:,} x {pattern.shape[1]:,}, {len(pattern.col):,} entries"
        return f"Graph({self.kind}, {'weighted, ' * self.weighted}{size})"


def _restored(cls: type[Graph], adj: Adjacency, kind: Kind, weighted: bool) -> Graph:
    return cls(adj, kind, weighted=weighted)


def clear_caches() -> None:
    """Drops what is remembered of every graph, and returns pooled memory to the system.

    Call it after an edit that torch does not count, such as one through NumPy or `adj.data`.

    >>> clear_caches()
    """
    forget()
    backend_for(torch.device("cpu")).release()
