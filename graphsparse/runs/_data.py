"""The data that a config names: its edges, their nodes' features, and the held-out links."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from torch import Tensor

from .._evaluation.split import LinkSplit
from .._training.checks import PARTS, fingerprint
from ..io import EdgeList, encode_features
from ._config import DataConfig


@dataclass(frozen=True, eq=False)
class Data:
    edges: EdgeList
    x: Tensor | None = None
    #: Empty for a data set.
    feature_names: Sequence[str] = ()
    #: A data set's official split, or that of a split file.
    fixed_split: LinkSplit | None = None
    #: The metric that a data set is known by.
    metric: str | None = None

    def with_features(self, path: Path | None, wanted: Sequence[str], **options: Any) -> Self:
        """`wanted` names the columns that a trained model takes."""
        if path is None:
            return self
        found = encode_features(
            path, self.edges.nodes, wanted=wanted or None, extend=False, **options
        )
        return replace(self, x=found.filled(), feature_names=found.names)

    def split(self, config: DataConfig, seed: int) -> LinkSplit:
        if self.fixed_split is not None:
            return self.fixed_split
        if config.by_time and self.edges.links.time is None:
            raise ValueError(
                f"{config.name} has no time column to split by; set data.time (--time)"
            )
        return self.edges.split(seed, **config.held_out)

    def fingerprint(self, config: DataConfig) -> str:
        """Tells whether a job still has the data that it began with. Run folders store it."""
        links = self.edges[self.edges.edge_index[0] != self.edges.edge_index[1]]
        parts = [getattr(self.fixed_split, name) for name in PARTS] if config.split else []
        return fingerprint(links.edge_index, self.x, links.time, *parts)
