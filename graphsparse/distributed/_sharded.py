"""A graph whose rows are shared among the ranks of a job."""

import os
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
import torch
from torch import Tensor, distributed

from .._graph import graph_file, patterns
from .._graph.arguments import as_rows
from .._graph.containers import Bare, Declared
from .._graph.eager import Collective
from .._graph.names import Names
from .._graph.view import view
from .._kernels import Pattern, RemotePattern
from .._kernels.interface.arrays import RemoteRows
from ._remote import RemoteBackend, Shards
from ._shard import DegreeRule, Shard

__all__ = ["ShardedGraph"]


class ShardedGraph(Declared, Collective):
    """A saved `Graph` of which each rank holds a share of the rows, and of the nodes' features.

    It stands for the graph in `common_neighbors`, `neighbor_overlap`, `has_edges`, `link_scores`
    with one-hop methods, `sample_subgraph`, `sample_negatives`, `corrupt_targets`, and the loaders
    without workers. Each rank passes its own batch, which may be empty, and gets what the whole
    graph would give. These calls are collective: all ranks must make equally many, from one thread.

    It lies on the CPU, and is the union of the file's relations and events. Use `load` to make one.
    """

    def __init__(self) -> None:
        raise TypeError("a ShardedGraph comes from a file; call ShardedGraph.load")

    @classmethod
    def load(cls, path: str | os.PathLike[str], group: Any = None, *, x: Any = None) -> Self:
        """Reads this rank's share of a file that every rank can open.

        Args:
            path: what `Graph.save` or `io.build_graph` wrote.
            group: a process group; by default all ranks or, without any, this process alone.
            x: a row of features for each of the graph's rows: the path of a `.npy` file, which is
                not read whole, or an array or a tensor.

        Returns:
            The graph.
        """
        shards = Shards(group)
        declared, mapping = graph_file.load(path, mmap=True)
        rank, size, whole = shards.exchange.rank, shards.exchange.size, view(declared)
        if size > 1:
            found: list[Any] = [None] * size
            distributed.all_gather_object(found, (mapping and mapping.checksums, x is None), group)
            if len(set(found)) > 1:
                raise ValueError(f"the ranks do not all have the same {path}, or not all have x")
        rule = DegreeRule(declared.weighted, declared.kind != "bipartite")
        shards.parts.append(own := Shard.of(whole.pattern, whole.values(), rank, size, rule))
        remote = RemoteBackend(shards, 0)
        pattern = RemotePattern(whole.shape, whole.pattern.num_entries, remote)
        if declared.kind != "bipartite":
            pattern.assume(patterns.loops, patterns.loops(whole.pattern).clone())
        if declared.kind == "directed":
            weights = whole.values() if declared.weighted else None
            shards.parts.append(own.transposed(whole.pattern, weights, rule))
            backend = RemoteBackend(shards, 1)
            transposed: Pattern = RemotePattern(whole.shape, pattern.num_entries, backend)
            pattern.assume(patterns.transposed, transposed)

        values: Any = None
        if own.values is not None:
            fetch = partial(remote.fetch, "values_at", own.values.dtype, own.values.shape[1:])
            values = RemoteRows(fetch, pattern.num_entries, own.values)
        origin = declared._origin and graph_file.origin_of(path)
        graph, held = object.__new__(cls), Bare(pattern, values, _refuse)
        Declared.__init__(graph, held, declared.kind, declared.weighted, None, origin)
        vars(graph).update(_remote=remote, _x=None)
        if x is not None:
            shards.x = _own_features(x, whole.shape[0], graph.rows)
            vars(graph)["_x"] = RemoteRows(
                partial(_features, remote, shards.x, whole.shape[0]), whole.shape[0], shards.x
            )
        return graph

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns of the whole graph."""
        return view(self).shape

    @property
    def x(self) -> RemoteRows | None:
        """The features, if any. `x[n_id]` fetches some rows, and a loader's batch has its own."""
        return vars(self)["_x"]

    @property
    def names(self) -> Names | None:
        """As for `Graph`. They stay in the file."""
        return self._origin and Names(self._origin.sides)

    @property
    def rows(self) -> range:
        """The rows that this rank holds."""
        shard = vars(self)["_remote"].shard
        return range(*shard.row_starts[shard.rank : shard.rank + 2].tolist())

    def own_edges(self) -> Tensor:
        """This rank's share of the edges, as its targets in training. No other rank is asked.

        Returns:
            `[2, E]`. Of an undirected edge's two entries, just one rank lists one.
        """
        edges = vars(self)["_remote"].shard.edge_index()
        if self.kind != "undirected":
            return edges
        # By the parity of their sum, so that the ranks' shares stay even.
        return edges[:, (edges[0] <= edges[1]) == (edges.sum(0) % 2 == 0)]

    def _turn(self) -> Any:
        return vars(self)["_remote"].turn()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a ShardedGraph cannot be copied or pickled; each rank calls load")

    def __repr__(self) -> str:
        (m, n), rows = self.shape, self.rows
        return f"ShardedGraph({self.kind}, {m:,} x {n:,}, rows {rows.start:,} to {rows.stop:,})"


def _refuse() -> NoReturn:
    raise TypeError("a ShardedGraph has no matrix, since each rank holds a share of it")


def _own_features(x: Any, count: int, rows: range) -> Tensor:
    x = np.load(x, mmap_mode="r") if isinstance(x, str | os.PathLike) else x
    if len(x) != count:
        raise ValueError(f"x must have a row for each of the {count} nodes, got {len(x)}")
    own = x[rows.start : rows.stop]
    return own.detach().to("cpu", copy=True) if isinstance(own, Tensor) else torch.tensor(own)


def _features(remote: RemoteBackend, own: Tensor, count: int, rows: Tensor) -> Tensor:
    with remote.turn():
        rows = as_rows(rows, "rows", count, own.device)
        return remote.fetch("features", own.dtype, own.shape[1:], rows)
