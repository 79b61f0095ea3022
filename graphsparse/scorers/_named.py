"""The scores that have a name. A new one needs only its entry here."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from .._graph.view import View
from ._distance import Distance
from ._local import BuiltIn, OfDegrees, over_union, total_alone
from ._pagerank import PageRank
from ._scorer import Scorer
from ._walks import Katz, Walk

Method: TypeAlias = str | Scorer | Sequence[str | Scorer]

NAMED: dict[str, Scorer] = {
    "common_neighbors": BuiltIn(total_alone),
    "jaccard": BuiltIn(over_union),
    "adamic_adar": BuiltIn(total_alone, lambda d_w: (1 / d_w.log()).where(d_w > 1, 0)),
    "resource_allocation": BuiltIn(total_alone, lambda d_w: 1 / d_w),
    "preferential_attachment": OfDegrees(lambda total, d_u, d_v: d_u * d_v),
    "cosine": BuiltIn(lambda total, d_u, d_v: total / (d_u * d_v).sqrt()),
    "l3": Walk(0, 0.5, 0.5, 0),
    "rp3beta": Walk(1, 1, 1, 0.3),
    "katz": Katz(),
    "pagerank": PageRank(),
    "distance": Distance(),
}


def is_list(method: Any) -> bool:
    return isinstance(method, list | tuple)


def as_scorers(method: Any, graph: View | None = None) -> list[Scorer]:
    """The scorers that `method` stands for, which must suit the graph if there is one."""
    if is_list(method) and not method:
        raise ValueError("method must name at least one method, got an empty list")
    scorers = []
    for item in method if is_list(method) else [method]:
        scorer = NAMED.get(item) if isinstance(item, str) else item
        if not isinstance(scorer, Scorer):
            raise ValueError(
                f"method must be one of {', '.join(NAMED)}, or a scorer from graphsparse.scorers, "
                f"got {item!r}"
            )
        if graph is not None and graph.kind == "bipartite" and not scorer._crosses_sides():
            raise ValueError(
                f"method {item!r} takes an even number of steps, which never lead to the other "
                "side of a bipartite graph; use a score of three steps, such as 'l3' or 'rp3beta'"
            )
        scorers.append(scorer)
    return scorers
