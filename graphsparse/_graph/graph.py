"""An adjacency that says what it means."""

from typing import get_args

import torch

from .containers import Adjacency, Declared, Kind
from .view import view

__all__ = ["Graph"]


class Graph(Declared):
    def __init__(
        self, adj: Adjacency, kind: Kind = "undirected", *, weighted: bool = False
    ) -> None:
        if kind not in get_args(Kind):
            raise ValueError(f"kind must be one of {', '.join(get_args(Kind))}, got {kind!r}")
        super().__init__(adj.adj if isinstance(adj, Declared) else adj, kind, bool(weighted))
        m, n = view(self).shape
        if kind == "directed" and m != n:
            raise ValueError(
                f"a directed Graph must be square, but adj has shape {[m, n]}; if rows and "
                "columns are different nodes, pass kind='bipartite'"
            )

    @property
    def shape(self) -> tuple[int, int]:
        return view(self).shape

    @property
    def device(self) -> torch.device:
        return view(self).device
