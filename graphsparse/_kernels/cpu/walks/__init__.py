"""The operations that follow several edges.

Each thread works in a few arrays with an entry for each node, which it leaves as it found them.
"""

from ...interface.walks import Walks
from . import counts, lists, middles, pairs, paths, restarts, tops


class NumbaWalks(Walks):
    best_of = staticmethod(lists.best_of)
    distance_counts = staticmethod(counts.distance_counts)
    distance_ranks = staticmethod(paths.distance_ranks)
    distances = staticmethod(paths.distances)
    pagerank = staticmethod(restarts.pagerank)
    pagerank_ranks = staticmethod(restarts.pagerank_ranks)
    walk_overlap = staticmethod(middles.walk_overlap)
    walk_ranks = staticmethod(tops.walk_ranks)
    walk_sums = staticmethod(pairs.walk_sums)
