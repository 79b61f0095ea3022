"""The one table of cells that every input becomes, with the line numbers that messages need."""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._errors import Complaint

Cells: TypeAlias = pa.Array | pa.ChunkedArray
#: Where rows come from several files, the places in each start at a multiple of this.
FILE = 2**40


@dataclass(frozen=True)
class Table:
    """Columns of equal length: text, or whatever type the input stores."""

    cells: pa.Table
    places: np.ndarray  # Each row's number in the input, counted in `unit`s from 1.
    unit: str = "line"
    header: tuple[str, ...] = ()
    commented_header: tuple[str, ...] = ()  # A comment that may or may not name the columns.
    files: tuple[str, ...] = ()  # Their names, if there are several.

    # What only objects in memory have:
    labels: tuple[Any, ...] = ()  # A DataFrame's own, which need not be text.
    is_pivoted: bool = False
    originals: dict[str, Any] = field(default_factory=dict)  # What a cell was before it was text.
    features: Any = None

    # What only an input made for graphs can say:
    is_graph: bool = False  # The first two columns are the ends.
    directed: bool = False
    bipartite: bool = False
    nodes: tuple[pa.Array, ...] = ()  # With or without an edge: all, or sources and targets.
    #: What the order of `nodes` gives: their ids, or only the positions by which users ask.
    order: Literal["ids", "positions", None] = None

    @classmethod
    def numbered(cls, cells: pa.Table, unit: str, **facts: Any) -> Self:
        return cls(
            cells, np.arange(1, cells.num_rows + 1), unit, tuple(cells.column_names), **facts
        )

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
        return self.slice(1).under(self.row(0))

    def under(self, header: tuple[str, ...]) -> Self:
        """Without the header's copies: files joined end to end repeat it."""
        copies = reduce(pc.and_, map(pc.equal, self.cells.columns, header)).to_numpy()
        rows = self.take(np.flatnonzero(~copies)) if copies.any() else self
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
        return self._spelled(self.cells.column(column), column)

    def distinct(self, column: int) -> pa.Array:
        """Each value of `text` once. Only those are spelled out."""
        return self._spelled(pc.unique(self.cells.column(column)), column)

    def sample(self, column: int) -> list[str]:
        return self._spelled(self.cells.column(column)[:100], column).to_pylist()

    def is_blank(self, column: int) -> bool:
        return not any(self.sample(column)) and not any(self.distinct(column).to_pylist())

    def shared(self, names: int | list[str], *columns: int) -> int:
        """How many of the names, or of a column's values, stand in any of the other columns."""
        own = self.distinct(names) if isinstance(names, int) else pa.array(names, pa.large_string())
        return count(pc.is_in(own, pa.concat_arrays(map(self.distinct, columns))))

    def label(self, column: int) -> str:
        named = self.header and self.header[column]
        return f"column {named!r}" if named else f"column {column + 1}"

    def error(self, row: int, cause: str, advice: str = "") -> Complaint:
        file, place = divmod(self.places[row], FILE)
        within = f" of {self.files[file]}" if self.files else ""
        return Complaint(cause, advice, f"{self.unit} {place}{within}")

    def _spelled(self, cells: Cells, column: int) -> Cells:
        try:
            if pa.types.is_floating(cells.type):
                whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**63))
                digits = pc.if_else(whole, cells, None).cast(pa.int64()).cast(pa.string())
                cells = pc.coalesce(digits, cells.cast(pa.string()))
            return cells.cast(pa.large_string()).fill_null("")
        except pa.ArrowException:
            cause = f"{self.label(column)} must hold text, numbers or dates, found {cells.type}"
            raise Complaint(cause) from None


def first(mask: Cells) -> int | None:
    """The position of the first true value."""
    position = pc.index(mask, True).as_py()
    return None if position < 0 else position


def count(mask: Cells) -> int:
    return pc.sum(mask, min_count=0).as_py()


def is_text(cells: Cells) -> bool:
    return pa.types.is_large_string(cells.type)
