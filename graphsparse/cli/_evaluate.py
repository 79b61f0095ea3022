"""The evaluate command: methods side by side, by their lists and against sampled negatives."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._predictors.list_trial import K, ListScores, judge_lists, tried_sources
from .._predictors.lists import Lister, Recommender
from .._training.hard_ranking import rank_against_hard_negatives
from .._training.scoring import (
    Comparison,
    Methods,
    Rival,
    measure_heuristics,
    reported_metrics,
    usual_method,
)
from ..runs import Run
from ..runs._split_file import read_split
from ._auto import SavedPredictor
from ._data import load_data, split_data
from ._inputs import Saved, data_config, load_saved
from ._launch import choose_device
from ._link_files import check_outputs, open_output
from ._methods import compared_methods
from ._plots import draw_precision
from ._requests import EvaluateRequest
from ._rivals import Trial
from ._terminal import Terminal


def run_evaluate(request: EvaluateRequest, terminal: Terminal) -> None:
    """Uses the test links and the training graph that `train` has."""
    compared_methods(request.method or (), request.reading.get("bipartite", False))  # or refuses
    saved = load_saved(request)
    own_seed = saved.seed if isinstance(saved, Run) else 0
    seed = own_seed if request.seed is None else request.seed
    trial = _prepare(request, saved, seed, terminal)
    scorers = compared_methods(request.method or (), trial.data.across)

    rivals = []
    if saved is not None:
        rivals.append(trial.model(saved) if isinstance(saved, Run) else trial.predictor(saved))
    if request.has_auto:
        rivals.append(trial.auto(seed))
    listers = dict(rivals) | {
        name: Recommender(trial.graph, K, method=name, sources=trial.sources) for name in scorers
    }
    lists = _compare_lists(trial, listers)
    methods: Methods = [*(Rival(name, partial(_scores, own)) for name, own in rivals), *scorers]
    _compare_on_negatives(trial, methods)
    _compare_on_hard(trial, methods, request.hard, seed)
    if request.plot is not None:
        title = f"{trial.data.title}: {_list_title(trial)}"
        with open_output(request.plot) as file:
            file.write(draw_precision(title, lists, request.plot.suffix[1:].lower()))
        terminal.say(f"Wrote {request.plot}")


def _prepare(request: EvaluateRequest, saved: Saved, seed: int, terminal: Terminal) -> Trial:
    assert request.edges is not None
    device, is_predictor = choose_device(request.device), isinstance(saved, SavedPredictor)
    held_out: dict[str, Any] = {"by_time": False}
    if isinstance(saved, Run):
        held_out = saved.config.data.model_dump(include={"valid", "test", "by_time"})
    elif saved is not None:
        held_out["by_time"] = saved.is_timed
        if not request.has_auto:
            request.refuse("does not apply to a saved predictor, which holds its own", "features")
    held_out["by_time"] = held_out["by_time"] or request.by_time
    config = data_config(request, saved, request.edges, **held_out)
    held = () if saved is None else saved.files
    check_outputs({"--plot": request.plot}, config.edges, config.features, *held)
    if is_predictor:
        terminal.say(str(saved))
    data = load_data(
        config,
        terminal,
        saved.features if isinstance(saved, Run) else (),
        weighted=is_predictor or "weight" in request.reading,
        across=None if is_predictor or request.has_auto else bool(config.bipartite),
    )
    fixed = saved._fixed_split(request.edges) if isinstance(saved, Run) else None
    if fixed is not None and request.seed is None and not config.by_time:
        data = replace(data, official_split=read_split(fixed, data, repeats=True))
    split = split_data(data, config, seed)
    rows = data.training_rows(split, bool(config.by_time))
    graph = data.graph(device, rows)
    sources = tried_sources(split, graph.shape[0], seed)
    return Trial(data, config, split, rows, graph, sources, terminal)


def _scores(lister: Lister, pairs: Tensor) -> Tensor:
    """Of pairs as a split numbers them."""
    return lister.scores(pairs + torch.tensor([[0], [lister.offset]]), 0)


def _compare_lists(trial: Trial, listers: dict[str, Lister]) -> dict[str, ListScores]:
    with trial.terminal.progress() as progress:
        tracked = progress.track(listers.items(), description="listing")
        found = {name: judge_lists(lister, trial.split) for name, lister in tracked}
    _show(_list_title(trial), {name: own.metrics for name, own in found.items()}, trial.terminal)
    return found


def _list_title(trial: Trial) -> str:
    some, every = len(trial.sources), trial.graph.shape[0]
    return (
        f"{trial.split.test.size(1):,} {'newest' if trial.config.by_time else 'held-out'} links "
        "against all non-edges"
        + f", in the lists of a sample of {some:,} of the {every:,} sources"
        * (some < every)
    )


def _compare_on_negatives(trial: Trial, methods: Methods) -> None:
    split, is_fixed = trial.split, trial.data.official_split is not None
    negatives = "the split's negatives" if is_fixed else "as many uniform negatives"
    metrics = [name for name in reported_metrics("auc", split) if name != "hits@50"]
    _show(
        f"{split.test.size(1):,} held-out links against {negatives}",
        measure_heuristics(trial.graph, split.test, split.test_neg, metrics, methods),
        trial.terminal,
    )


def _compare_on_hard(trial: Trial, methods: Methods, num_hard: int, seed: int) -> None:
    terminal = trial.terminal
    with terminal.bar("ranking") as advance:
        hard = rank_against_hard_negatives(
            trial.graph, trial.split, num_hard, methods=methods, seed=seed, callback=advance
        )
    if hard.num_hard == 0:
        terminal.warn("most sources are linked to every node, so there are no hard negatives")
        return
    if hard.left_out:
        terminal.warn(
            f"left out {hard.left_out:,} rankings whose source has under {hard.num_hard} non-edges"
        )
    chosen_by = usual_method(trial.graph).replace("_", " ")
    _show(
        f"Each link against its source's {hard.num_hard} hard negatives, by {chosen_by}",
        hard.scores,
        terminal,
    )


def _show(title: str, scores: Comparison, terminal: Terminal) -> None:
    header = ["method", *(f"{metric} %" for metric in next(iter(scores.values())))]
    rows = [[name, *(f"{100 * x:.2f}" for x in row.values())] for name, row in scores.items()]
    terminal.table(title, header, rows, numeric=range(1, len(header)))
