"""Between a predictor and its caller: whose line a warning names, and whose settings hold."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from itertools import takewhile
from traceback import walk_stack
from typing import ParamSpec, TypeVar

import torch

from .._graph.eager import eager
from ..io._errors import ReadError, ReadWarning

P = ParamSpec("P")
T = TypeVar("T")
_INSIDE = "graphsparse", "torch", "contextlib"


def on_cpu(method: Callable[P, T]) -> Callable[P, T]:
    """`eager`, and whatever torch's default device is: the work is shared with NumPy."""

    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if torch.empty(0).is_cpu:  # a default device, even this one, slows every torch call
            return method(*args, **kwargs)
        with torch.device("cpu"):
            return method(*args, **kwargs)

    return eager(call)


def warn(message: str | Warning) -> None:
    """Points at the user's line, past the frames that torch and `with` put among ours."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    inside = takewhile(lambda name: name.partition(".")[0] in _INSIDE, modules)
    warnings.warn(message, stacklevel=len(list(inside)) + 1)


@contextmanager
def readers_messages(reader: str) -> Iterator[None]:
    """A reader's advice names its options, most of which `fit` does not have."""

    def spell(names: Sequence[str]) -> str:
        if set(names) <= {"source", "target", "weight", "time"}:
            return " and ".join(f"{name}=" for name in names)
        if list(names) == ["bipartite"]:
            return "kind='bipartite'"
        return f"{' and '.join(f'{name}=' for name in names)} in graphsparse.io.{reader}"

    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield
    except ReadError as error:
        raise ValueError(error.spelled(spell)) from None
    for message in (warning.message for warning in caught):
        warn(message.spelled(spell) if isinstance(message, ReadWarning) else message)
