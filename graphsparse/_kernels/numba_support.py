"""All that the CPU kernels use of Numba beyond its documented interface.

If a release of Numba moves any of it, the portable back end takes over, with a warning.
"""

import warnings
from functools import cache
from types import SimpleNamespace
from typing import Any

_MOVED = ImportError, AttributeError, LookupError


@cache
def internals() -> SimpleNamespace:
    from numba.core import cgutils, registry
    from numba.core.cpu import CPUTargetOptions

    # Without reference counting, and inlined or unwrapped where Python never calls.
    for option in ("_nrt", "forceinline", "no_cfunc_wrapper", "no_cpython_wrapper"):
        getattr(CPUTargetOptions, option)
    helpers = "alloca_once do_boundscheck get_or_insert_function make_bytearray pack_array"
    return SimpleNamespace(
        features=registry.cpu_target.target_context.codegen().magic_tuple()[2].split(","),
        **{name: getattr(cgutils, name) for name in helpers.split()},
    )


def setting(name: str) -> Any:
    """One of Numba's environment variables, without its prefix."""
    import numba

    return getattr(numba.config, name)


def can_compile() -> bool:
    try:
        if setting("DISABLE_JIT"):
            return False
        internals()
    except _MOVED as error:
        warnings.warn(
            f"this Numba cannot compile graphsparse's kernels ({error}), so the slower portable "
            "back end is used; upgrade graphsparse",
            stacklevel=2,
        )
        return False
    return True


def require_compiler() -> None:
    """For the few operations that the portable back end leaves to the CPU kernels."""
    need = "this operation has no portable version and needs Numba's compiler"
    try:
        if setting("DISABLE_JIT"):
            raise RuntimeError(f"{need}; unset NUMBA_DISABLE_JIT")
        internals()
    except _MOVED as error:
        raise RuntimeError(f"{need}, which has changed ({error}); upgrade graphsparse") from error
