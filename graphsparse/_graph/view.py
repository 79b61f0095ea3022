"""The view that operations work on: any adjacency, checked once and remembered while it lives."""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from .._kernels import Backend, Pattern, RemotePattern, Rows, backend_for, backend_of, borrowed
from . import patterns
from .arguments import (
    as_integers,
    as_pairs,
    as_shape,
    check_device,
    check_mirrorable,
    check_range,
    is_triples,
)
from .autograd import row_ids
from .containers import (
    Adjacency,
    Bare,
    Declared,
    Kind,
    Layout,
    Stored,
    held_by,
    stored_values,
    unwrap,
    wrap,
)
from .edits import is_watched, stamp
from .links import Links, pointers
from .remembered import Remembered


class _Order(NamedTuple):
    """How unsorted or repeated entries map to a pattern's positions."""

    stored: Tensor  # the stored entries, by position and then in stored order
    starts: Tensor  # where each position's entries start in `stored`, and where the last ones end


class _Checked(NamedTuple):
    stamp: tuple
    pattern: Pattern
    order: _Order | None = None  # None if the stored entries are the pattern
    copy: tuple[Tensor, Tensor] | None = None  # of unwatched arrays that the pattern does not equal


# Kept beside the containers, not on them, so that copies and pickles never carry it along.
_checked = Remembered[_Checked]()


