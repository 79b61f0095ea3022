"""How fast LinkPredictor fits, lists and starts. It prints its tables."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import scipy.sparse
import threadpoolctl

import graphsparse as gs

from . import report, workloads
from .accuracy import frame, load
from .measure import ms, peak_bytes, table, timed


def seconds(call) -> tuple[float, object]:
    start, result = time.perf_counter(), call()
    return time.perf_counter() - start, result


def gowalla(data: Path) -> tuple:
    arrays = np.load(data / "benchmarks/gowalla.npz")
    return frame(arrays["train"]), frame(arrays["test"])


def lists(data: Path) -> Iterator[list]:
    """For all sources, once the kernels are compiled. Memory is the rise during both steps."""
    rng, (train, test) = np.random.default_rng(0), gowalla(data)
    star = np.stack([np.zeros(10_000, int), np.arange(1, 10_001)])
    graphs = {
        "Yeast": load("Yeast", data)[0],
        "Gowalla": train,
        "collab-like": gs.Graph(workloads.load("collab-like").adj),
        "30,000 edges with a hub": frame(np.c_[star, rng.integers(1, 12_000, (2, 20_000))]),
        "200,000 uniform edges": frame(rng.integers(50_000, size=(2, 200_000))),
    }
    gs.LinkPredictor().fit(graphs["Yeast"]).predict()
    yield ["Graph", "fit (s)", "all lists (s)", "one list (ms)", "GB", "recall@20", "NDCG@20"]
    for name, edges in graphs.items():
        kind, k = ("bipartite", 20) if edges is train else ("undirected", 10)
        predictor = gs.LinkPredictor(kind=kind)

        def run(predictor=predictor, edges=edges, k=k):
            return seconds(lambda: predictor.fit(edges))[0], *seconds(lambda: predictor.predict(k))

        peak, (*times, found) = peak_bytes(run)
        users = cycle(rng.choice(found.source, 100))
        one = timed(predictor.predict, lambda users=users: (10, [next(users)]))
        scores = _scores(found, test) if edges is train else ["", ""]
        yield [name, *(f"{x:.1f}" for x in times), ms(one.median), f"{peak / 1e9:.1f}", *scores]


def als(data: Path) -> Iterator[list]:
    """implicit's, with a confidence of 10 in each link, on Gowalla."""
    from implicit.cpu.als import AlternatingLeastSquares

    train, test = gowalla(data)
    matrix = scipy.sparse.csr_matrix((np.ones(len(train), np.float32), tuple(train.to_numpy().T)))
    users = np.arange(matrix.shape[0])
    yield ["Factors", "fit (s)", "all lists (s)", "one list (ms)", "recall@20", "NDCG@20"]
    for factors in 64, 256:
        with threadpoolctl.threadpool_limits(1, "blas"):  # as implicit advises
            model = AlternatingLeastSquares(factors, alpha=10, random_state=0)
            fit, _ = seconds(lambda model=model: model.fit(matrix, show_progress=False))
        listing, (items, scores) = seconds(lambda model=model: model.recommend(users, matrix, 20))
        one = timed(lambda model=model: model.recommend(7, matrix[7], 10))
        found = frame([users.repeat(20), items.ravel()], score=scores.ravel())
        yield [factors, f"{fit:.1f}", f"{listing:.1f}", ms(one.median), *_scores(found, test)]


def start(data: Path) -> Iterator[list]:
    """Whole processes, each first with an empty cache of kernels."""
    with tempfile.TemporaryDirectory() as folder:
        load("Yeast", data)[0].to_csv(file := Path(folder, "yeast.csv"), index=False)
        programs = {
            "import torch, pandas": ["-c", "import torch, pandas"],
            "the demo": ["-m", "graphsparse", "demo"],
            "fit on Yeast": [
                "-c",
                f"import graphsparse as g; g.LinkPredictor().fit({str(file)!r})",
            ],
        }
        yield ["Program", "cold (s)", "warm (s)"]
        for name, arguments in programs.items():
            env = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, name))}

            def run(arguments=arguments, env=env):
                subprocess.run(
                    [sys.executable, *arguments], env=env, check=True, capture_output=True
                )

            yield [name, *(f"{seconds(run)[0]:.1f}" for _ in range(2))]


def _scores(found, held) -> list[str]:
    return [f"{f(found, held, 20):.4f}" for f in (gs.metrics.recall_at_k, gs.metrics.ndcg_at_k)]


PARTS = {part.__name__: part for part in (lists, als, start)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.predictor", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real graphs")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    print(report.machine())
    for name in args.parts:
        header, *rows = PARTS[name](args.data)
        print(f"\n## {name}\n\n{table(header, rows)}", flush=True)


if __name__ == "__main__":
    main()
