"""The operations that draw at random."""

from ...interface.sampling import Sampling
from . import batches, enclosing, expansion, rows, walks


class NumbaSampling(Sampling):
    sample = staticmethod(rows.sample)
    expand = staticmethod(expansion.expand)
    expand_pairs = staticmethod(expansion.expand_pairs)
    gather = staticmethod(batches.gather)
    locate = staticmethod(batches.locate)
    number = staticmethod(batches.number)
    unlinked = staticmethod(batches.unlinked)
    enclose = staticmethod(enclosing.enclose)
    walk = staticmethod(walks.walk)
