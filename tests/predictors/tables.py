"""Small tables of edges with a known structure."""

import networkx as nx
import numpy as np
import pandas as pd

import graphsparse as gs

KINDS = "undirected", "directed", "bipartite"


def karate():
    return pd.DataFrame(list(nx.karate_club_graph().edges), columns=["a", "b"])


def plain(kind="undirected"):
    """A predictor that learns nothing, so that its scores can be worked out by hand."""
    return gs.LinkPredictor("l3" if kind == "bipartite" else "resource_allocation", kind=kind)


def groups(kind="undirected", nodes=96, size=12, chance=0.5, seed=0):
    """Links inside groups of `size` consecutive ids, and a few between them, in random order."""
    rng = np.random.default_rng(seed)
    u, v = np.indices((nodes, nodes)).reshape(2, -1)
    allowed = {"undirected": u < v, "directed": u != v, "bipartite": True}[kind]
    linked = allowed & (rng.random(len(u)) < np.where(u // size == v // size, chance, 0.004))
    return pd.DataFrame(rng.permutation(np.c_[u, v][linked]), columns=["a", "b"])


def events(kind="undirected", count=900, seed=0):
    """Weighted events on the links of `groups`, two at each time. A steady share are new links."""
    rng, links = np.random.default_rng(seed), groups(kind, 72, chance=0.7, seed=seed)
    newest = np.arange(count) * len(links) // count
    rows = np.where(np.diff(newest, prepend=-1) > 0, newest, rng.integers(newest + 1))
    rows = links.iloc[rows].reset_index(drop=True)
    return rows.assign(w=rng.integers(1, 5, count), t=np.arange(count) // 2)


def pairs_of(frame, both_ways=False):
    pairs = set(zip(frame.iloc[:, 0], frame.iloc[:, 1], strict=True))
    return pairs | {(v, u) for u, v in pairs if both_ways}


def scores_of(predictor):
    """Every list in full, by pair, so that the order of ties plays no part."""
    return {(u, v): round(score, 5) for u, v, score, _ in predictor.predict(10**9).to_numpy()}


def new_pairs(edges, kind):
    sides = [sorted({*edges.a}), sorted({*edges.b})]
    sides = sides if kind == "bipartite" else [sorted({*edges.a, *edges.b})] * 2
    known = pairs_of(edges, kind == "undirected")
    pairs = [(u, v) for u in sides[0] for v in sides[1] if u != v or kind == "bipartite"]
    return pd.DataFrame([pair for pair in pairs if pair not in known], columns=["a", "b"])
