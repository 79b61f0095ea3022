"""Loops over CSR arrays, one sub-package for each back end."""

import os
from functools import cache
from importlib import import_module
from typing import cast

import torch

from .interface import Backend, Draw, Pattern, Rows, borrowed, column_dtype

__all__ = ["Backend", "Draw", "Pattern", "Rows", "backend_for", "borrowed", "column_dtype"]

_PACKAGES = {"numba": "cpu", "portable": "portable", "triton": "cuda"}


def backend_for(device: torch.device) -> Backend:
    """Numba on the CPU and plain torch elsewhere, unless GRAPHSPARSE_BACKEND names another."""
    name = os.environ.get("GRAPHSPARSE_BACKEND") or "numba"
    if name not in _PACKAGES:
        raise ValueError(f"GRAPHSPARSE_BACKEND must be one of {', '.join(_PACKAGES)}, got {name!r}")
    if name == "triton" and device.type == "cpu" and os.environ.get("TRITON_INTERPRET") != "1":
        name = "numba"
    if name == "numba" and device.type != "cpu":
        name = "portable"
    return _load(name)


@cache
def _load(name: str) -> Backend:
    return cast(Backend, import_module(f"{__name__}.{_PACKAGES[name]}"))
