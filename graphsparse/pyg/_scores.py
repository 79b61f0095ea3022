"""The transform that adds common-neighbour scores to the labelled pairs."""

import copy
from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch_geometric.data import Data

from .._graph.convert import from_edge_index
from .._graph.edges import has_edges
from ..scorers._operations import link_scores
from ._links import Links
from ._transform import Transform


class AddLinkScores(Transform):
    """Scores the pairs of `edge_label_index` on the data's graph, into `edge_label_score`.

    Each pair is scored as if its own edge were absent, so a training target, which is in the
    graph, looks no different from a held-out one. Scores are float32 `[B]`, or `[B, M]` for a list
    of methods. A call costs a sort of the edges and a reading of the pairs' neighbours.

    Args:
        method: a method of `graphsparse.link_scores`, or a list of them.
        key: scores `{key}_index` into `{key}_score`, and likewise `pos_{key}_index` and
            `neg_{key}_index`. "edge" scores the graph's own edges, into `edge_score`.
        is_undirected: ignore the direction of edges. Otherwise a node's neighbours are those
            that send to it, and the reverse of a pair stays visible.

    >>> import torch
    >>> data = Data(edge_index=torch.tensor([[0, 1, 0], [2, 2, 3]]), num_nodes=4)
    >>> data.edge_label_index = torch.tensor([[0], [1]])
    >>> AddLinkScores(["common_neighbors", "jaccard"])(data).edge_label_score
    tensor([[1.0000, 0.5000]])
    """

    def __init__(
        self, method: str | Sequence[str], *, key: str = "edge_label", is_undirected: bool = True
    ) -> None:
        self.method = method
        self.key = key
        self.is_undirected = is_undirected

    def forward(self, data: Data) -> Data:
        graph = Links(data, type(self).__name__)
        targets = {
            key: graph.pairs(data[f"{key}_index"], f"data.{key}_index")
            for key in (self.key, f"pos_{self.key}", f"neg_{self.key}")
            if f"{key}_index" in data
        }
        if self.key == "edge":
            targets["edge"] = graph.edges.edge_index
        if not targets:
            raise ValueError(
                f"data must have {self.key}_index, the pairs to score; split it first, or pass "
                "key='edge' to score its edges"
            )

        links = graph.links()
        incoming = links[:, links[0] != links[1]].flip(0)
        adj_t = from_edge_index(incoming, graph.num_nodes, undirected=self.is_undirected)
        out = copy.copy(data)
        for key, pairs in targets.items():
            out[f"{key}_score"] = self._score(adj_t, pairs)
        return out

    def _score(self, adj_t: Tensor, pairs: Tensor) -> Tensor:
        # `exclude=pairs` would hide all the targets from each other: in training, the whole graph.
        # A pair's own edge adds no common neighbour, so only the degrees of its ends need mending.
        method: Any = self.method
        methods = list(method) if isinstance(method, list | tuple) else [method]
        if not methods:
            raise ValueError("method must name at least one method, got an empty list")
        table = link_scores(adj_t, pairs, [*methods, "common_neighbors"])
        scores, common = table[:, :-1].contiguous(), table[:, -1].double()

        stored = has_edges(adj_t, pairs.flip(0)).double()
        source, target = adj_t.crow_indices().diff()[pairs].double()
        source, target = source - stored * bool(self.is_undirected), target - stored
        mended = {
            "jaccard": common / (source + target - common).clamp(min=1),
            "cosine": common / (source * target).sqrt().clamp(min=1),
            "preferential_attachment": source * target,
        }
        for column, name in enumerate(methods):
            if name in mended:
                scores[:, column] = mended[name]
        return scores[:, 0] if isinstance(self.method, str) else scores
