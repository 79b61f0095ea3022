"""The peak memory of each command on a generated edge file, and on one a tenth of its size."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import graphsparse as gs

from .measure import table
from .workloads import community_graph

COMMANDS = {
    "predict": "predict edges.csv --output links.csv",
    "evaluate": "evaluate edges.csv",
    "train, one epoch": "train --edges edges.csv --epochs 1 --output run --overwrite",
}
#: The command reports its own peak, because the one that a parent is told includes the parent's.
_CAPPED = """
import resource, sys
from pathlib import Path
from graphsparse.cli import main

cap = int(sys.argv.pop(1))
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    main()
finally:
    Path("status").write_text(Path("/proc/self/status").read_text())
"""


def run(num_edges: int = 1_000_000, cap_gb: float = 6) -> str:
    """A Markdown table of resident megabytes, each from a new process on the CPU. Linux only."""
    rows, cap = [], int(cap_gb * 1e9)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size in (2000, num_edges // 10, num_edges):
            counts = _write_edges(folder / "edges.csv", size)
            peaks = [_peak(command, folder, cap) for command in COMMANDS.values()]
            rows.append([*(f"{count:,}" for count in counts), *peaks])
    header = "Nodes (synthetic)", "Edges", *(f"{name}, MB" for name in COMMANDS)
    # The first file is there to compile the kernels, which takes memory once.
    return f"Peak memory, with the address space capped at {cap_gb:g} GB:\n\n" + table(
        header, rows[1:]
    )


def _write_edges(path: Path, num_edges: int) -> tuple[int, int]:
    """Writes a graph like "collab-like", and counts its nodes and edges."""
    edges = gs.to_edge_index(community_graph(num_edges // 5, int(1.4 * num_edges), 40))[0]
    edges = edges[:, edges[0] < edges[1]].numpy().T
    frame = pd.DataFrame(edges, columns=["source", "target"])
    frame = frame.sample(min(num_edges, len(frame)), random_state=0)
    frame.to_csv(path, index=False)
    return frame.stack().nunique(), len(frame)


def _peak(command: str, folder: Path, cap: int) -> str:
    words = [sys.executable, "-c", _CAPPED, str(cap), *command.split(), "--device", "cpu"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        print(done.stderr, file=sys.stderr)
        return f"failed with status {done.returncode}"
    kibibytes = int((folder / "status").read_text().split("VmHWM:")[1].split()[0])
    return f"{kibibytes * 1024 / 1e6:,.0f}"
