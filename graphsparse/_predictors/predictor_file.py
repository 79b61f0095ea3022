"""A fitted predictor as one NumPy archive: a JSON header, and the arrays that it refers to."""

import json
import os
import zipfile
import zlib
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from .._features.snapshot import NO_PAIRS, Snapshot
from .._features.structure import FeatureBudget
from .._graph.containers import Kind
from .._storage.atomic import atomic_write
from .._storage.versioned import Format
from ..io import NodeNames
from ..io._links import Array, Links
from ..io._spelling import as_index
from ..scorers._named import is_list
from .fitted import Fitted
from .graphs import NamedGraph
from .methods import methods_for
from .model_selection import COLUMNS
from .records import decoded, encoded

FORMAT = Format("graphsparse.LinkPredictor", 2, "a saved LinkPredictor")
_Path = str | os.PathLike[str]
_DAMAGED = AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError
_UNREADABLE = *_DAMAGED, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error


def save(path: _Path, state: Fitted, method: Any, seed: int) -> None:
    graph, snapshot, arrays = state.graph, state.graph.snapshot, dict[str, Any]()
    content = {
        "method": list(method) if is_list(method) else method,
        "seed": seed,
        "names": list(graph.nodes.sides),
        "positions": list(graph.nodes.positions),
        "columns": list(graph.columns.items()),
        "links": graph.links,
        "non_links": graph.non_links,
        "node_vectors": snapshot.node_vectors,
        "feature_names": graph.feature_names,
        "budget": list(snapshot.budget),
        "max_neighbors": snapshot.max_neighbors,
        "weight_unit": snapshot.weight_unit,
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
        state = _state(saved)
        _check(state, saved["method"], saved["seed"])
    except _DAMAGED as error:
        raise FORMAT.refusal(path) from error
    return state, saved["method"], saved["seed"]


def _state(saved: dict[str, Any]) -> Fitted:
    nodes = NodeNames(tuple(map(as_index, saved["names"])), tuple(saved["positions"]))
    snapshot = Snapshot(
        saved["links"],
        FeatureBudget(*saved["budget"]),
        saved["node_vectors"],
        saved["max_neighbors"],
        weight_unit=saved["weight_unit"],
    )
    columns, feature_names = dict(saved["columns"]), saved["feature_names"]
    graph = NamedGraph(nodes, snapshot, saved["non_links"], columns, feature_names)
    report = saved["report"] and dict(saved["report"])
    return Fitted(graph, saved["model"], saved["chosen"], saved["repeats"], report)


def _from_version_1(saved: dict[str, Any]) -> dict[str, Any]:
    """It had the columns that were named and those that were used, each as a list by role."""
    roles, links = ("source", "target", "weight", "time"), saved["links"]
    columns = {role: role for role in roles[2:] if getattr(links, role) is not None}
    for labels in saved["columns"], saved.get("labels", ()):
        columns |= {role: x for role, x in zip(roles, labels, strict=False) if x is not None}
    if saved["names"][0].inferred_type != "string":  # a DataFrame's labels count from 0
        columns = {role: x + 1 if isinstance(x, int) else x for role, x in columns.items()}
    renamed = {"node_vectors": saved["traits"], "budget": saved["reach"], "columns": columns}
    added = {"positions": (), "non_links": NO_PAIRS, "feature_names": [], "max_neighbors": 0}
    return saved | renamed | added | {"weight_unit": None}


def _check(state: Fitted, method: Any, seed: int) -> None:
    """A checksum does not show that a file is ours, and the kernels trust what they are given."""
    graph, links, snapshot = state.graph, state.graph.links, state.graph.snapshot
    nodes, vectors = graph.nodes, snapshot.node_vectors
    split = nodes.shape[0] if links.kind == "bipartite" else 0
    is_sound = (
        links.kind in get_args(Kind)
        and len(nodes.sides) == len(nodes.positions) == (2 if split else 1)
        and all(side.is_unique for side in nodes.sides)
        and all(
            ids is None or _are_ids(ids, len(x))
            for ids, x in zip(nodes.positions, nodes.sides, strict=True)
        )
        and links.shape == nodes.shape
        and all(type(x) is int and x >= 0 for x in (seed, snapshot.max_neighbors, *links.shape))
        and _are_pairs(links.pairs, links.shape)
        and _are_pairs(graph.non_links, links.shape)
        and links.can_link(links.pairs).all()
        and all(x is None or _are_numbers(x, len(links)) for x in (links.weight, links.time))
        and (links.weight is None or (links.weight > 0).all())
        and (links.time is None or (np.diff(links.time) >= 0).all())
        and (links.ways is None or links.ways.shape == (len(links), 2))
        and (snapshot.weight_unit is None or snapshot.weight_unit > 0)
        and (vectors is None or (vectors.split, len(vectors.vectors)) == (split, len(nodes.texts)))
        and (vectors is None or np.isfinite(vectors.vectors).all())
        and all(
            isinstance(name, str) for name in (state.chosen[0], *state.chosen, *graph.feature_names)
        )
        and all(
            _are_numbers(np.nan_to_num(row), len(COLUMNS)) for row in (state.report or {}).values()
        )
        and methods_for(method)
    )
    if not is_sound or not np.isfinite(_scores_on_a_path(state)).all():
        raise ValueError("the parts do not fit together")


def _scores_on_a_path(state: Fitted) -> Array:
    """On four nodes, which shows at once whether the models get all that they ask for."""
    snapshot, links, ones = state.graph.snapshot, state.graph.links, np.ones(3)
    weight, time = (None if x is None else ones for x in (links.weight, links.time))
    path = Links(np.array([[0, 1, 2], [1, 2, 3]]), (4, 4), links.kind, weight, time)
    vectors = snapshot.node_vectors and snapshot.node_vectors.of_nodes(
        [np.full(4, -1)] * len(state.graph.nodes.sides)
    )
    graph = replace(state.graph, snapshot=replace(snapshot, links=path, node_vectors=vectors))
    return replace(state, graph=graph).lister().scores(np.array([[0, 0, 0], [1, 2, 3]]))


def _are_ids(ids: Array, count: int) -> bool:
    return ids.dtype == np.int64 and ids.ndim == 1 and bool(((ids >= 0) & (ids < count)).all())


def _are_pairs(pairs: Array, shape: tuple[int, int]) -> bool:
    return all(_are_ids(ids, count) for ids, count in zip(pairs, shape, strict=True))


def _are_numbers(values: Array, count: int) -> bool:
    return values.shape == (count,) and bool(np.isfinite(values).all())
