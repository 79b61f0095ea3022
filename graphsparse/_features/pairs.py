"""Arrays `[2, B]` of pairs, in which a pair differs from its reverse."""

import numpy as np

from ..io._links import Array, Links, among, distinct

NO_PAIRS = np.zeros((2, 0), np.int64)


def ordered_keys(pairs: Array) -> Array:
    """One number for each pair. Sorted pairs give sorted keys."""
    return pairs[0] << 32 | pairs[1]


def distinct_pairs(pairs: Array) -> Array:
    """Sorted by source, and then by target."""
    return Links.pair(distinct(ordered_keys(pairs)))


def is_among(pairs: Array, others: Array) -> Array:
    """Whether each pair is one of the sorted `others`."""
    return among(ordered_keys(pairs), ordered_keys(others))


def places_in(pairs: Array, others: Array) -> Array:
    """Where each pair stands among `others`, which hold them all, in any order."""
    order = np.argsort(keys := ordered_keys(others))
    return order[keys[order].searchsorted(ordered_keys(pairs))]


def counts_from(pairs: Array, sources: Array) -> Array:
    """How many of the sorted pairs start at each source."""
    return pairs[0].searchsorted(sources, "right") - pairs[0].searchsorted(sources)


def spanned_by(pairs: Array, sources: Array) -> Array:
    """The sorted pairs from the first of the ascending sources to the last."""
    start, stop = pairs[0].searchsorted([sources[0], sources[-1] + 1])
    return pairs[:, start:stop]
