"""A Graph on disk, in the form that the kernels read, so that it can be used where it lies."""

import os
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, cast, get_args

import torch
from torch import Tensor

from .._kernels import Pattern, backend_for, column_dtype
from .._storage.versioned import Format, checksums
from . import patterns
from .arguments import MAX_RELATIONS, as_shape
from .autograd import csr_tensor
from .containers import Adjacency, Bare, Declared, Kind
from .edits import edit_count, mark_ours
from .links import Links
from .names import Origin
from .remembered import Remembered
from .view import View, trust

#: Version 2 may hold relations and times, and version 3 names. It also leaves out values of 1.
FORMAT = Format("graphsparse.Graph", 3, "a saved Graph")
#: A file is checked this many entries at a time, so that checking it copies next to nothing.
_CHECKED = 1 << 20

_first_edits = Remembered[object]()
_Path = str | os.PathLike[str]


class Mapping(NamedTuple):
    path: str
    checksums: tuple[int, ...]

    def holds(self, adj: Adjacency) -> bool:
        """Whether loading the path again would give `adj`."""
        is_unedited = isinstance(adj, Bare) or edit_count(adj) == _first_edits.get(adj)
        return is_unedited and checksums(self.path) == self.checksums


def save(graph: View, path: _Path) -> None:
    pattern, values, links = graph.pattern, graph.values(), graph.links
    if graph.weighted:
        values = torch.ones(len(pattern.col)) if values is None else values
    elif values is not None and values.shape[1:] == () and values.dtype == torch.float32:
        values = None if bool((values == 1).all()) else values
    origin = graph.declared and graph.declared._origin
    content = {"kind": graph.kind, "weighted": graph.weighted, "shape": graph.shape}
    arrays = _compact({"rowptr": pattern.rowptr, "col": pattern.col, "values": values})
    others = {"links": links and _compact(links.arrays()), "origin": origin and origin.stored()}
    FORMAT.save(path, content | arrays | others)


def load(path: _Path, mmap: bool, written: tuple[int, ...] = ()) -> tuple[Declared, Mapping | None]:
    """A file with the checksums that this process has just `written` is not read to check it."""
    is_ours = bool(written) and (checksums(path) == written)
    before, saved = written if is_ours else checksums(path), FORMAT.load(path, mmap, not is_ours)
    try:
        pattern = Pattern(saved["rowptr"], saved["col"], as_shape(saved["shape"]))
        links = saved.get("links") and Links.from_arrays(pattern, saved["links"])
        origin = saved.get("origin") and Origin.from_stored(saved["origin"])
        if not is_ours:
            _check_pattern(pattern, saved)
            if links is not None:
                _check_links(links, saved["links"])
            if origin is not None:
                _check_origin(origin, saved)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise ValueError(f"{path} is a damaged Graph: {error}") from None
    if saved["kind"] == "undirected":
        pattern.assume(patterns.is_symmetric, True)
    if not mmap:
        adj = _as_tensor([], pattern, saved["values"])
        return Declared(adj, saved["kind"], saved["weighted"], links, origin), None
    # Mapped twice: the pages are shared, but an edit of the tensor cannot reach the pattern.
    again = FORMAT.load(path, mmap, verify=False)
    if checksums(path) != before:  # replaced in between
        return load(path, mmap)
    held = Bare(pattern, saved["values"], partial(_as_tensor, [again], pattern, saved["values"]))
    mapping = Mapping(os.path.abspath(path), before)
    return Declared(held, saved["kind"], saved["weighted"], links, origin), mapping


def origin_of(path: _Path) -> Origin:
    """Of a file that `load` has checked, in a mapping of which no other page has been read."""
    return Origin.from_stored(FORMAT.load(path, mmap=True, verify=False)["origin"])


def bare(pattern: Pattern) -> Bare:
    return Bare(pattern, None, partial(_as_tensor, [], pattern, None))


