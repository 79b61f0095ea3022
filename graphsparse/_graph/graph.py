"""An adjacency that says what it means."""

import os
from dataclasses import replace
from typing import Any, Self, TypeVar, cast, get_args

import torch
from torch import Tensor

from .._kernels import Pattern, backend_for
from . import graph_file, patterns
from .arguments import Size, as_shape
from .containers import Adjacency, Bare, Declared, Kind
from .eager import eager
from .edge_columns import EdgeColumns, assemble, count_relations
from .edits import mark_ours
from .links import Links
from .names import Names, Origin
from .network import network
from .pyg_data import read_pyg
from .view import forget, view

__all__ = ["Graph", "clear_caches"]

G = TypeVar("G", bound="Graph")


class Graph(Declared):
    """Says once what a matrix means. Every operation takes it in place of an adjacency.

    It supplies their `undirected=` and `bipartite=`; nothing is guessed from its shape. It holds
    `adj` itself, not a copy, and the three arguments are its attributes. For links with relations
    or times, use `from_edges` or `from_pyg`.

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
        links = adj._links if isinstance(adj, Declared) else None
        if links is not None and kind == "undirected" != adj.kind:
            raise ValueError("a Graph with relations or times cannot be made undirected afterwards")
        origin = None
        if isinstance(adj, Declared) and (kind == "bipartite") == (adj.kind == "bipartite"):
            origin = adj._origin
        super().__init__(
            adj.adj if isinstance(adj, Declared) else adj, kind, bool(weighted), links, origin
        )
        check_kind(kind, view(self).shape, "adj")
        if weighted:
            network(view(self))  # checks the weights

    @classmethod
    @eager
    def from_edges(
        cls,
        edge_index: Tensor,
        size: Size,
        kind: Kind = "undirected",
        *,
        edge_type: Tensor | None = None,
        time: Tensor | None = None,
        weight: Tensor | None = None,
        num_relations: int | None = None,
    ) -> Self:
        """The graph of a list of links, which may have relations, times and weights.

        Links of different relations between one pair are different links. Edges with times are
        events, and all are kept. `adj` is the union of all, as a CSR tensor. Costs a few sorts.

        Args:
            edge_index: `[2, E]`.
            size: the number of nodes, or `(m, n)` for a bipartite graph.
            kind: as in `Graph`. In an "undirected" one, every link also holds in reverse.
            edge_type: `[E]` relations, numbered from 0.
            time: `[E]` integers or floats.
            weight: `[E]`, finite and positive. It makes the Graph weighted, and repeats add up.
                An undirected list with every edge both ways and alike, as in PyG, counts each once.
            num_relations: by default, one more than the greatest `edge_type`.

        Returns:
            A Graph on the device of `edge_index`.

        >>> Graph.from_edges(torch.tensor([[0, 0], [1, 1]]), 2, edge_type=torch.tensor([0, 1]))
        Graph(undirected, 2 x 2, 2 entries, 2 relations)
        """
        shape = as_shape(size)
        check_kind(kind, shape, "size")
        edges = EdgeColumns.checked(edge_index, shape, edge_type, time, weight)
        count = count_relations(edges.relation, num_relations)
        return cls._of(
            edges.both_ways(shape[0]) if kind == "undirected" else edges, shape, kind, count
        )

    @classmethod
    @eager
    def from_pyg(
        cls,
        data: Any,
        kind: Kind | None = None,
        *,
        time_attr: str | None = None,
        weight_attr: str | None = None,
    ) -> Self:
        """The graph of a PyG data object, with its relations and times.

        A `Data` has its relations in `edge_type`. A `HeteroData` is numbered as `to_homogeneous`
        numbers it: the nodes type after type, and relation r is `data.edge_types[r]`.

        Args:
            data: a `Data`, `HeteroData` or `TemporalData`.
            kind: by default "undirected" if `data` lists every link both ways, else "directed".
            time_attr: by default the first of `edge_time`, `time` and `t` that `data` has. With
                times on nodes, a link is as new as its newer end. Other links were always there.
            weight_attr: the attribute, such as "edge_weight", that makes the Graph weighted.

        Returns:
            A Graph as from `from_edges`, whose row u lists what u points to.
        """
        edges, n, node_ptr, end_types = read_pyg(data, time_attr, weight_attr)
        shape, count = as_shape(n, "data"), None if end_types is None else len(end_types)
        if kind is None:
            kind = "undirected" if edges.is_mirrored(n) else "directed"
        elif kind == "undirected":
            edges = edges.both_ways(n)
        check_kind(kind, shape, "data")
        graph = cls._of(edges, shape, kind, count_relations(edges.relation, count))
        links = graph._links and replace(graph._links, node_ptr=node_ptr, end_types=end_types)
        return graph._around(graph.adj, links)

    @classmethod
    def _of(
        cls, edges: EdgeColumns, shape: tuple[int, int], kind: Kind, num_relations: int
    ) -> Self:
        adj, pattern, links = assemble(edges, shape, num_relations)
        if kind == "undirected":
            pattern.assume(patterns.is_symmetric, True)
        return cls._unchecked(adj, kind, edges.weight is not None, links)

    @property
    def num_relations(self) -> int:
        """The number of relations, which is 0 for a graph that was given none."""
        return 0 if self._links is None else self._links.num_relations

    @property
    def names(self) -> Names | None:
        """The name of each node, if `io.build_graph` made the graph."""
        return self._origin and Names(self._origin.sides)

    @property
    def relation_names(self) -> tuple[Any, ...] | None:
        """The name of each relation, if `io.build_graph` made the graph."""
        return self._origin and self._origin.relations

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
        if torch.device(device) == self.device:
            return self._around(self._held, self._links)
        adj = self.adj.to(device)
        return self._copy(adj) if adj is not self.adj else self._around(adj, self._links)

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
            mmap: leave the edges in the file, so that all processes of a machine share one copy,
                and the graph need not fit in memory. A worker is sent the path. The file may be
                replaced or deleted meanwhile, but nothing may write into it.

        Returns:
            A Graph around a torch CSR tensor on the CPU.
        """
        return cls._loaded(*graph_file.load(path, mmap))

    @classmethod
    def _loaded(cls, declared: Declared, mapping: graph_file.Mapping | None) -> Self:
        graph = object.__new__(cls)
        vars(graph).update(vars(declared), _mapping=mapping)
        return graph

    def _link_arrays(self) -> dict[str, Any] | None:
        return None if self._links is None else cast(Links, view(self).links).arrays()

    def __reduce__(self) -> tuple[Any, ...]:
        mapping = vars(self).get("_mapping")
        if mapping is not None and mapping.holds(self._held):
            return _mapped_again, (type(self), mapping.path, mapping.checksums)
        graph, adj = view(self), self.adj
        if graph.layout == "csr" and graph.order is not None:  # torch unpickles only sorted rows
            adj = graph.without(graph.pattern.rowptr[:0], graph.values()).adj
        origin = self._origin and self._origin.stored()
        return _restored, (type(self), adj, self.kind, self.weighted, self._link_arrays(), origin)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if isinstance(self._held, Bare):
            return self._around(self._held, self._links)
        return self._copy(self.adj.clone())  # torch's own deep copy refuses a CSR tensor

    def _copy(self, adj: Adjacency) -> Self:
        """Around a fresh copy of the matrix. Links never change, so they are shared."""
        return _with_links(self._around(mark_ours(adj)), self._link_arrays())

    def __repr__(self) -> str:
        pattern = view(self).pattern
        parts = [self.kind, "weighted"] if self.weighted else [self.kind]
        parts += [
            f"{pattern.shape[0]:,} x {pattern.shape[1]:,}",
            f"{pattern.num_entries:,} entries",
        ]
        if self.num_relations:
            parts.append(f"{self.num_relations:,} relations")
        if self._links is not None and self._links.time is not None:
            parts.append("timed")
        return f"Graph({', '.join(parts)})"


