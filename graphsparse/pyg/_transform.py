"""The base of the transforms: a `repr` that holds every argument."""

import torch
from torch_geometric.transforms import BaseTransform

from ._random import HoldsGenerator


class Transform(HoldsGenerator, BaseTransform):
    """Its attributes are its arguments. A dataset compares the `repr` of its `pre_transform`."""

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={_describe(value)}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"


def _describe(value: object) -> str:
    if isinstance(value, torch.Generator):  # its own repr is an address
        return f"Generator(seed={value.initial_seed()})"
    return repr(value)
