"""Fills the cache of kernels, by running the usual jobs on small made-up graphs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from .. import (
    LinkPredictor,
    common_neighbors,
    from_edge_index,
    link_scores,
    neighbor_overlap,
    remove_edges,
    sample_negatives,
    sample_neighbors,
    sample_subgraph,
    spmm,
)
from ._terminal import Terminal

_NODES, _LINKS = 500, 2000


def run_compile(terminal: Terminal) -> None:
    rng = np.random.default_rng(0)
    source = rng.integers(_NODES, size=_LINKS)
    target = (source + rng.integers(1, 20, size=_LINKS)) % _NODES
    source[: _LINKS // 2] %= 4  # hubs have kernels of their own
    pairs = pd.DataFrame({"source": source, "target": target})
    events = pairs.assign(weight=1 + source % 3, time=np.arange(_LINKS))
    jobs: list[Callable[[], None]] = [
        partial(_operate, torch.from_numpy(np.stack([source, target]))),
        partial(_predict, pairs, "undirected", features=rng.normal(size=(_NODES, 4))),
        partial(_predict, pairs, "bipartite"),
        partial(_predict, events, "directed", weight="weight"),
        partial(_predict, pairs.assign(relation=target % 2), "directed", relation="relation"),
    ]
    with terminal.bar("compiling") as progress:
        for done, job in enumerate(jobs, 1):
            job()
            progress(done / len(jobs))
    terminal.say("The usual kernels are compiled and cached.")


def _predict(edges: pd.DataFrame, kind: Any, **options: Any) -> None:
    predictor = LinkPredictor(kind=kind).fit(edges, **options)
    predictor.predict()
    predictor.top(10)


def _operate(edge_index: torch.Tensor) -> None:
    adj, pairs = from_edge_index(edge_index, _NODES, undirected=True), edge_index[:, :256]
    for hidden in None, pairs:
        spmm(common_neighbors(adj, pairs, exclude=hidden), torch.ones(_NODES, 4))
        neighbor_overlap(adj, pairs, exclude=hidden)
        link_scores(adj, pairs, ["resource_allocation", "l3"], exclude=hidden)
        sample_subgraph(adj, pairs[0].unique(), [4, 4], exclude=hidden)
    remove_edges(adj, pairs)
    sample_neighbors(adj, 4, reweight=True)
    sample_negatives(adj, 256)
