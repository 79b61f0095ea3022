"""The graph that a predictor holds, and how it is made from a user's tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from .._features.feature_similarity import FEW_COLUMNS
from .._features.live import changed
from .._features.node_vectors import NodeVectors
from .._features.pairs import NO_PAIRS
from .._features.snapshot import InMemory, Snapshot
from .._features.structure import FeatureBudget
from .._graph.containers import Kind
from .._lists.plurals import counted
from .._lists.reasons import reasons
from ..io import EdgeList, NodeFeatures, NodeNames, encode_features, read_edges, read_pairs
from ..io._errors import warn
from ..io._links import Array, Links, distinct
from ..io._node_names import ENDS
from ..io._objects import is_table

NO_FEATURES = "the predictor was fitted without features, so it cannot use any"


@dataclass(frozen=True, eq=False)
class NamedGraph:
    """Ids follow the sorted names, so that nothing depends on the order of a table's rows."""

    nodes: NodeNames
    snapshot: Snapshot
    non_links: Array  # [2, K], never listed
    columns: dict[str, Any]  # what later tables are read by
    feature_names: list[str]

    @staticmethod
    def of(
        table: EdgeList, features: Any, nodes: Any, cap: int | None, device: torch.device | str
    ) -> "NamedGraph":
        names, vectors, feature_names = table.nodes.with_nodes(nodes).sorted(), None, list[str]()
        if (features := table.features if features is None else features) is not None:
            names, vectors, feature_names = encoded(features, names)
        table = table.numbered_by(names)
        links = _tidied(table)
        snapshot = InMemory(links, FeatureBudget.of(links), vectors, cap or 0, device)
        own = {role: role for role in ("weight", "time") if getattr(links, role) is not None}
        return NamedGraph(names, snapshot, _non_links(table), own | table.columns, feature_names)

    @property
    def links(self) -> Links:
        return self.snapshot.links

    @property
    def kind(self) -> Kind:
        return self.snapshot.outline.kind

    @property
    def texts(self) -> Array:
        return self.nodes.texts

    def edge_list(self) -> EdgeList:
        links, vectors = self.links, self.snapshot.node_vectors
        non_links = Links(self.non_links, links.shape, links.kind)
        features = None if vectors is None else vectors.vectors
        return EdgeList(self.nodes, links, non_links, columns=self.columns, features=features)

    def pairs(self, table: Any, argument: str) -> Array:
        """Every row of a table of known names, in its place."""
        return read_pairs(table, self.nodes, like=self._ends, argument=argument)

    def links_of(self, table: Any, argument: str) -> Array:
        """The links of a table. An unknown name gets an id past the graph's shape."""
        if isinstance(table, Tensor):
            return self.pairs(table, argument)
        return self._read(table, self._ends).numbered_by(self.nodes).links.pairs

    def has_nodes(self, pairs: Array) -> Array:
        return (pairs[0] < self.nodes.shape[0]) & (pairs[1] < self.nodes.shape[1])

    def sources(self, nodes: Any, relation: Any, reverse: bool) -> Array:
        """Whose lists to make, in the user's order."""
        if relation is not None:
            raise ValueError("relation was passed, but the predictor was fitted without relations")
        if nodes is None:
            return np.arange(self.nodes.shape[int(reverse)])
        return pd.unique(self.nodes.ids(self.nodes.listed(nodes, int(reverse)), reverse, "nodes"))

    def targets(self, names: Any, reverse: bool) -> Array:
        """The ids of those that are known."""
        ids = self.nodes.find(self.nodes.listed(names, 1 - reverse), 1 - reverse)
        return ids[ids >= 0]

    def named(self, pairs: Array) -> dict[str, Any]:
        return {name: self.nodes.sides[-end].take(pairs[end]) for end, name in enumerate(ENDS)}

    def reasons(self) -> Callable[[Array], pd.Series]:
        return lambda pairs: reasons(self.snapshot, self.nodes, pairs).to_pandas()

    def extended(self, edges: Any) -> Self:
        table = self._read(edges, self.columns).numbered_by(self.nodes)
        snapshot, non_links = changed(self.snapshot, table.links), self.non_links
        if len(table.non_links):
            non_links = np.hstack([non_links, _non_links(table)])
        return replace(self, nodes=table.nodes, snapshot=snapshot, non_links=non_links)

    def with_unknown(self, nodes: Any, relation: Any, reverse: bool) -> tuple[Self, Array]:
        """With those of the names that are new, and their ascending sources."""
        more: list[Any] = [(), ()]
        more[reverse] = self.nodes.listed(nodes, int(reverse))
        names = self.nodes.extended(*more)
        if names is self.nodes:
            return self, NO_PAIRS[0]
        snapshot = changed(self.snapshot, replace(self.snapshot.outline, shape=names.shape))
        new = np.arange(self.nodes.shape[reverse], names.shape[reverse])
        return replace(self, nodes=names, snapshot=snapshot), new

    def with_features(self, features: Any) -> Self:
        old = self.snapshot.merged
        if old.node_vectors is None:
            raise ValueError(NO_FEATURES)
        if self.kind == "bipartite" and not isinstance(features, Mapping):
            raise ValueError(
                "to say whose the features are, pass features={'source': ...} or {'target': ...}"
            )
        names, vectors = with_rows(old.node_vectors, features, self.nodes, self.feature_names)
        snapshot = replace(old, links=replace(old.links, shape=names.shape), node_vectors=vectors)
        return replace(self, nodes=names, snapshot=snapshot)

    def without_edges(self, edges: Any) -> Self:
        rows = Links(self.pairs(edges, "edges"), self.nodes.shape, self.kind)
        return replace(self, snapshot=changed(self.snapshot, rows, is_removal=True))

    def without_nodes(self, nodes: Any) -> Self:
        sides = self.nodes._apart
        names = self.nodes.without(chosen(nodes, dict(zip(ENDS, sides, strict=False))))
        ids, old = _ids_in(names, self.nodes), self.snapshot.merged
        vectors = old.node_vectors and old.node_vectors.of_nodes(_ids_in(self.nodes, names))
        snapshot = replace(old, links=old.links.renumbered(ids, names.shape), node_vectors=vectors)
        non_links = Links(self.non_links, names.shape, self.kind).renumbered(ids, names.shape).pairs
        return replace(self, nodes=names, snapshot=snapshot, non_links=non_links)

    def replaced(self, edges: Any, features: Any) -> Self:
        """The budget and the unit of weights stay, as a ranker needs the features that it had."""
        table, old = self._read(edges, self.columns), self.snapshot.merged
        names, vectors = table.nodes.sorted(), old.node_vectors
        if vectors is None and features is not None:
            raise ValueError(NO_FEATURES)
        features = table.features if features is None else features
        if vectors is not None and features is None:
            ids = _ids_in(self.nodes, names)
            if new := sum(int((side < 0).sum()) for side in ids):
                warn(f"the predictor has no features for {counted(new, 'new node')}")
            vectors = vectors.of_nodes(ids)
        elif vectors is not None:
            width = vectors.vectors.shape[1]
            names, vectors, _ = encoded(features, names, self.feature_names)
            if (found := vectors.vectors.shape[1]) != width and width <= FEW_COLUMNS:
                raise ValueError(f"the predictor takes {width} features for each node, got {found}")
        table = table.numbered_by(names)
        snapshot = replace(old, links=_tidied(table), node_vectors=vectors)
        columns = self.columns | table.columns
        return replace(
            self, nodes=names, snapshot=snapshot, non_links=_non_links(table), columns=columns
        )

    def _read(self, table: Any, columns: dict[str, Any]) -> EdgeList:
        return read_edges(table, like=columns, **as_options(self.kind))

    @property
    def _ends(self) -> dict[str, Any]:
        return {role: column for role, column in self.columns.items() if role in ENDS}


