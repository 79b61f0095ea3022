"""The nodes' names, which keep their type, and their ids."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from .observed import Array


def as_index(names: Iterable[Any]) -> pd.Index:
    if isinstance(names, Tensor):
        names = names.numpy(force=True)
    if isinstance(getattr(names, "dtype", None), pd.CategoricalDtype) or not hasattr(
        names, "dtype"
    ):
        names = list(names)
    return pd.Index(names, tupleize_cols=False).rename(None)


def joined(*parts: pd.Index) -> pd.Index:
    """End to end, without turning integers into floats or numbers into text."""
    first, *rest = [part for part in parts if len(part)] or parts[:1]
    if all(part.dtype == first.dtype for part in rest):
        return first.append(rest)
    if all(is_integer(part) and part.max() < 2**63 for part in (first, *rest)):
        return pd.Index(np.concatenate([part.to_numpy(np.int64) for part in (first, *rest)]))
    return pd.Index([name for part in parts for name in part], object, tupleize_cols=False)


def is_integer(names: pd.Index) -> bool:
    return pd.api.types.is_integer_dtype(names.dtype)


def spelled_like(names: pd.Index, known: pd.Index) -> pd.Index:
    """A file's names are text and a table's may be numbers, but "7" and 7 are then one node."""
    if is_integer(names) and known.inferred_type == "string":
        return as_index(names.astype(str))
    if is_integer(known) and names.inferred_type == "string":
        is_number = names.str.fullmatch(r"0|-?[1-9][0-9]*")
        return as_index(int(name) if x else name for name, x in zip(names, is_number, strict=True))
    return names


@dataclass(frozen=True, eq=False)
class Names:
    """One index of distinct names or, if bipartite, one for the sources and one for the targets."""

    sides: tuple[pd.Index, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.sides[0]), len(self.sides[-1])

    @cached_property
    def texts(self) -> Array:
        """Of all nodes, the sources first."""
        return np.array([str(name) for side in self.sides for name in side], object)

    def extended(self, sources: pd.Index, targets: pd.Index) -> "Names":
        """Unknown names get the next ids: integers in ascending order, others as they come."""
        sides = []
        more = (sources, targets) if len(self.sides) == 2 else (joined(sources, targets),)
        for side, names in zip(self.sides, more, strict=True):
            new = (names := names.unique())[side.get_indexer(names) < 0]
            sides.append(joined(side, new.sort_values() if is_integer(new) else new))
        return (
            self if tuple(map(len, sides)) == tuple(map(len, self.sides)) else Names(tuple(sides))
        )

    def ids(self, names: pd.Index, end: int, argument: str) -> Array:
        """Of sources (end 0) or targets (end 1)."""
        ids = self.sides[-end].get_indexer(names).astype(np.int64)
        if (ids < 0).any():
            raise ValueError(f"{argument} holds {self._unknown(names[ids < 0].tolist()[0], end)}")
        return ids

    def ids_of_numbers(self, numbers: Array, end: int, argument: str) -> Array:
        """To a user, a node's id is its name if names are integers, and else its position."""
        side = self.sides[-end]
        if is_integer(side):
            return self.ids(pd.Index(numbers), end, argument)
        if len(bad := numbers[(numbers < 0) | (numbers >= len(side))]):
            raise IndexError(f"{argument} holds the id {bad[0]}, but there are {len(side)} nodes")
        return numbers

    def _unknown(self, name: Any, end: int) -> str:
        role = "node" if len(self.sides) == 1 else ("source", "target")[end]
        if role != "node" and name in self.sides[1 - end]:
            return f"{name!r}, which is no {role}, but is on the other side"
        spellings = {str(known).casefold(): known for known in self.sides[-end].tolist()}
        close = difflib.get_close_matches(str(name).casefold(), spellings)
        advice = " or ".join(repr(spellings[text]) for text in close)
        return f"{name!r}, which is no known {role}" + f"; did you mean {advice}?" * bool(close)
