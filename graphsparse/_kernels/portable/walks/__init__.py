"""The operations that follow several edges, as products with a dense block of sources."""

from ...interface.walks import Walks
from . import lists, pairs


class PortableWalks(Walks):
    best_of = staticmethod(lists.best_of)
    distance_counts = staticmethod(pairs.distance_counts)
    distance_ranks = staticmethod(lists.distance_ranks)
    distances = staticmethod(pairs.distances)
    pagerank = staticmethod(pairs.pagerank)
    pagerank_ranks = staticmethod(lists.pagerank_ranks)
    walk_overlap = staticmethod(pairs.walk_overlap)
    walk_ranks = staticmethod(lists.walk_ranks)
    walk_sums = staticmethod(pairs.walk_sums)
