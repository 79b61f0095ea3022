"""Negative samples: exactly as many as asked for, and never an edge or a self-loop.

With `undirected`, a pair is an edge if it is stored in either direction. With `bipartite`, or a
shape that is not square, rows and columns are different nodes: (i, i) is an ordinary pair and
nothing is mirrored.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import UNLIMITED, as_count, as_integers, as_relation, as_rows, generator_on
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.link_rows import Sides, as_before, link_rows, steps_of
from .._graph.view import View, view
from .._kernels import Pattern, RemotePattern, backend_for, backend_of
from .._kernels.interface.sampling import Linked
from .target_pools import as_node_weights, draw_targets, is_first, pools_for, unlinked

__all__ = ["corrupt_targets", "sample_negatives"]

#: Sources are handled in groups of about this many candidates, which bounds working memory.
_GROUP = 1 << 20
#: A graph this dense keeps a byte for each cell, which is no more than its CSR tensor takes, and
#: spares the search of its long rows.
_CELLS_PER_ENTRY = 12
#: Up to this many candidates, one kernel that judges them in turn beats passes over them all.
_FEW = 1 << 12


@eager
def sample_negatives(
    adj: Adjacency,
    num_samples: int,
    *,
    undirected: bool = True,
    bipartite: bool = False,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Distinct uniform non-edges, never a self-loop.

    Time follows `num_samples` unless the graph is nearly complete.

    Args:
        adj: the edges to avoid.
        num_samples: how many. If there are too few, the ValueError says how many exist.
        undirected: a pair is an edge if it is stored in either direction, and the results are
            distinct as unordered pairs.
        bipartite: rows and columns are different nodes, so (i, i) is an ordinary pair and nothing
            is mirrored. A shape that is not square implies it.
        generator: the source of randomness.

    Returns:
        `[2, num_samples]` pairs, in random order.

    >>> sample_negatives(torch.tensor([[0, 1], [0, 0]]).to_sparse(), 1, undirected=False)
    tensor([[1],
            [0]])
    """
    graph, count = view(adj), as_count(num_samples, "num_samples")
    return uniform_pairs(Rules.of(graph, undirected, bipartite), count, generator)


