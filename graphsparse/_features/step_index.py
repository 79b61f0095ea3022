"""Finds links among a graph's steps, and splices a few in or out without sorting the rest."""

from dataclasses import dataclass

import numpy as np

from .._evaluation.order import places
from .._kernels.interface.completion import StepGroups
from ..io._links import Array, Links, among
from .steps import both_ways


@dataclass(frozen=True, eq=False)
class StepIndex:
    """A group's key is `node * steps + step`, and a link's has its end in 32 further bits.

    A link's *amount* is the sum over its rows. Its strength is the logarithm, so 1 for a single 1.
    """

    graph: StepGroups
    keys: Array  # of the links, ascending

    @staticmethod
    def of(links: Links, amounts: Array, similar: Array, num_steps: int) -> "StepIndex":
        flip = int(not links.undirected)
        alike = Links(similar, links.shape, links.kind, relation=np.full(similar.shape[1], -1))
        u, step, v = map(np.hstack, zip(both_ways(links), both_ways(alike), strict=True))
        keys, link = np.unique(u * num_steps + step << 32 | v, return_inverse=True)
        sums = np.bincount(link, np.r_[amounts, amounts, np.ones(2 * len(alike))], len(keys))
        start = np.append(np.flatnonzero(np.diff(keys >> 32, prepend=-1)), len(keys))
        groups = keys[start[:-1]] >> 32
        back = groups.searchsorted(_reversed(keys, num_steps, flip) >> 32)
        own = keys & (2**32 - 1), back, np.log2(1 + sums)
        shape = links.shape[0], num_steps
        return StepIndex(_steps(groups, start, np.arange(len(groups)), own, shape, flip), keys)

    @property
    def num_steps(self) -> int:
        return len(self.graph.stepptr) - 1

    def key(self, u: Array, step: Array, v: Array | int) -> Array:
        return u * self.num_steps + step << 32 | v

    def spans(self, u: Array, step: Array) -> tuple[Array, Array]:
        """Where each node's links by each step start, and how many they are."""
        start = self.keys.searchsorted(first := self.key(u, step, 0))
        return start, self.keys.searchsorted(first + 2**32) - start

    def ends(self, u: Array, step: Array) -> tuple[Array, Array]:
        """For each of those links: the place of its node among `u`, and its end."""
        start, counts = self.spans(u, step)
        owner = np.arange(len(u)).repeat(counts)
        return owner, self.graph.col[start[owner] + places(owner)].astype(np.int64)

    def amounts(self, keys: Array) -> Array:
        """0 where there is no link."""
        found, is_there = np.zeros(len(keys)), among(keys, self.keys)
        found[is_there] = self.graph.strength[self.keys.searchsorted(keys[is_there])]
        return 2**found - 1

    def renumbered(self, ids: Array, size: int) -> "StepIndex":
        """By each node's new id. They keep their order."""
        node, col = ids[self.graph.node], ids[self.graph.col]
        keys = self.key(node, self.graph.step, 0).repeat(np.diff(self.graph.start)) | col
        own = _pointers(node, size), node.astype(np.int32), col.astype(np.int32)
        return StepIndex(self.graph._replace(rowptr=own[0], node=own[1], col=own[2]), keys)

    def with_amounts(self, keys: Array, amounts: Array) -> "StepIndex":
        """Sets the amounts of distinct links and of their reverses. If those are 0, they go."""
        graph, count = self.graph, self.num_steps
        keys, first = np.unique(np.r_[keys, _reversed(keys, count, graph.flip)], return_index=True)
        strength = np.log2(1 + np.tile(amounts, 2)[first])
        at, is_there = self.keys.searchsorted(keys), among(keys, self.keys)
        is_gone, is_new = is_there & (strength == 0), ~is_there & (strength > 0)

        def spliced(old: Array, new: Array) -> Array:
            if is_gone.any():
                return np.delete(old, at[is_gone])
            return np.insert(old, at[is_new], new[is_new])

        before = graph.node * count + graph.step
        owners = (keys >> 32).astype(before.dtype)
        fresh = np.unique(owners[is_new & ~among(owners, before)])
        slots = before.searchsorted(fresh)
        groups, sizes = np.insert(before, slots, fresh), np.insert(np.diff(graph.start), slots, 0)
        for change, which in (1, is_new), (-1, is_gone):
            np.add.at(sizes, groups.searchsorted(owners[which]), change)
        is_kept = sizes > 0
        ids, added = is_kept.cumsum(dtype=np.int32) - 1, slots + np.arange(len(slots))
        moved, groups = np.delete(ids, added), groups[is_kept]
        order = np.append(
            moved[graph.by_step[np.delete(is_kept, added)[graph.by_step]]], ids[added]
        )

        backs = groups.searchsorted((_reversed(keys, count, graph.flip) >> 32).astype(groups.dtype))
        strengths = graph.strength.copy()
        strengths[at[is_there]] = strength[is_there]
        own = (
            spliced(graph.col, keys & (2**32 - 1)),
            spliced(moved.take(graph.back), backs),
            spliced(strengths, strength),
        )
        start, shape = np.append(0, sizes[is_kept].cumsum()), (len(graph.rowptr) - 1, count)
        return StepIndex(
            _steps(groups, start, order, own, shape, graph.flip), spliced(self.keys, keys)
        )


def _reversed(keys: Array, num_steps: int, flip: int) -> Array:
    u, step = np.divmod(keys >> 32, num_steps)
    return (keys & (2**32 - 1)) * num_steps + (step ^ flip) << 32 | u


def _pointers(ids: Array, count: int) -> Array:
    return np.append(0, np.bincount(ids, minlength=count).cumsum()).astype(np.int32)


def _steps(
    groups: Array,
    start: Array,
    order: Array,
    links: tuple[Array, Array, Array],
    shape: tuple[int, int],
    flip: int,
) -> StepGroups:
    """`links` are their ends, reverse groups and strengths. `order` is a guess at `by_step`, which
    a stable sort mends quickly."""
    node = groups // shape[1]
    step = groups - node * shape[1]
    ranks = (step.astype(np.int64) << 32) - np.diff(start)
    by_step = order[np.argsort(ranks[order], kind="stable")]
    ids = _pointers(node, shape[0]), node, step, start, *links[:2]
    return StepGroups._make(
        [
            *(x.astype(np.int32, copy=False) for x in ids),
            links[2].astype(np.float32, copy=False),
            _pointers(step, shape[1]),
            by_step.astype(np.int32, copy=False),
            flip,
        ]
    )