def check_kind(kind: Kind, shape: tuple[int, int], name: str) -> None:
    if kind not in get_args(Kind):
        raise ValueError(f"kind must be one of {', '.join(get_args(Kind))}, got {kind!r}")
    if kind != "bipartite" and shape[0] != shape[1]:
        raise ValueError(
            f"a Graph of the kind {kind!r} must be square, but {name} has shape {list(shape)}; "
            "if rows and columns are different nodes, pass kind='bipartite'"
        )


def around_pattern(pattern: Pattern, kind: Kind) -> Graph:
    """An unweighted Graph that shares a pattern, which must suit the kind."""
    return Graph._unchecked(graph_file.bare(pattern), kind, False)


def _with_links(graph: G, arrays: dict[str, Any] | None) -> G:
    if arrays is None:
        return graph
    return graph._around(graph.adj, Links.from_arrays(view(graph).pattern, arrays))


def _restored(
    cls: type[G],
    adj: Adjacency,
    kind: Kind,
    weighted: bool,
    links: dict[str, Any] | None = None,
    origin: dict[str, Any] | None = None,
) -> G:
    graph = cls(mark_ours(adj), kind, weighted=weighted)
    vars(graph)["_origin"] = origin and Origin.from_stored(origin)
    return _with_links(graph, links)


def _mapped_again(cls: type[G], path: str, checksums: tuple[int, ...]) -> G:
    graph = cls.load(path, mmap=True)
    if vars(graph)["_mapping"].checksums != checksums:
        raise ValueError(f"{path} was replaced after the Graph that it held was pickled")
    return graph


def clear_caches() -> None:
    """Drops what is remembered of every graph, and returns pooled memory to the system.

    Call it after editing a SparseTensor, or a result of ours, through NumPy or `.data`.

    >>> clear_caches()
    """
    forget()
    backend_for(torch.device("cpu")).release()
