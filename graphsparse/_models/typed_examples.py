"""Questions to learn from: those whose answers were hidden, and a sample of all the others."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from .._features.pairs import ordered_keys
from .._features.scoring import as_table
from .._features.steps import relation_of
from .._features.typed_snapshot import TypedSnapshot, as_answers
from .._sampling.hashing import hash_uniform
from ..distributed._sharing import shared
from ..io._links import Array, Links, among, distinct
from .holdouts import cuts_in_time

FOLDS = 40
#: This many folds share their rules, which are found without the links of any of them.
_SHARING = 5
#: For each question with a hidden answer, about this many without one are drawn.
_OTHERS = 0.25
#: They are drawn among at most this many pairs of a node and a step.
_POOL = 1 << 21
#: Evidence is held for this many questions at a time.
BLOCK = 1024


class Fold(NamedTuple):
    """Which rows a model sees, and which are hidden from it, as masks."""

    seen: Array
    hidden: Array


class Batch(NamedTuple):
    """The first candidates of some questions."""

    features: Array  # float32 [F, B]
    names: list[str]
    is_answer: Array
    sizes: Array  # of each question
    step: Array
    rate: Array  # the chance that each question had of being drawn


def folds(triples: Links, valid: Links | None, seed: int) -> Iterator[Fold]:
    """Cuts in time, or else random parts that look like `valid`. None hides nothing or all."""
    rows, cuts = np.arange(len(triples)), list(cuts_in_time(triples))
    for cut in cuts:
        seen = rows < len(cut.seen)
        yield Fold(seen, ~seen & (rows < len(cut.seen) + len(cut.later or ())))
    if not cuts:
        luck = _luck(triples, valid, seed)
        for fold in range(FOLDS):
            if 0 < np.count_nonzero(hidden := (luck * FOLDS).astype(int) == fold) < len(rows):
                yield Fold(~hidden, hidden)


def _luck(triples: Links, valid: Links | None, seed: int) -> Array:
    """A number in [0, 1) that decides each link's fold, or 1 for a link that is never hidden.

    A relation that repeats or mirrors another in full, or itself, misses its links together with
    that one. The sum of its pairs' hashes is then the other's, and so is its luck.
    """
    relation, ways = np.asarray(triples.relation), [triples.pairs, triples.pairs[::-1]]
    marks = []
    for pairs in ways:
        sums = np.zeros(relation.max() + 1, np.int64)
        np.add.at(sums, relation, (hash_uniform(ordered_keys(pairs), 0) * 2**52).astype(np.int64))
        marks.append(hash_uniform(ordered_keys(pairs) ^ sums[relation], seed))
    single = (marks[0] + marks[1]) % 1
    if valid is None:
        return single
    pair = ordered_keys(np.sort(triples.pairs, axis=0))
    keys, which, counts = np.unique(pair, return_inverse=True, return_counts=True)
    is_alone = counts[which] == 1
    if among(ordered_keys(np.sort(valid.pairs, axis=0)), keys).mean() >= (~is_alone).mean() / 4:
        return single

    # The pairs of `valid` have no other link: either whole pairs went, or only lone links.
    def shares(of: Array) -> Array:
        return np.bincount(of, minlength=relation.max() + 1)[: relation.max() + 1] / max(len(of), 1)

    wanted = shares(np.asarray(valid.relation))
    alone, whole = (abs(shares(x) - wanted).sum() for x in (relation[is_alone], relation))
    return np.where(is_alone | (whole <= alone), hash_uniform(pair, seed), 1)


def batches(
    whole: TypedSnapshot,
    valid: Links | None,
    wanted: int,
    seed: int,
    advance: Callable[[float], None],
) -> Iterator[Batch]:
    """From as many folds as it takes to ask about `wanted` questions with a hidden answer."""
    triples, rng, asked = whole.triples, np.random.default_rng(seed), 0
    every, done = folds(triples, valid, seed), 0
    while asked < 0.8 * wanted and (sharing := list(islice(every, _SHARING))):
        rules = whole.of(triples[np.all([fold.seen for fold in sharing], axis=0)]).rules
        answers = [as_answers(triples[fold.hidden]) for fold in sharing]
        share = min(1, (wanted - asked) / sum(len(distinct(keys >> 32)) for keys in answers))
        for fold, hidden in zip(sharing, answers, strict=True):
            snapshot, done = whole.of(triples[fold.seen], rules), done + 1
            questions, rate = _questions(snapshot, distinct(hidden >> 32), share, rng)
            blocks = [slice(start, start + BLOCK) for start in range(0, len(questions), BLOCK)]
            work = partial(_batch, snapshot, questions, rate, hidden)
            for block, batch in zip(blocks, shared(work, blocks), strict=True):
                asked += int(among(questions[block], hidden >> 32).sum())
                yield batch
                advance(min(1, max(asked / wanted, (done - 1) / FOLDS)))


def _questions(
    snapshot: TypedSnapshot, answered: Array, share: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A share of the answered questions and some likely others, ascending, with their rates."""
    size, steps = snapshot.size, snapshot.links.shape[0] // snapshot.size
    nodes = rng.choice(size, min(size, max(_POOL // steps, 1)), replace=False)
    is_used = (snapshot.roles.counts > 0) & (relation_of(np.arange(steps)) >= 0)
    rate = (snapshot.roles.likelihood(nodes) + 0.003) * is_used
    rate = (rate * _OTHERS * share * len(answered) / rate.sum()).clip(max=1)
    node, step = np.nonzero(rng.random(rate.shape) < rate)
    others, rates = step * size + nodes[node], rate[node, step] * len(nodes) / size
    kept, is_other = answered[rng.random(len(answered)) < share], ~among(others, answered)
    order = np.argsort(questions := np.r_[kept, others[is_other]])
    return questions[order], np.r_[np.full(len(kept), share), rates[is_other]][order]


def _batch(
    snapshot: TypedSnapshot, questions: Array, rate: Array, hidden: Array, block: slice
) -> Batch:
    questions, rate = questions[block], rate[block]
    pairs, _, features = snapshot.evidence(questions)
    names, is_answer = sorted(features), among(ordered_keys(pairs), hidden)
    table = as_table(features, names)
    sizes = np.bincount(questions.searchsorted(pairs[0]))
    return Batch(table, names, is_answer, sizes, questions // snapshot.size, rate)
