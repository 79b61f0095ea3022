"""A Graph on disk, in the form that the kernels read, so that it can be used where it lies."""

import os
from itertools import pairwise
from typing import Any, NamedTuple, get_args

import torch
from torch import Tensor

from .._kernels import Pattern, backend_for, column_dtype
from .._storage.versioned import Format, checksums
from . import patterns
from .arguments import MAX_RELATIONS, as_shape
from .autograd import csr_tensor
from .containers import Adjacency, Declared, Kind
from .edits import edit_count, mark_ours
from .links import Links
from .view import View, trust

_FORMAT = Format("graphsparse.Graph", 2, "a saved Graph")
#: A file is checked this many entries at a time, so that checking it copies next to nothing.
_CHECKED = 1 << 20

_Path = str | os.PathLike[str]


class Mapping(NamedTuple):
    path: str
    checksums: tuple[int, ...]
    edits: object

    def holds(self, adj: Adjacency) -> bool:
        """Whether loading the path again would give `adj`."""
        return checksums(self.path) == self.checksums and edit_count(adj) == self.edits


def save(graph: View, path: _Path) -> None:
    pattern, values, links = graph.pattern, graph.values(), graph.links
    values = torch.ones(len(pattern.col)) if values is None else values.detach()
    content = {"kind": graph.kind, "weighted": graph.weighted, "shape": graph.shape}
    arrays = _copied({"rowptr": pattern.rowptr, "col": pattern.col, "values": values})
    _FORMAT.save(path, {**content, **arrays, "links": links and _copied(links.arrays())})


def load(path: _Path, mmap: bool) -> tuple[Declared, Mapping | None]:
    before, saved = checksums(path), _FORMAT.load(path, mmap)
    try:
        pattern = _checked(saved)
        arrays = saved["links"] if saved["version"] > 1 else None
        links = None if arrays is None else _checked_links(pattern, arrays)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise ValueError(f"{path} is a damaged Graph: {error}") from None
    if saved["kind"] == "undirected":
        pattern.assume(patterns.is_symmetric, True)
    if mmap:  # mapped twice: the pages are shared, but an edit of one cannot reach the other
        saved = _FORMAT.load(path, mmap, verify=False)
        if checksums(path) != before:  # replaced in between
            return load(path, mmap)
    dtype = pattern.col.dtype if mmap and len(pattern.col) < 2**31 else torch.int64
    indices = (saved[name].to(dtype, copy=not mmap) for name in ("rowptr", "col"))
    values = saved["values"]
    adj = csr_tensor(next(indices), next(indices), values, (*pattern.shape, *values.shape[1:]))
    trust(mark_ours(adj), pattern)
    mapping = Mapping(os.path.abspath(path), before, edit_count(adj)) if mmap else None
    return Declared(adj, saved["kind"], saved["weighted"], links), mapping


def _copied(arrays: dict[str, Any]) -> dict[str, Any]:
    """Torch would save a view's whole storage."""
    return {k: x.to("cpu", copy=True) if isinstance(x, Tensor) else x for k, x in arrays.items()}


def _checked(saved: dict[str, Any]) -> Pattern:
    pattern = Pattern(saved["rowptr"], saved["col"], as_shape(saved["shape"]))
    if not (
        saved["kind"] in get_args(Kind)
        and isinstance(saved["weighted"], bool)
        and (pattern.shape[0] == pattern.shape[1] or saved["kind"] == "bipartite")
        and pattern.col.shape == saved["values"].shape[:1]
        and _is_sound(pattern)
    ):
        raise ValueError("its arrays do not fit together")
    return pattern


def _checked_links(pattern: Pattern, arrays: dict[str, Any]) -> Links:
    links = Links.from_arrays(pattern, arrays)
    count, num_relations = len(links.relations.col), links.relations.shape[1]
    rules = [type(num_relations) is int, 0 < num_relations <= MAX_RELATIONS]
    rules += [_is_sound(links.relations), bool((links.relations.rowptr.diff() > 0).all())]
    if links.time is not None or links.eventptr is not None:
        time, eventptr = arrays["time"], arrays["eventptr"]
        rules += [_points_into(eventptr, count, len(time)), bool((eventptr.diff() > 0).all())]
        rules += [time.dim() == 1, time.dtype in (torch.int64, torch.float64)]
        count = len(time)
    if links.weight is not None:
        rules.append((links.weight.shape, links.weight.dtype) == ((count,), torch.float64))
        rules.append(bool((links.weight > 0).all()))
    if links.node_ptr is not None or links.end_types is not None:
        node_ptr, types = arrays["node_ptr"], arrays["end_types"]
        rules += [_points_into(node_ptr, len(node_ptr) - 1, pattern.shape[0])]
        rules += [(types.shape, types.dtype) == ((num_relations, 2), torch.int64)]
        rules += [0 <= types.min() <= types.max() < len(node_ptr) - 1]
    if not all(rules):
        raise ValueError("its relations and times do not fit its edges")
    return links


def _points_into(ptr: Tensor, count: int, total: int) -> bool:
    return (
        (ptr.shape, ptr.dtype) == ((count + 1,), torch.int64)
        and ptr.is_contiguous()
        and (ptr[0], ptr[-1]) == (0, total)
        and bool((ptr.diff() >= 0).all())
    )


def _is_sound(pattern: Pattern) -> bool:
    (m, n), col = pattern.shape, pattern.col
    return (
        (col.dim(), col.dtype) == (1, column_dtype(n))
        and col.is_contiguous()
        and _points_into(pattern.rowptr, m, len(col))
        and _rows_are_sound(pattern.rowptr, col, n)
    )


def _rows_are_sound(rowptr: Tensor, col: Tensor, n: int) -> bool:
    cuts = torch.searchsorted(rowptr, torch.arange(0, len(col), _CHECKED, device="cpu")).tolist()
    for start, stop in pairwise([*cuts, len(rowptr) - 1]):
        pointers = rowptr[start : stop + 1]
        part = col[pointers[0] : pointers[-1]].long()
        if backend_for(col.device).adopt(pointers - pointers[0], part, (stop - start, n)) is None:
            return False
    return True
