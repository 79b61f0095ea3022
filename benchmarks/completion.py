"""Knowledge graphs: `LinkPredictor`'s filtered MRR and its cost, beside PyKEEN's in the same time.

The folder holds `typed/NAME/{train,valid,test}.tsv.gz`, with a head, a relation and a tail in each
row. Every graph is fitted with the default settings, in a process of its own.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import graphsparse as gs

from .measure import resident

TRIPLE = ["source", "relation", "target"]
FIXED = "WN18RR", "FB15k-237", "CoDEx-S", "UMLS", "Family"
INDUCTIVE = "fb237_v1", "WN18RR_v1", "nell_v1"
#: The length of the lists in which an event is sought.
DEPTH = 50


def parts(folder: Path) -> list[pd.DataFrame]:
    options = {"sep": "\t", "header": None, "dtype": dict.fromkeys(range(3), str)}
    tables = (
        pd.read_csv(folder / f"{part}.tsv.gz", na_filter=False, **options)
        for part in ("train", "valid", "test")
    )
    return [table.set_axis([*TRIPLE, "time"][: table.shape[1]], axis=1) for table in tables]


def on_known_nodes(folder: Path) -> dict[str, float]:
    train, valid, test = parts(folder)
    predictor = gs.LinkPredictor().fit(train, relation="relation", valid=valid)
    return {"mrr": predictor.evaluate(test, known=valid, methods=[]).mrr.iloc[0]}


def on_new_nodes(folder: Path) -> dict[str, float]:
    train, valid, _ = parts(folder)
    graph, *held_out = parts(folder.with_name(f"{folder.name}_ind"))
    predictor = gs.LinkPredictor().fit(train, relation="relation", valid=valid).with_graph(graph)
    return {"mrr": predictor.evaluate(pd.concat(held_out), methods=[]).mrr.iloc[0]}


def of_artists(folder: Path) -> dict[str, float]:
    train, valid, test = parts(folder)
    predictor = gs.LinkPredictor().fit(train, relation="relation", valid=valid)
    table = predictor.evaluate(test, 20, known=valid, methods=[])
    return {"recall@20": table["recall@20"].iloc[0]}


def of_events(folder: Path) -> dict[str, float]:
    """Each day's events, from both ends, given all earlier days. Only that day's are filtered."""
    train, valid, test = parts(folder)
    past = pd.concat([train, valid])
    predictor = gs.LinkPredictor().fit(past, relation="relation", time="time")
    sums = {"mrr": 0.0, "by recency and frequency": 0.0}
    for _, day in test.groupby("time"):
        nodes = pd.concat([past.source, past.target]).unique()
        for asked, answer in ("source", "target"), ("target", "source"):
            known = day[day[asked].isin(nodes) & day.relation.isin(past.relation.unique())]
            lists = [
                predictor.predict(
                    DEPTH,
                    rows[asked],
                    True,
                    relation=relation,
                    reverse=asked == "target",
                    evidence=None,
                )
                for relation, rows in known.groupby("relation")
            ]
            sums["mrr"] += reciprocal_ranks(pd.concat(lists), day, asked)
            sums["by recency and frequency"] += reciprocal_ranks(
                by_recency(past, day, asked, answer), day, asked
            )
        predictor.update(day)
        past = pd.concat([past, day])
    return {name: total / (2 * len(test)) for name, total in sums.items()}


def by_recency(past: pd.DataFrame, day: pd.DataFrame, asked: str, answer: str) -> pd.DataFrame:
    """A question's earlier answers by their fading count, and then its relation's commonest."""
    past = past.assign(score=np.exp(10 * (past.time - past.time.max()) / np.ptp(past.time)))
    questions = day[[asked, "relation"]].drop_duplicates()
    common = past.groupby(["relation", answer], as_index=False).score.sum()
    common = common.sort_values("score").groupby("relation").tail(DEPTH)
    rows = questions.merge(past), questions.merge(common.assign(score=common.score / 1e9))
    return pd.concat(rows).groupby(TRIPLE, as_index=False).score.sum()


def reciprocal_ranks(lists: pd.DataFrame, truth: pd.DataFrame, asked: str) -> float:
    """Their sum. Ties get their mean rank, and a link that is not listed counts as 0."""
    lists = lists.merge(truth[TRIPLE].drop_duplicates(), how="left", indicator=True)
    hits, wrong = (lists[lists["_merge"] == side] for side in ("both", "left_only"))
    hits = truth[TRIPLE].merge(hits).reset_index()
    rivals = hits.merge(wrong, on=[asked, "relation"])
    ahead = (np.sign(rivals.score_y - rivals.score_x) + 1) / 2
    return float((1 / (1 + np.bincount(rivals["index"], ahead, len(hits)))).sum())


def by_pykeen(folder: Path, seconds: float) -> dict[str, float]:
    """ComplEx, trained for so long. Its ranking of the test links is not charged to it."""
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models import ComplEx
    from pykeen.training import LCWATrainingLoop
    from pykeen.training.callbacks import TrainingCallback
    from pykeen.triples import TriplesFactory

    class OutOfTimeError(Exception):
        pass

    class Clock(TrainingCallback):
        def post_batch(self, *_: object, **__: object) -> None:
            if time.perf_counter() > deadline:
                raise OutOfTimeError

    train, valid, test = (table.to_numpy() for table in parts(folder))
    facts = TriplesFactory.from_labeled_triples(train, create_inverse_triples=True)
    known, held_out = (facts.map_triples(triples) for triples in (valid, test))
    # PyKEEN's default start is so wide that a short run learns nothing from it.
    start = dict.fromkeys(("entity_initializer", "relation_initializer"), "xavier_normal")
    own = {"embedding_dim": 100, "loss": "crossentropy", "regularizer": None, "random_seed": 0}
    model = ComplEx(triples_factory=facts, **own, **start)
    loop = LCWATrainingLoop(model=model, triples_factory=facts, optimizer_kwargs={"lr": 0.01})
    deadline = time.perf_counter() + seconds
    with suppress(OutOfTimeError):
        loop.train(facts, 10**6, 256, callbacks=Clock(), use_tqdm=False)
    ranks = RankBasedEvaluator().evaluate(
        model, held_out, 64, use_tqdm=False, additional_filter_triples=[facts.mapped_triples, known]
    )
    return {"mrr": ranks.get_metric("mrr") * len(held_out) / len(test)}


def measure(folder: Path) -> dict[str, float]:
    ways = {"ICEWS14": of_events, "LastFM": of_artists} | dict.fromkeys(INDUCTIVE, on_new_nodes)
    gs.LinkPredictor().fit([(1, "a", 2), (2, "a", 3)], relation=2).predict()  # compiles
    start = time.perf_counter()
    found = ways.get(folder.name, on_known_nodes)(folder)
    return found | {"seconds": time.perf_counter() - start, "GB": resident("VmHWM") / 2**30}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--graphs", nargs="+", default=[*FIXED, *INDUCTIVE, "ICEWS14", "LastFM"])
    parser.add_argument("--pykeen", action="store_true", help="needs pip install pykeen")
    arguments = parser.parse_args()
    for name in arguments.graphs:
        folder = arguments.data / "typed" / name
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            found = pool.submit(measure, folder).result()
        if arguments.pykeen and name in FIXED:
            found["PyKEEN's ComplEx"] = by_pykeen(folder, found["seconds"])["mrr"]
        print(name, *(f"{key} {value:.4g}" for key, value in found.items()), sep="; ", flush=True)


if __name__ == "__main__":
    main()