@dataclass(frozen=True)
class View:
    adj: Adjacency
    name: str
    layout: Layout
    backend: Backend
    pattern: Pattern
    order: _Order | None
    declared: Declared | None  # the Graph around `adj`, if there is one

    @property
    def kind(self) -> Kind | None:
        return None if self.declared is None else self.declared.kind

    @property
    def weighted(self) -> bool:
        return self.declared is not None and self.declared.weighted

    @property
    def shape(self) -> tuple[int, int]:
        return self.pattern.shape

    @property
    def device(self) -> torch.device:
        return self.pattern.device

    @property
    def is_remote(self) -> bool:
        return isinstance(self.pattern, RemotePattern)

    @property
    def split(self) -> int:
        """What walks add to a column's id, since a bipartite graph's rows come first."""
        return self.shape[0] if self.kind == "bipartite" else 0

    @property
    def links(self) -> Links | None:
        """The relations and times, if there are any."""
        links = None if self.declared is None else self.declared._links
        if links is not None and links.pattern is not self.pattern:
            if not patterns.equal(links.pattern, self.pattern):
                raise ValueError(
                    f"the matrix of {self.name} was edited in place, so its relations and times "
                    "no longer fit it; build it again with Graph.from_edges"
                )
            trust(self.adj, links.pattern)
        return links

    def num_relations(self, needed_by: str) -> int:
        if (links := self.links) is None or not links.typed:
            raise ValueError(
                f"{needed_by} needs a graph with relations, but {self.name} has none; "
                "build it with Graph.from_edges(..., edge_type=...)"
            )
        return links.num_relations

    def relation_range(self) -> str:
        last = self.num_relations("") - 1
        return f"{self.name} has the relations 0 to {last}, and backwards ~0 to ~{last}"

    def undirected(self, flag: bool, default: bool = True) -> bool:
        """The value of an `undirected=` argument, which a Graph's kind supplies."""
        return self._flag("undirected", flag, default)

    def bipartite(self, flag: bool) -> bool:
        """The value of a `bipartite=` argument, which a Graph's kind supplies."""
        return self._flag("bipartite", flag, False)

    def _flag(self, kind: Kind, flag: bool, default: bool) -> bool:
        if self.kind is None:
            return bool(flag)
        if bool(flag) not in (default, self.kind == kind):
            raise ValueError(
                f"{kind}={flag} contradicts {self.name}, a Graph of the kind {self.kind!r}; "
                "leave it out"
            )
        return self.kind == kind

    def values(self, positions: Tensor | None = None) -> Tensor | None:
        """The values at these positions or all, repeats summed; None if each is an implicit 1."""
        values, size = stored_values(self.adj), self.pattern.num_entries
        stored = size if self.order is None else len(self.order.stored)
        if values is not None:
            check_device(values, f"{self.name}'s values", self.device)
            if values.shape[:1] != (stored,):
                raise ValueError(
                    f"{self.name} has {stored} entries, but values of shape {list(values.shape)}"
                )
        if self.order is None or stored == size:
            at = self.entries(positions)
            return values if values is None or at is None else values.index_select(0, at)

        starts = self.order.starts
        positions = torch.arange(size, device=self.device) if positions is None else positions
        repeats = starts[positions + 1] - starts[positions]
        if values is None:
            return repeats.to(torch.get_default_dtype())
        owner = torch.repeat_interleave(repeats)
        shift = (starts[positions] + repeats - repeats.cumsum(0))[owner]
        copies = values[self.order.stored[shift + torch.arange(len(owner), device=self.device)]]
        return values.new_zeros(len(positions), *values.shape[1:]).index_add(0, owner, copies)

    def entries(self, positions: Tensor | None) -> Tensor | None:
        """The first stored entry of each of these positions or all."""
        if self.order is None:
            return positions
        return self.order.stored[self.order.starts[slice(-1) if positions is None else positions]]

    def pairs(self, pairs: Tensor, name: str, undirected: bool = False) -> tuple[Tensor, Tensor]:
        """Checked (row, column) pairs."""
        check_mirrorable(self.shape, undirected)
        limits = self.name + " has {} rows", self.name + " has {} columns"
        return as_pairs(pairs, name, self.shape, self.device, limits)

    def are_links(self, links: Any) -> bool:
        """Whether `links` are to be read as (source, relation, target), and not as pairs."""
        return is_triples(links) and (own := self.links) is not None and own.typed

    def relations(self, relations: Tensor, place: str) -> Tensor:
        """Checked relations, each r or ~r. `place` is a template, as in `check_range`."""
        count = self.num_relations(place.partition("[")[0])
        if not self.backend.in_range(relations + count, 2 * count):
            at = int(((relations < -count) | (relations >= count)).nonzero()[0])
            raise IndexError(
                f"{place.format(at)} is {int(relations[at])}, but {self.relation_range()}"
            )
        return relations

    def triples(self, links: Tensor, name: str) -> tuple[Tensor, Tensor, Tensor]:
        """Checked (source, relation, target) links, with each (u, ~r, v) turned into (v, r, u)."""
        links = as_integers(links, name, self.device)
        if not self.backend.in_range(links[1], self.num_relations(name)):
            relation = self.relations(links[1], name + "[1, {}]")
            links = torch.stack([links[2], ~relation, links[0]]).where(relation < 0, links)
        check_range(
            links[0], self.shape[0], name + "[0, {}]", f"{self.name} has {self.shape[0]} rows"
        )
        check_range(
            links[2], self.shape[1], name + "[2, {}]", f"{self.name} has {self.shape[1]} columns"
        )
        return links[0], links[1], links[2]

    def named_links(self, links: Tensor, name: str) -> Tensor:
        """The numbers of the links that `[3, K]` or `[2, K]` name, in any order; -1 for none."""
        own = cast(Links, self.links)
        if not self.are_links(links):
            return own.of_entries(self.hidden(links, True, name))
        u, relation, v = self.triples(links, name)
        if self.kind == "undirected":
            u, relation, v = torch.cat([u, v]), relation.repeat(2), torch.cat([v, u])
        return own.find(u, relation, v)

    def hidden(self, exclude: Tensor | None, undirected: bool, name: str = "exclude") -> Tensor:
        """The sorted positions that `exclude` names; for `[3, K]`, those that keep no link."""
        undirected = self.undirected(undirected)
        if exclude is None:
            return self.pattern.no_positions
        if self.are_links(exclude):
            return cast(Links, self.links).emptied(self._sorted_links(exclude, name))[0]
        return patterns.locate(self.pattern, *self.pairs(exclude, name, undirected), undirected)

    def lost_pairs(self, exclude: Tensor, undirected: bool = False) -> tuple[Tensor, Tensor]:
        """The checked pairs of `exclude`; for `[3, K]`, those that keep no link."""
        if not self.are_links(exclude):
            return self.pairs(exclude, "exclude", undirected)
        return patterns.pairs_at(self.pattern, self.hidden(exclude, True))

    def thinned(self, exclude: Tensor | None) -> "View | None":
        """A copy without `exclude`, if that takes just some of a pair's links.

        Such a pair changes its weight and its time, which hiding whole entries cannot express.
        """
        if exclude is None or not self.are_links(exclude):
            return None
        if cast(Links, self.links).emptied(self._sorted_links(exclude, "exclude"))[1]:
            return None
        return view(self.without_links(exclude, "exclude"), self.name)

    def _sorted_links(self, links: Tensor, name: str) -> Tensor:
        numbers = self.backend.distinct(self.named_links(links, name))
        return numbers[numbers >= 0]

    def wrap(self, rows: Rows, num_columns: int | None = None) -> Adjacency:
        """A result in the input's container."""
        shape = len(rows.rowptr) - 1, self.shape[1] if num_columns is None else num_columns
        return wrap(self.layout, *rows, shape)

    def wrap_sets(self, rows: Rows, num_columns: int | None = None) -> Adjacency:
        """`wrap` for values that a kernel made, which take torch's default dtype."""
        if rows.values is not None and torch.get_default_dtype() != torch.float32:
            rows = rows._replace(values=rows.values.to(torch.get_default_dtype()))
        return self.wrap(rows, num_columns)

    def without(
        self,
        hidden: Tensor,
        values: Tensor | None,
        mirrored: bool = False,
        scale: float = 1.0,
        links: Tensor | None = None,
    ) -> Adjacency:
        """The graph less some positions, which hold each one's reverse too if `mirrored`.

        It inherits its pattern, so it is never checked. A Graph gives a Graph, which lacks `links`,
        by default those of the positions, and whose other links' weights are multiplied by `scale`.
        """
        pattern, rows = self.backend.delete(self.pattern, hidden, values)
        patterns.inherit(pattern, self.pattern, mirrored or len(hidden) == 0)
        if (left := self.links) is not None:
            gone = left.of_entries(hidden) if links is None else links
            left = left.without(gone, hidden, pattern, scale)
            if links is not None and values is not None and left.weight is not None:
                rows = rows._replace(values=cast(Tensor, left.entry_weights()).to(values.dtype))
        result = self.wrap(rows)
        trust(result, pattern)
        return result if self.declared is None else self.declared._around(result, left)

    def without_links(self, links: Tensor, name: str) -> Adjacency:
        """The Graph less some `[3, K]` links."""
        numbers = self._sorted_links(links, name)
        entries = cast(Links, self.links).emptied(numbers)[0]
        return self.without(entries, self.values(), self.kind == "undirected", links=numbers)


