"""Synthetic graphs beyond memory: building them, using them, and sharing them among ranks.

Each measurement has a process of its own. A graph of a billion edges needs 70 GB in FOLDER.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

import graphsparse as gs

ROWS, BATCHES, PAIRS, LOADED, SOURCES, FANOUT = 10**6, 1000, 16_384, 1024, 10_000, [15, 10]


def write_edges(path: Path, count: int) -> None:
    """Ten edges for each node, skewed degrees, 70% within communities of 40, and sparse names."""
    size, rng = count // 10, np.random.default_rng(0)
    schema = pa.schema({"source": pa.int64(), "target": pa.int64()})
    with pq.ParquetWriter(path, schema, use_dictionary=False) as file:
        for _ in range(count // ROWS):
            u, far = (size * rng.random((2, ROWS)) ** 1.5).astype(np.int64)
            v = np.where(rng.random(ROWS) < 0.7, u // 40 * 40 + rng.integers(40, size=ROWS), far)
            file.write_table(
                pa.table([x * 2654435761 % (2**40 - 87) for x in (u, v)], schema=schema)
            )


def resident(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e9


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def build(edges: str, path: str) -> dict:
    start = time.perf_counter()
    if hasattr(gs.io, "build_graph"):
        gs.io.build_graph(edges, path, memory="1GB")
    else:  # an earlier release
        table = gs.io.read_edges(edges)
        adj = gs.from_edge_index(table.edge_index, table.num_nodes, undirected=True)
        gs.Graph(adj).save(path)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "peak GB": peak(), "file GB": os.path.getsize(path) / 1e9}


def use(path: str) -> dict:
    """Private memory is what the system cannot take back, as it can the pages of the file."""
    from graphsparse.pyg import LinkLoader

    start, before = time.perf_counter(), resident("RssAnon")
    graph = gs.Graph.load(path, mmap=True)
    found = {"load s": time.perf_counter() - start}
    seconds = []
    for _ in range(BATCHES + 1):
        pairs = gs.random_walks(graph, torch.randint(graph.shape[0], (PAIRS,)), 1).t()
        start = time.perf_counter()
        gs.common_neighbors(graph, pairs)
        seconds.append(time.perf_counter() - start)
    found["common_neighbors ns/pair"] = np.mean(seconds[1:]) / PAIRS * 1e9
    loader = iter(
        LinkLoader(graph, FANOUT, neg_sampling_ratio=1.0, batch_size=LOADED, shuffle=True)
    )
    next(loader)
    start = time.perf_counter()
    for _ in range(BATCHES):
        next(loader)
    found["LinkLoader us/pair"] = (time.perf_counter() - start) / BATCHES / LOADED * 1e6
    found["private GB"] = resident("RssAnon") - before
    found["common_neighbors MB/batch"] = megabytes(gs.common_neighbors(graph, pairs))
    return found | {"LinkLoader MB/batch": sum(megabytes(x) for _, x in next(loader))}


def megabytes(x) -> float:
    if not torch.is_tensor(x):
        return 0
    is_csr = x.layout == torch.sparse_csr
    parts = (x.crow_indices(), x.col_indices(), x.values()) if is_csr else [x]
    return sum(part.nbytes for part in parts) / 1e6


def predict(path: str) -> dict:
    start, private = time.perf_counter(), [before := resident("RssAnon")]

    def watch(_: float) -> None:
        private.append(resident("RssAnon"))

    graph = gs.Graph.load(path, mmap=True)
    predictor = gs.LinkPredictor().fit(graph, progress=watch)
    found = {"load and fit s": time.perf_counter() - start, "method": predictor.method_}
    nodes = graph.names[np.random.default_rng(0).choice(graph.shape[0], SOURCES, replace=False)]
    start = time.perf_counter()
    rows = sum(map(len, predictor.stream(10, nodes, progress=watch)))
    found |= {"lists s": time.perf_counter() - start, "rows": rows}
    return found | {"private GB": max(private) - before}


def rank(path: str) -> dict:
    """Milliseconds for a batch, on the shards and on a copy in each rank, in turns."""
    from graphsparse.distributed import ShardedGraph, join_ranks
    from graphsparse.pyg import LinkLoader

    from .measure import settled

    with join_ranks("cpu") as ranks:
        torch.manual_seed(ranks.rank)
        gs.has_edges(gs.Graph.from_edges(loop := torch.zeros(2, 1).long(), 1), loop)
        before = settled()
        sharded = ShardedGraph.load(path)
        share, whole = settled() - before, gs.Graph.load(path, mmap=True)
        size = torch.load(path, mmap=True)
        size = size["rowptr"].nbytes + size["col"].nbytes
        found = {"largest share of the graph": max(ranks.gather(share), default=0) / size}
        starts = torch.randint(whole.shape[0], (40, PAIRS))
        batches = [gs.random_walks(whole, own, 1).t().contiguous() for own in starts]
        options = {"neg_sampling_ratio": 1.0, "batch_size": LOADED}
        loaders = {x: LinkLoader(x, FANOUT, batches[0], **options) for x in (sharded, whole)}
        calls = {
            "common_neighbors": lambda graph, i: gs.common_neighbors(graph, batches[i]),
            "LinkLoader": lambda graph, i: loaders[graph](torch.randint(PAIRS, (LOADED,))),
        }
        for name, call in calls.items() if ranks.size == 2 else ():
            for label, graph in ("sharded", sharded), ("replicated", whole):
                seconds = []
                for i in range(len(batches)):
                    torch.distributed.barrier()
                    start = time.perf_counter()
                    call(graph, i)
                    seconds.append(time.perf_counter() - start)
                found[f"{name}, {label} ms"] = np.median(seconds) * 1e3
        return found if ranks.is_leader else {}


def fit(path: str) -> dict:
    """Seconds for a fit and all lists, by one rank alone and by all. Each has one thread."""
    from graphsparse.distributed import join_ranks

    with join_ranks("cpu") as ranks:
        found = {}
        gs.LinkPredictor().fit([(i % 997, i * i % 991) for i in range(9000)]).predict(1, [1])
        for label, options in ("alone", {}), ("shared", {"ranks": ranks}):
            torch.distributed.barrier()
            start = time.perf_counter()
            if options or ranks.is_leader:
                predictor = gs.LinkPredictor().fit(path, **options)
                found[f"fit, {label} s"] = (middle := time.perf_counter()) - start
                predictor.predict(10, **options)
                found[f"lists, {label} s"] = time.perf_counter() - middle
        return found if ranks.is_leader else {}


def measure(label: str, step: str, *paths: Path, ranks: int = 0, checkout: Path | None = None):
    launch = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={ranks}"]
    code = [__file__] if checkout else ["-m", "benchmarks.large"]
    env = os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})
    command = [sys.executable, "-P"] if checkout else [sys.executable, *launch * bool(ranks)]
    done = subprocess.run([*command, *code, "step", step, *paths], env=env, stdout=subprocess.PIPE)
    done.check_returncode()
    found = json.loads(done.stdout).items()
    figures = (f"{name} {x:.3g}" if type(x) is float else f"{name} {x}" for name, x in found)
    print(f"{label}: {'; '.join(figures)}", flush=True)


def main() -> None:
    if sys.argv[1:2] == ["step"]:
        if found := globals()[sys.argv[2]](*sys.argv[3:]):
            print(json.dumps(found))
        return
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the files, which are deleted afterwards")
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 10, 50], help="of edges")
    parser.add_argument("--release", type=Path, help="a checkout to compare with, at 50 million")
    args = parser.parse_args()
    edges, graph = args.folder / "edges.parquet", args.folder / "graph.pt"
    try:
        for millions in args.millions:
            write_edges(edges, millions * 10**6)
            if millions == 50 and args.release:
                measure("50M, the release's build", "build", edges, graph, checkout=args.release)
            measure(f"{millions}M, build", "build", edges, graph)
            edges.unlink()
            if millions == 1:
                measure("1M, 2 ranks", "fit", graph, ranks=2)
                continue
            for step in ("use", "predict") if millions > 10 else ("use",):
                measure(f"{millions}M, {step}", step, graph)
            for ranks in (4, 2) if millions == 50 else ():
                measure(f"50M, {ranks} ranks", "rank", graph, ranks=ranks)
    finally:
        edges.unlink(missing_ok=True)
        graph.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
