"""The accuracy of `graphsparse train`, as parts of `benchmarks.accuracy`."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

CONFIGS = Path(__file__).parent.parent / "configs"
PLANETOID = [f"{g}_{model}" for g in ("cora", "citeseer") for model in ("two_hop", "ncn", "ncnc")]


def train(folder: Path, *words) -> dict:
    """The job's results.json, and how long it took."""
    start = time.perf_counter()
    command = "-m", "graphsparse", "train", *map(str, words), "--output", folder / "run"
    subprocess.run([sys.executable, *command, "--overwrite"], stdout=sys.stderr, check=True)
    results = json.loads((folder / "run/results.json").read_text())
    return results | {"minutes": (time.perf_counter() - start) / 60}


def configs(args) -> Iterator[list]:
    """The shipped configs, but for those on Pubmed."""
    part = "valid" if args.validation else "test"
    yield ["Config", "Metric", "Runs", "Mean", "Standard deviation", "Minutes"]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for source in "planetoid", "ogb":
            shutil.copytree(args.data / source, root, dirs_exist_ok=True, copy_function=shutil.copy)
        for folder in root, *root.rglob("*/"):
            folder.chmod(0o700)  # the data may be read-only, and the loaders write beside it
        for config in args.graphs or (
            *PLANETOID,
            "citeseer_heart_two_hop",
            "ddi_two_hop",
            "ddi_ncn",
        ):
            words = [CONFIGS / f"{config}.yaml"]
            if config == "citeseer_heart_two_hop":
                words += "--split", args.data / "benchmarks/heart_citeseer.npz"
            runs = args.splits or {"ddi_two_hop": 1, "ddi_ncn": 1, "citeseer_heart_two_hop": 3}.get(
                config, 5
            )
            found = train(root, *words, "--root", root, "--runs", runs)
            figures = (f"{100 * found[f'{part}_{x}']:.2f}" for x in ("mean", "std"))
            yield [config, found["metric"], runs, *figures, f"{found['minutes']:.1f}"]


def default_model(edges, kind: str, runs: int) -> Iterator[list[float]]:
    """For each seed, the test recall@10 of `train --edges`, of resource allocation (of L3 on a
    bipartite graph), of the best scorer, and of `auto` on the same split."""
    with tempfile.TemporaryDirectory() as name:
        file, flags = Path(name, "edges.csv"), [f"--{kind}"] * (kind != "undirected")
        edges.to_csv(file, index=False)
        for run in train(Path(name), "--edges", file, "--runs", runs, *flags)["runs"]:
            scorers = {name: own["recall@10"] for name, own in run["baselines"].items()}
            words = "evaluate", file, "--seed", run["seed"], "--hard", 1, *flags
            methods = "--method", "auto", "--method", "l3"
            command = [sys.executable, "-m", "graphsparse", *map(str, words), *methods]
            shown = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
            usual = scorers.get("resource_allocation", scorers["l3"])
            auto = float(shown.split(" auto ")[1].split()[0]) / 100
            yield [run["test_metrics"]["recall@10"], usual, max(scorers.values()), auto]
