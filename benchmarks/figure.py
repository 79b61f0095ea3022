"""Draws the README's plot from the tables of docs/performance.md, so that the two agree."""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
ROWS = {
    ("common_neighbors", "NCN"): "common neighbours\nagainst NCN's utils.py",
    ("sample_neighbors, 16, reweighted", "NCN"): "neighbour sampling\nagainst NCN's utils.py",
    ("top_k_links, 2,048 sources", "scipy"): "best links of a node\nagainst scipy",
    ("LinkLoader, an epoch", "PyG"): "an epoch of LinkLoader\nagainst PyG on pyg-lib",
    ("sample_subgraph", "pyg-lib"): "multi-hop sampling\nagainst pyg-lib",
}
#: By their column among the figures.
GRAPHS = {
    0: "collab-like (synthetic, 1.1M edges)",
    1: "ogbl-ddi (1.1M edges)",
    4: "Cora (5,278 edges)",
}


def main() -> None:
    lines = (DOCS / "performance.md").read_text("utf-8").splitlines()
    cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    table = {tuple(row[:2]): row[2:] for row in cells}
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    for place, (column, graph) in enumerate(GRAPHS.items()):
        texts = [re.match(r"[\d.]+", table[row][column])[0] for row in ROWS]
        ratios, rows = np.array(texts, float), np.arange(len(ROWS)) + 0.27 * (place - 1)
        axes.barh(rows, ratios - 1, 0.27, left=1, label=graph)
        for row, ratio, text in zip(rows, ratios, texts, strict=True):
            axes.text(max(ratio, 1) * 1.04, row, f"{text}x", va="center", fontsize=8)
    axes.set_yticks(range(len(ROWS)), list(ROWS.values()), fontsize=9)
    axes.set(xscale="log", xlabel="times as fast, on two cores", ylim=(len(ROWS) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False, fontsize=8)
    figure.savefig(DOCS / "images/speed.png", dpi=110)


if __name__ == "__main__":
    main()
