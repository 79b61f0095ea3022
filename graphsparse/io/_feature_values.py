"""Turn the columns of a feature table into numbers, each under a name."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ._dates import is_date
from ._errors import Complaint
from ._numbers import MISSING, is_number, is_numeric, read_numbers, read_times
from ._odd_names import check_lookalikes
from ._table import Table, count

#: Each of up to this many values in a column of text gets a feature.
_FEW_VALUES = 100
#: Beyond that, the commonest values or words that nodes share do, up to this many.
_MOST_VALUES = 2000
#: In a large table there are fewer, so that a column's features hold about this many numbers.
_MOST_CELLS = 25_000_000
#: Where they stay sparse, this many words are kept, however large the table.
_MOST_WORDS = 30_000
# With "12%" or "$5" the column is one of numbers, to be refused, and not one of categories.
_NUMBER_LIKE = (
    r"(?i)^([-+\x{2212}(\p{Sc}] ?)*[\d.,'\pZ]*\d\.?(e[-+]?\d+)?\pZ?[%)\p{Sc}]?$|^[-+]?inf$"
)


class _Feature(NamedTuple):
    column: int
    #: Nothing for a number. "=" marks the cells that equal `value`, and "~" those with that word.
    sign: str = ""
    value: str = ""


def feature_values(
    table: Table,
    columns: list[int],
    wanted: Sequence[str] | None,
    decimal: str | None,
    notes: list[Complaint],
    sparse: bool = False,
) -> tuple[Any, list[str]]:
    """float64 ``[len(table), F]`` with NaN for a blank, and the F names: `wanted`, if given.

    With `sparse`, a table with free text gives a sparse matrix, in which a blank is 0.
    """
    titles = _titles(table, columns)
    features = _match(table, titles, wanted, notes) if wanted else []
    if not features:
        features = _choose(table, columns, notes, sparse)
        if wanted and len(wanted) != len(features):
            raise _lacking(wanted, titles)
        if wanted:
            cause = f"no column has the name of a feature, such as {wanted[0]!r}"
            notes.append(Complaint(f"{cause}, so they are matched by position"))
    groups = defaultdict(list)
    for place, (column, sign, _) in enumerate(features):
        groups[(column, sign) if sign else None].append(place)
    parts = [
        _numbers(table, [features[p].column for p in places], decimal).T
        if group is None
        else _flags(table, *group, [features[p].value for p in places], sparse)
        for group, places in groups.items()
    ]
    order = np.argsort(np.concatenate([*groups.values()]))
    names = list(wanted or [titles[column] + sign + value for column, sign, value in features])
    if not any(map(sp.issparse, parts)):
        return np.hstack(parts)[:, order], names
    parts = [x if sp.issparse(x) else sp.csr_array(np.nan_to_num(x)) for x in parts]
    return sp.hstack(parts, format="csr")[:, order], names


def features_from_columns(table: Table, columns: list[int], wanted: Sequence[str]) -> list[str]:
    """The `wanted` features that come from these columns."""
    titles = _by_title(_titles(table, columns))
    return [name for name in wanted if _feature(name, titles) is not None]


def columns_of_features(table: Table, wanted: Sequence[str]) -> list[int]:
    """The columns that the `wanted` features come from, by their headings."""
    titles = _by_title(dict(enumerate(table.header or ())))
    return sorted({own.column for name in wanted if (own := _feature(name, titles)) is not None})


def _flags(table: Table, column: int, sign: str, values: list[str], sparse: bool) -> Any:
    # scikit-learn takes half a second to import, and most tables hold only numbers.
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import OneHotEncoder

    text = table.text(column).to_numpy()
    if sign == "~":
        counts = sp.csr_array(CountVectorizer(vocabulary=values, dtype=float).transform(text))
        counts.data = 1 + np.log(counts.data)
        return counts if sparse else counts.sign().toarray()
    encoder = OneHotEncoder(categories=[values], handle_unknown="ignore", sparse_output=False)
    return encoder.fit_transform(text[:, None])


def _text_features(cells: pa.ChunkedArray, sparse: bool) -> tuple[str, list[str]]:
    """A column's values or, if it is free text, its words."""
    counts = pc.value_counts(cells)
    values, times = counts.field("values").to_pylist(), counts.field("counts").to_pylist()
    # A value for each node, as a name or a remark has, says nothing about any other node.
    is_free = 2 * len(values) > len(cells) and pc.mean(pc.count_substring(cells, " ")).as_py() >= 2
    is_few = len(values) <= _FEW_VALUES and not len(values) == len(cells) > 20
    if is_few and not (is_free and sparse and len(cells) > 20):
        return "=", sorted(values)
    sign, most = "=", min(_MOST_VALUES, max(_MOST_CELLS // len(cells), _FEW_VALUES))
    if is_free:
        from sklearn.feature_extraction.text import CountVectorizer

        words = CountVectorizer(binary=True, stop_words="english").build_analyzer()
        counted = Counter(word for cell in cells.to_pylist() for word in set(words(cell)))
        sign, values, times = "~", list(counted), list(counted.values())
        most = _MOST_WORDS if sparse else most
    shared = sorted(
        (-n, value) for value, n in zip(values, times, strict=True) if 1 < n < len(cells)
    )
    return sign, sorted(value for _, value in shared[:most])


def _titles(table: Table, columns: list[int]) -> dict[int, str]:
    """The header's names, unless they cannot tell the columns apart or are a row of data."""
    names = [table.header[column] for column in columns] if table.header else []
    is_data = any(is_number(name) and not name.isdecimal() for name in names)
    if is_data or len(set(names) - {""}) < len(columns):
        names = [f"#{place + 1}" for place in range(len(columns))]
    return dict(zip(columns, names, strict=True))


def _choose(
    table: Table, columns: list[int], notes: list[Complaint], sparse: bool
) -> list[_Feature]:
    features, dropped = [], []
    for column in columns:
        cells = _cells(table, column).drop_null()
        if len(cells) and _holds_numbers(cells):
            features.append(_Feature(column))
            continue
        sign, values = _text_features(cells, sparse) if len(cells) else ("", [])
        if values:
            features += [_Feature(column, sign, value) for value in values]
            notes += check_lookalikes(pa.array(values), f"values of {table.label(column)}")
        else:
            dropped.append(column)
    if not features:
        raise Complaint("expected columns of numbers, or a value that two nodes share, found none")
    if dropped:
        cause = f"left out {_some(table, dropped)}: it holds no value that two nodes share"
        notes.append(Complaint(cause))
    return features


def _match(
    table: Table, titles: dict[int, str], wanted: Sequence[str], notes: list[Complaint]
) -> list[_Feature]:
    """The features of those names; none if the table has none of them."""
    columns = _by_title(titles)
    found = {name: own for name in wanted if (own := _feature(name, columns)) is not None}
    if not found:
        return []
    if missing := [name for name in wanted if name not in found]:
        raise _lacking(missing, titles)
    features = [found[name] for name in wanted]
    unused = sorted(set(titles) - {feature.column for feature in features})
    if unused:
        notes.append(Complaint(f"left out {_some(table, unused)}: the model has no such features"))
    for column in dict.fromkeys(column for column, sign, _ in features if sign == "="):
        known = {value for other, _, value in features if other == column}
        values = table.distinct(column)
        values = values.filter(pc.invert(pc.match_substring_regex(values, MISSING))).to_pylist()
        if len(values) <= _FEW_VALUES and (new := set(values) - known):
            cause = f"{table.label(column)} has values that are new to the model, such as"
            notes.append(Complaint(f"{cause} {min(new)[:80]!r}; they count as blank"))
    return features


def _feature(name: str, titles: dict[str, int]) -> _Feature | None:
    # A title may hold a sign too, so the longest that fits wins.
    for cut in (len(name), *(i for i in reversed(range(len(name))) if name[i] in "=~")):
        if (column := titles.get(name[:cut], titles.get(name[:cut].casefold()))) is not None:
            return _Feature(column, name[cut : cut + 1], name[cut + 1 :])
    return None


def _by_title(titles: dict[int, str]) -> dict[str, int]:
    found = {title.casefold(): column for column, title in titles.items()}
    return found | {title: column for column, title in titles.items()}


def _lacking(names: Sequence[str], titles: dict[int, str]) -> Complaint:
    return Complaint(
        f"the model needs the features {list(names[:5])}{' and more' if len(names) > 5 else ''}, "
        f"but the columns are {list(titles.values())[:20]}"
    )


def _cells(table: Table, column: int) -> pa.ChunkedArray:
    """Numbers as stored, dates as seconds, or else text; null where a value is missing."""
    cells = table.cells.column(column)
    if is_numeric(cells):
        return cells.cast(pa.float64(), safe=False)
    text = table.text(column)
    with suppress(pa.ArrowInvalid):  # Most columns need no search.
        if not pc.any(pc.is_nan(text.cast(pa.float64()))).as_py():
            return text
    text = pc.if_else(pc.match_substring_regex(text, MISSING), None, text)
    if pc.all(pc.match_substring_regex(text, "(?i)^(true|false)$")).as_py():
        return pc.equal(pc.utf8_lower(text), "true").cast(pa.float64())
    known = np.flatnonzero(text.is_valid())
    if len(known) and (pa.types.is_duration(cells.type) or is_date(text[known[0]].as_py())):
        with suppress(Complaint):  # Text that only starts like dates is text.
            seconds = np.full(len(table), np.nan)
            seconds[known] = read_times(table.take(known), column, None, None)[0]
            return pa.chunked_array([pa.array(seconds, from_pandas=True)])
    return text


def _holds_numbers(cells: pa.ChunkedArray) -> bool:
    """A few words among numbers are mistakes, which reading the numbers will point out."""
    if pa.types.is_floating(cells.type):
        return True
    with suppress(pa.ArrowInvalid):
        return len(cells.cast(pa.float64())) > 0
    numbers = count(pc.match_substring_regex(cells, _NUMBER_LIKE))
    return 2 * numbers > len(cells) and not is_date(cells[0].as_py())


def _numbers(table: Table, columns: list[int], decimal: str | None) -> np.ndarray:
    """``[len(columns), len(table)]``, with NaN in the gaps."""
    stored, gaps = table.cells.columns, np.empty((len(columns), len(table)), bool)
    for place, column in enumerate(columns):
        cells = _cells(table, column)
        gaps[place] = cells.is_null().to_numpy()
        stored[column] = cells.fill_null(pa.scalar(0).cast(cells.type))
    filled = replace(table, cells=pa.table(stored, table.cells.column_names))
    return np.where(gaps, np.nan, read_numbers(filled, columns, decimal))


def _some(table: Table, columns: list[int]) -> str:
    more = f" and {len(columns) - 5:,} more" if len(columns) > 5 else ""
    return ", ".join(map(table.label, columns[:5])) + more