def by_ids_of(table: EdgeList, features: Any) -> NodeFeatures | None:
    """A matrix whose rows are the table's ids, even if its names are numbers too."""
    by_position = tuple(np.arange(len(side)) for side in table.nodes.sides)
    nodes = NodeNames(table.nodes.sides, by_position)
    return None if features is None else encode_features(features, nodes, extend=False)


def in_ids_of(
    theirs: NodeNames, ours: NodeNames, score: Callable[[Tensor], Tensor]
) -> Callable[[Tensor], Tensor]:
    """`score`, which takes their ids, as a function of ours."""
    ids = [torch.from_numpy(side) for side in _ids_in(theirs, ours)]
    return lambda pairs: score(torch.stack([ids[0][pairs[0]], ids[-1][pairs[1]]]))


def as_options(kind: Kind) -> dict[str, Any]:
    return {"directed": kind == "directed", "bipartite": kind == "bipartite"}


def encoded(
    features: Any, names: NodeNames, wanted: list[str] | None = None
) -> tuple[NodeNames, NodeVectors, list[str]]:
    found = encode_features(features, names, wanted=wanted or None, sparse=True)
    split = found.nodes.shape[0] if len(names.sides) == 2 else 0
    vectors = NodeVectors.of(found.values, split)
    parts = features.values() if isinstance(features, Mapping) else [features]
    if any(map(is_table, parts)):  # a matrix's rows are the graph's own ids, linked or not
        vectors = vectors.new_after(names.shape)
    return found.nodes, vectors, list(found.names)


def with_rows(
    vectors: NodeVectors, features: Any, names: NodeNames, wanted: list[str]
) -> tuple[NodeNames, NodeVectors]:
    """With the features of some nodes, new ones included, which are encoded as the first were."""
    found = encode_features(features, names, wanted=wanted or None, sparse=True)
    vectors = vectors.padded(found.nodes.shape).with_rows(found.values)
    return found.nodes, vectors.new_after(names.shape)


def chosen(nodes: Any, types: dict[str, NodeNames]) -> list[Array]:
    """The ids in each side or type, of names or of a dict of them. Each name must mean one node."""
    if isinstance(nodes, Mapping):
        if not nodes.keys() <= types.keys():
            raise ValueError(f"the keys of nodes must be among {list(types)}, got {list(nodes)}")
        return [x.ids(x.listed(nodes.get(key, [])), 0, "nodes") for key, x in types.items()]
    first, *_ = types.values()
    names = first.listed(nodes)
    ids = np.array([x.find(names) for x in types.values()])
    first.ids(names[(ids < 0).all(0)], 0, "nodes")
    if len(both := names[(ids >= 0).sum(0) > 1]):
        raise ValueError(
            f"nodes holds {both.tolist()[0]!r}, which names several nodes; to say which, "
            f"pass a dict with keys among {list(types)}"
        )
    return [own[own >= 0] for own in ids]


def _tidied(table: EdgeList) -> Links:
    if len(links := table.links.tidied()) == 0:
        others = ", only self-loops" if len(table) else ""
        raise ValueError(f"edges holds no link between two nodes{others}")
    return links


def _non_links(table: EdgeList) -> Array:
    return Links.pair(distinct(table.links.key(table.non_links.pairs)))


def _ids_in(old: NodeNames, new: NodeNames) -> list[Array]:
    """For each side of `new`, with -1 for a name that `old` lacks."""
    return [old.find(side, end) for end, side in enumerate(new.sides)]
