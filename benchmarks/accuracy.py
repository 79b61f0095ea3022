"""How good LinkPredictor and the neural models are. Writes accuracy.md."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import scipy.io
import torch
from torch_geometric.datasets import Planetoid

import graphsparse as gs
from graphsparse.scorers._named import NAMED

from . import report
from .measure import table
from .trained import configs, default_model

FILES = {
    "HuRI": ("hi-iii.txt", "undirected"),
    "BioSNAP": ("biosnap.tsv", "bipartite"),
    "wiki-Vote": ("wiki-Vote.txt", "directed"),
    "UC social": ("out.opsahl-ucsocial", "directed"),
}
#: Every named scorer is a rival, PageRank at a tolerance that takes minutes and not hours.
RIVALS = {**NAMED, "pagerank": gs.scorers.PageRank(tol=1e-5)}


def frame(pairs, **columns) -> pd.DataFrame:
    return pd.DataFrame({"source": np.asarray(pairs[0]), "target": np.asarray(pairs[1]), **columns})


def load(name: str, data: Path) -> tuple[pd.DataFrame, str]:
    """Distinct edges, or events in time order."""
    if name not in FILES:
        edges = frame(scipy.io.loadmat(data / f"graphs/{name}.mat")["net"].nonzero())
        return edges[edges.source < edges.target], "undirected"
    file, kind = FILES[name]
    read = gs.io.read_edges(data / "files" / file, bipartite=kind == "bipartite")
    if read.time is not None:
        return frame(read.edge_index, time=read.time).sort_values("time", kind="stable"), kind
    edges = frame(read.edge_index.sort(0)[0] if kind == "undirected" else read.edge_index)
    return edges[edges.source != edges.target].drop_duplicates(), kind


def less_a_tenth(edges: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rest, and the new links among the newest tenth or a random one."""
    rows = edges if "time" in edges else edges.sample(frac=1, random_state=seed)
    rest, held = rows.iloc[: -(len(rows) // 10)], rows.iloc[-(len(rows) // 10) :, :2]
    is_known = pd.MultiIndex.from_frame(held).isin(pd.MultiIndex.from_frame(rest.iloc[:, :2]))
    return rest, held[~is_known].drop_duplicates()


def lists(args) -> Iterator[list]:
    yield [
        *("Graph", "recall@10", "best scorer's", "ratio"),
        *("right of the best 100", "best scorer's", "scores over hits"),
    ]
    for name in args.graphs or ("USAir", "PB", "Yeast", *FILES):
        (edges, kind), results = load(name, args.data), []
        for seed in range(1 if "time" in edges else args.splits or 3):
            rest, held = less_a_tenth(edges, seed)
            rest, held = less_a_tenth(rest, seed) if args.validation else (rest, held)
            methods = [m for m in RIVALS if kind != "bipartite" or RIVALS[m]._crosses_sides()]
            results.append([_judged(m, rest, held, kind) for m in ("auto", *methods)])
        (recall, best, calibration), *rivals = np.mean(results, axis=0)
        first, second, _ = np.argmax(rivals, axis=0)
        yield [
            *(name, f"{100 * recall:.1f}", f"{100 * rivals[first][0]:.1f} ({methods[first]})"),
            *(f"{recall / rivals[first][0]:.2f}x", f"{100 * best:.0f}"),
            *(f"{100 * rivals[second][1]:.0f} ({methods[second]})", f"{calibration:.2f}"),
        ]


def mapped(args) -> Iterator[list]:
    """The predictor of a graph that stays in its file, on graphs that would not need to."""
    yield ["Graph", "recall@10", "in memory"]
    for name in args.graphs or ("Yeast", "HuRI", "BioSNAP", "wiki-Vote"):
        edges, kind = load(name, args.data)
        rest, held = less_a_tenth(edges, 0)
        rest, held = less_a_tenth(rest, 0) if args.validation else (rest, held)
        with tempfile.TemporaryDirectory() as folder:
            graph, found = gs.io.build_graph(rest, Path(folder, "graph.pt"), kind=kind), []
            for most in 0, 2**62:
                with mock.patch("graphsparse._features.mapped.LARGE", most):
                    lists = gs.LinkPredictor().fit(graph).predict(10, evidence=None)
                found.append(
                    gs.metrics.recall_at_k(lists, held, 10, undirected=kind == "undirected")
                )
        yield [name, *(f"{100 * x:.1f}" for x in found)]


def _judged(method: str, rest: pd.DataFrame, held: pd.DataFrame, kind: str) -> list[float]:
    predictor = gs.LinkPredictor(RIVALS.get(method, method), kind=kind)
    found = predictor.fit(rest, time="time" if "time" in rest else None).predict(10)
    options = {"undirected": kind == "undirected"}
    turned = held.set_axis(["target", "source"], axis=1)
    hits = len(found.merge(pd.concat([held, turned]) if kind == "undirected" else held))
    return [
        gs.metrics.recall_at_k(found, held, 10, **options),
        gs.metrics.precision_at_n(predictor.top(100), held, 100, **options),
        found.score.sum() / max(hits, 1),
    ]


def planetoid(name: str, data: Path):
    with tempfile.TemporaryDirectory() as root:
        shutil.copytree(data / f"planetoid/{name}/raw", Path(root, name, "raw"))
        return Planetoid(root, name)[0]


def hits(args) -> Iterator[list]:
    yield ["Graph", "Metric", "Splits", "Mean", "Standard deviation"]
    for name in args.graphs or ("USAir", "PB", "Yeast", "Power", "Cora", "CiteSeer"):
        if name in ("Cora", "CiteSeer"):
            graph = planetoid(name, args.data)
            edges, x, k = graph.edge_index, graph.x, 100
        else:
            edges, x, k = torch.tensor(load(name, args.data)[0].to_numpy().T).long(), None, 50
        size, results = int(edges.max()) + 1 if x is None else len(x), []
        for seed in range(args.splits or 10):
            split = gs.split_links(edges, size, generator=torch.Generator().manual_seed(seed))
            train = gs.Graph(gs.from_edge_index(split.train, size, undirected=True))
            predictor = gs.LinkPredictor().fit(train, features=x)
            right, wrong = split.test, split.test_neg
            right, wrong = (split.valid, split.valid_neg) if args.validation else (right, wrong)
            scores = map(predictor.score_pairs, (right, wrong))
            results.append(100 * gs.metrics.hits_at_k(*scores, k // (1 + args.validation)))
        yield [name, f"Hits@{k}", len(results), f"{np.mean(results):.1f}", f"{np.std(results):.1f}"]


def heart(args) -> Iterator[list]:
    arrays, x = (
        np.load(args.data / "benchmarks/heart_citeseer.npz"),
        planetoid("CiteSeer", args.data).x,
    )
    predictor = gs.LinkPredictor().fit(frame(arrays["train"]), features=x)
    part = "valid" if args.validation else "test"
    right, wrong = arrays[part], arrays[f"{part}_neg"]
    scores = (
        predictor.score_pairs(frame(right)),
        predictor.score_pairs(frame(wrong.reshape(-1, 2).T)),
    )
    yield ["HeaRT Citeseer, MRR"]
    yield [f"{100 * gs.metrics.mrr(scores[0], scores[1].reshape(wrong.shape[:2])):.2f}"]


def wikipedia(args) -> Iterator[list]:
    """Every event, each after all earlier ones have been given to `update`."""
    arrays = np.load(args.data / "benchmarks/wiki.npz")
    events, times = frame(arrays["edges"], time=arrays["time"]), arrays["time"]
    known, start, stop = 110_232, 133_853, len(events)
    start, stop = (known, start) if args.validation else (start, stop)
    nodes, ranks = {end: events[end].unique() for end in ("source", "target")}, []
    predictor = gs.LinkPredictor(kind="bipartite").fit(events[:known], time="time", nodes=nodes)
    for at in range(start, stop):
        now, (editor, page) = times.searchsorted(times[at]), arrays["edges"][:, at]
        predictor.update(events[known:now])
        known, same_time = max(known, now), events[now : times.searchsorted(times[at], "right")]
        others = np.setdiff1d(nodes["target"], same_time.target[same_time.source == editor])
        scores = predictor.score_pairs(frame([[editor] * (len(others) + 1), [page, *others]]))
        ranks.append(gs.metrics.mrr(scores[:1], scores[1:]))
    yield ["Wikipedia edits, MRR", "Events"]
    yield [f"{np.mean(ranks):.3f}", f"{len(ranks):,}"]


def gowalla(args) -> Iterator[list]:
    arrays = np.load(args.data / "benchmarks/gowalla.npz")
    edges, held = frame(arrays["train"]), frame(arrays["test"])
    edges, held = less_a_tenth(edges, 0) if args.validation else (edges, held)
    found = gs.LinkPredictor(kind="bipartite").fit(edges).predict(20, evidence=None)
    yield ["Gowalla, recall@20", "NDCG@20"]
    yield [f"{f(found, held, 20):.4f}" for f in (gs.metrics.recall_at_k, gs.metrics.ndcg_at_k)]


def neural_lists(args) -> Iterator[list]:
    """`train --edges` with its defaults. It reports test edges only, so `--validation` skips it."""
    yield ["Graph", "recall@10", "usual scorer's", "best scorer's", "auto's", "least lead on usual"]
    graphs = args.graphs or ("USAir", "PB", "Yeast", "HuRI", "BioSNAP", "wiki-Vote")
    for name in () if args.validation else graphs:
        runs = args.splits or (1 if name == "wiki-Vote" else 3)
        found = 100 * np.array([*default_model(*load(name, args.data), runs)])
        yield [name, *(f"{x:.1f}" for x in (*found.mean(0), min(found[:, 0] - found[:, 1])))]


PARTS = {
    p.__name__: p for p in (lists, mapped, hits, heart, wikipedia, gowalla, neural_lists, configs)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("GRAPHSPARSE_DATA"))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--graphs", nargs="+", help="for one part: which of its graphs")
    parser.add_argument(
        "--splits", type=int, help="by default 3 for lists, 10 for hits and 5 for configs"
    )
    parser.add_argument("--validation", action="store_true", help="never look at test edges")
    parser.add_argument("--output", type=Path, default=Path("runs/benchmarks"))
    args = parser.parse_args()
    if args.data is None:
        parser.error("pass --data, or set GRAPHSPARSE_DATA, to the folder of real graphs")
    args.output.mkdir(parents=True, exist_ok=True)
    with (args.output / "accuracy.md").open("w", buffering=1) as file:
        print(f"# Accuracy\n\nWritten by `make accuracy`. {report.machine()}\n", file=file)
        for name in args.parts:
            header, *rows = PARTS[name](args)
            for stream in file, sys.stdout:
                print(f"## {name}\n\n{table(header, rows)}\n", file=stream, flush=True)


if __name__ == "__main__":
    main()
