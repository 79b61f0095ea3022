"""Turns a view into the `LinkRows` that follow relations and times. They are built once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from .._kernels.interface.relations import Batch, LinkRows
from . import patterns
from .arguments import as_integers, as_shape, as_times, check_device
from .autograd import row_ids
from .links import Links, pattern_of, pointers, segment_sums
from .view import View


class _Built(NamedTuple):
    rows: LinkRows
    reverses: Tensor  # for each position, that of the same link from its other end


def link_rows(
    graph: View, exclude: Tensor | None = None, *, merged: bool = False, loops: bool = False
) -> LinkRows:
    """The graph by relation or, if `merged`, as if all its links were of the relation 0.

    The nodes of a bipartite graph are its rows and then its columns. Self-loops need `loops`.
    """
    if merged and (rest := graph.thinned(exclude)):
        graph, exclude = rest, None
    links = cast(Links, graph.links)
    loops = loops or graph.kind == "bipartite" or len(links.pattern.cached(patterns.loops)) == 0
    merged = merged or not links.typed
    if (key := (graph.kind, graph.weighted, merged, loops)) not in links.derived:
        with torch.inference_mode(False):
            links.derived[key] = _build(graph, links, merged, loops)
    rows, reverses = links.derived[key]
    if exclude is None or len(reverses) == 0:
        return rows
    source, relation, target = _named(graph, links, exclude, merged)
    find = graph.backend.find
    at = find(rows.pattern, rows.rows_of(source, relation << rows.flip, find), target + graph.split)
    at = at if graph.backend.in_range(at, len(reverses)) else at[at >= 0]
    return rows._replace(hidden=torch.cat([at, reverses.index_select(0, at)]))


def _named(graph: View, links: Links, exclude: Tensor, merged: bool) -> tuple[Tensor, Any, Tensor]:
    """The sources, relations and targets of the links that `exclude` names."""
    if graph.are_links(exclude) and not merged:
        return graph.triples(exclude, "exclude")
    source, target = graph.lost_pairs(exclude)
    if merged:
        return source, 0, target
    entries = graph.backend.find(links.pattern, source, target)
    stored = (entries >= 0).nonzero().flatten()
    own = graph.backend.take_rows(links.relations, entries[stored], stored[:0])
    pair = stored[row_ids(own.rowptr, len(own.col))]
    return source[pair], own.col.long(), target[pair]


def steps_of(graph: View, relations: Any) -> Any:
    """The steps that follow checked relations, which are a tensor or one integer."""
    forwards = relations ^ (relations >> 63)
    return forwards if graph.kind == "undirected" else 2 * forwards - (relations >> 63)


def relations_of(graph: View, steps: Tensor) -> Tensor:
    return steps if graph.kind == "undirected" else (steps >> 1) ^ -(steps & 1)


def path_steps(graph: View, relations: Sequence[int], name: str) -> tuple[int, ...]:
    """The steps of a sequence of relations, which are checked."""
    count = graph.num_relations(name)
    for relation in relations:
        if not -count <= relation < count:
            raise IndexError(f"{name} names the relation {relation}, but {graph.relation_range()}")
    steps = tuple(steps_of(graph, relation) for relation in relations)
    if graph.kind == "bipartite" and any(a % 2 == b % 2 for a, b in pairwise(steps)):
        raise ValueError(
            f"on a bipartite graph r leads from a row to a column and ~r back, so they must "
            f"alternate, but {name} has {tuple(relations)}"
        )
    return steps


class Sides(NamedTuple):
    """Where some relations start and end. Only a bipartite graph has more than one side."""

    sizes: tuple[int, int]  # the numbers of possible sources and targets
    offsets: tuple[int, int]  # what `LinkRows` adds to their ids

    @staticmethod
    def of(graph: View, relation: Tensor | None) -> "Sides":
        if graph.kind != "bipartite" or relation is None or not (relation < 0).any():
            return Sides(graph.shape, (0, graph.split))
        if (relation >= 0).any():
            raise ValueError(
                "on a bipartite graph r ends at a column and ~r at a row, so they cannot mix"
            )
        return Sides(graph.shape[::-1], (graph.split, 0))


def as_links(graph: View, links: Tensor, name: str) -> tuple[Tensor, Tensor | None, Tensor]:
    """The checked sources, relations and targets of `[3, B]` links or `[2, B]` pairs, as given."""
    if not graph.are_links(links):
        source, target = graph.pairs(links, name)
        return source, None, target
    graph.triples(links, name)
    source, relation, target = as_integers(links, name)
    return source, relation, target


def as_targets(graph: View, pairs: Tensor) -> tuple[Tensor, Tensor | None, Tensor]:
    """`as_links` for pairs to score, which on a bipartite graph are (row, column)."""
    source, relation, target = as_links(graph, pairs, "pairs")
    if Sides.of(graph, relation).offsets[0]:
        raise ValueError("on a bipartite graph, pairs must be (row, r, column), and not have ~r")
    return source, relation, target


def batch_of(
    graph: View,
    source: Tensor,
    target: Tensor,
    before: Tensor | None,
    leave_one_out: bool = False,
    relation: Tensor | None = None,
) -> Batch:
    """(row, column) pairs as the kernels take them. With `relation`, just that link is left out."""
    target, cut = target + graph.split if graph.split else target, None
    if leave_one_out and relation is None:
        cut = torch.stack([source, torch.full_like(source, -1), target])
    elif leave_one_out and relation is not None:
        cut = torch.stack([source, relation, target])
        cut = torch.stack([target, ~relation, source]).where(relation < 0, cut)
    return Batch(source, target, before, cut)


def as_before(graph: View, before: Any, count: int) -> Tensor | None:
    """`before=` for `count` rows, as it compares with `LinkRows.times`."""
    if before is None:
        return None
    if (links := graph.links) is None or links.time is None:
        raise ValueError(
            f"before= needs a graph with times, but {graph.name} has none; "
            "build it with Graph.from_edges(..., time=...)"
        )
    if isinstance(before, int | float):
        dtype = torch.float64 if isinstance(before, float) else torch.int64
        before = torch.full((count,), before, dtype=dtype, device=graph.device)
    before = as_times(before, "before")
    check_device(before, "before", graph.device)
    if before.shape not in ((count,), ()):
        raise ValueError(f"before must have shape [{count}], got {list(before.shape)}")
    if links.time.is_floating_point():
        before = before.double()
    elif before.is_floating_point():  # for a whole t, t < b is t < ceil(b)
        whole = before.ceil().clamp(-(2.0**63), 2.0**63 - 1024).long()
        before = whole.masked_fill_(before >= 2.0**63, 2**63 - 1)
    return _time_keys(before).expand(count).contiguous()


def _time_keys(time: Tensor) -> Tensor:
    """Integers in the same order. The bits of negative floats descend, and -0.0 is 0."""
    if not time.is_floating_point():
        return time
    bits = (time + 0.0).view(torch.int64)
    return bits ^ ((bits >> 63) & (2**63 - 1))


def _build(graph: View, links: Links, merged: bool, loops: bool) -> _Built:
    source, target = patterns.entries(links.pattern)
    linkptr, num_relations, step = links.relations.rowptr, 1, torch.zeros_like(source)
    if not merged:
        entry = row_ids(linkptr, len(links.relations.col))
        source, target, step = source[entry], target[entry], links.relations.col.long()
        num_relations = links.num_relations
    size = as_shape(graph.split + graph.shape[1], f"the number of {graph.name}'s nodes")[0]
    count, flip, target = len(source), int(graph.kind != "undirected"), target + graph.split
    if flip:
        source, target = torch.cat([source, target]), torch.cat([target, source])
        step = torch.cat([2 * step, 2 * step + 1])

    # Links come in order of source and then target, so a stable sort leaves each row sorted.
    num_steps = num_relations << flip
    keys, order = (source * num_steps + step).sort(stable=True)
    if not loops:
        kept = (source != target)[order]
        keys, order = keys[kept], order[kept]
    groups = None
    if num_steps <= 2 or size * num_steps <= len(keys):
        sizes = torch.bincount(keys, minlength=size * num_steps + 1)
    else:
        keys, sizes = keys.unique_consecutive(return_counts=True)
        groups = patterns.from_keys(keys, (size, num_steps))
        sizes = torch.nn.functional.pad(sizes, (0, 1))
    pattern = pattern_of(pointers(sizes), target[order], size)

    link = order % max(count, 1)
    if flip:
        places = torch.empty_like(source).index_copy_(
            0, order, torch.arange(len(order), device=graph.device)
        )
        reverses = places.roll(count)[order]
    else:
        find = graph.backend.find
        back = LinkRows(pattern, groups, num_steps, 0, order, None, None, None, order)
        reverses = find(pattern, back.rows_of(target[order], step[order], find), source[order])
    columns = _times_and_weights(links, link, merged, graph.weighted)
    rows = LinkRows(
        pattern, groups, num_steps, flip, step[order].int(), *columns, order[:0].clone()
    )
    return _Built(rows, reverses)


def _times_and_weights(
    links: Links, link: Tensor, merged: bool, weighted: bool
) -> tuple[Tensor | None, Tensor | None, tuple[Tensor, Tensor, Tensor] | None]:
    """The fields of `LinkRows` for positions that hold these links, or entries if `merged`."""
    weight = links.weight if weighted else None
    if links.eventptr is None or links.time is None:
        if weight is not None and merged:
            weight = links.entry_weights()
        return None, None if weight is None else weight[link], None
    ptr = links.eventptr[links.relations.rowptr] if merged else links.eventptr
    eventptr = pointers(ptr.diff()[link])
    owner = row_ids(eventptr, int(eventptr[-1]))
    event = (ptr[link] - eventptr[:-1])[owner] + torch.arange(len(owner), device=link.device)
    time = _time_keys(links.time)[event]
    first = time.new_empty(len(link)).scatter_reduce_(0, owner, time, "amin", include_self=False)
    if weight is None:
        return first, None, None
    return first, segment_sums(weight[event], eventptr), (eventptr, time, weight[event])
