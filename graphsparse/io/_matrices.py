"""Adjacency matrices, each as a table of its entries."""

import io
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.io
import scipy.sparse as sp

from graphsparse.io._errors import Complaint, parsing
from graphsparse.io._formats import check_size, choose_part
from graphsparse.io._table import Table, first

_SIZE = r"\s*\d+\s+\d+\s+(\d+)"
_REAL = r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:nan|inf(inity)?))"


def from_matrix_market(text: str, *, mirror: bool) -> Table:
    """The listed entries; `mirror` adds those that symmetry implies."""
    try:
        content = _checked_matrix_market(text).encode()
        rows, columns, entries, layout, field, _ = scipy.io.mminfo(io.BytesIO(content))
        if layout != "coordinate" or field == "complex":
            raise ValueError(f"expected real entries in coordinate form, found {layout} {field}")
        if entries > text.count("\n"):  # SciPy would allocate them before it looks.
            raise ValueError(f"truncated: it has fewer than the {entries} entries it declares")
        matrix = scipy.io.mmread(io.BytesIO(content))
    except (ValueError, OverflowError) as error:
        raise Complaint(f"cannot be read as Matrix Market ({error})") from None
    cells = {"row": matrix.row + 1, "column": matrix.col + 1}
    if field != "pattern":
        cells["value"] = matrix.data
    listed = pa.table(cells)[: None if mirror else entries]  # The mirrored entries come last.
    return Table.numbered(listed, "entry", is_graph=True, bipartite=rows != columns)


def _checked_matrix_market(text: str) -> str:
    """SciPy reads as much of a number as it understands, and drops the rest without a word."""
    banner = re.match(r"(?i)\s*%+matrixmarket.*coordinate\s+(\w+)", text)
    if banner is None:
        return f"{text.strip()}\n"
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
    places = np.flatnonzero(pc.match_substring_regex(lines, r"^\s*[^%\s]"))
    if len(places):
        above, size = lines[places[0] - 1].as_py(), lines[places[0]].as_py()
        hidden = re.fullmatch(rf"\s*%+{_SIZE}\s*", above)
        if hidden and int(hidden[1]) == len(places):
            cause = f"the size line {above!r} is a comment"
            raise Complaint(cause, "remove the % before it", f"line {places[0]}")
        if not re.match(_SIZE, size):
            cause = f"expected the size line, with rows, columns and entries, found {size[:80]!r}"
            raise Complaint(cause, place=f"line {places[0] + 1}")
    value = "" if banner[1].lower() == "pattern" else rf"\s+{_REAL}"
    fortran = r"([\d.])[dD]([+-]?\d)"
    entries = pc.replace_substring_regex(lines.take(places[1:]), fortran, r"\1e\2")
    fits = pc.match_substring_regex(entries, rf"^\s*\d+\s+\d+{value}(\s|$)")
    if (row := first(pc.invert(fits))) is not None:
        cause = f"expected a row, a column{' and a number' * bool(value)}"
        found = entries[row].as_py()[:80]
        raise Complaint(f"{cause}, found {found!r}", place=f"line {places[row + 1] + 1}")
    if pc.any(pc.match_substring_regex(entries, "[.eEnN]")).as_py():
        text = re.sub(r"(?i)\b(unsigned-)?integer\b", "real", text, count=1)
    if "d" in text or "D" in text:
        text = re.sub(r"[dD](?<=[\d.].)(?=[+-]?\d)", "e", text)
    return f"{text.strip()}\n"


def from_npz(content: bytes, part: str | None, *, mirror: bool) -> Table:
    with parsing("NumPy"), np.load(io.BytesIO(content)) as file:
        if "format" in file and "shape" in file:
            return _entries(sp.load_npz(io.BytesIO(content)), 0, mirror)
        # Published graphs keep several CSR matrices in one archive, as adj_data and so on.
        stems = [name.removesuffix("indptr") for name in file if name.endswith("indptr")]
        arrays: dict[str, Any] = {
            stem.rstrip("_."): sp.csr_array(
                tuple(file[stem + key] for key in ("data", "indices", "indptr")),
                tuple(file[stem + "shape"]),
            )
            for stem in stems
        }
        return _one_of(arrays or dict(file), part, 0, mirror)


def from_mat(content: bytes, part: str | None, *, mirror: bool) -> Table:
    if content.startswith(b"MATLAB 7.3"):
        raise Complaint("MATLAB's format 7.3 is not read", "save the matrix with -v7")
    with parsing("MATLAB"):
        listed = scipy.io.whosmat(io.BytesIO(content))
        check_size(sum(8 * int(np.prod(shape)) for _, shape, kind in listed if kind == "double"))
        arrays = scipy.io.loadmat(io.BytesIO(content), simplify_cells=True)
        for name, fields in list(arrays.items()):  # SuiteSparse keeps its matrix in Problem.A.
            if isinstance(fields, dict):
                arrays |= {f"{name}.{field}": value for field, value in fields.items()}
        return _one_of(arrays, part, 1, mirror)


def _one_of(arrays: dict[str, Any], part: str | None, base: int, mirror: bool) -> Table:
    arrays = {
        n: a for n, a in arrays.items() if getattr(a, "ndim", 0) == 2 and a.dtype.kind in "biuf"
    }
    square = [name for name, array in arrays.items() if array.shape[0] == array.shape[1]]
    array = arrays[choose_part(square if square and part is None else arrays, part, "matrix")]
    if not sp.issparse(array) and min(array.shape) == 2 < max(array.shape):
        source, target = array if len(array) == 2 else array.T
        return Table.numbered(pa.table({"source": source, "target": target}), "edge", is_graph=True)
    return _entries(array, base, mirror)


def _entries(matrix: Any, base: int, mirror: bool) -> Table:
    """The entries under their indices, counted from `base`."""
    check_size(64 * sum(matrix.shape))  # Every row and column gets a name.
    if sp.issparse(matrix) and matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format(full_check=True)  # SciPy's loops trust the stored offsets.
    rows, columns = (pa.array(np.arange(size) + base) for size in matrix.shape)
    return named_entries(matrix, rows, columns, mirror)


def named_entries(matrix: Any, rows: pa.Array, columns: pa.Array, mirror: bool) -> Table:
    """A symmetric matrix gives each edge once, unless `mirror`."""
    rows, columns = rows.cast(pa.large_string()), columns.cast(pa.large_string())
    matrix = sp.csr_array(matrix).astype(np.float64, casting="same_kind")
    matrix.eliminate_zeros()
    if not mirror and rows.equals(columns) and not (matrix != matrix.T).nnz:
        matrix = sp.triu(matrix)
    matrix = matrix.tocoo()
    cells = {"row": rows.take(matrix.row), "column": columns.take(matrix.col), "value": matrix.data}
    bipartite = set(rows.to_pylist()) != set(columns.to_pylist())
    facts = {"is_graph": True, "bipartite": bipartite, "nodes": (rows, columns)}
    return Table.numbered(pa.table(cells), "entry", **facts)
