"""Parquet: one file, or a folder as Spark, Dask and DuckDB write it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from .._errors import Complaint, parsing
from .._files import check_size
from .._frames import from_arrow
from .._options import Options
from .._table import Table

#: A folder's files whose names start so hold no data.
CLUTTER = ".", "_", "README", "LICENSE"


def read(content: bytes, options: Options) -> Table:
    with parsing("Parquet"), pq.ParquetFile(pa.BufferReader(content)) as file:
        _check_size([file.metadata])
        return _with_index(file.read())


def read_folder(path: Path) -> Table:
    """The files in the order of their names. A folder such as ``year=2024`` gives a column."""
    with parsing("Parquet"):
        dataset = _dataset(path)
        _check_size([fragment.metadata for fragment in dataset.fragments])
        return _with_index(dataset.read())


def read_in_pieces(path: Path, rows: int) -> Iterator[tuple[Table, float]]:
    """Tables of about `rows` rows, or fewer if wide, each with the share that is then read."""
    with parsing("Parquet"):
        dataset, start = _dataset(path), 0
        total = sum(fragment.metadata.num_rows for fragment in dataset.fragments)
        for fragment in dataset.fragments:
            given = ds.get_partition_keys(fragment.partition_expression)
            with pq.ParquetFile(fragment.path, buffer_size=1 << 20, pre_buffer=False) as file:
                for batch in file.iter_batches(4 * rows // max(file.metadata.num_columns, 4) + 1):
                    cells = pa.table(batch)
                    for name in (x for x in dataset.schema.names if x in given):
                        cells = cells.append_column(name, pa.repeat(given[name], len(cells)))
                    table = _with_index(cells, range(start, start := start + len(cells)), total)
                    yield replace(table, places=table.places + start - len(cells)), start / total


def _dataset(path: Path) -> pq.ParquetDataset:
    dataset = pq.ParquetDataset(path, ignore_prefixes=list(CLUTTER))
    if not dataset.files:
        raise Complaint("the folder holds no Parquet file")
    return dataset


def _check_size(files: list[pq.FileMetaData]) -> None:
    groups = (file.row_group(i) for file in files for i in range(file.num_row_groups))
    check_size(sum(group.total_byte_size for group in groups))
    check_size(sum(4 * file.num_rows * file.num_columns for file in files))  # Runs take no bytes.


def _with_index(cells: pa.Table, rows: range | None = None, total: int | None = None) -> Table:
    """pandas stores its index last; here it comes first, as in the same frame saved as CSV.

    The cells may be just some `rows` of a `total`.
    """
    index = (cells.schema.pandas_metadata or {}).get("index_columns", [])
    for span in index:  # An index of evenly spaced numbers is stored only as its bounds.
        if isinstance(span, dict) and span["name"] is not None:
            numbers = range(span["start"], span["stop"], span["step"])
            if len(numbers) != (total or cells.num_rows):
                raise Complaint(f"the index {span['name']!r} does not match the rows")
            numbers = numbers[rows.start : rows.stop] if rows else numbers
            cells = cells.add_column(0, str(span["name"]), pa.array(np.asarray(numbers)))
    order = sorted(range(cells.num_columns), key=lambda i: cells.field(i).name not in index)
    return from_arrow(cells.select(order))
