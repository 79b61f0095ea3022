"""What the whole graph says of a pair, which a sample would lose: scores and common neighbours.

A pair's own edge is left out of both. The other pairs' edges stay: to hide those too would, in
training, hide the whole graph.
"""

from functools import cached_property
from itertools import accumulate
from typing import Any, cast

import torch
from torch import Tensor

from .._graph.containers import Declared
from .._graph.convert import from_edge_index
from .._graph.edge_columns import EdgeColumns
from .._graph.edges import has_edges, remove_edges
from .._graph.graph import Graph
from .._graph.patterns import loops, pairs_at
from .._graph.view import view
from .._structure.overlap import common_neighbors
from ..scorers import Local, Path
from ..scorers._named import Method, as_scorers, is_list
from ..scorers._operations import link_scores
from ._keys import LinkKeys
from ._links import EdgeStore
from ._stores import Stores, ends
from ._times import Clock


class WholeGraph:
    """A `Path` or `via` reads all the relations, and anything else the pairs' own edge type.

    Relations and nodes are numbered as by `Graph.from_pyg`. Times are the ranks of `clock`.
    """

    def __init__(
        self,
        stores: Stores,
        edge_type: Any,
        undirected: bool,
        reverses: list[Any],
        num_relations: int = 0,
        weight_attr: str | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.stores, self.links, self._reverses = stores, stores.links(edge_type), reverses
        self.undirected = undirected and not self.links.is_bipartite
        self._num_relations = num_relations
        self.weight_attr, self.clock = weight_attr or stores.declared_weights(), clock
        sizes = (stores.nodes(key).num_nodes for key in stores.node_types)
        self.node_ptr = list(accumulate(sizes, initial=0))

    def __getstate__(self) -> dict[str, Any]:
        """A worker is sent the path of a mapped `Graph`, and no copy of it."""
        return {name: value for name, value in vars(self).items() if name != "_loop_free"}

    def scores(
        self,
        pairs: Tensor,
        method: Method,
        relations: Tensor | None = None,
        before: Tensor | None = None,
        leave_out: bool = True,
    ) -> Tensor:
        scorers = as_scorers(method)
        paths = {i: scorer for i, scorer in enumerate(scorers) if isinstance(scorer, Path)}
        local: dict[int, Local] = {}
        if self._compares_senders():
            local = {i: scorer for i, scorer in enumerate(scorers) if isinstance(scorer, Local)}
        columns = torch.empty(pairs.size(1), len(scorers), dtype=torch.float32, device=pairs.device)
        if paths:
            steps = [Path(*self._steps(x.relations), exponents=x.exponents) for x in paths.values()]
            columns[:, list(paths)] = self._path_scores(pairs, relations, steps, before, leave_out)
        if local:
            # In `adj_t` a pair's own edge runs from v to u.
            swapped = [_with_ends_swapped(scorer) for scorer in local.values()]
            columns[:, list(local)] = link_scores(
                self._senders, pairs.flip(0), swapped, undirected=False, leave_one_out=True
            )
        if rest := [i for i in range(len(scorers)) if i not in paths | local]:
            columns[:, rest] = link_scores(
                self._own, pairs, [scorers[i] for i in rest], before=before, leave_one_out=leave_out
            )
        return columns if is_list(method) else columns[:, 0]

    def common(self, pairs: Tensor, via: Any, **options: Any) -> Tensor:
        """Among all the nodes; or, without `via`, those of the pairs' type if they have one."""
        if via is not None:
            is_two = isinstance(via, list | tuple) and len(via) == 2
            via = self._steps(via) if is_two else via
            return common_neighbors(self._typed, self._shifted(pairs), via=via, **options)
        if self.links.is_bipartite:
            return common_neighbors(self._untyped, self._shifted(pairs), **options)
        return common_neighbors(
            self._senders if self._compares_senders() else self._loop_free, pairs, **options
        )

    def _compares_senders(self) -> bool:
        """Whether a node's neighbours are those that send to it."""
        is_directed = not (self.undirected or self.links.is_bipartite)
        return is_directed and self.clock is None and self.weight_attr is None

    def _path_scores(
        self, pairs: Tensor, relations: Any, paths: list[Path], before: Any, leave_out: bool
    ) -> Tensor:
        links = pairs = self._shifted(pairs)
        if self.stores.is_typed:
            relations = torch.full_like(pairs[0], self.stores.edge_types.index(self.links.key))
        if relations is not None:
            relations = pairs.new_tensor(self._read_as)[relations]
            links = torch.stack([pairs[0], relations, pairs[1]])
        scores = link_scores(self._typed, links, paths, before=before, leave_one_out=leave_out)
        if leave_out and self.undirected and self._typed.kind == "directed":
            # There a pair does without just one direction, so these few are scored one by one.
            for i in has_edges(self._typed, links.flip(0)).nonzero()[:, 0].tolist():
                link, time = links[:, i : i + 1], before if before is None else before[i : i + 1]
                both = torch.cat([link, link.flip(0)], dim=1)
                scores[i] = link_scores(self._typed, link, paths, before=time, exclude=both)[0]
        return scores

    def _steps(self, given: Any) -> tuple[int, ...]:
        """Relations as `_read_as` has them. They must lead from the sources to the targets."""
        types, steps = self.stores.edge_types, []
        at, last = ends(self.links.key)
        for step in given:
            if isinstance(step, str | tuple):
                step = types.index(self.stores.edge_type(step, "via"))
            if -len(self._read_as) <= step < len(self._read_as):  # or the operation says so
                start, end = ends(types[max(step, ~step)] if self.stores.is_typed else None)
                at = (end if at == start else ()) if step >= 0 else (start if at == end else ())
                step = self._read_as[step] if step >= 0 else ~self._read_as[~step]
            steps.append(step)
        if at != last:
            raise ValueError(
                f"the relations {tuple(given)} do not lead along {self.links.key}; r is the edge "
                f"type at that place in {types}, and ~r is that type backwards"
            )
        return tuple(steps)

    def _shifted(self, pairs: Tensor) -> Tensor:
        return pairs + pairs.new_tensor(self._firsts(self.links))[:, None]

    def _firsts(self, links: EdgeStore) -> list[int]:
        return [self.node_ptr[self.stores.node_types.index(key)] for key in ends(links.key)]

    @cached_property
    def _read_as(self) -> list[int]:
        """A reverse is read as its relation backwards, so that one link stands for both."""
        if self.stores.is_typed:
            own = (types := self.stores.edge_types).index(self.links.key)
            return [~own if key in self._reverses else r for r, key in enumerate(types)]
        keys = LinkKeys(self.links, False, max(self._num_relations, self.links.num_relations))
        return keys.family.where(~keys.is_inverse, ~keys.family).tolist()

    @cached_property
    def _own(self) -> Graph:
        links, stored = self.links, self.links.values.get("adj_t")
        kind: Any = "undirected" if self.undirected else "directed"
        if isinstance(stored, Declared) and stored.kind == kind == "undirected":
            weight_attr = "adj_t" if stored.weighted else None
            if self.clock is None and self.weight_attr == weight_attr:  # workers may share it
                return cast(Graph, stored)
        edges = self._edges(links)._replace(relation=None)
        return _graph(edges, links.shape, "bipartite" if links.is_bipartite else kind)

    @cached_property
    def _loop_free(self) -> Graph:
        pattern = view(self._own).pattern
        nodes = pairs_at(pattern, at)[0] if len(at := pattern.cached(loops)) else at
        return remove_edges(self._own, nodes.repeat(2, 1)) if len(nodes) else self._own

    @cached_property
    def _senders(self) -> Tensor:
        edges = self._edges(self.links)
        return from_edge_index(torch.stack([edges.target, edges.source]), self.links.shape)

    @cached_property
    def _untyped(self) -> Graph:
        return _graph(self._all_edges()[0]._replace(relation=None), self.node_ptr[-1], "undirected")

    @cached_property
    def _typed(self) -> Graph:
        """Undirected unless that would lose a direction, which the ends' types can also tell."""
        (edges, is_within), size = self._all_edges(), self.node_ptr[-1]
        if edges.relation is None:
            raise ValueError("a Path or via needs a HeteroData, or a Data with edge_type")
        has_no_direction = self.undirected or self.links.is_bipartite
        if not (has_no_direction and edges.take(is_within).is_mirrored(size)):
            return _graph(edges, size, "directed", len(self._read_as))
        edges = edges.take(~is_within | (edges.source < edges.target))
        return _graph(edges, size, "undirected", len(self._read_as))

    def _all_edges(self) -> tuple[EdgeColumns, Tensor]:
        """The edges of all types, and which of them join nodes of one type."""
        parts, is_within = [], []
        for r, key in enumerate(self.stores.edge_types):
            source, target, relation, *rest = self._edges(links := self.stores.links(key))
            first, second = self._firsts(links)
            relation = torch.full_like(source, r) if self.stores.is_typed else relation
            parts.append((source + first, target + second, relation, *rest))
            is_within.append(torch.full_like(source, not links.is_bipartite, dtype=torch.bool))
        columns = (x[0] if x[0] is None else torch.cat(x) for x in zip(*parts, strict=True))
        return EdgeColumns._make(columns), torch.cat(is_within)

    def _edges(self, links: EdgeStore) -> EdgeColumns:
        """Less self-loops, which would make an end a common neighbour if the pair is an edge."""
        (source, target), time, weight = links.edges.edge_index(), None, None
        kept = (source != target) | links.is_bipartite
        if (clock := self.clock) is not None:
            time = torch.full_like(source, -1)  # a type without times has always been there
            timed = zip(ends(links.key), (source, target), strict=True)
            for key, ids in timed if clock.is_of_nodes else [(links.key, slice(None))]:
                time = time.maximum(clock.ranks[key][ids]) if key in clock.ranks else time
        if self.weight_attr is not None:
            weight = (
                links.edge_weights(self.weight_attr) if self.weight_attr in links.values else None
            )
            weight = (torch.ones_like(source) if weight is None else weight).double()
            kept &= weight > 0
        return EdgeColumns(source, target, links.relations, time, weight).take(kept)


def _graph(edges: EdgeColumns, size: Any, kind: Any, num_relations: int | None = None) -> Graph:
    columns: Any = {"edge_type": edges.relation, "time": edges.time, "weight": edges.weight}
    return Graph.from_edges(
        torch.stack([edges.source, edges.target]),
        size,
        kind,
        num_relations=num_relations,
        **columns,
    )


def _with_ends_swapped(scorer: Local) -> Local:
    return Local(lambda total, d_v, d_u: scorer.formula(total, d_u, d_v), scorer.weight)
