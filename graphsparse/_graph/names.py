"""The names that a saved Graph holds. They are sorted, so they are found where they lie."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._kernels.editions import Array

#: Such names come first, by value. The others follow by code point.
WHOLE_NUMBER = "0|-?[1-9][0-9]*"
_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class Side:
    """The names of one type of node: whole numbers, or UTF-8 text end to end."""

    numbers: Tensor | None
    offsets: Tensor | None
    text: Tensor | None
    is_text: bool  # whether the names were given as text, even if they are all numbers

    def __len__(self) -> int:
        return len(self.offsets) - 1 if self.numbers is None else len(self.numbers)  # type: ignore[arg-type]

    def take(self, ids: Array) -> Array:
        if self.numbers is None:
            return np.array(list(map(self._spelled, ids.tolist())), object)
        numbers = self.numbers.numpy()[ids]
        return numbers.astype(str).astype(object) if self.is_text else numbers

    def find(self, names: Sequence[str]) -> Array:
        """The id of each spelling, or -1."""
        if self.numbers is None:
            ids = range(len(self))
            at: Any = [
                bisect_left(ids, _key(x), key=lambda i: _key(self._spelled(i))) for x in names
            ]
        else:
            values = [int(x) if _key(x)[0] < np.inf else 0 for x in names]
            at = self.numbers.numpy().searchsorted([x if abs(x) < 2**63 else 0 for x in values])
        found = np.asarray(at, np.int64).clip(max=len(self) - 1)
        is_there = [str(own) == name for own, name in zip(self.take(found), names, strict=True)]
        return np.where(is_there, found, -1)

    def _spelled(self, node: int) -> str:
        start, stop = self.offsets.numpy()[node : node + 2]  # type: ignore[union-attr]
        return self.text.numpy()[start:stop].tobytes().decode()  # type: ignore[union-attr]


def _key(name: str) -> tuple[float, str]:
    return float(name) if re.fullmatch(WHOLE_NUMBER, name) else np.inf, name


class Names(Sequence):
    """Each node's name, by id. In a bipartite graph, the targets' follow the sources'.

    `names[7]` is an int or a str. A slice, an array or a tensor of ids gives a NumPy array.

    Args:
        sides: one for each type of node.
    """

    def __init__(self, sides: Sequence[Side]) -> None:
        self._sides = tuple(sides)

    def __len__(self) -> int:
        return sum(map(len, self._sides))

    def __getitem__(self, ids: Any) -> Any:
        if isinstance(ids, slice):
            ids = np.arange(*ids.indices(len(self)))
        ids = ids.numpy(force=True) if isinstance(ids, Tensor) else np.asarray(ids)
        if ids.size and ids.dtype.kind not in "iu":
            raise TypeError(f"names are looked up by integer ids, got {ids.dtype}; see find")
        flat = np.where(ids < 0, ids + len(self), ids).ravel().astype(np.int64)
        if len(bad := ids.ravel()[(flat < 0) | (flat >= len(self))]):
            raise IndexError(f"there is no id {bad[0]} among {len(self)} names")
        first, last = self._sides[0], self._sides[-1]
        found = np.empty(len(flat), object if first.is_text or last.is_text else np.int64)
        is_first = flat < len(first)
        found[is_first] = first.take(flat[is_first])
        found[~is_first] = last.take(flat[~is_first] - len(first))
        return found.reshape(ids.shape) if ids.ndim else found.item()

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _BLOCK):
            yield from self[start : start + _BLOCK].tolist()

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        return f"Names({len(self):,}: {', '.join(map(repr, self[:3].tolist()))}, ...)"

    def tolist(self) -> list[Any]:
        """All of them.

        Returns:
            A list.
        """
        return self[:].tolist()

    def find(self, names: Any, end: int = 0) -> Tensor:
        """Looks names up by their spelling, so `7` and `"7"` find the same node.

        Args:
            names: a sequence of names.
            end: in a bipartite graph, 0 for sources and 1 for targets.

        Returns:
            Their ids as rows or as columns of the graph, with -1 for an unknown name.
        """
        names = names.tolist() if hasattr(names, "tolist") else names
        names = [names] if isinstance(names, str | Integral) else names
        spelled = [str(int(x) if isinstance(x, float) and x.is_integer() else x) for x in names]
        return torch.from_numpy(self._sides[-end].find(spelled))


class Origin(NamedTuple):
    """What a Graph keeps of the table that it was built from."""

    sides: tuple[Side, ...]
    relations: tuple[Any, ...]  # their names
    columns: dict[str, Any]  # as in `EdgeList`
    dated: bool
    non_links: Tensor  # int64 [K, 3]: source, relation and target, ascending

    def stored(self) -> dict[str, Any]:
        return self._asdict() | {"sides": [dict(vars(side)) for side in self.sides]}

    @staticmethod
    def from_stored(saved: dict[str, Any]) -> "Origin":
        return Origin(**saved)._replace(sides=tuple(Side(**side) for side in saved["sides"]))
