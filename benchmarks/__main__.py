"""Runs the CPU benchmarks and writes results.md and speedups.png. Leave the machine idle.

It needs the conda environment of `make setup`, for torch_sparse and pyg-lib.
"""

import argparse
import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from . import (
    commands,
    coo,
    link_data,
    loaders,
    mini_batches,
    multi_hop,
    operators,
    relations,
    report,
    sampling,
    scaling,
    specialists,
    startup,
    training,
    workloads,
)
from .measure import table

GRAPHS = *workloads.NAMES, "Cora", "Gowalla"
BY_GRAPH = "operators", "link-data", "specialists", "multi-hop", "resources"
PARTS = (
    *BY_GRAPH,
    "relations",
    *("sampling", "training", "mini-batches", "growth", "footprint", "commands", "startup", "coo"),
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--reference", type=Path, help="NCN's utils.py, to compare with")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("GRAPHSPARSE_DATA"),
        help="the folder of real graphs (GRAPHSPARSE_DATA); without it, only synthetic ones run",
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS)
    parser.add_argument("--output", type=Path, default=Path("runs/benchmarks"))
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    reference = args.reference and SimpleNamespace(**runpy.run_path(args.reference))
    names = args.graphs or (GRAPHS if args.data else workloads.SYNTHETIC)
    args.output.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    np.random.seed(0)

    results, resources = [], []
    for name in names if set(BY_GRAPH) & set(args.parts) else ():
        print(f"measuring {name}", file=sys.stderr)
        workload = workloads.load(name, args.data)
        if "multi-hop" in args.parts and name != "Cora":
            results += multi_hop.compare(workload)
        if workload.bipartite:
            continue
        if "operators" in args.parts:
            results += operators.compare(workload, reference)
        if "link-data" in args.parts:
            results += link_data.compare(workload)
        if "specialists" in args.parts:
            results += specialists.compare(workload)
        if "resources" in args.parts and name != "Cora":
            resources += scaling.resources(workload)
        del workload

    with (args.output / "results.md").open("w", buffering=1) as file:

        def write(heading: str, text: str) -> None:
            for stream in (file, sys.stdout):
                print(f"{heading}\n\n{text}\n", file=stream, flush=True)

        write("# Benchmark results", f"Written by `make bench`. {report.machine()}")
        if results:
            write("## Against the peers", report.results_table(results))
            report.save_chart(results, args.output / "speedups.png")
        if resources:
            write("## Threads and memory", table(scaling.RESOURCES, resources))
        if "relations" in args.parts:
            typed = list(relations.compare(args.data))
            typed += loaders.compare_times_and_types(args.data) if args.data else ()
            write("## Relations and times", report.results_table(typed))
        if "sampling" in args.parts:
            write("## Sampling", sampling.run([n for n in names if n != "Gowalla"], args.data))
        if "training" in args.parts and reference and args.data:
            write("## A whole NCN training step", training.run(reference, args.data))
        if "mini-batches" in args.parts:
            write("## A mini-batch step (synthetic)", mini_batches.run())
        if "growth" in args.parts:
            write("## Larger graphs (synthetic)", f"{scaling.growth()}\n\n{scaling.endurance()}")
        if "footprint" in args.parts:
            write("## Memory for each edge (synthetic)", scaling.footprint())
        if "commands" in args.parts:
            write("## Memory of the commands (synthetic)", commands.run())
        if "startup" in args.parts:
            write("## The first call", startup.run())
        if "coo" in args.parts:
            write("## COO operations (synthetic)", coo.run())


if __name__ == "__main__":
    main()