@eager
def corrupt_targets(
    adj: Adjacency,
    sources: Tensor,
    k: int,
    *,
    relation: Tensor | int | None = None,
    among: Tensor | None = None,
    weights: Tensor | None = None,
    before: Tensor | None = None,
    undirected: bool = True,
    bipartite: bool = False,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Distinct random non-neighbours of each source, never the source itself.

    Time follows `B * k` unless a source is linked to most nodes.

    Args:
        adj: the edges to avoid.
        sources: `[B]` rows.
        k: how many for each source.
        relation: `[B]`, or one for all. A target is then no link of that relation, and is of the
            type that it points to. Without declared types, those are the nodes that it points to
            anywhere, and other nodes fill up where too few are left. `~r` draws sources for r.
        among: `[K]` nodes to draw from, in place of all or of a relation's type.
        weights: `[N]`; draw in proportion to them, without replacement, and never a weight of 0.
        before: `[B]` times; each row knows only the events strictly before its own.
        undirected, bipartite: as in `sample_negatives`.
        generator: the source of randomness.

    Returns:
        `[B, k]` targets, in the order drawn.

    >>> corrupt_targets(torch.tensor([[0, 1, 0]]).to_sparse(), torch.tensor([0]), 2,
    ...                 bipartite=True).sort().values
    tensor([[0, 2]])
    """
    graph, k = view(adj), as_count(k, "k")
    rules, count = Rules.of(graph, undirected, bipartite), as_integers(sources, "sources").numel()
    relations = None if relation is None else _as_relations(graph, relation, count)
    sides = Sides.of(graph, relations)
    sources = as_rows(sources, "sources", sides.sizes[0], graph.device)
    if relation is None and among is None and weights is None and before is None:
        return uniform_targets(rules, sources, k, generator)

    times, (to_source, offset) = as_before(graph, before, count), sides.offsets
    if relations is None and times is None:
        offset, judge = 0, lambda row, target: rules.allow(sources[row], target)
    else:
        index = link_rows(graph, merged=relations is None, loops=True)
        steps = 0 if relations is None else steps_of(graph, relations)
        judge = unlinked(index, sources + to_source, steps, times)
    if weights is not None:
        weights = torch.nn.functional.pad(
            as_node_weights(graph, weights, sides.sizes[1]), (offset, 0)
        )

    chosen, generator = sources.new_full((count, k), -1), generator_on(generator, graph.device)
    for pools in pools_for(graph, count, relations, among, times, sides.sizes[1], offset):
        draw_targets(chosen, pools, weights, judge, generator)
    if len(short := (chosen < 0).any(1).nonzero()):
        at = int(short[0])
        raise ValueError(
            f"asked for {k} negatives for each source, but sources[{at}], node {int(sources[at])}, "
            f"has only {int((chosen[at] >= 0).sum())} non-edges to draw from"
        )
    return chosen - offset


def _as_relations(graph: View, relation: Tensor | int, count: int) -> Tensor:
    if not isinstance(relation, Tensor):
        relation = torch.tensor(as_relation(relation, "corrupt_targets"), device=graph.device)
    relation = as_integers(relation, "relation", graph.device)
    if relation.shape not in ((count,), ()):
        raise ValueError(f"relation must have shape [{count}], got {list(relation.shape)}")
    return graph.relations(relation.expand(count).contiguous(), "relation[{}]")


@dataclass(frozen=True)
class Rules:
    """Which pairs are negatives."""

    pattern: Pattern
    undirected: bool
    bipartite: bool
    known: Pattern | None = None

    @staticmethod
    def of(graph: View, undirected: bool, bipartite: bool) -> "Rules":
        bipartite = graph.bipartite(bipartite) or graph.shape[0] != graph.shape[1]
        return Rules(graph.pattern, graph.undirected(undirected) and not bipartite, bipartite)

    def shape(self) -> tuple[int, int]:
        return self.pattern.shape

    def num_entries(self) -> int:
        return self.pattern.num_entries

    def linked(self) -> Linked:
        return Linked(self.pattern, False, self.undirected, self.bipartite, None)

    def allow(self, row: Tensor, col: Tensor) -> Tensor:
        allowed = _absent(self.pattern, row, col)
        if self.undirected:
            allowed &= _absent(self.pattern, col, row)
        if self.known is not None:
            allowed &= _absent(self.known, row, col)
        return allowed if self.bipartite else allowed & (row != col)

    def num_pairs(self) -> int:
        m, n = self.pattern.shape
        return m * n if self.bipartite else n * (n - 1) // (2 if self.undirected else 1)

    def num_free(self) -> int:
        if self.bipartite:
            return self.num_pairs() - len(self.pattern.col)
        return self.num_pairs() - self.pattern.cached(_count_links)[bool(self.undirected)]

    def width(self, count: int) -> int:
        """How many candidates usually hold `count` negatives."""
        m, n = self.pattern.shape
        free = max(1 - self.num_entries() / max(m * n, 1), 0.1)
        return int((count + 3 * count**0.5) / free * 1.02) + 1


def _absent(pattern: Pattern, row: Tensor, col: Tensor) -> Tensor:
    m, n = pattern.shape
    if m * n > _CELLS_PER_ENTRY * pattern.num_entries or isinstance(pattern, RemotePattern):
        return backend_of(pattern).find(pattern, row, col) < 0
    return pattern.cached(_empty_cells).index_select(0, col.add(row, alpha=n))


def _empty_cells(pattern: Pattern) -> Tensor:
    (m, n), (row, col) = pattern.shape, patterns.entries(pattern)
    return row.new_ones(m * n, dtype=torch.bool).index_fill_(0, col.add_(row, alpha=n), False)


def _count_links(pattern: Pattern) -> tuple[int, int]:
    """The stored pairs of two different nodes, as ordered and as unordered pairs."""
    row, col = patterns.entries(pattern)
    mirrored = backend_for(row.device).find(pattern, col, row) >= 0
    links = int((row != col).sum())
    return links, links - int((mirrored & (row < col)).sum())


def uniform_pairs(
    rules: Rules, count: int, generator: torch.Generator | None, front: Tensor | None = None
) -> Tensor:
    """`sample_negatives`, after the `[2, P]` pairs of `front`."""
    (m, n), is_local = rules.shape(), not isinstance(rules.pattern, RemotePattern)
    may_lack = is_local and count + rules.num_entries() > rules.num_pairs()
    if may_lack and count > (free := rules.num_free()):
        raise ValueError(f"asked for {count} negatives, but the graph has only {free} non-edges")

    width, device = rules.width(count), rules.pattern.device
    generator = generator_on(generator, device)
    # A few candidates go through one kernel, with the same draws and result as `draw_distinct`.
    while is_local and count and width < min(_FEW, m * n):
        words = torch.randint(UNLIMITED, (width,), generator=generator, device=device)
        pairs = backend_for(device).unlinked(rules.linked(), words, count, front)
        if pairs is not None:
            return pairs
        width *= 2

    def judge(_: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        row = keys // n
        col = keys - row * n
        identity = torch.minimum(keys, col * n + row) if rules.undirected else keys
        return rules.allow(row, col), identity

    one_group = rules.pattern.no_positions.new_zeros(1)
    keys = draw_distinct(one_group, count, m * n, width, judge, generator)[0]
    row = keys // max(n, 1)
    pairs = torch.stack([row, keys - row * n])
    return pairs if front is None else torch.cat([front, pairs], dim=1)


def uniform_targets(
    rules: Rules, sources: Tensor, k: int, generator: torch.Generator | None
) -> Tensor:
    def judge(source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        return rules.allow(source.contiguous(), target), target

    return draw_distinct(sources, k, rules.shape()[1], rules.width(k), judge, generator)


def draw_distinct(
    sources: Tensor,
    k: int,
    space: int,
    width: int,
    judge: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]],
    generator: torch.Generator | None,
) -> Tensor:
    """For each source, the first `k` allowed and distinct of `width` candidates from [0, space).

    `judge(source, candidate)` says which are allowed, and gives equal identities to those that
    count as one. A source that falls short starts afresh with twice as many, and at last with a
    permutation of the whole space. No step favours a candidate, so the result is uniform.
    """
    device = sources.device
    generator = generator_on(generator, device)
    if k == 0 or len(sources) == 0:
        return sources.new_empty(len(sources), k)
    width = min(width, space)
    results = []
    for group in sources.split(max(1, min(_GROUP // max(width, 1), UNLIMITED // max(space, 1)))):
        # Words of 62 bits: below 2**32, torch's own reduction to a range is visibly biased.
        words = torch.randint(UNLIMITED, (len(group), width), generator=generator, device=device)
        candidates = words.argsort(dim=1) if width == space else words.remainder_(space)
        allowed, identity = judge(group[:, None].expand(-1, width).flatten(), candidates.flatten())
        usable = allowed.view_as(candidates) & is_first(identity.view_as(candidates), space)
        found = usable.sum(1)
        short = found < k
        if width == space and short.any():
            raise ValueError(
                f"asked for {k} negatives for each source, but node {int(group[short][0])} "
                f"has only {int(found[short][0])} non-edges"
            )
        chosen = candidates.masked_select(usable & (usable.cumsum(1) <= k) & ~short[:, None])
        result = chosen.view(-1, k)
        if short.any():
            result = group.new_empty(len(group), k).masked_scatter_(~short[:, None], chosen)
            result[short] = draw_distinct(group[short], k, space, 2 * width, judge, generator)
        results.append(result)
    return torch.cat(results)
