"""The view that operations work on: any adjacency, checked once and remembered while it lives."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from .._kernels import Backend, Pattern, Rows, backend_for
from . import patterns
from .arguments import as_integers, as_pairs, as_shape, check_device, check_mirrorable, check_range
from .autograd import row_ids
from .containers import Adjacency, Layout, Stored, stored_values, unwrap, wrap


class _Order(NamedTuple):
    """How unsorted or repeated entries map to a pattern's positions."""

    stored: Tensor  # the stored entries, by position and then in stored order
    starts: Tensor  # where each position's entries start in `stored`, and where the last ones end


class _Checked(NamedTuple):
    stamp: tuple
    pattern: Pattern
    order: _Order | None = None  # None if the stored entries are the pattern


# Kept beside the containers, not on them, so that copies and pickles never carry it along.
_checked = WeakIdKeyDictionary()


@dataclass(frozen=True)
class View:
    adj: Adjacency
    name: str
    layout: Layout
    backend: Backend
    pattern: Pattern
    order: _Order | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.pattern.shape

    @property
    def device(self) -> torch.device:
        return self.pattern.col.device

    def values(self, positions: Tensor | None = None) -> Tensor | None:
        """The values at these positions or all, repeats summed; None if each is an implicit 1."""
        values, size = stored_values(self.adj), len(self.pattern.col)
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

    def hidden(self, exclude: Tensor | None, undirected: bool, name: str = "exclude") -> Tensor:
        """The sorted positions that `exclude` names."""
        if exclude is None:
            return self.pattern.rowptr[:0]
        return patterns.locate(self.pattern, *self.pairs(exclude, name, undirected), undirected)

    def wrap(self, rows: Rows, num_columns: int | None = None) -> Adjacency:
        """A result in the input's container."""
        shape = len(rows.rowptr) - 1, self.shape[1] if num_columns is None else num_columns
        return wrap(self.layout, *rows, shape)

    def without(self, hidden: Tensor, values: Tensor | None) -> Adjacency:
        """The graph less some positions. It inherits its pattern, so it is never checked."""
        pattern, rows = self.backend.delete(self.pattern, hidden, values)
        result = self.wrap(rows)
        stored = unwrap(result, self.name)
        _checked[stored.owner] = _Checked(_stamp(stored), pattern)
        return result


def view(adj: Adjacency, name: str = "adj") -> View:
    stored = unwrap(adj, name)
    backend, stamp = backend_for(stored.col.device), _stamp(stored)
    checked = _checked.get(stored.owner)
    if checked is None or checked.stamp != stamp:
        # Autograd refuses tensors made in inference mode, and a later call may need gradients.
        with torch.inference_mode(False):
            checked = _checked[stored.owner] = _check(stored, name, backend, stamp)
    return View(adj, name, stored.layout, backend, *checked[1:])


def _stamp(stored: Stored) -> tuple:
    """Changes with every in-place edit that torch counts. It counts none on inference tensors."""
    return stored.shape, *(
        (ids.data_ptr(), ids.shape, None if ids.is_inference() else ids._version)
        for ids in (stored.rows, stored.col)
    )


def _check(stored: Stored, name: str, backend: Backend, stamp: tuple) -> _Checked:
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
        return _Checked(stamp, pattern)

    if stored.compressed:
        _check_rowptr(rows, len(col), name)
        rows = row_ids(rows, len(col))
    check_range(col, n, f"the column of {name}'s entry {{}}", f"{name} has {n} columns")
    keys, order = (rows * n + col).sort(stable=True)
    keys, repeats = keys.unique_consecutive(return_counts=True)
    starts = torch.nn.functional.pad(repeats, (1, 0)).cumsum(0)
    return _Checked(stamp, patterns.from_keys(keys, shape), _Order(order, starts))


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
