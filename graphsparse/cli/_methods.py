"""The scores that --method names, and which of them suit a graph."""

from collections.abc import Sequence

from .._training.scoring import usual_scorers
from ..scorers._named import NAMED
from ._requests import AUTO

_CROSSING = [name for name, scorer in NAMED.items() if scorer._crosses_sides()]


def checked_method(method: str, bipartite: bool) -> str:
    if method not in NAMED:
        raise ValueError(f"--method must be one of {AUTO}, {', '.join(NAMED)}, got {method!r}")
    if bipartite and method not in _CROSSING:
        raise ValueError(
            f"--method {method} pairs nodes of one side, and --bipartite asks for links between "
            f"the sides; choose one of {', '.join(_CROSSING)}, or leave out --bipartite"
        )
    return method


def compared_methods(asked: Sequence[str], bipartite: bool) -> list[str]:
    """The scorers in `evaluate`. Unasked, it leaves out those that search the whole graph."""
    if not (asked := [word for word in asked if word != AUTO]):
        return list(usual_scorers("bipartite" if bipartite else "undirected"))
    everything = _CROSSING if bipartite else list(NAMED)
    names = (name for word in asked for name in (everything if word == "all" else [word]))
    return [checked_method(name, bipartite) for name in dict.fromkeys(names)]
