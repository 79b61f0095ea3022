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

_SCORED = {"source": pa.string(), "target": pa.string(), "score": pa.float64()}
_WITH_SHARED = pa.schema(
    _SCORED | {"num_shared": pa.int64(), "shared_neighbors": pa.list_(pa.string())}
)
_WITH_WHY = pa.schema(_SCORED | {"why": pa.string()})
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

    def __init__(self, names: Sequence[str], schema: pa.Schema, separator: str) -> None:
        self._cells, self._schema, self._separator = [*map(_as_text, names)], schema, separator

    def encode(self, links: Sequence[Link]) -> bytes:
        return _delimited(map(self._row, links), self._separator).encode()

    def write(self, pieces: Iterable[bytes], file: BinaryIO) -> None:
        file.write(_delimited([self._schema.names], self._separator).encode())
        file.writelines(pieces)

    def _row(self, link: Link) -> tuple[object, ...]:
        scored = self._cells[link.source], self._cells[link.target], f"{link.score:.7g}"
        if self._schema is _WITH_WHY:
            return *scored, _as_text(link.why)
        shared = _delimited([[self._cells[node] for node in link.shared]], ";").removesuffix("\n")
        return *scored, len(link.shared), shared


class ParquetLinks:
    """As `DelimitedLinks`, but with typed columns, and names that need no escaping."""

    def __init__(self, names: Sequence[str], schema: pa.Schema) -> None:
        self._names, self._schema = names, schema

    def encode(self, links: Sequence[Link]) -> pa.RecordBatch:
        columns = {
            "source": [self._names[link.source] for link in links],
            "target": [self._names[link.target] for link in links],
            "score": [link.score for link in links],
            "num_shared": [len(link.shared) for link in links],
            "shared_neighbors": [[self._names[node] for node in link.shared] for link in links],
            "why": [link.why for link in links],
        }
        return pa.record_batch([columns[name] for name in self._schema.names], schema=self._schema)

    def write(self, pieces: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
        with parquet.ParquetWriter(file, self._schema) as writer:
            for piece in pieces:
                writer.write_batch(piece)


def format_for(
    path: Path | None, names: Sequence[str], with_why: bool
) -> DelimitedLinks | ParquetLinks:
    schema = _WITH_WHY if with_why else _WITH_SHARED
    name = Path("" if path is None else path.name.lower())
    ending = Path(name.stem).suffix if name.suffix in _COMPRESSORS else name.suffix
    if ending in (".parquet", ".pq"):
        return ParquetLinks(names, schema)
    return DelimitedLinks(names, schema, "\t" if ending == ".tsv" else ",")


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """Replaces the file, or the one that it links to, once it is complete."""
    compress = _COMPRESSORS.get(path.suffix.lower(), nullcontext)
    with atomic_write(path.resolve()) as draft, compress(draft) as file:
        yield file


def check_outputs(outputs: dict[str, Path | None], *inputs: Path | None) -> None:
    """Refuses, before any work, a flag's file that cannot be written or would spoil another."""
    taken: dict[Path, str] = {}
    for flag, output in outputs.items():
        if output is None:
            continue
        if (other := taken.setdefault(output.resolve(), flag)) != flag:
            raise ValueError(f"{other} and {flag} both name {output}; choose two files")
        if not output.resolve().parent.is_dir():
            raise ValueError(f"cannot write {output}: there is no folder {output.resolve().parent}")
        if not output.exists():
            continue
        if not output.is_file():
            raise ValueError(f"{flag} {output} is a folder or a device; name a file")
        if any(path is not None and path.exists() and output.samefile(path) for path in inputs):
            raise ValueError(f"{flag} {output} would replace the input; choose another file")


def _as_text(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) else cell


def _delimited(rows: Iterable[Sequence[object]], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()
