"""The user's own encoder, predictor or sampler, from the import path in a config."""

import inspect
import os
import pkgutil
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from torch import nn

from .._training.negatives import NegativeSampler
from ._config import Importable


def build_module(part: str, config: Importable, sizes: Mapping[str, int]) -> nn.Module:
    """Of `sizes`, the module gets those that it has a parameter for."""
    module = _call(part, config, _resolve(part, config), sizes)
    if not isinstance(module, nn.Module):
        raise ValueError(
            f"{part}.module: {config.module} gave a {type(module).__name__}, not a torch module"
        )
    return module


def parameters(part: str, config: Importable) -> set[str]:
    """The names of those that the module has, if there is one."""
    return set(inspect.signature(_resolve(part, config)).parameters) if config.module else set()


def build_sampler(config: Importable) -> NegativeSampler:
    """A class is made with the options; a function gets them in each call."""
    found = _resolve("negatives", config)
    if isinstance(found, type):
        return _call("negatives", config, found, {})
    _check_arguments("negatives", config, found, "graph", "links", **config.options)
    return partial(found, **config.options)


def _resolve(part: str, config: Importable) -> Any:
    if os.getcwd() not in sys.path:  # as under `python -m`, but behind what is installed
        sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(str(config.module))
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"{part}.module: cannot import {config.module}: {error}") from None
    if not callable(found):
        raise ValueError(f"{part}.module: {config.module} is neither a class nor a function")
    return found


def _call(part: str, config: Importable, found: Any, sizes: Mapping[str, int]) -> Any:
    wanted = inspect.signature(found).parameters
    options = {name: size for name, size in sizes.items() if name in wanted} | config.options
    _check_arguments(part, config, found, **options)
    return found(**options)


def _check_arguments(part: str, config: Importable, found: Any, /, *args: Any, **more: Any) -> None:
    try:
        inspect.signature(found).bind(*args, **more)
    except TypeError as error:
        raise ValueError(f"{part}.options do not suit {config.module}: {error}") from None
