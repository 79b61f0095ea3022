"""What an operation does on a back end that leaves it out: it runs on the CPU."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import torch

P = ParamSpec("P")
T = TypeVar("T")


def operation(declaration: Callable[P, T]) -> Callable[P, T]:
    """Declares an operation. Unless overridden, its arguments travel to the CPU and back."""

    @wraps(declaration)
    def on_cpu(backend: Any, *args: Any) -> Any:
        kernel = getattr(backend.fallback(), declaration.__name__)
        return _moved(kernel(*_moved(args, "cpu")), next(_devices(args)))

    return on_cpu  # type: ignore[return-value]


def _moved(x: Any, device: torch.device | str) -> Any:
    if hasattr(x, "to"):
        return x.to(device)
    if isinstance(x, tuple | list):
        return getattr(x, "_make", type(x))(_moved(item, device) for item in x)
    return x


def _devices(x: Any) -> Iterator[torch.device]:
    if hasattr(x, "device"):
        yield x.device
    elif isinstance(x, tuple | list):
        for item in x:
            yield from _devices(item)
