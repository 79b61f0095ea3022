"""Each node's likeliest new links, as CSV or as a table."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

import graphsparse as gs

from .._storage.atomic import atomic_write
from .._training.ranks import Ranks
from ..cli._data import Graph
from ..cli._terminal import Terminal
from .reranking import Reranker, SavedModel

#: How many links of each source a model re-ranks, by default.
CANDIDATES = 100
_COLUMNS = ("source", "target", "score", "num_shared", "shared_neighbors")
#: Sources go in blocks of this size for any number of ranks, so each block has one result.
_BLOCK = 512
_TABLE_ROWS, _TABLE_NAMES = 200, 5
#: A spreadsheet runs a cell with one of these starts as a formula, unless it is a plain number.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)[=+\-@\t\r]")


class Link(NamedTuple):
    source: int
    target: int
    score: float
    shared: list[int]


class Recommender:
    """Takes each source's `top_k` by `method`, or has a model choose them among `candidates`."""

    def __init__(
        self,
        graph: Graph,
        device: torch.device,
        top_k: int,
        *,
        method: str = "resource_allocation",
        model: SavedModel | None = None,
        candidates: int = CANDIDATES,
        nodes: Sequence[str] = (),
    ) -> None:
        self._names, self._top_k, self._method = graph.names, top_k, method
        self._ranked_by = method if model is None else model.config.predictor.kind
        self._adj = graph.adjacency(graph.edge_index.to(device))
        self._reranker = None if model is None else Reranker(model, graph, self._adj)
        self._candidates = top_k if model is None else max(top_k, candidates)
        self._blocks = _sources(graph.names, nodes).to(device).split(_BLOCK)

    def links(self) -> Iterator[Link]:
        """Source by source, best first."""
        for block in range(len(self._blocks)):
            yield from self._links_of(block)

    def deliver(self, output: Path | None, ranks: Ranks, terminal: Terminal) -> None:
        """Writes CSV to `output`. Without one, a terminal gets a table and a pipe gets CSV."""
        if ranks.from_leader(lambda: output is None and sys.stdout.isatty()):
            if ranks.is_leader:
                self.show(f"The likeliest new links, by {self._ranked_by}", self.links(), terminal)
        elif output is None or not ranks.is_leader:
            sys.stdout.buffer.writelines(self._csv_pieces(ranks, terminal))
            sys.stdout.flush()
        else:
            with atomic_write(output.resolve()) as file:
                file.writelines(self._csv_pieces(ranks, terminal))
            terminal.say(f"Wrote {output}")

    def _csv_pieces(self, ranks: Ranks, terminal: Terminal) -> Iterator[bytes]:
        """The file in pieces, which only the leader receives. The ranks take turns at blocks."""
        if ranks.is_leader:
            yield _as_csv([_COLUMNS]).encode()
        with terminal.progress() as progress:
            for first in progress.track(
                range(0, len(self._blocks), ranks.size), description="predicting"
            ):
                block = first + ranks.rank
                links = self._links_of(block) if block < len(self._blocks) else []
                yield from ranks.gather(_as_csv(map(self._csv_row, links)).encode())

    def show(self, title: str, links: Iterable[Link], terminal: Terminal) -> None:
        shown = list(islice(links, _TABLE_ROWS + 1))
        rows = map(self._table_row, shown[:_TABLE_ROWS])
        terminal.table(title, ("source", "target", "score", "shared neighbours"), rows, range(2, 3))
        if len(shown) > _TABLE_ROWS:
            terminal.say(
                f"These are the first {_TABLE_ROWS}; pass --output for all, or --node NAME"
            )

    def _links_of(self, block: int) -> list[Link]:
        pairs, scores = gs.top_k_links(
            self._adj, self._candidates, method=self._method, sources=self._blocks[block]
        )
        if self._reranker is not None:
            logits = self._reranker.logits(pairs, block)
            best = _best_of_each_source(pairs[0], logits, self._top_k)
            pairs, scores = pairs[:, best], logits[best].double().sigmoid()
        common = gs.common_neighbors(self._adj, pairs)
        nodes = common.col_indices().tolist()
        shared = (nodes[start:stop] for start, stop in pairwise(common.crow_indices().tolist()))
        return list(map(Link, pairs[0].tolist(), pairs[1].tolist(), scores.tolist(), shared))

    @cached_property
    def _cells(self) -> list[str]:
        """Each name so that a spreadsheet takes it as text."""
        return ["'" + name if _FORMULA.match(name) else name for name in self._names]

    def _csv_row(self, link: Link) -> tuple[str, str, str, int, str]:
        shared = _as_csv([[self._cells[node] for node in link.shared]], ";").removesuffix("\n")
        ends = self._cells[link.source], self._cells[link.target]
        return *ends, f"{link.score:.7g}", len(link.shared), shared

    def _table_row(self, link: Link) -> tuple[str, str, str, str]:
        shared = ", ".join(self._names[node] for node in link.shared[:_TABLE_NAMES])
        if len(link.shared) > _TABLE_NAMES:
            shared += f" and {len(link.shared) - _TABLE_NAMES} more"
        return self._names[link.source], self._names[link.target], f"{link.score:.3f}", shared


def _sources(names: list[str], nodes: Sequence[str]) -> Tensor:
    if not nodes:
        return torch.arange(len(names))
    wanted = set(nodes)
    if missing := wanted.difference(names):
        raise ValueError(f"--node {min(missing)!r} is not a name in the file")
    return torch.tensor([node for node, name in enumerate(names) if name in wanted])


def _best_of_each_source(sources: Tensor, scores: Tensor, k: int) -> Tensor:
    """Positions of each of the sorted sources' `k` best scores. Ties keep their order."""
    order = scores.argsort(descending=True, stable=True)
    order = order[sources[order].argsort(stable=True)]
    place = torch.arange(len(sources), device=sources.device) - torch.searchsorted(sources, sources)
    return order[place < k]


def _as_csv(rows: Iterable[Sequence[object]], separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()
