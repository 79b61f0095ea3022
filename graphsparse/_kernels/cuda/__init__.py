"""The Triton back end: kernels for lookups, overlaps and link scores; the rest is portable."""

from importlib.util import find_spec

if find_spec("triton") is None:
    raise ImportError(
        "GRAPHSPARSE_BACKEND=triton needs the triton package, which comes with torch's CUDA "
        "builds for Linux; run `pip install triton`, or unset the variable"
    )

from ..portable import *  # noqa: F403
from ..portable import __all__ as __all__
from .launches import common_sums as common_sums  # type: ignore[assignment]
from .launches import find as find  # type: ignore[assignment]
from .launches import overlap as overlap  # type: ignore[assignment]
