"""The ways to choose among the entries of one row."""

import math

from ..primitives.arrays import lower_bound
from ..primitives.draws import Picks, put_in_order, random_fraction, random_word
from ..primitives.heap import offer
from ..runtime.jit import ZERO, Array, primitive
from ..vector.words import high_product


@primitive
def step_over(gaps: Array, positions: Array) -> None:
    """Shifts ascending positions that count visible entries only to where those are stored."""
    if len(gaps):
        passed = 0
        for j in range(len(positions)):
            while passed < len(gaps) and gaps[passed] <= positions[j] + passed:
                passed += 1
            positions[j] += passed


@primitive
def keep_whole(begin: int, positions: Array, factors: Array) -> None:
    for j in range(len(positions)):
        positions[j] = begin + j
    for j in range(len(factors)):
        factors[j] = 1


@primitive
def draw_weighted(
    stream: int, weights: Array, k: int, picks: Picks, thread: int, scores: Array
) -> float:
    """Puts the k < len(weights) smallest keys Exp(1) / weight in `picks.ordered`.

    A score is -log(key), which cannot overflow. Returns the best score that was not kept.
    """
    taken, drawn = picks.taken[thread], picks.drawn[thread]
    size, threshold = 0, math.inf
    for j in range(len(weights)):
        fraction = random_fraction(stream, j)
        # -log(1 - x) >= x, so most entries lose before any logarithm is taken.
        if fraction <= threshold * weights[j]:
            score = math.log(weights[j]) - math.log(-math.log1p(-fraction))
            size = offer(scores, drawn, size, k + 1, score, j)
            threshold = math.exp(-scores[0]) if size > k else math.inf
    cutoff, drawn[0] = scores[0], drawn[k]  # the heap's root is the first key not kept
    for pick in drawn[:k]:
        taken[pick >> 6] |= 1 << (pick & 63)
    put_in_order(len(weights), k, picks, thread)
    return cutoff


@primitive
def add_up(weights: Array, sums: Array) -> tuple[float, float]:
    """Running sums, in units of the largest weight lest they overflow; that unit; their total."""
    largest = total = 0.0
    for weight in weights:
        largest = max(largest, weight)
    for j, weight in enumerate(weights):
        total += weight / largest if weight else 0.0
        sums[j] = total
    return largest, total


@primitive
def draw_one(stream: int, index: int, n: int, sums: Array) -> int:
    """One of [0, n): by the weights whose running sums are given, or uniformly if none are."""
    if len(sums):
        return lower_bound(sums, ZERO, n - 1, random_fraction(stream, index) * sums[n - 1])
    return high_product(random_word(stream, index), n)


@primitive
def draw_repeated(
    stream: int, n: int, k: int, sums: Array, picks: Picks, thread: int, tally: Array
) -> int:
    """Tallies k draws, puts the distinct ones in `picks.ordered`, and returns their number."""
    taken, drawn, size = picks.taken[thread], picks.drawn[thread], 0
    for j in range(k):
        pick = draw_one(stream, j, n, sums)
        drawn[size] = pick
        size += tally[pick] == 0
        tally[pick] += 1
        taken[pick >> 6] |= 1 << (pick & 63)
    put_in_order(n, size, picks, thread)
    return size


@primitive
def chance_per_weight(weights: Array, k: int, largest: float) -> float:
    """The c for which min(1, c * weight / largest) adds up to k < len(weights)."""
    scale, certain = 0.0, -1
    while True:
        count, rest = 0, 0.0
        for weight in weights:
            if scale * (weight / largest) >= 1:
                count += 1
            else:
                rest += weight / largest
        if count <= certain or count >= k or rest == 0:
            return scale
        scale, certain = (k - count) / rest, count
