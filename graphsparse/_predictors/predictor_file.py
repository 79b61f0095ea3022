"""A fitted predictor as one NumPy archive: a JSON header, and the arrays that it refers to."""

import dataclasses
import json
import os
import zipfile
import zlib
from typing import Any

import numpy as np
import pandas as pd

from .._storage.atomic import atomic_write
from .._storage.versioned import Format
from ..scorers import Distance, Katz, PageRank, Walk
from ..scorers._named import NAMED, is_list
from ..scorers._scorer import Scorer
from .evidence.snapshot import Snapshot
from .evidence.structure import Reach
from .evidence.traits import Traits
from .fitted import Fitted
from .inputs import Columns
from .logistic import Logistic
from .models import ByRanker, ByScorer
from .names import Names
from .observed import Observed
from .ranker import Ranker
from .repeats import Repeats

FORMAT = Format("graphsparse.LinkPredictor", 1, "a saved LinkPredictor")
_Path = str | os.PathLike[str]
#: These keys and the classes' fields are the format.
_RECORDS: dict[str, Any] = {
    "by_ranker": ByRanker,
    "by_scorer": ByScorer,
    "distance": Distance,
    "katz": Katz,
    "links": Observed,
    "logistic": Logistic,
    "pagerank": PageRank,
    "ranker": Ranker,
    "repeats": Repeats,
    "traits": Traits,
}
_DAMAGED = AttributeError, LookupError, TypeError, ValueError
_UNREADABLE = *_DAMAGED, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error


def save(path: _Path, state: Fitted, method: Any, seed: int) -> None:
    arrays: dict[str, Any] = {}
    content = {
        "method": list(method) if is_list(method) else method,
        "seed": seed,
        "names": list(state.names.sides),
        "columns": list(state.columns),
        "labels": list(state.labels),
        "links": state.snapshot.links,
        "traits": state.snapshot.traits,
        "reach": list(state.snapshot.reach),
        "chosen": state.chosen,
        "model": state.model,
        "repeats": state.repeats,
        "report": None if state.report is None else list(map(list, state.report.items())),
    }
    header = FORMAT.stamped({key: _encoded(value, arrays) for key, value in content.items()})
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with atomic_write(path) as file:
        np.savez_compressed(file, **arrays)


def load(path: _Path) -> tuple[Fitted, Any, int]:
    """The state, the method and the seed."""
    with open(path, "rb") as file:  # a missing file is the system's error, and not damage
        try:
            arrays = dict(np.lib.npyio.NpzFile(file))
            header = json.loads(arrays["header"].tobytes())
        except _UNREADABLE as error:
            raise FORMAT.refusal(path) from error
    FORMAT.check(header, path)
    try:
        saved = {key: _decoded(value, arrays) for key, value in header.items()}
        snapshot = Snapshot(saved["links"], saved["traits"], Reach(*saved["reach"]))
        known = Names(tuple(saved["names"])), Columns(*saved["columns"]), snapshot
        report = saved["report"] and dict(saved["report"])
        labels = Columns(*saved.get("labels", ()))
        state = Fitted(*known, saved["chosen"], saved["model"], saved["repeats"], report, labels)
        return state, saved["method"], saved["seed"]
    except _DAMAGED as error:
        raise FORMAT.refusal(path) from error


def holds_predictor(path: _Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "header.npy" in archive.namelist()


def _encoded(value: Any, arrays: dict[str, Any]) -> Any:
    """JSON, in which whatever is no plain value or list is `{its kind: its content}`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        items = [_encoded(item, arrays) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, np.ndarray):
        arrays[key := f"array{len(arrays)}"] = value
        return {"array": key}
    if isinstance(value, pd.Index):
        names = value.astype(str) if value.dtype.kind in "mM" else value
        dtype = None if str(value.dtype) == "str" else str(value.dtype)
        return {"index": [_encoded(names.tolist(), arrays), dtype]}
    if isinstance(value, Scorer) and (own := [n for n, s in NAMED.items() if s is value]):
        return {"named": own[0]}
    if isinstance(value, Walk):
        return {"walk": list(value.exponents)}
    for kind, record in _RECORDS.items():
        if type(value) is record:
            fields = (field.name for field in dataclasses.fields(value))
            return {kind: {name: _encoded(getattr(value, name), arrays) for name in fields}}
    if isinstance(value, Scorer):
        raise ValueError(f"{value!r} holds code, which is never saved; fit it anew where needed")
    raise TypeError(
        f"the name {value!r} is a {type(value).__name__}, which cannot be saved; use text, "
        "numbers or tuples of those"
    )


def _decoded(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, list):
        return [_decoded(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in _RECORDS:
        return _RECORDS[kind](**{key: _decoded(item, arrays) for key, item in content.items()})
    return {
        "array": arrays.__getitem__,
        "index": lambda parts: pd.Index(parts[0], parts[1], tupleize_cols=False),
        "named": NAMED.__getitem__,
        "tuple": tuple,
        "walk": lambda exponents: Walk(*exponents),
    }[kind](_decoded(content, arrays))
