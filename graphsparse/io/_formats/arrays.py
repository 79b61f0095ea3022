"""NumPy's archives, whose names count from 0, and MATLAB's, whose names count from 1."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.io
import scipy.sparse as sp

from .._errors import Complaint, parsing
from .._files import check_size, choose_part
from .._matrices import from_matrix, numbered_names
from .._options import Options
from .._table import Table


def read_npz(content: bytes, options: Options) -> Table:
    with parsing("NumPy"), np.load(io.BytesIO(content)) as file:
        if "format" in file and "shape" in file:
            matrix = sp.load_npz(io.BytesIO(content))
            return from_matrix(matrix, numbered_names(matrix.shape, 0), options)
        # Published graphs keep several CSR matrices in one archive, as adj_data and so on.
        stems = [name.removesuffix("indptr") for name in file if name.endswith("indptr")]
        arrays: dict[str, Any] = {
            stem.rstrip("_."): sp.csr_array(
                tuple(file[stem + key] for key in ("data", "indices", "indptr")),
                tuple(file[stem + "shape"]),
            )
            for stem in stems
        }
        return _one_of(arrays or dict(file), 0, options)


def read_mat(content: bytes, options: Options) -> Table:
    if content.startswith(b"MATLAB 7.3"):
        raise Complaint("MATLAB's format 7.3 is not read", "save the matrix with -v7")
    with parsing("MATLAB"):
        listed = scipy.io.whosmat(io.BytesIO(content))
        check_size(sum(8 * int(np.prod(shape)) for _, shape, kind in listed if kind == "double"))
        arrays = scipy.io.loadmat(io.BytesIO(content), simplify_cells=True)
        for name, fields in list(arrays.items()):  # SuiteSparse keeps its matrix in Problem.A.
            if isinstance(fields, dict):
                arrays |= {f"{name}.{field}": value for field, value in fields.items()}
        return _one_of(arrays, 1, options)


def _one_of(arrays: dict[str, Any], base: int, options: Options) -> Table:
    arrays = {
        n: a for n, a in arrays.items() if getattr(a, "ndim", 0) == 2 and a.dtype.kind in "biuf"
    }
    square = [name for name, array in arrays.items() if array.shape[0] == array.shape[1]]
    names = square if square and options.part is None else arrays
    array = arrays[choose_part(names, options.part, "matrix")]
    if not sp.issparse(array) and min(array.shape) == 2 < max(array.shape):
        source, target = array if len(array) == 2 else array.T
        return Table.numbered(pa.table({"source": source, "target": target}), "edge", is_graph=True)
    return from_matrix(array, numbered_names(array.shape, base), options)
