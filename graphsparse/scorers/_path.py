"""The walks along one sequence of relations."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from .._graph.arguments import as_number, as_relation
from .._graph.link_rows import link_rows, path_steps
from .._kernels.interface.relations import Metapath
from .._kernels.interface.walks import Ranked, Ranking
from ._scorer import Query, Scorer


@dataclass(frozen=True, init=False, repr=False)
class Path(Scorer):
    """The walks from u to v that follow these relations in turn: `[A_r1 A_r2 ... A_rk](u, v)`.

    It needs a Graph with relations. Time follows the links of these relations near the two ends,
    whatever other relations the graph has.

    Args:
        relations: one or more. `r` is followed forwards, and `~r` backwards.
        exponents: one for each of the k + 1 nodes of a walk, to divide by its degree to that power,
            as in `Walk`. A node's degree is in the relation by which the walk leaves it; the last
            node's, in the one by which the walk arrives.

    >>> import torch, graphsparse as gs
    >>> edge_index, edge_type = torch.tensor([[0, 2], [1, 1]]), torch.tensor([0, 1])
    >>> graph = gs.Graph.from_edges(edge_index, 3, "directed", edge_type=edge_type)
    >>> gs.link_scores(graph, torch.tensor([[0], [2]]), [Path(0, ~1), Path(0, 1)])
    tensor([[1., 0.]])
    """

    relations: tuple[int, ...]
    exponents: tuple[float, ...] | None

    def __init__(self, *relations: int, exponents: Sequence[float] | None = None) -> None:
        if not relations:
            raise ValueError("Path needs at least one relation")
        if exponents is not None:
            exponents = tuple(as_number(x, f"exponents[{i}]") for i, x in enumerate(exponents))
            if len(exponents) != len(relations) + 1:
                raise ValueError(
                    f"a Path of {len(relations)} relations takes {len(relations) + 1} exponents, "
                    f"one for each node on it, got {len(exponents)}"
                )
        object.__setattr__(self, "relations", tuple(as_relation(r, "Path") for r in relations))
        object.__setattr__(self, "exponents", exponents)

    def __repr__(self) -> str:
        parts = [str(r) if r >= 0 else f"~{~r}" for r in self.relations]
        if self.exponents is not None:
            parts.append(f"exponents={self.exponents}")
        return f"Path({', '.join(parts)})"

    def _score(self, query: Query, source: Tensor, target: Tensor) -> Tensor:
        path, batch = self._metapath(query), query.batch(source, target)
        return query.graph.backend.path_sums(query.by_relation, path, batch)

    _score_before = _score

    def _rank(self, query: Query, sources: Tensor, ranking: Ranking) -> Ranked:
        path = self._metapath(query)
        return query.graph.backend.path_ranks(link_rows(query.graph), path, sources, ranking)

    def _metapath(self, query: Query) -> Metapath:
        steps = path_steps(query.graph, self.relations, repr(self))
        if query.graph.kind == "bipartite" and (steps[0] % 2 or steps[-1] % 2):
            raise ValueError(
                f"{self!r} does not lead from a row of the bipartite graph to a column; "
                "its first and last relations must be followed forwards"
            )
        return Metapath(steps, self.exponents or (0.0,) * (len(steps) + 1))
