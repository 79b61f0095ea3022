"""`graphsparse.coo` beside pydata/sparse and torch, on synthetic matrices.

Run `python -m benchmarks.coo [ENTRIES ...]`. Each matrix is square, with about ten uniformly placed
float32 entries in a row. Times are the best of several calls, after one call whose results are
compared. pydata/sparse always uses one thread; OMP_NUM_THREADS sets the others'. It also sorts
every result, whereas ours and torch's stay unsorted after a permute or a list of columns.
"""

import argparse
import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sparse
import torch
from torch import Tensor

from graphsparse import coo

SIZES = (10**6, 10**7)
ROUNDS, SECONDS = 15, 1.0  # each call runs this often, or for this long, whichever ends first


class Task(NamedTuple):
    name: str
    ours: Callable[[], Tensor]
    pydata: Callable[[], Any]
    torch: Callable[[], Tensor] | None = None
    operand: Tensor | None = None  # a further input, counted in the memory of the inputs


def random_matrix(entries: int) -> Tensor:
    side = max(entries // 40, 5) * 4
    keys = torch.from_numpy(np.sort(np.random.default_rng(0).choice(side**2, entries, False)))
    values = torch.rand(entries, generator=torch.Generator().manual_seed(0)) + 1
    indices = torch.stack([keys // side, keys % side])
    return torch.sparse_coo_tensor(
        indices, values, (side, side), is_coalesced=True, check_invariants=True
    )


def tasks(x: Tensor) -> list[Task]:
    side = len(x)
    peer = sparse.COO(x.indices().numpy(), x.values().numpy(), shape=tuple(x.shape))
    generator = torch.Generator().manual_seed(1)
    ids = torch.randint(side, (side // 10,), generator=generator)
    scale = torch.rand(side, generator=generator) + 1
    shape, start, length = (side // 4, 8, side // 2), side // 4, side // 2
    half = slice(start, start + length)
    return [
        Task("reshape to 3-d", lambda: coo.reshape(x, shape), lambda: peer.reshape(shape)),
        Task("permute", lambda: coo.permute(x, (1, 0)), peer.transpose, lambda: x.permute(1, 0)),
        Task("repeat (2, 1)", lambda: coo.repeat(x, (2, 1)), lambda: sparse.tile(peer, (2, 1))),
        Task("repeat (1, 2)", lambda: coo.repeat(x, (1, 2)), lambda: sparse.tile(peer, (1, 2))),
        Task("getitem, one row", lambda: coo.getitem(x, 5), lambda: peer[5], lambda: x[5]),
        Task(
            "getitem, one column",
            lambda: coo.getitem(x, (..., 5)),
            lambda: peer[:, 5],
            lambda: x.select(1, 5),
        ),
        Task(
            "getitem, half the rows",
            lambda: coo.getitem(x, half),
            lambda: peer[half],
            lambda: x.narrow_copy(0, start, length),
        ),
        Task(
            "getitem, half the columns",
            lambda: coo.getitem(x, (..., half)),
            lambda: peer[:, half],
            lambda: x.narrow_copy(1, start, length),
        ),
        Task(
            "getitem, listed rows",
            lambda: coo.getitem(x, ids),
            lambda: peer[ids.numpy()],
            lambda: x.index_select(0, ids),
            ids,
        ),
        Task(
            "getitem, listed columns",
            lambda: coo.getitem(x, (..., ids)),
            # Indexing its columns directly takes time in proportion to rows times ids.
            lambda: peer.T[ids.numpy()].T,
            lambda: x.index_select(1, ids),
            ids,
        ),
        *(
            Task(
                f"broadcast_mul, {name} vector",
                lambda vector=vector: coo.broadcast_mul(x, vector),
                lambda vector=vector: peer * vector.numpy(),
                lambda vector=vector: x * vector,
                vector,
            )
            for name, vector in (("row", scale), ("column", scale[:, None]))
        ),
    ]


def sorted_entries(result: Any) -> tuple[tuple[int, ...], np.ndarray, np.ndarray]:
    if isinstance(result, Tensor):
        indices, values = result._indices().numpy(), result._values().numpy()
    else:
        indices, values = result.coords, result.data
    keys = np.ravel_multi_index(indices, result.shape)
    order = keys.argsort(kind="stable")
    return tuple(result.shape), keys[order], values[order]


def check_agreement(name: str, calls: list[Callable[[], Any]]) -> None:
    ours = sorted_entries(calls[0]())
    for call in calls[1:]:
        if not all(map(np.array_equal, ours, sorted_entries(call()))):
            raise RuntimeError(f"{name}: the libraries' results differ")


def best_times(calls: list[Callable[[], Any]], clock: Callable[[], float]) -> list[float]:
    """The calls take turns, so that a busy spell of the machine slows all of them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, taken in zip(calls, times, strict=True):
            if len(taken) < 2 or sum(taken) < SECONDS:
                start = clock()
                call()
                taken.append(clock() - start)
    return [min(taken) for taken in times]


def stored_bytes(tensor: Tensor | None) -> int:
    if tensor is None:
        return 0
    return tensor._indices().nbytes + tensor._values().nbytes if tensor.is_sparse else tensor.nbytes


def memory_ratio(task: Task, x: Tensor) -> float:
    """Inputs plus the peak of torch's allocations in the call, over inputs plus output."""
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        result = task.ours()
    events = sorted(profile.kineto_results.events(), key=lambda event: event.start_ns())
    peak = max(itertools.accumulate((event.nbytes() for event in events), initial=0))
    inputs = stored_bytes(x) + stored_bytes(task.operand)
    return (inputs + peak) / (inputs + stored_bytes(result))


def run(sizes: Sequence[int] = SIZES, clock: Callable[[], float] = time.perf_counter) -> str:
    """A Markdown table with a row for each operation and number of entries."""
    lines = [
        "| Operation | Entries | graphsparse (ms) | pydata/sparse (ms) | torch (ms) "
        "| Speed-up over the faster | Peak memory / (input + output) | Growth (n log n) |",
        "|---|--:|--:|--:|--:|--:|--:|--:|",
    ]
    earlier: dict[str, tuple[int, float]] = {}
    copies = []
    for size in sizes:
        x = random_matrix(size)
        for task in tasks(x):
            calls = [call for call in (task.ours, task.pydata, task.torch) if call]
            check_agreement(task.name, calls)
            ours, *peers = times = best_times(calls, clock)
            cells = [task.name, f"{size:,}", *(f"{seconds * 1e3:.2f}" for seconds in times)]
            cells += ["n/a"] * (3 - len(times))
            cells += [f"{min(peers) / ours:.2f}x", f"{memory_ratio(task, x):.2f}", ""]
            if task.name in earlier:
                smaller, before = earlier[task.name]
                allowed = size * math.log(size) / (smaller * math.log(smaller))
                cells[-1] = f"{ours / before:.1f}x ({allowed:.1f}x)"
            earlier[task.name] = size, ours
            lines.append(f"| {' | '.join(cells)} |")
        copies.append(f"{best_times([x.clone], clock)[0] * 1e3:.2f} ms at {size:,} entries")
    # Growth also reflects the machine: large blocks miss the cache and arrive as fresh pages.
    return "\n".join([*lines, "", f"For scale, a plain `x.clone()` takes {', '.join(copies)}."])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", metavar="ENTRIES", nargs="*", type=int, default=SIZES)
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, not wall time")
    options = parser.parse_args()
    print(run(options.sizes, time.process_time if options.cpu_time else time.perf_counter))
