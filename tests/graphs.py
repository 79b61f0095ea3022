"""Seeded random graphs with awkward rows, as Python sets and as adjacencies."""

import random

import torch

from tests.containers import build

# (rows, columns, row lengths): between them they reach every method of intersecting two rows.
SHAPES = {
    "tiny": (7, 7, [0, 1, 2, 7]),
    "dense": (40, 200, [0, 3, 15, 16, 17, 33, 120, 200]),
    "blocks": (30, 4000, [0, 1, 15, 16, 17, 31, 32, 33, 48, 100]),
    "hubs": (20, 30_000, [0, 1, 2, 5, 300, 900, 1500]),
}


def random_rows(seed, num_rows, num_columns, lengths):
    rng = random.Random(seed)
    # Most ids come from a small pool, so that rows overlap however wide the matrix is.
    pool = rng.sample(range(num_columns), min(num_columns, 2 * max(lengths)))
    pool[:2] = 0, num_columns - 1
    return [set(rng.sample(pool, rng.choice(lengths))) for _ in range(num_rows)]


def adjacency(layout, rows, num_columns=None, messy=False):
    """`messy` shuffles each row, repeats some entries, and stores values that include zeros."""
    pairs = [(u, v) for u, row in enumerate(rows) for v in sorted(row)]
    values = None
    if messy:
        pairs += pairs[::3]
        random.Random(0).shuffle(pairs)
        values = torch.arange(len(pairs)).float() % 3
    row, col = zip(*pairs, strict=True) if pairs else ((), ())
    shape = len(rows), len(rows) if num_columns is None else num_columns
    return build(layout, row, col, shape, values)


def random_pairs(count, num_rows, num_columns=None):
    bounds = num_rows, num_columns or num_rows
    return torch.stack([torch.randint(bound, (count,)) for bound in bounds])


def pair_set(pairs, undirected=False):
    return {tuple(sorted(pair)) if undirected else tuple(pair) for pair in pairs.t().tolist()}


def without(rows, pairs, undirected=True):
    gone = pair_set(pairs) | (pair_set(pairs.flip(0)) if undirected else set())
    return [{v for v in row if (u, v) not in gone} for u, row in enumerate(rows)]


def sorted_rows(rows):
    return [sorted(row) for row in rows]
