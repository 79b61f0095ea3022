"""A predictor's parts as JSON and arrays. Only the classes named here are ever built."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from .._features.node_vectors import NodeVectors
from .._features.projection import Projection
from .._features.rules import Rules
from .._features.scoring import Damped
from .._models.logistic import Logistic
from .._models.ranker import Ranker, RankerModel
from .._models.repeats import Repeats
from .._models.scorer import ScorerModel
from .._models.trees import Trees
from .._models.typed_model import TypedModel
from .._models.typed_ranker import TypedRanker
from ..io._links import Links
from ..scorers import Distance, Katz, PageRank, Walk
from ..scorers._named import NAMED
from ..scorers._scorer import Scorer

#: These keys and the classes' fields are the format.
_RECORDS: dict[str, Any] = {
    "by_ranker": RankerModel,
    "by_scorer": ScorerModel,
    "damped": Damped,
    "distance": Distance,
    "katz": Katz,
    "links": Links,
    "logistic": Logistic,
    "pagerank": PageRank,
    "projection": Projection,
    "ranker": Ranker,
    "repeats": Repeats,
    "traits": NodeVectors,
    "trees": Trees,
    "by_typed_ranker": TypedModel,
    "rules": Rules,
    "typed_ranker": TypedRanker,
}


def encoded(value: Any, arrays: dict[str, Any]) -> Any:
    """JSON, in which whatever is no plain value or list is `{its kind: its content}`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        items = [encoded(item, arrays) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, np.ndarray):
        arrays[key := f"array{len(arrays)}"] = value
        return {"array": key}
    if isinstance(value, pd.Index):
        names = value.astype(str) if value.dtype.kind in "mM" else value
        dtype = None if str(value.dtype) == "str" else str(value.dtype)
        return {"index": [encoded(names.tolist(), arrays), dtype]}
    if isinstance(value, Scorer) and (own := [n for n, s in NAMED.items() if s is value]):
        return {"named": own[0]}
    if isinstance(value, Walk):
        return {"walk": list(value.exponents)}
    for kind, record in _RECORDS.items():
        if type(value) is record:
            fields = (field.name for field in dataclasses.fields(value))
            return {kind: {name: encoded(getattr(value, name), arrays) for name in fields}}
    if isinstance(value, Scorer):
        raise ValueError(f"{value!r} holds code, which is never saved; fit it anew where needed")
    raise TypeError(
        f"the name {value!r} is a {type(value).__name__}, which cannot be saved; use text, "
        "numbers or tuples of those"
    )


def decoded(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, list):
        return [decoded(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in _RECORDS:
        fields = {key: decoded(item, arrays) for key, item in content.items()}
        if isinstance(fields.get("trees"), str):  # version 1 holds LightGBM's text
            fields["trees"] = Trees.parse(fields["trees"])
        return _RECORDS[kind](**fields)
    return {
        "array": arrays.__getitem__,
        "index": lambda parts: _index(*parts),
        "named": NAMED.__getitem__,
        "tuple": tuple,
        "walk": lambda exponents: Walk(*exponents),
    }[kind](decoded(content, arrays))


def _index(names: list[Any], dtype: str | None) -> pd.Index:
    """Version 1 named Arrow's types, some of which pandas cannot parse. The names tell as much."""
    is_arrow = dtype is not None and dtype.endswith("[pyarrow]") and "timestamp" not in dtype
    return pd.Index(names, None if is_arrow else dtype, tupleize_cols=False)
