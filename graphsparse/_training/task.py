"""A split on a device, with the graph of its training links."""

from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import torch
from torch import Tensor

from .._evaluation.split import LinkSplit
from .._features.snapshot import Snapshot
from .._graph.arguments import as_pairs, as_pairs_or_links, as_shape
from .._graph.containers import Adjacency
from .._graph.convert import from_edge_index, to_edge_index
from .._graph.edges import remove_edges
from .._graph.graph import Graph
from .._graph.view import view
from .given import Given, kind_of, with_valid
from .messages import Messages, mirror_relations

#: What a model sees: one square matrix in CSR layout, or edges with attributes and types.
Seen: TypeAlias = Tensor | Messages


class Task:
    """Splits, samplers and scorers number each side of a bipartite graph from 0, as in `graph`.
    A model sees one graph of all nodes, in which the columns follow the rows."""

    def __init__(
        self,
        given: Given | LinkSplit,
        x: Any,
        device: torch.device,
        non_links: Any = None,
        valid_at_test: bool = False,
    ) -> None:
        self.given = given = given if isinstance(given, Given) else Given(given)
        self.split, self.x, self._valid_at_test = (split := given.split), x, valid_at_test
        self.links = (split.train if given.targets is None else given.targets).to(device)
        self.is_typed, kind, known = len(self.links) == 3, kind_of(split), split.train.to(device)
        self._stages = [messages.to(device) for messages in given.stages]
        if self.is_typed:
            parts = split.train, split.valid, split.test, self._stages[1].links
            self.num_relations = 1 + max(int(links[1].max()) for links in parts if links.numel())
            self.mirror = mirror_relations(self._stages[1], self.num_relations).to(device)
            self.graph = self.typed_graph(known)
        else:
            self.graph = Graph(
                from_edge_index(known, split.size, undirected=split.undirected), kind
            )
        if split.undirected:  # a model must not tell links from negatives by the order of the ends
            is_turned = (self.links[0] + self.links[-1]) % 2 == 1
            self.links = torch.where(is_turned, self.links.flip(0), self.links)
        #: What the model sees when no training link is hidden.
        self.seen: Seen = self._stages[1] if self._stages else square(self.graph)
        pairs = split.train[:2, :0] if non_links is None else non_links
        self.non_links = torch.stack(as_pairs(pairs, "non_links", self.graph.shape)).cpu().numpy()
        #: Whether a link is hidden in both directions.
        self.mutual = self.graph.kind != "directed" or self.is_typed

    @property
    def adj(self) -> Tensor:
        return matrix_of(self.seen)

    @cached_property
    def at_test(self) -> "Task":
        """Itself or, if the validation links then join the graph, the task that knows them."""
        if not self._valid_at_test:
            return self
        given = self.given._replace(split=with_valid(self.split), stages=self.given.stages[-1:] * 2)
        return Task(given, self.x, self.graph.device, torch.from_numpy(self.non_links))

    def typed_graph(self, links: Tensor) -> Graph:
        """With each link's copy in its relation's mirror, and with any types of node."""
        mirror, kind = self.mirror[links[1]], kind_of(self.split)
        if kind == "directed":
            copies = torch.stack([links[2], mirror, links[0]])[:, mirror >= 0]
            links = torch.cat([links, copies], dim=1)
        own = {"edge_type": links[1], "num_relations": self.num_relations}
        graph = Graph.from_edges(links[::2], as_shape(self.split.size), kind, **own)  # type: ignore[arg-type]
        if not (messages := self._stages[1]).is_hetero or graph._links is None:
            return graph
        types, node_ptr = list(messages.sizes), [*messages.starts.values(), len(messages)]
        ends = [[types.index(end) for end in key[::2]] for key in messages.blocks]
        own = {"node_ptr": links.new_tensor(node_ptr), "end_types": links.new_tensor(ends)}
        return graph._around(graph.adj, replace(graph._links, **own))  # type: ignore[arg-type]

    def joined(self, links: Tensor, graph: Graph | Messages | None = None) -> Tensor:
        """Pairs or links as a model numbers them, on this graph or another."""
        own: Any = graph
        if graph is None:
            own = self.seen if self.given.edge_type else self.graph
        if not isinstance(own, Messages):
            return joined(own, links)
        first, second = own.offsets(self.given.edge_type)
        return links + links.new_tensor([first, *[0] * (len(links) - 2), second])[:, None]

    def checked(self, links: Any, name: str, shape: tuple[int, int] | None = None) -> Tensor:
        """A user's pairs or, if the targets have relations, `[3, B]` links."""
        shape, device = shape or self.graph.shape, self.graph.device
        if not self.is_typed:
            return torch.stack(as_pairs(links, name, shape)).to(device)
        source, relation, target = as_pairs_or_links(links, name, shape, "there are {} nodes")
        if relation is None or (len(relation) and relation.max() >= self.num_relations):
            raise ValueError(
                f"{name} must be [3, B]: a source, one of {self.num_relations} relations, a target"
            )
        return torch.stack([source, relation, target]).to(device)

    def without(self, batch: Tensor) -> Seen:
        """What the model sees while it learns from these links."""
        if not self._stages:
            return remove_edges(self.adj, self.joined(batch), undirected=self.mutual)
        keys, slots = self._slots
        wanted = self._keys(self.joined(batch))
        at = torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)
        is_hidden = torch.zeros_like(keys, dtype=torch.bool)
        is_hidden.index_fill_(0, at[keys[at] == wanted], True)
        return self._stages[0].where(~is_hidden[slots])

    def seen_like(self, adj: Any) -> tuple[Seen, Graph | Messages, tuple[int, int]]:
        """Of a user's graph: what the model sees, `joined`'s `graph`, and the pairs' bounds."""
        if hasattr(adj, "edge_stores") and isinstance(own := self.seen, Messages):
            seen = Messages.of_pyg(adj, own.is_mutual).to(self.graph.device)
            if (list(seen.sizes), list(seen.blocks)) != (list(own.sizes), list(own.blocks)):
                raise ValueError(f"adj must have the types of the split, {list(own.blocks)}")
            key = self.given.edge_type
            return seen, seen, (seen.sizes[key[0]], seen.sizes[key[2]]) if key else (len(seen),) * 2
        graph = self._graph_like(adj)
        if not isinstance(own := self.seen, Messages):
            return square(graph), graph, graph.shape
        if own.is_hetero:
            raise TypeError("the model is for a HeteroData, so adj must be one")
        seen = Messages.of_graph(adj.to(graph.device) if isinstance(adj, Graph) else graph)
        return replace(seen, is_mutual=own.is_mutual), graph, graph.shape

    @cached_property
    def snapshot(self) -> Snapshot:
        x = self.x
        if isinstance(x, dict):
            key = self.given.edge_type
            x = x[key[0]] if key[0] == key[2] else None
        return Snapshot.of_graph(self.graph, x)

    def candidates(self, sources: Tensor, k: int = 0) -> Tensor:
        """Those of `LinkPredictor`, on the CPU: at least `k` for each source that has as many."""
        return torch.from_numpy(self.snapshot.candidates(sources.unique().numpy(force=True), k))

    def _graph_like(self, adj: Adjacency) -> Graph:
        """The edges of a user's `adj`, as a graph of this kind on this device."""
        kind, (m, n) = self.graph.kind, view(adj).shape
        if isinstance(adj, Graph) and adj.kind != kind:
            raise ValueError(f"the model is for {kind} graphs, but adj is {adj.kind}")
        if m != n and kind != "bipartite":
            raise ValueError(f"the model is for {kind} graphs, but adj has shape {[m, n]}")
        edges = to_edge_index(adj)[0].to(self.graph.device)
        size = (m, n) if kind == "bipartite" else n
        return Graph(from_edge_index(edges, size, undirected=kind == "undirected"), kind)

    @cached_property
    def _slots(self) -> tuple[Tensor, Tensor]:
        """The distinct keys of the training messages, after a -1, and each message's among them."""
        messages = self._stages[0]
        links = messages.links
        if self.is_typed:
            keys = self._keys(links)
        elif self.given.edge_type is None:
            keys = self._keys(links[::2])
        else:  # other edge types are evidence, except the one that mirrors the targets'
            own = list(messages.blocks).index(self.given.edge_type)
            mirror = int(mirror_relations(self._stages[1], len(messages.blocks))[own])
            pairs = links[::2].where((links[1] != mirror) | (mirror == own), links[::2].flip(0))
            keys = self._keys(pairs).where((links[1] == own) | (links[1] == mirror), -1)
        keys, slots = torch.cat([keys.new_full((1,), -1), keys]).unique(return_inverse=True)
        return keys, slots[1:]

    def _keys(self, links: Tensor) -> Tensor:
        """Equal for a link and whatever would give it away. Links are numbered as for a model."""
        (u, v), size = (links[0], links[-1]), len(self.seen)
        keys = torch.minimum(u, v) * size + torch.maximum(u, v) if self.mutual else u * size + v
        if len(links) == 2:
            return keys
        # Several relations may share a mirror, whose own mirror is then the first of them.
        mirror = self.mirror[links[1]]
        family = links[1].where(mirror < 0, mirror.minimum(self.mirror[mirror]))
        return keys * self.num_relations + family


def matrix_of(seen: Seen) -> Tensor:
    return seen.adj if isinstance(seen, Messages) else seen


def square(graph: Graph) -> Tensor:
    """What a model sees of a graph in CSR layout."""
    if graph.kind != "bipartite":
        return graph.adj
    edges = joined(graph, to_edge_index(graph.adj)[0])
    return from_edge_index(edges, sum(graph.shape), undirected=True)


def joined(graph: Graph, links: Tensor) -> Tensor:
    """Pairs or links as `square(graph)` numbers them."""
    if graph.kind != "bipartite":
        return links
    return torch.cat([links[:-1], links[-1:] + graph.shape[0]])
