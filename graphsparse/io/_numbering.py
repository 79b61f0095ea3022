"""From two columns of names to ids, in order of first appearance."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ._errors import Complaint
from ._links import Array
from ._node_names import NodeNames
from ._spelling import as_index, is_inexact, spellings
from ._table import Cells, Table, first, is_text


def number_nodes(table: Table, ends: Sequence[int], bipartite: bool) -> tuple[NodeNames, Array]:
    """The names, and each row's ids `[2, R]`."""
    sources, targets = (names_in(table, end) for end in ends)
    listed = list(table.nodes[:: -1 if ends[0] == 1 else 1])
    if not bipartite:
        sides = [_number(table, [sources, targets], listed)]
    else:
        if len(listed) == 1:  # Of nodes whose side is not said, those that are no targets.
            is_target = pc.is_in(listed[0], pc.unique(targets))
            is_source = pc.or_(pc.invert(is_target), pc.is_in(listed[0], pc.unique(sources)))
            listed = [listed[0].filter(is_source), listed[0].filter(is_target)]
        sides = [_number(table, [sources], listed[:1]), _number(table, [targets], listed[1:])]
    names, ids, listed_ids = zip(*sides, strict=True)
    nodes = NodeNames(names)
    if table.order == "positions":
        given = zip(nodes.positions, listed_ids, strict=True)
        nodes = NodeNames(names, tuple(None if old is None else new for old, new in given))
    return nodes, np.vstack(ids)


def names_in(table: Table, column: int, what: str = "a node") -> pa.ChunkedArray:
    """A column whose every cell names something."""
    cells, label = table.cells.column(column), table.label(column)
    table.sample(column)  # refuses lists
    gaps = pc.equal(cells, "").fill_null(True) if is_text(cells) else cells.is_null()
    if (row := first(gaps)) is not None:
        raise table.error(row, f"{label} is empty, but must name {what}")
    if table.unit == "line" and (row := first(pc.match_substring(cells, "\n"))) is not None:
        raise table.error(row, "a name holds a line break, or a quote on this line is not closed")
    if pa.types.is_floating(cells.type) and (is_large := is_inexact(cells.to_numpy())).any():
        cause = f"{label} holds floats too large to keep every digit of a name"
        raise table.error(is_large.argmax(), cause, "store them as integers or text")
    return cells


def typed_names(table: Table, names: Cells) -> pd.Index:
    """Distinct names, in the types that the input had."""
    if not (table.originals and is_text(names)):
        return as_index(names)
    typed = [table.originals.get(text, text) for text in names.to_pylist()]
    if lists := [name for name in typed if not pd.api.types.is_hashable(name)]:
        raise Complaint(f"a node's name cannot be a {type(lists[0]).__name__}: {lists[0]!r:.80}")
    return as_index(typed)


def _number(
    table: Table, columns: list[Cells], listed: list[Cells]
) -> tuple[pd.Index, Array, Array]:
    """One side's names, and the ids of the cells in `columns` and of the listed nodes."""
    parts = [
        part.combine_chunks() if isinstance(part, pa.ChunkedArray) else part
        for part in (*columns, *listed)
    ]
    originals: dict[str, Any] = {}
    if len({part.type for part in parts}) > 1:
        parts = _in_one_type(parts, originals)
    encoded = pa.concat_arrays(parts).dictionary_encode()
    num_cells = len(columns) * len(table)
    codes, listed_codes = np.split(encoded.indices.to_numpy(), [num_cells])
    codes = codes.reshape(len(columns), len(table))
    if table.order == "ids":
        order = pc.sort_indices(encoded.dictionary).to_numpy()
    else:
        order = pd.unique(np.concatenate([codes.T.ravel(), listed_codes]))
    ids = np.empty(len(order), np.int64)
    ids[order] = np.arange(len(order))
    table = replace(table, originals=table.originals | originals)
    return typed_names(table, encoded.dictionary.take(order)), ids[codes], ids[listed_codes]


def _in_one_type(parts: list[pa.Array], originals: dict[str, Any]) -> list[pa.Array]:
    """Integers if all are, and otherwise spellings, of which `originals` gains the meanings."""
    encoded = [part.dictionary_encode() for part in parts]
    names = [as_index(part.dictionary) for part in encoded]
    if all(index.dtype.kind == "i" for index in names):
        values = list(map(pa.array, names))
    else:
        values = list(map(spellings, names))
        for text, index, part in zip(values, names, parts, strict=True):
            originals.update(() if is_text(part) else zip(text.to_pylist(), index, strict=True))
    return [own.take(part.indices) for own, part in zip(values, encoded, strict=True)]