def view(adj: Adjacency, name: str = "adj") -> View:
    declared = adj if isinstance(adj, Declared) else None
    if isinstance(adj := held_by(adj), Bare):
        return View(adj, name, "csr", backend_of(adj.pattern), adj.pattern, None, declared)
    stored = unwrap(adj, name)
    backend, current = backend_for(stored.col.device), _stamp(stored)
    checked = _checked.get(stored.owner)
    if checked is None or checked.stamp != current or not _still_holds(stored, checked, backend):
        # Autograd refuses tensors made in inference mode, and a later call may need gradients.
        with torch.inference_mode(False):
            checked = _checked[stored.owner] = _check(stored, name, backend, current)
    if declared is not None and declared.kind == "undirected":
        _check_symmetric(checked.pattern, name)
    return View(adj, name, stored.layout, backend, checked.pattern, checked.order, declared)


def trust(adj: Adjacency, pattern: Pattern) -> None:
    """Records the pattern of a container, with which it shares no memory that can be written."""
    stored = unwrap(adj, "adj")
    _checked[stored.owner] = _Checked(_stamp(stored), pattern)


def forget() -> None:
    _checked.clear()


def _stamp(stored: Stored) -> tuple:
    return stored.shape, stamp(stored.rows), stamp(stored.col)


