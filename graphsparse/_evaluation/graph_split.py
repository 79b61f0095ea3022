"""Holds out links of a Graph that need not fit in memory."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import as_count, draw_seed
from .._graph.eager import eager
from .._graph.graph import Graph
from .._graph.graph_writer import GraphWriter, Outline, Piece
from .._graph.view import View, view
from .._kernels.editions import Array
from .._sampling.hashing import hash_uniform
from .._sampling.negatives import Rules, uniform_pairs
from .._storage.scratch import scratch_beside
from .._storage.spools import spooled
from .time_cuts import last_visible_time

__all__ = ["GraphSplit", "split_graph"]

#: The graph is read this many entries at a time.
_READ = 1 << 20


@dataclass(frozen=True, eq=False)
class GraphSplit:
    """A graph to train on, and held-out pairs as in `LinkSplit`.

    Attributes:
        train: the graph without them, mapped from its file.
        valid, test: `[2, n]` edges.
        valid_neg, test_neg: as many non-edges of the whole graph.
    """

    train: Graph
    valid: Tensor
    test: Tensor
    valid_neg: Tensor
    test_neg: Tensor


@eager
def split_graph(
    graph: Graph,
    path: str | os.PathLike[str],
    *,
    valid: int = 100_000,
    test: int = 100_000,
    generator: torch.Generator | None = None,
) -> GraphSplit:
    """Holds out pairs of a mapped Graph, and writes the rest to a file. Memory follows the pairs.

    A pair goes with all its relations and events, and a self-loop stays. With times, the newest
    pairs are held out, by their first events. The training graph then has just the events strictly
    before theirs, or, if there are none, the other events of the earliest time.

    Args:
        graph: on the CPU.
        path: the file to write or replace.
        valid, test: how many pairs.
        generator: draws the pairs and the negatives.

    Returns:
        The training graph and the pairs.
    """
    if not isinstance(graph, Graph) or graph.device.type != "cpu":
        raise TypeError("graph must be a Graph on the CPU; split_links takes a list of edges")
    whole, counts = view(graph, "graph"), [as_count(valid, "valid"), as_count(test, "test")]
    keys, times = _last_pairs(whole, sum(counts), draw_seed(generator))
    negatives = uniform_pairs(Rules.of(whole, True, False), sum(counts), generator)
    pairs, links, until = np.stack(_ends(keys)), whole.links, _last_training_time(whole, times)
    if graph.kind == "undirected":
        keys, negatives = np.append(keys, pairs[1] << 32 | pairs[0]), negatives.sort(dim=0).values
    with scratch_beside(path) as folder:
        writer, hidden = GraphWriter(_outline(whole), folder), np.append(np.sort(keys), -1)
        for piece, _ in _pieces(whole):
            kept = hidden[hidden[:-1].searchsorted(piece.key)] != piece.key
            if until is not None:
                kept &= piece.time <= until
            writer.add(Piece._make(x if x is None else x[kept] for x in piece))
        types = {x: links and getattr(links, x) for x in ("node_ptr", "end_types")}
        origin = graph._origin and graph._origin.stored()
        train = writer.finish(path, _on_disk(origin, folder), **_on_disk(types, folder))
    parts = (
        x.clone() for own in (torch.from_numpy(pairs), negatives) for x in own.split(counts, 1)
    )
    return GraphSplit(train, *parts)


def _ends(keys: Array) -> tuple[Array, Array]:
    return keys >> 32, keys & (2**32 - 1)


def _last_pairs(graph: View, count: int, seed: int) -> tuple[Array, Array]:
    """The keys and first times of the newest pairs, oldest first, with ties in random order.

    In a graph without times, every pair has the time 0.
    """
    keys, times, draws = np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0)
    for piece, starts in _pieces(graph):
        key = piece.key[starts]
        time = np.zeros_like(key) if piece.time is None else np.minimum.reduceat(piece.time, starts)
        (u, v), draw = _ends(key), hash_uniform(key, seed)
        competes = u < v if graph.kind == "undirected" else (u != v) | (graph.kind == "bipartite")
        if len(keys) == count > 0:
            competes &= np.where(time == times[0], draw > draws[0], time > times[0])
        keys = np.append(keys, key[competes])
        times, draws = np.append(times, time[competes]), np.append(draws, draw[competes])
        last = np.lexsort([draws, times])[max(len(keys) - count, 0) :]
        keys, times, draws = keys[last], times[last], draws[last]
    if len(keys) < count:
        raise ValueError(f"valid and test exceed the {len(keys)} pairs to split")
    return keys, times


def _last_training_time(graph: View, held_out: Array) -> Any:
    """None sets no limit."""
    if graph.links is None or graph.links.time is None or len(held_out) == 0:
        return None
    return last_visible_time(torch.tensor(held_out[0]), graph.links.time.min()).numpy()


def _outline(graph: View) -> Outline:
    links, values = graph.links, graph.values() if graph.weighted else None
    time = None if links is None or links.time is None else links.time.numpy().dtype.type
    weight = None if values is None else np.float32 if values.dtype == torch.float32 else np.float64
    return Outline(
        graph.shape, graph.kind or "directed", links.num_relations if links else 0, time, weight
    )


def _pieces(graph: View) -> Iterator[tuple[Piece, Array]]:
    """The graph piece by piece, and where the rows of each entry start in its piece."""
    pattern, links = graph.pattern, graph.links
    for start in range(0, pattern.num_entries, _READ):
        at = torch.arange(start, min(start + _READ, pattern.num_entries))
        row, col = patterns.pairs_at(pattern, at)
        key, starts = (row << 32 | col).numpy(), np.arange(len(at) + 1)
        if links is None:
            values = graph.values(at) if graph.weighted else None
            weight = None if values is None else values.double().numpy(force=True)
            yield Piece(key, weight=weight), starts[:-1]
            continue
        starts = links.relations.rowptr.numpy()[start : start + len(at) + 1]
        relation = links.relations.col.numpy()[starts[0] : starts[-1]]
        if links.eventptr is not None:
            eventptr = links.eventptr.numpy()
            relation = relation.repeat(np.diff(eventptr[starts[0] : starts[-1] + 1]))
            starts = eventptr[starts]
        rows = slice(starts[0], starts[-1])
        time, weight = (x if x is None else x.numpy()[rows] for x in (links.time, links.weight))
        columns = key.repeat(np.diff(starts)), relation if links.typed else None, time, weight
        yield Piece(*columns), starts[:-1] - starts[0]


def _on_disk(value: Any, folder: Path) -> Any:
    """`value`, with each tensor within it copied to a spool."""
    if isinstance(value, dict):
        return {name: _on_disk(x, folder) for name, x in value.items()}
    if isinstance(value, list):
        return [_on_disk(x, folder) for x in value]
    return spooled(value.numpy(), folder) if isinstance(value, Tensor) else value
