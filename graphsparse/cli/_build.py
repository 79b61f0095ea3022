"""The build command: from tables of any size to a saved Graph."""

from pathlib import Path
from typing import Any

from ..io import build_graph
from ._data import relaying
from ._output import check_outputs
from ._terminal import Terminal


def run_build(edges: list[Path], output: Path, memory: str, reading: dict[str, Any]) -> None:
    check_outputs({"--output": output}, *edges)
    with relaying(terminal := Terminal()), terminal.bar("building") as progress:
        source = edges[0] if len(edges) == 1 else edges
        graph = build_graph(source, output, memory=memory, progress=progress, **reading)
    terminal.say(f"Wrote {output}: {graph}")
