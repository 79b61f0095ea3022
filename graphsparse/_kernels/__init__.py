"""Loops over CSR arrays, one sub-package for each back end."""

import os
from contextvars import ContextVar
from functools import cache

import torch

from .interface import Backend, Draw, Pattern, RemotePattern, Rows, borrowed, column_dtype

__all__ = [
    "Backend",
    "Draw",
    "Pattern",
    "RemotePattern",
    "Rows",
    "backend_for",
    "backend_of",
    "borrowed",
    "column_dtype",
]

#: Set to "portable" around work that is too small to repay compiling.
usual_backend = ContextVar("usual_backend", default="numba")


def backend_for(device: torch.device) -> Backend:
    """Numba on the CPU and plain torch elsewhere, unless GRAPHSPARSE_BACKEND names another."""
    name = os.environ.get("GRAPHSPARSE_BACKEND") or usual_backend.get()
    if name not in _BACKENDS:
        raise ValueError(f"GRAPHSPARSE_BACKEND must be one of {', '.join(_BACKENDS)}, got {name!r}")
    if name == "triton" and device.type == "cpu" and os.environ.get("TRITON_INTERPRET") != "1":
        name = "numba"
    if name == "numba" and device.type != "cpu":
        name = "portable"
    return _BACKENDS[name]()


def backend_of(pattern: Pattern) -> Backend:
    return pattern.backend if isinstance(pattern, RemotePattern) else backend_for(pattern.device)


@cache
def _numba() -> Backend:
    from .numba_support import can_compile

    return _cpu_kernels() if can_compile() else _portable()


def _cpu_kernels() -> Backend:
    from .cpu import Numba

    return Numba()


@cache
def _portable() -> Backend:
    from .portable import Portable

    return Portable(_cpu_kernels)


@cache
def _triton() -> Backend:
    from .cuda import Triton

    return Triton(_cpu_kernels)


_BACKENDS = {"numba": _numba, "portable": _portable, "triton": _triton}
