"""A predictor shares its work with NumPy, whatever torch's default device is."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import torch

from .._graph.eager import eager

P = ParamSpec("P")
T = TypeVar("T")


def on_cpu(method: Callable[P, T]) -> Callable[P, T]:
    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if torch.empty(0).is_cpu:  # a default device, even this one, slows every torch call
            return method(*args, **kwargs)
        with torch.device("cpu"):
            return method(*args, **kwargs)

    return eager(call)
