"""Find the node names that are probably not what their owner meant. None is ever changed."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from graphsparse.io._errors import Complaint
from graphsparse.io._table import Cells, count
from graphsparse.io._values import MISSING

_ROUNDED = r"^\d([.,]\d+)?[eE]\+\d+$"
_SEPARATORS = r"\s*([;|,\t]|->|::)\s*"


def check_names(names: pa.Array, ends: list[Cells], *, find_lists: bool) -> Iterator[Complaint]:
    """`names` are the distinct names in the columns `ends`."""
    if pc.all(pc.ascii_is_decimal(names)).as_py():
        return
    for pattern, meaning in ((MISSING, "a missing value"), (_ROUNDED, "a number that was rounded")):
        if len(found := names.filter(pc.match_substring_regex(names, pattern))):
            times = sum(count(pc.is_in(end, found)) for end in ends)
            where = "1 cell" if times == 1 else f"{times:,} cells"
            yield Complaint(f"{_some(found)} is read as a node in {where}, but may be {meaning}")
    yield from check_lookalikes(names, "nodes")
    if find_lists:
        yield from _check_lists(names, ends)


def plain_spelling(names: pa.Array) -> pa.Array:
    """Without differences of letter case, spacing, Unicode form or a ".0"."""
    plain = pc.utf8_lower(names)
    if not pc.all(pc.string_is_ascii(plain)).as_py():
        plain = pc.replace_substring_regex(pc.utf8_normalize(plain, "NFKD"), r"\p{Cf}", "")
    plain = pc.replace_substring_regex(pc.utf8_trim_whitespace(plain), r"\s+", " ")
    return pc.replace_substring_regex(plain, r"^(-?\d+)[.,]0+$", r"\1")


def check_lookalikes(names: pa.Array, kind: str) -> Iterator[Complaint]:
    """Names that are spelled alike, but not equal."""
    plain = plain_spelling(names)
    if extra := len(names) - len(pc.unique(plain)):
        counts = pc.value_counts(plain)
        shared = counts.field("values").filter(pc.greater(counts.field("counts"), 1))[0]
        one, other = names.filter(pc.equal(plain, shared))[:2].to_pylist()
        show = repr if one.isprintable() and one.lower() == other.lower() else ascii
        more = f", and {extra - 1:,} more such {'pair' if extra == 2 else 'pairs'}," * (extra > 1)
        yield Complaint(
            f"{show(one[:80])} and {show(other[:80])}{more} are read as different {kind}",
            "if they are one, spell them alike",
        )


def _check_lists(names: pa.Array, ends: list[Cells]) -> Iterator[Complaint]:
    """A cell such as ``bo;cy`` or ``['bo', 'cy']`` holds several nodes."""
    joined = names.filter(pc.match_substring_regex(names, rf"{_SEPARATORS}|^\d+( \d+)+$|:$"))
    if not len(joined):
        return
    pieces = pc.split_pattern_regex(joined, rf"{_SEPARATORS}|:$")
    known = pc.is_in(pc.utf8_trim(pieces.flatten(), "[](){}'\" "), names)
    lists = joined.take(pc.unique(pc.list_parent_indices(pieces).filter(known)))
    if 2 * len(lists) < len(joined):  # "Paris, Texas" beside "Paris" is a coincidence.
        pattern = r"[;|\t]|,\S|->|::|^\[.*\]$|^\d+( \d+)+$"
        marked = [
            count(pc.match_substring_regex(end[:100], pattern)) / len(end[:100]) for end in ends
        ]
        lists = joined if min(marked) == 0 and max(marked) > 0.5 else lists[:0]
    if len(lists):
        yield Complaint(
            f"{_some(lists)} is read as one node but holds a separator",
            "if it is several, give each edge a row or set {separator}",
        )


def _some(names: pa.Array) -> str:
    return repr(names[0].as_py()[:80]) + f" (one of {len(names):,} such names)" * (len(names) > 1)
