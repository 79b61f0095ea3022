"""A name is its spelling: 7, 7.0 and "7" are one name, whatever holds them."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from torch import Tensor

from .._graph.names import WHOLE_NUMBER


def spell(name: Any) -> str:
    if isinstance(name, str):
        return name
    if isinstance(name, float | np.floating) and is_inexact(name):
        raise ValueError(
            f"the float {name} is too large to keep every digit of a name; "
            "store names as integers or text"
        )
    if isinstance(name, float | np.floating | Decimal) and name % 1 == 0:
        return str(int(name))
    if isinstance(name, tuple):
        return str(tuple(part.item() if isinstance(part, np.generic) else part for part in name))
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else str(name)


def is_inexact(numbers: Any) -> Any:
    """Whether floats lie where their type no longer holds every whole number."""
    return abs(numbers) >= 2.0 ** (np.finfo(np.asarray(numbers).dtype).nmant + 1)


def as_index(names: Any) -> pd.Index:
    """Names in a plain type: int64 for whole numbers, and no categories or Arrow types."""
    if type(names) is pd.Index and names.dtype == np.int64 and names.name is None:
        return names
    if (
        type(names) is list
        and names
        and all(type(x) in (int, np.int64) and abs(x) < 2**63 for x in names)
    ):
        return pd.Index(np.array(names, np.int64))
    if isinstance(names, Tensor):
        names = names.numpy(force=True)
    elif isinstance(names, pa.Array | pa.ChunkedArray):
        names = names.to_pandas()
    dtype = getattr(names, "dtype", None)
    if not isinstance(dtype, np.dtype | pd.StringDtype):
        items = names.tolist() if hasattr(names, "tolist") else list(names)
        names = pd.Index(items, object, tupleize_cols=False)
    index = pd.Index(names, names.dtype, tupleize_cols=False).rename(None)
    if index.dtype == object and index.inferred_type != "mixed-integer-float":
        index = index.infer_objects()
    if index.dtype.kind in "iu" and not (len(index) and index.max() >= 2**63):
        return index.astype(np.int64)
    if index.dtype.kind == "f" and all(~is_inexact(x := index.to_numpy()) & (x.round() == x)):
        return index.astype(np.int64)
    return index


def joined(*parts: pd.Index) -> pd.Index:
    """Concatenates names, without turning integers into floats or numbers into text."""
    first, *rest = [part for part in parts if len(part)] or parts[:1]
    if all(part.dtype == first.dtype for part in rest):
        return first.append(rest)
    return pd.Index([name for part in parts for name in part], object, tupleize_cols=False)


def spellings(names: pd.Index) -> pa.Array:
    if names.dtype.kind in "iu" or names.inferred_type == "string":
        text = pa.array(names).cast(pa.large_string())
        return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    return pa.array(
        map(spell, names.to_numpy() if names.dtype.kind == "f" else names), "large_utf8"
    )


def are_whole_numbers(text: pa.Array) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, f"^({WHOLE_NUMBER})$"))


def spelled_like(names: pd.Index, known: pd.Index) -> pd.Index:
    """Gives whole numbers the type of the `known` names, if those are all text or all integers."""
    if known.inferred_type == "string" and len(known) and names.inferred_type != "string":
        text = spellings(names)
        both = zip(text.to_pylist(), names, are_whole_numbers(text), strict=True)
        return as_index(spelled if whole else name for spelled, name, whole in both)
    if known.dtype.kind in "iu" and len(known) and names.dtype.kind not in "iu":
        is_number = are_whole_numbers(spellings(names))
        return as_index(int(x) if whole else x for x, whole in zip(names, is_number, strict=True))
    return names
