"""The one table that every format becomes, with the line numbers that messages need."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._errors import Complaint

Cells: TypeAlias = pa.Array | pa.ChunkedArray


@dataclass(frozen=True)
class Table:
    """Columns of equal length: text, or for a binary format whatever type it stores."""

    cells: pa.Table
    places: np.ndarray  # Each row's number in the file, counted in `unit`s from 1.
    unit: str = "line"
    header: tuple[str, ...] = ()
    commented_header: tuple[str, ...] = ()  # A comment that may or may not name the columns.
    # What only a format made for graphs can say:
    is_graph: bool = False  # The first two columns are the ends.
    bipartite: bool = False
    nodes: tuple[pa.Array, pa.Array] | None = None  # Sources and targets, with or without an edge.

    @classmethod
    def numbered(cls, cells: pa.Table, unit: str, **facts: object) -> Self:
        if not cells.num_rows:
            raise Complaint(f"the file has no {'data rows' if unit == 'row' else 'edges'}")
        table = cls(cells, np.arange(1, cells.num_rows + 1), unit, tuple(cells.column_names))
        return replace(table, **facts)  # type: ignore[arg-type]

    @property
    def width(self) -> int:
        return self.cells.num_columns

    @property
    def titles(self) -> tuple[str, ...]:
        """What may name the columns: the header or, failing that, a comment."""
        return self.header or self.commented_header

    def __len__(self) -> int:
        return len(self.places)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, cells=self.cells.take(rows), places=self.places[rows])

    def slice(self, start: int, stop: int | None = None) -> Self:
        return replace(self, cells=self.cells[start:stop], places=self.places[start:stop])

    def below_header(self) -> Self:
        """Make the first row the header. Its copies go too: files joined end to end repeat it."""
        header = self.row(0)
        copies = reduce(pc.and_, map(pc.equal, self.cells.columns, header)).to_numpy()
        rows = self.take(np.flatnonzero(~copies)) if copies[1:].any() else self.slice(1)
        return replace(rows, header=header)

    def row(self, row: int) -> tuple[str, ...]:
        return tuple(str(column[row].as_py()) for column in self.cells.columns)

    def has_text(self, column: int) -> bool:
        """Whether a column can be spelled out, as lists and raw bytes cannot."""
        try:
            self.sample(column)
        except Complaint:
            return False
        return True

    def text(self, column: int) -> pa.ChunkedArray:
        """A column as strings, with "" for a missing value, and a whole float as an integer."""
        cells = self.cells.column(column)
        try:
            if pa.types.is_floating(cells.type):
                whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**63))
                digits = pc.if_else(whole, cells, None).cast(pa.int64()).cast(pa.string())
                others = pc.if_else(pc.is_nan(cells), None, cells).cast(pa.string())
                cells = pc.coalesce(digits, others)
            return cells.cast(pa.large_string()).fill_null("")
        except pa.ArrowException:
            raise Complaint(
                f"{self.label(column)} must hold text, numbers or dates, found {cells.type}"
            ) from None

    def sample(self, column: int) -> list[str]:
        return self.slice(0, 100).text(column).to_pylist()

    def is_blank(self, column: int) -> bool:
        return not any(self.sample(column)) and first(pc.not_equal(self.text(column), "")) is None

    def names(self, column: int) -> pa.ChunkedArray:
        """A column of node names."""
        cells, names, label = self.cells.column(column), self.text(column), self.label(column)
        if (row := first(pc.equal(names, ""))) is not None:
            raise self.error(row, f"{label} is empty, but must name a node")
        if self.unit == "line" and (row := first(pc.match_substring(names, "\n"))) is not None:
            cause = "a name holds a line break, or a quote on this line is not closed"
            raise self.error(row, cause)
        if pa.types.is_floating(cells.type):
            exact = 2.0 ** (np.finfo(cells.type.to_pandas_dtype()).nmant + 1)
            if (row := first(pc.greater(pc.abs(cells), exact))) is not None:
                cause = f"{label} holds floats too large to keep every digit of a name"
                raise self.error(row, cause, "store them as integers or text")
        return names

    def label(self, column: int) -> str:
        named = self.header and self.header[column]
        return f"column {named!r}" if named else f"column {column + 1}"

    def error(self, row: int, cause: str, advice: str = "") -> Complaint:
        return Complaint(cause, advice, f"{self.unit} {self.places[row]}")


def first(mask: Cells) -> int | None:
    """The position of the first true value."""
    position = pc.index(mask, True).as_py()
    return None if position < 0 else position


def count(mask: Cells) -> int:
    return pc.sum(mask, min_count=0).as_py()


def share_names(names: Cells, *columns: Cells) -> bool:
    distinct = pc.unique(names).cast(pa.large_string())
    return any(pc.any(pc.is_in(column, distinct)).as_py() for column in columns)
