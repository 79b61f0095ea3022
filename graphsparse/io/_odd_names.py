"""Find the node names that are probably not what their owner meant. None is ever changed."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._errors import Complaint
from ._links import Array
from ._node_names import NodeNames
from ._numbers import MISSING
from ._spelling import spellings

_ROUNDED = r"^\d([.,]\d+)?[eE]\+\d+$"
_SEPARATORS = r"\s*([;|,\t]|->|::)\s*"


def check_names(nodes: NodeNames, pairs: Array, *, find_lists: bool) -> Iterator[Complaint]:
    for side, ids in zip(nodes.sides, np.split(pairs, len(nodes.sides)), strict=True):
        if (
            side.inferred_type != "string"
            or pc.all(pc.ascii_is_decimal(names := spellings(side))).as_py()
        ):
            continue
        for pattern, meaning in (
            (MISSING, "a missing value"),
            (_ROUNDED, "a number that was rounded"),
        ):
            if (found := np.asarray(pc.match_substring_regex(names, pattern))).any():
                where = "1 cell" if (times := found[ids].sum()) == 1 else f"{times:,} cells"
                cause = f"is read as a node in {where}, but may be {meaning}"
                yield Complaint(f"{_some(names.filter(found))} {cause}")
        yield from check_lookalikes(names, "nodes")
        if find_lists:
            _refuse_lists(names)
            is_joined = np.asarray(pc.match_substring_regex(names, "[;|]"))
            if min(shares := is_joined[ids].mean(axis=1)) == 0 and max(shares) > 0.5:
                yield Complaint(f"{_some(names.filter(is_joined))} may be a list of nodes")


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
        pairs = "pair" if extra == 2 else "pairs"
        more = f", and {extra - 1:,} more such {pairs}," if extra > 1 else ""
        yield Complaint(
            f"{show(one[:80])} and {show(other[:80])}{more} are read as different {kind}",
            "if they are one, spell them alike",
        )


def _refuse_lists(names: pa.Array) -> None:
    """A cell such as ``bo;cy`` or ``['bo', 'cy']`` holds several nodes."""
    joined = names.filter(pc.match_substring_regex(names, rf"{_SEPARATORS}|^\d+( \d+){{2,}}$|:$"))
    if not len(joined):
        return
    pieces = pc.split_pattern_regex(joined, _SEPARATORS)
    known = np.asarray(pc.is_in(pc.utf8_trim(pieces.flatten(), "[](){}'\": "), names))
    share = np.bincount(pc.list_parent_indices(pieces), known) / pc.list_value_length(pieces)
    # "Paris, Texas" beside "Paris" is a coincidence, as is "New York, New York".
    is_prose = np.asarray(pc.match_substring_regex(joined, r"^[^,;|]*, [^,;|]*$"))
    is_list = np.where(is_prose, (share == 1) & (len(joined) > 1), share * len(joined) > 0.5)
    is_list |= np.asarray(pc.match_substring_regex(joined, r"^\[.*\]$|^\d+( \d+)+$"))
    if 2 * is_list.sum() >= len(joined):
        raise Complaint(
            f"{_some(joined.filter(is_list))} holds a separator, so it may be several nodes",
            "give each edge a row or, if it is one node, set {source target}",
        )


def _some(names: pa.Array) -> str:
    name = repr(names[0].as_py()[:80])
    return f"{name} (one of {len(names):,} such names)" if len(names) > 1 else name
