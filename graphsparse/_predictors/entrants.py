"""The methods that a predictor tries."""

from typing import Any

from .._graph.view import View
from ..scorers import PageRank
from ..scorers._named import NAMED, as_scorers, is_list
from ..scorers._scorer import Scorer
from .contest import RANKER

#: The first one that suits the graph is used where nothing can be validated.
_PLAIN: dict[str, Scorer] = {
    **{name: NAMED[name] for name in ("resource_allocation", "adamic_adar", "common_neighbors")},
    **{name: NAMED[name] for name in ("jaccard", "l3", "rp3beta", "katz")},
    "pagerank": PageRank(tol=1e-4),  # lists need far less than the default tolerance
}


def is_auto(method: Any) -> bool:
    return "auto" in (method if is_list(method) else [method])


def entrants(method: Any, graph: View | None = None) -> dict[str, Scorer | None]:
    """By name, with None for the ranker. "auto" stands for it and the usual scorers."""
    own = [item for item in (method if is_list(method) else [method]) if item != "auto"]
    found: dict[str, Scorer | None] = {}
    if is_auto(method):
        across = graph is not None and graph.kind == "bipartite"
        found[RANKER] = None
        found |= {name: s for name, s in _PLAIN.items() if not across or s._crosses_sides()}
    try:
        scorers = as_scorers(own, graph) if own or not found else []
    except ValueError as error:
        raise ValueError(str(error).replace("one of ", "one of auto, ")) from None
    for item, scorer in zip(own, scorers, strict=True):
        name = str(item)
        while not isinstance(item, str) and name in found:  # two formulas may share a name
            name += "'"
        found[name] = scorer
    return found


def without_ranker(tried: dict[str, Scorer | None], undirected: bool) -> dict[str, Scorer | None]:
    """For a small graph, where a win says too little to give up the symmetry of scores for."""
    left_out = (RANKER, "rp3beta", "pagerank") if undirected else (RANKER,)
    return {name: scorer for name, scorer in tried.items() if name not in left_out}
