"""One table after another, from files that need not fit in memory."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .._errors import Complaint, reading
from .._files import ZIP, opened
from .._formats import delimited, format_of, parquet
from .._objects import edge_table
from .._options import Options
from .._table import FILE, Table

#: A row of text is taken to have this many characters.
_LINE = 24


@dataclass(frozen=True)
class Pieces:
    """Each pass reads the input anew, and gives each table with the share that is then done.

    Parquet and delimited text come `rows` at a time, or so. Any other input comes whole.
    """

    edges: Any
    options: Options
    named: list[Any]  # the columns that options name
    rows: int

    def __iter__(self) -> Iterator[tuple[Table, float]]:
        if not (paths := self.paths()):
            yield edge_table(self.edges, self.options, self.named, []), 1
            return
        first, options = None, self.options
        names = tuple(path.name for path in paths) if len(paths) > 1 else ()
        for number, path in enumerate(paths):
            with reading(path):
                for table, done in self._of_file(path, options):
                    first = first or table
                    if (table.header, table.width) != (first.header, first.width):
                        theirs = list(first.header) or f"{first.width} without a header"
                        raise Complaint(f"its columns differ from those of {paths[0]}: {theirs}")
                    places = table.places + number * FILE
                    yield replace(table, places=places, files=names), (number + done) / len(paths)
            if first is not None and not first.header:
                options = replace(options, header=False)

    def paths(self) -> list[Path]:
        listed = self.edges if isinstance(self.edges, list | tuple) else [self.edges]
        if not all(isinstance(path, str | os.PathLike) for path in listed):
            return []
        found = []
        for path in (Path(os.path.expanduser(path)) for path in listed):
            if path.exists() and not (path.is_dir() or path.is_file()):
                raise Complaint("a pipe cannot be read twice", "save it as a file")
            files = sorted(filter(_is_data, path.iterdir())) if path.is_dir() else []
            is_text = files and all(x.is_file() and self._format(x) == "table" for x in files)
            found += files if is_text else [path]
        return found

    def _format(self, path: Path) -> str:
        """The format, or "" for a zip archive or compressed Parquet, which cannot be streamed."""
        if path.is_dir():
            return "parquet"
        with path.open("rb") as file, opened(file, path.name) as (stream, extension):
            head = stream.read(4096)
            form = self.options.format or format_of(head, extension)
            is_packed = head.startswith(ZIP) or (form == "parquet" and stream is not file)
        return "" if is_packed else form

    def _of_file(self, path: Path, options: Options) -> Iterator[tuple[Table, float]]:
        if (form := self._format(path)) == "parquet":
            yield from parquet.read_in_pieces(path, self.rows)
        elif form == "table":
            with path.open("rb") as file, opened(file, path.name) as (stream, _):
                size = max(path.stat().st_size, 1)
                for table in delimited.read_in_pieces(stream, options, self.rows * _LINE):
                    yield table, min(file.tell() / size, 1)
        else:
            yield edge_table(path, options, self.named, []), 1


def _is_data(path: Path) -> bool:
    return not path.name.startswith(parquet.CLUTTER)
