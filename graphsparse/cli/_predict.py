"""The predict command: each node's links, the graph's best, or given pairs, by any method."""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pandas as pd

from .. import Graph, LinkPredictor, runs
from ..distributed import Ranks, join_ranks
from ..io import EdgeList, NodeNames, link_format, open_graph, read_edges, read_pairs
from ._data import relaying
from ._models import Saved, fit_auto, input_files, load_saved, read_features, read_graph, with_run
from ._options import reader_options
from ._output import check_outputs, deliver, first_rows, show
from ._requests import PredictRequest
from ._terminal import Terminal, counted

_TOP_K = 10
_TRIPLE = "source", "relation", "target"
_SWAPPED = {"source": "target", "target": "source"}


def run_predict(request: PredictRequest) -> None:
    """Whatever the flags or the files can be refused for comes out before anything is fitted."""
    with join_ranks(request.device) as ranks:
        terminal = Terminal(quiet=not ranks.is_leader)
        with relaying(terminal):
            saved = load_saved(request, terminal)
            ranks.from_leader(partial(_check, request, saved))
            filters, is_alone = _filters(request), saved is None and request.features is None
            if is_alone and (graph := open_graph(request.edges)):
                nodes = _nodes(request, graph.names if graph.kind == "bipartite" else None)
                pairs = request.pairs
                predictor = _fitted_on_file(request, graph, ranks, terminal)
            else:
                edges = _edges(request, saved, terminal)
                is_untold = edges.relations and len(edges.nodes.sides) == 1
                nodes = _nodes(request, None if is_untold else edges.nodes)
                pairs = _pairs(request, edges, terminal)
                predictor = _predictor(request, saved, edges, ranks, terminal)
            if request.save is not None:
                ranks.from_leader(partial(predictor.save, request.save))
                terminal.say(f"Wrote {request.save}")
            evidence = "why" if request.is_auto or isinstance(saved, LinkPredictor) else "shared"
            ask = partial(_answer, request, predictor, nodes, pairs, filters, evidence=evidence)
            if not ranks.from_leader(lambda: request.output is None and sys.stdout.isatty()):
                with terminal.bar("predicting") as progress:
                    deliver(ask(ranks=ranks, progress=progress), request.output, ranks)
            elif ranks.is_leader:
                with terminal.bar("predicting") as progress:
                    rows = first_rows(ask(progress=progress))
                show(f"{_title(request)}, by {predictor.method_}", rows, terminal)
        if request.output is not None:
            terminal.say(f"Wrote {request.output}")


def _check(request: PredictRequest, saved: Saved) -> None:
    if isinstance(saved, LinkPredictor):
        request.refuse("does not apply to a saved predictor", "candidates", "max_neighbors")
        if request.edges is None:
            request.refuse("needs an edge file, since a saved predictor holds its own", "features")
    elif saved is not None:
        request.refuse("does not apply to a neural model", "save", "repeats", "given", "popular")
    outputs = {"--output": request.output, "--save": request.save}
    tables = request.pairs, request.among, request.exclude, request.given
    check_outputs(outputs, *tables, *input_files(request, saved))
    if request.output is not None:
        link_format(request.output)


def _edges(request: PredictRequest, saved: Saved, terminal: Terminal) -> EdgeList:
    if request.edges is not None:
        edges = read_graph(request, saved, terminal, timed=request.is_auto or request.repeats)
    elif not isinstance(saved, LinkPredictor):
        raise ValueError("pass an edge file; only a saved predictor, as --model, has its own")
    elif idle := request.reading.keys() - {"directed", "bipartite"}:
        raise ValueError(f"--{min(idle)} says how to read an edge file, but none was passed")
    else:
        edges = saved.edges_
    if isinstance(saved, LinkPredictor) and saved.edges_.links.time is None:
        request.refuse(f"needs times, but {request.model} was fitted without", "repeats")
    elif edges.links.time is None:
        request.refuse("needs times; pass --time COLUMN", "repeats")
    if not edges.relations:
        request.refuse("needs relations; pass --relation COLUMN", "ask")
    elif saved is None and not request.is_auto:
        raise ValueError("--relation applies only to --method auto")
    return edges


def _nodes(request: PredictRequest, names: Any) -> dict[bool, list[str] | None]:
    """The sources that --node names and, under True, the targets. A source goes first."""
    if not request.node or request.reverse or names is None:
        return {request.reverse: request.node or None}
    is_target = (names.find(request.node, 0) < 0) & (names.find(request.node, 1) >= 0)
    sides: dict[bool, Any] = {}
    for name, reverse in zip(request.node, is_target.tolist(), strict=True):
        sides.setdefault(reverse, []).append(name)
    if not request.popular and request.given is None and isinstance(names, NodeNames):
        names.ids(sides.get(False, []), 0, "--node")
    return sides


