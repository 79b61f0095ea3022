"""How kernels are compiled: at first use, without the GIL, and cached on disk.

Hot kernels allocate nothing, which lets Numba drop reference counting. None uses `parallel=True`:
Numba's OpenMP layer aborts a forked DataLoader worker once its parent has used it.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

import numba
import numba.extending
import numpy as np
from numba.core import event

from ...numba_support import require_compiler, setting
from .notice import CompileNotice

require_compiler()
event.register("numba:compile", CompileNotice())

Array: TypeAlias = np.ndarray[Any, Any]
#: Numba compiles a callee anew for each literal that it is given, but not for these.
ZERO, ONE = cast(int, np.int64(0)), cast(int, np.int64(1))

_njit = partial(cast(Any, numba.njit), _nrt=False, error_model="numpy", no_cfunc_wrapper=True)

# Numba keys its cache on a kernel's own file, not on the primitives and constants that it inlines
# from others, nor on bounds checking. It does key it on the kernel's name, so that carries them.
_CPU = Path(__file__).parents[1]
_SOURCES = sorted([*_CPU.rglob("*.py"), *_CPU.with_name("interface").glob("*.py")])
_REVISION = zlib.crc32(b"".join(map(Path.read_bytes, _SOURCES)), bool(setting("BOUNDSCHECK")))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A loop that Python calls."""
    return _cached(function)


def allocating_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that may allocate, for code that is no hot loop. It can call primitives."""
    return _cached(function, _nrt=True)


def _cached(function: Callable[..., Any], **options: bool) -> Callable[..., Any]:
    function.__qualname__ += f"_{_REVISION:08x}"
    compiled = _njit(function, nogil=True, **options)
    with suppress(RuntimeError):  # neither the package nor the home folder is writable
        compiled.enable_caching()
    return compiled


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step written in LLVM. It is called without `function`'s first parameter."""
    return numba.extending.intrinsic(function)


def primitive(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step that only kernels call, inlined into them."""
    return _njit(function, forceinline=True, no_cpython_wrapper=True)


def slicer(function: Callable[..., Any]) -> Callable[..., Any]:
    """A primitive that returns part of an array, which Numba allows only if it pastes it in."""
    return _njit(function, inline="always")
