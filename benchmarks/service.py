"""LinkPredictor behind a service: live updates, and new nodes from text. It prints its tables."""

import argparse
import copy
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import graphsparse as gs

from . import report
from .accuracy import frame, less_a_tenth
from .measure import ms, table

EVENTS = 400


def tenfold(edges: pd.DataFrame) -> pd.DataFrame:
    """Ten copies among nodes of their own. With times, their events interleave."""
    size = edges[["source", "target"]].to_numpy().max() + 1
    copies = [
        edges.assign(source=edges.source + i * size, target=edges.target + i * size)
        for i in range(10)
    ]
    return pd.concat(copies).sort_index(kind="stable").reset_index(drop=True)


def latency(args) -> Iterator[list]:
    """Medians. The mean includes the merges that fall among these events."""
    wiki = np.load(args.data / "benchmarks/wiki.npz")
    graphs = {
        "Gowalla": frame(np.load(args.data / "benchmarks/gowalla.npz")["train"]).sample(
            frac=1, random_state=0, ignore_index=True
        ),
        "Wikipedia edits": frame(wiki["edges"], time=wiki["time"]),
    }
    for name in "FB15k-237", "ICEWS14":
        rows = pd.read_csv(args.data / f"typed/{name}/train.tsv.gz", sep="\t", header=None)
        rows.columns = ["source", "relation", "target", "time"][: rows.shape[1]]
        graphs[name] = rows
    yield ["Graph", "question (ms)", "event and question (ms)", "ratio", "mean (ms)", "merge (s)"]
    for name in args.graphs or graphs:
        own = graphs[name]
        is_typed = "relation" in own
        larger = {} if is_typed else {f"{name}, ten copies": tenfold(own)}
        for label, edges in ({name: own} | larger).items():
            predictor = gs.LinkPredictor(kind=None if is_typed else "bipartite")
            predictor.fit(edges[:-EVENTS], relation="relation" if is_typed else None)
            still, options = copy.copy(predictor), {"repeats": "time" in edges}
            known, times = edges.source[:-EVENTS].unique(), []
            still.predict(10, known[:1], **options)
            for at in range(len(edges) - EVENTS, len(edges)):
                event, user = edges[at : at + 1], edges.source[at]
                options |= {"relation": edges.relation[at]} if is_typed else {}
                other = user if user in known else known[0]
                start = time.perf_counter()
                still.predict(10, [other], **options)
                middle = time.perf_counter()
                predictor.update(event).predict(10, [user], **options)
                times.append([middle - start, time.perf_counter() - middle])
            start = time.perf_counter()
            predictor.update(edges[-len(edges) // 50 :]).predict(10, known[:1], **options)
            merge, (alone, both) = time.perf_counter() - start, np.median(times, axis=0)
            mean = np.mean(times, axis=0)[1]
            yield [label, ms(alone), ms(both), f"{both / alone:.1f}x", ms(mean), f"{merge:.1f}"]


def one_at_a_time(args) -> Iterator[list]:
    """A tenth of Gowalla's training links come after the fit. The last row has the longest lag."""
    arrays = np.load(args.data / "benchmarks/gowalla.npz")
    edges, held = frame(arrays["train"]), frame(arrays["test"])
    edges, held = less_a_tenth(edges, 1) if args.validation else (edges, held)
    first, later = less_a_tenth(edges, 0)
    fitted = gs.LinkPredictor(kind="bipartite").fit(first)

    def recall(predictor) -> str:
        return f"{gs.metrics.recall_at_k(predictor.predict(10, evidence=None), held, 10):.4f}"

    yield ["The later links came", "recall@10"]
    yield ["not at all", recall(fitted)]
    yield ["in one update", recall(copy.copy(fitted).update(later))]
    single = copy.copy(fitted)
    for at in range(len(later)):
        single.update(later[at : at + 1])
    yield ["one update at a time", recall(single)]
    yield [
        "the last 6,000 still unmerged",
        recall(fitted.update(later[:-6000]).update(later[-6000:])),
    ]


def new_papers(args) -> Iterator[list]:
    """A tenth of Cora's papers come after the fit, each with nothing but its abstract."""
    folder = args.data / "cora-text"
    parts = [
        pd.read_csv(folder / f"{x}.tsv.gz", sep="\t", header=None)
        for x in ("train", "valid", "test")
    ]
    edges = frame(pd.concat(parts)[[0, 2]].to_numpy().T)
    texts = pd.read_csv(
        folder / "abstracts.tsv.gz", sep="\t", names=["paper", "abstract"], index_col=0, quoting=3
    )
    found = []
    for seed in range(3):
        new = texts.sample(frac=0.1, random_state=seed + 100 * args.validation).index
        is_later = edges.source.isin(new) | edges.target.isin(new)
        predictor = gs.LinkPredictor().fit(edges[~is_later], features=texts.drop(new))
        lists = predictor.update(features=texts.loc[new]).predict(10, new)
        held = pd.concat([edges[is_later], frame(edges[is_later].to_numpy().T[::-1])])
        held = held[held.source.isin(new)].drop_duplicates()
        found.append(
            [gs.metrics.recall_at_k(lists, held, 10), lists.score.sum() / len(lists.merge(held))]
        )
    yield ["recall@10", "scores over hits"]
    yield [f"{x:.3f}" for x in np.mean(found, axis=0)]


PARTS = {part.__name__: part for part in (latency, one_at_a_time, new_papers)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.service", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real graphs")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--graphs", nargs="+", help="of the part latency, by default all")
    parser.add_argument(
        "--validation", action="store_true", help="other links and papers, to tune on"
    )
    args = parser.parse_args()
    print(report.machine())
    for name in args.parts:
        header, *rows = PARTS[name](args)
        print(f"\n## {name}\n\n{table(header, rows)}", flush=True)


if __name__ == "__main__":
    main()