def _filters(request: PredictRequest) -> dict[str, Any]:
    among = None
    if request.among is not None:
        among = pd.read_csv(request.among, header=None, dtype=str, na_filter=False)[0].str.strip()
    tables = {"exclude": request.exclude, "given": request.given}
    for flag, path in tables.items():
        if path is not None and not path.exists():
            raise ValueError(f"--{flag} {path}: there is no such file")
    unknown = "popular" if request.popular else "error"
    return {"relation": request.ask or None, "among": among, "unknown": unknown} | tables


def _pairs(request: PredictRequest, edges: EdgeList, terminal: Terminal) -> Any:
    if request.pairs is None:
        return None
    options = reader_options(request.pairs_option, "--pairs-option", "source", "target", "keep")
    names = edges.nodes
    with relaying(terminal, "--pairs-option"):
        if edges.relations:
            like = {role: edges.columns[role] for role in edges.columns if role in _TRIPLE}
            options |= {"like": like, "bipartite": edges.kind == "bipartite"}
            options.setdefault("keep", "all")
            return read_edges(request.pairs, **options)
        ids = read_pairs(request.pairs, names, argument=f"--pairs {request.pairs}", **options)
    terminal.say(f"{request.pairs.name}: {counted(ids.shape[1], 'pair')} to score")
    return names.named(ids)


def _predictor(
    request: PredictRequest, saved: Saved, edges: EdgeList, ranks: Ranks, terminal: Terminal
) -> LinkPredictor:
    cap, device = request.max_neighbors, ranks.device
    if isinstance(saved, runs.Run):
        options = {"candidates": request.candidates, "max_neighbors": cap, "device": device}
        return with_run(saved, request, edges, terminal, **options)
    if saved is not None and request.edges is None:
        return saved
    features = read_features(request, edges, terminal)
    if request.is_auto:
        return fit_auto(edges, features, terminal, request.seed or 0, cap, ranks=ranks)
    if saved is None:
        return LinkPredictor(request.method or "", max_neighbors=cap, device=device).fit(edges)
    own = saved.edges_.numbered_by(edges.nodes).links
    if lost := int((~edges.links.holds(own.pair(own.keys))).sum()):
        terminal.warn(
            f"{request.edges} is the graph to predict on, and lacks {counted(lost, 'edge')} that "
            f"{request.model} was fitted on"
        )
    return saved.with_graph(edges, features=features)


def _fitted_on_file(
    request: PredictRequest, graph: Graph, ranks: Ranks, terminal: Terminal
) -> LinkPredictor:
    """A graph file has settled its columns, and its weights, times and relations count."""
    request.refuse("does not apply to a graph file", "pairs_option")
    terminal.say(f"{request.edges}: {graph}")
    options: dict[str, Any] = request.reading | {"ranks": ranks}
    cap = request.max_neighbors
    if request.is_auto:
        return fit_auto(graph, None, terminal, request.seed or 0, cap, **options)
    return LinkPredictor(request.method or "", max_neighbors=cap).fit(graph, **options)


def _answer(
    request: PredictRequest,
    predictor: LinkPredictor,
    nodes: dict[bool, list[str] | None],
    pairs: Any,
    filters: dict[str, Any],
    **options: Any,
) -> Iterable[pd.DataFrame]:
    """A target that --node names stands in the first column, as a source does, unless --reverse
    or a relation gives the columns their meaning."""
    if request.explain:
        return [predictor.explain(pairs)]
    if pairs is not None:
        return predictor.stream_pairs(pairs, **options)
    options |= filters | {"repeats": request.repeats}

    def each_side(ask: Callable[..., Iterable[pd.DataFrame]]) -> Iterable[pd.DataFrame]:
        for reverse, names in nodes.items():
            for piece in ask(nodes=names, reverse=reverse, **options):
                swaps = reverse and not request.reverse and "relation" not in piece
                yield piece.rename(columns=_SWAPPED)[piece.columns] if swaps else piece

    if (n := request.top) is None:
        return each_side(partial(predictor.stream, request.top_k or _TOP_K))
    best = pd.concat(each_side(lambda **how: [predictor.top(n, **how)]), ignore_index=True)
    return [best.sort_values("score", ascending=False, kind="stable")[:n]]


def _title(request: PredictRequest) -> str:
    if request.pairs is not None:
        return "The given pairs"
    if request.top is not None:
        return "The likeliest links of the graph"
    return "The likeliest next links" if request.repeats else "The likeliest new links"
