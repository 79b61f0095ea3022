"""The conditions under which a public operation runs: outside `torch.compile`, and fork-safe."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import ParamSpec, TypeVar

import torch

from .._kernels import forks

P = ParamSpec("P")
T = TypeVar("T")


class Collective:
    """A graph that several ranks hold. An operation on it is one turn of them all."""

    def _turn(self) -> AbstractContextManager[None]:
        raise NotImplementedError


def eager(operation: Callable[P, T]) -> Callable[P, T]:
    """`torch.compiler.disable`, without the seconds that importing the compiler takes."""
    disabled: Callable[P, T] | None = None

    def fork_safe(*args: P.args, **kwargs: P.kwargs) -> T:
        if isinstance(graph := args[0] if args else kwargs.get("adj"), Collective):
            with graph._turn():
                return operation(*args, **kwargs)
        if not forks.is_forked or torch.get_num_threads() == 1:
            return operation(*args, **kwargs)
        with forks.torch_on_one_thread():
            return operation(*args, **kwargs)

    @wraps(operation)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        nonlocal disabled
        if disabled is None:
            if "torch._dynamo" not in sys.modules:
                return fork_safe(*args, **kwargs)
            disabled = torch.compiler.disable(fork_safe)
        return disabled(*args, **kwargs)

    return call
