"""The edge table: links by name, as every reader gives them and every model takes them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from .._evaluation.split import LinkSplit, split_links
from .._evaluation.time_cuts import last_visible_time
from .._graph.arguments import Size, as_edges, as_shape
from .._graph.containers import Kind
from .._graph.convert import from_edge_index
from .._graph.graph import Graph, check_kind
from .._graph.sides import has_two_sides
from .._sampling.negatives import sample_negatives
from ._errors import Phrase, ReadWarning
from ._links import Array, Links
from ._node_names import NodeNames


@dataclass(frozen=True, eq=False)
class EdgeList:
    """A table of R links between named nodes. `read_edges` makes one, and `edges[rows]` a part.

    It keeps every row in the input's order, repeats and self-loops included, so that
    `R == num_edges + num_repeats + num_self_loops`.

    Attributes:
        nodes: the names. Ids follow first appearance, and nodes without a row come last; a
            `Graph`, a `Data` and a matrix in memory keep their own ids.
        links: the rows by id, as NumPy arrays: `pairs`, with each side numbered from 0, and
            `weight` (float64), `time` and `relation` where the input has them.
        non_links: likewise, the rows that say that two nodes are not linked.
        relations: the name of each relation.
        columns: the column that served as "source", "target", "weight", "time" and "relation",
            where one did: its name or, without a header, its position from 1.
        features: the node features that came with the input, such as a `Data`'s `x`, or None.
        num_omitted: the rows that `keep` left out, which are not among the R.
    """

    nodes: NodeNames = field(repr=False)
    links: Links
    non_links: Links = field(repr=False)
    relations: tuple[Any, ...] = ()
    columns: dict[str, str | int] = field(default_factory=dict)
    features: Any = field(default=None, repr=False)
    num_omitted: int = 0

    @classmethod
    def from_edge_index(
        cls,
        edge_index: Tensor,
        size: Size,
        kind: Kind = "undirected",
        *,
        weight: Tensor | None = None,
        time: Tensor | None = None,
        edge_type: Tensor | None = None,
        features: Any = None,
    ) -> Self:
        """A table whose names are its ids.

        Args:
            edge_index: `[2, R]`.
            size: the number of nodes, or `(m, n)` for a bipartite graph.
            kind: as for `Graph`.
            weight, time, edge_type: `[R]`.
            features: a matrix with a row for each node.

        Returns:
            The table.
        """
        check_kind(kind, shape := as_shape(size), "the graph")
        pairs = torch.stack(as_edges(edge_index, shape)).numpy(force=True)
        for name, values in {"weight": weight, "time": time, "edge_type": edge_type}.items():
            if values is not None and values.shape != pairs.shape[1:]:
                raise ValueError(
                    f"{name} must have shape [{pairs.shape[1]}], got {list(values.shape)}"
                )
        weights = None if weight is None else weight.double().numpy(force=True)
        times = None if time is None else time.numpy(force=True)
        relation = None if edge_type is None else edge_type.long().numpy(force=True)
        links = Links(pairs, shape, kind, weights, times, relation, dated=False)
        relations = () if relation is None else tuple(range(relation.max(initial=-1) + 1))
        sides = tuple(pd.RangeIndex(n) for n in (shape if kind == "bipartite" else shape[:1]))
        return cls(NodeNames(sides), links, links[:0], relations, features=features)

    def __len__(self) -> int:
        return len(self.links)

    def __getitem__(self, rows: Any) -> Self:
        rows = rows.numpy(force=True) if isinstance(rows, Tensor) else rows
        if not isinstance(rows, slice) and np.ndim(rows) != 1:
            raise TypeError(f"edges[rows] takes a slice, a mask or a list of rows, got {rows!r}")
        return replace(self, links=self.links[rows])

    @property
    def kind(self) -> Kind:
        """Either "undirected", "directed" or "bipartite", as for `Graph`."""
        return self.links.kind

    @property
    def directed(self) -> bool:
        """Whether (u, v) and (v, u) are different edges between the same nodes."""
        return self.kind == "directed"

    @property
    def edge_index(self) -> Tensor:
        """int64 `[2, R]`. In a bipartite table, the targets' ids follow the sources'."""
        return self._edge_index

    @property
    def names(self) -> list[str]:
        """The name of each id in `edge_index`, as text."""
        return self._names

    @property
    def weight(self) -> Tensor | None:
        """`[R]` or None. It is float32, unless a weight lies beyond that type's range."""
        if self.links.weight is None:
            return None
        exact = torch.tensor(self.links.weight)
        return exact.float() if torch.allclose(exact.float().double(), exact, atol=0) else exact

    @property
    def time(self) -> Tensor | None:
        """`[R]` or None: int64 for whole numbers, else float64. Dates are Unix seconds."""
        return None if self.links.time is None else torch.tensor(self.links.time)

    @property
    def num_nodes(self) -> int:
        """The number of names, with those that have no edge."""
        return sum(map(len, self.nodes.sides))

    @property
    def num_sources(self) -> int | None:
        """The size of the source side of a bipartite table; otherwise None."""
        return self.nodes.shape[0] if self.kind == "bipartite" else None

    @property
    def num_edges(self) -> int:
        """The distinct pairs of different nodes."""
        return int(self.links.can_link(self.links.pair(self.links.keys)).sum())

    @property
    def num_self_loops(self) -> int:
        """The rows that join a node to itself."""
        return len(self) - int(self._is_link.sum())

    @property
    def num_repeats(self) -> int:
        """The rows that repeat a pair of different nodes."""
        return len(self) - self.num_edges - self.num_self_loops

    @property
    def disjoint(self) -> bool:
        """Whether the two columns have no name in common, as in a bipartite graph."""
        sources, targets = self.links.pairs
        if self.kind == "bipartite":
            targets = self.nodes.find(self.nodes.sides[1])[targets]
        return not np.isin(sources, targets, kind="table").any()

    def doubt_about_sides(self) -> ReadWarning | None:
        """Compares `kind` with the graph's shape, which can only hint at two sides.

        Returns:
            What to tell the user, if the two disagree.
        """
        parts: tuple[Phrase, ...]
        if self.kind == "bipartite":
            sources, targets = self.nodes.sides
            ids = NodeNames((sources,)).extended(targets).find(targets)
            pairs = np.stack([self.links.pairs[0], ids[self.links.pairs[1]]])
            if self.disjoint or (pairs[0] == pairs[1]).any():
                return None
            cause = "the columns seem to mix the two sides, and a name in both is read as two nodes"
            parts = f"{cause}; if it is one, turn off ", ("bipartite",)
        elif self.disjoint:
            cause = "the two columns have no name in common; if new links must join them too, set "
            return ReadWarning(cause, ("bipartite",))
        else:
            pairs = self.links.pairs
            parts = ("the graph is bipartite, though its columns mix the sides",)
        return (
            ReadWarning(*parts) if has_two_sides(torch.from_numpy(pairs), self.num_nodes) else None
        )

    def without(self, *roles: str) -> Self:
        """Leaves out columns.

        Args:
            roles: any of "weight", "time" and "relation".

        Returns:
            The same rows without them.
        """
        gone: dict[str, Any] = dict.fromkeys(roles)
        return replace(
            self,
            links=replace(self.links, **gone),
            non_links=replace(self.non_links, **gone),
            relations=() if "relation" in gone else self.relations,
            columns={role: column for role, column in self.columns.items() if role not in gone},
        )

    def numbered_by(self, nodes: NodeNames) -> Self:
        """The same table in the ids of another index.

        Args:
            nodes: the index, which has two sides if this table has.

        Returns:
            A table whose `nodes` are that index, extended by the names that it lacked.
        """
        sides = self.nodes.sides
        if len(sides) != len(nodes.sides):
            raise ValueError(f"these edges are {self.kind}, but the graph that they join is not")
        nodes = nodes.extended(*sides)
        ids = [nodes.find(side, end) for end, side in enumerate(sides)]
        links, non_links = (x.renumbered(ids, nodes.shape) for x in (self.links, self.non_links))
        return replace(self, nodes=nodes, links=links, non_links=non_links)

    def graph(self, device: torch.device | str = "cpu") -> Graph:
        """The graph of all rows, without self-loops. The weights of repeats add up.

        Args:
            device: where to put it.

        Returns:
            A Graph of this table's kind, weighted if the table is.
        """
        links = self.without("time", "relation").links.tidied()
        return links.graph(links.weight).to(device)

    def split(
        self,
        seed: int,
        valid: float = 0.1,
        test: float = 0.2,
        by_time: bool | None = None,
        split_ties: bool = False,
    ) -> LinkSplit:
        """Holds out links, as `split_links` does. Self-loops are left out.

        Args:
            seed: decides the parts and the negatives.
            valid, test: the shares of the distinct pairs to hold out.
            by_time: hold out the newest pairs; by default, if the table has times.
            split_ties: as in `split_links`.

        Returns:
            The split, in the ids of `graph()`.
        """
        rows, generator = self[self._is_link], torch.Generator().manual_seed(seed)
        pairs, shape = torch.from_numpy(rows.links.pairs).contiguous(), self.links.shape
        time = rows.time if self._by_time(by_time) else None
        try:
            split = split_links(
                pairs,
                shape if self.kind == "bipartite" else shape[0],
                valid=valid,
                test=test,
                undirected=self.links.undirected,
                time=time,
                split_ties=split_ties,
                generator=generator,
            )
        except ValueError as error:
            raise ValueError(f"cannot hold out edges: {error}") from None
        if not all(part.size(1) for part in (split.train, split.valid, split.test)):
            edges = "1 edge" if self.num_edges == 1 else f"{self.num_edges:,} edges"
            raise ValueError(
                f"the graph has {edges}, too few to hold out {valid:.0%} for validation and "
                f"{test:.0%} for testing"
            )
        return split if self.kind == "bipartite" else _equal_negatives(split, pairs, generator)

    def training_rows(self, split: LinkSplit, by_time: bool | None = None) -> Array:
        """The rows that a model may learn from.

        Args:
            split: what `split` returned.
            by_time: as it was there. A training pair's repeats from the cut on are then left out.

        Returns:
            A mask of the R rows, for `edges[mask]`.
        """
        train = Links(split.train.numpy(force=True), self.links.shape, self.kind)
        is_train, time = train.holds(self.links.pairs), self.links.time
        held_out = self._is_link & ~is_train
        if self._by_time(by_time) and time is not None and held_out.any():
            first, oldest = (torch.tensor(time[rows].min()) for rows in (held_out, self._is_link))
            is_train &= time <= last_visible_time(first, oldest).numpy()
        return is_train & self._is_link

    @cached_property
    def _names(self) -> list[str]:
        return self.nodes.texts.tolist()

    @cached_property
    def _edge_index(self) -> Tensor:
        return torch.from_numpy(self.links.pairs + np.array([[0], [self.num_sources or 0]]))

    @property
    def _is_link(self) -> Array:
        return self.links.can_link(self.links.pairs)

    def _by_time(self, asked: bool | None) -> bool:
        if asked and self.links.time is None:
            raise ValueError("the edges have no times to split by")
        return self.links.time is not None if asked is None else asked


def _equal_negatives(split: LinkSplit, pairs: Tensor, generator: torch.Generator) -> LinkSplit:
    """Gives validation as many negatives as the test has, where the graph has them.

    Hits@K and MRR depend on that number. With fewer, validation is an easier task, which levels
    off early and so selects a model that is not yet trained.
    """
    size, undirected = as_shape(split.size)[0], split.undirected
    pairs = torch.cat([pairs, split.valid_neg, split.test_neg], dim=1)
    taken = from_edge_index(pairs, size, undirected=undirected)
    free = (size * (size - 1) - len(taken.values())) // (2 if undirected else 1)
    count = min(split.test_neg.size(1) - split.valid_neg.size(1), free)
    extra = sample_negatives(taken, max(count, 0), undirected=undirected, generator=generator)
    return replace(split, valid_neg=torch.cat([split.valid_neg, extra], dim=1))
