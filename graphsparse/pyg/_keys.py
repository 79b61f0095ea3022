"""One number for a link, whichever way it is stored."""

import torch
from torch import Tensor

from .._graph.arguments import UNLIMITED
from ._links import EdgeStore


class LinkKeys:
    """Numbers the links of one edge type, with up to `num_relations` relations.

    If `undirected`, a link and its reverse get one key. So do the links of two relations that
    hold exactly each other's reverses, as `to_homogeneous` makes of a type and its `rev_` type.

    Attributes:
        family: for each relation, the one that stands for it.
        is_inverse: whether it runs against that one.
    """

    def __init__(self, links: EdgeStore, undirected: bool, num_relations: int = 0) -> None:
        self.shape, self.undirected = links.shape, undirected and not links.is_bipartite
        if max(num_relations, 1) * links.shape[0] * links.shape[1] >= UNLIMITED:
            raise ValueError(
                f"{num_relations} relations between {links.shape[0]} nodes allow over 2**62 links; "
                "number the relations from 0 without gaps"
            )
        self.family = torch.arange(num_relations, device=links.device)
        self.is_inverse = torch.zeros_like(self.family, dtype=torch.bool)
        if num_relations and links.relations is not None:
            self._find_inverses(links.edges.edge_index(), links.relations)

    def of(self, source: Tensor, target: Tensor, relations: Tensor | None = None) -> Tensor:
        if self.undirected:
            source, target = torch.minimum(source, target), torch.maximum(source, target)
        elif relations is not None:
            is_inverse = self.is_inverse[relations]
            source, target = target.where(is_inverse, source), source.where(is_inverse, target)
        keys = target.add(source, alpha=self.shape[1])
        if relations is None:
            return keys
        return keys.add_(self.family[relations], alpha=self.shape[0] * self.shape[1])

    def _find_inverses(self, edge_index: Tensor, relations: Tensor) -> None:
        cells, n = self.shape[0] * self.shape[1], self.shape[1]
        starts = torch.arange(len(self.family) + 1, device=relations.device) * cells
        ways = []
        for source, target in edge_index, edge_index.flip(0):
            keys = (relations * cells + source * n + target).unique()
            sizes = torch.searchsorted(keys, starts).diff().tolist()
            rows = (keys % max(cells, 1)).cpu().split(sizes)
            ways.append([row.numpy().tobytes() for row in rows])
        first_with = {links: r for r, links in reversed(list(enumerate(ways[0])))}
        for r, (forwards, backwards) in enumerate(zip(*ways, strict=True)):
            if forwards != backwards and backwards in first_with:
                along, against = first_with[forwards], first_with[backwards]
                self.family[r], self.is_inverse[r] = min(along, against), against < along
