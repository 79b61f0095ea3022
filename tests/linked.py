"""A random graph with relations, times and weights, as a Python list, and its dense oracles."""

import random
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import torch

import graphsparse as gs

KINDS = "undirected", "directed", "bipartite"


class Event(NamedTuple):
    source: int
    relation: int
    target: int
    time: int
    weight: float


@dataclass(frozen=True)
class Linked:
    events: list[Event]
    kind: str
    shape: tuple[int, int]
    num_relations: int
    weighted: bool

    @staticmethod
    def random(kind, weighted=False, num_relations=3, size=9, count=70, seed=0):
        """With self-loops and repeats, and a last row that has no link."""
        rng, shape = random.Random(seed), (size, size + 2 * (kind == "bipartite"))
        bounds = shape[0] - 1, min(num_relations, 4), shape[1] - 1, 10
        events = [Event(*map(rng.randrange, bounds), rng.choice([0.5, 1, 3])) for _ in range(count)]
        return Linked(events, kind, shape, num_relations, weighted)

    def graph(self, typed=True, timed=True):
        ids = torch.tensor([event[:4] for event in self.events], dtype=torch.long).view(-1, 4).t()
        weight = torch.tensor([float(event.weight) for event in self.events])
        options = {"edge_type": ids[1], "num_relations": self.num_relations} if typed else {}
        options |= {"time": ids[3] if timed else None, "weight": weight if self.weighted else None}
        return gs.Graph.from_edges(ids[[0, 2]], self.shape, self.kind, **options)

    def links(self, count):
        """`[3, count]`: half are links of the graph, and the rest random."""
        bounds = self.shape[0], self.num_relations, self.shape[1]
        links = torch.stack([torch.randint(bound, (count,)) for bound in bounds])
        links[:, : count // 2] = torch.tensor([e[:3] for e in self.events[: count // 2]]).t()
        return links

    def before(self, time):
        return replace(self, events=[event for event in self.events if event.time < time])

    def without(self, links):
        """Less `[2, K]` pairs or `[3, K]` links."""
        gone = set() if links is None else set(map(tuple, links.t().tolist()))
        if self.kind == "undirected":
            gone |= {link[::-1] for link in gone}
        kept = [e for e in self.events if not {e[:3], (e.source, e.target)} & gone]
        return replace(self, events=kept)

    def matrix(self, relation=None, loops=False):
        """Of r or ~r, or of the union."""
        if relation is not None and relation < 0:
            return self.matrix(~relation, loops).t()
        rows = [[0.0] * self.shape[1] for _ in range(self.shape[0])]
        for u, r, v, _, weight in self.events:
            if relation in (None, r) and (loops or u != v or self.kind == "bipartite"):
                for a, b in {(u, v), (v, u)} if self.kind == "undirected" else {(u, v)}:
                    rows[a][b] = rows[a][b] + weight if self.weighted else 1.0
        return torch.tensor(rows, dtype=torch.float64)

    def plain(self):
        """The union, as a Graph that knows of no relation or time."""
        return gs.Graph(self.matrix(loops=True).to_sparse(), self.kind, weighted=self.weighted)

    def product(self, relations, exponents=None):
        matrices = [self.matrix(relation) for relation in relations]
        degrees = [matrix.sum(1) for matrix in matrices] + [matrices[-1].sum(0)]
        powers = zip(degrees, exponents or [0] * len(degrees), strict=True)
        scales = [(degree**-exponent).nan_to_num(posinf=0) for degree, exponent in powers]
        steps = (scale[:, None] * matrix for scale, matrix in zip(scales, matrices, strict=False))
        return reduce(torch.matmul, steps) * scales[-1]

    def seen_by(self, links, exclude=None, leave_one_out=False, before=None):
        """For each pair or link: its ends, and the graph that it may see."""
        for i, link in enumerate(links.t().tolist()):
            seen = self.without(exclude).without(links[:, i : i + 1] if leave_one_out else None)
            yield link[0], link[-1], seen if before is None else seen.before(before[i].item())
