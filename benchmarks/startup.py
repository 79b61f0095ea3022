"""How long a new process waits for its first common neighbours."""

import os
import subprocess
import sys
import tempfile

PROGRAM = """
import time, torch, torch_sparse, graphsparse as gs
pairs = torch.randint(1000, (2, 5000))
adj = torch_sparse.SparseTensor.from_edge_index(pairs, sparse_sizes=(1000, 1000)).coalesce()
start = time.perf_counter()
gs.common_neighbors(adj, pairs)
print(time.perf_counter() - start)
"""


def run() -> str:
    with tempfile.TemporaryDirectory() as cache:
        command, env = [sys.executable, "-c", PROGRAM], os.environ | {"NUMBA_CACHE_DIR": cache}
        cold, warm = (float(subprocess.check_output(command, env=env)) for _ in range(2))
    return (
        f"The first `common_neighbors` call of a process takes {cold:.1f} s with a cold compile "
        f"cache and {warm:.2f} s with a warm one, importing Numba included."
    )