def _still_holds(stored: Stored, checked: _Checked, backend: Backend) -> bool:
    """Where torch may not have counted an edit, only reading the indices can rule one out."""
    if is_watched(stored.owner):
        return True
    if checked.copy is None and not stored.compressed:  # a result that arrived with its pattern
        return False
    rows, col = checked.copy or (checked.pattern.rowptr, checked.pattern.col)
    return backend.equal(borrowed(stored.rows), rows) and backend.equal(borrowed(stored.col), col)


def _check_symmetric(pattern: Pattern, name: str) -> None:
    if pattern.cached(patterns.is_symmetric):
        return
    if pattern.shape[0] != pattern.shape[1]:
        raise ValueError(
            f"an undirected Graph must be square and symmetric, but {name} has shape "
            f"{list(pattern.shape)}; if rows and columns are different nodes, pass kind='bipartite'"
        )
    row, col = patterns.entries(pattern)
    at = int((backend_for(pattern.device).find(pattern, col, row) < 0).nonzero()[0])
    u, v = int(row[at]), int(col[at])
    raise ValueError(
        f"an undirected Graph must be symmetric, but {name} has ({u}, {v}) and not ({v}, {u}); "
        "pass kind='directed', or build it with from_edge_index(..., undirected=True)"
    )


def _check(stored: Stored, name: str, backend: Backend, current: tuple) -> _Checked:
    m, n = shape = as_shape(stored.shape, name)
    col = as_integers(stored.col, f"{name}'s columns")
    rows = as_integers(stored.rows, f"{name}'s rows", col.device)
    expected = m + 1 if stored.compressed else col.numel()
    if col.dim() != 1 or rows.shape != (expected,):
        raise ValueError(
            f"{name} is malformed: {m} rows and columns of shape {list(col.shape)} call for "
            f"{expected} row {'pointers' if stored.compressed else 'ids'}, got {list(rows.shape)}"
        )

    rowptr: Tensor | None = rows
    if not stored.compressed:
        check_range(rows, m, f"the row of {name}'s entry {{}}", f"{name} has {m} rows")
        starts = torch.arange(m + 1, device=rows.device)
        rowptr = torch.searchsorted(rows, starts) if (rows[1:] >= rows[:-1]).all() else None
    if rowptr is not None and (pattern := backend.adopt(rowptr, col, shape)) is not None:
        if stored.compressed or is_watched(stored.owner):
            return _Checked(current, pattern)
        return _Checked(current, pattern, None, (rows.to(torch.int32), pattern.col))

    copy = None if is_watched(stored.owner) else (rows.clone(), col.clone())
    if stored.compressed:
        _check_rowptr(rows, len(col), name)
        rows = row_ids(rows, len(col))
    check_range(col, n, f"the column of {name}'s entry {{}}", f"{name} has {n} columns")
    keys, order = (rows * n + col).sort(stable=True)
    keys, repeats = keys.unique_consecutive(return_counts=True)
    return _Checked(
        current, patterns.from_keys(keys, shape), _Order(order, pointers(repeats)), copy
    )


def _check_rowptr(rowptr: Tensor, num_entries: int, name: str) -> None:
    if rowptr[0] != 0 or rowptr[-1] != num_entries:
        raise ValueError(
            f"{name}'s row pointers must run from 0 to its {num_entries} entries, "
            f"got {int(rowptr[0])} to {int(rowptr[-1])}"
        )
    if len(falls := (rowptr[1:] < rowptr[:-1]).nonzero()):
        row = int(falls[0])
        raise ValueError(
            f"{name}'s row pointers must not decrease, "
            f"got {int(rowptr[row])} then {int(rowptr[row + 1])} at row {row}"
        )
