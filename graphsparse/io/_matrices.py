"""An adjacency matrix as a table of its entries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from ._errors import Complaint
from ._options import Options
from ._table import Table

#: The most rows and columns, together, that are each given a name.
MOST_NODES = 2**26


def numbered_names(shape: Sequence[int], base: int) -> tuple[pa.Array, ...]:
    """The names of the rows and of the columns of a matrix in a file."""
    if sum(shape) > MOST_NODES:
        raise Complaint(f"the matrix has more rows and columns than the limit of {MOST_NODES:,}")
    return tuple(pa.array(np.arange(size) + base).cast(pa.large_string()) for size in shape)


def from_matrix(matrix: Any, names: tuple[pa.Array, ...], options: Options) -> Table:
    """A symmetric matrix gives each edge once, unless it is read as directed or bipartite."""
    if sp.issparse(matrix) and matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format(full_check=True)  # SciPy's loops trust the stored offsets.
    rows, columns = names
    matrix = sp.csr_array(matrix).astype(np.float64, casting="same_kind")
    matrix.eliminate_zeros()
    if not options.both_ways and rows.equals(columns) and not (matrix != matrix.T).nnz:
        matrix = sp.triu(matrix)
    matrix = matrix.tocoo()
    cells = {"row": rows.take(matrix.row), "column": columns.take(matrix.col), "value": matrix.data}
    bipartite = not rows.sort().equals(columns.sort())
    return Table.numbered(pa.table(cells), "entry", is_graph=True, bipartite=bipartite, nodes=names)
