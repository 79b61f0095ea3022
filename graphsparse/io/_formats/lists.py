"""Adjacency lists and SIF. Each row is a node and its neighbours; in SIF, a relation is between."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import Complaint
from .._options import Options
from .._table import Table, first
from . import delimited
from .rows import split_rows


def read_adjlist(content: bytes, options: Options) -> Table:
    return _read(content, options, is_sif=False)


def read_sif(content: bytes, options: Options) -> Table:
    # SIF's own rule: spaces separate only in a file without tabs.
    separator = options.separator or ("tab" if b"\t" in content else "space")
    return _read(content, replace(options, separator=separator), is_sif=True)


def _read(content: bytes, options: Options, is_sif: bool) -> Table:
    if options.has_ends and not options.format:
        return delimited.read(content, options)
    text = options.decode(content)
    for mark in "#" if options.comment is None else options.comment:
        rest = r"([ \t].*)?" if options.comment is None else ".*"  # "#tag" may be a node.
        text = re.sub(rf"(?m)[ \t]{re.escape(mark)}{rest}$", "", text)
    rows = split_rows(text, replace(options, skip=options.skip + bool(options.header)))
    starts = rows.cells.offsets.to_numpy()[:-1]
    nodes = rows.cells.values.take(starts)
    neighbors = pc.list_slice(rows.cells, 2 if is_sif else 1)
    filled = pc.not_equal(neighbors.flatten(), "")
    owners = pc.list_parent_indices(neighbors).filter(filled).to_numpy()
    cells = {"source": nodes.take(owners), "target": neighbors.flatten().filter(filled)}
    if is_sif:
        if len(short := np.flatnonzero(pc.list_value_length(rows.cells).to_numpy() == 2)):
            cause = "expected a node, the kind of link and another node, found 2 columns"
            advice = "for an edge list, set {format} to 'table'"
            raise Complaint(cause, advice, f"line {rows.places[short[0]]}")
        cells["interaction"] = rows.cells.values.take(starts[owners] + 1)
    table = Table.numbered(pa.table(cells), "line", is_graph=True, nodes=(nodes,))
    table = replace(table, places=rows.places[owners])
    if options.comment is None and (row := first(pc.starts_with(cells["target"], "#"))) is not None:
        cause = f"{table.row(row)[1][:80]!r} could start a comment or be a node"
        raise table.error(row, cause, "set {comment} to '#' or, to read it, to ''")
    return table
