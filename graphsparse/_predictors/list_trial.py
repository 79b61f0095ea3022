"""Judges a lister's lists by the test links of a split, against every non-edge."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

import graphsparse as gs

from .._evaluation.list_metrics import Judged
from .lists import Lister
from .observed import Array, among, places
from .overall import best_overall, pair_keys

#: The length of a source's list, and how many of the best pairs make the figure and the curve.
K, N, _LONGEST = 10, 100, 1000
#: Of more sources than this, a sample is listed.
_SOURCES = 5000


class ListScores(NamedTuple):
    metrics: dict[str, float]
    per_source: Array  # the precision of the first 1 to K, over the sources that have a test link
    overall: Array  # that of the best 1, 2, ... pairs of all sources


def tried_sources(split: gs.LinkSplit, count: int, seed: int) -> Tensor:
    """All `count`, or a uniform sample with at least one test link. Ascending."""
    sample = torch.randperm(count, generator=torch.Generator().manual_seed(seed))[:_SOURCES]
    if not torch.isin(split.test[0], sample).any():
        sample[0] = split.test[0, 0]
    return sample.sort().values


def judge_lists(lister: Lister, split: gs.LinkSplit) -> ListScores:
    """`lister` knows `split.train`. Validation links are passed over, as neither hit nor miss."""
    valid, test = (
        part + torch.tensor([[0], [lister.offset]]) for part in (split.valid, split.test)
    )
    if split.undirected:
        valid, test = (torch.cat([part, part.flip(0)], dim=1) for part in (valid, test))
    test = test[:, torch.isin(test[0], lister.sources)]

    lists = Judged.of(np.hstack([*_lists(lister, test[0].unique(), valid)]), test, False)
    hits = np.bincount(lists.rank, minlength=K).cumsum()
    best = best_overall(lister, _LONGEST, excluded=valid).pairs
    right = np.zeros(_LONGEST)  # places that the lists cannot fill are misses
    right[: best.size(1)] = Judged.of(best, test, split.undirected).distinct
    overall = right.cumsum() / np.arange(1, _LONGEST + 1)
    metrics = {
        f"recall@{K}": float(lists.recalls(K).mean()),
        f"ndcg@{K}": float(lists.ndcgs(K).mean()),
        f"precision@{N}": float(overall[N - 1]),
    }
    return ListScores(metrics, hits / np.arange(1, K + 1) / len(lists.wanted), overall)


def _lists(lister: Lister, sources: Tensor, excluded: Tensor) -> Iterator[Array]:
    """Each source's best K others. Sources that need a similar length to have them go together."""
    needed = K + torch.bincount(excluded[0], minlength=lister.shape[0])[sources]
    lengths = 2 ** needed.double().log2().ceil().long()
    keys = np.sort(pair_keys(excluded.numpy(), lister))
    for length in lengths.unique().tolist():
        for key, block in enumerate(lister.blocks(sources[lengths == length], length)):
            pairs = lister.lists(block, length, key).pairs.numpy(force=True)
            pairs = pairs[:, ~among(pair_keys(pairs, lister), keys)]
            yield pairs[:, places(pairs[0]) < K]
