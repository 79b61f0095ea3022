"""Open a file and hand it to the library that knows its format."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io

from graphsparse.io._errors import ContentError, ReadError, option
from graphsparse.io._table import Table

MAX_BYTES = 4 * 2**30


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Report whatever is wrong with the file's content as a ReadError that names the file."""
    try:
        yield Path(os.path.expanduser(path))
    except ContentError as error:
        raise ReadError(str(path), *error.parts) from None


def load(path: Path, encoding: str) -> Table | str:
    """A Parquet file's table, or any other file's text with ``\\n`` for each line end."""
    with path.open("rb") as file:
        _check_size(path.stat().st_size)
        magic = file.peek(4)
        if magic.startswith(b"PAR1"):
            return _parquet(path)
        opened = gzip.GzipFile(fileobj=file) if magic.startswith(b"\x1f\x8b") else file
        blocks, size = [], 0
        try:
            with io.TextIOWrapper(opened, encoding) as stream:
                while block := stream.read(2**24):
                    blocks.append(block)
                    _check_size(size := size + len(block))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ContentError(f"the gzip data is truncated or damaged ({error})") from None
        except LookupError:
            raise ValueError(f"encoding must name a text encoding, got {encoding!r}") from None
        except UnicodeError:
            raise _not_text(encoding) from None
    text = "".join(blocks).replace("\ufeff", "")  # Files joined end to end have several marks.
    if "\0" in text:
        raise _not_text(encoding)
    return text


def is_matrix_market(path: Path, text: str) -> bool:
    # Without its banner a .mtx file is refused, or its size line would pass for an edge.
    banner = text[:100].lstrip().lower().startswith(("%%matrixmarket", "%matrixmarket"))
    return banner or path.name.lower().endswith((".mtx", ".mtx.gz"))


def is_konect_bipartite(text: str) -> bool:
    """KONECT numbers both sides from 1, and only its first line tells them apart."""
    return text.startswith("% bip ")


def matrix_market(text: str, *, mirror: bool) -> tuple[Table, bool]:
    """A matrix's entries, and whether it is rectangular. `mirror` adds what symmetry implies."""
    content = f"{text.strip()}\n".encode()
    try:
        rows, columns, entries, layout, field, _ = scipy.io.mminfo(io.BytesIO(content))
        if layout != "coordinate" or field == "complex":
            raise ValueError(f"expected real entries in coordinate form, found {layout} {field}")
        if entries > text.count("\n"):  # SciPy would allocate them before it looks.
            raise ValueError(f"truncated: it has fewer than the {entries} entries it declares")
        matrix = scipy.io.mmread(io.BytesIO(content))
    except (ValueError, OverflowError) as error:
        raise ContentError(f"cannot be read as Matrix Market ({error})") from None
    cells = {"row": matrix.row + 1, "column": matrix.col + 1}
    if field != "pattern":
        cells["value"] = matrix.data
    # SciPy puts the mirrored entries after the listed ones.
    return _numbered(pa.table(cells)[: None if mirror else entries], "entry"), rows != columns


def _parquet(path: Path) -> Table:
    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            _check_size(sum(group.total_byte_size for group in groups))
            cells = file.read()
    except (pa.ArrowException, OSError) as error:
        cause = " ".join(str(error).split())
        raise ContentError(f"the Parquet data is truncated or damaged ({cause})") from None
    # pandas stores its index last; here it comes first, as in the same frame saved as CSV.
    index = (cells.schema.pandas_metadata or {}).get("index_columns", [])
    for span in index:  # An index of evenly spaced numbers is stored only as its bounds.
        if isinstance(span, dict) and span["name"] is not None:
            numbers = pa.array(np.arange(span["start"], span["stop"], span["step"]))
            if len(numbers) != cells.num_rows:
                raise ContentError(f"the index {span['name']!r} does not match the rows")
            cells = cells.add_column(0, str(span["name"]), numbers)
    order = sorted(range(cells.num_columns), key=lambda i: cells.field(i).name not in index)
    return _numbered(cells.select(order), "row")


def _numbered(cells: pa.Table, unit: str) -> Table:
    if not cells.num_rows:
        raise ContentError("the file has no data rows")
    return Table(cells, np.arange(1, cells.num_rows + 1), unit, tuple(cells.column_names))


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ContentError(f"the data is larger than the limit of {MAX_BYTES / 2**30:g} GiB")


def _not_text(encoding: str) -> ContentError:
    return ContentError(
        f"the file is not {encoding} text; set ",
        option("encoding"),
        " (Windows often writes cp1252 "
        "or utf-16) or, if it is a workbook or an archive, save the table as CSV",
    )
