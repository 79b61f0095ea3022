"""The operations that follow several edges.

Each thread works in a few arrays with an entry for each node, which it leaves as it found them.
"""

from ...interface.surroundings import Surroundings
from ...interface.walks import Walks
from . import counts, lists, middles, pairs, paths, restarts, surroundings, tops, witnesses


class NumbaWalks(Surroundings, Walks):
    reads_patches = True

    best_of = staticmethod(lists.best_of)
    distance_counts = staticmethod(counts.distance_counts)
    distance_ranks = staticmethod(paths.distance_ranks)
    distances = staticmethod(paths.distances)
    near_targets = staticmethod(surroundings.near_targets)
    nearest_nodes = staticmethod(surroundings.nearest_nodes)
    pagerank = staticmethod(restarts.pagerank)
    pagerank_ranks = staticmethod(restarts.pagerank_ranks)
    short_walks = staticmethod(surroundings.short_walks)
    walk_overlap = staticmethod(middles.walk_overlap)
    walk_ranks = staticmethod(tops.walk_ranks)
    walk_sums = staticmethod(pairs.walk_sums)
    witnesses = staticmethod(witnesses.witnesses)
