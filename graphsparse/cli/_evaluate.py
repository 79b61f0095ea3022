"""The evaluate command: methods side by side, by their lists and against sampled negatives."""

from typing import Any

import pandas as pd

from .. import LinkPredictor, LinkSplit, runs
from ..distributed import choose_device
from ..io import EdgeList
from ._data import relaying
from ._models import Saved, fit_auto, input_files, load_saved, read_features, read_graph, with_run
from ._output import check_outputs
from ._requests import AUTO, EvaluateRequest
from ._terminal import Terminal

#: Of more sources than this, a sample is listed.
_SOURCES = 5000
_HIDDEN_COLUMNS = "mrr", "in_candidates", "unseen_end", "used", "sampled hits@50"


def run_evaluate(request: EvaluateRequest, terminal: Terminal) -> None:
    """Uses the test links and the training graph that `train` has."""
    with relaying(terminal):
        saved, device = load_saved(request, terminal), choose_device(request.device)
        check_outputs({"--plot": request.plot}, *input_files(request, saved))
        seed = request.seed or 0
        if request.seed is None and isinstance(saved, runs.Run):
            seed = saved.seed
        edges = read_graph(request, saved, terminal, timed=request.by_time is not False)
        if edges.relations:
            _evaluate_relations(request, edges, seed, terminal)
            return
        scorers = request.scorers(edges.kind == "bipartite")
        split, by_time, is_fixed = _split(request, saved, edges, seed)
        train = edges[edges.training_rows(split, by_time)]
        train = train if by_time else train.without("time")

        methods: dict[str, Any] = {}
        if isinstance(saved, runs.Run):
            name = _name_of_run(saved, edges, split, terminal)
            methods[name] = with_run(saved, request, train, terminal, device=device)
        elif saved is not None:
            methods |= _saved_predictor(saved, request, train, split, terminal)
        if request.has_auto:
            methods[AUTO] = fit_auto(train, read_features(request, edges, terminal), terminal, seed)

        def named(pairs: Any) -> pd.DataFrame:
            return edges.nodes.named(pairs.flatten(1).numpy())

        first = LinkPredictor(scorers[0], seed=seed, device=device).fit(train)
        with terminal.bar("evaluating") as progress:
            table = first.evaluate(
                named(split.test),
                known=named(split.valid),
                methods=methods | dict(zip(scorers, scorers, strict=True)),
                negatives=named(split.test_neg),
                per_link=split.test_neg.dim() == 3,
                hard=request.hard,
                max_sources=_SOURCES,
                plot=request.plot,
                progress=progress,
            )

    count, sources = split.test.size(1), edges.nodes.shape[0]
    title = f"{count:,} {'newest' if by_time else 'held-out'} links against all non-edges"
    if sources > _SOURCES:
        title += f", in the lists of a sample of {_SOURCES:,} of the {sources:,} sources"
    _show(title, table, "", terminal)
    negatives = "the split's negatives" if is_fixed else "as many uniform negatives"
    _show(f"{count:,} held-out links against {negatives}", table, "sampled ", terminal)
    if hard := table.attrs["hard"]:
        by = "l3" if edges.kind == "bipartite" else "resource allocation"
        title = f"Each link against its source's {hard} hard negatives, by {by}"
        _show(title, table, "hard ", terminal)
    if request.plot is not None:
        terminal.say(f"Wrote {request.plot}")


def _evaluate_relations(
    request: EvaluateRequest, edges: EdgeList, seed: int, terminal: Terminal
) -> None:
    """No single scorer tells relations apart, so this is the ranker's own report."""
    request.refuse("does not apply to links with relations", "plot", "model")
    if set(request.method or ()) - {AUTO}:
        raise ValueError("links with relations are evaluated by --method auto alone")
    report = fit_auto(edges, read_features(request, edges, terminal), terminal, seed).report_
    rows = report.iloc[:, :3].dropna().iterrows()
    terminal.table(
        "Held-out links against all nodes: by method, and then the ranker by relation",
        ["", *(f"{name} %" for name in report.columns[:3])],
        [[str(name), *(f"{100 * x:.2f}" for x in row)] for name, row in rows],
        numeric=range(1, 4),
    )


def _split(
    request: EvaluateRequest, saved: Saved, edges: EdgeList, seed: int
) -> tuple[LinkSplit, bool, bool]:
    """The split, whether it is by time, and whether it is a run's fixed one."""
    held_out: dict[str, Any] = {"by_time": None}
    if isinstance(saved, runs.Run):
        held_out = saved.held_out
        if request.seed is None and not request.by_time and request.edges is not None:
            fixed = saved.fixed_split(request.edges, edges)
            if fixed is not None:
                return fixed, False, True
    by_time = held_out["by_time"] if request.by_time is None else request.by_time
    if by_time and edges.links.time is None:
        raise ValueError(f"{request.edges} has no time column to split by; set --time")
    by_time = edges.links.time is not None if by_time is None else by_time
    return edges.split(seed, **held_out | {"by_time": by_time}), by_time, False


def _saved_predictor(
    saved: LinkPredictor,
    request: EvaluateRequest,
    train: EdgeList,
    split: LinkSplit,
    terminal: Terminal,
) -> dict[str, LinkPredictor]:
    """As it is, if it knows none of the held-out links."""
    name, own = request.model.name if request.model else "", saved.edges_
    features = None if own.features is None else read_features(request, train, terminal)
    known = int(own.numbered_by(train.nodes).links.holds(split.test.numpy()).sum())
    if not known:
        terminal.say(f"{name} knows none of the held-out links, and is used as it is")
        return {f"{name} (as saved)": saved.with_graph(train, features=features)}
    terminal.say(
        f"{name} was fitted on {known:,} of the {split.test.size(1):,} held-out links, so its "
        "method is fitted again on the training edges alone"
    )
    with terminal.bar("learning") as progress:
        refitted = saved.with_graph(train, features=features, refit=True, progress=progress)
    return {f"{name} (refitted)": refitted}


def _name_of_run(run: runs.Run, edges: EdgeList, split: LinkSplit, terminal: Terminal) -> str:
    """It is too slow to train again, so its row says what it may have seen."""
    if (seen := run.num_seen(edges, split)) is None:
        terminal.warn(
            f"{run.folder} does not show that it was trained on this very data and split; if it "
            "was trained on some of the held-out links, its figures are too high"
        )
        return f"{run.name} (may have seen them)"
    if seen:
        terminal.warn(
            f"{run.folder} was trained or selected on {seen:,} of the {split.test.size(1):,} "
            "held-out links, so its figures are too high; without --seed, --by-time and "
            "--directed, its own test links are held out"
        )
        return f"{run.name} (has seen them)"
    terminal.say(f"The held-out links are test links of {run.folder}, new to it")
    return run.name


def _show(title: str, table: pd.DataFrame, prefix: str, terminal: Terminal) -> None:
    """The columns of one kind of negatives. Those of lists have no prefix."""
    own = [name for name in table if name.rpartition(" ")[0] == prefix.strip()]
    own = [name for name in own if name not in _HIDDEN_COLUMNS]
    header = ["method", *(f"{name.removeprefix(prefix)} %" for name in own)]
    rows = [[str(name), *(f"{100 * x:.2f}" for x in row)] for name, row in table[own].iterrows()]
    terminal.table(title, header, rows, numeric=range(1, len(header)))
