"""Predicted links as a file, in the format that its name asks for."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from .._storage.atomic import atomic_write

#: A spreadsheet runs a cell with one of these starts as a formula, unless it is a plain number.
#: Such a name gets a leading quote. So does one that looks as if it had got one, to stay distinct.
_FORMULA = re.compile(r"'*(?![+-]\d+(\.\d+)?\Z)[=+\-@\t\r]")
_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", fileobj=file, mtime=0),
    ".bz2": lambda file: bz2.open(file, "wb"),  # noqa: SIM115
    ".xz": lambda file: lzma.open(file, "wb"),  # noqa: SIM115
}
_PARQUET = ".parquet", ".pq"
#: Endings that promise a format which is not written. Any other gets CSV.
_UNWRITTEN = re.compile(
    r"\.(xls[xmb]?|ods|jsonl?|ndjson|xml|html?|feather|arrow|orc|avro|h5|hdf5?|db|sqlite3?|"
    r"np[yz]|pt|pkl|pickle|mat|mtx|graphml|gexf|gml|zip|zst|lz4|7z|tar|tgz|pdf)"
)


def write_links(
    links: pd.DataFrame | Iterable[pd.DataFrame], file: str | os.PathLike[str] | BinaryIO
) -> None:
    """Writes predicted links as they come. A file is replaced only once it is complete.

    In CSV and TSV, a name that a spreadsheet would run as a formula gets a leading `'`.

    Args:
        links: what `LinkPredictor.predict` or `stream` returned.
        file: an open binary file, for CSV, or a path that ends in .csv, .tsv or .parquet, and
            perhaps a further .gz, .bz2 or .xz.
    """
    pieces = [links] if isinstance(links, pd.DataFrame) else links
    if not isinstance(file, str | os.PathLike):
        _write_text(pieces, file, ",")
        return
    ending = link_format(file)
    compress = _COMPRESSORS.get(Path(file).suffix.lower(), nullcontext)
    with atomic_write(file) as draft, compress(draft) as out:
        if ending in _PARQUET:
            _write_parquet(pieces, out)
        else:
            _write_text(pieces, out, "\t" if ending == ".tsv" else ",")


def link_format(path: str | os.PathLike[str]) -> str:
    """Checks a name for `write_links`, before any work is spent on the links.

    Args:
        path: the file to be written.

    Returns:
        The ending that decides its format, such as ".csv".
    """
    name = Path(Path(path).name.lower())
    ending = Path(name.stem).suffix if name.suffix in _COMPRESSORS else name.suffix
    if _UNWRITTEN.fullmatch(ending):
        raise ValueError(f"cannot write {path}: links are written as .csv, .tsv or .parquet")
    return ending


def _write_text(pieces: Iterable[pd.DataFrame], file: BinaryIO, separator: str) -> None:
    for number, piece in enumerate(pieces):
        rows = zip(*(_cells(column) for _, column in piece.items()), strict=True)
        file.write(_delimited(rows if number else chain([piece.columns], rows), separator).encode())


def _cells(column: pd.Series) -> Sequence[object]:
    if column.name == "score":
        return [f"{score:.7g}" for score in column.tolist()]
    if column.name == "shared_neighbors":
        return [_joined(names) for names in column.tolist()]
    if column.dtype.kind in "iuf":
        return column.tolist()
    codes, distinct = pd.factorize(column)  # A missing value has the code -1.
    return np.array([*map(_as_text, distinct), ""], object)[codes]  # type: ignore[return-value]


def _joined(names: Sequence[object]) -> str:
    """The names in one cell, separated by semicolons and quoted as in CSV."""
    text = ";".join(map(str, names))
    if text.count(";") < len(names) and not re.search(r"[\"'=+\-@\t\r\n]", text):
        return text
    return _delimited([[*map(_as_text, names)]], ";").removesuffix("\n")


def _as_text(name: object) -> str:
    return f"'{name}" if _FORMULA.match(str(name)) else str(name)


def _delimited(rows: Iterable[Sequence[object]], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _write_parquet(pieces: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    tables = map(_as_arrow, pieces)
    if (first := next(tables, None)) is not None:
        with parquet.ParquetWriter(file, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)


def _as_arrow(piece: pd.DataFrame) -> pa.Table:
    """Types follow the columns' dtypes and not their values, so every piece has one schema."""

    def typed(values: list[Any], dtype: Any, is_missing: np.ndarray | None = None) -> pa.Array:
        if dtype.kind in "iuf":
            return pa.array(values, pa.from_numpy_dtype(dtype))
        return pa.array([*map(str, values)], pa.string(), mask=is_missing)

    columns = {
        name: typed(column.tolist(), column.dtype, column.isna().to_numpy())
        for name, column in piece.items()
        if name != "shared_neighbors"
    }
    if "shared_neighbors" in piece:
        lists = piece["shared_neighbors"].tolist()
        offsets = pa.array(np.cumsum([0, *map(len, lists)]), pa.int32())
        names = typed([*chain.from_iterable(lists)], piece["source"].dtype)
        columns["shared_neighbors"] = pa.ListArray.from_arrays(offsets, names)
    return pa.table(columns)
