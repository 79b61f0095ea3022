"""The Triton back end: kernels for lookups, overlaps and link scores; the rest is portable."""

from importlib.util import find_spec

if find_spec("triton") is None:
    raise ImportError(
        "GRAPHSPARSE_BACKEND=triton needs the triton package, which comes with torch's CUDA "
        "builds for Linux; run `pip install triton`, or unset the variable"
    )

from ..portable import Portable
from . import launches


class Triton(Portable):
    common_sums = staticmethod(launches.common_sums)
    find = staticmethod(launches.find)
    overlap = staticmethod(launches.overlap)
