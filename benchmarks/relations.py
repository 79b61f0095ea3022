"""Metapaths and path counts against scipy and pandas, and the price of `before=`."""

from collections.abc import Iterator
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch

import graphsparse as gs

from . import workloads
from .measure import Result, timed
from .operators import require

PATH_PAIRS, COUNT_PAIRS = 16_384, 4_096


class Triples:
    """A knowledge graph's training links, as we take them and as the peers do."""

    def __init__(self, name: str, data_dir: Path) -> None:
        path = data_dir / "typed" / name / "train.tsv.gz"
        table = pd.read_csv(path, sep="\t", header=None, dtype=str).drop_duplicates()
        ids, nodes = pd.factorize(pd.concat([table[0], table[2]]))
        relation, self.relations = pd.factorize(table[1])
        self.name, self.size, (u, v) = name, len(nodes), ids.reshape(2, -1)
        self.links = np.stack([u, relation, v])[:, u != v]
        links = torch.from_numpy(self.links)
        self.graph = gs.Graph.from_edges(links[::2], self.size, "directed", edge_type=links[1])

    def batch(self, count: int, relation: int | None = None) -> tuple:
        """A fresh draw of existing links."""
        links = self.links if relation is None else self.links[:, self.links[1] == relation]
        return (torch.from_numpy(links.take(np.random.randint(links.shape[1], size=count), 1)),)

    def matrix(self, u: np.ndarray, v: np.ndarray) -> sp.csr_array:
        ends = u.astype(np.int32), v.astype(np.int32)
        return sp.csr_array((np.ones(len(u), np.float32), ends), (self.size, self.size))


def compare(data_dir: Path | None) -> Iterator[Result]:
    if data_dir is not None:
        lastfm, freebase = Triples("LastFM", data_dir), Triples("FB15k-237", data_dir)
        listens, friend = (lastfm.relations.get_loc(name) for name in ("listens", "friend"))
        yield metapath(lastfm, listens, (listens, ~listens, listens), "listens, ~listens, listens")
        yield metapath(lastfm, listens, (friend, friend, listens), "friend, friend, listens")
        top = int(np.bincount(freebase.links[1]).argmax())
        yield metapath(freebase, top, (top, ~top, top), "r, ~r, r of the commonest r")
        yield counts(freebase)
        yield counts(Triples("WN18RR", data_dir))
        wiki = np.load(data_dir / "benchmarks/wiki.npz")
        editor, page = torch.from_numpy(wiki["edges"]).long()
        edges = torch.stack([editor, page + editor.max() + 1])
        yield as_of_time("Wikipedia edits", edges, torch.from_numpy(wiki["time"]), 16_384)
    collab = workloads.load("collab-like")
    edges = gs.to_edge_index(collab.adj)[0]
    edges = edges[:, edges[0] < edges[1]]
    yield as_of_time(collab.label, edges, torch.randperm(edges.size(1)), collab.batch_size)


def metapath(data: Triples, target: int, relations: tuple[int, ...], label: str) -> Result:
    """The pairs are links of the relation `target`, and all are hidden."""
    own = {max(r, ~r) for r in relations}
    stored = {r: data.matrix(*data.links[::2, data.links[1] == r]) for r in own}

    def ours(links):
        return gs.link_scores(data.graph, links[::2], gs.scorers.Path(*relations), exclude=links)

    def theirs(formulation, links):
        u, _, v = links.numpy()
        left = stored | {target: (stored[target] > data.matrix(u, v)).astype(np.float32)}
        return formulation(*(left[r] if r >= 0 else left[~r].T.tocsr() for r in relations), u, v)

    def backwards(formulation):
        return lambda a, b, c, u, v: formulation(c.T.tocsr(), b.T.tocsr(), a.T.tocsr(), v, u)

    batch, times = partial(data.batch, PATH_PAIRS, target), []
    one_way = by_rows, by_product, by_blocks
    for formulation in *one_way, *map(backwards, one_way):
        (links,) = batch()
        require(np.array_equal(ours(links), theirs(formulation, links)), "Path")
        times.append(timed(partial(theirs, formulation), batch))
    name = f"Path({label}), batch hidden"
    return Result(name, data.name, timed(ours, batch), "scipy", min(times), 10)


def by_rows(a, b, c, u, v):
    """Two steps from each distinct source, times one step back from each target."""
    sources, slot = np.unique(u, return_inverse=True)
    return (a[sources] @ b)[slot].multiply(c.T.tocsr()[v]).sum(1)


def by_product(a, b, c, u, v):
    """All three steps from each distinct source."""
    sources, slot = np.unique(u, return_inverse=True)
    return reduce(sp.csr_array.__matmul__, (a[sources], b, c))[slot, v]


