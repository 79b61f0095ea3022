"""The evidence for pairs, as sentences with their shares of the score."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from .._features.snapshot import Snapshot
from .._kernels import backend_for
from .._lists import credit as kinds
from .._lists.credit import credit
from .._lists.list_evaluation import K
from .._lists.plurals import counted
from .._models.ranker import RankerModel
from .._models.typed_model import TypedModel
from ..io._links import Array
from .fitted import Fitted
from .graphs import NamedGraph

#: A smaller share is not told.
_LEAST = 0.01
#: Importances are measured on the lists of this many sources.
_SOURCES = 200
_SENTENCES = {
    kinds.SHARED: "{u} and {v} have neighbours in common",
    kinds.PATHS: "{u} reaches {v} in a few steps",
    kinds.PEERS: "nodes with links like those of one of them are linked to the other",
    kinds.POPULARITY: "{v} is the kind of node that often gets such links",
    kinds.REVERSE: "{v} already links to {u}",
    kinds.RECENCY: "the recent activity of {u} and {v} speaks for a link",
    kinds.FEATURES: "the features of {u} and {v}, and of the nodes around them, go together",
    kinds.RULES: "paths like those between {u} and {v} often go with such a link",
    kinds.ANSWERS: "{v} is like the nodes that {u} already has such links with",
    kinds.EARLIER: "{u} and {v} have had other links",
}


def explained(state: Fitted, pairs: Array) -> pd.DataFrame:
    """Where no ranker gave the score, one row has the pair's `why`."""
    graph, model, snapshot = state.graph, state.model, state.graph.snapshot
    columns, why = graph.named(pairs), list(graph.reasons()(pairs))
    rows: list[list[tuple[str, str, float]]] = [[(state.chosen[0], line, 1.0)] for line in why]
    new = np.flatnonzero(snapshot.allows(pairs) & ~snapshot.holds(pairs))
    if isinstance(model, RankerModel | TypedModel) and len(new):
        names, amounts, features = credit(model, snapshot, pairs[:, new])
        shares = amounts.clip(0) / amounts.clip(0).sum(0).clip(1e-9)
        shares[shares < _LEAST] = 0
        if isinstance(graph, NamedGraph):
            facts = _facts(graph, snapshot, pairs[:, new], features)
        else:
            has_rule = snapshot.best_paths(pairs[:, new])[:, 0] >= 0  # type: ignore[attr-defined]
            facts = [
                {kinds.RULES if x else kinds.POPULARITY: why[i]}
                for i, x in zip(new, has_rule, strict=True)
            ]
        for i, own, told in zip(new.tolist(), shares.T, facts, strict=True):
            ends = {"u": columns["source"][i], "v": columns["target"][i]}
            rows[i] = [
                (
                    names[j],
                    told.get(names[j]) or _SENTENCES[names[j]].format(**ends),
                    own[j] / own.sum(),
                )
                for j in np.argsort(-own, kind="stable")
                if own[j] > 0
            ] or [("none", "nothing speaks for it more than for any other pair", 1.0)]
    owner = np.arange(len(rows)).repeat(list(map(len, rows)))
    table = pd.DataFrame(columns | {"score": state.lister().scores(pairs)}).take(owner)
    evidence = pd.DataFrame([x for own in rows for x in own], columns=["kind", "evidence", "share"])
    return pd.concat([table.reset_index(drop=True), evidence.astype({"share": float})], axis=1)


def importances(state: Fitted, seed: int) -> pd.Series:
    shares = pd.Series([1.0], [state.chosen[0]])
    if isinstance(state.model, RankerModel | TypedModel):
        sources = np.random.default_rng(seed).permutation(state.graph.sources(None, None, False))
        pairs = state.lister().all_lists(np.sort(sources[:_SOURCES]), K).pairs
        if pairs.size:
            names, amounts, _ = credit(state.model, state.graph.snapshot, pairs)
            shares = pd.Series(abs(amounts).sum(1) / max(abs(amounts).sum(), 1e-30), names)
    return shares.sort_values(ascending=False).rename_axis("kind").rename("importance")


def _facts(
    graph: NamedGraph, snapshot: Snapshot, pairs: Array, features: Any
) -> list[dict[str, str]]:
    """For each pair, the sentences that can name nodes or numbers."""
    net, (sources, targets) = snapshot.plain, (graph.nodes.sides[end] for end in (0, -1))
    ends = torch.from_numpy(np.stack([pairs[0], pairs[1] + net.split]))
    witnesses = (x.tolist() for x in backend_for(ends.device).witnesses(net.out, *ends))
    rows = sources[pairs[0]], targets[pairs[1]], net.out.degree[ends].T.tolist(), features["walks3"]
    found = []
    for u, v, degrees, walks, count, shared, paths in zip(*rows, *witnesses, strict=True):
        ours, theirs = (counted(degree, "link") for degree in degrees)
        own = {kinds.POPULARITY: f"{u} has {ours}, and {v} has {theirs}"}
        if count:
            named = ", ".join(str(sources[w]) for w in shared if w >= 0)
            more = f" and {count - len(shared):,} more" if count > len(shared) else ""
            own[kinds.SHARED] = f"{u} and {v} are both linked to {named}{more}"
        if walks:
            own[kinds.PATHS] = f"{u} reaches {v} by {counted(walks, 'path')} of three steps"
            if (path := paths[0])[0] >= 0:
                own[kinds.PATHS] += (
                    f", such as through {targets[path[0] - net.split]} and {sources[path[1]]}"
                )
        found.append(own)
    return found
