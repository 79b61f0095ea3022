"""The evaluate command: the heuristics side by side, against easy and against hard negatives."""

from collections.abc import Sequence

import torch

from .._training.hard_ranking import rank_against_hard_negatives
from .._training.scoring import Comparison, measure_heuristics, reported_metrics, usual_method
from ._config import DataConfig
from ._data import load_data, split_data
from ._methods import compared_methods
from ._terminal import Terminal


def compare_heuristics(
    config: DataConfig,
    asked: Sequence[str],
    seed: int,
    num_hard: int,
    device: torch.device,
    terminal: Terminal,
) -> None:
    """Uses the test links and the training graph that `train` has, unless it is bipartite."""
    across = bool(config.bipartite)
    methods = compared_methods(asked, across)
    data = load_data(config, terminal, weighted=True, across=across)
    split = split_data(data, config, seed)
    graph = data.training_graph(split, device, config.by_time)
    metrics = [name for name in reported_metrics("auc", split) if name != "hits@50"]
    _show(
        f"{split.test.size(1):,} held-out links against as many uniform negatives",
        measure_heuristics(graph, split.test, split.test_neg, metrics, methods),
        terminal,
    )

    with terminal.progress() as progress:
        task = progress.add_task("ranking", total=None)
        hard = rank_against_hard_negatives(
            graph,
            split,
            num_hard,
            methods=methods,
            seed=seed,
            callback=lambda done, total: progress.update(task, completed=done, total=total),
        )
    if hard.num_hard == 0:
        terminal.warn("most sources are linked to every node, so there are no hard negatives")
        return
    if hard.left_out:
        terminal.warn(
            f"left out {hard.left_out:,} rankings whose source has under {hard.num_hard} non-edges"
        )
    chosen_by = usual_method(graph).replace("_", " ")
    _show(
        f"Each link against its source's {hard.num_hard} hard negatives, by {chosen_by}",
        hard.scores,
        terminal,
    )


def _show(title: str, scores: Comparison, terminal: Terminal) -> None:
    header = ["method", *(f"{metric} %" for metric in next(iter(scores.values())))]
    rows = [[name, *(f"{100 * x:.2f}" for x in row.values())] for name, row in scores.items()]
    terminal.table(title, header, rows, numeric=range(1, len(header)))
