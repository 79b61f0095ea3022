"""Turns a view into the `Network` that walks run on. All but the hidden edges is built once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from .._kernels import Draw, Pattern, backend_for, column_dtype
from .._kernels.interface.walks import Network, Steps
from . import patterns
from .arguments import UNLIMITED, as_shape
from .containers import stored_values
from .edits import is_watched, stamp
from .links import segment_sums
from .remembered import Remembered
from .view import View

#: Weights that were made symmetric by arithmetic may differ by its rounding.
_SYMMETRY = 1e-5
_hidden_once: Remembered[dict[tuple[Steps, bool], Network]] = Remembered()


class _Kept(NamedTuple):
    network: Network
    stamp: tuple | None
    storage: Any  # kept alive, so that no other values can take its address and so its stamp
    copy: Tensor | None  # of values whose edits torch may not count


def network(graph: View, exclude: Tensor | None = None, undirected: bool = True) -> Network:
    """A Graph by its kind. A bare adjacency must be square, and walks follow its entries."""
    if graph.kind is None and graph.shape[0] != graph.shape[1]:
        raise ValueError(
            f"{graph.name} must be square to follow several edges, got {list(graph.shape)}; "
            "if rows and columns are different nodes, pass Graph(adj, 'bipartite')"
        )
    mirrored = graph.undirected(undirected)
    net = replace(_whole(graph), mutual=mirrored or graph.kind == "bipartite")
    if exclude is None:
        return net
    known, key = _hidden_once.get(exclude), (net.out, net.mutual)
    if known is None:
        return _without(net, graph, exclude)
    if key not in known:
        known[key] = _without(net, graph, exclude)
    return known[key]


def hidden_once(exclude: Tensor) -> Tensor:
    """A copy to pass to several calls, and never to edit. They then share one network."""
    _hidden_once[copy := exclude.clone()] = {}
    return copy


def _without(net: Network, graph: View, exclude: Tensor) -> Network:
    if graph.weighted and (rest := graph.thinned(exclude)):
        return network(rest)
    u, v = graph.lost_pairs(exclude)
    v = v + net.split
    out = patterns.locate(net.out.pattern, u, v, net.mutual)
    if net.mutual and net.out is net.into:
        steps = _hiding(net.out, out, net.out.pattern.col[out])
        return replace(net, out=steps, into=steps)
    into = patterns.locate(net.into.pattern, v, u, net.mutual)
    return replace(
        net,
        out=_hiding(net.out, out, net.into.pattern.col[into]),
        into=_hiding(net.into, into, net.out.pattern.col[out]),
    )


def between_rows(pattern: Pattern) -> Network:
    """For comparing the rows of a bare adjacency: two steps go to a column and back to a row."""
    return pattern.cached(_between_rows)


def own_weights(net: Network, source: Tensor, target: Tensor) -> Tensor:
    """`[2, B]`: the weights that a cut removes, each pair's own and its reverse's, or 0."""
    out, backend, found = net.out, backend_for(net.device), []
    for u, v in (source, target), (target, source):
        at = backend.find(out.pattern, u, v)
        visible = (at >= 0) & ~torch.isin(at, out.hidden) if len(out.hidden) else at >= 0
        weights = visible.double()
        if out.weights is not None:
            weights[visible] = out.weights[at[visible]]
        found.append(weights)
    return torch.stack([found[0], found[1] * net.mutual])


def degrees_less(steps: Steps, nodes: Tensor, lost: Tensor | None) -> Tensor:
    """The degrees of nodes that each lose one edge of this weight."""
    degrees = steps.degree[nodes]
    return degrees if lost is None else (degrees - lost).clamp_(min=0)


def of_degrees(steps: Steps, function: Callable[[Tensor], Tensor], keep: bool) -> Tensor:
    """`function(degree)` for all nodes. With `keep`, only what hidden edges change is redone."""
    whole, changed = steps.origin or (steps, steps.hidden)
    if not keep or 4 * len(changed) > len(steps.degree):
        return function(steps.degree)
    tables = whole.cached(_tables)
    if (table := tables.get(function)) is None:
        if len(tables) >= 16:  # as in a search for the best exponents
            tables.clear()
        table = tables[function] = function(whole.degree)
    return table.index_copy(-1, changed, function(steps.degree[changed])) if len(changed) else table


def _tables(_: object) -> dict[Any, Any]:
    return {}


def _whole(graph: View) -> Network:
    values = stored_values(graph.adj) if graph.weighted else None
    kept, current = graph.pattern.cached(_tables), None if values is None else stamp(values)
    entry = kept.get(key := (graph.kind, graph.weighted))
    if (
        entry is not None
        and entry.stamp == current
        and (entry.copy is None or torch.equal(entry.copy, cast(Tensor, values)))
    ):
        return entry.network
    storage = None if values is None else values.untyped_storage()
    watched = values is None or (is_watched(graph.adj) and not values.is_inference())
    copy = None if watched else cast(Tensor, values).detach().clone()
    kept[key] = _Kept(_build(graph), current, storage, copy)
    return kept[key].network


def _build(graph: View) -> Network:
    pattern, weights = graph.pattern, _checked_weights(graph) if graph.weighted else None
    if graph.kind == "bipartite":
        return _joined(pattern, weights)
    symmetric = pattern.cached(patterns.is_symmetric)
    if len(loops := pattern.cached(patterns.loops)):
        pattern, (_, _, weights) = graph.backend.delete(pattern, loops, weights)
    # A twin, because a pattern that cached itself would outlive its graph.
    out = _steps(Pattern(pattern.rowptr, pattern.col, pattern.shape), weights)
    if symmetric and weights is None:
        return Network(out, out, True)
    into = _steps(*_transposed(pattern, weights))
    if graph.kind != "undirected":
        return Network(out, into, False)
    _check_mirrored(pattern, cast(Tensor, weights), cast(Tensor, into.weights), graph.name)
    return Network(out, out, True)


def _between_rows(pattern: Pattern) -> Network:
    return _joined(patterns.loop_free(pattern), None)


def _joined(pattern: Pattern, weights: Tensor | None) -> Network:
    """The undirected graph whose nodes are the rows and then the columns."""
    as_shape((sum(pattern.shape), 1), "the graph of both sides")
    (m, n), (back, back_weights) = pattern.shape, _transposed(pattern, weights)
    rowptr = torch.cat([pattern.rowptr, back.rowptr[1:] + len(pattern.col)])
    col = torch.cat([x.to(column_dtype(m + n)) for x in (pattern.col, back.col)])
    col[: len(pattern.col)] += m
    both = None if weights is None else torch.cat([weights, cast(Tensor, back_weights)])
    steps = _steps(Pattern(rowptr, col, (m + n, m + n)), both)
    return Network(steps, steps, True, m)


def _transposed(pattern: Pattern, weights: Tensor | None) -> tuple[Pattern, Tensor | None]:
    if weights is None:
        return pattern.known(patterns.transposed) or patterns.transposed(pattern), None
    back, order = backend_for(pattern.device).transpose(pattern, True)
    return back, weights[order]


def _steps(pattern: Pattern, weights: Tensor | None) -> Steps:
    degree = (
        pattern.rowptr.diff().double() if weights is None else segment_sums(weights, pattern.rowptr)
    )
    return Steps(pattern, weights, pattern.rowptr[:0], degree)


def _hiding(steps: Steps, hidden: Tensor, rows: Tensor) -> Steps:
    """`rows` holds the row of each hidden position, in any order."""
    if steps.weights is None:
        degree = steps.degree.index_add(
            0, rows := rows.long(), steps.degree.new_ones(len(rows)), alpha=-1
        )
    else:  # summed anew, since a difference would leave rounding errors where nothing is left
        backend = backend_for(rows.device)
        rows = backend.distinct(rows.long())
        left, positions = backend.sample(steps.pattern, rows, Draw(UNLIMITED, hidden=hidden), 0)
        degree = steps.degree.index_copy(
            0, rows, segment_sums(steps.weights[positions], left.rowptr)
        )
    return Steps(steps.pattern, steps.weights, hidden, degree, (steps, rows))


def _checked_weights(graph: View) -> Tensor | None:
    if (values := graph.values()) is None:
        return None
    if values.dim() != 1 or values.is_complex():
        raise ValueError(
            f"a weighted Graph needs one real number in each entry, but {graph.name} holds "
            f"{values.dtype} values of shape {list(values.shape)}"
        )
    weights = values.detach().to(torch.float64, copy=True)
    if len(bad := (~(weights.isfinite() & (weights > 0))).nonzero()):
        raise ValueError(
            "a weighted Graph needs finite, positive weights, but "
            f"{_entry(graph.pattern, int(bad[0]), graph.name)} is {float(weights[bad[0]]):g}"
        )
    return weights


def _check_mirrored(pattern: Pattern, weights: Tensor, mirrored: Tensor, name: str) -> None:
    if len(bad := (~torch.isclose(weights, mirrored, rtol=_SYMMETRY, atol=0)).nonzero()):
        at = int(bad[0])
        raise ValueError(
            f"an undirected Graph must be symmetric, but {_entry(pattern, at, name)} is "
            f"{float(weights[at]):g} and its reverse {float(mirrored[at]):g}; pass kind='directed'"
        )


def _entry(pattern: Pattern, position: int, name: str) -> str:
    row = int(torch.searchsorted(pattern.rowptr, position, right=True)) - 1
    return f"{name}[{row}, {int(pattern.col[position])}]"
