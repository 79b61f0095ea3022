"""Reads a table's pieces by the rules of `read_edges`, and stores their rows for sorting."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .._columns import Asked
from .._errors import Complaint
from .._keep import keep_mask, no_row_has, tested_column
from .._layout import Layout, read_values
from .._links import Links
from .._non_links import find_non_links, only_non_links
from .._numbering import names_in, number_nodes
from .._odd_names import check_names
from .._plausible import names_two_sides
from .._spelling import are_whole_numbers, spell
from .._table import Cells, Table, is_text
from .pieces import Pieces
from .witnesses import followed_by, witnesses

#: Odd names are looked for in this many rows.
_CHECKED = 100_000


class Parsed:
    """A table's rows as temporary Parquet files.

    Their columns are source, target and is_non_link, and any of relation, time and weight.

    Attributes:
        is_text: for each end, whether its names were text. Whole numbers are stored as integers.
        nodes: those that the input lists beside its edges.
        relations: by spelling, each relation's number in the files and its name.
        fits_float32: whether float32 holds every weight exactly.
    """

    def __init__(
        self, pieces: Pieces, asked: Asked, keep: str | None, dayfirst: bool | None, folder: Path
    ) -> None:
        self._pieces, self._keep, self._dayfirst, self.folder = pieces, keep, dayfirst, folder
        first = next((table for table, _ in pieces if len(table)), None)
        if first is None:
            raise Complaint("there are no data rows")
        self.layout = layout = Layout.of(first, asked, None, pieces.options)
        is_open = pieces.options.directed is None and layout.kind == "undirected"
        if is_open and "relation" in layout.roles and not first.is_graph:
            self.layout = layout._replace(kind="directed")
        self.columns, self._first = self.layout.columns(first), first.slice(0, _CHECKED)
        self._tested = None if keep in (None, "all") else tested_column(first, str(keep))
        self.files: list[Path] = []
        self.relations: dict[str, tuple[int, Any]] = {}
        self.is_text, self.dated, self.fits_float32 = [True, True], False, True
        self.nodes = self._names(first)[0] if first.nodes else None

    def write(self, notes: list[Complaint], progress: Callable[[float], None]) -> None:
        layout, first, count, links = self.layout, self._first, 0, 0
        settled = {*layout.ends, layout.roles.get("relation")}
        if layout.roles.get("time") is not None and not is_text(first.cells[layout.roles["time"]]):
            settled.add(layout.roles["time"])
        others = [column for column in range(first.width) if column not in settled]
        tested = [] if self._tested is None else [self._tested]
        for_keep = witnesses((table for table, _ in self._pieces), tested)
        start = 0.3 * bool(others)  # the share of the progress that finding witnesses takes
        for_values = witnesses(self._kept(for_keep, lambda done: progress(start * done)), others)
        tables = self._kept(for_keep, lambda done: progress(start + (1 - start) * done))
        for number, table in enumerate(tables):
            if not count:
                is_guessed = layout.is_guessed and not self._pieces.options.separator
                notes += check_names(*self._names(table.slice(0, _CHECKED)), find_lists=is_guessed)
            rows = self._rows(table, for_values)
            count += len(rows)
            links += len(rows) - pc.sum(rows["is_non_link"]).as_py()
            self.files.append(self.folder / f"rows-{number}.parquet")
            pq.write_table(rows, self.files[-1], use_dictionary=False, write_statistics=False)
        if not count:
            raise no_row_has(first, str(self._keep))
        if not links:
            raise only_non_links()

    def clear(self) -> None:
        """Deletes the files, to free their disk space."""
        while self.files:
            self.files.pop().unlink()

    def _names(self, table: Table) -> Any:
        return number_nodes(table, self.layout.ends, self.layout.kind == "bipartite")

    def _kept(self, witness: Table | None, progress: Callable[[float], None]) -> Iterator[Table]:
        """One pass over the pieces, with only the rows that `keep` selects."""
        for table, done in self._pieces:
            if self._tested is not None and len(table):
                options = str(self._keep), self._pieces.options.decimal, self._dayfirst
                mask = keep_mask(followed_by(table, witness), *options)
                table = table.take(np.flatnonzero(mask[: len(table)]))
            if len(table):
                yield table
            progress(done)

    def _rows(self, own: Table, witness: Table | None) -> pa.Table:
        layout, options, table = self.layout, self._pieces.options, followed_by(own, witness)
        if options.bipartite is None and layout.kind != "bipartite":
            names_two_sides(own, layout.ends)  # which may refuse
        source, target = (self._stored(table, end) for end in (0, 1))
        alike = [
            x if source.type == target.type else x.cast("large_utf8") for x in (source, target)
        ]
        pairs = np.zeros((2, len(table)), np.int8)  # stand-in ids, which only tell self-loops
        pairs[1] = pc.not_equal(*alike)
        rows = Links(pairs, (1, 2), layout.kind, dated=False)
        rows, relations = read_values(table, layout, rows, options.decimal, self._dayfirst)
        is_non_link = np.zeros(len(table), bool)
        if self._keep != "all":
            is_non_link = find_non_links(table, layout.roles, self._tested, rows)
        columns = {"source": source, "target": target, "is_non_link": is_non_link}
        if rows.relation is not None:
            known = [self._relation(name) for name in relations]
            columns["relation"] = np.array(known, np.int32)[rows.relation]
        if rows.time is not None:
            columns["time"], self.dated = rows.time, bool(rows.dated)
        if (weight := rows.weight) is not None:
            is_bad = (weight <= 0) & ~is_non_link & rows.can_link(pairs)
            if is_bad.any():
                cause = f"weights must be positive, but this one is {weight[is_bad][0]:g}"
                raise table.error(
                    int(is_bad.argmax()), cause, "set {keep}, or set {weight} to 'none'"
                )
            columns["weight"] = weight
            self.fits_float32 &= np.array_equal(weight.clip(-1e20, 1e20).astype(np.float32), weight)
        return pa.table(columns)[: len(own)]

    def _relation(self, name: Any) -> int:
        name = name if type(name) in (int, str) else spell(name)  # as a file can hold it
        return self.relations.setdefault(spell(name), (len(self.relations), name))[0]

    def _stored(self, table: Table, end: int) -> Cells:
        """One end's names: as integers if all are whole numbers, and otherwise as text."""
        column = self.layout.ends[end]
        cells = names_in(table, column)
        is_number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        self.is_text[end] &= not is_number
        try:
            if is_number or are_whole_numbers(table.text(column)[:100]).all():
                numbers = cells.cast(pa.int64())
                if is_number or numbers.cast(pa.large_string()).equals(table.text(column)):
                    return numbers
        except pa.ArrowException:
            pass
        return table.text(column)
