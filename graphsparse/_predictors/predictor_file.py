"""A fitted predictor as one NumPy archive: a JSON header, and the arrays that it refers to."""

import json
import os
import zipfile
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from .._features.pairs import NO_PAIRS
from .._models.typed_model import TypedModel
from .._storage.atomic import atomic_write
from .._storage.versioned import Format
from ..io import NodeNames
from ..io._spelling import as_index
from ..scorers._named import is_list
from .fitted import Fitted
from .methods import methods_for
from .model_selection import COLUMNS
from .on_cpu import run_for
from .records import decoded, encoded
from .stored_graphs import are_numbers, entries_of, graph_of, on_a_path, require
from .typed_graph import TypedGraph

FORMAT = Format("graphsparse.LinkPredictor", 3, "a saved LinkPredictor")
_Path = str | os.PathLike[str]
_DAMAGED = AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError
_UNREADABLE = *_DAMAGED, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error


def save(path: _Path, state: Fitted, method: Any, seed: int) -> None:
    arrays: dict[str, Any] = {}
    content = entries_of(state.graph) | {
        "method": list(method) if is_list(method) else method,
        "seed": seed,
        "chosen": state.chosen,
        "model": state.model,
        "repeats": state.repeats,
        "report": None if state.report is None else list(map(list, state.report.items())),
    }
    header = FORMAT.stamped({key: encoded(value, arrays) for key, value in content.items()})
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
        saved = {key: decoded(value, arrays) for key, value in header.items()}
        saved = _from_version_1(saved) if saved["version"] == 1 else saved
        report = saved["report"] and dict(saved["report"])
        state = Fitted(graph_of(saved), saved["model"], saved["chosen"], saved["repeats"], report)
        run_for(state.graph, _check, state, saved["method"], saved["seed"])
    except _DAMAGED as error:
        raise FORMAT.refusal(path) from error
    return state, saved["method"], saved["seed"]


def _from_version_1(saved: dict[str, Any]) -> dict[str, Any]:
    """It had the columns that were named and those that were used, each as a list by role."""
    roles, links = ("source", "target", "weight", "time"), saved["links"]
    columns = {role: role for role in roles[2:] if getattr(links, role) is not None}
    for labels in saved["columns"], saved.get("labels", ()):
        columns |= {role: x for role, x in zip(roles, labels, strict=False) if x is not None}
    if saved["names"][0].inferred_type != "string":  # a DataFrame's labels count from 0
        columns = {role: x + 1 if isinstance(x, int) else x for role, x in columns.items()}
    renamed = {"node_vectors": saved["traits"], "budget": saved["reach"], "columns": columns}
    added = {"non_links": NO_PAIRS, "feature_names": [], "max_neighbors": 0, "weight_unit": None}
    positions = NodeNames(tuple(map(as_index, saved["names"]))).positions
    return saved | renamed | added | {"positions": positions}


def _check(state: Fitted, method: Any, seed: int) -> None:
    graph, pairs = on_a_path(state.graph)
    require(
        type(seed) is int and seed >= 0,
        all(isinstance(name, str) for name in (state.chosen[0], *state.chosen)),
        all(are_numbers(np.nan_to_num(x), len(COLUMNS)) for x in (state.report or {}).values()),
        isinstance(state.model, TypedModel) == isinstance(graph, TypedGraph),
        methods_for(method),
    )
    require(np.isfinite(state.model.scores(graph.snapshot, pairs)).all())
    require(np.isfinite(replace(state, graph=graph).lister().scores(pairs)).all())
