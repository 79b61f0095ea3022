"""Predicted links as a file, in the format that its name asks for."""

import bz2
import csv
import gzip
import io
import lzma
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import parquet

from .._predictors.lists import Link
from .._storage.atomic import atomic_write

_SCHEMA = pa.schema(
    {
        "source": pa.string(),
        "target": pa.string(),
        "score": pa.float64(),
        "num_shared": pa.int64(),
        "shared_neighbors": pa.list_(pa.string()),
    }
)
#: A spreadsheet runs a cell with one of these starts as a formula, unless it is a plain number.
#: Such a name gets a leading quote. So does one that looks as if it had got one, to stay distinct.
_FORMULA = re.compile(r"'*(?![+-]\d+(\.\d+)?\Z)[=+\-@\t\r]")
_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", fileobj=file, mtime=0),
    ".bz2": lambda file: bz2.open(file, "wb"),  # noqa: SIM115
    ".xz": lambda file: lzma.open(file, "wb"),  # noqa: SIM115
}
#: Endings that promise a format which is not written.
UNWRITTEN = (".xlsx", ".xls", ".json", ".jsonl", ".feather", ".zip", ".zst")


class DelimitedLinks:
    """Any rank can `encode` some links; the leader then has `write` join the pieces."""

    def __init__(self, names: Sequence[str], separator: str = ",") -> None:
        self._cells = ["'" + name if _FORMULA.match(name) else name for name in names]
        self._separator = separator

    def encode(self, links: Sequence[Link]) -> bytes:
        return _delimited(map(self._row, links), self._separator).encode()

    def write(self, pieces: Iterable[bytes], file: BinaryIO) -> None:
        file.write(_delimited([_SCHEMA.names], self._separator).encode())
        file.writelines(pieces)

    def _row(self, link: Link) -> tuple[str, str, str, int, str]:
        shared = _delimited([[self._cells[node] for node in link.shared]], ";").removesuffix("\n")
        ends = self._cells[link.source], self._cells[link.target]
        return *ends, f"{link.score:.7g}", len(link.shared), shared


class ParquetLinks:
    """As `DelimitedLinks`, but with typed columns, and names that need no escaping."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def encode(self, links: Sequence[Link]) -> pa.RecordBatch:
        columns = [
            [self._names[link.source] for link in links],
            [self._names[link.target] for link in links],
            [link.score for link in links],
            [len(link.shared) for link in links],
            [[self._names[node] for node in link.shared] for link in links],
        ]
        return pa.record_batch(columns, schema=_SCHEMA)

    def write(self, pieces: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
        with parquet.ParquetWriter(file, _SCHEMA) as writer:
            for piece in pieces:
                writer.write_batch(piece)


def format_for(path: Path | None, names: Sequence[str]) -> DelimitedLinks | ParquetLinks:
    name = Path("" if path is None else path.name.lower())
    ending = Path(name.stem).suffix if name.suffix in _COMPRESSORS else name.suffix
    if ending in (".parquet", ".pq"):
        return ParquetLinks(names)
    return DelimitedLinks(names, "\t" if ending == ".tsv" else ",")


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """Replaces the file, or the one that it links to, once it is complete."""
    compress = _COMPRESSORS.get(path.suffix.lower(), nullcontext)
    with atomic_write(path.resolve()) as draft, compress(draft) as file:
        yield file


def _delimited(rows: Iterable[Sequence[object]], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()
