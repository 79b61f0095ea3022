"""The base of the transforms: a `repr` that holds every argument."""

from typing import Any

import torch
from torch_geometric.transforms import BaseTransform

from ._random import HoldsGenerator


class Transform(HoldsGenerator, BaseTransform):
    """Its attributes are its arguments. A dataset compares the `repr` of its `pre_transform`."""

    edge_types: Any = None
    rev_edge_types: Any = None

    def _set_types(self, edge_types: Any, rev_edge_types: Any = None) -> None:
        """Only those that are given, so that the `repr` of a transform for `Data` is as stored."""
        if edge_types is not None:
            self.edge_types = edge_types
        if rev_edge_types is not None:
            self.rev_edge_types = rev_edge_types

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={_describe(value)}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"


def _describe(value: object) -> str:
    if isinstance(value, torch.Generator):  # its own repr is an address
        return f"Generator(seed={value.initial_seed()})"
    return repr(value)
