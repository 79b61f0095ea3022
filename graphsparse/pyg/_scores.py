"""The transform that adds link scores to the labelled pairs."""

import copy
from typing import Any

from ..scorers._named import Method
from ._collated import slice_like
from ._links import as_relations
from ._stores import Stores
from ._transform import Transform
from ._whole_graph import WholeGraph


class AddLinkScores(Transform):
    """Scores the pairs of `edge_label_index` on the data's graph, into `edge_label_score`.

    Each pair is scored as if its own edge were absent, so a training target, which is in the
    graph, looks no different from a held-out one. Scores are float32 `[B]`, or `[B, M]` for a list
    of methods. A call costs a sort of the edges and what `link_scores` does.

    Args:
        method: a method of `graphsparse.link_scores`, or a list of them. A `Path` follows
            `edge_type` or the edge types, and leaves out just the relation in `{key}_type`.
        key: scores `{key}_index` into `{key}_score`, and likewise `pos_{key}_index` and
            `neg_{key}_index`. "edge" scores the graph's own edges, into `edge_score`.
        is_undirected: ignore the direction of edges. Otherwise the reverse of a pair stays
            visible, walks follow the edges, and for a `Local` method a node's neighbours are
            those that send to it.
        edge_types: of a `HeteroData`, those to score, each on its own edges; by default, all that
            have pairs. Between two types of node, a method must take an odd number of steps.

    >>> import torch
    >>> from torch_geometric.data import Data
    >>> data = Data(edge_index=torch.tensor([[0, 1, 0], [2, 2, 3]]), num_nodes=4)
    >>> data.edge_label_index = torch.tensor([[0], [1]])
    >>> AddLinkScores(["common_neighbors", "jaccard"])(data).edge_label_score
    tensor([[1.0000, 0.5000]])
    """

    def __init__(
        self,
        method: Method,
        *,
        key: str = "edge_label",
        is_undirected: bool = True,
        edge_types: Any = None,
    ) -> None:
        self.method = method
        self.key = key
        self.is_undirected = is_undirected
        self._set_types(edge_types)

    def forward(self, data: Any) -> Any:
        """Scores the pairs. Calling the transform runs it.

        Args:
            data: a `Data` or a `HeteroData`.

        Returns:
            A copy of `data` with the scores added.
        """
        stores, out, scored = Stores(data, type(self).__name__), copy.copy(data), False
        for edge_type in stores.chosen(self.edge_types, None):
            links = stores.links(edge_type)
            targets = {
                key: links.pairs(links.values[f"{key}_index"], f"{links.name}.{key}_index")
                for key in (self.key, f"pos_{self.key}", f"neg_{self.key}")
                if f"{key}_index" in links.values
            }
            if self.key == "edge":
                targets["edge"] = links.edges.edge_index()
            if not targets and self.edge_types is not None:
                raise self._nothing_in(links.name)
            for key, pairs in targets.items():
                relations = None if links.relations is None else links.values.get(f"{key}_type")
                count, scored = 0, True
                if relations is not None:
                    name = f"{links.name}.{key}_type"
                    relations = as_relations(relations, name, pairs.size(1), links.device)
                    count = len(relations.bincount())
                reverses = stores.reverses(edge_type, None)
                graph = WholeGraph(stores, edge_type, bool(self.is_undirected), reverses, count)
                links.of(out)[f"{key}_score"] = graph.scores(pairs, self.method, relations)
                slice_like(out, edge_type, f"{key}_score", f"{key}_index")
        if not scored:
            raise self._nothing_in("data")
        return out

    def _nothing_in(self, name: str) -> ValueError:
        return ValueError(
            f"{name} must have {self.key}_index, the pairs to score; split it first, or pass "
            "key='edge' to score its edges"
        )
