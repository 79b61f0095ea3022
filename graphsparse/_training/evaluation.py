"""The heuristics side by side on held-out links, against easy and against hard negatives."""

import torch

import graphsparse as gs

from ..cli._config import DataConfig
from ..cli._data import Graph, with_sources
from ..cli._terminal import Terminal
from .scoring import measure_heuristics, reported_metrics


def compare_heuristics(
    graph: Graph,
    config: DataConfig,
    seed: int,
    num_hard: int,
    device: torch.device,
    terminal: Terminal,
) -> None:
    """Uses the test links and the training graph that `train` has with this seed."""
    split = graph.split(config, seed)
    adj = graph.adjacency(split.train.to(device))
    metrics = [name for name in reported_metrics("auc", split) if name != "hits@50"]
    _show(
        f"{split.test.size(1):,} held-out links against as many uniform negatives",
        measure_heuristics(adj, split.test, split.test_neg, metrics),
        terminal,
    )

    # An undirected link is ranked from both of its ends.
    links = torch.cat([split.test, split.test.flip(0)], dim=1) if graph.undirected else split.test
    sources, source_of = links[0].unique(return_inverse=True)
    everything = graph.adjacency(graph.edge_index)
    free = graph.num_nodes - 1 - everything.crow_indices().diff()[sources]
    num_hard = min(num_hard, int(free.median()))
    if num_hard == 0:
        terminal.warn("most sources are linked to every node, so there are no hard negatives")
        return
    rankable = free >= num_hard
    if left_out := int((~rankable[source_of]).sum()):
        terminal.warn(f"left out {left_out:,} rankings whose source has under {num_hard} non-edges")
    targets = torch.zeros(len(sources), num_hard, dtype=torch.long)
    targets[rankable] = gs.hard_negatives(
        adj,
        sources[rankable].to(device),
        num_hard,
        known=torch.cat([split.valid, split.test], dim=1).to(device),
        undirected=graph.undirected,
        generator=torch.Generator().manual_seed(seed),
    ).cpu()
    links, source_of = links[:, rankable[source_of]], source_of[rankable[source_of]]
    metrics = ["mrr", *(f"hits@{k}" for k in (1, 3, 10, 20) if k <= num_hard)]
    _show(
        f"Each link against its source's {num_hard} hard negatives, by resource allocation",
        measure_heuristics(adj, links, with_sources(links[0], targets[source_of]), metrics),
        terminal,
    )


def _show(title: str, scores: dict[str, dict[str, float]], terminal: Terminal) -> None:
    header = ["method", *(f"{metric} %" for metric in next(iter(scores.values())))]
    rows = [[name, *(f"{100 * x:.2f}" for x in row.values())] for name, row in scores.items()]
    terminal.table(title, header, rows, numeric=range(1, len(header)))
