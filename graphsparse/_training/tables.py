"""An edge table in place of a split: its links and features by id, and its names in a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ..io import NodeNames, encode_features, read_pairs
from ..io._spelling import as_index, spell


@dataclass(frozen=True, eq=False)
class TableNames:
    """The nodes of a table, and the columns by which later tables are read."""

    nodes: NodeNames
    columns: dict[str, Any]

    def pairs(self, table: Any) -> Tensor:
        return torch.from_numpy(read_pairs(table, self.nodes, like=self.columns))

    def sources(self, names: Any) -> Tensor:
        if isinstance(names, Tensor):
            numbers = names.numpy(force=True)
            return torch.from_numpy(self.nodes.ids_of_numbers(numbers, 0, "sources"))
        return torch.from_numpy(self.nodes.ids(self.nodes.listed(names), 0, "sources"))

    def features(self, x: Any) -> Tensor | None:
        """With a row for each node by id. A dense tensor keeps its type, since it may hold ids."""
        if not (isinstance(x, Tensor) and x.layout == torch.strided):
            return None if x is None else encode_features(x, self.nodes, extend=False).filled()
        rows = encode_features(np.arange(len(x))[:, None], self.nodes, extend=False).values[:, 0]
        if len(lacking := self.nodes.texts[np.isnan(rows)]):
            raise ValueError(f"x has {len(x)} rows, and none for the node {lacking[0]}")
        return x[rows.astype(np.int64)]

    def stored(self) -> dict[str, Any]:
        """Names other than text and numbers become their spelling, which finds the same nodes."""
        sides = [
            [name if type(name) in (str, int, float) else spell(name) for name in side.tolist()]
            for side in self.nodes.sides
        ]
        positions = [None if ids is None else torch.tensor(ids) for ids in self.nodes.positions]
        return {"sides": sides, "positions": positions, "columns": self.columns}

    @classmethod
    def restored(cls, saved: Mapping[str, Any]) -> Self:
        positions = tuple(None if ids is None else ids.numpy() for ids in saved["positions"])
        return cls(NodeNames(tuple(map(as_index, saved["sides"])), positions), saved["columns"])
