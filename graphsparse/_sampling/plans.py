"""Checks the options of a multi-hop sample, for `sample_subgraph` and the loaders alike."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from .._graph.arguments import UNLIMITED, generator_on
from .._graph.view import View
from .._kernels.interface.sampling import Plan
from .neighbors import as_draws

_CPU = torch.device("cpu")
#: For each hop, a count and a share; the share holds unless it is 0.
Fanouts = list[tuple[int, float]]


def as_fanouts(num_neighbors: Any, name: str, replace: bool) -> Fanouts:
    if not isinstance(num_neighbors, Sequence) and getattr(num_neighbors, "ndim", 0) != 1:
        raise TypeError(f"{name} must be a list with a count for each hop, got {num_neighbors!r}")
    fanouts = []
    for hop, value in enumerate(num_neighbors):
        if isinstance(value, Integral) or not isinstance(value, Real):
            fanouts.append((as_draws(cast(int, value), f"{name}[{hop}]", replace), 0.0))
        elif 0 <= float(value) <= 1:
            fanouts.append((0, float(value)))
        else:
            raise TypeError(
                f"{name}[{hop}] must be an integer, or a fraction between 0 and 1, got {value}"
            )
    return fanouts


def make_plan(relations: Sequence[Fanouts], method: str, **flags: Any) -> Plan:
    """`relations` have equally many hops; `flags` are fields of `Plan`."""
    if method not in ("neighbor", "labor"):
        raise ValueError(f"method must be 'neighbor' or 'labor', got {method!r}")
    if method == "labor" and flags["replace"]:
        raise ValueError("method='labor' draws each edge at most once; leave replace=True out")
    hops, shape = list(zip(*relations, strict=True)), (len(relations[0]), len(relations))
    counts = np.array([[count for count, _ in hop] for hop in hops], np.int64).reshape(shape)
    shares = np.array([[share for _, share in hop] for hop in hops], np.float64).reshape(shape)
    switches = {name: bool(flag) for name, flag in flags.items()}
    return Plan(counts, shares, labor=method == "labor", **switches)


def draw_streams(plan: Plan, generator: torch.Generator | None) -> Tensor:
    """A random word for each hop, on the CPU."""
    generator = generator_on(generator, _CPU)
    return torch.randint(UNLIMITED, (len(plan.counts) or 1,), generator=generator, device=_CPU)


def check_one_node_set(graph: View, purpose: str) -> None:
    if graph.kind == "bipartite":
        raise ValueError(
            f"adj must have the same nodes in its rows and columns {purpose}, got a bipartite "
            "Graph; number the columns after the rows, and make an undirected graph of both"
        )
    if graph.shape[0] != graph.shape[1]:
        raise ValueError(f"adj must be square {purpose}, got {list(graph.shape)}")
