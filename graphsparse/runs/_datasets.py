"""Planetoid's and OGB's data sets, downloaded on first use."""

import io
import sys
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import redirect_stdout
from http.client import HTTPException
from pathlib import Path
from shutil import rmtree
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._evaluation.split import LinkSplit
from .._graph.convert import from_edge_index, to_edge_index
from ..io import EdgeList
from ._data import Data

_PLANETOID = {"cora": "Cora", "citeseer": "CiteSeer", "pubmed": "PubMed"}


def load_dataset(name: str, root: Path) -> Data:
    with redirect_stdout(sys.stderr):  # the loaders print their progress
        return (_load_planetoid if name in _PLANETOID else _load_ogb)(name, root)


def _load_planetoid(name: str, root: Path) -> Data:
    from torch_geometric.datasets import Planetoid

    folder = _PLANETOID[name]
    _download_if_missing(name, root / folder, lambda place: Planetoid(place, folder))
    data = Planetoid(str(root), folder)[0]
    return Data(
        EdgeList.from_edge_index(data.edge_index, data.num_nodes), data.x, metric="hits@100"
    )


def _load_ogb(name: str, root: Path) -> Data:
    # With `outdated` at hand, importing ogb asks PyPI for its latest version.
    sys.modules.setdefault("outdated", None)  # type: ignore[arg-type]
    try:
        from ogb.linkproppred import PygLinkPropPredDataset
    except ImportError as error:
        raise ValueError(f"{name} needs ogb ({error}); run `pip install ogb`") from None

    folder = root / name.replace("-", "_")
    if (older := folder.with_name(f"{folder.name}_pyg")).exists():  # which ogb prefers
        folder = older
    # On leaving, torch forgets all that the block names, even what others had allowed before.
    missing = _types_in_ogb_files() - set(torch.serialization.get_safe_globals())
    with torch.serialization.safe_globals(list(missing)):
        _download_if_missing(name, folder, lambda place: PygLinkPropPredDataset(name, place))
        try:
            dataset = PygLinkPropPredDataset(name, str(root))
        except EOFError:  # from ogb's question whether to delete it, or from a truncated file
            raise ValueError(
                f"{folder} is incomplete or out of date; remove it to download {name} again"
            ) from None
        data, parts = dataset[0], dataset.get_edge_split()
    size, x = int(data.num_nodes), None if data.x is None else data.x.float()
    # Some data sets repeat a pair, and each is one training target.
    train = _ogb_links(parts["train"])
    train = torch.stack(train[:, train[0] != train[1]].aminmax(dim=0))
    train = to_edge_index(from_edge_index(train, size))[0]
    held_out = [
        read(parts[part]) for read in (_ogb_links, _ogb_negatives) for part in ("valid", "test")
    ]
    split = LinkSplit(train, held_out[0], held_out[1], held_out[2], held_out[3], size, True)
    return Data(EdgeList.from_edge_index(train, size), x, (), split, dataset.eval_metric)


def _download_if_missing(name: str, folder: Path, download: Callable[[str], object]) -> None:
    """Has `download` fill a root of its own, so that `folder` appears whole or not at all."""
    if folder.exists():
        if any(not path.is_dir() or path.is_symlink() for path in folder.rglob("*")):
            return
        folder = folder.resolve()
        rmtree(folder)  # the empty folders of a download that failed
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{name}.", dir=folder.parent) as place:
        keyboard = sys.stdin
        if keyboard is None or not keyboard.isatty():
            sys.stdin = io.StringIO("y\n")  # ogb asks before it fetches over a gigabyte
        try:
            download(place)
        except (OSError, RuntimeError, HTTPException, zipfile.BadZipFile) as error:
            raise ValueError(f"cannot download {name} to {folder}: {error}") from None
        finally:
            sys.stdin = keyboard
        if not folder.exists():  # another machine with the same disk may have been quicker
            next(path for path in Path(place).iterdir() if path.is_dir()).rename(folder)


def _types_in_ogb_files() -> set[Any]:
    """ogb calls `torch.load` on NumPy arrays and PyG graphs, which it refuses by default."""
    from torch_geometric.data import data
    from torch_geometric.data.storage import GlobalStorage

    rebuild = np.empty(0).__reduce__()[0]
    dtypes = [type(np.dtype(name)) for name in ("int32", "int64", "float32", "float64")]
    numpy = [rebuild, (rebuild, "numpy.core.multiarray._reconstruct"), np.ndarray, np.dtype]
    return {*numpy, *dtypes, data.Data, data.DataEdgeAttr, data.DataTensorAttr, GlobalStorage}


def _ogb_links(part: dict[str, Tensor]) -> Tensor:
    if "edge" in part:
        return part["edge"].t()
    return torch.stack([part["source_node"], part["target_node"]])


def _ogb_negatives(part: dict[str, Tensor]) -> Tensor:
    if "edge_neg" in part:
        return part["edge_neg"].t()
    return torch.stack(
        torch.broadcast_tensors(part["source_node"][:, None], part["target_node_neg"])
    )
