"""The results as a table and as a chart, with the machine that produced them."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import torch
from matplotlib.figure import Figure

from .measure import Result, ms, table

PACKAGES = ("torch", "torch_sparse", "torch_geometric", "pyg_lib", "numba", "numpy", "scipy")


def machine() -> str:
    info = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    model = models[0] if models else platform.machine()
    return (
        f"{model} ({torch.backends.cpu.get_cpu_capability()}), "
        f"{os.cpu_count()} cores, {torch.get_num_threads()} threads; Python "
        f"{platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in PACKAGES)}."
    )


def ratio(value: float) -> str:
    return f"{value:,.0f}x" if value >= 20 else f"{value:.1f}x"


def _groups(results: list[Result]) -> dict[tuple[str, str], list[Result]]:
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        groups.setdefault((result.operation, result.peer), []).append(result)
    return groups


def results_table(results: list[Result]) -> str:
    header = ["Operation", "Graph", "graphsparse (ms)", "Peer", "Peer (ms)", "Speed-up", "Target"]
    rows = []
    for group in _groups(results).values():
        for r in group:
            target = f"{r.target:g}x{' **missed**' * (r.speedup < r.target)}" if r.target else ""
            floor = (
                f"{ms(r.floor.median)} ({r.ours.median / r.floor.median:.1f}x)" if r.floor else ""
            )
            rows.append(
                [r.operation, r.workload, r.ours, r.peer, r.theirs, ratio(r.speedup), target, floor]
            )
    return table([*header, "Floor (ms), and ours over it"], rows)


def save_chart(results: list[Result], path: Path) -> None:
    groups, graphs = _groups(results), list(dict.fromkeys(r.workload for r in results))
    figure = Figure(
        figsize=(9, 1.2 + 0.135 * len(groups) * (len(graphs) + 1)), layout="constrained"
    )
    axes, height = figure.subplots(), 1 / (len(graphs) + 1)
    for g, graph in enumerate(graphs):
        own = [
            (i, r) for i, group in enumerate(groups.values()) for r in group if r.workload == graph
        ]
        places = [i + (g - (len(graphs) - 1) / 2) * height for i, _ in own]
        speedups = [r.speedup for _, r in own]
        axes.barh(places, [s - 1 for s in speedups], height, left=1, label=graph)
        for place, speedup in zip(places, speedups, strict=True):
            axes.text(max(speedup, 1) * 1.05, place, ratio(speedup), va="center", fontsize=7)
    axes.set_yticks(
        range(len(groups)), [f"{name}\nagainst {peer}" for name, peer in groups], fontsize=9
    )
    axes.set(xscale="log", xlabel="speed-up (median times)", ylim=(len(groups) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(graphs), frameon=False, fontsize=8)
    figure.savefig(path, dpi=110)
