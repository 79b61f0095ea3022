"""Parquet: one file, or a folder as Spark, Dask and DuckDB write it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .._errors import Complaint, parsing
from .._files import check_size
from .._frames import from_arrow
from .._options import Options
from .._table import Table


def read(content: bytes, options: Options) -> Table:
    with parsing("Parquet"), pq.ParquetFile(pa.BufferReader(content)) as file:
        _check_size([file.metadata])
        return _with_index(file.read())


def read_folder(path: Path) -> Table:
    """The files in the order of their names. A folder such as ``year=2024`` gives a column."""
    with parsing("Parquet"):
        dataset = pq.ParquetDataset(path, ignore_prefixes=[".", "_", "README", "LICENSE"])
        if not dataset.files:
            raise Complaint("the folder holds no Parquet file")
        _check_size([fragment.metadata for fragment in dataset.fragments])
        return _with_index(dataset.read())


def _check_size(files: list[pq.FileMetaData]) -> None:
    groups = (file.row_group(i) for file in files for i in range(file.num_row_groups))
    check_size(sum(group.total_byte_size for group in groups))
    check_size(sum(4 * file.num_rows * file.num_columns for file in files))  # Runs take no bytes.


def _with_index(cells: pa.Table) -> Table:
    """pandas stores its index last; here it comes first, as in the same frame saved as CSV."""
    index = (cells.schema.pandas_metadata or {}).get("index_columns", [])
    for span in index:  # An index of evenly spaced numbers is stored only as its bounds.
        if isinstance(span, dict) and span["name"] is not None:
            numbers = range(span["start"], span["stop"], span["step"])
            if len(numbers) != cells.num_rows:
                raise Complaint(f"the index {span['name']!r} does not match the rows")
            cells = cells.add_column(0, str(span["name"]), pa.array(np.asarray(numbers)))
    order = sorted(range(cells.num_columns), key=lambda i: cells.field(i).name not in index)
    return from_arrow(cells.select(order))
