"""Numbers the names and sorts the links with DuckDB, which spills to disk what does not fit."""

import errno
import glob
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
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
#: One sort takes at most this many times its memory in rows.
_SORTED_AT_ONCE = 4.0
#: Sources are counted in this many ranges.
_BINS = 1 << 14


@contextmanager
def sorter(parsed: Parsed, memory: int, rows: int) -> Iterator["Sorter"]:
    database = parsed.folder / "sorting.db"
    config = {
        "memory_limit": f"{memory}B",
        "threads": max(min(torch.get_num_threads(), int(memory / _PER_THREAD)), 1),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
    }
    try:
        with duckdb.connect(database, config=config) as engine:  # type: ignore[arg-type]
            engine.execute("SET enable_progress_bar = false")
            yield Sorter(engine, parsed, memory, rows)
        database.unlink()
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

    def __init__(
        self, engine: duckdb.DuckDBPyConnection, parsed: Parsed, memory: int, rows: int
    ) -> None:
        self._engine, self._parsed, self._memory, self._rows = engine, parsed, memory, rows
        files = [glob.escape(path.as_posix()) for path in parsed.files]
        table = engine.read_parquet(files, union_by_name=True, hive_partitioning=False)
        table.create_view("given")
        self._types = dict(zip(table.columns, map(str, table.types), strict=True))
        self._values = [name for name in Piece._fields if name in self._types]
        self._kind = parsed.layout.kind
        by_name = [own for _, own in sorted(parsed.relations.items())]
        self.relations = tuple(name for _, name in by_name)
        places = np.argsort([number for number, _ in by_name]).tolist()
        self._relation = f"{places}[relation + 1]" if places else ""
        self.sides: list[dict[str, Any]] = []

    def number_names(self) -> Outline:
        groups = [["source"], ["target"]] if self._kind == "bipartite" else [["source", "target"]]
        sizes = [self._number(side, ends) for side, ends in enumerate(groups)]
        time = {"BIGINT": np.int64, "DOUBLE": np.float64}.get(self._types.get("time", ""))
        weight = np.float32 if self._parsed.fits_float32 else np.float64
        own = len(self.relations), time, weight if "weight" in self._types else None
        return Outline(as_shape((sizes[0], sizes[-1]), "the graph"), self._kind, *own)

    def join(self) -> None:
        """Replaces names by ids. Each end gets a query of its own, and so all of the memory."""
        last, given = len(self.sides) - 1, "given"
        for end, side, column, table in (
            ("source", 0, "u", "half"),
            ("target", last, "v", "numbered"),
        ):
            self._engine.execute(
                f"CREATE TABLE {table} AS SELECT {given}.* EXCLUDE {end}, id::INT AS {column} "
                f"FROM {given} JOIN side{side} ON name = {end}::{self._types[f'side{side}']}"
            )
            self._engine.execute(f"DROP {'VIEW' if given == 'given' else 'TABLE'} {given}")
            self._parsed.clear()
            given = table

    def non_links(self) -> Spool:
        spool, relation = Spool(self._parsed.folder, np.int64, 3), self._relation or 0
        ends = "unnest([u, v]), {}, unnest([v, u])" if self._kind == "undirected" else "u, {}, v"
        rows = f"SELECT {ends.format(relation)} FROM numbered WHERE is_non_link"
        for columns in self._batches(f"SELECT DISTINCT * FROM ({rows}) ORDER BY ALL"):
            spool.append(np.stack(columns, axis=1))
        return spool

    def links(self, progress: Callable[[float], None]) -> Iterator[Piece]:
        """The rows that `Links.tidied` would keep, sorted, and both ways if undirected."""
        keeps_loops = self._kind == "bipartite" or (self._kind == "directed" and self.relations)
        rows = "numbered WHERE NOT is_non_link" + " AND u != v" * (not keeps_loops)
        ways = [("u", "v"), ("v", "u")][: 1 + (self._kind == "undirected")]
        if len(ways) == 2 and {"time", "weight"} & set(self._values) and self._is_mirrored(rows):
            rows += " AND u < v"
        values = "".join(f", {self._relation if x == 'relation' else x}" for x in self._values)
        count, done = len(ways) * self._one("SELECT count(*) FROM numbered"), 0
        for first, last in pairwise(self._cuts([source for source, _ in ways], count)):
            query = " UNION ALL ".join(
                f"SELECT {a}::BIGINT << 32 | {b}{values} FROM {rows}"
                f" AND {a} >= {first} AND {a} < {last}"
                for a, b in ways
            )
            for batch in self._batches(f"FROM ({query}) ORDER BY ALL"):
                yield Piece(**dict(zip(["key", *self._values], batch, strict=True)))
                progress((done := done + len(batch[0])) / count)

    def _cuts(self, sources: list[str], count: int) -> list[int]:
        """Ranges of sources to sort in turn. Merging one long sort would take too much memory."""
        most = int(_SORTED_AT_ONCE * self._memory / (8 + 8 * len(self._values)))
        if count <= most:
            return [0, 2**31]
        width = self._one("SELECT count(*) FROM side0") // _BINS + 1
        sizes = np.zeros(_BINS, np.int64)
        for end in sources:
            for bins, own in self._batches(
                f"SELECT {end} // {width}, count(*) FROM numbered GROUP BY 1"
            ):
                sizes[bins] += own
        starts = 1 + np.flatnonzero(np.diff(sizes.cumsum() // most))
        return [0, *(starts * width).tolist(), 2**31]

    def _number(self, side: int, ends: list[str]) -> int:
        """Makes the table of one side's names and ids, spools the names, and counts them."""
        selects = [f"SELECT {end} FROM given" for end in ends]
        types = [self._types[end] for end in ends]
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
        self._engine.execute(f"CREATE OR REPLACE TABLE names AS SELECT DISTINCT * FROM ({every})")
        number = f"row_number() OVER (ORDER BY {order}) - 1"
        self._engine.execute(f"CREATE TABLE side{side} AS SELECT name, {number} AS id FROM names")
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

    def _is_mirrored(self, rows: str) -> bool:
        """Whether the backward rows are the mirror images of the forward ones."""
        is_timed = "time" in self._values
        same = [name for name in self._values if is_timed or name != "weight"]
        amount = "1" if is_timed else "weight"
        forward, backward = (f"fsum(if(u {sign} v, {amount}, 0))" for sign in "<>")
        groups = ", ".join(["least(u, v)", "greatest(u, v)", *same])
        uneven = f"SELECT 1 FROM {rows} GROUP BY {groups} HAVING {forward} != {backward}"
        is_one_sided = self._one(f"SELECT bool_and(u < v) OR bool_and(u > v) FROM {rows}")
        return not is_one_sided and not self._one(f"SELECT EXISTS ({uneven})")

    def _one(self, query: str) -> Any:
        return self._engine.sql(query).fetchall()[0][0]

    def _reader(self, query: str) -> pa.RecordBatchReader:
        return self._engine.sql(query).to_arrow_reader(self._rows)

    def _batches(self, query: str) -> Iterator[list[Any]]:
        return ([column.to_numpy() for column in batch.columns] for batch in self._reader(query))
