"""A file's cells, with the line numbers that error messages need."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._errors import ContentError, Part


@dataclass(frozen=True)
class Table:
    """Columns of equal length: text, or for a binary format whatever type it stores."""

    cells: pa.Table
    places: np.ndarray  # Each row's number in the file, counted in `unit`s from 1.
    unit: str = "line"
    header: tuple[str, ...] = ()
    commented_header: tuple[str, ...] = ()  # A comment that may or may not name the columns.

    @property
    def width(self) -> int:
        return self.cells.num_columns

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

    def text(self, column: int) -> pa.ChunkedArray:
        """A column as strings, with "" for a missing value."""
        cells = self.cells.column(column)
        if pa.types.is_floating(cells.type):
            cells = pc.if_else(pc.is_nan(cells), None, cells)
        try:
            return cells.cast(pa.large_string()).fill_null("")
        except pa.ArrowException:
            raise ContentError(
                f"{self.label(column)} must hold text, numbers or dates, found {cells.type}"
            ) from None

    def is_blank(self, column: int) -> bool:
        return (
            self.text(column)[0].as_py() == "" and pc.all(pc.equal(self.text(column), "")).as_py()
        )

    def names(self, column: int) -> pa.ChunkedArray:
        """A column of node names."""
        names = self.text(column)
        if (row := first(pc.equal(names, ""))) is not None:
            raise self.error(row, f"{self.label(column)} is empty, but must name a node")
        return names

    def label(self, column: int) -> str:
        named = self.header and self.header[column]
        return f"column {named!r}" if named else f"column {column + 1}"

    def error(self, row: int, *cause: Part) -> ContentError:
        return ContentError(*cause, place=f"{self.unit} {self.places[row]}")


def first(mask: pa.Array | pa.ChunkedArray) -> int | None:
    """The position of the first true value."""
    position = pc.index(mask, True).as_py()
    return None if position < 0 else position
