"""Private: loops over CSR arrays, one sub-package for each back end."""

import os
import warnings
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import cast

import torch

from .interface import Backend, Draw, Pattern, Rows, borrowed, column_dtype

__all__ = ["Backend", "Draw", "Pattern", "Rows", "backend_for", "borrowed", "column_dtype"]

_PACKAGES = {"numba": "cpu", "portable": "portable", "triton": "cuda"}


def backend_for(device: torch.device) -> Backend:
    """The fastest back end that works on `device`, unless GRAPHSPARSE_BACKEND names another."""
    name = os.environ.get("GRAPHSPARSE_BACKEND") or "numba"
    if name not in _PACKAGES:
        raise ValueError(f"GRAPHSPARSE_BACKEND must be one of {', '.join(_PACKAGES)}, got {name!r}")
    if name == "triton" and device.type == "cpu" and os.environ.get("TRITON_INTERPRET") != "1":
        name = "numba"
    if name == "numba" and device.type != "cpu":
        name = "triton" if device.type == "cuda" and _triton_runs_on(device) else "portable"
    return _load(name)


@cache
def _triton_runs_on(device: torch.device) -> bool:
    """Triton comes with torch, but needs a C compiler, Python's headers and a recent card."""
    if find_spec("triton") is None:
        return False
    zeros = torch.zeros(2, dtype=torch.int64, device=device)
    try:
        _load("triton").find(Pattern(zeros, zeros[:0].int(), (1, 1)), zeros, zeros)
    except Exception as error:  # each of those needs fails with an error of its own
        warnings.warn(
            f"Triton cannot run on {device} ({error}), so graphsparse uses its slower kernels in "
            "plain torch; set GRAPHSPARSE_BACKEND=portable to choose them without this warning",
            stacklevel=2,
        )
        return False
    return True


@cache
def _load(name: str) -> Backend:
    return cast(Backend, import_module(f"{__name__}.{_PACKAGES[name]}"))
