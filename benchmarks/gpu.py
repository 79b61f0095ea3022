"""The whole GPU check: the conformance tests on the card, then timings. Needs no torch_sparse.

Run `python -m benchmarks.gpu`. The portable and Triton back ends are timed beside the reference
algorithm (gather both rows, pack each entry into one integer, searchsorted) in plain torch on the
same card, once their results are seen to agree. A time is the median over fresh batches, with the
device synchronised. `--device cpu` does the same for the portable back end on the CPU.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor

import graphsparse as gs

from . import workloads
from .workloads import Workload

ROUNDS, SECONDS = 20, 2.0  # each call runs this often, or for this long, whichever ends first
TESTS = ("tests/operations", "tests/kernels/test_portable.py", "tests/kernels/test_cuda.py")

Entries = tuple[Tensor, Tensor, Tensor]  # rows, columns, values


class Task(NamedTuple):
    name: str
    reference: Callable[[Tensor], Any]
    ours: Callable[[Tensor], Any]


def packed_rows(adj: Tensor, rows: Tensor) -> Tensor:
    """The entries of `adj[rows]` as ascending `row << 32 | column`."""
    start = adj.crow_indices()[rows]
    length = adj.crow_indices()[rows + 1] - start
    row = torch.repeat_interleave(length)
    at = (start + length - length.cumsum(0))[row] + torch.arange(len(row), device=row.device)
    return (row << 32).add_(adj.col_indices()[at])


def unpacked(keys: Tensor) -> Entries:
    return keys >> 32, keys & 0xFFFFFFFF, torch.ones(len(keys), device=keys.device)


def reference_common(adj: Tensor, pairs: Tensor) -> Entries:
    fewer, more = sorted((packed_rows(adj, rows) for rows in pairs), key=len)
    return unpacked(fewer[more[torch.searchsorted(more[:-1], fewer)] == fewer])


def reference_overlap(adj: Tensor, pairs: Tensor) -> list[Entries]:
    a, b = (packed_rows(adj, rows) for rows in pairs)
    at = torch.searchsorted(a[:-1], b)
    in_a = a[at] == b
    only_a = torch.ones_like(a, dtype=torch.bool).index_fill_(0, at[in_a], False)
    return [unpacked(keys) for keys in (b[in_a], a[only_a], b[~in_a])]


def tasks(adj: Tensor) -> list[Task]:
    weights = 1 / adj.crow_indices().diff().double()

    def reference_scores(pairs: Tensor) -> Tensor:
        row, col, _ = reference_common(adj, pairs)
        return weights.new_zeros(pairs.size(1)).index_add_(0, row, weights[col]).float()

    return [
        Task(
            "common_neighbors",
            lambda pairs: reference_common(adj, pairs),
            lambda pairs: gs.common_neighbors(adj, pairs),
        ),
        Task(
            "neighbor_overlap",
            lambda pairs: reference_overlap(adj, pairs),
            lambda pairs: gs.neighbor_overlap(adj, pairs),
        ),
        Task(
            "link_scores",
            reference_scores,
            lambda pairs: gs.link_scores(adj, pairs, "resource_allocation"),
        ),
    ]


def as_entries(result: Any) -> Any:
    """One of our results in the form of the reference's."""
    if isinstance(result, tuple):
        return [as_entries(part) for part in result]
    if result.layout == torch.strided:
        return result
    row = torch.repeat_interleave(result.crow_indices().diff())
    return row, result.col_indices(), result.values()


def median_seconds(call: Callable[[Tensor], Any], batches: list[Tensor]) -> float:
    wait = torch.cuda.synchronize if batches[0].is_cuda else torch.cpu.synchronize
    times: list[float] = []
    for pairs in batches:
        wait()
        start = time.perf_counter()
        call(pairs)
        wait()
        times.append(time.perf_counter() - start)
        if sum(times) > SECONDS:
            break
    return statistics.median(times)


def measure(workload: Workload, backends: list[str]) -> Iterator[tuple[str, list[float]]]:
    """Each task's name, with the seconds that the reference takes and then each back end."""
    first, *batches = (workload.batch() for _ in range(1 + ROUNDS))
    for name, reference, ours in tasks(workload.adj):
        expected = reference(first)  # the calls on the first batch are the warm-up too
        times = [median_seconds(reference, batches)]
        for backend in backends:
            with patch.dict(os.environ, GRAPHSPARSE_BACKEND=backend):
                try:
                    torch.testing.assert_close(as_entries(ours(first)), expected)
                except AssertionError as error:
                    sys.exit(f"{backend} disagrees with the reference on {name}: {error}")
                times.append(median_seconds(ours, batches))
        yield name, times


def conforms(device: str) -> bool:
    selected = "on_gpu" if device == "cuda" else "on_cpu"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-k", selected, *TESTS]
    return subprocess.run(command, cwd=Path(__file__).parents[1]).returncode == 0


def print_timings(device: str, backends: list[str], data_dir: Path | None) -> None:
    names = list(workloads.SYNTHETIC)
    if data_dir is not None and (data_dir / "ogb/ogbl_ddi").is_dir():
        names.insert(1, "ogbl-ddi")
    else:
        print("No ogb/ogbl_ddi under --data, so the synthetic workloads only.")
    print(f"\n{'':42}{'reference':>12}", *(f"{backend:>20}" for backend in backends))
    torch.manual_seed(0)
    for name in names:
        loaded = workloads.load(name, data_dir)
        workload = Workload(name, loaded.adj.to(device), loaded.batch_size)
        for task, (reference, *ours) in measure(workload, backends):
            cells = (f"{seconds * 1e3:9.2f} ms {reference / seconds:6.1f}x" for seconds in ours)
            print(f"{workload.label:25}{task:17}{reference * 1e3:9.2f} ms", *cells, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("GRAPHSPARSE_DATA"),
        help="the folder that holds ogb/ogbl_ddi (default: GRAPHSPARSE_DATA)",
    )
    args, started = parser.parse_args(), time.perf_counter()
    backends, machine = ["portable"], f"CPU, threads: {torch.get_num_threads()}"
    if args.device == "cuda":
        if not torch.cuda.is_available():
            parser.error(f"torch {torch.__version__} sees no GPU; --device cpu runs without one")
        if find_spec("triton") is None:
            parser.error("the check needs triton; run `pip install triton`")
        backends.append("triton")
        machine = f"{torch.cuda.get_device_name()}, triton {version('triton')}"
    for variable in ("TRITON_INTERPRET", "GRAPHSPARSE_BACKEND"):
        os.environ.pop(variable, None)
    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")

    print(f"{machine}, torch {torch.__version__}", flush=True)
    passed = conforms(args.device)
    print_timings(args.device, backends, args.data)
    print(
        f"\nTests {'passed' if passed else 'FAILED'}; {time.perf_counter() - started:.0f} s in all."
    )
    sys.exit(not passed)


if __name__ == "__main__":
    main()
