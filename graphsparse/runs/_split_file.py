"""A fixed split with its negatives, from a saved `LinkSplit`, a NumPy archive or HeaRT's folder."""

from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import torch
from numpy.lib.npyio import NpzFile
from torch import Tensor

import graphsparse as gs

from .._training.data import LinkData
from .._training.task import check_split

_PARTS = "train", "valid", "test", "valid_neg", "test_neg"


def read_split(path: Path, data: LinkData, repeats: bool) -> gs.LinkSplit:
    """Arrays name a data set's nodes by id, and an edge file's by name."""
    first = int(data.shift[1])
    size = (first, data.num_nodes - first) if data.across else data.num_nodes
    undirected = data.kind == "undirected"
    if is_arrays := path.is_dir() or path.suffix.lower() == ".npz":
        arrays = _arrays(path)
        if missing := [name for name in _PARTS if name not in arrays]:
            raise ValueError(f"{path} has no array {missing[0]}; it needs {', '.join(_PARTS)}")
        parts = {name: _pairs(arrays[name], data, f"{path}: {name}") for name in _PARTS}
        split = gs.LinkSplit(**parts, size=size, undirected=undirected)
    elif ((split := gs.LinkSplit.load(path)).size, split.undirected) != (size, undirected):
        raise ValueError(
            f"{path} splits a graph of size {split.size} with undirected={split.undirected}, but "
            f"{data.title} is {data.kind} and of size {size}"
        )
    try:
        check_split(split, repeats)
    except (ValueError, IndexError) as error:
        raise ValueError(f"{path}: {error}") from None
    if data.names and not is_arrays:
        _check_numbering(split, data, path)
    return split


def _check_numbering(split: gs.LinkSplit, data: LinkData, path: Path) -> None:
    found = gs.has_edges(data.adjacency(data.edge_index), split.train + data.shift)
    if not found.all():
        raise ValueError(
            f"{path}: {int((~found).sum()):,} of its {len(found):,} training links are not in "
            f"{data.title}; it must number the nodes as gs.io.read_edges does for that very file"
        )


def _arrays(path: Path) -> Mapping[str, np.ndarray]:
    try:
        if not path.is_dir():
            with path.open("rb") as file, NpzFile(file) as archive:
                return dict(archive)
        links = {n: np.loadtxt(path / f"{n}_pos.txt", np.int64, ndmin=2).T for n in _PARTS[:3]}
        return links | {f"{n}_neg": np.load(path / f"heart_{n}_samples.npy") for n in _PARTS[1:3]}
    except (ValueError, TypeError, EOFError, BadZipFile) as error:
        advice = "; save names with .astype(str)" * ("Object arrays" in str(error))
        raise ValueError(f"{path} does not hold a split's arrays: {error}{advice}") from None


def _pairs(array: np.ndarray, data: LinkData, title: str) -> Tensor:
    """`[2, n]` or `[2, n, M]`, from those or with the 2 last."""
    if array.ndim not in (2, 3) or 2 not in (array.shape[0], array.shape[-1]):
        raise ValueError(f"{title} must have shape [2, n] or [n, M, 2], got {list(array.shape)}")
    if array.shape[0] != 2 or array.shape[2:] == (2,):
        array = np.moveaxis(array, -1, 0)
    if array.dtype.kind not in ("iuU" if data.names else "iu"):
        raise ValueError(
            f"{title} must hold integers{' or text' * bool(data.names)}, not {array.dtype}"
        )
    if not data.names:
        return torch.from_numpy(array.astype(np.int64))
    first, ends = int(data.shift[1]), []
    for side, names in zip((data.names[: first or None], data.names[first:]), array, strict=True):
        ends.append(ids := pd.Index(side).get_indexer(names.astype(str).ravel()))
        if (ids < 0).any():
            raise ValueError(
                f"{title} has {str(names.ravel()[ids.argmin()])!r}, not a node of {data.title}"
            )
    return torch.from_numpy(np.stack(ends).reshape(array.shape))
