"""Where a predictor's work runs: beside NumPy, whatever torch's default device is."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import torch

from .._graph.eager import eager
from .._kernels import usual_backend

P = ParamSpec("P")
T = TypeVar("T")

#: A graph with at most so many nodes and rows is always left to the portable back end. That
#: compiles nothing, and results then do not depend on what happens to be compiled already.
_FEW_NODES, _FEW_ROWS = 150, 1000


def on_cpu(method: Callable[P, T]) -> Callable[P, T]:
    """For a method of a predictor, whose graph chooses the back end."""

    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        state = getattr(args[0], "_state", None)
        return run_for(state and state.graph, method, *args, **kwargs)

    return call


@eager
def run_for(graph: Any, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    own = graph and graph.snapshot
    is_tiny = own and max(own.outline.shape) <= _FEW_NODES and own.size_in_rows <= _FEW_ROWS
    before = usual_backend.set("portable" if is_tiny else "numba")
    try:
        if torch.empty(0).is_cpu:  # a default device, even this one, slows every torch call
            return work(*args, **kwargs)
        with torch.device("cpu"):
            return work(*args, **kwargs)
    finally:
        usual_backend.reset(before)