def _as_tensor(spare: list[dict[str, Any]], pattern: Pattern, values: Tensor | None) -> Tensor:
    """Around the arrays of a `spare` mapping, which it takes, or else around copies."""
    if spare:
        own, dtype = spare.pop(), pattern.col.dtype if len(pattern.col) < 2**31 else torch.int64
        rowptr, col, values = own["rowptr"].to(dtype), own["col"].to(dtype), own["values"]
    else:
        rowptr, col = pattern.rowptr.clone(), pattern.col.to(torch.int64, copy=True)
        values = None if values is None else values.clone()
    if values is None:
        values = torch.ones(len(col), dtype=torch.float32, device="cpu")
    adj = csr_tensor(rowptr, col, values, (*pattern.shape, *values.shape[1:]))
    trust(mark_ours(adj), pattern)
    _first_edits[adj] = edit_count(adj)
    return adj


def _compact(arrays: dict[str, Any]) -> dict[str, Any]:
    """Torch would save a view's whole storage."""

    def own(x: Tensor) -> Tensor:
        is_whole = x.is_contiguous() and x.untyped_storage().nbytes() == x.nbytes
        return x.detach().to("cpu", copy=not is_whole)

    return {name: own(x) if isinstance(x, Tensor) else x for name, x in arrays.items()}


def _check_origin(origin: Origin, saved: dict[str, Any]) -> None:
    shape = saved["shape"]
    rules = [list(map(len, origin.sides)) == list(shape[: 1 + (saved["kind"] == "bipartite")])]
    for side in origin.sides:
        if side.numbers is None:
            text = cast(Tensor, side.text)
            rules += [_points_into(cast(Tensor, side.offsets), len(side), len(text))]
            rules += [(text.dim(), text.dtype) == (1, torch.uint8)]
        else:
            rules += [(side.numbers.dim(), side.numbers.dtype) == (1, torch.int64)]
    limits = torch.tensor([shape[0], len(origin.relations) or 1, shape[1]], device="cpu")
    rules += [(origin.non_links.shape[1:], origin.non_links.dtype) == ((3,), torch.int64)]
    rules += [bool(((x >= 0) & (x < limits)).all()) for x in origin.non_links.split(_CHECKED)]
    if not all(rules):
        raise ValueError("its names do not fit its nodes")


def _check_pattern(pattern: Pattern, saved: dict[str, Any]) -> None:
    if not (
        saved["kind"] in get_args(Kind)
        and isinstance(saved["weighted"], bool)
        and (pattern.shape[0] == pattern.shape[1] or saved["kind"] == "bipartite")
        and (saved["values"] is None or pattern.col.shape == saved["values"].shape[:1])
        and _is_sound(pattern)
    ):
        raise ValueError("its arrays do not fit together")


def _check_links(links: Links, arrays: dict[str, Any]) -> None:
    count, num_relations = len(links.relations.col), links.relations.shape[1]
    rules = [type(num_relations) is int, 0 < num_relations <= MAX_RELATIONS]
    rules += [_is_sound(links.relations), _rises(links.relations.rowptr, 1)]
    if links.time is not None or links.eventptr is not None:
        time, eventptr = arrays["time"], arrays["eventptr"]
        rules += [_points_into(eventptr, count, len(time)), _rises(eventptr, 1)]
        rules += [time.dim() == 1, time.dtype in (torch.int64, torch.float64)]
        count = len(time)
    if links.weight is not None:
        rules.append((links.weight.shape, links.weight.dtype) == ((count,), torch.float64))
        rules.append(all(bool((part > 0).all()) for part in links.weight.split(_CHECKED)))
    if links.node_ptr is not None or links.end_types is not None:
        node_ptr, types = arrays["node_ptr"], arrays["end_types"]
        rules += [_points_into(node_ptr, len(node_ptr) - 1, links.pattern.shape[0])]
        rules += [(types.shape, types.dtype) == ((num_relations, 2), torch.int64)]
        rules += [0 <= types.min() <= types.max() < len(node_ptr) - 1]
    if not all(rules):
        raise ValueError("its relations and times do not fit its edges")


def _points_into(ptr: Tensor, count: int, total: int) -> bool:
    return (
        (ptr.shape, ptr.dtype) == ((count + 1,), torch.int64)
        and ptr.is_contiguous()
        and (ptr[0], ptr[-1]) == (0, total)
        and _rises(ptr, 0)
    )


def _rises(values: Tensor, least: int) -> bool:
    parts = (values[start : start + _CHECKED + 1] for start in range(0, len(values), _CHECKED))
    return all(bool((part.diff() >= least).all()) for part in parts)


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
