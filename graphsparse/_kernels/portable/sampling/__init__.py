"""The operations that draw at random."""

from ...interface.sampling import Sampling
from . import rows


class PortableSampling(Sampling):
    sample = staticmethod(rows.sample)
