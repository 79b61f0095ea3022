"""A fixed split with its negatives, from a saved `LinkSplit`, a NumPy archive or HeaRT's folder."""

from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from numpy.lib.npyio import NpzFile
from torch import Tensor

from .._evaluation.split import LinkSplit
from .._training.checks import PARTS, check_split
from ..io import EdgeList
from ._config import DataConfig


def read_split(path: Path, edges: EdgeList, config: DataConfig) -> LinkSplit:
    """Arrays hold the nodes' names, which in a data set are their ids."""
    size = edges.nodes.shape if edges.kind == "bipartite" else edges.num_nodes
    undirected = edges.kind == "undirected"
    if is_arrays := path.is_dir() or path.suffix.lower() == ".npz":
        arrays = _arrays(path)
        if missing := [name for name in PARTS if name not in arrays]:
            raise ValueError(f"{path} has no array {missing[0]}; it needs {', '.join(PARTS)}")
        parts = {name: _pairs(arrays[name], edges, f"{path}: {name}") for name in PARTS}
        split = LinkSplit(**parts, size=size, undirected=undirected)
    elif ((split := LinkSplit.load(path)).size, split.undirected) != (size, undirected):
        raise ValueError(
            f"{path} splits a graph of size {split.size} with undirected={split.undirected}, but "
            f"{config.name} is {edges.kind} and of size {size}"
        )
    try:
        check_split(split, config.repeats)
    except (ValueError, IndexError) as error:
        raise ValueError(f"{path}: {error}") from None
    if (
        config.edges
        and not is_arrays
        and not (found := edges.links.holds(split.train.numpy())).all()
    ):
        raise ValueError(
            f"{path}: {(~found).sum():,} of its {len(found):,} training links are not in "
            f"{config.name}; it must number the nodes as read_edges does for that very file"
        )
    return split


def _arrays(path: Path) -> Mapping[str, np.ndarray]:
    try:
        if not path.is_dir():
            with path.open("rb") as file, NpzFile(file) as archive:
                return dict(archive)
        links = {n: np.loadtxt(path / f"{n}_pos.txt", np.int64, ndmin=2).T for n in PARTS[:3]}
        return links | {f"{n}_neg": np.load(path / f"heart_{n}_samples.npy") for n in PARTS[1:3]}
    except (ValueError, TypeError, EOFError, BadZipFile) as error:
        advice = "; save names with .astype(str)" if "Object arrays" in str(error) else ""
        raise ValueError(f"{path} does not hold a split's arrays: {error}{advice}") from None


def _pairs(array: np.ndarray, edges: EdgeList, title: str) -> Tensor:
    """`[2, n]` or `[2, n, M]`, from those or with the 2 last."""
    if array.ndim not in (2, 3) or 2 not in (array.shape[0], array.shape[-1]):
        raise ValueError(f"{title} must have shape [2, n] or [n, M, 2], got {list(array.shape)}")
    if array.shape[0] != 2 or array.shape[2:] == (2,):
        array = np.moveaxis(array, -1, 0)
    if array.dtype.kind not in "iuU":
        raise ValueError(f"{title} must hold integers or text, not {array.dtype}")
    ends = [edges.nodes.ids(names.ravel(), end, title) for end, names in enumerate(array)]
    return torch.from_numpy(np.stack(ends).reshape(array.shape))
