"""Numbers the names and sorts the links with DuckDB, which spills to disk what does not fit."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import torch

from ..._graph.arguments import as_shape
from ..._graph.graph_writer import Outline, Piece
from ..._graph.names import WHOLE_NUMBER
from ..._storage.spools import Spool
from .._spelling import spellings
from .parsed import Parsed

#: DuckDB needs about this many bytes for each thread.
_PER_THREAD = 200e6


@contextmanager
def sorter(parsed: Parsed, memory: int, rows: int) -> Iterator["Sorter"]:
    config = {
        "memory_limit": f"{memory}B",
        "threads": max(min(torch.get_num_threads(), int(memory / _PER_THREAD)), 1),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
    }
    try:
        with duckdb.connect(parsed.folder / "sorting.db", config=config) as engine:  # type: ignore[arg-type]
            engine.execute("SET enable_progress_bar = false")
            yield Sorter(engine, parsed, rows)
    except (duckdb.Error, OSError) as error:
        if os.strerror(errno.ENOSPC) in str(error) or "max_temp_directory_size" in str(error):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
        if "Out of Memory" in str(error):
            raise ValueError("the sort needs more memory than it was given; raise memory") from None
        raise


class Sorter:
    """Ids follow the sorted names, so that nothing depends on the order of the rows.

    Attributes:
        sides: the names, in their stored form.
        relations: their names, sorted.
    """

    def __init__(self, engine: duckdb.DuckDBPyConnection, parsed: Parsed, rows: int) -> None:
        self._engine, self._parsed, self._rows = engine, parsed, rows
        files = [path.as_posix() for path in parsed.folder.glob("rows-*.parquet")]
        table = engine.read_parquet(files, union_by_name=True, hive_partitioning=False)
        table.create_view("given")
        self._types = dict(zip(table.columns, map(str, table.types), strict=True))
        self._values = [name for name in Piece._fields if name in self._types]
        self._kind = parsed.layout.kind
        by_name = [own for _, own in sorted(parsed.relations.items())]
        self.relations = tuple(name for _, name in by_name)
        self._places = np.argsort([number for number, _ in by_name]).tolist()
        self.sides: list[dict[str, Any]] = []

    def number_names(self) -> Outline:
        groups = [["source"], ["target"]] if self._kind == "bipartite" else [["source", "target"]]
        sizes = [self._number(side, ends) for side, ends in enumerate(groups)]
        time = {"BIGINT": np.int64, "DOUBLE": np.float64}.get(self._types.get("time", ""))
        weight = np.float32 if self._parsed.is_single else np.float64
        own = len(self.relations), time, weight if "weight" in self._types else None
        return Outline(as_shape((sizes[0], sizes[-1]), "the graph"), self._kind, *own)

    def non_links(self) -> Spool:
        spool, relation = Spool(self._parsed.folder, np.int64, 3), "relation" * bool(self.relations)
        if self._one("SELECT bool_or(is_denied) FROM given"):
            ends = (
                "unnest([u, v]), {}, unnest([v, u])" if self._kind == "undirected" else "u, {}, v"
            )
            rows = f"SELECT {ends.format(relation or 0)} FROM ({self._by_id('is_denied')})"
            for columns in self._batches(f"SELECT DISTINCT * FROM ({rows}) ORDER BY ALL"):
                spool.append(np.stack(columns, axis=1))
        return spool

    def links(self, progress: Callable[[float], None]) -> Iterator[Piece]:
        """As `Links.tidied` leaves them, and both ways if they are undirected."""
        keeps_loops = self._kind == "bipartite" or (self._kind == "directed" and self.relations)
        rows = self._by_id("NOT is_denied" + ("" if keeps_loops else " AND a.id != b.id"))
        key, count = "u << 32 | v", self._one("SELECT count(*) FROM given")
        if self._kind == "undirected":
            key, count = "unnest([u << 32 | v, v << 32 | u])", 2 * count
            if {"time", "weight"} & set(self._values):
                self._engine.execute(f"CREATE TABLE links AS {rows}")
                rows = "FROM links" + " WHERE u < v" * self._is_mirrored()
        columns, done = ", ".join([f"{key} AS key", *self._values]), 0
        for batch in self._batches(f"SELECT {columns} FROM ({rows}) ORDER BY ALL"):
            yield Piece(**dict(zip(["key", *self._values], batch, strict=True)))
            progress((done := done + len(batch[0])) / count)

    def _number(self, side: int, ends: list[str]) -> int:
        selects, types = (
            [f"SELECT {end} FROM given" for end in ends],
            [self._types[x] for x in ends],
        )
        if self._parsed.nodes is not None:
            listed = self._parsed.nodes.sides[side]
            names = pa.array(listed) if listed.dtype.kind == "i" else spellings(listed)
            self._engine.register(f"listed{side}", pa.table({"name": names}))
            selects.append(f"FROM listed{side}")
            types.append("BIGINT" if listed.dtype.kind == "i" else "VARCHAR")
        kind = self._types[f"side{side}"] = "VARCHAR" if "VARCHAR" in types else "BIGINT"
        every = " UNION ALL ".join(
            f"SELECT name::{kind} AS name FROM ({x}) t(name)" for x in selects
        )
        value = f"CASE WHEN regexp_full_match(name, '{WHOLE_NUMBER}') THEN name::DOUBLE END"
        order = "name" if kind == "BIGINT" else f"{value} NULLS LAST, name"
        self._engine.execute(
            f"CREATE TABLE side{side} AS SELECT name, row_number() OVER (ORDER BY {order}) - 1 AS id "
            f"FROM (SELECT DISTINCT name FROM ({every}))"
        )
        numbers, offsets, text = (Spool(self._parsed.folder, x) for x in ("i8", "i8", "u1"))
        offsets.append([0])
        for batch in self._reader(f"SELECT name FROM side{side} ORDER BY id"):
            if kind == "BIGINT":
                numbers.append(batch[0].to_numpy())
                continue
            _, starts, content = (names := batch[0].cast(pa.large_string())).buffers()
            bounds = np.frombuffer(starts, np.int64)[names.offset :][: len(names) + 1]
            offsets.append(bounds[1:] - bounds[0] + text.size)
            text.append(np.frombuffer(content, np.uint8)[bounds[0] : bounds[-1]])
        is_text = kind == "VARCHAR" or all(self._parsed.is_text[x == "target"] for x in ends)
        own = (numbers, None, None) if kind == "BIGINT" else (None, offsets, text)
        fields = "numbers", "offsets", "text", "is_text"
        self.sides.append(dict(zip(fields, (*own, is_text), strict=True)))
        return numbers.size + offsets.size - 1

    def _by_id(self, condition: str) -> str:
        last = len(self.sides) - 1
        relation = f"{self._places}[relation + 1] AS relation"
        values = [relation if name == "relation" else name for name in self._values]
        return (
            f"SELECT {', '.join(['a.id AS u', 'b.id AS v', *values])} FROM given "
            f"JOIN side0 a ON a.name = source::{self._types['side0']} "
            f"JOIN side{last} b ON b.name = target::{self._types[f'side{last}']} WHERE {condition}"
        )

    def _is_mirrored(self) -> bool:
        """Whether the backward rows are the mirror images of the forward ones."""
        is_timed = "time" in self._values
        same = [name for name in self._values if is_timed or name != "weight"]
        amount = "1" if is_timed else "weight"
        forward, backward = (f"fsum(if(u {sign} v, {amount}, 0))" for sign in "<>")
        groups = ", ".join(["least(u, v)", "greatest(u, v)", *same])
        uneven = f"SELECT 1 FROM links GROUP BY {groups} HAVING {forward} != {backward}"
        is_one_sided = self._one("SELECT bool_and(u < v) OR bool_and(u > v) FROM links")
        return not is_one_sided and not self._one(f"SELECT EXISTS ({uneven})")

    def _one(self, query: str) -> Any:
        return self._engine.sql(query).fetchall()[0][0]

    def _reader(self, query: str) -> pa.RecordBatchReader:
        return self._engine.sql(query).to_arrow_reader(self._rows)

    def _batches(self, query: str) -> Iterator[list[Any]]:
        return ([column.to_numpy() for column in batch.columns] for batch in self._reader(query))
