"""The operations that draw at random."""

from ...interface.sampling import Sampling
from . import enclosing, expansion, rows, walks


class NumbaSampling(Sampling):
    sample = staticmethod(rows.sample)
    expand = staticmethod(expansion.expand)
    gather = staticmethod(expansion.gather)
    enclose = staticmethod(enclosing.enclose)
    walk = staticmethod(walks.walk)
