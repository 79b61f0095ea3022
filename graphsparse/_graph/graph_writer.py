"""Writes a Graph's file from sorted rows that come in pieces, and holds one piece at a time."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._kernels.editions import Array
from .._storage.spools import Spool
from .containers import Kind
from .graph import Graph
from .graph_file import FORMAT, load


class Piece(NamedTuple):
    """Rows in the order of their columns. Repeats are allowed. An undirected link is two rows."""

    key: Array  # source << 32 | target
    relation: Array | None = None
    time: Array | None = None
    weight: Array | None = None


class Outline(NamedTuple):
    shape: tuple[int, int]
    kind: Kind
    num_relations: int  # or 0
    time: Any  # these two are dtypes, or None
    weight: Any


class GraphWriter:
    """See `Links` for entries, links and events. Each pointer is written where its span starts."""

    def __init__(self, outline: Outline, folder: Path) -> None:
        self._outline, self._folder = outline, folder
        self._rowptr, self._linkptr, self._eventptr = (Spool(folder, np.int64) for _ in range(3))
        self._col, self._relation = Spool(folder, np.int32), Spool(folder, np.int32)
        self._time = Spool(folder, outline.time or np.int64)
        self._values = _Sums(Spool(folder, outline.weight or np.float32))
        self._weights = _Sums(Spool(folder, np.float64))
        self._has_links = bool(outline.num_relations or outline.time)
        self._last = -1, -1

    @property
    def is_empty(self) -> bool:
        return self._col.size == 0

    def add(self, piece: Piece) -> None:
        key, relation, time, weight = piece
        if len(key) == 0:
            return
        is_entry = is_link = np.append(key[0] != self._last[0], key[1:] != key[:-1])
        if relation is not None:
            is_link = is_entry | (np.diff(relation, prepend=self._last[1]) != 0)
        self._last = key[-1], -1 if relation is None else relation[-1]
        entries = key[is_entry]
        rows = np.arange(self._rowptr.size, (key[-1] >> 32) + 1)
        self._rowptr.append(self._col.size + entries.searchsorted(rows << 32))
        self._col.append(entries.astype(np.int32))
        if weight is not None:
            self._values.add(weight, is_entry)
        if not self._has_links:
            return
        self._linkptr.append(self._relation.size + np.flatnonzero(is_entry[is_link]))
        self._relation.append(np.zeros(is_link.sum()) if relation is None else relation[is_link])
        if time is not None:
            self._eventptr.append(self._time.size + np.flatnonzero(is_link))
            self._time.append(time)
        if weight is not None:
            self._weights.add(weight, is_link | (time is not None))

    def finish(self, path: str | os.PathLike[str], origin: Any, **types: Any) -> Graph:
        """`origin` is in its stored form. `types` are the node types of `Links`, as spools."""
        shape, kind, num_relations, time, weight = self._outline
        self._rowptr.append(np.full(shape[0] + 1 - self._rowptr.size, self._col.size))
        self._linkptr.append([self._relation.size])
        self._eventptr.append([self._time.size])
        links = {
            "num_relations": num_relations or 1,
            "typed": num_relations > 0,
            "linkptr": self._linkptr,
            "relation": self._relation,
            "eventptr": self._eventptr if time else None,
            "time": self._time if time else None,
            "weight": self._weights.finished() if weight else None,
            "node_ptr": types.get("node_ptr"),
            "end_types": types.get("end_types"),
        }
        content = {"kind": kind, "weighted": weight is not None, "shape": shape, "origin": origin}
        content |= {"rowptr": self._rowptr, "col": self._col}
        content["values"] = self._values.finished() if weight else None
        content["links"] = links if self._has_links else None
        written = FORMAT.save_spools(path, content, self._folder)
        return Graph._loaded(*load(path, True, written))


class _Sums:
    """Of runs of values. The last one is held back, since the next piece may continue it."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._open = spool, np.zeros(0)

    def add(self, values: Array, is_first: Array) -> None:
        starts = np.flatnonzero(np.append(np.ones(len(self._open), bool), is_first))
        sums = np.add.reduceat(np.append(self._open, values), starts)
        self._spool.append(sums[:-1])
        self._open = sums[-1:]

    def finished(self) -> Spool:
        self._spool.append(self._open)
        return self._spool
