"""Why a link is listed, in a line of text."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from .._evaluation.order import Array, firsts
from .._features.node_vectors import NodeVectors
from .._features.snapshot import Snapshot
from .._kernels import backend_for
from .._kernels.interface.surroundings import SHARED
from ..io import NodeNames
from ..io._spelling import spellings

#: The greatest distance that is told.
_FARTHEST = 32
#: The vectors of similar nodes are held for this many pairs at a time.
_BLOCK = 256


def reasons(snapshot: Snapshot, names: NodeNames, pairs: Array) -> pa.Array:
    """The first that applies, of: an earlier or a reverse link, shared neighbours, paths of three
    steps, similar features, the distance. Nodes of small degree are the strongest evidence."""
    net, vectors = snapshot.plain, snapshot.roomy_vectors
    ends = torch.from_numpy(np.stack([pairs[0], pairs[1] + net.split]))
    backend = backend_for(ends.device)
    counts, shared, paths = (x.numpy() for x in backend.witnesses(net.out, *ends))
    left, order, lines = np.ones(pairs.shape[1], bool), [np.zeros(0, int)], [_texts([])]

    def first(applies: Array | bool) -> Array:
        order.append(which := np.flatnonzero(left & applies))
        left[which] = False
        return which

    fixed = {"the same node": ~snapshot.allows(pairs), "linked before": snapshot.holds(pairs)}
    if snapshot.outline.kind == "directed":
        fixed["the reverse link exists"] = snapshot.holds(pairs[::-1])
    for line, applies in fixed.items():
        if len(which := first(applies)):
            lines.append(_texts([line] * len(which)))
    if len(which := first(counts > 0)):
        nodes, (rest, at) = shared[which], np.unique(counts[which] - SHARED, return_inverse=True)
        more = _texts([f" and {count} more" if count > 0 else "" for count in rest]).take(at)
        spelled = spellings(names.sides[0].take(nodes[nodes >= 0]))
        lines.append(_join("shares ", _listed(spelled, nodes, ", "), more))
    if len(which := first(paths[:, 0, 0] >= 0)):
        nodes = paths[which]
        first_ids, second_ids = nodes[nodes[:, :, 0] >= 0].T
        near = spellings(names.sides[-1].take(first_ids - net.split))
        far = spellings(names.sides[0].take(second_ids))
        lines.append(_join("via ", _listed(_join(near, " - ", far), nodes[:, :, 0], "; ")))
    if vectors is not None and not net.split and left.any():
        left_alike = np.zeros_like(left)
        left_alike[left] = vectors.are_alike(pairs[:, left]).any(0)
        lines.append(_texts(["similar features"] * len(first(left_alike))))
    if vectors is not None and net.split:
        for end, side in enumerate(names.sides):
            like = _linked_like(snapshot, vectors, pairs, end, left)
            if len(which := first(like >= 0)):
                new, old = (spellings(side.take(ids[which])) for ids in (pairs[end], like))
                lines.append(_join(new, " has features like those of ", old))
    if len(which := first(True)):
        u, v = ends[0, which], ends[1, which]
        steps = backend.distances(net, u, v, _FARTHEST, False).tolist()
        degrees = net.out.degree[v].tolist()
        far = [
            f"{count} steps apart" if count else f"no short path; the target's degree is {d:.0f}"
            for count, d in zip(steps, degrees, strict=True)
        ]
        lines.append(_texts(far))
    return pa.concat_arrays(lines).take(np.argsort(np.concatenate(order), kind="stable"))


def _linked_like(
    snapshot: Snapshot, vectors: NodeVectors, pairs: Array, end: int, is_asked: Array
) -> Array:
    """For a bipartite pair whose `end` has features and no link: the most similar node that the
    other end is linked to. Otherwise -1."""
    found, offset = np.full(pairs.shape[1], -1), end * vectors.split
    nodes = pairs[end] + offset
    is_new = (snapshot.plain.out.degree.numpy()[nodes] == 0) & vectors.is_known[nodes]
    asked = np.flatnonzero(is_asked & is_new)
    for start in range(0, len(asked), _BLOCK):
        block = asked[start : start + _BLOCK]
        owner, similar = vectors.most_like(nodes[block])
        swapped = pairs[:, block[owner]]
        swapped[end] = similar - offset
        linked = np.flatnonzero(snapshot.holds(swapped))
        best = linked[firsts(owner[linked])]
        found[block[owner[best]]] = swapped[end, best]
    return found


def _texts(items: Array | list[str]) -> pa.Array:
    return pa.array(items, pa.large_string())


@cache
def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _join(*parts: pa.Array | str) -> pa.Array:
    own = (_text(x) if isinstance(x, str) else x for x in (*parts, ""))
    return pc.binary_join_element_wise(*own)


def _listed(items: pa.Array, nodes: Array, comma: str) -> pa.Array:
    """A line for each row of `nodes`, with an item for each of its entries that is not -1."""
    lists = pa.LargeListArray.from_arrays(np.append(0, (nodes >= 0).sum(1).cumsum()), items)
    return pc.binary_join(lists, _text(comma))