def by_blocks(a, b, c, u, v):
    """As `by_rows`, with the two steps in a dense block over just the nodes that they reach."""
    sources, slot = np.unique(u, return_inverse=True)
    middle = np.flatnonzero(np.diff(c.indptr))
    block, last = (a[sources] @ b[:, middle]).toarray(), c[middle].T.tocsr()[v]
    last.data *= block[slot.repeat(np.diff(last.indptr)), last.indices]
    return last.sum(1)


def counts(data: Triples) -> Result:
    """The peers are handed their table and matrices with every link in both directions."""
    (u, r, v), n, base = data.links, data.size, 2 * len(data.relations) + 1
    step = np.append(2 * r, 2 * r + 1) + 1
    table = pd.DataFrame({"a": np.append(u, v), "step": step, "b": np.append(v, u)})
    table = table.sort_values(["a", "b"], ignore_index=True)
    rowptr, (a, step, b) = table["a"].searchsorted(np.arange(n + 1)), table.to_numpy().T.copy()
    starts = np.flatnonzero(np.diff(a * n + b, prepend=-1, append=-1))
    # Each pair of nodes holds its number from 1, which finds its steps between `starts`.
    numbers = sp.csr_array((np.arange(1, len(starts)), (a[starts[:-1]], b[starts[:-1]])), (n, n))

    def spans(start, stop):
        sizes = stop - start
        owner = np.arange(len(start)).repeat(sizes)
        return owner, (start - sizes.cumsum() + sizes)[owner] + np.arange(len(owner))

    def tallied(pair, code, count):
        codes, column = np.unique(code, return_inverse=True)
        return sp.csr_array((np.ones(len(pair)), (pair, column)), (count, len(codes)))

    def with_pandas(pairs):
        batch = pd.DataFrame({"a": pairs[0], "v": pairs[1], "pair": np.arange(pairs.size(1))})
        first = batch.merge(table, on="a")
        one = first[first["b"] == first["v"]]
        two = first.merge(table, left_on=["b", "v"], right_on=["a", "b"])
        code = np.append(one["step"], two["step_x"] * base + two["step_y"])
        return tallied(np.append(one["pair"], two["pair"]), code, len(batch))

    def with_scipy(pairs):
        """From the end with fewer links, each neighbour is looked up in the other end's row."""
        u, v = pairs.numpy()
        swap = np.diff(rowptr)[u] > np.diff(rowptr)[v]
        near, far = np.where(swap, v, u), np.where(swap, u, v)
        pair, first = spans(rowptr[near], rowptr[near + 1])
        direct, number = b[first] == far[pair], numbers[b[first], far[pair]]
        found = np.flatnonzero(number)
        owner, second = spans(starts[number[found] - 1], starts[number[found]])
        one, two, x, y = pair[direct], pair[found[owner]], step[first[found[owner]]], step[second]
        short = np.where(swap[one], (step[first[direct]] - 1 ^ 1) + 1, step[first[direct]])
        long = np.where(swap[two], ((y - 1 ^ 1) + 1) * base + (x - 1 ^ 1) + 1, x * base + y)
        return tallied(np.append(one, two), np.append(short, long), len(u))

    def batch():
        return (data.batch(COUNT_PAIRS)[0][::2].contiguous(),)

    ours, (pairs,), times = partial(gs.path_counts, data.graph), batch(), []
    for peer in with_pandas, with_scipy:
        require((gs.to_scipy(ours(pairs).counts) != peer(pairs)).nnz == 0, "path counts")
        times.append(timed(peer, batch))
    name = "path_counts to length 2"
    return Result(name, data.name, timed(ours, batch), "scipy or pandas", min(times), 10)


def as_of_time(label: str, edges: torch.Tensor, time: torch.Tensor, count: int) -> Result:
    """Each pair is an event, at its own time. The target is at most 2.5 times the time."""
    graph = gs.Graph.from_edges(edges, int(edges.max()) + 1, time=time)

    def batch():
        events = np.random.randint(len(time), size=count)
        return torch.from_numpy(edges.numpy().take(events, 1)), torch.from_numpy(
            time.numpy()[events]
        )

    def ours(pairs, before):
        return gs.common_neighbors(graph, pairs, before=before)

    def untimed(pairs, _):
        return gs.common_neighbors(graph, pairs)

    pairs, middle = batch()[0], time.median()
    early = gs.from_edge_index(edges[:, time < middle], graph.shape, undirected=True)
    found, expected = ours(pairs, middle), gs.common_neighbors(early, pairs)
    require((gs.to_scipy(found) != gs.to_scipy(expected)).nnz == 0, "sets as of a time")
    untimed(pairs, None)
    name, peer = "common_neighbors with before=", "the same call without it"
    return Result(name, label, timed(ours, batch), peer, timed(untimed, batch), 1 / 2.5)
