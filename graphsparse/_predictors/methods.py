"""The methods that a predictor tries."""

from typing import Any

from .._features.mapped import Mapped
from .._features.scoring import Damped
from .._features.snapshot import Snapshot
from .._graph.view import view
from ..scorers import PageRank, Walk
from ..scorers._named import NAMED, as_scorers, is_list
from ..scorers._scorer import Scorer

RANKER = "ranker"
#: What the ranker of a graph with relations is compared with.
POPULARITY = "popularity"
#: The first one that suits the graph is used where nothing can be validated.
_USUAL = (
    "resource_allocation",
    "adamic_adar",
    "common_neighbors",
    "jaccard",
    "l3",
    "rp3beta",
    "katz",
)


def is_auto(method: Any) -> bool:
    return "auto" in (method if is_list(method) else [method])


def methods_for(
    method: Any, snapshot: Snapshot | None = None, learned: bool = True
) -> dict[str, Scorer | None]:
    """By name, with None for the ranker. "auto" stands for it and the usual scorers."""
    own = list(method) if is_list(method) else [method]
    found: dict[str, Scorer | None] = {}
    if learned and is_auto(method):
        own = [item for item in own if item != "auto"]
        found = {RANKER: None, **({} if snapshot is None else _usual_scorers(snapshot))}
    if found and not own:
        return found
    try:
        scorers = as_scorers(own, None if snapshot is None else view(snapshot.graph))
    except ValueError as error:
        words = "one of auto, " if learned else "one of "
        raise ValueError(str(error).replace("one of ", words)) from None
    for item, scorer in zip(own, scorers, strict=True):
        name = str(item)
        while not isinstance(item, str) and name in found:  # two formulas may share a name
            name += "'"
        found[name] = scorer
    return found


def _usual_scorers(snapshot: Snapshot) -> dict[str, Scorer]:
    found = {name: NAMED[name] for name in _USUAL}
    if is_mapped := isinstance(snapshot, Mapped):  # whose long walks would reach too far
        del found["katz"]
    if snapshot.outline.undirected:
        # Forms that give (u, v) the score of (v, u), and each source the same order as before.
        found["rp3beta"] = Walk(0.3, 1, 1, 0.3)
        return found | ({"pagerank": Damped(0.85, 12)} if snapshot.budget.twelve_steps else {})
    if not is_mapped:
        found["pagerank"] = PageRank(tol=1e-4)  # lists need far less than the default tolerance
    is_across = snapshot.outline.kind == "bipartite"
    return {
        name: scorer for name, scorer in found.items() if scorer._crosses_sides() or not is_across
    }
