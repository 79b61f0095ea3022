"""The operations that draw at random."""

from ...interface.sampling import Sampling
from . import rows


class NumbaSampling(Sampling):
    sample = staticmethod(rows.sample)
