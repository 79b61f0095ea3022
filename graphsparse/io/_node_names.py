"""The one index of names: from a node's name to its id, and back."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ._links import Array
from ._spelling import are_whole_numbers, as_index, joined, spell, spelled_like, spellings

ENDS = "source", "target"
#: Added names get a lookup table of their own while they are under one name in this many.
_FEW = 50


@dataclass(frozen=True, eq=False)
class NodeNames:
    """The names of a graph's nodes. A name's id is its place in its side.

    Names keep their type, but are found by their spelling, so `7`, `7.0` and `"7"` find the same
    node. Where a method takes an `end`, 0 means the sources and 1 the targets.

    Attributes:
        sides: one pandas Index of distinct names for each type of node: one in all or, in a
            bipartite graph, the sources and then the targets.
        positions: for each side, what the integers in a tensor of pairs mean. None if they are
            names, which is the default where all names are whole numbers. Otherwise they are
            positions, and this array holds the id at each position.

    >>> names = NodeNames((pd.Index(["7", "ann"]),))
    >>> names.ids(["ann", 7.0]).tolist()
    [1, 0]
    """

    sides: tuple[pd.Index, ...]
    positions: tuple[Array | None, ...] = ()

    def __post_init__(self) -> None:
        if not self.positions:
            positions = (None if _are_numbers(s) else np.arange(len(s)) for s in self.sides)
            object.__setattr__(self, "positions", tuple(positions))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of possible sources and of possible targets."""
        return len(self.sides[0]), len(self.sides[-1])

    @property
    def texts(self) -> Array:
        """The spelling of every name, side after side."""
        return self._texts

    def find(self, names: Any, end: int = 0) -> Array:
        """Looks names up.

        Args:
            names: any sequence of names.
            end: whose side to search.

        Returns:
            Their int64 ids, with -1 for an unknown name.
        """
        side, names = self.sides[-end], as_index(names)
        if (parts := vars(self).get("_first_and_added")) is not None:
            ids = parts[0].find(names, end)
            if (is_later := ids < 0).any() and parts[1].shape[end]:
                later = parts[1].find(names[is_later], end)
                ids[is_later] = np.where(later < 0, -1, later + parts[0].shape[end])
            return ids
        if side.dtype.kind == names.dtype.kind == "i" or not self._spelled[-end].is_unique:
            return side.get_indexer(names).astype(np.int64)
        text = spellings(names).to_numpy(zero_copy_only=False)
        ids = self._spelled[-end].get_indexer(pd.Index(text, object)).astype(np.int64)
        if names.dtype.kind == "i":  # A file that was written from floats spells 7 as 7.0.
            ids[ids < 0] = self._spelled[-end].get_indexer(text[ids < 0] + ".0")
        return ids

    def ids(self, names: Any, end: int = 0, argument: str = "names") -> Array:
        """As `find`, but an unknown name is a ValueError, which suggests similar ones.

        Args:
            names, end: as in `find`.
            argument: what the error calls `names`.

        Returns:
            Their int64 ids.
        """
        ids = self.find(names := as_index(names), end)
        if (ids < 0).any():
            raise ValueError(f"{argument} holds {self._unknown(names[ids < 0].tolist()[0], end)}")
        return ids

    def ids_of_numbers(self, numbers: Array, end: int = 0, argument: str = "pairs") -> Array:
        """The nodes that a user's integers mean: names or positions, as `positions` says.

        Args:
            numbers: an array of integers.
            end, argument: as in `ids`.

        Returns:
            Their int64 ids.
        """
        if (ids := self.positions[-end]) is None:
            return self.ids(numbers, end, argument)
        if len(bad := numbers[(numbers < 0) | (numbers >= len(ids))]):
            raise IndexError(f"{argument} holds the id {bad[0]}, but there are {len(ids)} nodes")
        return ids[numbers]

    def named(self, pairs: Array) -> pd.DataFrame:
        """From ids back to names.

        Args:
            pairs: `[2, B]`, with each side numbered from 0.

        Returns:
            The columns source and target.
        """
        return pd.DataFrame({name: self.sides[-end][pairs[end]] for end, name in enumerate(ENDS)})

    def listed(self, nodes: Any, end: int = 0) -> pd.Index:
        """Makes a list of what a user gives as `nodes`.

        Args:
            nodes: names, or one name. A tuple is one name only if it is a known one.
            end: the side on which it would be known.

        Returns:
            The names, known or not.
        """
        if getattr(nodes, "ndim", 1) > 1:
            raise ValueError(f"nodes must be a list of names, got the shape {list(nodes.shape)}")
        if getattr(nodes, "ndim", 1) == 0:
            nodes = nodes.reshape(1)
        elif (
            isinstance(nodes, str | bytes)
            or not isinstance(nodes, Iterable)
            or (isinstance(nodes, tuple | frozenset) and self.find([nodes], end)[0] >= 0)
        ):
            nodes = [nodes]
        elif isinstance(nodes, set | frozenset):  # whose order differs from one process to the next
            nodes = sorted(nodes, key=str)
        if (names := as_index(nodes)).hasnans:
            raise ValueError("nodes holds a missing value, which names no node")
        return names

    def extended(self, sources: Iterable[Any], targets: Iterable[Any] = ()) -> "NodeNames":
        """Gives the next ids to the names that are new, in their order. No known id changes.

        Args:
            sources, targets: names, which may repeat.

        Returns:
            The longer index, or this one if no name is new.
        """
        more = [as_index(sources), as_index(targets)]
        sides, positions = [], []
        for end, names in enumerate(more if len(self.sides) == 2 else [joined(*more)]):
            side, ids = self.sides[end], self.positions[end]
            new = (names := names.unique())[self.find(names, end) < 0]
            if new.dtype == object:
                new = as_index(new[~spellings(new).to_pandas().duplicated().to_numpy()])
            sides.append(joined(side, spelled_like(new, side)) if len(new) else side)
            added = np.arange(len(side), len(sides[-1]))
            positions.append(np.append(ids, added) if ids is not None and len(new) else ids)
        if all(map(lambda new, old: new is old, sides, self.sides)):
            return self
        longer = NodeNames(tuple(sides), tuple(positions) if all(self.shape) else ())
        # Reusing the first index's hash table spares each small update from hashing all names.
        first = vars(self).get("_first_and_added", [self])[0]
        later = tuple(new[len(old) :] for new, old in zip(sides, first.sides, strict=True))
        if _FEW * sum(map(len, later)) < sum(map(len, sides)):
            vars(longer)["_first_and_added"] = first, NodeNames(later, (None,) * len(later))
        return longer

    def with_nodes(self, nodes: Any) -> "NodeNames":
        """Adds nodes that have no link yet.

        Args:
            nodes: None, names, or `{"source": names, "target": names}`. In a bipartite graph, a
                new name whose side is not said joins both.

        Returns:
            The longer index.
        """
        if nodes is None:
            return self
        if isinstance(nodes, dict) and (len(self.sides) == 2 or set(nodes) & set(ENDS)):
            parts = enumerate(by_side(nodes, "nodes"))
            return self.extended(*(() if x is None else self.listed(x, end) for end, x in parts))
        names = self.listed(nodes)
        new = names[(self.find(names, 0) < 0) & (self.find(names, 1) < 0)]
        return self.extended(new, new)

    def without(self, gone: Sequence[Array]) -> "NodeNames":
        """Leaves out some nodes. The others keep their order, and move up.

        Args:
            gone: for each side, their ids.

        Returns:
            The shorter index.
        """
        sides, positions = [], []
        for side, ids, own in zip(self.sides, self.positions, gone, strict=True):
            is_kept = ~np.isin(np.arange(len(side)), own)
            sides.append(side[is_kept])
            positions.append(None if ids is None else (is_kept.cumsum() - 1)[ids[is_kept[ids]]])
        return NodeNames(tuple(sides), tuple(positions))

    def sorted(self) -> "NodeNames":
        """The same names in an order that depends on nothing but their spelling.

        Returns:
            Whole numbers by value, and then the rest by code point. A user's integers still mean
            the same nodes.
        """
        orders = list(map(_order, self.sides))
        sides = tuple(side[order] for side, order in zip(self.sides, orders, strict=True))
        moves = zip(map(np.argsort, orders), self.positions, strict=True)
        return NodeNames(sides, tuple(None if ids is None else new[ids] for new, ids in moves))

    @property
    def _apart(self) -> list["NodeNames"]:
        """Each side as an index of its own."""
        both = zip(self.sides, self.positions, strict=True)
        return [NodeNames((side,), (ids,)) for side, ids in both]

    @cached_property
    def _texts(self) -> Array:
        return pa.concat_arrays(map(spellings, self.sides)).to_numpy(zero_copy_only=False)

    @cached_property
    def _spelled(self) -> list[pd.Index]:
        """Each side's spellings. They repeat only in an old predictor that holds 7 and "7"."""
        parts = np.split(self.texts, np.cumsum([len(side) for side in self.sides])[:-1])
        return [pd.Index(part, object) for part in parts]

    def _unknown(self, name: Any, end: int) -> str:
        role = "node" if len(self.sides) == 1 else ENDS[end]
        if role != "node" and self.find([name], 1 - end)[0] >= 0:
            return f"{name!r}, which is no {role}, but is on the other side"
        known = {spell(other).casefold(): other for other in self.sides[-end].tolist()}
        message = f"{name!r}, which is no known {role}"
        if close := difflib.get_close_matches(spell(name).casefold(), known):
            message += f"; did you mean {' or '.join(repr(known[text]) for text in close)}?"
        return message


def by_side(given: Mapping[str, Any], argument: str) -> list[Any]:
    if set(given) - set(ENDS):
        raise ValueError(f"the keys of {argument} must be among {ENDS}, got {list(given)}")
    return [given.get(end) for end in ENDS]


def _are_numbers(names: pd.Index) -> bool:
    return names.dtype.kind in "iu" or all(
        are_whole_numbers(spellings(part)).all() for part in (names[:100], names)
    )


def _order(names: pd.Index) -> Array:
    if names.dtype.kind in "iu":
        return names.argsort()
    text = spellings(names)
    is_number = are_whole_numbers(text)
    # Beyond 2^53 neighbouring numbers get one value, and then their spelling decides.
    value = pc.if_else(is_number, text, "inf").cast(pa.float64())
    keys = pa.table({"value": value, "text": text})
    return np.asarray(pc.sort_indices(keys, [(key, "ascending") for key in keys.column_names]))
