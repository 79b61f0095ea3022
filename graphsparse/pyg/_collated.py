"""Keeps the record of where each graph of a PyG `Batch` lies, which `to_data_list` reads."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch


def num_graphs(data: Any) -> int:
    return data.num_graphs if isinstance(data, Batch) else 1


def reslice(out: Any, store: Any, keys: Iterable[str], positions: Tensor) -> None:
    """After the edge attributes `keys` were cut down to `positions`, which go graph by graph."""
    if (records := _own_records(out, store)) is None:
        return
    slices = records[0]
    for key in slices.keys() & set(keys):
        slices[key] = torch.searchsorted(positions.cpu().contiguous(), slices[key])
    if "edge_weight" not in slices and "edge_weight" in (out if store is None else out[store]):
        slice_like(out, store, "edge_weight", "edge_index")


def slice_like(out: Any, store: Any, key: str, model: str) -> None:
    """Records a new attribute that has an entry for each one of `model`."""
    if (records := _own_records(out, store)) is not None and model in records[0]:
        slices, increments = records
        slices[key] = slices[model]
        increments[key] = torch.zeros(len(slices[key]) - 1, dtype=torch.long)


def _own_records(out: Any, store: Any) -> list[dict[str, Any]] | None:
    """A store's slices and increments, which `out` then no longer shares with its original."""
    if not (isinstance(out, Batch) and hasattr(out, "_slice_dict")):
        return None
    records = []
    for name in "_slice_dict", "_inc_dict":
        record = dict(getattr(out, name))
        setattr(out, name, record)
        if store is not None:
            record[store] = dict(record.get(store, {}))
        records.append(record if store is None else record[store])
    return records
