"""A Graph on disk, in the form that the kernels read, so that it can be used where it lies."""

import os
from itertools import pairwise
from typing import Any, NamedTuple, get_args

import torch
from torch import Tensor

from .._kernels import Pattern, backend_for, column_dtype
from .._storage.versioned import Format
from . import patterns
from .arguments import as_shape
from .autograd import csr_tensor
from .containers import Adjacency, Declared, Kind
from .edits import edit_count
from .view import View, trust

_FORMAT = Format("graphsparse.Graph", 1, "a saved Graph")
#: A file is checked this many entries at a time, so that checking it copies next to nothing.
_CHECKED = 1 << 20

_Path = str | os.PathLike[str]


class Mapping(NamedTuple):
    path: str
    identity: tuple[int, ...]
    edits: object

    def holds(self, adj: Adjacency) -> bool:
        """Whether loading the path again would give `adj`."""
        unchanged = os.path.exists(self.path) and _identity(self.path) == self.identity
        return unchanged and edit_count(adj) == self.edits


def save(graph: View, path: _Path) -> None:
    pattern, values = graph.pattern, graph.values()
    values = torch.ones(len(pattern.col)) if values is None else values.detach()
    arrays = {"rowptr": pattern.rowptr, "col": pattern.col, "values": values}
    # A clone, because torch saves a view's whole storage.
    content = {name: array.to("cpu", copy=True) for name, array in arrays.items()}
    _FORMAT.save(
        path, {"kind": graph.kind, "weighted": graph.weighted, "shape": graph.shape, **content}
    )


def load(path: _Path, mmap: bool) -> tuple[Declared, Mapping | None]:
    saved = _FORMAT.load(path, mmap)
    try:
        pattern = _checked(saved)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{path} is a damaged Graph: {error}") from None
    if saved["kind"] == "undirected":
        pattern.assume(patterns.is_symmetric, True)
    if mmap:  # mapped twice: the pages are shared, but an edit of one cannot reach the other
        saved = _FORMAT.load(path, mmap)
    dtype = pattern.col.dtype if mmap and len(pattern.col) < 2**31 else torch.int64
    indices = (saved[name].to(dtype, copy=not mmap) for name in ("rowptr", "col"))
    values = saved["values"]
    adj = csr_tensor(next(indices), next(indices), values, (*pattern.shape, *values.shape[1:]))
    trust(adj, pattern)
    mapping = Mapping(os.path.abspath(path), _identity(path), edit_count(adj)) if mmap else None
    return Declared(adj, saved["kind"], saved["weighted"]), mapping


def _identity(path: _Path) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def _checked(saved: dict[str, Any]) -> Pattern:
    (m, n), rowptr, col = as_shape(saved["shape"]), saved["rowptr"], saved["col"]
    if not (
        saved["kind"] in get_args(Kind)
        and isinstance(saved["weighted"], bool)
        and (m == n or saved["kind"] == "bipartite")
        and (rowptr.shape, rowptr.dtype) == ((m + 1,), torch.int64)
        and (col.shape, col.dtype) == (saved["values"].shape[:1], column_dtype(n))
        and rowptr.is_contiguous()
        and col.is_contiguous()
        and (rowptr[0], rowptr[-1]) == (0, len(col))
        and (rowptr.diff() >= 0).all()
        and _rows_are_sound(rowptr, col, n)
    ):
        raise ValueError("its arrays do not fit together")
    return Pattern(rowptr, col, (m, n))


def _rows_are_sound(rowptr: Tensor, col: Tensor, n: int) -> bool:
    cuts = torch.searchsorted(rowptr, torch.arange(0, len(col), _CHECKED, device="cpu")).tolist()
    for start, stop in pairwise([*cuts, len(rowptr) - 1]):
        pointers = rowptr[start : stop + 1]
        part = col[pointers[0] : pointers[-1]].long()
        if backend_for(col.device).adopt(pointers - pointers[0], part, (stop - start, n)) is None:
            return False
    return True
