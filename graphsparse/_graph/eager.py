"""Keeps `torch.compile` out of operations, which it would otherwise try, and fail, to trace."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import torch

P = ParamSpec("P")
T = TypeVar("T")


def eager(operation: Callable[P, T]) -> Callable[P, T]:
    """`torch.compiler.disable`, without the seconds that importing the compiler takes."""
    disabled: Callable[P, T] | None = None

    @wraps(operation)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        nonlocal disabled
        if disabled is None:
            if "torch._dynamo" not in sys.modules:
                return operation(*args, **kwargs)
            disabled = torch.compiler.disable(operation)
        return disabled(*args, **kwargs)

    return call
