"""Judges the answers to questions with a relation: in all, and for each relation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._evaluation.order import Array
from .._features.steps import relation_of
from .._sampling.hashing import hash_uniform
from ..io._links import distinct
from .list_evaluation import ListResult, judge_lists
from .lister import Lister


def typed_columns(k: int) -> list[str]:
    return [f"recall@{k}", f"ndcg@{k}", "mrr", "in_candidates", "unseen_end"]


def judge_answers(
    listers: Mapping[str, Lister],
    held_out: Array,
    relations: Sequence[str],
    k: int,
    most: int | None,
    seed: int,
) -> dict[str, list[float]]:
    """A row for each lister, and then one for each relation by the first of them.

    Recall and NDCG are those of the sources' lists. The other columns count each link from both of
    its ends, as the field's filtered MRR does.

    Args:
        held_out: each link as an answer to the questions at both of its ends.
        most: a uniform sample of this many questions is asked.
    """
    questions = distinct(held_out[0])
    questions = np.sort(questions[np.argsort(hash_uniform(questions, seed))[:most]])
    results = {name: judge_lists(x, held_out, questions, k, 0) for name, x in listers.items()}
    (count, size), first = next(iter(listers.values())).snapshot.links.shape, next(iter(results))
    asked = results[first].held_out[0]
    # A question about an unknown node has lost its step. It counts once, in the rows for all.
    step = np.where(asked < count, asked // size, 0)
    rows = {name: _row(result, np.True_, step % 2 == 0) for name, result in results.items()}
    for relation, name in enumerate(relations):
        while name in rows:
            name += "'"
        rows[name] = _row(results[first], relation_of(step) == relation, step % 2 == 0)
    return rows


def _row(result: ListResult, is_own: Any, is_forward: Array) -> list[float]:
    """Of the held-out links that the mask chooses."""
    is_own, hits = np.broadcast_to(is_own, is_forward.shape), result.hits
    lists = (is_own & is_forward)[hits.wanted.cumsum() - 1]
    columns = [x[lists] for x in (hits.recalls(result.k), hits.ndcgs(result.k))]
    columns += [x[is_own] for x in (result.reciprocals, result.reciprocals > 0, result.is_unseen)]
    return [float(x.mean()) if len(x) else np.nan for x in columns]
