"""Turn the columns of a feature table into numbers, each under a name."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._errors import Complaint
from graphsparse.io._names import check_lookalikes
from graphsparse.io._table import Table, count
from graphsparse.io._values import MISSING, is_date, is_number, read_numbers

_MAX_VALUES = 100
# With "12%" or "$5" the column is one of numbers, to be refused, and not one of categories.
_NUMBER_LIKE = (
    r"(?i)^([-+\x{2212}(\p{Sc}] ?)*[\d.,'\pZ]*\d\.?(e[-+]?\d+)?\pZ?[%)\p{Sc}]?$|^[-+]?inf$"
)


class _Feature(NamedTuple):
    column: int
    value: str | None = None  # For a column of text, the value that this feature marks with a 1.


def feature_values(
    table: Table,
    columns: list[int],
    wanted: Sequence[str] | None,
    decimal: str | None,
    notes: list[Complaint],
) -> tuple[np.ndarray, list[str]]:
    """float32 ``[len(table), F]``, and the names of the F features: `wanted`, if that is given."""
    titles = _titles(table, columns)
    features = _match(table, titles, wanted, notes) if wanted else []
    if not features:
        features = _choose(table, columns, notes)
        if wanted and len(wanted) != len(features):
            raise _lacking(wanted, titles)
        if wanted:
            cause = f"no column has the name of a feature, such as {wanted[0]!r}"
            notes.append(Complaint(f"{cause}, so they are matched by position"))
    values = np.empty((len(features), len(table)), np.float32)
    numeric = [place for place, feature in enumerate(features) if feature.value is None]
    if numeric:
        values[numeric] = _numbers(table, [features[p].column for p in numeric], decimal, notes)
    for place, (column, value) in enumerate(features):
        if value is not None:
            values[place] = pc.equal(table.text(column), value).to_numpy()
    names = [titles[c] if value is None else f"{titles[c]}={value}" for c, value in features]
    return values.T, list(wanted or names)


def _titles(table: Table, columns: list[int]) -> dict[int, str]:
    """The header's names, unless they cannot tell the columns apart or are a row of data."""
    names = [table.header[column] for column in columns] if table.header else []
    is_data = any(is_number(name) and not name.isdecimal() for name in names)
    if is_data or len(set(names) - {""}) < len(columns):
        names = [f"#{place + 1}" for place in range(len(columns))]
    return dict(zip(columns, names, strict=True))


def _choose(table: Table, columns: list[int], notes: list[Complaint]) -> list[_Feature]:
    features, encoded, dropped = [], [], []
    for column in columns:
        cells = _cells(table, column).drop_null()
        if len(cells) and _holds_numbers(cells):
            features.append(_Feature(column))
            continue
        values = pc.unique(cells)
        # A value for each node, as a name or a remark has, says nothing about any other node.
        if 0 < len(values) <= _MAX_VALUES and not len(values) == len(cells) > 20:
            features += [_Feature(column, value) for value in sorted(values.to_pylist())]
            encoded.append(column)
            notes += check_lookalikes(values, f"values of {table.label(column)}")
        else:
            dropped.append(column)
    if not features:
        raise Complaint("expected columns of numbers beside the column of names, found none")
    if encoded:
        cause = f"each value of the text in {_some(table, encoded)} becomes a feature of 0 and 1"
        notes.append(Complaint(cause))
    if dropped:
        cause = f"left out {_some(table, dropped)}: no values, or text with too many different ones"
        notes.append(Complaint(cause))
    return features


def _match(
    table: Table, titles: dict[int, str], wanted: Sequence[str], notes: list[Complaint]
) -> list[_Feature]:
    """The features of those names; none if the table has none of them."""
    columns = {title.casefold(): column for column, title in titles.items()}
    columns |= {title: column for column, title in titles.items()}
    found = {}
    for name in wanted:
        # A title may hold "=" too, so the longest that fits wins.
        for cut in (len(name), *(i for i in reversed(range(len(name))) if name[i] == "=")):
            if (column := columns.get(name[:cut], columns.get(name[:cut].casefold()))) is not None:
                found[name] = _Feature(column, name[cut + 1 :] or None)
                break
    if not found:
        return []
    if missing := [name for name in wanted if name not in found]:
        raise _lacking(missing, titles)
    features = [found[name] for name in wanted]
    unused = sorted(set(titles) - {feature.column for feature in features})
    if unused:
        notes.append(Complaint(f"left out {_some(table, unused)}: the model has no such features"))
    for column in dict.fromkeys(column for column, value in features if value is not None):
        known = {value for other, value in features if other == column}
        values = pc.unique(table.text(column))
        if (
            new := set(
                values.filter(pc.invert(pc.match_substring_regex(values, MISSING))).to_pylist()
            )
            - known
        ):
            cause = f"{table.label(column)} has values that are new to the model, such as"
            notes.append(Complaint(f"{cause} {min(new)[:80]!r}; they count as blank"))
    return features


def _lacking(names: Sequence[str], titles: dict[int, str]) -> Complaint:
    return Complaint(
        f"the model needs the features {list(names[:5])}{' and more' * (len(names) > 5)}, "
        f"but the columns are {list(titles.values())[:20]}"
    )


def _cells(table: Table, column: int) -> pa.ChunkedArray:
    """Numbers as stored, or else text; null where a value is missing."""
    cells = table.cells.column(column)
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_nan(cells), None, cells)
    if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
        return cells.cast(pa.float64(), safe=False)
    text = table.text(column)
    with suppress(pa.ArrowInvalid):  # Most columns need no search.
        if not pc.any(pc.is_nan(text.cast(pa.float64()))).as_py():
            return text
    text = pc.if_else(pc.match_substring_regex(text, MISSING), None, text)
    if pc.all(pc.match_substring_regex(text, "(?i)^(true|false)$")).as_py():
        return pc.equal(pc.utf8_lower(text), "true").cast(pa.float64())
    return text


def _holds_numbers(cells: pa.ChunkedArray) -> bool:
    """A few words among numbers are mistakes, which reading the numbers will point out."""
    if pa.types.is_floating(cells.type):
        return True
    with suppress(pa.ArrowInvalid):
        return len(cells.cast(pa.float64())) > 0
    numbers = count(pc.match_substring_regex(cells, _NUMBER_LIKE))
    return 2 * numbers > len(cells) and not is_date(cells[0].as_py())


def _numbers(
    table: Table, columns: list[int], decimal: str | None, notes: list[Complaint]
) -> np.ndarray:
    """``[len(columns), len(table)]``, with a column's mean in its gaps."""
    stored, gaps = table.cells.columns, np.empty((len(columns), len(table)), bool)
    for place, column in enumerate(columns):
        cells = _cells(table, column)
        gaps[place] = cells.is_null().to_numpy()
        stored[column] = cells.fill_null(pa.scalar(0).cast(cells.type))
    filled = replace(table, cells=pa.table(stored, table.cells.column_names))
    values = read_numbers(filled, columns, decimal)
    if gaps.any():
        means = values.sum(1, dtype=np.float64) / np.maximum((~gaps).sum(1), 1)
        values = np.where(gaps, means.astype(np.float32)[:, None], values)
        where = _some(table, [columns[place] for place in np.flatnonzero(gaps.any(1))])
        cells = "1 blank cell" if gaps.sum() == 1 else f"{gaps.sum():,} blank cells"
        notes.append(Complaint(f"filled {cells} in {where} with the column's mean"))
    return values


def _some(table: Table, columns: list[int]) -> str:
    more = f" and {len(columns) - 5:,} more" * (len(columns) > 5)
    return ", ".join(map(table.label, columns[:5])) + more
