"""The least that an operation could cost: reading its rows once and writing its result once.

It computes nothing, and it has what the kernels have: 32-bit columns, prefetching, their threads
and their allocator.
"""

import numpy as np

from graphsparse._graph.view import view
from graphsparse._kernels.cpu.primitives.rows import prefetch_rows, row_of, row_sets
from graphsparse._kernels.cpu.runtime.chunks import Chunks
from graphsparse._kernels.cpu.runtime.jit import kernel
from graphsparse._kernels.cpu.runtime.memory import allocate


def read_and_write(adj, rows: np.ndarray, sizes: list[int], most: int = 2**31) -> list[np.ndarray]:
    """Reads up to `most` entries of each of the rows, and fills fresh arrays of `sizes` bytes."""
    graph = view(adj).pattern.cached(row_sets)
    outs = [allocate(size // 4, np.int32) for size in sizes]
    chunks = Chunks(len(rows), 50 * len(rows) + sum(sizes) // 8)
    chunks.run(_touch, graph, rows, most, tuple(outs), chunks.scratch(1, np.int64))
    return outs


@kernel
def _touch(thread, start, stop, graph, rows, most, outs, sink):
    total = 0
    for i in range(start, stop):
        if most > 16:
            prefetch_rows(graph, rows, i)
        row = row_of(graph, rows[i])[0][:most]
        for j in range(0, len(row), 16):  # one entry of each cache line
            total += row[j]
    sink[thread, 0] = total
    for out in outs:
        share = out[len(out) * start // len(rows) : len(out) * stop // len(rows)]
        for j in range(len(share)):
            share[j] = j
