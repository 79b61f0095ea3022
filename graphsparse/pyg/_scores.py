"""The transform that adds link scores to the labelled pairs."""

import copy

import torch
from torch import Tensor
from torch_geometric.data import Data

from .._graph.convert import from_edge_index, to_csr
from .._graph.graph import Graph
from ..scorers import Local
from ..scorers._named import Method, as_scorers, is_list
from ..scorers._operations import link_scores
from ._links import Links
from ._transform import Transform


class AddLinkScores(Transform):
    """Scores the pairs of `edge_label_index` on the data's graph, into `edge_label_score`.

    Each pair is scored as if its own edge were absent, so a training target, which is in the
    graph, looks no different from a held-out one. Scores are float32 `[B]`, or `[B, M]` for a list
    of methods. A call costs a sort of the edges and what `link_scores` does.

    Args:
        method: a method of `graphsparse.link_scores`, or a list of them.
        key: scores `{key}_index` into `{key}_score`, and likewise `pos_{key}_index` and
            `neg_{key}_index`. "edge" scores the graph's own edges, into `edge_score`.
        is_undirected: ignore the direction of edges. Otherwise the reverse of a pair stays
            visible, walks follow the edges, and for a `Local` method a node's neighbours are
            those that send to it.

    >>> import torch
    >>> data = Data(edge_index=torch.tensor([[0, 1, 0], [2, 2, 3]]), num_nodes=4)
    >>> data.edge_label_index = torch.tensor([[0], [1]])
    >>> AddLinkScores(["common_neighbors", "jaccard"])(data).edge_label_score
    tensor([[1.0000, 0.5000]])
    """

    def __init__(
        self, method: Method, *, key: str = "edge_label", is_undirected: bool = True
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

        adj_t = from_edge_index(
            graph.links().flip(0), graph.num_nodes, undirected=self.is_undirected
        )
        out = copy.copy(data)
        for key, pairs in targets.items():
            out[f"{key}_score"] = self._score(adj_t, pairs)
        return out

    def _score(self, adj_t: Tensor, pairs: Tensor) -> Tensor:
        # `exclude=pairs` would hide all the targets from each other: in training, the whole graph.
        if self.is_undirected:
            return link_scores(adj_t, pairs, self.method, leave_one_out=True)
        scorers, adj = as_scorers(self.method), None
        columns = []
        for scorer in scorers:
            if isinstance(scorer, Local):  # in `adj_t` a pair's own edge runs from v to u
                job: tuple = adj_t, pairs.flip(0), _with_ends_swapped(scorer)
            else:
                adj = adj or Graph(to_csr(adj_t.t()), "directed")
                job = adj, pairs, scorer
            columns.append(link_scores(*job, undirected=False, leave_one_out=True))
        return torch.stack(columns, dim=1) if is_list(self.method) else columns[0]


def _with_ends_swapped(scorer: Local) -> Local:
    return Local(lambda total, d_v, d_u: scorer.formula(total, d_u, d_v), scorer.weight)
